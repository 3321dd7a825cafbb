"""The programs that tests of web pages need."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# Without a toolbar and a GPU, a visit takes half the CPU time. This list replaces Playwright's, so
# it also has the features that would ask the network for something.
_UNUSED_FEATURES = (
    "InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton,"
    "SpareRendererForSitePerProcess,PaintHolding,DestroyProfileOnBrowserClose,"
    "MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch,"
    "LensOverlay,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable"
)
_LEAN = ["--disable-gpu", "--disable-software-rasterizer", f"--disable-features={_UNUSED_FEATURES}"]


def needs(program, path):
    """Continuous integration installs the programs, so there a missing one is a failure."""
    if not path:
        stop = pytest.fail if os.environ.get("FOREHEAR_NEEDS_BROWSER") else pytest.skip
        stop(f"{program} is not on the PATH, and the browser tests need it")


@contextmanager
def chromium():
    needs("chromium", path := shutil.which("chromium") or shutil.which("chromium-browser"))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_LEAN)

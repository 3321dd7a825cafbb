import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import uvicorn
from experiments.participants import SHORT, Visitor
from playwright.sync_api import sync_playwright

import forehear
from forehear.experiments import jspsych
from forehear.experiments.server import application

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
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
        stop(f"{program} is not on the PATH, and the experiments' browser tests need it")


@pytest.fixture(scope="session")
def npm():
    needs("npm", shutil.which("npm"))


@pytest.fixture(scope="module")
def browser(npm):
    needs("chromium", CHROMIUM)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_LEAN)


@pytest.fixture
def visit(browser):
    def visit(folder, **device):
        return Visitor(browser, folder, **device)

    yield visit
    for context in browser.contexts:
        context.close()


@pytest.fixture
def make(request, tmp_path, monkeypatch):
    """Write a short experiment. Where no page will run, npm is not needed."""
    if "npm" not in request.fixturenames:
        monkeypatch.setattr(jspsych, "script", lambda: b"// not run")

    def make(task, name="study", **settings):
        usual = {"seed": 1, "headphone_trials": 0, "training_trials": 0, "pause_s": 0}
        usual |= {"rate_hz": 16_000, "jobs": 1}
        forehear.experiment(task, tmp_path / name, **usual | SHORT[task] | settings)
        return tmp_path / name

    return make


@pytest.fixture
def custom(make, tmp_path):
    """Write a custom experiment from columns. By default, each row has a brief tone to itself."""

    def custom(table, name="study", **settings):
        table = pd.DataFrame(table)
        if "stimulus" not in table:
            table["stimulus"] = [f"secret-{n}.wav" for n in range(len(table))]
            for n, file in enumerate(table.stimulus):
                tone = 0.1 * np.sin(np.arange(160) * (0.2 + n / 1000))
                forehear.write_sound(forehear.Sound(tone, 16_000), tmp_path / file)
        table.to_csv(tmp_path / "mine.csv", index=False)
        usual = {"trials": tmp_path / "mine.csv", "seed": 1, "headphone_trials": 0, "pause_s": 0}
        forehear.experiment("custom", tmp_path / name, jobs=1, **usual | settings)
        return tmp_path / name

    return custom


@pytest.fixture
def served():
    """Serve a folder from a thread, and give its address."""
    with ExitStack() as stack:

        def served(folder):
            listening = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            config = uvicorn.Config(application(folder), log_config=None, lifespan="off")
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=[[listening]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(vars(server).update, should_exit=True, force_exit=True)
            return f"http://127.0.0.1:{listening.getsockname()[1]}/"

        yield served


@pytest.fixture
def started():
    """Start `forehear serve` as a process, and give it and its address."""
    with ExitStack() as stack:

        def started(*arguments):
            command = [sys.executable, "-m", "forehear", "serve", *map(str, arguments)]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            process = stack.enter_context(subprocess.Popen(command, **pipes))
            stack.callback(process.kill)
            said = []
            for line in process.stdout:
                if line.startswith("serving "):
                    return process, line.split()[1]
                said.append(line)
            pytest.fail("".join(said))

        yield started

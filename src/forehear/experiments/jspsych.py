"""jsPsych, fetched through the user's own npm."""

import base64
import hashlib
import re
import shutil
import subprocess
import tarfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from forehear.core.errors import InputError

PACKAGE = "jspsych@8.3.0"
_SHA512 = "UrwSVG14v8oRX6WFQ1L6uuGT0G7KgRDSH48iKIVIQI+yMRGAlvg+tEUNFKe/1xZxgk3kZiZ5xP0AnpPqPj1zkg=="
_BUNDLE = "package/dist/index.browser.min.js"
_WAIT_S = 300


@cache
def script() -> bytes:
    """Get jsPsych's bundle for browsers, less the line that sends debuggers to another host."""
    if not (npm := shutil.which("npm")):
        raise InputError(
            f"npm is needed to fetch {PACKAGE}, and is not on the PATH; install Node.js, which "
            "includes it"
        )
    with TemporaryDirectory() as folder:
        command = [npm, "pack", PACKAGE, "--prefer-offline", "--ignore-scripts", "--loglevel=error"]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_WAIT_S)
            complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        except (OSError, subprocess.TimeoutExpired) as error:
            complaint = str(error)
        if not (archive := next(Path(folder).glob("*.tgz"), None)):
            raise InputError(f"npm could not fetch {PACKAGE} ({complaint}); check the connection")
        if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(_SHA512):
            raise InputError(f"what npm fetched is not {PACKAGE}; check `npm config get registry`")
        with tarfile.open(archive) as files:
            bundle = files.extractfile(_BUNDLE)
            assert bundle
            return re.sub(rb"//# sourceMappingURL=\S+", b"", bundle.read())

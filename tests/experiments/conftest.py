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
from browsers import chromium, needs
from experiments.participants import SHORT, Visitor

import forehear
from forehear.experiments import jspsych
from forehear.experiments.server import application


@pytest.fixture(scope="session")
def npm():
    needs("npm", shutil.which("npm"))


@pytest.fixture(scope="module")
def browser(npm):
    with chromium() as browser:
        yield browser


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

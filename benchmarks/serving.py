"""Fifty simulated participants take an adaptive `change` at once, and the server is killed once.

Trials are chosen from 900 melodies of 60 tones, which are brief so that they take little room. Each
participant fetches every sound, and answers about once a second: ten times a person's pace. A reply
is timed at the participant, so it includes storing the answer, choosing, and waiting for others.
"""

import json
import secrets
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import numpy as np

import forehear
from forehear.experiments.description import Description
from forehear.experiments.selector import Selector
from forehear.experiments.store import read_all

PARTICIPANTS, TRIALS, THINKING_S = 50, 50, (0.5, 1.5)
BRIEF = {"tone_s": 0.002, "ramp_s": 0, "ioi_s": 0.002, "rate_hz": 8000}


@contextmanager
def serving(folder, port=0):
    """Give the port, and afterwards kill the server without warning."""
    command = [sys.executable, "-m", "forehear", "serve", folder, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line.split()[1] for line in server.stderr if line.startswith("serving"))
            yield int(address.rstrip("/").rpartition(":")[2])
        finally:
            server.kill()


class Participant:
    """Does as the page does, and so sends a request again until it is answered."""

    def __init__(self, port, name, says):
        self.connection, self.name, self.says = HTTPConnection("127.0.0.1", port, 60), name, says
        self.headers = {"authorization": f"Bearer {secrets.token_hex(16)}"}
        self.answered, self.replies_s, self.retries = [], [], 0

    def ask(self, path, body=None):
        for _ in range(600):
            try:
                method, text = ("PUT", json.dumps(body).encode()) if body else ("GET", None)
                self.connection.request(method, f"/{path}", text, self.headers)
                reply = self.connection.getresponse()
                content = reply.read()
                if reply.status != 429:
                    assert reply.status == 200, (path, reply.status)
                    return content
            except (OSError, HTTPException):
                self.connection.close()
            self.retries += 1
            time.sleep(np.random.default_rng().uniform(0.5, 1.5))
        raise TimeoutError(path)

    def take_part(self, halfway):
        rng = np.random.default_rng()
        time.sleep(rng.uniform(*THINKING_S))
        joining = {"edition": json.loads(self.ask("api/experiment"))["edition"]}
        state = json.loads(self.ask("api/run", joining | {"participant": self.name}))
        while "ending" not in state:
            (sound,) = state["sounds"]
            self.ask(sound)
            time.sleep(rng.uniform(*THINKING_S))
            answer = {"chosen": [self.says[sound]], "times_s": [1]}
            start, retries = time.perf_counter(), self.retries
            state = json.loads(self.ask(f"api/run/trials/{state['step']}", answer))["state"]
            self.replies_s += [time.perf_counter() - start] * (self.retries == retries)
            self.answered.append((sound, self.says[sound]))
            if len(self.answered) == TRIALS // 2:
                halfway.set()


def run(folder):
    options = {"n_trials": TRIALS, "repeats": 90, "headphone_trials": 0, "training_trials": 0}
    design = forehear.experiment("change", folder, adaptive=True, seed=0, **options, **BRIEF)
    sounds, halfway, people = design.stimulus.str.removeprefix("public/"), threading.Event(), []
    simulated = forehear.simulate("change", design, features="pitch_st", memory=20, seed=0)
    with ThreadPoolExecutor(PARTICIPANTS) as pool:
        with serving(folder) as port:
            for n in range(PARTICIPANTS):
                slips = np.random.default_rng(n).random(len(design)) < 0.05
                says = np.where(simulated.response.astype(bool) ^ slips, "yes", "no").tolist()
                people.append(
                    Participant(port, f"simulated-{n}", dict(zip(sounds, says, strict=True)))
                )
            taking_part = [pool.submit(each.take_part, halfway) for each in people]
            assert halfway.wait(600)
        with serving(folder, port):
            for each in taking_part:
                each.result()
    return people


def choices_ms(folder):
    """Make every choice again, alone, and give its CPU time."""
    selector = Selector.read(folder, Description.read(folder).phase("test").chosen)
    for history in read_all(folder / "responses.sqlite")[1][:10]:
        for done in range(TRIALS):
            start = time.process_time()
            selector.upcoming(history.trials[:done], 0)
            yield 1000 * (time.process_time() - start)


def spread(ms):
    return "median {:.1f} ms, 95% within {:.1f}, 99% within {:.1f}, longest {:.1f}".format(
        *np.quantile(ms, [0.5, 0.95, 0.99, 1])
    )


with tempfile.TemporaryDirectory() as scratch:
    people = run(study := Path(scratch, "study"))
    trials = forehear.responses(study).trials
    trials["sound"] = trials.stimulus.str.rpartition("public/")[2]
    stored = {
        name: [*zip(t.sound, t.choice, strict=True)] for name, t in trials.groupby("listener")
    }
    assert stored == {each.name: each.answered for each in people}
    assert not trials.duplicated(["listener", "sound"]).any()
    with closing(sqlite3.connect(study / "responses.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    print(
        f"{len(trials)} of {PARTICIPANTS * TRIALS} trials are stored as they were heard and "
        f"answered; {sum(each.retries > 0 for each in people)} participants had to try again"
    )
    print("a choice, in CPU time:", spread([*choices_ms(study)]))
    print("a reply:", spread([1000 * s for each in people for s in each.replies_s]))

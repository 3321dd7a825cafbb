"""What a row is, and how it is timed fairly on a machine that others share."""

import contextlib
import io
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass

# Rounds go on until there are enough of them and enough time has passed, or the time is up.
ENOUGH_ROUNDS, ENOUGH_S, MOST_S = 5, 0.4, 3
# A child's peak memory counts its parent's, so a command is started by this small process.
_LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class UnavailableError(Exception):
    """A row needs data or a program that this machine lacks."""


@dataclass(frozen=True)
class Cost:
    cpu_s: float
    peak_mb: float | None = None


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    beside: str
    jobs: Callable  # makes the input of a size, and returns our job and the other
    size: int | None
    is_quick: bool
    is_first: bool  # of its sizes, so it has a round for compiling and loading

    @property
    def key(self):
        return self.name if self.size is None else f"{self.name}-{self.size}"


ROWS = []


def row(name, work, beside, *sizes, quick=True, warm=False):
    """Declare a row for each size, which `work` shows at its braces.

    The quick run has the first size. `warm` says that the function does its own warming up.
    """

    def declare(jobs):
        for n, size in enumerate(sizes or [None]):
            is_first = n == 0 and not warm
            ROWS.append(Row(name, work.format(size), beside, jobs, size, quick and not n, is_first))
        return jobs

    return declare


def python(*arguments):
    """Make a job of a whole Python process."""

    def run():
        launch = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *arguments]
        done = subprocess.run(launch, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{shlex.join(arguments)} failed:\n{done.stderr}")
        cpu_s, peak = map(float, done.stdout.split())
        return Cost(cpu_s, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)

    return run


def command(words):
    """Make a job of a verb. It is forced, so that no round reuses the work of the one before."""
    return python("-m", "forehear", *shlex.split(words), "--force")


def script(statements="pass"):
    """Make the floor of a command: a process that imports NumPy and pandas, and does little."""
    return python("-c", f"import numpy as np, pandas as pd; {statements}")


def per(count, job):
    """Divide a job's time among its trials, steps or seconds."""
    return lambda: Cost(cost_of(job).cpu_s / count)


def cost_of(job):
    """Time a job, with any children. One that returns a Cost has timed itself."""

    def clock():
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    start = clock()
    result = job()
    return result if isinstance(result, Cost) else Cost(clock() - start)


def measure(row):
    """Run a row's two jobs in turn, in an empty folder, and keep the least time of each."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        jobs = row.jobs() if row.size is None else row.jobs(row.size)
        rounds, spent_s = [], 0

        def take_turns():
            rounds.append([cost_of(job) for job in jobs])

        if row.is_first:
            take_turns()
        while spent_s < MOST_S and (len(rounds) < ENOUGH_ROUNDS or spent_s < ENOUGH_S):
            spent_s += cost_of(take_turns).cpu_s
    ours, other = (min(costs, key=lambda cost: cost.cpu_s) for costs in zip(*rounds, strict=True))
    return {
        "ours_s": ours.cpu_s,
        "other_s": other.cpu_s,
        "peak_mb": ours.peak_mb,
        "rounds": len(rounds),
    }

"""Fair timing on a busy machine."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path


def best_times(jobs, rounds):
    """The least time that each of the named jobs takes. They take turns, and so share any noise."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):  # the first round compiles and warms caches
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - start)
    return {name: min(seconds[1:]) for name, seconds in times.items()}


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, Python {platform.python_version()}"


def python(*arguments):
    """Run Python, and return its peak resident memory in MB."""
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6

"""Fair timing on a busy machine."""

import platform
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

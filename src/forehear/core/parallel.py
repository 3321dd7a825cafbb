"""One parallel map for the whole product."""

import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from threading import Thread
from typing import Any, TypeAlias, TypeVar

from .errors import InputError, check_integer, needs_extra

T = TypeVar("T")
R = TypeVar("R")

_DEFAULT_JOBS: ContextVar[int | None] = ContextVar("jobs", default=None)
_CONNECTING_S = 10
_AHEAD = 8  # items for each thread, so that one slow item does not idle the rest

# Wraps a stage's results to show progress: (results, how many there are, what is being done).
Progress: TypeAlias = Callable[[Iterator[Any], int, str], Iterable[Any]]


def unreported(results: Iterator[T], total: int, stage: str) -> Iterator[T]:
    return results


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep any map within to this thread, for work that is itself one of many jobs."""
    token = _DEFAULT_JOBS.set(1)
    try:
        yield
    finally:
        _DEFAULT_JOBS.reset(token)


def parallel_map(
    function: Callable[[T], R],
    items: Sequence[T],
    *,
    jobs: int | None,
    processes: bool = False,
    scheduler: str | None = None,
) -> Iterator[R]:
    """Yield ``function(item)`` for each item in order, on ``jobs`` cores (None: all).

    Threads suit compiled kernels, which release the GIL; work done in Python needs processes.
    With the address of a Dask ``scheduler``, its workers do the work instead.
    """
    if (jobs := _DEFAULT_JOBS.get() if jobs is None else jobs) is not None:
        check_integer("jobs", jobs, 1)
    if scheduler and items:
        return _on_cluster(function, items, scheduler)
    if len(items) < 2 or jobs == 1:
        return map(function, items)

    import joblib  # here, so that a single input does not pay for the import

    count = min(jobs or joblib.cpu_count(), len(items))
    if not processes:
        return _on_threads(function, items, count)
    pool = joblib.Parallel(
        n_jobs=count, return_as="generator", initializer=_follow, initargs=_lifeline()[:1]
    )
    work = joblib.delayed(partial(_in_folder, Path.cwd(), function))
    results: Iterator[R] = pool(map(work, items))
    return results


@cache
def _lifeline() -> tuple[Any, Any]:
    """Open a pipe that no one writes to, and that the system closes however this process ends."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _follow(lifeline: Any) -> None:
    """Make a worker end with the process that started it, and leave Ctrl-C to that process."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=wait, daemon=True).start()


def _in_folder(folder: Path, function: Callable[[T], R], item: T) -> R:
    """Call a function in the caller's folder, since a reused worker would stay where it began."""
    os.chdir(folder)
    return function(item)


def _on_threads(function: Callable[[T], R], items: Sequence[T], count: int) -> Iterator[R]:
    """Map on threads, and after an error or Ctrl-C wait for the items that have begun.

    joblib's threads would run on, writing files that the caller is clearing away.
    """
    pool, waiting = ThreadPoolExecutor(count), deque[Future[R]]()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > _AHEAD * count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(function: Callable[[T], R], items: Sequence[T], scheduler: str) -> Iterator[R]:
    """Map on a Dask cluster, which gives a lost worker's items to the others."""
    with needs_extra("cluster", "a Dask cluster"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=_CONNECTING_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger("forehear").warning("waiting for the cluster's workers to start")
        waiting = deque(client.map(function, items, pure=False))
        while waiting:  # a result is dropped from the cluster once it has been passed on
            yield waiting.popleft().result()

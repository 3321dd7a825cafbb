"""One parallel map for the whole product."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from .errors import check_integer

T = TypeVar("T")
R = TypeVar("R")

# Wraps a stage's results to show progress: (results, how many there are, what is being done).
Progress: TypeAlias = Callable[[Iterator[Any], int, str], Iterable[Any]]


def unreported(results: Iterator[T], total: int, stage: str) -> Iterator[T]:
    return results


def parallel_map(
    function: Callable[[T], R], items: Sequence[T], *, jobs: int | None, processes: bool = False
) -> Iterator[R]:
    """Yield ``function(item)`` for each item in order, on ``jobs`` cores (None: all).

    Threads suit compiled kernels, which release the GIL; work done in Python needs processes.
    """
    if jobs is not None:
        check_integer("jobs", jobs, 1)
    if len(items) < 2 or jobs == 1:
        return map(function, items)

    import joblib  # here, so that a single input does not pay for the import

    pool = joblib.Parallel(
        n_jobs=min(jobs or joblib.cpu_count(), len(items)),
        prefer="processes" if processes else "threads",
        return_as="generator",
    )
    results: Iterator[R] = pool(joblib.delayed(function)(item) for item in items)
    return results

"""Progress and notices, which go to stderr so that stdout holds only data."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pandas import DataFrame

T = TypeVar("T")


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Escape whatever a terminal would act on, in text from users' files."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def print_table(table: "DataFrame") -> None:
    """Print a table as the bytes of a CSV file, whatever the terminal's encoding."""
    from forehear.io.tables import table_text

    sys.stdout.buffer.write(table_text(table).encode())


def progress_bar(results: Iterator[T], total: int, stage: str) -> Iterable[T]:
    if total < 2 or not sys.stderr.isatty():
        return results

    from rich.console import Console
    from rich.progress import track

    return track(results, stage, total, console=Console(stderr=True), transient=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"note: {record.getMessage()}")


@contextmanager
def notices_printed() -> Iterator[None]:
    logger, handler = logging.getLogger("forehear"), _Notices()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)

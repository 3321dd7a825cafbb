"""Things that the user should know of a result, from code that does not know who is asking."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COLLECTED: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notify(notice: str) -> None:
    """Log a notice, unless the caller is collecting them to keep with a result."""
    if (notices := _COLLECTED.get()) is None:
        logging.getLogger("forehear").warning("%s", notice)
    else:
        notices.append(notice)


@contextmanager
def collected() -> Iterator[list[str]]:
    """Gather the notices that are given within, in place of logging them."""
    token = _COLLECTED.set(notices := list[str]())
    try:
        yield notices
    finally:
        _COLLECTED.reset(token)

"""One voice for refusals: what was given, why it will not do, and what would."""

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Real


class InputError(ValueError):
    """An error for a file, a value or a setting that cannot be used.

    Its message names the cause. It is a `ValueError`, and the command line prints it without a
    traceback.

    Examples
    --------
    >>> import forehear
    >>> try:
    ...     forehear.DREX(hazard=2)
    ... except forehear.InputError as error:
    ...     print(error)
    hazard must be a number from 0 to 1; got 2
    """


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Name ``subject``, such as a file or a feature, in any refusal raised within."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
    except OSError as error:
        raise InputError(f"{subject}: {error.strerror or error}") from None


class MissingExtra(InputError):
    """An optional part of the product is not installed."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import within into a refusal that says how to install the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = f'pip install "forehear[{extra}]"'
        raise MissingExtra(f"{purpose} needs {error.name}: {command}") from None


def listing(names: Iterable[object], *, most: int = 20) -> str:
    """Join names for a message, cutting a long list short."""
    words = [str(name) for name in names]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Refuse a value that is not among the choices, and suggest the nearest."""
    if not isinstance(value, str) or value not in choices:
        by_case = {choice.casefold(): choice for choice in choices}
        nearest = get_close_matches(str(value).casefold(), by_case, 1)
        hint = f". Did you mean {by_case[nearest[0]]}?" if nearest else ""
        raise InputError(f"{name} must be one of {listing(choices)}; got {value!r}{hint}")
    return value


def check_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """Refuse anything but a finite number from ``low`` to ``high``, and return it as a float."""
    if not _within(value, low, high):
        raise InputError(f"{name} must be a number{_span(low, high)}; got {_shown(value)}")
    return float(value)  # type: ignore[arg-type]


def check_integer(name: str, value: object, low: float, high: float = math.inf) -> int:
    """Refuse anything but a whole number from ``low`` to ``high``, and return it as an int."""
    if not _within(value, low, high) or value % 1:  # type: ignore[operator]
        raise InputError(f"{name} must be a whole number{_span(low, high)}; got {_shown(value)}")
    return int(float(value))  # type: ignore[arg-type]


def _within(value: object, low: float, high: float) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and math.isfinite(value) and low <= float(value) <= high  # type: ignore[arg-type]


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, str) else str(value)


def _span(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:g} to {high:g}"
    return f" of at least {low:g}" * (low > -math.inf)

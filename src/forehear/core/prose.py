"""Numbers and lists as they are written in sentences."""

import math
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

_LEAST_P = 0.001
_MOST_VALUES = 24
_UNITS = {
    "s": "s",
    "ms": "ms",
    "hz": "Hz",
    "db": "dB",
    "st": "semitones",
    "deg": "degrees",
    "uv": "µV",
}


def series(items: Iterable[object], *, most: int | None = None) -> str:
    """Join items as in "a, b and c". Any beyond the ``most`` are counted, and not named."""
    words = [*map(str, items)]
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Iterable[str], *, most: int | None = None) -> str:
    """Join names that may also be ordinary words, such as those of models."""
    return series((f'"{name}"' for name in names), most=most)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def with_unit(name: str) -> str:
    """Write a column's name with any unit in brackets, as in "level (dB)"."""
    stem, _, suffix = name.rpartition("_")
    return f"{stem} ({_UNITS[suffix]})" if stem and suffix in _UNITS else name


def number(value: float, decimals: int | None = None) -> str:
    """Write a number with so many decimals, or else with at least three significant digits."""
    if math.isinf(value):
        return "unlimited" if value > 0 else "\N{MINUS SIGN}∞"
    decimals = decimals_for(value) if decimals is None else decimals
    is_extreme = decimals > 6 or abs(value) >= 1e9
    text = f"{value:z.3g}" if is_extreme else f"{value:z,.{decimals}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def brief(value: float) -> str:
    """Write a setting, which needs no trailing zeros."""
    text = number(value, decimals_for(value, 4))
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def decimals_for(size: float, digits: int = 3) -> int:
    """Count the decimals that show a number of this size to so many significant digits."""
    if not size or not math.isfinite(size):
        return 0
    return max(digits - 1 - math.floor(math.log10(abs(size))), 0)


def with_interval(value: float, low: float, high: float, name: str = "", decimals: int = 0) -> str:
    """Write an estimate and its interval, with these decimals or any more that its width needs."""
    if not high > low:
        return brief(value)
    # A positive quantity may be known only to within decades, and must still not read as 0.
    decimals = max(decimals, decimals_for(min(high - low, value) if low > 0 else high - low, 2))
    middle, first, last = (number(x, decimals) for x in (value, low, high))
    return f"{middle} ({name}{first} to {last})"


def p_value(p: float) -> str:
    """Write a p with its sign of comparison, as in "= 0.042" or "< 0.001"."""
    return f"< {_LEAST_P}" if p < _LEAST_P else f"= {p:.3f}"


def assignments(settings: Mapping[str, Any]) -> list[str]:
    """Write each setting as "name = value"."""
    return [f"{name} = {written(value)}" for name, value in settings.items()]


def written(value: Any) -> str:
    """Write a setting's value briefly. An object is named by its kind, or else by its class."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping | list | tuple):
        words = assignments(value) if isinstance(value, Mapping) else [*map(written, value)]
        if len(words) > _MOST_VALUES:
            return f"({len(words):,} values)"
        return f"({', '.join(words)})" if len(words) > 1 else "".join(words)
    if isinstance(value, bool) or value is None:
        return str(value).lower()
    if isinstance(value, str | PurePath) and str(value).lower().endswith(".json"):
        return PurePath(value).name  # a saved listener, whose folder is its owner's business
    if isinstance(value, int | float | str):
        return f"{value:g}" if isinstance(value, float) else str(value)
    return kind if isinstance(kind := getattr(value, "kind", None), str) else type(value).__name__

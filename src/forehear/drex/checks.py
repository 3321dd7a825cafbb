"""Checks of D-REX's settings against one another, and how they are spread over its features."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from forehear.core.errors import InputError, check_choice, check_integer, check_number, listing

from .families import family_named

_MIXTURE_DEFAULTS = {"max_components": 5, "threshold": None}
_MOST_COMPONENTS = 100


def one_or_each(value: Any, check: Callable[[Any], Any]) -> Any:
    """Check a setting given once for all features, or once for each. One alone is for all."""
    values = tuple(map(check, value if isinstance(value, list | tuple | np.ndarray) else [value]))
    return values[0] if len(values) == 1 else values


def for_each(name: str, value: Any, count: int) -> list[Any]:
    """Give a setting's value for each of ``count`` features."""
    if not isinstance(value, tuple):
        return [value] * count
    if len(value) != count:
        raise InputError(
            f"{name} has {len(value)} values for {count} feature(s); give one, or one for each"
        )
    return list(value)


def checked_orders(family: Any, order: Any) -> Any:
    """Give each feature's order, where None stands for its family's default."""
    count = max(len(value) if isinstance(value, tuple) else 1 for value in (family, order))
    pairs = zip(for_each("family", family, count), for_each("order", order, count), strict=True)
    return one_or_each(list(pairs), lambda pair: _checked_order(*pair))


def _checked_order(name: str, order: object) -> int:
    family = family_named(name)
    if order is None:
        return family.default_order
    if family.max_order == 1 and order != 1:
        raise InputError(f"the {name} family has order 1 only; got {order}")
    return check_integer(f"order of the {name} family", order, 1, family.max_order)


def checked_mixture(settings: object) -> dict[str, Any]:
    if not isinstance(settings, Mapping):
        raise InputError(f"mixture must be a mapping of {listing(_MIXTURE_DEFAULTS)}")
    for name in settings:
        check_choice("each mixture setting", name, _MIXTURE_DEFAULTS)
    settings = {**_MIXTURE_DEFAULTS, **settings}
    return {
        "max_components": one_or_each(
            settings["max_components"],
            lambda value: check_integer("max_components", value, 1, _MOST_COMPONENTS),
        ),
        "threshold": one_or_each(
            settings["threshold"],
            lambda value: None if value is None else check_number("mixture threshold", value, 0),
        ),
    }


def checked_operator(stage: str, operator: str | None, weight: float | None) -> str | None:
    """Give the operator of early or late integration, which by default follows from the weight."""
    if stage == "product":
        if operator is not None or weight is not None:
            raise InputError("an operator and a weight need integration to be early or late")
        return None
    operator = operator or ("max" if weight is None else "wavg")
    if (operator == "wavg") != (weight is not None):
        raise InputError("the operator wavg, and no other, takes the first feature's weight")
    return operator


def checked_prior_list(prior: object) -> Sequence[object]:
    if isinstance(prior, Mapping):
        return [prior]
    if not isinstance(prior, list | tuple) or not prior:
        raise InputError(f"prior must be a list with a mapping for each feature; got {prior!r}")
    return prior

"""Checks on a listener's settings, and how they are spread over its features."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from forehear.core.errors import InputError, check_choice, check_integer, check_number, listing

from .families import family_named
from .integration import OPERATORS, STAGES

T = TypeVar("T")

AUTO = "auto"  # the memory of a listener who is given none
_MIXTURE_DEFAULTS = {"max_components": 5, "threshold": None}
_MOST_COMPONENTS = 100


def is_several(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and getattr(value, "ndim", 1) > 0


def one_or_each(value: Any, check: Callable[[Any], T]) -> T | tuple[T, ...]:
    """Check a setting given once for all features, or once for each. One alone is for all."""
    if not is_several(value):
        return check(value)
    return check(value[0]) if len(value) == 1 else tuple(map(check, value))


def for_each(name: str, value: Any, count: int) -> list[Any]:
    """A setting's value for each of ``count`` features."""
    if not isinstance(value, tuple):
        return [value] * count
    if len(value) != count:
        raise InputError(
            f"{name} has {len(value)} values for {count} feature(s); give one, or one for each"
        )
    return list(value)


def checked_family(name: Any) -> str:
    family_named(name)
    return str(name)


def checked_orders(family: str | tuple[str, ...], order: Any) -> int | tuple[int, ...]:
    """Each feature's order, where None stands for its family's default."""
    order = one_or_each(order, lambda value: value)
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


def checked_hazard(hazard: Any) -> float | tuple[float, ...]:
    if np.ndim(hazard) == 0:
        return check_number("hazard", hazard, 0, 1)
    return tuple(check_number("each hazard", value, 0, 1) for value in hazard)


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


def checked_integration(stage: object, operator: object, weight: object) -> dict[str, Any]:
    if check_choice("integration", stage, STAGES) == "product":
        if operator is not None or weight is not None:
            raise InputError("an operator and a weight need integration to be early or late")
        return {}
    operator = check_choice(
        "operator", operator or ("max" if weight is None else "wavg"), OPERATORS
    )
    if (operator == "wavg") != (weight is not None):
        raise InputError("the operator wavg, and no other, takes the first feature's weight")
    return {
        "operator": operator,
        "weight": None if weight is None else check_number("weight", weight, 0, 1),
    }


def checked_memory(value: object) -> int | str | None:
    return AUTO if isinstance(value, str) and value == AUTO else checked_limit("memory", value)


def checked_limit(name: str, value: object) -> int | None:
    return None if value is None else check_integer(name, value, 2)


def checked_prior_list(prior: object) -> Sequence[object]:
    if isinstance(prior, Mapping):
        return [prior]
    if not isinstance(prior, list | tuple) or not prior:
        raise InputError(f"prior must be a list with a mapping for each feature; got {prior!r}")
    return prior

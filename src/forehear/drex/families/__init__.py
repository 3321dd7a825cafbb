"""Families of distributions. To add one, add a module here that defines ``FAMILY``.

The module's name is the family's name, and ``FAMILY`` is a subclass of `_base.Family`.
"""

import importlib
import pkgutil
from functools import cache

from forehear.core.errors import check_choice

from . import _coding as coding
from ._base import Family, Prediction, Prior, Tables, by_slot
from ._moments import HOW_TO_GIVE_A_PRIOR

__all__ = [
    "HOW_TO_GIVE_A_PRIOR",
    "Family",
    "Prediction",
    "Prior",
    "Tables",
    "by_slot",
    "coding",
    "family_named",
]


def family_named(name: object) -> type[Family]:
    return _family(check_choice("family", name, _names()))


@cache
def _family(name: str) -> type[Family]:
    family: type[Family] = importlib.import_module(f".{name}", __name__).FAMILY
    return family


@cache
def _names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]

"""Columns of a DataFrame that a user hands over, with one voice for what is wrong with them."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Floats
from .errors import InputError, listing


def column(table: pd.DataFrame, name: Hashable) -> "pd.Series[Any]":
    """Get a column, refusing a name that the table has not exactly once."""
    count = sum(label == name for label in table.columns)
    if count == 0:
        raise InputError(f"there is no column {name}; the columns are {listing(table.columns)}")
    if count > 1:
        raise InputError(f"{count} columns are named {name}; rename all but one")
    return table[name]


def numbers(table: pd.DataFrame, name: Hashable, *, complete: bool = False) -> Floats:
    """Get a column as numbers, with NaN for missing ones unless it must be ``complete``."""
    given = column(table, name)
    if not pd.api.types.is_numeric_dtype(given):
        raise InputError(f"the column {name} must hold numbers")
    values = np.asarray(given.to_numpy(dtype=np.float64, na_value=np.nan))
    if np.isinf(values).any():
        raise InputError(f"the column {name} has an infinite value")
    if complete and np.isnan(values).any():
        raise InputError(f"the column {name} has a missing value (NaN)")
    return values


def names_in(given: str | Iterable[str]) -> list[str]:
    """Turn one name, or several, into a list."""
    return [given] if isinstance(given, str) else list(given)


def free_name(name: str, taken: Collection[str]) -> str:
    """Find a name for an input's column that is not ``taken``."""
    while name in taken:
        name = f"input_{name}"
    return name

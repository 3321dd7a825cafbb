"""Tables in NumPy and MATLAB files. A vector is a column, and time runs down a matrix's rows."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.errors import InputError, listing
from forehear.io.isolation import read_isolated

from .layout import default_names
from .table import Table, key
from .text import plain_text
from .writing import cell_text

T = TypeVar("T")

_OBJECT = "an object; in MATLAB, convert it with writetable, cellstr or full"


def read_npy(path: Path) -> Table:
    with path.open("rb") as file:
        try:
            array = np.lib.format.read_array(file, allow_pickle=False)
            variables = {name: array[name] for name in array.dtype.names or ()} or {"x": array}
            for text in (each for each in variables.values() if each.dtype.kind == "U"):
                np.strings.encode(text, "utf-8")  # NumPy takes any four bytes for a character
        except Exception as error:  # a header is Python source, so damage can raise nearly anything
            raise InputError(f"this is not a whole NumPy array of numbers ({error})") from None
    return _table(variables, (), unnamed=not array.dtype.names)


def read_mat(path: Path, wanted: Collection[str]) -> Table:
    """Read each variable, or field of a struct, as columns. Only those of one length are kept."""
    from forehear.io.matlab import read_variables

    variables = read_isolated(read_variables, path, kind="MATLAB file")
    arrays = sum(variable is not None for variable in variables.values())
    return _table(_by_field(variables, wanted), wanted, unnamed=arrays == 1)


def _by_field(variables: Mapping[str, T], wanted: Collection[str]) -> dict[str, T]:
    """Call "trials.pitch" just "pitch", unless that is ambiguous or the full name is wanted."""
    fields = {name: name.rpartition(".")[2] for name in variables}
    counts, keys = Counter(map(key, fields.values())), [key(name) for name in wanted]

    def needs_its_struct(name: str) -> bool:
        # A matrix's columns have a number after its name.
        is_wanted = any(re.fullmatch(rf"{re.escape(key(name))}\d*", each) for each in keys)
        return is_wanted or counts[key(fields[name])] > 1

    return {name if needs_its_struct(name) else fields[name]: variables[name] for name in variables}


def _table(
    variables: Mapping[str, NDArray[Any] | None], wanted: Collection[str], *, unnamed: bool = False
) -> Table:
    columns: dict[str, NDArray[Any]] = {}
    left_out = []
    for name, stored in variables.items():
        if stored is None:
            left_out.append(f"{name} ({_OBJECT})")
        elif parts := _columns(np.squeeze(stored)):
            columns |= zip(default_names(name, len(parts)), parts, strict=True)
        elif stored.size > 1:
            left_out.append(f"{name} ({stored.dtype.name}, {'x'.join(map(str, stored.shape))})")
    if not columns:
        raise InputError(
            "it needs a vector of real numbers, or a matrix with time down its rows and fewer "
            f"columns than rows; it holds {listing(left_out) or 'no array'}"
        )
    keys = {key(name) for name in wanted}
    length = max((key(name) in keys, len(values)) for name, values in columns.items())[1]
    left_out += [name for name, values in columns.items() if len(values) != length]
    kept = {name: values for name, values in columns.items() if len(values) == length}
    notices = (f"left out what is not a column of {length} rows: {listing(left_out)}",)
    frame = pd.DataFrame(kept, index=range(1, length + 1))
    return Table(frame, unnamed=unnamed, notices=notices * bool(left_out))


def _columns(array: NDArray[Any]) -> list[NDArray[Any]]:
    """Give the columns of a vector or a tall matrix of real numbers, or of a vector of text."""
    if not array.size or array.ndim not in (1, 2) or len(array) < array.shape[-1]:
        return []
    if array.dtype.kind in "biuf":
        return list(array.astype(array.dtype.newbyteorder("=")).reshape(len(array), -1).T)
    if array.ndim == 1 and array.dtype.kind in "UO" and any(isinstance(c, str) for c in array):
        return [np.array([plain_text(cell_text(cell)) for cell in array], dtype=object)]
    return []

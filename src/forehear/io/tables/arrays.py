"""Tables in NumPy and MATLAB files. A vector is a column, and time runs down a matrix's rows."""

import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forehear.core.errors import InputError, listing

from .layout import default_names
from .table import Table, key

_NUMERIC_CLASSES = (b"double", b"single", b"logical", b"int", b"uint")


def read_npy(path: Path) -> Table:
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, MemoryError) as error:
        raise InputError(f"this is not a whole NumPy array of numbers ({error})") from None
    if array.dtype.names:
        return _table({name: array[name] for name in array.dtype.names}, ())
    return _table({"x": array}, (), unnamed=True)


def read_mat(path: Path, wanted: Collection[str]) -> Table:
    """Each variable, or field of a struct, gives columns. Only those of one length are kept."""
    import h5py
    from scipy.io import loadmat, matlab

    try:
        if h5py.is_hdf5(path):  # version 7.3
            with h5py.File(path) as file:
                variables = dict(_hdf5_variables(file))
        else:
            variables = dict(_flattened(loadmat(path, simplify_cells=True)))
    except (OSError, ValueError, TypeError, IndexError, zlib.error, matlab.MatReadError):
        raise InputError("this is not a MATLAB file that can be read, or it is damaged") from None
    return _table(variables, wanted, unnamed=len(variables) == 1)


def _flattened(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif name.startswith("__"):
            continue
        elif isinstance(value, list):  # an array of structs, which is named among what is left out
            yield prefix + name, np.empty(len(value), object)
        elif isinstance(value, np.ndarray):
            # MATLAB pads the rows of a character array with spaces.
            yield prefix + name, np.strings.rstrip(value) if value.dtype.kind == "U" else value


def _hdf5_variables(group: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, item in group.items():
        kind = item.attrs.get("MATLAB_class", b"")
        is_full = not {"MATLAB_empty", "MATLAB_sparse"} & set(item.attrs)
        if kind == b"struct":
            yield from _hdf5_variables(item, f"{prefix}{name}.")
        elif kind.startswith(_NUMERIC_CLASSES) and is_full:
            yield prefix + name, item[()].T  # stored column by column


def _table(
    variables: Mapping[str, NDArray[Any]], wanted: Collection[str], *, unnamed: bool = False
) -> Table:
    columns: dict[str, NDArray[Any]] = {}
    left_out = []
    for name, stored in variables.items():
        array = np.squeeze(stored)
        is_text = array.ndim == 1 and all(isinstance(cell, str) for cell in array)
        is_table = array.ndim == 1 or (array.ndim == 2 and len(array) >= array.shape[1])
        if array.size and is_table and (array.dtype.kind in "biuf" or is_text):
            parts = array.astype(object if is_text else array.dtype.newbyteorder("="))
            parts = parts.reshape(len(array), -1).T
            columns |= zip(default_names(name, len(parts)), parts, strict=True)
        elif array.size > 1:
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

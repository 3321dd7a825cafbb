"""The variables of a MATLAB file, alike for every version of the format.

SciPy reads versions up to 7, and h5py reads version 7.3.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

_NUMERIC_CLASSES = (b"double", b"single", b"logical", b"int", b"uint")


def read_variables(path: Path) -> dict[str, NDArray[Any] | None]:
    """Read each variable as an array, or as None if it is an object such as a table.

    A struct's field is named as in "trials.pitch". In an array of structs, it holds that field of
    each. A vector of cells becomes numbers or text, if each holds one value or none.
    """
    if not h5py.is_hdf5(path):
        return dict(_flattened(loadmat(path, simplify_cells=True, appendmat=False)))
    with h5py.File(path) as file:
        variables = {name: _hdf5_value(file[name]) for name in file if not name.startswith("#")}
    return dict(_flattened(variables))


def _flattened(
    struct: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, NDArray[Any] | None]]:
    for name, value in struct.items():
        if name.startswith("__"):
            continue
        if isinstance(value, list):  # of structs, or of cells
            value = _cells(value)
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif type(value) is not np.ndarray:
            if not np.isscalar(value):
                yield prefix + name, None
        elif value.dtype.kind == "U":  # MATLAB pads the rows of a character array with spaces
            yield prefix + name, np.strings.rstrip(value)
        elif value.dtype != object:
            yield prefix + name, value
        elif value.ndim == 1 and len(value) and all(isinstance(cell, dict) for cell in value):
            fields = dict.fromkeys(field for cell in value for field in cell)
            columns = {field: [cell.get(field, "") for cell in value] for field in fields}
            yield from _flattened(columns, f"{prefix}{name}.")
        else:
            yield prefix + name, _column(value)


def _column(cells: NDArray[Any]) -> NDArray[Any]:
    """Turn cells into a column. An empty cell is missing, and larger ones keep only their shape."""
    values = [_single(cell) for cell in cells.flat]
    if cells.ndim != 1 or None in values:
        return np.empty(cells.shape, object)
    if any(isinstance(value, str) and value for value in values):
        return _cells(values)
    return np.array([np.nan if value == "" else value for value in values])


def _single(cell: object) -> str | float | None:
    if isinstance(cell, str):
        return cell
    if not isinstance(cell, np.ndarray | np.generic | float | int):
        return None
    array = np.asarray(cell)
    if array.size == 0:
        return ""
    # A logical is 1 or 0, as SciPy gives it.
    return array.item() + 0 if array.size == 1 and array.dtype.kind in "biuf" else None


def _cells(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object, count=len(values))


def _hdf5_value(item: Any) -> Any:
    """Read a value as SciPy would. Arrays are stored by column, and cells as references."""
    kind = np.bytes_(item.attrs.get("MATLAB_class", b""))
    if isinstance(item, h5py.Group):
        return {name: _hdf5_value(item[name]) for name in item} if kind == b"struct" else None
    if "MATLAB_empty" in item.attrs:
        return np.empty(0)
    stored = np.asarray(item).T
    if kind == b"char":
        rows = [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in stored]
        return rows[0] if len(rows) == 1 else np.array(rows)
    if h5py.check_ref_dtype(item.dtype):
        cells = _cells([_hdf5_value(item.file[reference]) for reference in stored.flat])
        return cells[0] if len(cells) == 1 else cells.reshape(stored.shape).squeeze()
    if not kind.startswith(_NUMERIC_CLASSES):
        return None
    return stored.item() if stored.size == 1 and not stored.dtype.names else stored

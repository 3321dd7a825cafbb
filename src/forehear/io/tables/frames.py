"""A user's DataFrame as a table, so that it is read as a file would be."""

import numpy as np
import pandas as pd

from forehear.core.errors import InputError

from .table import Table
from .text import plain_text
from .writing import cell_text


def table_from_frame(frame: pd.DataFrame) -> Table:
    """Columns of plain numbers stay as they are, and the rest become text. Rows count from 1."""
    if frame.empty:
        raise InputError("the table has no rows of data")
    columns = [
        cells.to_numpy()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf"
        else cells.astype(object).map(cell_text).map(plain_text).to_numpy(dtype=object)
        for _, cells in frame.items()
    ]
    rows = range(1, len(frame) + 1)
    cells = pd.concat([pd.Series(values, rows, dtype=values.dtype) for values in columns], axis=1)
    return Table(cells.set_axis([*map(str, frame.columns)], axis=1), decimal=".")

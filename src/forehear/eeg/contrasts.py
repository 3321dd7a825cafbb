"""Predictors that hold text, as a contrast of each category with the commonest."""

import logging
from collections.abc import Sequence

import pandas as pd

from forehear.core.columns import column
from forehear.core.errors import InputError, listing

_log = logging.getLogger(__name__)
_MOST_CATEGORIES = 20
_FEWEST_EVENTS = 3  # in a recording, on average. A rarer category is a marker, such as a start


def with_contrasts(
    tables: Sequence[pd.DataFrame], predictors: Sequence[str]
) -> tuple[list[pd.DataFrame], list[str]]:
    """Add columns such as "tone: deviant - standard", and list the predictors to fit."""
    tables, names = list(tables), []
    for name in predictors:
        cells = pd.concat([column(table, name) for table in tables])
        if pd.api.types.is_numeric_dtype(cells):
            names.append(name)
            continue
        counts = cells.dropna().astype(str).value_counts().sort_index()
        if not 2 <= len(counts) <= _MOST_CATEGORIES:
            raise InputError(
                f"as text, {name} needs 2 to {_MOST_CATEGORIES} categories; "
                f"it has {listing(counts.index, most=5) or 'none'}"
            )
        reference, is_rare = counts.idxmax(), counts < _FEWEST_EVENTS * len(tables)
        if (~is_rare).sum() < 2:
            raise InputError(f"{name} has too few events of {listing(counts.index[is_rare])}")
        if is_rare.any():
            rare = counts.index[is_rare]
            _log.warning("left out the few events whose %s is %s", name, listing(rare))
            tables = [table[~table[name].astype(str).isin(rare)] for table in tables]
        for level in counts.index[~is_rare].drop(reference):
            names.append(f"{name}: {level} - {reference}")
            for number, table in enumerate(tables):
                is_level = (table[name].astype(str) == level).astype(float)
                tables[number] = table.assign(**{names[-1]: is_level.where(table[name].notna())})
    return tables, names

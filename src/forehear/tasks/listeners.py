"""Finding the column that tells a table's listeners apart, so that people are never merged."""

import logging
import re
from collections.abc import Collection

import pandas as pd

from forehear.core.errors import InputError, listing
from forehear.io.tables import Table, key

logger = logging.getLogger("forehear")

# In order of preference. The later ones are from Gorilla, OpenSesame, Prolific and MTurk.
USUAL_COLUMNS = (
    *("listener", "participant", "subject", "participant_id", "subject_id"),
    *("participant_private_id", "participant_public_id", "subject_nr", "prolific_pid", "workerid"),
)
_PERSON = "listener|participant|subject|subj|sbj|observer|worker|ppt"
_AN_ID = re.compile(rf"({_PERSON})_?(id|code|name|number|num|nr|no)?")
_ABOUT_A_PERSON = re.compile(rf".*({_PERSON}).*|(.*_)?(sub|person|user|pid)(_?id|_.*)?")
_FEWEST_TRIALS = 10  # in a stretch of rows that might be one person's


def listener_column(table: Table) -> int | None:
    """The position of the first column that is named like a person's id, and is not empty."""
    alike = [name for name in table.names if _AN_ID.fullmatch(key(name))]
    columns = (table.find(name) for name in (*USUAL_COLUMNS, *alike))
    return next((n for n in columns if n is not None and table.cells.iloc[:, n].any()), None)


def check_one_listener(table: Table, name: str, explained: Collection[int]) -> None:
    """Look for signs of several people in a table that names none.

    A column that divides the rows into long stretches may be an id. If its name is about a person,
    the table is refused. The columns at the ``explained`` positions are known to be something else.
    """
    dividing = [
        title
        for n, title in enumerate(table.names)
        if n not in explained
        and _divides(cells := table.cells.iloc[:, n])
        and not _has_fractions(cells)
    ]
    if personal := [title for title in dividing if _ABOUT_A_PERSON.fullmatch(key(title))]:
        raise InputError(
            f"{listing(personal)} changes within the table, so it seems to hold several listeners. "
            "Name the column that tells them apart with --column listener=NAME, or if there is "
            "only one listener, give --column listener="
        )
    if dividing:
        logger.warning(
            "%s is taken as one listener; if %s tells listeners apart, give --column listener=NAME",
            name,
            " or ".join(dividing[:5]),
        )


def _divides(cells: "pd.Series[str]") -> bool:
    """Whether each of its several values fills one stretch of rows, and most stretches are long."""
    lengths = (cells != cells.shift()).cumsum().value_counts()
    return 1 < len(lengths) == cells.nunique() and bool(lengths.median() >= _FEWEST_TRIALS)


def _has_fractions(cells: "pd.Series[str]") -> bool:
    """Whether it has a number between 0 and 1, such as a probability. Nobody's id is one."""
    numbers = pd.to_numeric(cells.drop_duplicates(), errors="coerce")
    return bool(numbers.between(0, 1, inclusive="neither").any())

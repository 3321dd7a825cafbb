"""What a fit of two-tone discrimination reports."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from forehear.core.errors import listing
from forehear.core.report import Report

from ..findings import NOTHING_FOUND


@dataclass(frozen=True, repr=False)
class Contractions(Report):
    """What `forehear.fit` found for the task ``contraction``. A table not asked for is empty.

    The tables are those of the files with their names. ``saved`` has each listener's best observer.
    """

    kind, main = "contraction", "listeners"
    figures = ("curves*", "scores")

    inclusion: pd.DataFrame
    listeners: pd.DataFrame
    scores: pd.DataFrame
    predictions: pd.DataFrame
    curves: pd.DataFrame
    observers: pd.DataFrame
    bias_driven: pd.DataFrame
    variance: pd.DataFrame
    history: pd.DataFrame
    groups: pd.DataFrame
    left_out: pd.DataFrame
    saved: dict[str, dict[str, Any]]

    def shown(self) -> list[pd.DataFrame | str]:
        counts = self.inclusion.excluded.replace("", "included").value_counts()
        tally = counts.rename_axis("listeners").reset_index()
        notes = []
        for (name, reason), rows in self.left_out.groupby(["input", "reason"], sort=False):
            place = (
                f"the slopes of {listing(rows.listener)}"
                if any(rows.listener)
                else "the regressions"
            )
            notes.append(f"{name} is left out of {place}, since in this design {reason}.")
        if not self.scores.beats_baseline.any():
            return [NOTHING_FOUND, *notes, tally, self.scores]
        return [
            *notes,
            tally,
            self.scores,
            self.bias_driven,
            self.variance,
            self.history,
            self.groups,
        ]

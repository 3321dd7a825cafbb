"""What `fit`, `simulate` and `recover` begin with: a task, and its trials."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_choice, listing
from forehear.io.digests import digest
from forehear.io.files import PathLike
from forehear.tasks import GridTask, Layout, Sheet, Task, TrialSource, open_sheets, task_named
from forehear.tasks.sheets import LABELS, as_text
from forehear.workflows.sources import as_list

from .folder import Inputs

logger = logging.getLogger("forehear")


@dataclass(frozen=True)
class Session:
    """A task and its trials.

    ``trials`` has ``listener``, ``trial`` (from 1 for each), perhaps ``condition`` and
    ``response``, and what the task reads. ``sheets`` hold the same rows as they were written, and a
    trial's ``input_row`` is its position among all of those rows.
    """

    task: Task
    sheets: list[Sheet]
    trials: pd.DataFrame
    sources: Sequence[PathLike] = ()  # the files and folders, as they were given

    @classmethod
    def open(
        cls,
        name: str,
        source: TrialSource,
        options: Mapping[str, Any],
        *,
        responses: bool = False,
        saved: Mapping[str, Any] | None = None,
    ) -> Self:
        kind = task_named(name)
        for_task, for_layout = ([f.name for f in fields(c) if f.init] for c in (kind, Layout))
        for option in options:
            check_choice("each option", option, [*for_task, *for_layout])
        given = {option: value for option, value in options.items() if value is not None}
        task = kind(**{k: v for k, v in given.items() if k in for_task}).like(saved or {})
        layout = Layout(**{k: v for k, v in given.items() if k in for_layout})
        paths = [] if isinstance(source, pd.DataFrame) else as_list(source)
        sheets, parts = [], []
        for sheet in open_sheets(paths or source, layout, task.columns):
            with sheet.named():
                sheets.append(_only_trials(sheet, task, responses))
                parts.append(_read(sheets[-1], task, responses))
        trials = pd.concat(parts, ignore_index=True)
        if "cluster" in trials and trials.cluster.isna().any():
            raise InputError("some tables hold runs of trials and others do not; take them apart")
        if "condition" in trials:
            trials["condition"] = trials.condition.fillna("")
        tables = Counter(name for part in parts for name in part.listener.unique())
        if responses and (pooled := [name for name, count in tables.items() if count > 1]):
            logger.warning("pooled the trials in several tables for listener %s", listing(pooled))
        trials.insert(1, "trial", trials.groupby("listener").cumcount() + 1)
        trials["input_row"] = trials.index
        return cls(task, sheets, _answering(trials) if responses else trials, paths)

    def labels(self, trials: pd.DataFrame) -> pd.DataFrame:
        """What identifies each of these trials in the input, so that results can be joined to it.

        ``block`` and ``trial`` are as they were written; with no such column, ``trial`` counts each
        listener's. ``row`` is the row's number in its file, which is named if there are several.
        """
        parts = [
            pd.DataFrame(
                {
                    **{n: sheet.table.values(sheet.column(n)) for n in LABELS if sheet.has(n)},
                    **(
                        {"file": as_text(sheet.path)} if sheet.path and len(self.sheets) > 1 else {}
                    ),
                    "row": sheet.table.cells.index,
                }
            )
            for sheet in self.sheets
        ]
        written = pd.concat(parts).iloc[trials.input_row.to_numpy()].set_axis(trials.index)
        labels = trials[["listener", "trial"]].assign(**{str(n): written[n] for n in written})
        return labels.filter(["listener", *LABELS, "file", "row"])

    @property
    def inputs(self) -> Inputs:
        heard = self.trials.filter(["stimulus_key", "response"]).groupby(self.trials.listener)
        return Inputs(
            self.sources, self.files, [digest(own.to_csv(index=False)) for _, own in heard]
        )

    @property
    def grid_task(self) -> GridTask:
        assert isinstance(self.task, GridTask)
        return self.task

    @property
    def files(self) -> list[Any]:
        return [sheet.path for sheet in self.sheets if sheet.path]


def refuse_grid_options(**options: Any) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"this task is not fitted on a grid, so it takes no {given[0]}")


def _only_trials(sheet: Sheet, task: Task, responses: bool) -> Sheet:
    """Without rows, such as those of instructions, that have neither stimulus nor response."""
    columns = [*task.stimulus_columns(sheet), *["response"] * responses]
    empty = np.all([sheet.is_blank(column) for column in columns], axis=0)
    if empty.all():
        raise InputError(f"no row has anything in {' or '.join(columns)}")
    if empty.any():
        logger.warning("%s: left out %d row(s) that are not trials", sheet.name, empty.sum())
    return sheet.rows(~empty)


def _read(sheet: Sheet, task: Task, responses: bool) -> pd.DataFrame:
    lead = pd.DataFrame({"listener": sheet.listeners()})
    if sheet.has("condition"):
        lead["condition"] = sheet.text("condition").to_numpy()
    if responses:
        sheet.check_listeners(task.columns)
        lead["response"] = sheet.responses()
    trials = pd.concat([lead, task.read(sheet)], axis=1)
    return trials.assign(**task.measures(sheet, trials)) if responses else trials


def _answering(trials: pd.DataFrame) -> pd.DataFrame:
    """Without the listeners who gave too few responses to hold one out."""
    if missed := trials.response.isna().sum():
        logger.warning("%d of %d trials have no response, and are not scored", missed, len(trials))
    enough = trials.groupby("listener").response.transform("count") >= 2
    if not enough.any():
        raise InputError("no listener has two or more responses")
    for listener in trials.listener[~enough].unique():
        logger.warning("left out listener %s, who has fewer than two responses", listener)
    kinds = trials[enough].groupby("listener", sort=False).response.nunique()
    if len(constant := kinds.index[kinds == 1]):
        logger.warning("only one kind of response, so little to fit, from %s", listing(constant))
    return trials[enough].reset_index(drop=True)

"""What `fit`, `simulate` and `recover` begin with: a task, and its trials."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_choice, listing
from forehear.core.kinds import TASKS
from forehear.core.text import legible
from forehear.fitting.folds import with_folds
from forehear.fitting.model import Model
from forehear.fitting.responses import Bernoulli, Response
from forehear.io.digests import digest
from forehear.io.files import PathLike
from forehear.tasks.tables import LABELS, TableOptions, TrialSource, TrialTable, open_tables
from forehear.tasks.task import AnyTable, Task

from .folder import Inputs
from .sources import as_list

logger = logging.getLogger("forehear")

_CARRIED = (*LABELS, "chosen_by")  # the last marks adaptive trials, for which a baseline is strong

TaskLike: TypeAlias = str | Task | type[Task] | Model | Sequence[Model]


def _sorted_out(
    given: TaskLike, options: Mapping[str, Any], verb: str, saved: Mapping[str, Any]
) -> tuple[Task, TableOptions]:
    """Share a verb's options out among the task, its models' settings and the tables."""
    kind = TASKS[given] if isinstance(given, str) else given
    models = [kind] if isinstance(kind, Model) else kind
    if isinstance(models, list | tuple) and models and all(isinstance(m, Model) for m in models):
        kind = AnyTable(given=models)
    if not (isinstance(kind, Task) or (isinstance(kind, type) and issubclass(kind, Task))):
        raise InputError(f"a task is a name, a Task or a model from forehear.model; got {given!r}")
    of_task, of_table = kind.setting_names(), TableOptions.setting_names()
    task_options, table_options = (
        {name: options[name] for name in names if options.get(name) is not None}
        for names in (of_task, of_table)
    )
    task = replace(kind, **task_options) if isinstance(kind, Task) else kind(**task_options)
    task = task.like(saved)
    settings = {k: v for k, v in options.items() if k not in (*of_task, *of_table)}
    if (known := task.model_settings(verb)) is not None:
        for name in [*settings, *task.settings]:
            check_choice("each option", name, [*of_task, *of_table, *known])
    # None means "not given", unless the setting may be None, as an unlimited memory is.
    nullable = [name for name, each in (known or {}).items() if each and NoneType in each.types]
    settings = {k: v for k, v in settings.items() if v is not None or k in nullable}
    return replace(task, settings={**task.settings, **settings}), TableOptions(**table_options)


@dataclass(frozen=True)
class Trials:
    """A task and its trials.

    ``frame`` has ``listener``, ``trial`` (from 1 for each), perhaps ``condition``, and what the
    task reads. ``tables`` hold the same rows as they were written, and a trial's ``input_row`` is
    its position among all of those rows. If responses were read, ``response`` is their kind.
    """

    task: Task
    tables: list[TrialTable]
    frame: pd.DataFrame
    sources: Sequence[PathLike] = ()  # the files and folders, as they were given
    response: type[Response] = Response  # type: ignore[type-abstract]

    @classmethod
    def open(
        cls,
        given: TaskLike,
        source: TrialSource,
        options: Mapping[str, Any],
        verb: str,
        saved: Mapping[str, Any] | None = None,
        labels: Sequence[str] = (),
    ) -> Self:
        """Read the trials for a verb, with their responses if it is "fit".

        ``labels`` names any further columns that will be asked for.
        """
        (task, reading), responses = _sorted_out(given, options, verb, saved or {}), verb == "fit"
        paths = [] if isinstance(source, pd.DataFrame) else as_list(source)
        tables, parts, left_out = [], [], defaultdict(list)
        for table in open_tables(
            paths or source, reading, task.columns and [*task.columns, *labels]
        ):
            with table.named():
                tables.append(_only_trials(table, task, responses))
                parts.append(_read(tables[-1], task, responses, labels))
            if count := len(table) - len(tables[-1]):
                left_out[count].append(table.path or table.name)
        for count, names in left_out.items():  # one note for all the files of a study
            where = f"each of {len(names)} tables" if len(names) > 1 else names[0]
            logger.warning("left out %d row(s) that are not trials from %s", count, where)
        frame = pd.concat(parts, ignore_index=True)
        if "condition" in frame and frame.condition.dtype.kind not in "biuf":
            frame["condition"] = frame.condition.fillna("")
        if "trial" not in frame:
            frame.insert(1, "trial", frame.groupby("listener").cumcount() + 1)
        frame["input_row"] = frame.index
        if not responses:
            return cls(task, tables, frame, paths)
        counts = Counter(name for part in parts for name in part.listener.unique())
        if pooled := [name for name, count in counts.items() if count > 1]:
            logger.warning("pooled the trials in several tables for listener %s", listing(pooled))
        response = task.response or _response_of(task, frame)
        if response is not task.response or not issubclass(response, Bernoulli):
            answers = pd.concat([_responses(table, task, response) for table in tables])
            frame = frame.assign(**{name: answers[name].to_numpy() for name in response.columns})
        return cls(task, tables, answering(frame, response.columns), paths, response)

    def labels(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Identify each of these trials in the input, so that results can be joined to it.

        ``block`` and ``trial`` are as they were written; with no such column, ``trial`` counts each
        listener's. ``row`` is the row's number in its file, which is named if there are several.
        """
        parts = [
            pd.DataFrame(
                {
                    **{n: table.raw.values(table.column(n)) for n in _CARRIED if table.has(n)},
                    **(
                        {"file": legible(str(table.path))}
                        if table.path and len(self.tables) > 1
                        else {}
                    ),
                    "row": table.raw.cells.index,
                }
            )
            for table in self.tables
        ]
        written = pd.concat(parts).iloc[trials.input_row.to_numpy()].set_axis(trials.index)
        labels = trials[["listener", "trial"]].assign(**{str(n): written[n] for n in written})
        return labels.filter(["listener", *_CARRIED, "file", "row"])

    def column(self, name: str, trials: pd.DataFrame | None = None) -> "pd.Series[Any]":
        """Read any column of the tables, for all the trials or for some. Or take the task's own."""
        trials = self.frame if trials is None else trials
        if name in trials and not any(table.has(name) for table in self.tables):
            return trials[name]
        parts = []
        for table in self.tables:
            with table.named():
                parts.append(table.labels(name))
        values = pd.concat(parts).iloc[trials.input_row.to_numpy()].set_axis(trials.index)
        if not pd.api.types.is_numeric_dtype(values):  # "Musician" is "musician"
            values = (text := values.astype(str)).groupby(text.str.casefold()).transform("first")
        return pd.Series(values, name=name)

    @property
    def inputs(self) -> Inputs:
        heard = self.frame.filter(["stimulus_key", *self.response.columns])
        digests = [digest(x.to_csv(index=False)) for _, x in heard.groupby(self.frame.listener)]
        return Inputs(self.sources, self.files, digests)

    @property
    def files(self) -> list[Any]:
        return [table.path for table in self.tables if table.path]


def to_be_fitted(task: Task, answered: pd.DataFrame, folds: int) -> pd.DataFrame:
    """Let the task prepare trials that have responses, and put each in its fold."""
    prepared = task.prepared(answered)
    return with_folds(prepared, folds, task.numbers(prepared))


def _only_trials(table: TrialTable, task: Task, responses: bool) -> TrialTable:
    """Drop rows, such as those of instructions, that have neither stimulus nor response."""
    if not (columns := [*task.stimulus_columns(table)]):
        return table
    columns += ["response"] * (responses and (task.response is Bernoulli or table.has("response")))
    empty = np.all([table.is_blank(column) for column in columns], axis=0)
    if empty.all():
        raise InputError(f"no row has anything in {' or '.join(columns)}")
    return table.rows(~empty)


def _read(table: TrialTable, task: Task, responses: bool, labels: Sequence[str]) -> pd.DataFrame:
    columns: dict[str, Any] = {"listener": table.listeners()}
    if responses:
        table.check_listeners([*task.columns, *labels])
        # If the kind of response is not known yet, a model that reads earlier ones may need these.
        with suppress(*[InputError] * (task.response is not Bernoulli)):
            columns["response"] = table.responses()
    trials = task.read(table)
    if not isinstance(trials, pd.DataFrame) or len(trials) != len(table):
        raise InputError(f"the task must read a DataFrame with all {len(table)} of the rows")
    if table.has("condition") and "condition" not in trials:
        columns["condition"] = table.text("condition").to_numpy()
    trials = trials.reset_index(drop=True).assign(**columns)
    if responses:
        return trials.assign(**task.measures(table, trials))
    return trials.drop(columns="response", errors="ignore")


def _response_of(task: Task, trials: pd.DataFrame) -> type[Response]:
    """Find the kind of response that the task's models predict, by trying each."""
    first = trials[trials.listener == trials.listener.iloc[0]]
    kinds = {
        type(model.predict(first, {p.name: p.middle for p in model.parameters}))
        for model in task.models(trials).values()
    }
    if len({(kind.columns, issubclass(kind, Bernoulli)) for kind in kinds}) != 1:
        raise InputError("models can be compared only if they predict the same kind of response")
    return min(kinds, key=lambda kind: kind.has_baseline)


def _responses(table: TrialTable, task: Task, response: type[Response]) -> pd.DataFrame:
    with table.named():
        return task.responses(table, response)


def answering(
    trials: pd.DataFrame, columns: Sequence[str], *, quietly: bool = False
) -> pd.DataFrame:
    """Mark the trials to be scored, and drop listeners with too few responses to hold one out."""
    column, is_timed = columns[0], "rt_s" in columns[1:]
    trials = trials.assign(scored=trials[column].notna())
    if (missed := (~trials.scored).sum()) and not quietly:
        logger.warning("%d of %d trials have no response, and are not scored", missed, len(trials))
    enough = trials.groupby("listener").scored.transform("sum") >= 2
    if not enough.any():
        raise InputError("no listener has two or more responses")
    for listener in trials.listener[~enough].unique():
        logger.warning("left out listener %s, who has fewer than two responses", listener)
    kinds = trials[enough].groupby("listener", sort=False)[column].nunique()
    if len(constant := kinds.index[kinds == 1]) and not is_timed:
        logger.warning("only one kind of response, so little to fit, from %s", listing(constant))
    return trials[enough].reset_index(drop=True)

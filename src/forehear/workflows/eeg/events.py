"""A recording's events as a lab logs them: choosing rows, naming codes, and hearing the tones."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.listener import Listener, chosen_listener
from forehear.core.results import settings_of
from forehear.eeg.markers import NO_EVENT
from forehear.eeg.signals import CONTROLS
from forehear.io.results import saved_model
from forehear.io.tables import Table, key, parse, selected, table_from_frame
from forehear.io.tables.selection import code, codes
from forehear.reports.table import to_frame
from forehear.workflows.expect import expect
from forehear.workflows.options import EegOptions

from .factors import Factors
from .playlist import SILENT, predictors_in, values_in

_log = logging.getLogger(__name__)
_TIMES = ("time_s", "onset_s", "onset")
_STIMULI = ("stimulus", "stim_file")
_OURS = ("time_s", "run", "stimulus")


@dataclass(frozen=True)
class EventReader:
    """Reads tables of events. With no ``predictors``, the events are a playlist."""

    options: EegOptions
    predictors: Sequence[str]
    is_timed: bool
    factors: Factors | None = None
    left_out: Counter[str] = field(default_factory=Counter)  # rows, over all tables, by the reason
    listeners: list[Listener] = field(default_factory=list)  # as each heard a table

    def __post_init__(self) -> None:
        for name in self.options.columns:
            check_choice("a column to be mapped", name, _OURS)
        for name in self.options.maps or {}:
            if not all(name.partition(":")):
                raise InputError(f"a map is named COLUMN:NEW, as in value:frequency_hz; got {name}")
        if (self.options.listener or self.options.model) is not None and not self.options.features:
            raise InputError("say with --feature what the model's listener is to hear")
        if self.options.features and not self.predictors:
            raise InputError("the results are heard already, so leave --feature out")

    def read(self, source: Path | pd.DataFrame, name: object) -> pd.DataFrame:
        """Read a row for each event, with its predictors or stimulus, and any time and run."""
        with concerning(name):
            table = self._mapped(self._events_in(self._table(source)))
            read: dict[str, Any] = {}
            if self.is_timed:
                read["time_s"] = table.numbers(self._time(table))
            for ours in ("run", "mne_sample"):
                if ours in self.options.columns or table.find(ours) is not None:
                    read[ours] = table.numbers(
                        table.ours(ours, self.options.columns), complete=True
                    )
            if not self.predictors:
                stimuli = values_in(
                    table, table.ours("stimulus", self.options.columns, *_STIMULI), text=True
                )
                return pd.DataFrame(read | {"stimulus": stimuli, SILENT: pd.isna(stimuli)})
            if self.options.features:
                table = self._heard(table, read.get("run"), read.get("time_s"))
            if self.factors:
                read |= self.factors.read(table, self.options.features, read)
            return pd.DataFrame(read | predictors_in(table, self.predictors))

    def _table(self, source: Path | pd.DataFrame) -> Table:
        if isinstance(source, pd.DataFrame):
            return selected(table_from_frame(source), self.options.where)
        return self.options.table(source, [*self._given, *CONTROLS, *_TIMES, *_OURS, *_STIMULI])

    @property
    def _given(self) -> list[str]:
        """The columns that say what an event was."""
        sources = [name.partition(":")[0] for name in self.options.maps or {}]
        stimuli = [] if self.predictors else [self.options.columns.get("stimulus", ""), *_STIMULI]
        return [*self.predictors, *self.options.features, *sources, *filter(None, stimuli)]

    def _time(self, table: Table) -> int:
        with concerning("without --triggers, the events need times"):
            return table.ours("time_s", self.options.columns, *_TIMES)

    def _events_in(self, table: Table) -> Table:
        """Drop the rows that have no time, or that are of another kind, such as responses."""
        if not self.is_timed:  # the rows must match the triggers one for one
            return table
        is_event = ~np.isnan(table.numbers(self._time(table)))
        self.left_out["with no time"] += int(np.sum(~is_event))
        if (column := table.find("trial_type")) is not None:
            kinds = table.cells.iloc[:, column].astype(str)
            given = [n for n in map(table.find, self._given) if n is not None]
            has_value = (table.cells.iloc[:, given].apply(codes) != "").any(axis=1)
            is_other = kinds.str.match(NO_EVENT) | ~has_value.groupby(kinds).transform("any")
            if is_other.any() and given:
                self.left_out.update("of " + kinds[is_other & is_event])
                is_event &= ~is_other.to_numpy()
        if not is_event.any():
            raise InputError(f"no row has both a time and a value of {listing(self._given)}")
        return replace(table, cells=table.cells[is_event])

    def _mapped(self, table: Table) -> Table:
        for name, pairs in (self.options.maps or {}).items():
            source, _, new = name.partition(":")
            given = codes(table.cells.iloc[:, column := table.require(source)])
            meanings = {code(str(one)): _value(meaning) for one, meaning in pairs.items()}
            if (is_unknown := ~given.isin([*meanings, ""])).any():
                problem = "has no value in --map; give it one, or choose rows with --where"
                raise table.refusal(column, int(is_unknown.argmax()), problem)
            table = _with_columns(table, pd.DataFrame({new: given.map(meanings).to_numpy()}))
        return table

    def _heard(self, table: Table, runs: Any, times_s: Any) -> Table:
        """Add the columns that `expect` gives, from a listener who starts afresh in each run."""
        steps = pd.DataFrame(
            {name: table.numbers(table.require(name)) for name in self.options.features}
        )
        steps["run"] = 1 if runs is None else runs
        if times_s is None and (column := table.find(*_TIMES)) is not None:
            times_s = table.numbers(column)
        timing: dict[str, Any] = {}
        kind, _ = chosen_listener(self.options.listener, saved_model(self.options.model))
        if times_s is not None and not np.isnan(times_s).any():
            steps["time_s"] = times_s
        elif not (kind.needs_clock or kind.uses_clock):
            timing["frame_s"] = 1  # which spares a note about times that it does not use
        chosen = {"listener": self.options.listener, "model": self.options.model}
        heard = expect(steps, features=self.options.features, by="run", **chosen, **timing)
        self.listeners.append(kind.from_dict(settings_of(heard)["model"]))
        return _with_columns(table, to_frame(heard).drop(columns=["time_s", "run"]))


def by_run(events: pd.DataFrame, people: Sequence[str]) -> list[pd.DataFrame]:
    """Share one table out among recordings, given whose each is.

    Its ``run`` numbers them from 1: all of them, or else each person's.
    """
    if "run" not in events:
        if len(set(people)) < len(people):
            _log.warning("the events have no column run, so each recording is given them all")
        return [events] * len(people)
    runs, numbers = set(events.run), list(range(1, len(people) + 1))
    if not runs.issuperset(numbers) and len(set(people)) < len(people):
        numbers = [people[: n + 1].count(person) for n, person in enumerate(people)]
    if not runs.issuperset(numbers) or min(runs) < 1:
        raise InputError(
            f"run must number the {max(numbers)} recording(s) from 1; it has "
            f"{listing(f'{run:g}' for run in sorted(runs))}"
        )
    if len(runs) > max(numbers):
        _log.warning("the events have %d runs; the first %d are used", len(runs), max(numbers))
    return [events[events.run == run] for run in numbers]


def _value(meaning: object) -> object:
    number = parse(str(meaning), ".")
    return meaning if number is None else number


def _with_columns(table: Table, new: pd.DataFrame) -> Table:
    kept = table.cells.loc[:, [key(name) not in map(key, new.columns) for name in table.names]]
    added = table_from_frame(new).cells.set_axis(kept.index)
    return replace(table, cells=pd.concat([kept, added], axis=1))

"""The columns by which plain ERPs are averaged, and the size of each tone's step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_number, listing
from forehear.core.units import as_heard, is_frequency
from forehear.eeg.averages import COLUMNS, WINDOWS_S
from forehear.io.tables import Table
from forehear.io.tables.selection import Selection

from .playlist import values_in

STEP = "step_st"
_PITCHES = ("pitch_st", "midi_pitch", "frequency_hz", "f0_hz")
_PREFIX = "ERP by "  # which keeps a factor apart from a predictor of the same name
_MOST_LEVELS = 24
_PAUSE = 3  # times the usual interval between tones: a tone after this begins a new melody


@dataclass(frozen=True)
class Factors:
    """One or two columns, each with any rule for its values; and where amplitudes are measured."""

    rules: Mapping[str, Selection | None]
    windows_s: Sequence[tuple[float, float]]
    channels: Sequence[str]

    @classmethod
    def of(cls, words: Sequence[str], windows_s: Any, channels: Sequence[str]) -> Self | None:
        """Read words such as "step_st=1,4" or "condition". With none, there are no plain ERPs."""
        if not words:
            if windows_s is not None or channels:
                raise InputError("the ERP's windows and channels are for --erp-by")
            return None
        parsed = [Selection.parse(word) if "=" in word else None for word in words]
        rules = {rule.column if rule else w: rule for w, rule in zip(words, parsed, strict=True)}
        if len(rules) != len(words) or len(rules) > 2:
            raise InputError(f"--erp-by takes one or two different columns; got {listing(words)}")
        if taken := rules.keys() & {*COLUMNS}:
            raise InputError(f"the ERP's tables have a column {min(taken)}; rename yours")
        given = np.ravel(WINDOWS_S if windows_s is None else windows_s)
        edges = [check_number("each edge of an ERP's window, in s", x, 0, 10) for x in given]
        pairs = list(zip(edges[::2], edges[1::2], strict=False))
        if not edges or len(edges) % 2 or any(end - start < 0.004 - 1e-9 for start, end in pairs):
            raise InputError(
                "give each of the ERP's windows as a start and an end, 4 ms or more on"
            )
        return cls(rules, list(dict.fromkeys(pairs)), channels)

    def read(
        self, table: Table, features: Sequence[str], known: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Read each factor, as NaN where its rule fails. ``known`` has any times and runs."""
        columns = {}
        for name, rule in self.rules.items():
            if name == STEP and table.find(STEP) is None:
                values = pd.Series(_steps_st(table, features, known))
            else:
                values = pd.Series(values_in(table, table.require(name)))
            if rule and not (kept := rule.keeps(values)).any():
                raise rule.refusal(values.dropna())
            values = values.where(kept) if rule else values
            if values.nunique() > _MOST_LEVELS:
                raise InputError(
                    f"{name} has {values.nunique():,} values, and an ERP is made for at most "
                    f"{_MOST_LEVELS}; choose some, as in {name}=1,4"
                )
            columns[_PREFIX + name] = values.to_numpy()
        return columns

    def taken_from(self, events: pd.DataFrame) -> pd.DataFrame:
        """Give the events with the factors that were `read` under their plain names."""
        return events.assign(**{name: events[_PREFIX + name] for name in self.rules})


def _steps_st(table: Table, features: Sequence[str], known: Mapping[str, Any]) -> Any:
    """Give each tone's distance from the last, in whole semitones. A melody's first has none."""
    heard = [name for name in features if is_frequency(name) or name.casefold().endswith("_st")]
    if not (names := [name for name in (*heard, *_PITCHES) if table.find(name) is not None]):
        raise InputError(
            f"{STEP} needs the tones' pitches, in a column such as {listing(_PITCHES)}"
        )
    pitch_st = as_heard(table.numbers(table.require(names[0]))[:, None], names[:1], "semitones")
    melodies = pd.DataFrame({"run": known.get("run", 1)}, range(len(pitch_st)))
    if (column := table.find("trial")) is not None:
        trials = pd.factorize(table.cells.iloc[:, column])[0]
        if len(set(trials)) < len(trials):  # or else it only numbers the tones
            melodies["trial"] = trials
    is_first = (melodies != melodies.shift()).any(axis=1).to_numpy()
    if "time_s" in known and len(gaps_s := np.diff(known["time_s"])):
        is_first = is_first | np.append(True, gaps_s > _PAUSE * np.median(gaps_s))
    return np.where(is_first, np.nan, np.rint(np.abs(np.diff(pitch_st[:, 0], prepend=np.nan))))

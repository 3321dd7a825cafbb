"""The table of trials of the task ``change``."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_choice, check_number, concerning, listing
from forehear.core.parallel import parallel_map
from forehear.drex import DREX
from forehear.drex.sweep import SIGNALS
from forehear.features import Reading, Steps, extract, usual_family
from forehear.features.clock import DEFAULT_FRAME_S
from forehear.features.known import resolution
from forehear.features.scales import SCALES, as_heard
from forehear.fitting import Listener, Model
from forehear.io.tables import key

from ..sheets import Sheet, in_milliseconds
from ..task import GridTask
from .listener import ChangeListener, Decision, Hearing
from .models import ChangeModel, Variant, parameters_for, variants_named
from .signals import SingleRuns

_DECISION = ("threshold", "softness", "lapse")
_USUAL_THRESHOLDS = {"change_probability": 0.5, "belief_change": 0.1, "belief_change_kl": 0.5}
_SEQUENCE = r"(-?[\d.,]+ ){3}"
_HAZARDS = (0.001, 0.2)
_LONGEST_RT_S, _LONGEST_IOI_S = 100, 10  # any longer, and they are probably in milliseconds


@dataclass(frozen=True, kw_only=True)
class Change(GridTask):
    """Response 1 is that the sequence changed.

    Parameters
    ----------
    features
        One or two columns of sequences, or features of the files in the column ``stimulus``.
    scale, frame_s, family, hazard, prior
        As for `forehear.expect`. By default, the prior is pooled over all the trials.
    order
        With one feature, a model for each order; with two, each feature's.
    signal
        "change_probability" (the default for one feature), "belief_change" (for two) or
        "belief_change_kl".
    fit_hazard
        Whether the hazard is a free parameter.
    no_change
        The conditions with no change, which give listeners a d'; or have a column ``change``.
    ioi, rt_from, rt_unit
        For reaction times: the seconds from tone to tone, or a column of them; a column with the
        tone from which ``rt_s`` counts; and "ms" if it is not in seconds after all.
    """

    name = "change"
    parameters = ("memory", "noise", "integration", "operator", "weight", *_DECISION)

    features: Sequence[str] = ()
    scale: str | None = None
    frame_s: float | None = None
    family: str | Sequence[str] | None = None
    hazard: float | None = None
    prior: Any = None
    order: Sequence[int] = ()
    signal: str | None = None
    fit_hazard: bool = False
    no_change: Sequence[str] = ()
    ioi: float | str | None = None
    rt_from: str | None = None
    rt_unit: str | None = None
    _runs: SingleRuns = field(default_factory=SingleRuns, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("features", "order", "no_change"):
            vars(self)[name] = tuple(np.atleast_1d(getattr(self, name)).tolist())
        Reading(self.features, self.frame_s)
        if len(self.features) > 2:
            raise InputError(f"this task takes one or two features; got {listing(self.features)}")
        check_choice("scale", self.scale or SCALES[0], SCALES)
        check_choice("signal", self.signal or SIGNALS[0], SIGNALS)
        check_choice("rt_unit", self.rt_unit or "s", ("s", "ms"))
        if self.hazard is not None:
            check_number("hazard", self.hazard, 0, 1)
        if self.ioi is not None and not isinstance(self.ioi, str):
            check_number("ioi", self.ioi, 1e-4)

    @property
    def columns(self) -> list[str]:
        return [*self.features, "stimulus", "change", "rt_s"]

    def like(self, saved: Mapping[str, Any]) -> Self:
        features = np.atleast_1d(saved.get("features") or self.features).tolist()
        scale = saved.get("scale", self.scale)
        if self.features and [*map(key, self.features)] != [*map(key, features)]:
            raise InputError(
                f"the model hears {listing(features)}, not {listing(self.features)}; if they are "
                f"in the same unit, leave out --feature and give --column {features[0]}=..."
            )
        if self.scale not in (None, scale):
            raise InputError(f"the model's prior is on the scale {scale}; leave --scale out")
        frame_s = self.frame_s or saved.get("frame_s")
        return replace(self, features=features, scale=scale, frame_s=frame_s)

    def stimulus_columns(self, sheet: Sheet) -> Sequence[str]:
        if self.features and (any(map(sheet.has, self.features)) or not sheet.has("stimulus")):
            return self.features
        firsts = sheet.table.cells.head(20).items()
        sequences = [name for name, cells in firsts if cells.str.match(_SEQUENCE).any()]
        if not self.features and (len(sequences) or not sheet.has("stimulus")):
            raise InputError(
                "choose what is heard with --feature; the columns are "
                + listing(sequences if len(sequences) else sheet.table.names)
            )
        return ["stimulus"]

    def read(self, sheet: Sheet) -> pd.DataFrame:
        from_files = self.stimulus_columns(sheet) == ["stimulus"]
        hearing, sequences = self._from_files(sheet) if from_files else self._from_cells(sheet)
        heard = []
        for row, x in zip(sheet.table.cells.index, sequences, strict=True):
            with concerning(f"row {row}"):
                if np.isnan(x).all():
                    raise InputError("the trial has no value to hear")
                heard.append(as_heard(x, hearing.features, hearing.scale))
        keys = [hashlib.sha256(x.tobytes()).hexdigest()[:24] for x in heard]
        trials = pd.DataFrame(
            {"sequence": pd.Series(heard), "stimulus_key": keys, "hearing": hearing}
        )
        if self.no_change:
            named = [str(name).casefold() for name in self.no_change]
            trials["signal"] = 1.0 - sheet.text("condition").str.casefold().isin(named).to_numpy()
        elif sheet.has("change"):
            trials["signal"] = sheet.truths("change")
        return trials

    def measures(self, sheet: Sheet, trials: pd.DataFrame) -> dict[str, Any]:
        """Reaction times, and what puts the listener's changepoint on their clock."""
        if not sheet.has("rt_s"):
            if self.rt_from:
                raise InputError("there is no column rt_s; name yours with --column rt_s=...")
            return {}
        timing = {"rt_s": self._reaction_times(sheet)}
        frame_s, ioi_s = _hearing_of(trials).frame_s, self._ioi_s(sheet)
        if (step_s := frame_s or ioi_s) is None:
            if self.rt_from:
                raise InputError("to count from a tone, give the time between tones with --ioi")
            return timing
        first: Any = 0
        if self.rt_from:  # steps count from 0, and tones from 1
            first = sheet.numbers(self.rt_from) - (not key(self.rt_from).endswith("step"))
        if frame_s and ioi_s is not None:  # the listener's steps are frames, not tones
            first = first * ioi_s / frame_s
        return timing | {"ioi_s": step_s, "first_step": first}

    def listener(
        self, trials: pd.DataFrame, saved: Mapping[str, Any], given: Mapping[str, Any]
    ) -> ChangeListener:
        hearing, decided = _hearing_of(trials), saved.get("decision", {})
        if not isinstance(decided, Mapping) or not {*decided} <= {"signal", *_DECISION}:
            raise InputError(f"a decision holds signal, {listing(_DECISION)}; got {decided}")
        own = {
            "order": self.order or None,
            "family": self.family,
            "hazard": self.hazard,
            "prior": self.prior,
        }
        settings = dict(saved.get("model", {})) | {k: v for k, v in own.items() if v is not None}
        settings |= {name: value for name, value in given.items() if name not in _DECISION}
        if not saved and len(hearing.features) == 2:
            settings.setdefault("integration", "late")
        signal = self.signal or decided.get("signal") or _usual_signal(hearing)
        decision = {"threshold": _USUAL_THRESHOLDS.get(signal), "softness": 0.5, "lapse": 0.0}
        if decided.get("signal", signal) == signal:
            decision |= {name: decided[name] for name in _DECISION if name in decided}
        decision |= {name: given[name] for name in _DECISION if name in given}
        return ChangeListener(hearing, _with_prior(settings, trials), Decision(signal, **decision))  # type: ignore[arg-type]

    def details(self, listener: Listener, trials: pd.DataFrame) -> pd.DataFrame:
        assert isinstance(listener, ChangeListener)
        found = pd.DataFrame({"changepoint": listener.changepoints(trials)}, index=trials.index)
        if "ioi_s" in trials:
            found["model_rt_s"] = (found.changepoint - trials.first_step) * trials.ioi_s
        return found

    def _models(self, trials: pd.DataFrame, name: str | None) -> list[Model]:
        hearing, models = _hearing_of(trials), []
        count, signal = len(hearing.features), self.signal or _usual_signal(hearing)
        for condition in map(str, self.no_change):  # here, as one table may hold only some
            if condition.casefold() not in set(trials.condition.str.casefold()):
                known = listing(trials.condition.unique())
                raise InputError(f"no condition is {condition}; they are {known}")
        if name and self.order:
            raise InputError("a model's name gives its order; leave out --order")
        for variant in variants_named(name, count) if name else self._usual_variants(hearing):
            settings = {
                "order": variant.orders,
                "integration": variant.stage,
                "operator": variant.operator,
                "weight": 0.5 if variant.operator == "wavg" else None,
                **{"family": self.family, "hazard": self.hazard, "prior": self.prior},
            }
            base = _with_prior({k: v for k, v in settings.items() if v is not None}, trials)
            parameters = parameters_for(
                base, signal, hearing.features, trials.sequence.map(len).max()
            )
            if self.fit_hazard:
                parameters = tuple(
                    p.within(_HAZARDS) if p.name == "hazard" else p for p in parameters
                )
            parts = {"hearing": hearing, "base": base, "signal": signal, "runs": self._runs}
            models.append(ChangeModel(name=variant.name, parameters=parameters, **parts))  # type: ignore[arg-type]
        return list(models)

    def _usual_variants(self, hearing: Hearing) -> list[Variant]:
        """Each family's usual order, and for two features, the variant that suited the thesis's."""
        families = self.family or [*map(usual_family, hearing.features)]
        orders = self.order or tuple(np.atleast_1d(DREX(family=families).order).tolist())  # type: ignore[arg-type]
        if len(hearing.features) == 1:
            return [Variant((order,)) for order in orders]
        if len(orders) > 2:
            raise InputError("with two features, give one order or one for each; or name models")
        return [Variant((orders[0], orders[-1]), "late", "max")]

    def _from_cells(self, sheet: Sheet) -> tuple[Hearing, list[Floats]]:
        columns, sequences = [sheet.sequences(name) for name in self.features], []
        for row, values in zip(sheet.table.cells.index, zip(*columns, strict=True), strict=True):
            if len({len(x) for x in values}) > 1:
                lengths = " and ".join(str(len(x)) for x in values)
                raise InputError(f"row {row}: {' and '.join(self.features)} have {lengths} values")
            sequences.append(np.column_stack(values))
        if max(map(len, sequences)) < 2:
            raise InputError(
                f"each cell of {listing(self.features)} holds one number; a trial needs its whole "
                "sequence in one cell, separated by spaces"
            )
        return Hearing(self.features, self.scale or SCALES[0]), sequences

    def _from_files(self, sheet: Sheet) -> tuple[Hearing, list[Floats]]:
        def read(path: Path) -> Steps:
            with concerning(path):
                return extract(path, Reading(self.features, self.frame_s or DEFAULT_FRAME_S))

        column, paths = sheet.column("stimulus"), sheet.files("stimulus")
        distinct = list(dict.fromkeys(paths))
        cause = f"with no column {listing(self.features)}, " * bool(self.features)
        with concerning(f"{cause}the stimulus files are heard"):
            if absent := next((path for path in distinct if not path.is_file()), None):
                problem = f"gives no file ({absent}); if paths start elsewhere, use --stimuli DIR"
                raise sheet.table.refusal(column, paths.index(absent), problem)
            steps = dict(zip(distinct, parallel_map(read, distinct, jobs=None), strict=True))
        if len({tuple(each.values) for each in steps.values()}) > 1:
            raise InputError("the stimulus files have different features; choose with --feature")
        first = steps[paths[0]]
        frame_s = first.framing.clock.step_s if first.framing else None
        least_sd = {name: resolution(name) for name in first.values} if first.framing else {}
        hearing = Hearing(tuple(first.values), self.scale or SCALES[0], frame_s, least_sd)
        return hearing, [steps[path].matrix for path in paths]

    def _reaction_times(self, sheet: Sheet) -> Floats:
        times, column = sheet.times("rt_s"), str(sheet.text("rt_s").name)
        unit = self.rt_unit or ("ms" if in_milliseconds(column) else None)
        if not unit and (times > _LONGEST_RT_S).sum() > (times > 0).sum() / 2:
            raise InputError(
                f"most of {column} is over {_LONGEST_RT_S}; give --rt-unit ms, or --rt-unit s"
            )
        return times / (1000 if unit == "ms" else 1)

    def _ioi_s(self, sheet: Sheet) -> Any:
        ioi_s: Any = self.ioi
        if isinstance(self.ioi, str):
            ioi_s = sheet.numbers(self.ioi) / (1000 if in_milliseconds(self.ioi) else 1)
        if ioi_s is not None and np.any(ioi_s > _LONGEST_IOI_S):
            raise InputError(
                f"--ioi is over {_LONGEST_IOI_S} s; give seconds, or a column named like ioi_ms"
            )
        return ioi_s


def _hearing_of(trials: pd.DataFrame) -> Hearing:
    if len(set(trials.hearing)) > 1:
        raise InputError("the tables must all give sequences, or all give files of the same kind")
    hearing: Hearing = trials.hearing.iloc[0]
    return hearing


def _usual_signal(hearing: Hearing) -> str:
    return "change_probability" if len(hearing.features) == 1 else "belief_change"


def _with_prior(settings: Mapping[str, Any], trials: pd.DataFrame) -> DREX:
    """A default prior is pooled over the distinct stimuli, however often each was heard."""
    hearing = _hearing_of(trials)
    sequences = list(trials.drop_duplicates("stimulus_key").sort_values("stimulus_key").sequence)
    model = DREX.from_dict({"family": [*map(usual_family, hearing.features)], **settings})
    model.check_values(np.concatenate(sequences), features=hearing.features)
    if model.prior:
        return model
    least_sd = [hearing.least_sd.get(name, 0.0) for name in hearing.features]
    return model.with_prior_from(sequences, features=hearing.features, least_sd=least_sd)

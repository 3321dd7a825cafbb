"""What does choosing trials gain? Simulated listeners take chosen trials, and random ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.errors import InputError
from forehear.fitting.adaptive.outcomes import BINARY
from forehear.fitting.adaptive.rules import USUAL_TRIALS, History
from forehear.fitting.model import Model, Values
from forehear.tasks.tables import TableOptions, TrialSource

from .adaptive import Adaptive
from .sessions import Session
from .simulate import drawn
from .staircase import Staircase
from .trials import TaskLike, Trials

# As shares of a session. The longer are of random trials.
_LENGTHS, _LONGER = (0.25, 0.5, 1), (2, 3)
_KEYS = ["design", "trials", "model"]


@dataclass
class Comparison:
    """The ``designs`` to be compared with random trials. ``judge`` makes every estimate alike."""

    read: Trials
    judge: Adaptive
    designs: Mapping[str, Session]
    n_trials: int
    _errors: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        task: TaskLike,
        pool: TrialSource,
        read: Trials,
        models: Sequence[Model],
        options: Mapping[str, Any],
        *,
        adaptive: bool | Mapping[str, Any],
        staircase: str | Mapping[str, Any] | None,
        n_trials: int | None,
    ) -> Self:
        """Make the sessions that the options of `recover` ask for."""
        choosing = dict(adaptive) if isinstance(adaptive, Mapping) else {}
        stepping = {"column": staircase} if isinstance(staircase, str) else dict(staircase or {})
        if unfit := {"n_trials", "precision", "certainty", "reversals"} & {*choosing, *stepping}:
            raise InputError(f"recover compares sessions of its n_trials; leave {min(unfit)} out")
        count = USUAL_TRIALS if n_trials is None else n_trials
        choosing |= {"n_trials": count} if adaptive else {"reuse": stepping.get("reuse", True)}
        judge = Adaptive(task, pool, models=models, **choosing, **options)
        designs: dict[str, Session] = {"adaptive": judge} if adaptive else {}
        if stepping:
            if judge.rule.outcomes.labels != BINARY.labels:
                raise InputError("a staircase needs responses of 1 or 0")
            usual = {k: v for k, v in options.items() if k in TableOptions.setting_names()}
            usual["falling"] = getattr(read.task, "falling", False)
            designs["staircase"] = Staircase(pool, n_trials=count, **usual | stepping)
        return cls(read, judge, designs, int(count))

    def answered(
        self, model: Model, values: Values, listener: str, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Put a simulated listener through every design, and give the first design's trials."""
        offered = np.flatnonzero(self.judge.rule.candidates.is_offered)
        frame = self.read.frame.assign(listener=listener).set_axis(offered)
        prediction = model.predict(frame.reset_index(drop=True), values)

        def respond(row: int) -> tuple[int, Any]:
            return row, drawn(prediction, frame, rng)["response"][offered.searchsorted(row)]

        histories: dict[str, History] = {}
        for name, design in self.designs.items():
            session = design.restarted(rng)
            while (row := session.next()) is not None:
                session.update(*respond(row))
            histories[name] = session.history
        # Random trials go through the whole pool before any comes again.
        most = _LONGER[-1] * self.n_trials
        rounds = -(-most // len(offered)) if self.judge.rule.candidates.reuse else 1
        order = np.concatenate([rng.permutation(offered) for _ in range(rounds)])[:most]
        histories["random"] = [*map(respond, order.tolist())]
        for name, history in histories.items():
            self._errors += self._judged(name, history, model, values)
        rows, responses = zip(*next(iter(histories.values())), strict=True)
        trials = frame.loc[list(rows)].reset_index(drop=True)
        return trials.assign(trial=trials.index + 1, response=responses, scored=True)

    def table(self) -> pd.DataFrame:
        """Make a row for each design, number of trials, true model and parameter."""
        errors = pd.DataFrame(self._errors)
        squares = errors.assign(square=errors.error**2)
        groups = squares.groupby([*_KEYS, "parameter", "in_logs"], sort=False)
        rmse = np.sqrt(groups.square.mean())
        table = pd.DataFrame({"rmse": rmse, "standard_error": groups.square.sem() / (2 * rmse)})
        if len(self.judge.rule.tables) > 1:
            table["chosen"] = groups.is_chosen.mean()
        return table.reset_index()

    def _judged(
        self, design: str, history: History, model: Model, values: Values
    ) -> Iterator[dict[str, Any]]:
        """Yield the error of each of the true model's parameters, at several lengths."""
        session = self.judge.restarted(0)
        lengths = np.ceil(np.multiply([*_LENGTHS, *_LONGER], self.n_trials)).astype(np.int64)
        for length in np.unique(lengths.clip(1, len(history))).tolist():
            session.history = list(history[:length])
            summary = session.summary()
            estimates = summary[summary.model == model.name].set_index("parameter").estimate
            odds = session.probabilities() if len(session.rule.tables) > 1 else {model.name: 1.0}
            row = dict(zip(_KEYS, [design, length, model.name], strict=True))
            row["is_chosen"] = max(odds, key=odds.__getitem__) == model.name
            for p in model.free:
                truth = p.high if values[p.name] == np.inf else values[p.name]
                error = float(p.evenly(estimates[p.name]) - p.evenly(truth))
                yield row | {"parameter": p.name, "in_logs": p.scale == "log", "error": error}
            if not model.free:
                yield row | {"parameter": "", "in_logs": False, "error": np.nan}


def shown_of_gain(gain: pd.DataFrame) -> list[pd.DataFrame | str]:
    """Put whole sessions side by side, with the longest run of random trials."""
    if gain.empty:
        return []
    length = gain.trials[gain.design != "random"].max()
    whole = gain[gain.trials.isin([length, gain.trials.max()])]
    whole = whole.assign(label=whole.trials.astype(str) + " " + whole.design)

    def side_by_side(values: str, index: list[str]) -> pd.DataFrame:
        return whole.pivot_table(values, index, "label", sort=False).reset_index()

    parts: list[pd.DataFrame | str] = []
    if whole.rmse.notna().any():
        errors = side_by_side("rmse", ["model", "parameter", "in_logs"])
        parts += ["The RMS error of the estimates, after so many trials:", errors]
    if "chosen" in gain:
        parts += [
            "The share of listeners whose true model is the most probable:",
            side_by_side("chosen", ["model"]),
        ]
    return parts

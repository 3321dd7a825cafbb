"""The hierarchical observer as a model, with the priors of its population."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forehear.contraction.hierarchical import BUMP_OCTAVES, HierarchicalObserver, Predictor
from forehear.core.arrays import Floats
from forehear.fitting.model import Model, Values
from forehear.fitting.optimizer import Differentiated
from forehear.fitting.parameters import SCALES, Parameter
from forehear.fitting.responses import Bernoulli, Response

from .covariates import blind_to, in_order

# Each parameter's scale, the mean and SD of its prior there, and a first guess at its SD between
# listeners, which is 0 if they share it.
_PRIORS = {
    "noise": ("log", -2.7, 1.5, 0.5),
    "believed_noise": ("log", -1.4, 1, 0.5),
    "belief_exponent": ("linear", 0.5, 1, 0),
    "lag_width": ("log", -0.9, 1, 0),
    "long_width": ("log", -1.2, 1, 0),
    "decay": ("logit", -0.7, 1.5, 0),
    "long_weight": ("log", 0, 1.5, 0.5),
    "flat_weight": ("log", -1, 1.5, 0),
    "criterion": ("linear", 0, 0.5, 0.15),
    "inattention": ("logit", -1, 1.5, 0.5),
    "dilution": ("log", 1.2, 0.5, 0),
    "fatigue": ("linear", 0, 0.5, 0.15),
    "tilt": ("linear", 0, 0.5, 0.15),
    "feedback": ("linear", 0, 0.5, 0.15),
    "repetition": ("linear", 0, 0.5, 0.15),
    "drift_sd": ("log", -1.4, 1, 0.5),
    "drift_trials": ("log", 3, 1, 0),
}
# A listener's biases by frequency have a mean of 0, and one SD among them all.
_BIAS = Parameter("bias", -10, 10, typical=(0, 0), group="bias", normal=(0, 1e-4), spread=0.15)


class _Sequential(Bernoulli):
    """Responses that each depend on those before, and so are drawn in turn."""

    def __init__(self, predictor: Predictor, values: Values, order: Any) -> None:
        self._predictor, self._values, self._order = predictor, values, order
        super().__init__(predictor.probability(values)[order])

    def sample_many(self, count: int, rng: np.random.Generator) -> Floats:
        drawn = [
            u < self._predictor.probability(self._values, u)
            for u in rng.random((count, len(self.p)))
        ]
        return np.array(drawn, dtype=np.float64)[:, self._order]


@dataclass(frozen=True, kw_only=True)
class HierarchicalModel(Model):
    observer: HierarchicalObserver
    starts: int = 1
    has_grid = False
    negligible_gain = 0.0
    description = (
        "forehear's hierarchical observer, which draws the first tone toward earlier ones, and "
        "allows for the last response and feedback and for a drifting criterion"
    )

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        ordered = trials if "run" in trials else in_order(trials)
        order = ordered.index.get_indexer(trials.index)
        return _Sequential(self._prepared(ordered), {**self.observer.values(), **values}, order)

    def predictor(self, trials: pd.DataFrame) -> Callable[[Values], Response]:
        predictor = self._prepared(trials)
        return lambda values: Differentiated(*predictor.with_gradient(values))

    def blind_to(self, trials: pd.DataFrame, fold: int) -> pd.DataFrame:
        return blind_to(trials, fold)

    def saved(self, values: Values) -> dict[str, Any]:
        biases = {hz: values[f"bias_{hz}"] for hz in self.observer.biases}
        observer = replace(self.observer, **{name: values[name] for name in _PRIORS}, biases=biases)
        return {"kind": observer.kind, "model": observer.to_dict()}

    def _prepared(self, trials: pd.DataFrame) -> Predictor:
        starts = [(trials[name] != trials[name].shift()).to_numpy() for name in ("listener", "run")]
        tones, responses = (
            trials[["x1", "x2"]].to_numpy().T,
            trials.get("response", trials.x1 * np.nan),
        )
        return Predictor(tones[0], tones[1], starts[0], starts[1], responses, self.observer)


def hierarchical_model(trials: pd.DataFrame, fixed: Values) -> HierarchicalModel:
    """Make the model, with biases at frequencies that span these trials' tones."""
    middles = (trials.x1 + trials.x2) / 2 - np.log2(1000)
    places = np.arange(middles.min() // BUMP_OCTAVES, middles.max() // BUMP_OCTAVES + 2)
    biases = {f"{1000 * 2 ** (BUMP_OCTAVES * place):.0f}": 0.0 for place in places}
    observer = HierarchicalObserver(centre_hz=1000 * 2 ** middles.mean(), biases=biases)
    parameters = [_parameter(name, fixed) for name in _PRIORS]
    parameters += [replace(_BIAS, name=f"bias_{hz}") for hz in biases]
    return HierarchicalModel(
        name="observer-hierarchical", parameters=tuple(parameters), observer=observer
    )


def _parameter(name: str, fixed: Values) -> Parameter:
    (scale, mean, sd, spread), about = _PRIORS[name], HierarchicalObserver.declared()[name].about
    low, high = (0.001, 0.999) if scale == "logit" else (about.low, about.high)
    parameter = Parameter(
        name,
        low,
        high,
        scale=scale,
        typical=tuple(SCALES[scale][1]([mean - sd / 3, mean + sd / 3]).tolist()),
        limits=(about.low, about.high),
        by=("listener",) * bool(spread),
        unit=about.unit,
        normal=(mean, sd),
        spread=spread,
    )
    return parameter.within(fixed[name]) if name in fixed else parameter

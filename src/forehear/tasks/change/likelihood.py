"""From decision signals to the likelihood of responses, at every softness, lapse and threshold."""

import math

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError
from forehear.core.simd import WIDTH, allocate, exp2, fill, kernel, log2, padded, view
from forehear.fitting import Grid, Model
from forehear.fitting.model import LEAST_PROBABILITY

from .listener import chance_of_yes, on_decision_scale

SOFTEST = 0.05  # any harder, and a signal's odds would overflow


class ChangeGrid(Grid):
    """``signals`` (setting, stimulus) are on the decision scale of the ``signal`` so named."""

    def __init__(self, model: Model, signals: Floats, signal: str) -> None:
        super().__init__(model)
        self._signals, self._signal = signals, signal
        self._thresholds = on_decision_scale(model.parameters[-1].values, signal)
        self._softnesses = model.parameters[-3].values
        self._lapses = np.maximum(model.parameters[-2].values, 2 * LEAST_PROBABILITY)

    def probability(self, cells: Ints, rows: Ints) -> Floats:
        shape = len(self._signals), *self.model.shape[-3:]
        # Cells are unravelled flat, as NumPy 2.4 gets long columns wrong.
        setting, softness, lapse, threshold = np.array(np.unravel_index(cells, shape))[..., None]
        margin = self._signals[setting, rows] - self._thresholds[threshold]
        return chance_of_yes(margin, self._softnesses[softness], self._lapses[lapse])

    def log_likelihood(self, rows: Ints, yes: Flags) -> Floats:
        thresholds = np.resize(self._thresholds, padded(len(self._thresholds)))
        out = allocate(
            len(self._signals), len(self._softnesses), len(self._lapses), len(thresholds)
        )
        odds, chances = allocate(padded(len(rows))), allocate(len(rows), WIDTH)
        in_order = np.append(rows[yes], rows[~yes])
        decisions = self._softnesses, self._lapses, thresholds
        _log_likelihood(self._signals, in_order, int(yes.sum()), *decisions, odds, chances, out)
        return np.ascontiguousarray(out[..., : len(self._thresholds)]).reshape(self.model.shape)

    def log_likelihood_within(self, model: Model, rows: Ints, trials: pd.DataFrame) -> Floats:
        """If only the decision has finer cells, the signals are already known."""
        pairs = zip(model.parameters[:-3], self.model.parameters[:-3], strict=True)
        matches = [np.isclose(part.values[:, None], whole.values, 1e-9, 0) for part, whole in pairs]
        if not all(match.any(axis=1).all() for match in matches):
            return super().log_likelihood_within(model, rows, trials)
        places = np.ix_(*(match.argmax(axis=1) for match in matches))
        signals = self._signals.reshape(*self.model.shape[:-3], -1)[places]
        grid = ChangeGrid(model, signals.reshape(-1, signals.shape[-1]), self._signal)
        return grid.log_likelihood(rows, trials.response.to_numpy() == 1)

    def loss(self, name: str, rows: Ints, trials: pd.DataFrame) -> Floats:
        """The thesis's criteria, for a hard threshold.

        "rates" is the mean squared error of each condition's rate of response 1. "hinge" is the
        mean of max(0, 1 - y * margin), where y is 1 or -1 by the response.
        """
        signals, yes = self._signals[:, rows], trials.response.to_numpy()
        if name == "hinge":
            losses = [
                np.maximum(1 - (2 * yes - 1) * (signals - t), 0).mean(axis=1)
                for t in self._thresholds
            ]
        elif "condition" not in trials:
            raise InputError("matching rates needs a column named condition")
        else:
            members = pd.get_dummies(trials.condition).to_numpy(dtype=np.float64)
            members = members / members.sum(axis=0)
            losses = [(((signals >= t) - yes) @ members) ** 2 for t in self._thresholds]
            losses = [loss.mean(axis=1) for loss in losses]
        return np.transpose(losses).reshape(*self.model.shape[:-3], 1, 1, -1)


@kernel
def _log_likelihood(
    signals: Floats,
    rows: Ints,
    yeses: int,
    softnesses: Floats,
    lapses: Floats,
    thresholds: Floats,
    odds: Floats,
    chances: Floats,
    out: Floats,
) -> None:
    """The first ``yeses`` of ``rows`` had response 1. Each lane has a threshold.

    The odds against a response are a factor from the signal times one from the threshold, so a
    trial needs no exponential here. Probabilities are multiplied for as long as they cannot
    underflow, so it needs hardly any logarithm either.
    """
    trials, all_odds, chance = len(rows), view(odds), view(chances)
    for setting in range(len(signals)):
        for s, softness in enumerate(softnesses):
            sharpness = 1 / (softness * math.log(2))
            for t in range(trials):
                odds[t] = signals[setting, rows[t]] * (-sharpness if t < yeses else sharpness)
            for i in range(len(odds) // WIDTH):
                all_odds[i] = exp2(all_odds[i])
            odds[trials:] = 0
            for k in range(len(thresholds) // WIDTH):
                factor = exp2(view(thresholds)[k] * sharpness)
                for t in range(yeses):
                    chance[t] = 1.0 / (1.0 + odds[t] * factor)
                for t in range(yeses, trials):
                    chance[t] = factor / (factor + odds[t])
                for j, lapse in enumerate(lapses):
                    floor = lapse / 2
                    rise, bits = 1 - 2 * floor, fill(0.0)
                    run = 2 * int(-480 / math.log2(floor))
                    for start in range(0, trials, run):
                        stop = min(start + run, trials)
                        even, odd = fill(1.0), fill(1.0)
                        for t in range(start, stop - 1, 2):
                            even *= floor + rise * chance[t]
                            odd *= floor + rise * chance[t + 1]
                        if (stop - start) % 2:
                            even *= floor + rise * chance[stop - 1]
                        bits += log2(even * odd)
                    view(out[setting, s], j)[k] = bits * math.log(2)

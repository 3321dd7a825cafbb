"""From decision signals to the likelihood of responses, at every softness, lapse and threshold."""

import math

import numpy as np
import pandas as pd
from scipy.special import expit

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError
from forehear.core.simd import WIDTH, allocate
from forehear.fitting.folds import HeldOut
from forehear.fitting.grid import CrossValidation, Grid, TabulatedGrid
from forehear.fitting.model import Model
from forehear.fitting.posterior import joint_prior
from forehear.fitting.responses import LEAST_PROBABILITY, Bernoulli

from .decision import on_decision_scale
from .search import FoldSums, search

SOFTEST = 0.05  # any harder, and a signal's odds would overflow


class SignalGrid(TabulatedGrid):
    """``signals`` (setting, stimulus) are on the decision scale of the ``signal`` so named.

    The model's last three parameters are the softness, the lapse and the threshold.
    """

    def __init__(self, model: Model, stimuli: pd.DataFrame, signals: Floats, signal: str) -> None:
        super().__init__(model, stimuli)
        self._signals, self._signal = signals, signal
        self._thresholds = on_decision_scale(model.parameters[-1].values, signal)
        self._softnesses = model.parameters[-3].values
        self._lapses = np.maximum(model.parameters[-2].values, 2 * LEAST_PROBABILITY)

    def predict(self, cells: Ints, trials: pd.DataFrame) -> Bernoulli:
        shape = len(self._signals), *self.model.shape[-3:]
        # Cells are unravelled flat, as NumPy 2.4 gets long columns wrong.
        setting, softness, lapse, threshold = np.array(np.unravel_index(cells, shape))[..., None]
        margin = self._signals[setting, self.rows(trials)] - self._thresholds[threshold]
        return Bernoulli(expit(margin / self._softnesses[softness]), lapse=self._lapses[lapse])

    def narrowed(self, model: Model, trials: pd.DataFrame) -> Grid:
        """If only the decision has finer cells, the signals are already known."""
        pairs = zip(model.parameters[:-3], self.model.parameters[:-3], strict=True)
        matches = [np.isclose(part.values[:, None], whole.values, 1e-9, 0) for part, whole in pairs]
        if not all(match.any(axis=1).all() for match in matches):
            return model.grid(trials)
        places = np.ix_(*(match.argmax(axis=1) for match in matches))
        signals = self._signals.reshape(*self.model.shape[:-3], -1)[places]
        return type(self)(model, self.stimuli, signals.reshape(-1, len(self.stimuli)), self._signal)

    def loss(self, name: str, trials: pd.DataFrame) -> Floats:
        """Compute a criterion of Skerritt-Davis (2020), for a hard threshold.

        "rates" is the mean squared error of each condition's rate of response 1. "hinge" is the
        mean of max(0, 1 - y * margin), where y is 1 or -1 by the response.
        """
        signals, yes = self._signals[:, self.rows(trials)], trials.response.to_numpy()
        if name == "hinge":
            errors = (np.maximum(1 - (2 * yes - 1) * (signals - t), 0) for t in self._thresholds)
        elif "condition" not in trials:
            raise InputError("matching rates needs a column named condition")
        else:
            members = pd.get_dummies(trials.condition).to_numpy(dtype=np.float64)
            members = members / members.sum(axis=0)
            errors = ((((signals >= t) - yes) @ members) ** 2 for t in self._thresholds)
        losses = np.transpose([each.mean(axis=1) for each in errors])
        return losses.reshape(*self.model.shape[:-3], 1, 1, -1)


class ChangeGrid(SignalGrid):
    """The same, with a compiled pass, for signals whose decision scale is bounded."""

    def log_likelihood(self, trials: pd.DataFrame) -> Floats:
        scored = trials[trials.scored]
        rows = self.rows(scored)
        return self._search(rows, scored.response.to_numpy(np.float64), np.zeros_like(rows), None)

    def cross_validate(self, trials: pd.DataFrame) -> CrossValidation:
        """One pass over the grid serves all the folds, and sums over every cell of it."""
        responses, folds = (
            trials.response.where(trials.scored).to_numpy(np.float64),
            trials.fold.to_numpy(),
        )
        count, priors = folds.max() + 1, [p.prior for p in self.model.parameters]
        sums = FoldSums(
            setting_prior=joint_prior(priors[:-3]),
            softness_prior=priors[-3],
            lapse_prior=priors[-2],
            threshold_prior=np.pad(priors[-1], (0, -len(priors[-1]) % WIDTH)),
            peaks=np.full(count, -np.inf),
            negligible=np.full(count, -np.inf),
            evidences=allocate(count, WIDTH),
            predictions=allocate(len(trials), WIDTH),
        )
        log_likelihood = self._search(self.rows(trials), responses, folds, sums)
        evidences = sums.evidences.sum(axis=1)
        p_given = sums.predictions.sum(axis=1) / evidences[folds]
        predicted = Bernoulli(np.where(responses == 0, 1 - p_given, p_given))
        held_out = HeldOut(predicted.log_prob(trials), {"p": predicted.p})
        return CrossValidation(
            log_likelihood, held_out, sums.peaks * math.log(2) + np.log(evidences)
        )

    def _search(self, rows: Ints, responses: Floats, folds: Ints, sums: FoldSums | None) -> Floats:
        """Return the log-likelihood of all the responses, and add to any ``sums``."""
        decision = self._softnesses, self._lapses, self._thresholds
        return search(self._signals, rows, responses, folds, decision, sums).reshape(
            self.model.shape
        )

"""From decision signals to the likelihood of responses, at every softness, lapse and threshold."""

import math

import numpy as np
import pandas as pd

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError
from forehear.core.simd import WIDTH, allocate, padded
from forehear.fitting import Grid, Model
from forehear.fitting.model import LEAST_PROBABILITY, CrossValidation
from forehear.fitting.posterior import joint_prior

from .listener import chance_of_yes, on_decision_scale
from .search import FoldSums, Trials, Work, search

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
        return self._search(rows, yes.astype(np.float64), np.zeros_like(rows), None)

    def cross_validate(self, rows: Ints, responses: Floats, folds: Ints) -> CrossValidation:
        """One pass over the grid serves all the folds, and sums over every cell of it."""
        count, priors = folds.max() + 1, [p.prior for p in self.model.parameters]
        sums = FoldSums(
            setting_prior=joint_prior(priors[:-3]),
            softness_prior=priors[-3],
            lapse_prior=priors[-2],
            threshold_prior=np.pad(priors[-1], (0, -len(priors[-1]) % WIDTH)),
            peaks=np.full(count, -np.inf),
            evidences=allocate(count, WIDTH),
            predictions=allocate(len(rows), WIDTH),
        )
        log_likelihood = self._search(rows, responses, folds, sums)
        evidences = sums.evidences.sum(axis=1)
        p = sums.predictions.sum(axis=1) / evidences[folds]
        log_evidences = sums.peaks * math.log(2) + np.log(evidences)
        return CrossValidation(log_likelihood, np.where(responses == 0, 1 - p, p), log_evidences)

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

    def _search(self, rows: Ints, responses: Floats, folds: Ints, sums: FoldSums | None) -> Floats:
        """Return the log-likelihood of all the responses, and add to any ``sums``."""
        count, groups = folds.max(initial=0) + 1, 2 * folds + np.isnan(responses)
        order = np.argsort(groups, kind="stable")
        trials = Trials(
            rows=rows[order],
            is_no=(responses[order] == 0).astype(np.int64),
            places=order,
            bounds=np.searchsorted(groups[order], np.arange(2 * count + 1)),
        )
        thresholds = np.resize(self._thresholds, padded(len(self._thresholds)))
        work = Work(
            odds=allocate(padded(len(rows))),
            factors=allocate(2, WIDTH),
            p=allocate(len(rows), WIDTH),
            bits=allocate(len(self._lapses), count, WIDTH),
            nats=allocate(len(self._lapses), len(thresholds)),
        )
        out = np.empty((len(self._signals), *self.model.shape[-3:]))
        search(self._signals, trials, self._softnesses, self._lapses, thresholds, work, out, sums)
        return out.reshape(self.model.shape)

"""The distribution of what a person does on each trial."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaln, softmax

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.lapses import with_lapses

LEAST_NATS = -700.0  # what an impossible response scores, so that sums stay finite
LEAST_PROBABILITY = 1e-9  # so that no response of 1 or 0 is impossible
_LEAST_VARIANCE = 1e-4  # a trial that is surer than this has information that is not trusted
_ROUNDING = 1e-9
_STRENGTHS = np.geomspace(1e4, 1, 17)  # of the group's rate, in trials


class Response(ABC):
    """A distribution of a person's response on each trial, which a model's prediction is.

    Subclass it for responses that are not 1 or 0. Its arrays have the trials on their last axis,
    and may have further axes before that, for many settings of the model at once.

    Attributes
    ----------
    columns
        The columns of the trials that hold a response, such as ``("response", "rt_s")``. A trial
        whose first column is empty was missed, and is not scored.

    Examples
    --------
    >>> class Count(Response):
    ...     def __init__(self, mean):
    ...         self.mean = mean
    ...     def log_prob(self, observed):
    ...         return scipy.stats.poisson.logpmf(observed.response.to_numpy(), self.mean)
    ...     def sample(self, rng):
    ...         return pd.DataFrame({"response": rng.poisson(self.mean)})
    >>> import scipy.stats
    >>> Count(np.array([1.0, 2.0])).log_prob(pd.DataFrame({"response": [0, 0]})).tolist()
    [-1.0, -2.0]
    """

    columns: ClassVar[tuple[str, ...]] = ("response",)
    has_baseline: ClassVar[bool] = False
    # In a report's methods, this completes "The baseline was".
    baseline_description: ClassVar[str] = "a prediction that did not use the stimuli"

    @abstractmethod
    def log_prob(self, observed: pd.DataFrame) -> Floats:
        """Give the log probability, or log density, of each observed response.

        Parameters
        ----------
        observed
            A row for each trial, with the responses in the ``columns``.

        Returns
        -------
        (..., trial)
            The logarithms, in nats.
        """

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        """Draw a response for each trial.

        Parameters
        ----------
        rng
            The source of the random draws.

        Returns
        -------
        pandas.DataFrame
            A row for each trial, with the ``columns``.
        """

    def summary(self) -> Mapping[str, Floats]:
        """Give any probabilities or means that are worth a column of predictions.

        Returns
        -------
        dict of (..., trial)
            The arrays by their columns' names, such as ``p`` or ``mean_response``.
        """
        return {}

    def statistic(self, observed: pd.DataFrame) -> Floats:
        """Give the number for each trial that Fisher scoring differentiates.

        Parameters
        ----------
        observed
            A row for each trial, with the responses in the ``columns``.

        Returns
        -------
        (..., trial)
            By default, the log-likelihood in nats.
        """
        return np.maximum(self.log_prob(observed), LEAST_NATS)

    def fisher(self, observed: pd.DataFrame) -> tuple[Floats | float, Floats | float]:
        """Give the log-likelihood's derivative by that `statistic`, and its expected square.

        By default the statistic is the log-likelihood, so squared scores estimate the information.

        Parameters
        ----------
        observed
            A row for each trial, with the responses in the ``columns``.

        Returns
        -------
        tuple of (..., trial) or float
            The derivative and its expected square.
        """
        return 1.0, 1.0

    @classmethod
    def baseline(cls, trials: pd.DataFrame) -> "Response":
        """Predict each fold from the others, without the stimuli, if it ``has_baseline``.

        Otherwise the baseline is the fitted model itself, given the stimuli of other trials.

        Parameters
        ----------
        trials
            A row for each trial, with its ``listener``, its ``fold``, its response, and whether it
            is ``scored``.

        Returns
        -------
        Response
            The held-out prediction for every trial.
        """
        raise NotImplementedError


class Bernoulli(Response):
    """A response of 1 or 0 on each trial, such as yes or no.

    Parameters
    ----------
    p : (..., trial)
        The probability of response 1, apart from lapses.
    lapse
        The share of trials on which the person only guesses.
    guess_rate
        The probability that a guess is a 1.

    Attributes
    ----------
    p : (..., trial)
        The probability of response 1, with the lapses.

    Examples
    --------
    >>> Bernoulli([0.0, 0.5, 1.0], lapse=0.1).p.round(2).tolist()
    [0.05, 0.5, 0.95]
    """

    has_baseline = True
    baseline_description = "each listener's rate of response 1, shrunk toward the group's"

    def __init__(
        self, p: ArrayLike, *, lapse: ArrayLike = 0.0, guess_rate: ArrayLike = 0.5
    ) -> None:
        p = np.asarray(p, dtype=np.float64)
        self.p = with_lapses(p, np.asarray(lapse), np.asarray(guess_rate)) if np.any(lapse) else p
        for extreme in (self.p.min(initial=0), self.p.max(initial=0)):
            if not -_ROUNDING <= extreme <= 1 + _ROUNDING:
                raise InputError(f"a probability must be from 0 to 1; the model gave {extreme:g}")

    def __repr__(self) -> str:
        return f"<Bernoulli of shape {self.p.shape}>"

    def log_prob(self, observed: pd.DataFrame) -> Floats:
        p = self.p.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.log(np.where(observed["response"].to_numpy() == 1, p, 1 - p))

    def sample(self, rng: np.random.Generator) -> pd.DataFrame:
        return pd.DataFrame({"response": self.sample_many(1, rng)[0].astype(np.int64)})

    def sample_many(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw several sets of responses to the same trials.

        Parameters
        ----------
        count
            How many sets to draw.
        rng
            The source of the random draws.

        Returns
        -------
        (count, trial)
            Each response, as 1 or 0.
        """
        return (rng.random((count, self.p.size)) < self.p).astype(np.float64)

    def summary(self) -> Mapping[str, Floats]:
        return {"p": self.p}

    def statistic(self, observed: pd.DataFrame) -> Floats:
        return self.p

    def fisher(self, observed: pd.DataFrame) -> tuple[Floats, Floats]:
        score = (2 * observed["response"].to_numpy() - 1) / np.exp(self.log_prob(observed))
        return score, 1 / np.maximum(self.p * (1 - self.p), _LEAST_VARIANCE)

    @classmethod
    def baseline(cls, trials: pd.DataFrame) -> "Bernoulli":
        """Predict each listener's own rate, shrunk toward the group's as far as they are alike.

        An unshrunk rate is so noisy that a plain coin would beat it.
        """
        p = np.empty(len(trials))
        for fold in trials.fold.unique():
            is_held = (trials.fold == fold).to_numpy()
            others = trials.response.where(trials.scored & ~is_held).groupby(trials.listener)
            ones, counts = others.sum(), others.count()
            rate = (ones.sum() + 1) / (counts.sum() + 2)
            # The listeners' rates follow a beta distribution, whose strength is averaged over.
            a, b = np.outer([rate, 1 - rate], _STRENGTHS)[..., None]
            after_a, after_b = a + ones.to_numpy(), b + (counts - ones).to_numpy()
            weights = softmax((betaln(after_a, after_b) - betaln(a, b)).sum(axis=1))
            rates = pd.Series(weights @ (after_a / (after_a + after_b)), ones.index)
            p[is_held] = trials.listener[is_held].map(rates)
        return Bernoulli(p)

"""The ideal observer, which compares the posterior medians of two noisy tones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError, check_choice
from forehear.core.lapses import with_lapses
from forehear.core.settings import About, Free, Lapse, Settings

from . import learning
from .priors import Prior

_USUAL_NOISE = 0.12
_ASSUMED_LIMITS = (1e-4, 10)
_NODES = 11


@dataclass(frozen=True, kw_only=True)
class Observer(Settings):
    """An ideal observer who judges which of two tones is higher, under a prior over pitch.

    Widths and noise are in octaves.

    Parameters
    ----------
    prior
        A fixed `Prior`, or None to learn it from the trials.
    noise, ratio
        The SD of the first tone's percept, and the second's as a share of that.
    width, eta, persistence
        A learned prior has a Gaussian of this SD at each earlier trial, with the weight
        persistence + (1 - persistence) exp(-lag / eta).
    recent_width, floor
        The SD for the last five trials, if it differs; and the weight of a flat part, beside the
        rest's 1.
    kappa, gamma
        The observer takes its noise to be kappa (s / 0.12)^(gamma - 1) times what it is, where s is
        the SD of the difference between the percepts.
    offset, lapse
        A leaning toward "first higher", in units of s; and the share of guesses.

    References
    ----------
    Adam (2018), section 5.5.

    Examples
    --------
    >>> observer = Observer(prior=Prior.uniform((500, 2000)))
    >>> observer.probability([520, 1000, 1900], [520, 1000, 1900]).round(2)
    array([0.7 , 0.5 , 0.34])
    """

    kind: ClassVar[str] = "observer"

    prior: Prior | None = None
    noise: Annotated[
        float,
        About("The SD of the first tone's percept.", 1e-3, 10, unit="octaves"),
        Free(0.005, 2, scale="log", typical=(0.04, 0.2)),
    ] = 0.1
    ratio: Annotated[
        float,
        About("The second tone's SD, as a share of the first's.", 0, 1),
        Free(0.01, 0.99, scale="logit", typical=(0.2, 0.8)),
    ] = 0.5
    width: Annotated[
        float,
        About("The SD of a remembered trial.", learning.BIN_OCTAVES, 100, unit="octaves"),
        Free(0.08, 5, scale="log", typical=(0.15, 0.6)),
    ] = 0.3
    eta: Annotated[
        float,
        About("How long a trial's weight lasts.", 0.05, 1e6, unit="trials"),
        Free(0.1, 100, scale="log", typical=(0.5, 4)),
    ] = 1.0
    persistence: Annotated[
        float,
        About("The share of that weight which stays.", 0, 1),
        Free(1e-5, 0.99, scale="logit", typical=(0.0003, 0.03)),
    ] = 0.001
    recent_width: Annotated[
        float | None,
        About("The SD of the last five trials, if it differs.", 0.01, 100, unit="octaves"),
        Free(0.02, 5, scale="log", typical=(0.15, 0.6)),
    ] = None
    floor: Annotated[
        float,
        About("The weight of a flat part of the prior.", 0, 1e6),
        Free(1e-4, 100, scale="log", typical=(0.03, 1)),
    ] = 0.0
    kappa: Annotated[
        float,
        About("How many times it overrates its noise.", 0.01, 1000),
        Free(0.2, 50, scale="log", typical=(1, 8)),
    ] = 1.0
    gamma: Annotated[
        float, About("How that grows with the noise.", -5, 5), Free(-1, 4, typical=(0.5, 2))
    ] = 1.0
    offset: Annotated[
        float, About("A leaning toward the first tone.", -10, 10), Free(-1, 1, typical=(-0.1, 0.1))
    ] = 0.0
    lapse: Annotated[Lapse, Free(1e-4, 0.5, scale="logit", typical=(0.01, 0.1))] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.prior, Mapping):  # as it is saved
            for name in self.prior:
                check_choice("each part of a prior", name, ("boxes", "bells"))
            vars(self)["prior"] = Prior(**self.prior)
        if not isinstance(self.prior, Prior | None):
            raise InputError(f"prior must be a Prior, or None to learn it; got {self.prior!r}")

    def probability(
        self, f1_hz: ArrayLike, f2_hz: ArrayLike, *, runs: ArrayLike | None = None
    ) -> Floats:
        """Compute the probability of answering "first higher" on each trial.

        Parameters
        ----------
        f1_hz, f2_hz : (trial,)
            The frequencies of the first and second tones, in the order of the trials.
        runs : (trial,)
            A label for each trial. A learned prior starts afresh wherever the label changes.

        Returns
        -------
        (trial,)
            The probability, guesses included.
        """
        labels = np.asarray(0 if runs is None else runs)
        count = max(np.size(f1_hz), np.size(f2_hz))
        if any(np.size(given) not in (1, count) for given in (f1_hz, f2_hz, labels)):
            raise InputError("f1_hz, f2_hz and runs each need one value, or one for each trial")
        hz = np.array(np.broadcast_arrays(np.atleast_1d(f1_hz), f2_hz), dtype=np.float64)
        if hz.ndim != 2 or not hz.size or not ((hz >= 1) & (hz <= 1e5)).all():
            raise InputError("f1_hz and f2_hz need a frequency from 1 to 100,000 for each trial")
        labels = np.broadcast_to(labels, count)
        is_first = np.append(True, labels[1:] != labels[:-1])
        x1, x2 = np.log2(hz)
        return Predictor(x1, x2, is_first, np.arange(count), self.prior)(vars(self))[0]

    def bias(self, f_hz: ArrayLike, *, before_hz: ArrayLike = ()) -> Floats:
        """Compute the bias toward "first higher" when the two tones are equal.

        Parameters
        ----------
        f_hz : (frequency,)
            The frequency of both tones.
        before_hz : (trial,)
            The earlier trials from which a prior is learned, the latest last.

        Returns
        -------
        (frequency,)
            The bias, in probit units.
        """
        trials = [np.append(before_hz, hz) for hz in np.ravel(f_hz)]
        runs = np.arange(len(trials)).repeat(len(trials[0]))
        p = self.probability(np.concatenate(trials), np.concatenate(trials), runs=runs)
        return np.asarray(ndtri(p.reshape(len(trials), -1)[:, -1].clip(1e-12, 1 - 1e-12)))


class Predictor:
    """P("first higher") on the ``wanted`` trials, for tones in octaves and any settings.

    ``rough`` takes the tie as linear in the second percept, which is close enough for fitting. It
    is for a prior that is learned, and gives the derivatives by each setting too.
    """

    def __init__(
        self,
        x1: Floats,
        x2: Floats,
        is_first: Flags,
        wanted: Ints,
        prior: Prior | None,
        *,
        rough: bool = False,
    ) -> None:
        self._x1, self._x2, self._rough = x1[wanted], x2[wanted], rough
        nodes, weights = np.polynomial.hermite_e.hermegauss(2 if rough else _NODES)
        self._nodes, self._weights = nodes[:, None], weights / weights.sum()
        self._prior = prior or learning.LearnedPrior((x1 + x2) / 2, is_first, wanted, len(nodes))

    def __call__(self, values: Mapping[str, Any]) -> tuple[Floats, dict[str, Floats]]:
        """Give the probabilities and any derivatives. A value may differ between wanted trials."""
        first, ratio, lapse = values["noise"], values["ratio"], values["lapse"]
        both = first * np.sqrt(1 + ratio**2)
        factor = values["kappa"] * (both / _USUAL_NOISE) ** (values["gamma"] - 1)
        unlimited = factor * first, factor * first * ratio
        assumed = [np.clip(sd, *_ASSUMED_LIMITS) for sd in unlimited]
        ties, of_ties = self._ties(self._x2 + first * ratio * self._nodes, assumed, values)
        margins = self._x1 + values["offset"] * both - ties
        if not self._rough:
            return with_lapses(self._weights @ ndtr(margins / first), lapse), {}
        half = (ties[1] - ties[0]) / 2
        sd = np.sqrt(first**2 + half**2)
        z = (margins[0] - half) / sd
        p = ndtr(z)
        # What follows is the chain rule, from p back through the lines above.
        by_margin = (1 - lapse) * np.exp(-z * z / 2) / (np.sqrt(2 * np.pi) * sd)
        by_ties = -by_margin / 2 * (1 + z * half / sd * self._nodes)
        by = {name: np.einsum("nt,nt->t", by_ties, x) for name, x in of_ties.items()}
        by_second = (by_ties * of_ties["seconds"] * self._nodes).sum(axis=0)
        by_first_noise = by["first_noise"] * (assumed[0] == unlimited[0])
        by_second_noise = by["second_noise"] * (assumed[1] == unlimited[1])
        by_log_factor = by_first_noise * unlimited[0] + by_second_noise * unlimited[1]
        by_log_both = (values["gamma"] - 1) * by_log_factor + by_margin * values["offset"] * both
        return with_lapses(p, lapse), by | {
            "noise": (by_log_factor + by_log_both) / first
            + (by_second * ratio - by_margin * z * first / sd),
            "ratio": first * (by_second + factor * by_second_noise)
            + by_log_both * (ratio / (1 + ratio**2)),
            "width": by["width"] + by["recent_width"] * (values["recent_width"] is None),
            "kappa": by_log_factor / values["kappa"],
            "gamma": by_log_factor * np.log(both / _USUAL_NOISE),
            "offset": by_margin * both,
            "lapse": 0.5 - p,
        }

    def _ties(
        self, seconds: Floats, assumed: Sequence[Any], values: Mapping[str, Any]
    ) -> tuple[Floats, dict[str, Floats]]:
        if isinstance(self._prior, learning.LearnedPrior):
            settings = {**values, "first_noise": assumed[0], "second_noise": assumed[1]}
            if values["recent_width"] is None:
                settings["recent_width"] = values["width"]
            return self._prior.ties(seconds, settings)
        ties = np.empty(seconds.shape)
        reach = float(np.max(values["noise"] + np.abs(self._x1 - self._x2) / 5))
        codes, pairs = pd.factorize(np.broadcast_to(assumed[0] + 1j * assumed[1], len(self._x1)))
        for code, pair in enumerate(pairs):  # each pair of noises has a table
            rows = np.flatnonzero(codes == code)
            ties[:, rows] = self._prior.ties(seconds[:, rows], pair.real, pair.imag, reach)
        return ties, {}

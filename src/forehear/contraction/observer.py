"""The observer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError, check_choice, check_number

from . import learning
from .priors import Prior

LIMITS = {
    "noise": (1e-3, 10),
    "ratio": (0, 1),
    "width": (learning.BIN_OCTAVES, 100),
    "recent_width": (0.01, 100),
    "eta": (0.05, 1e6),
    "persistence": (0, 1),
    "floor": (0, 1e6),
    "kappa": (0.01, 1000),
    "gamma": (-5, 5),
    "offset": (-10, 10),
    "lapse": (0, 1),
}
_USUAL_NOISE = 0.12
_ASSUMED_LIMITS = (1e-4, 10)
_NODES = 11


@dataclass(frozen=True, kw_only=True)
class Observer:
    """Which of two tones is higher, for a listener with a prior? Widths and noise are in octaves.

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

    Examples
    --------
    >>> observer = Observer(prior=Prior.uniform((500, 2000)))
    >>> observer.probability([520, 1000, 1900], [520, 1000, 1900]).round(2)
    array([0.7 , 0.5 , 0.34])
    """

    prior: Prior | None = None
    noise: float = 0.1
    ratio: float = 0.5
    width: float = 0.3
    eta: float = 1.0
    persistence: float = 0.001
    recent_width: float | None = None
    floor: float = 0.0
    kappa: float = 1.0
    gamma: float = 1.0
    offset: float = 0.0
    lapse: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Prior | None):
            raise InputError(f"prior must be a Prior, or None to learn it; got {self.prior!r}")
        for name, limits in LIMITS.items():
            if getattr(self, name) is not None or name != "recent_width":
                check_number(name, getattr(self, name), *limits)

    @classmethod
    def from_dict(cls, model: Mapping[str, Any]) -> Self:
        for name in model:
            check_choice("each setting of an observer", name, ["prior", *LIMITS])
        prior = model.get("prior")
        if isinstance(prior, Mapping):
            for name in prior:
                check_choice("each part of a prior", name, ("boxes", "bells"))
            prior = Prior(**prior)
        return cls(**{**model, "prior": prior})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def probability(
        self, f1_hz: ArrayLike, f2_hz: ArrayLike, *, runs: ArrayLike | None = None
    ) -> Floats:
        """Of "first higher" on each trial. Learning starts afresh where ``runs`` changes."""
        labels = np.asarray(0 if runs is None else runs)
        count = max(np.size(f1_hz), np.size(f2_hz))
        if any(np.size(given) not in (1, count) for given in (f1_hz, f2_hz, labels)):
            raise InputError("f1_hz, f2_hz and runs each need one value, or one for each trial")
        hz = np.array(np.broadcast_arrays(np.atleast_1d(f1_hz), f2_hz), dtype=np.float64)
        if hz.ndim != 2 or not hz.size or not ((hz >= 1) & (hz <= 1e5)).all():
            raise InputError("f1_hz and f2_hz need a frequency from 1 to 100,000 for each trial")
        labels = np.broadcast_to(labels, count)
        values = {name: getattr(self, name) for name in LIMITS}
        is_first = np.append(True, labels[1:] != labels[:-1])
        return probability(np.log2(hz[0]), np.log2(hz[1]), is_first, values, self.prior)

    def bias(self, f_hz: ArrayLike, *, before_hz: ArrayLike = ()) -> Floats:
        """The theoretical bias toward "first higher" when both tones are ``f_hz``, in probit units.

        A learned prior comes from the trials ``before_hz``, the latest last.
        """
        trials = [np.append(before_hz, hz) for hz in np.ravel(f_hz)]
        runs = np.arange(len(trials)).repeat(len(trials[0]))
        p = self.probability(np.concatenate(trials), np.concatenate(trials), runs=runs)
        return np.asarray(ndtri(p.reshape(len(trials), -1)[:, -1].clip(1e-12, 1 - 1e-12)))


def probability(
    x1: Floats,
    x2: Floats,
    is_first: Flags,
    values: Mapping[str, Any],
    prior: Prior | None,
    *,
    rough: bool = False,
) -> Floats:
    """Each of the ``values`` may differ from trial to trial.

    ``rough`` takes the tie as linear in the second percept, which is close enough for fitting.
    """
    first = np.broadcast_to(values["noise"], len(x1))
    second = first * values["ratio"]
    both = np.hypot(first, second)
    factor = values["kappa"] * (both / _USUAL_NOISE) ** (values["gamma"] - 1)
    assumed = [np.clip(factor * sd, *_ASSUMED_LIMITS) for sd in (first, second)]
    nodes, weights = np.polynomial.hermite_e.hermegauss(2 if rough else _NODES)
    seconds = x2[:, None] + second[:, None] * nodes
    if prior is None:
        settings = {**values, "first_noise": assumed[0], "second_noise": assumed[1]}
        if values.get("recent_width") is None:
            settings["recent_width"] = values["width"]
        ties = learning.ties((x1 + x2) / 2, is_first, seconds, settings)
    else:
        ties = np.empty(seconds.shape)
        reach = float(np.max(first + np.abs(x1 - x2) / 5))
        for rows in pd.DataFrame(np.transpose(assumed)).groupby([0, 1]).indices.values():
            ties[rows] = prior.ties(seconds[rows], assumed[0][rows[0]], assumed[1][rows[0]], reach)
    margins = (x1 + values["offset"] * both)[:, None] - ties
    if rough:
        sure = ndtr(margins.mean(axis=1) / np.hypot(first, np.diff(margins)[:, 0] / 2))
    else:
        sure = ndtr(margins / first[:, None]) @ weights / weights.sum()
    return np.asarray(values["lapse"] / 2 + (1 - values["lapse"]) * sure)

"""Fixed priors over pitch: mixtures of uniform and Gaussian parts, in octaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri_exp, softmax

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError, check_choice, check_number

_POINTS, _HALVINGS, _REACH_SDS = 500, 32, 7
_EMPTY_OCTAVES = 0.25  # a stretch this long without a tone parts two modes
_LEAST_WIDTH, _NEAR_OCTAVES = 0.01, 0.02

Parts = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Prior:
    """A fixed prior over pitch in octaves, log2(Hz): a mixture of uniform and Gaussian parts.

    Parameters
    ----------
    boxes
        The uniform parts, each as (weight, low, high).
    bells
        The Gaussian parts, each as (weight, mean, SD). Weights need not sum to 1.

    References
    ----------
    Adam (2018), section 5.5.3.

    Examples
    --------
    >>> Prior.uniform((512, 2048))
    Prior(boxes=((1.0, 9.0, 11.0),), bells=())
    """

    boxes: Parts = ()
    bells: Parts = ()

    def __post_init__(self) -> None:
        for name in ("boxes", "bells"):
            if any(np.shape(part) != (3,) for part in getattr(self, name)):
                raise InputError(f"each of a prior's {name} is three numbers")
            parts = [
                [check_number(name, x, -1e6, 1e6) for x in part] for part in getattr(self, name)
            ]
            vars(self)[name] = tuple(map(tuple, parts))
        sizes = [(weight, high - low) for weight, low, high in self.boxes]
        sizes += [(weight, sd) for weight, _, sd in self.bells]
        if not sizes or np.min(sizes) <= 0:
            raise InputError("a prior needs a part, and each part a positive weight and width")

    @classmethod
    def uniform(cls, *ranges_hz: Sequence[float]) -> Self:
        """Build a prior from equally likely ranges, each of them log-uniform.

        Parameters
        ----------
        *ranges_hz
            The (low, high) ends of each range, such as ``(440, 800), (1228, 2295)``.

        Returns
        -------
        Prior
            A prior with a uniform part for each range.
        """
        if any(np.shape(ends) != (2,) or min(ends) <= 0 for ends in ranges_hz):
            raise InputError(f"each range is a pair of frequencies above 0; got {ranges_hz}")
        return cls(boxes=[(1, *np.log2(ends)) for ends in ranges_hz])

    @classmethod
    def gaussian(cls, centre_hz: float, sd_octaves: float) -> Self:
        """Build a prior that is one Gaussian over log frequency.

        Parameters
        ----------
        centre_hz
            The frequency at its peak.
        sd_octaves
            Its standard deviation.

        Returns
        -------
        Prior
            A prior with one Gaussian part.
        """
        return cls(bells=[(1, np.log2(centre_hz), sd_octaves)])

    @classmethod
    def of(cls, octaves: ArrayLike, kind: str) -> Self:
        """Build a prior that matches the distribution of some tones.

        Parameters
        ----------
        octaves : (tone,)
            The tones, as log2(Hz).
        kind
            "uniform" over each of their modes, "gaussian", or "empirical" for a histogram.

        Returns
        -------
        Prior
            The prior of that kind.
        """
        check_choice("a kind of prior", kind, ("uniform", "gaussian", "empirical"))
        x = np.sort(np.ravel(octaves))
        if not len(x) or not np.isfinite(x).all():
            raise InputError("a prior needs one or more tones, none of them missing")
        if kind == "gaussian":
            return cls(bells=[(1, x.mean(), max(x.std(), _LEAST_WIDTH))])
        if kind == "empirical":
            counts, edges = np.histogram(x, 20)
            return cls(boxes=[(n, edges[k], edges[k + 1]) for k, n in enumerate(counts) if n])
        modes = np.split(x, 1 + np.flatnonzero(np.diff(x) > _EMPTY_OCTAVES))
        return cls(
            boxes=[(len(mode), mode[0], max(mode[-1], mode[0] + _LEAST_WIDTH)) for mode in modes]
        )

    def medians(self, percepts: Floats, noise: float) -> Floats:
        """Find the posterior median of the tone behind each noisy percept.

        Parameters
        ----------
        percepts : (percept,)
            What was heard, in octaves.
        noise
            The SD of a percept, in octaves.

        Returns
        -------
        (percept,)
            The medians, in octaves.
        """
        x, (densities, lows, highs) = percepts[:, None], self._pieces()
        bell_weights, means, sds = np.reshape(self.bells, (-1, 3)).T
        # A box's mass is taken from the nearer tail, where it does not round away.
        side = np.where(x < (lows + highs) / 2, -1, 1)
        inner = log_ndtr(side * (np.where(side > 0, highs, lows) - x) / noise)
        fall = np.expm1(log_ndtr(side * (np.where(side > 0, lows, highs) - x) / noise) - inner)
        spreads = sds**2 + noise**2
        log_boxes = np.log(densities) + inner + np.log(-fall)
        log_peaks = np.log(bell_weights / np.sqrt(2 * np.pi * spreads))
        log_bells = log_peaks - (x - means) ** 2 / spreads / 2
        centres, widths = x + (means - x) * noise**2 / spreads, sds * noise / np.sqrt(spreads)
        ends = centres
        if self.boxes:  # their joint median has a closed form, in the one that holds it
            shares = softmax(log_boxes, axis=1)
            reached = shares.cumsum(axis=1)
            at = np.arange(len(x)), (reached >= 0.5).argmax(axis=1)
            above = (reached[at] - 0.5) / shares[at]
            log_tail = inner[at] + np.log1p(np.where(side[at] > 0, above, 1 - above) * fall[at])
            median = percepts + side[at] * noise * ndtri_exp(log_tail)
            ends = np.column_stack([median.clip(lows[at[1]], highs[at[1]]), centres])
        # The median lies between that and the bells' centres, and is found by halving.
        shares = softmax(np.hstack([log_boxes, log_bells]), axis=1)
        low, high = ends.min(axis=1, keepdims=True), ends.max(axis=1, keepdims=True)
        for _ in range(_HALVINGS * (ends.shape[1] > 1)):
            middle = (low + high) / 2
            log_tail = log_ndtr(side * (middle.clip(lows, highs) - x) / noise)
            within = np.expm1(log_tail - inner) / fall
            of_boxes = np.where(side > 0, 1 - within, within)
            below = np.hstack([of_boxes, ndtr((middle - centres) / widths)])
            is_short = np.sum(shares * below, axis=1, keepdims=True) < 0.5
            low = np.where(is_short, middle, low)
            high = np.where(is_short, high, middle)
        return np.asarray((low + high)[:, 0] / 2)

    def ties(
        self, seconds: Floats, first_noise: float, second_noise: float, reach: float
    ) -> Floats:
        """Find the percepts of the first tone that have the same median as those of the second.

        Parameters
        ----------
        seconds
            Percepts of the second tone, in octaves, in any shape.
        first_noise, second_noise
            The SD that the observer assumes for each percept, in octaves.
        reach
            Ties are sought within seven times this many octaves of the percepts.

        Returns
        -------
        array
            The percepts at which the answer changes, in the shape of ``seconds``.
        """
        margin = _REACH_SDS * reach
        grids = [np.linspace(seconds.min() - m, seconds.max() + m, _POINTS) for m in (margin, 1e-9)]
        medians = self.medians(grids[1], second_noise)
        table = np.interp(medians, self.medians(grids[0], first_noise), grids[0])
        # The grid is even, so a percept's place in it needs no search.
        places = (seconds - grids[1][0]) * ((_POINTS - 1) / np.ptp(grids[1]))
        below = places.astype(np.int64)
        return np.asarray(table[below] + (places - below) * np.diff(table)[below])

    def _pieces(self) -> tuple[Floats, Floats, Floats]:
        """Cut the boxes into pieces that do not overlap, and give their densities and ends."""
        weights, lows, highs = np.reshape(self.boxes, (-1, 3)).T
        edges = np.union1d(lows, highs)
        covers = (lows <= edges[:-1, None]) & (edges[1:, None] <= highs)
        kept = covers.any(axis=1) & (np.diff(edges) > 1e-12)
        return (covers @ (weights / (highs - lows)))[kept], edges[:-1][kept], edges[1:][kept]


def has_tones(points: ArrayLike, octaves: ArrayLike) -> Flags:
    """Say which points lie among some tones, and not beyond them or in a gap between two modes.

    Parameters
    ----------
    points : (point,)
        The places to test, in octaves.
    octaves : (tone,)
        The tones, on the same scale.

    Returns
    -------
    (point,)
        Whether each is within 0.02 octave of a mode. A gap of over 0.25 octave parts two modes.

    Examples
    --------
    >>> has_tones([0.1, 0.5, 1.0], [0.0, 0.2, 1.0]).tolist()
    [True, False, True]
    """
    _, lows, highs = np.transpose(Prior.of(octaves, "uniform").boxes)
    x = np.asarray(points)[:, None]
    return np.asarray(((lows - _NEAR_OCTAVES <= x) & (x <= highs + _NEAR_OCTAVES)).any(axis=1))

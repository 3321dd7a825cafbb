"""Standards and deviants (Skerritt-Davis 2020, section 2.4). A trial is a block of pure tones.

``is_deviant`` marks the deviants. The source gives few of the values, so most defaults are ours.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forehear.core.arrays import Flags, Ints
from forehear.core.errors import InputError

from ..paradigm import ToneSequence, Trial, pitches
from ..settings import About, Centre, Ioi, Lowest, Step, ToneDuration, Tones

Share = Annotated[
    float, About("The share of deviants, which never come first or in pairs.", 0, 0.5)
]
Standard = Annotated[float, About("The standard tone.", 20)]
Deviants = Annotated[Sequence[float], About("Semitones from standard to deviant.", -72, 72)]


@dataclass(frozen=True, kw_only=True)
class Oddball(ToneSequence):
    """A repeated standard with rare deviants; a block for each size of deviant.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli oddball --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = Oddball(deviants_st=[2], tones=100).design(rng=0)
    >>> int(trials.is_deviant[0].sum())
    10
    """

    name = "oddball"

    deviants_st: Deviants = 0.5, 1, 2, 4
    deviant_share: Share = 0.1
    tones: Tones = 200
    standard_hz: Standard = 1000

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for deviant_st in self.deviants_st:
            is_deviant = _scattered(self.tones, self.deviant_share, rng)
            yield {
                "condition": f"deviant {deviant_st:g} st",
                "deviant_st": deviant_st,
                "is_deviant": is_deviant,
                **pitches(self.standard_hz, deviant_st * is_deviant),
            }


@dataclass(frozen=True, kw_only=True)
class Roving(ToneSequence):
    """Trains of one tone, in which each deviant becomes the next standard.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli roving --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = Roving(train_tones=[3], trains=2).design(rng=0)
    >>> trials.position[0].tolist()
    [1, 2, 3, 1, 2, 3]
    """

    name = "roving"

    train_tones: Annotated[Sequence[int], About("The lengths of trains.", 1, 1000)] = 2, 6, 36
    trains: Annotated[int, About("Trains of each length in a block.", 1, 1000)] = 50
    levels: Annotated[int, About("Pitches to rove among.", 2, 1000)] = 11
    step_st: Step = 1
    lowest_hz: Lowest = 500
    tone_s: ToneDuration = 0.05
    ioi_s: Ioi = 0.3

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        lengths = rng.permutation(np.repeat(self.train_tones, self.trains))
        moves = np.r_[rng.integers(self.levels), rng.integers(1, self.levels, len(lengths) - 1)]
        position = _positions(lengths)
        yield {
            "condition": "roving",
            "is_deviant": np.r_[False, position[1:] == 1],
            "position": position,
            "train_tones": np.repeat(lengths, lengths),
            **pitches(
                self.lowest_hz, self.step_st * np.repeat(moves.cumsum() % self.levels, lengths)
            ),
        }


@dataclass(frozen=True, kw_only=True)
class Pattern(ToneSequence):
    """The pattern AABB, with BBAA as a rare deviant.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli pattern --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = Pattern(patterns=2, deviant_share=0.5).design(rng=0)
    >>> trials.frequency_hz[0].round().tolist()
    [891.0, 891.0, 1122.0, 1122.0, 1122.0, 1122.0, 891.0, 891.0]
    """

    name = "pattern"

    patterns: Annotated[int, About("Patterns of four tones in a block.", 2)] = 200
    deviant_share: Share = 0.1
    interval_st: Annotated[float, About("Semitones from A to B.", -72, 72)] = 4
    centre_hz: Centre = 1000
    tone_s: ToneDuration = 0.05
    ioi_s: Ioi = 0.15

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        is_deviant = _scattered(self.patterns, self.deviant_share, rng).repeat(4)
        position = np.tile([1, 2, 3, 4], self.patterns)
        is_b = (position > 2) != is_deviant
        yield {
            "condition": "pattern",
            "is_deviant": is_deviant,
            "position": position,
            **pitches(self.centre_hz, self.interval_st * (is_b - 0.5)),
        }


@dataclass(frozen=True, kw_only=True)
class Predictability(ToneSequence):
    """Runs of A that end in B, mostly of one length (high) or evenly of several (low).

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli predictability --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = Predictability().design(rng=0)
    >>> sorted(set(trials.condition))
    ['high', 'low']
    """

    name = "predictability"

    runs: Annotated[int, About("Runs in a block.", 1, 10_000)] = 50
    usual_run: Annotated[int, About("The usual number of As.", 1, 100)] = 4
    other_runs: Annotated[Sequence[int], About("The other numbers of As.", 1, 100)] = 2, 3, 5, 6
    high_share: Annotated[float, About("The share of usual runs, when high.", 0, 1)] = 0.9
    low_share: Annotated[float, About("The share of usual runs, when low.", 0, 1)] = 0.2
    interval_st: Annotated[float, About("Semitones from A to B.", -72, 72)] = 4
    standard_hz: Standard = 1000

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        others = len(self.other_runs)
        for condition, share in (("high", self.high_share), ("low", self.low_share)):
            shares = [share] + [(1 - share) / others] * others
            lengths = 1 + _in_shares([self.usual_run, *self.other_runs], shares, self.runs, rng)
            position = _positions(lengths)
            is_deviant = position == np.repeat(lengths, lengths)
            yield {
                "condition": condition,
                "is_deviant": is_deviant,
                "position": position,
                **pitches(self.standard_hz, self.interval_st * is_deviant),
            }


@dataclass(frozen=True, kw_only=True)
class ChangeContext(ToneSequence):
    """Deviants of several sizes, up or down, of which most are small or most are large.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli change-context --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = ChangeContext().design(rng=0)
    >>> np.unique(trials.deviation_st[0]).tolist()
    [-4.0, -2.0, -1.0, 0.0, 1.0, 2.0, 4.0]
    """

    name = "change-context"

    deviants_st: Deviants = 1, 2, 4
    size_shares: Annotated[
        Sequence[float], About("Each size's share if most are small; else reversed.", 0.001, 1)
    ] = 0.7, 0.2, 0.1
    deviant_share: Share = 0.2
    tones: Tones = 300
    standard_hz: Standard = 1000

    def _check(self) -> None:
        if len(self.size_shares) != len(self.deviants_st):
            raise InputError(
                f"size_shares needs {len(self.deviants_st)} values, as deviants_st has"
            )

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for condition, shares in (("small", self.size_shares), ("large", self.size_shares[::-1])):
            is_deviant = _scattered(self.tones, self.deviant_share, rng)
            count, deviation_st = int(is_deviant.sum()), np.zeros(self.tones)
            signs = _in_shares([1, -1], [1, 1], count, rng)
            deviation_st[is_deviant] = signs * _in_shares(self.deviants_st, shares, count, rng)
            yield {
                "condition": f"{condition}-change",
                "is_deviant": is_deviant,
                "deviation_st": deviation_st,
                **pitches(self.standard_hz, deviation_st),
            }


@dataclass(frozen=True, kw_only=True)
class GaussianContext(ToneSequence):
    """Tones from a narrow or a broad Gaussian, with the same far probe as the deviant.

    Parameters
    ----------
    **settings
        Any that ``forehear stimuli gaussian-context --help`` lists, as keywords.

    References
    ----------
    Skerritt-Davis (2020), section 2.4.

    Examples
    --------
    >>> trials = GaussianContext().design(rng=0)
    >>> set(trials.frequency_hz[0][trials.is_deviant[0] == 1].tolist())
    {2000.0}
    """

    name = "gaussian-context"

    narrow_sd_st: Annotated[float, About("The narrow context's SD.", 0, 36)] = 6
    broad_sd_st: Annotated[float, About("The broad context's SD.", 0, 36)] = 18
    within_sd: Annotated[float, About("Tones further out than this are drawn again.", 1, 10)] = 3
    probe_st: Annotated[float, About("Semitones from the centre to the probe.", -72, 72)] = 24
    deviant_share: Share = 0.1
    tones: Tones = 300
    centre_hz: Centre = 500
    tone_s: ToneDuration = 0.05

    def _trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        for condition, sd_st in (("narrow", self.narrow_sd_st), ("broad", self.broad_sd_st)):
            x = rng.standard_normal(self.tones)
            while (too_far := np.abs(x) > self.within_sd).any():
                x[too_far] = rng.standard_normal(too_far.sum())
            is_deviant = _scattered(self.tones, self.deviant_share, rng)
            yield {
                "condition": condition,
                "is_deviant": is_deviant,
                **pitches(self.centre_hz, np.where(is_deviant, self.probe_st, sd_st * x)),
            }


def _scattered(count: int, share: float, rng: np.random.Generator) -> Flags:
    """Choose exactly that share of places at random, each after one that is not chosen."""
    chosen = min(round(share * count), count // 2)
    after = np.sort(rng.choice(count - chosen, chosen, replace=False))
    return np.isin(np.arange(count), after + np.arange(1, chosen + 1))


def _in_shares(
    values: ArrayLike, shares: ArrayLike, count: int, rng: np.random.Generator
) -> NDArray[Any]:
    """Shuffle ``count`` values, as nearly in the given shares as whole numbers allow."""
    marks = (np.arange(count) + rng.random()) / max(count, 1) * np.sum(shares)
    return rng.permutation(np.asarray(values)[np.searchsorted(np.cumsum(shares), marks)])


def _positions(lengths: Ints) -> Ints:
    return np.concatenate([np.arange(1, length + 1) for length in lengths])

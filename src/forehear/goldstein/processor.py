"""The optimum processor."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import numbers
from forehear.core.errors import InputError, check_choice, check_integer, check_number
from forehear.core.parallel import parallel_map
from forehear.core.rng import Seed, generator

from . import two_notes
from .noise import CodingNoise
from .search import Readings

MOST_PARTIALS = 12
NOTES_HZ = (200, 225, 250, 267, 300)
PARSINGS = ("known", "unknown", "by-ear")
_TIED = 1e-9
_HEARINGS_PER_JOB = 20_000
_MOST_READINGS = 10_000
_MOST_TIES = 1000
# Multiples of these fill the unit cube evenly. The number is the real root of x^5 = x + 1.
_STRIDES = 1.1673039782614187 ** -np.arange(1.0, 5)


@dataclass(frozen=True, kw_only=True)
class OptimumProcessor:
    """Finds the harmonic numbers and fundamentals that best explain some noisy partials.

    Parameters
    ----------
    noise
        A function from frequencies to their SDs, as shares of them.
    highest_harmonic
        The highest number that a tone's lowest partial may have.
    parsing
        In the experiment, whether it knows which partials belong together ("known", the paper's
        case A), tries every way ("unknown", case B), or goes "by-ear" where the ears differ.
    resolution_erb
        Two notes' partials in one ear merge if they are closer than this, in auditory filters.
    notes_hz, softness, lapse
        It answers with the nearest pair of these notes. For `probability`, that choice is blurred
        by ``softness`` octaves, and a share ``lapse`` of answers are guesses.

    Examples
    --------
    >>> OptimumProcessor().identify([600, 800, 1250, 1500], tones=2).f0_hz.round().tolist()[:2]
    [200.0, 250.0]
    """

    noise: Callable[[Floats], Floats] = CodingNoise()  # noqa: RUF009 (it is frozen)
    highest_harmonic: int = 15
    parsing: str = "unknown"
    resolution_erb: float = 0.0
    notes_hz: Sequence[float] = NOTES_HZ
    softness: float = 0.01
    lapse: float = 0.0

    def __post_init__(self) -> None:
        check_choice("parsing", self.parsing, PARSINGS)
        check_number("resolution_erb", self.resolution_erb, 0, 10)
        check_number("softness", self.softness, 1e-6)
        check_number("lapse", self.lapse, 0, 1)
        notes_hz = tuple(sorted({check_number("each note", hz, 1) for hz in self.notes_hz}))
        check_integer("the number of notes", len(notes_hz), 2, 40)
        vars(self).update(
            notes_hz=notes_hz,
            highest_harmonic=check_integer("highest_harmonic", self.highest_harmonic, 1, 64),
        )

    @classmethod
    def from_dict(cls, model: Mapping[str, Any]) -> Self:
        """The constants of a `CodingNoise` stand beside the other settings."""
        of_noise = [field.name for field in fields(CodingNoise)]
        known = of_noise + [field.name for field in fields(cls) if field.name != "noise"]
        for name in model:
            check_choice("each setting of this listener", name, known)
        noise = CodingNoise(**{name: model[name] for name in of_noise if name in model})
        return cls(noise=noise, **{name: model[name] for name in model if name not in of_noise})

    def to_dict(self) -> dict[str, Any]:
        if not isinstance(self.noise, CodingNoise):
            raise InputError("only a processor with a CodingNoise can be saved")
        settings = asdict(self)
        return {**settings.pop("noise"), **settings}

    def identify(
        self,
        partials_hz: ArrayLike,
        *,
        tones: int = 1,
        readings: int = 3,
        skip_cost: float = math.inf,
    ) -> pd.DataFrame:
        """The likeliest readings of these percepts, with a row for each tone of each.

        A tone is two or more successive harmonics; at a finite ``skip_cost`` it may have gaps.
        ``cost`` is the reading's squared error in SDs, which is twice its loss in log-likelihood.
        Readings with the same cost are ``tied``, and none of them is left out.
        """
        hz = np.sort([check_number("each partial", x, 1, 100_000) for x in np.ravel(partials_hz)])
        check_integer("the number of partials", len(hz), 2, MOST_PARTIALS)
        count = check_integer(f"with {len(hz)} partials, tones", tones, 1, len(hz) // 2)
        check_integer("readings", readings, 1, _MOST_READINGS)
        if skip_cost != math.inf:
            check_number("skip_cost", skip_cost, 0)
        search = Readings(hz, self._sds_hz(hz), count, self.highest_harmonic, float(skip_cost))
        found: dict[Any, float] = {}
        for cost, chosen in search:
            if len(found) >= readings and (
                cost > max(found.values()) + _TIED or len(found) > _MOST_TIES
            ):
                break
            reading = tuple(sorted(map(search.described, chosen)))
            found.setdefault(reading, cost)  # equal partials can swap for nothing
        costs = np.array(list(found.values()))
        rows = [
            (rank, *tone, cost, np.sum(np.abs(costs - cost) <= _TIED) > 1)
            for rank, (parts, cost) in enumerate(found.items(), 1)
            for tone in parts
        ]
        return pd.DataFrame(
            rows, columns=["reading", "f0_hz", "harmonics", "partials_hz", "cost", "tied"]
        )

    def answer(self, trials: pd.DataFrame, *, hearings: int = 1, rng: Seed = None) -> pd.DataFrame:
        """Hear each trial of the two-notes paradigm, with a row for each hearing.

        It adds the fundamentals ``heard1_hz`` and ``heard2_hz`` with their harmonic numbers,
        whether they were ``parsed_right``, and the answer, ``answer1_hz`` and ``answer2_hz``.
        """
        chance = generator(rng)
        found, _, nearest = self._hear(trials, hearings, _independent, chance, None)
        guesses = chance.integers(len(self._pairs_hz), size=nearest.shape)
        lapses = chance.random(nearest.shape) < self.lapse
        answers_hz = self._pairs_hz[np.where(lapses, guesses, nearest).ravel()]
        low_hz, high_hz, low_number, high_number, parsing = found.reshape(-1, 5).T
        return (
            trials.iloc[np.arange(len(trials)).repeat(hearings)]
            .reset_index(drop=True)
            .assign(
                heard1_hz=low_hz,
                heard2_hz=high_hz,
                heard_m=low_number.astype(int),
                heard_n=high_number.astype(int),
                parsed_right=parsing == 0,
                answer1_hz=answers_hz[:, 0],
                answer2_hz=answers_hz[:, 1],
            )
        )

    def probability(
        self, trials: pd.DataFrame, *, hearings: int = 200, rng: Seed = 0, jobs: int | None = None
    ) -> Floats:
        """Of naming both notes of each trial. An ``rng`` gives the same noise at any settings."""
        played_hz = np.sort(np.column_stack([numbers(trials, "f01_hz"), numbers(trials, "f02_hz")]))
        is_right = np.asarray((np.abs(played_hz[:, None] / self._pairs_hz - 1) < 1e-6).all(axis=2))
        if not is_right.any(axis=1).all():
            raise InputError(
                f"each trial needs two different notes of {self.notes_hz}; see notes_hz"
            )
        sure = self._hear(trials, hearings, _spread, generator(rng), jobs)[1][is_right]
        return np.asarray(self.lapse / len(self._pairs_hz) + (1 - self.lapse) * sure)

    @property
    def _pairs_hz(self) -> Floats:
        return np.array(list(combinations(self.notes_hz, 2)))

    def _sds_hz(self, hz: Floats) -> Floats:
        sds_hz = np.asarray(self.noise(hz) * hz)
        if not (sds_hz > 0).all():
            raise InputError("the noise function must be above 0 at every frequency")
        return sds_hz

    def _hear(
        self,
        trials: pd.DataFrame,
        hearings: int,
        normals: Callable[[np.random.Generator, int, int], Floats],
        rng: np.random.Generator,
        jobs: int | None,
    ) -> tuple[Floats, Floats, Ints]:
        count = check_integer("hearings", hearings, 1, 10**8 // max(len(trials), 1))
        by_ear = _parsings_by_ear(trials)
        hz, noise_of = two_notes.merged(partials_of(trials), by_ear, self.resolution_erb)
        forced = np.full(len(hz), {"known": 0, "unknown": -1, "by-ear": by_ear}[self.parsing])
        pairs, size = np.log2(self._pairs_hz), _HEARINGS_PER_JOB // count + 1
        found, chances = np.empty((len(hz), count, 5)), np.zeros((len(hz), len(pairs)))
        nearest, starts = np.empty((len(hz), count), np.int64), range(0, len(hz), size)

        def hear(job: tuple[int, np.random.Generator]) -> None:
            start, chance = job
            rows = slice(start, start + size)
            draws = normals(chance, len(hz[rows]), count)
            draws = np.take_along_axis(draws, noise_of[rows, None], 2)
            # Noise is drawn at the true frequency, and judged at the one that is heard.
            heard_hz = np.maximum(hz[rows, None] + self._sds_hz(hz[rows])[:, None] * draws, 1)
            sds_hz, work = self._sds_hz(heard_hz), np.empty(len(pairs))
            two_notes.identify(heard_hz, sds_hz, forced[rows], self.highest_harmonic, found[rows])
            two_notes.choose(found[rows], pairs, self.softness, work, chances[rows], nearest[rows])

        is_small = len(starts) < 4 and jobs is None  # not worth starting threads for
        parts = list(zip(starts, rng.spawn(len(starts)), strict=True))
        list(parallel_map(hear, parts, jobs=1 if is_small else jobs))
        return found, chances, nearest


def partials_of(trials: pd.DataFrame) -> Floats:
    """(trial, partial), in hertz: harmonics m and m + 1 of one note, then n and n + 1."""
    given = [numbers(trials, name, complete=True) for name in ("f01_hz", "f02_hz", "m", "n")]
    if (np.array(given) < 1).any():
        raise InputError("f01_hz, f02_hz, m and n must be at least 1 on every trial")
    low_hz, high_hz, m, n = given
    return np.column_stack([m * low_hz, (m + 1) * low_hz, n * high_hz, (n + 1) * high_hz])


def _parsings_by_ear(trials: pd.DataFrame) -> Ints:
    """From ``ears``, or else from a ``condition``, which may well be about something else."""
    for name in set(trials.get("ears", ())):
        check_choice("ears", name, two_notes.EAR_PARSINGS)
    ears = trials.get("ears", trials.get("condition", pd.Series("diotic", trials.index)))
    return np.array(ears.map(two_notes.EAR_PARSINGS).fillna(-1), dtype=np.int64)


def _independent(rng: np.random.Generator, trials: int, hearings: int) -> Floats:
    return rng.standard_normal((trials, hearings, 4))


def _spread(rng: np.random.Generator, trials: int, hearings: int) -> Floats:
    """Normals that cover their range evenly. In a fit, error in a mean would pass for lapses."""
    points = rng.random((trials, 1, 4)) + np.arange(hearings)[:, None] * _STRIDES
    return np.asarray(ndtri(points - np.floor(points)))

"""The optimum processor."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from forehear.core.arrays import Floats, Ints
from forehear.core.columns import numbers
from forehear.core.errors import InputError, check_choice, check_integer, check_number
from forehear.core.lapses import with_lapses
from forehear.core.parallel import parallel_map
from forehear.core.rng import Seed, generator
from forehear.core.settings import About, Free, Lapse, Setting, Settings

from . import two_notes
from .noise import CodingNoise
from .search import Readings

MOST_PARTIALS = 12
NOTES_HZ = (200, 225, 250, 267, 300)
PARSINGS = ("known", "unknown", "by-ear")
_TIED = 1e-9
_SAMPLES_PER_JOB = 20_000
_MOST_READINGS = 10_000
_MOST_TIES = 1000
# Multiples of these fill the unit cube evenly. The number is the real root of x^5 = x + 1.
_STRIDES = 1.1673039782614187 ** -np.arange(1.0, 5)


@dataclass(frozen=True, kw_only=True)
class OptimumProcessor(Settings):
    """A listener who finds the fundamentals and harmonic numbers that best explain some partials.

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

    References
    ----------
    Houtsma and Beerends, section I.

    Examples
    --------
    >>> OptimumProcessor().identify([600, 800, 1250, 1500], tones=2).f0_hz.round().tolist()[:2]
    [200.0, 250.0]
    """

    kind: ClassVar[str] = "optimum-processor"

    noise: Callable[[Floats], Floats] = CodingNoise()  # noqa: RUF009 (it is frozen)
    highest_harmonic: Annotated[int, About("The highest that a tone may start at.", 1, 64)] = 15
    parsing: Annotated[
        str, About("What it knows of which partials go together.", choices=PARSINGS)
    ] = "unknown"
    resolution_erb: Annotated[
        float,
        About("Closer partials in one ear merge.", 0, 10, unit="ERB"),
        Free(0, 1, cells=6, optional=True),
    ] = 0.0
    notes_hz: Annotated[Sequence[float], About("The notes to choose from.", 1, unit="Hz")] = (
        NOTES_HZ
    )
    softness: Annotated[float, About("Blurs that choice.", 1e-6, unit="octaves")] = 0.01
    lapse: Annotated[Lapse, Free(0, 0.3, scale="sqrt", cells=6, typical=(0.02, 0.02))] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["notes_hz"] = tuple(sorted(set(self.notes_hz)))
        check_integer("the number of notes", len(self.notes_hz), 2, 40)

    @classmethod
    def declared(cls) -> dict[str, Setting]:
        """List the declarations of the settings, with those of a `CodingNoise` among them."""
        return CodingNoise.declared() | super().declared()

    @classmethod
    def setting_names(cls) -> list[str]:
        """List the names that `from_dict` takes."""
        return list(cls.declared())

    @classmethod
    def from_dict(cls, model: Mapping[str, Any]) -> Self:
        """Build a processor from settings, among which are the constants of a `CodingNoise`."""
        noise = {name: model[name] for name in CodingNoise.declared() if name in model}
        others = {name: value for name, value in model.items() if name not in noise}
        return replace(super().from_dict(others), noise=CodingNoise(**noise))

    def to_dict(self) -> dict[str, Any]:
        """Give the settings in the types that JSON has, as `from_dict` takes them."""
        if not isinstance(self.noise, CodingNoise):
            raise InputError("only a processor with a CodingNoise can be saved")
        settings = super().to_dict()
        return {**settings.pop("noise"), **settings}

    def identify(
        self,
        partials_hz: ArrayLike,
        *,
        tones: int = 1,
        readings: int = 3,
        skip_cost: float = math.inf,
    ) -> pd.DataFrame:
        """Find the likeliest ways to hear some partials as a number of harmonic tones.

        Parameters
        ----------
        partials_hz : (partial,)
            From 2 to 12 frequencies, as they were perceived.
        tones
            How many tones sound at once. Each is two or more successive harmonics.
        readings
            How many of the best readings to give. Any that tie with the last are given too.
        skip_cost
            The cost of each harmonic that a tone leaves out. By default, none may be.

        Returns
        -------
        DataFrame
            A row for each tone of each ``reading``, with its ``f0_hz``, ``harmonics`` and
            ``partials_hz``. ``cost`` is the reading's squared error in SDs, which is twice its loss
            in log-likelihood. Readings with the same cost are ``tied``.
        """
        hz = np.sort([check_number("each partial", x, 1, 100_000) for x in np.ravel(partials_hz)])
        check_integer("the number of partials", len(hz), 2, MOST_PARTIALS)
        count = check_integer(f"with {len(hz)} partials, tones", tones, 1, len(hz) // 2)
        check_integer("readings", readings, 1, _MOST_READINGS)
        if skip_cost != math.inf:
            check_number("skip_cost", skip_cost, 0)
        search = Readings(hz, self._sds_hz(hz), count, self.highest_harmonic, float(skip_cost))
        cost_of: dict[Any, float] = {}
        for cost, chosen in search:
            if len(cost_of) >= readings and (
                cost > max(cost_of.values()) + _TIED or len(cost_of) > _MOST_TIES
            ):
                break
            reading = tuple(sorted(map(search.described, chosen)))
            cost_of.setdefault(reading, cost)  # equal partials can swap for nothing
        costs = np.array(list(cost_of.values()))
        rows = [
            (rank, *tone, cost, np.sum(np.abs(costs - cost) <= _TIED) > 1)
            for rank, (parts, cost) in enumerate(cost_of.items(), 1)
            for tone in parts
        ]
        return pd.DataFrame(
            rows, columns=["reading", "f0_hz", "harmonics", "partials_hz", "cost", "tied"]
        )

    def answer(self, trials: pd.DataFrame, *, hearings: int = 1, rng: Seed = None) -> pd.DataFrame:
        """Simulate answers to the trials of the two-notes paradigm.

        Parameters
        ----------
        trials
            A row for each trial, with the fundamentals ``f01_hz`` and ``f02_hz`` and the lower
            harmonic numbers ``m`` and ``n``, as `forehear.stimuli.TwoNotes` designs them.
        hearings
            How many times each trial is heard, with fresh noise.
        rng
            A seed or a NumPy generator.

        Returns
        -------
        DataFrame
            The trials, with a row for each hearing. It adds the fundamentals ``heard1_hz`` and
            ``heard2_hz``, their harmonic numbers ``heard_m`` and ``heard_n``, whether they were
            ``parsed_right``, and the notes named, ``answer1_hz`` and ``answer2_hz``.
        """
        rng = generator(rng)
        percepts, _, nearest = self._hear(trials, hearings, _independent, rng, None)
        guesses = rng.integers(len(self._pairs_hz), size=nearest.shape)
        lapses = rng.random(nearest.shape) < self.lapse
        answers_hz = self._pairs_hz[np.where(lapses, guesses, nearest).ravel()]
        low_hz, high_hz, low_number, high_number, parsing = percepts.reshape(-1, 5).T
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
        """Estimate the probability of naming both notes of each trial, by Monte Carlo.

        Parameters
        ----------
        trials
            The trials of the two-notes paradigm, as for `answer`.
        hearings
            The number of noisy samples of each trial.
        rng
            A seed or a NumPy generator. A seed gives the same noise at any settings.
        jobs
            How many cores to use; by default, all.

        Returns
        -------
        (trial,)
            The probability, guesses included.
        """
        played_hz = np.sort(np.column_stack([numbers(trials, "f01_hz"), numbers(trials, "f02_hz")]))
        is_right = np.asarray((np.abs(played_hz[:, None] / self._pairs_hz - 1) < 1e-6).all(axis=2))
        if not is_right.any(axis=1).all():
            raise InputError(
                f"each trial needs two different notes of {self.notes_hz}; see notes_hz"
            )
        p = self._hear(trials, hearings, _spread, generator(rng), jobs)[1][is_right]
        return with_lapses(p, self.lapse, 1 / len(self._pairs_hz))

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
        n_samples: int,
        normals: Callable[[np.random.Generator, int, int], Floats],
        rng: np.random.Generator,
        jobs: int | None,
    ) -> tuple[Floats, Floats, Ints]:
        count = check_integer("hearings", n_samples, 1, 10**8 // max(len(trials), 1))
        by_ear = _parsings_by_ear(trials)
        hz, noise_of = two_notes.merged(partials_of(trials), by_ear, self.resolution_erb)
        forced = np.full(len(hz), {"known": 0, "unknown": -1, "by-ear": by_ear}[self.parsing])
        pairs, size = np.log2(self._pairs_hz), _SAMPLES_PER_JOB // count + 1
        percepts, p = np.empty((len(hz), count, 5)), np.zeros((len(hz), len(pairs)))
        nearest, starts = np.empty((len(hz), count), np.int64), range(0, len(hz), size)

        def hear(job: tuple[int, np.random.Generator]) -> None:
            start, job_rng = job
            rows = slice(start, start + size)
            draws = normals(job_rng, len(hz[rows]), count)
            if self.resolution_erb:
                draws = np.take_along_axis(draws, noise_of[rows, None], 2)
            # Noise is drawn at the true frequency, and judged at the one that is heard.
            heard_hz = np.maximum(hz[rows, None] + self._sds_hz(hz[rows])[:, None] * draws, 1)
            sds_hz, work = self._sds_hz(heard_hz), np.empty(len(pairs))
            two_notes.identify(
                heard_hz, sds_hz, forced[rows], self.highest_harmonic, percepts[rows]
            )
            two_notes.choose(percepts[rows], pairs, self.softness, work, p[rows], nearest[rows])

        is_small = len(starts) < 4 and jobs is None  # not worth starting threads for
        parts = list(zip(starts, rng.spawn(len(starts)), strict=True))
        list(parallel_map(hear, parts, jobs=1 if is_small else jobs))
        return percepts, p, nearest


def partials_of(trials: pd.DataFrame) -> Floats:
    """List each trial's partials in hertz: harmonics m and m + 1, and then n and n + 1."""
    given = [numbers(trials, name, complete=True) for name in ("f01_hz", "f02_hz", "m", "n")]
    if (np.array(given) < 1).any():
        raise InputError("f01_hz, f02_hz, m and n must be at least 1 on every trial")
    low_hz, high_hz, m, n = given
    return np.column_stack([m * low_hz, (m + 1) * low_hz, n * high_hz, (n + 1) * high_hz])


def _parsings_by_ear(trials: pd.DataFrame) -> Ints:
    """Read each trial's parsing from ``ears``, or else from any ``condition`` that names one."""
    for name in set(trials.get("ears", ())):
        check_choice("ears", name, two_notes.EAR_PARSINGS)
    ears = trials.get("ears", trials.get("condition", pd.Series("diotic", trials.index)))
    return np.array(ears.map(two_notes.EAR_PARSINGS).fillna(-1), dtype=np.int64)


def _independent(rng: np.random.Generator, trials: int, n_samples: int) -> Floats:
    return rng.standard_normal((trials, n_samples, 4))


def _spread(rng: np.random.Generator, trials: int, n_samples: int) -> Floats:
    """Draw quasi-random normals. In a fit, Monte Carlo error would be mistaken for lapses."""
    draw = _remembered_normals if n_samples <= _SAMPLES_PER_JOB else _normals_from
    return draw(rng.random((trials, 4)).tobytes(), n_samples)


def _normals_from(first_points: bytes, n_samples: int) -> Floats:
    points = (
        np.frombuffer(first_points).reshape(-1, 1, 4) + np.arange(n_samples)[:, None] * _STRIDES
    )
    return np.asarray(ndtri(points - np.floor(points)))


# Every setting of a fit hears the same noise. A job's share of it is about 1 MB at most.
_remembered_normals = lru_cache(64)(_normals_from)

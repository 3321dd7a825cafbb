"""The memory listener in mid-sequence, and what it carries from one trial to the next."""

from collections.abc import Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError, check_integer
from forehear.core.simd import WIDTH, allocate, padded
from forehear.core.steps import as_matrix

from . import filtering
from .background import background_of
from .filtering import HEARD, LAST_ONSET_S, NEVER_REGULAR, RANDOM, REACH, USUAL_INTERVAL_S, Outputs
from .store import Store, last_cycle

if TYPE_CHECKING:
    from .listener import MemoryListener

_WORTH_STORING = expit(-1.5)  # the probability of a regularity, at the end of a trial
_HALF_STRENGTH = 0.55  # the count at which a stored pattern has half of its greatest strength


class Stream:
    """Hear one tone at a time, with the same outputs as `MemoryListener.listen`.

    `MemoryListener.stream` makes one. Labels are given as their positions in the prior's.

    Examples
    --------
    >>> from forehear import MemoryListener
    >>> stream = MemoryListener(prior={"values": range(60, 80)}).stream()
    >>> heard = [stream.step(tone) for tone in [60, 75, 66] * 3]
    >>> int(heard[-1].period)
    3
    """

    def __init__(self, listener: "MemoryListener", label_counts: Sequence[int]) -> None:
        self._listener, features = listener, len(label_counts)
        lags, learned = padded(listener.longest_period), listener.learned or {}
        if np.size(units := listener.units or 1) not in (1, features):
            raise InputError(f"units needs one value, or one for each of {features} feature(s)")
        settings: Any = [getattr(listener, name) for name in filtering.Constants._fields[:-2]]
        self._constants = filtering.Constants._make(
            [*settings, np.ones(features) * units, np.array(label_counts) > 0]
        )
        self._pool = background_of(listener.pools, label_counts)
        numbers = np.arange(1.0, lags + 1) ** np.array([[1], [0.5]])
        self._tables = filtering.Tables(
            numbers, np.ones(features), allocate(REACH + 1, lags), *allocate(2, lags)
        )
        self._tables.blur[0] = 1
        places = allocate(2, features, lags + WIDTH)
        self._state = filtering.State(
            np.zeros(7), places[0], places[1], allocate(lags + WIDTH), *allocate(3, lags)
        )
        self._state.scalars[[RANDOM, NEVER_REGULAR]] = 1
        counts = learned.get("lag_counts", [])[: listener.longest_period]
        self._state.lag_counts[: len(counts)] = counts
        self._work = filtering.Work(
            density=np.ones(features),
            scale=np.ones(features),
            sharpness=np.ones(features),
            ratios=places[0],
            held=allocate(lags),
            evidence=allocate(lags + 2 * WIDTH),
            spread=allocate(REACH + 1, lags + 2 * WIDTH),
            by_label=np.zeros(max(label_counts)),
        )
        stored = learned.get("patterns", []) if listener.store else []
        self._store = Store(
            [np.array(each["cycle"], np.float64) for each in stored],
            np.array([each["count"] for each in stored], np.float64),
        )
        self._latest = np.empty((0, features))
        self._lay_out_store()

    def step(self, value: ArrayLike, time_s: float | None = None) -> Outputs:
        """Hear one tone.

        Parameters
        ----------
        value
            A number, or one for each feature. NaN is a silence.
        time_s
            Its onset. A listener who has no decay and no blur can do without it.

        Returns
        -------
        Outputs
            The tone's ``surprisal`` and ``predicted`` (feature,), ``joint_surprisal``,
            ``regular_probability``, ``ended_probability`` and ``period``.

        Examples
        --------
        >>> from forehear import MemoryListener
        >>> stream = MemoryListener(prior={"labels": ["A", "B"]}).stream()
        >>> stream.step(0).joint_surprisal.round(2).item()
        1.0
        """
        outputs = self.steps(np.reshape(value, (1, -1)), None if time_s is None else [time_s])
        return Outputs._make(values[0] for values in outputs)

    def steps(self, values: ArrayLike, time_s: ArrayLike | None = None) -> Outputs:
        """Hear several tones of the same trial.

        Parameters
        ----------
        values : (time,) or (time, feature)
        time_s : (time,)
            As for `step`.

        Returns
        -------
        Outputs
            Those of `step`, with time on the first axis.

        Examples
        --------
        >>> from forehear import MemoryListener
        >>> stream = MemoryListener(prior={"values": range(60, 80)}).stream()
        >>> stream.steps([60, 75] * 4, np.arange(8) * 0.1).regular_probability[-1].round().item()
        1.0
        """
        x, scalars = as_matrix(values), self._state.scalars
        if x.shape[1] != (features := len(self._pool.mean)):
            raise InputError(f"each step needs {features} value(s); got {x.shape[1]}")
        for f in np.flatnonzero(self._constants.is_label):
            for code in np.unique(x[~np.isnan(x[:, f]), f]):
                check_integer("a label's position", code, 0, self._pool.spacing[f] - 1)
        if time_s is None and self._listener.needs_clock:
            raise InputError("this listener has a clock, so give each tone's time_s")
        last_s = scalars[LAST_ONSET_S] if scalars[HEARD] else -np.inf
        if time_s is None:
            time_s = scalars[LAST_ONSET_S] + USUAL_INTERVAL_S * np.arange(1, len(x) + 1)
        onsets_s = np.array(time_s, np.float64, ndmin=1)
        is_sound = onsets_s.shape == (len(x),) and np.isfinite(onsets_s).all()
        if not is_sound or (np.diff(onsets_s, prepend=last_s) < 0).any():
            raise InputError(f"time_s must give {len(x)} time(s) that run forward within the trial")
        return self._hear(x, onsets_s, np.zeros(len(x), bool), is_full=True)

    def end_trial(self) -> None:
        """Begin a new trial, after learning its period and its pattern if the listener does so.

        Examples
        --------
        >>> from forehear import MemoryListener
        >>> stream = MemoryListener(store=True, prior={"values": range(60, 80)}).stream()
        >>> _ = stream.steps([60, 75, 66] * 4)
        >>> stream.end_trial()
        >>> stream.learned["patterns"][0]["cycle"]
        [[60.0], [75.0], [66.0]]
        """
        listener, belief = self._listener, self._state.belief
        if listener.store:
            self._store.forget(listener.store_retain)
            if 1 - self._state.scalars[RANDOM] > _WORTH_STORING and belief.any():
                # The blur leaves the period in doubt, but a cycle is of use only if it is exact.
                likeliest, doubt = int(belief.argmax()) + 1, REACH * bool(listener.blur)
                longest = min(likeliest + doubt, listener.longest_period, len(self._latest) - 1)
                periods = range(max(likeliest - doubt, 1), longest + 1)
                tolerance = np.where(self._constants.is_label, 0, self._tables.sigma)
                self._store.add(last_cycle(self._latest, periods, tolerance), tolerance)
            self._latest = self._latest[:0]
        filtering.end_trial(self._constants, self._patterns, self._state)
        if listener.store:
            self._lay_out_store()

    def forecast(self, grid: ArrayLike, *, time_s: float | None = None, feature: int = 0) -> Floats:
        """Give the density of the next tone's value, without hearing that tone.

        Parameters
        ----------
        grid : (value,)
            The values at which to take the density, or for labels, the probability.
        time_s
            When the tone will start.
        feature
            Which feature, from 0.

        Returns
        -------
        (value,)

        Examples
        --------
        >>> from forehear import MemoryListener
        >>> stream = MemoryListener(prior={"labels": ["A", "B"]}).stream()
        >>> _ = stream.steps([0, 1] * 20)
        >>> stream.forecast([0, 1]).round(1).tolist()
        [1.0, 0.0]
        """
        f = check_integer("feature", feature, 0, len(self._pool.mean) - 1)
        ahead = deepcopy(self, {id(self._listener): self._listener})
        ahead.step(np.full(len(self._pool.mean), np.nan), time_s)
        return ahead.latest_density(np.array(grid, np.float64, ndmin=1), f)

    @property
    def beliefs(self) -> Floats:
        """The probability that the latest tone repeated the one 1, 2, 3, ... tones before it."""
        return self._state.belief[: self._listener.longest_period].copy()

    @property
    def learned(self) -> dict[str, Any]:
        """What was learned in earlier trials, as the listener's ``learned`` takes it."""
        patterns = [
            {"cycle": np.where(np.isnan(cycle), np.array(None), cycle).tolist(), "count": count}
            for cycle, count in zip(self._store.cycles, self._store.counts.tolist(), strict=True)
        ]
        counts = self._state.lag_counts[: self._listener.longest_period]
        return {"lag_counts": counts.tolist(), "patterns": patterns}

    def trials(self, x: Floats, onsets_s: Floats, ends: Flags, *, is_full: bool) -> Outputs:
        """Hear whole trials of input that was checked. ``ends`` marks the last tone of each."""
        if not self._listener.store:
            return self._hear(x, onsets_s, ends, is_full=is_full)
        parts, cuts = [], np.flatnonzero(ends)[:-1] + 1
        for values, times_s in zip(np.split(x, cuts), np.split(onsets_s, cuts), strict=True):
            parts.append(self._hear(values, times_s, np.zeros(len(values), bool), is_full=is_full))
            self.end_trial()
        return Outputs._make(map(np.concatenate, zip(*parts, strict=True)))

    def latest_density(self, grid: Floats, f: int) -> Floats:
        """Give the prediction that a feature of the latest tone met, apart from outliers."""
        state, pool, lags = self._state, self._pool, len(self._state.belief)
        places = np.arange(len(state.weights))
        places[:lags] += 1  # the traces have moved back since
        weights = state.weights * state.known[f, places]

        def kernels(centres: Floats, sd: float) -> Floats:
            if self._constants.is_label[f]:
                return np.asarray(1.0 * (grid[:, None] == centres))
            squares = np.minimum(((grid[:, None] - centres) / sd) ** 2, 200)
            return np.asarray(np.exp(-squares / 2) / (sd * np.sqrt(2 * np.pi)))

        sigma = self._tables.sigma[f]
        new = kernels(pool.values[f], max(sigma, pool.spacing[f])) @ pool.weights[f]
        return np.asarray(
            kernels(state.values[f, places], sigma) @ weights + (1 - weights.sum()) * new
        )

    def _hear(self, x: Floats, onsets_s: Floats, ends: Flags, *, is_full: bool) -> Outputs:
        count = len(x) * is_full
        by_feature, by_time = np.empty((2, count, x.shape[1])), np.empty((2, count))
        probabilities = np.empty((2, len(x)))
        out = Outputs._make([*by_feature, by_time[0], *probabilities, by_time[1]])
        held = self._constants, self._pool, self._tables, self._patterns, self._state, self._work
        filtering.hear(x, onsets_s, ends, *held, out)
        if self._listener.store:
            self._latest = np.vstack([self._latest, x])[-2 * self._listener.longest_period :]
        return out

    def _lay_out_store(self) -> None:
        """Give each stored tone a place, after those of the lags."""
        listener, counts, first = self._listener, self._store.counts, len(self._state.traces)
        lengths = np.array([len(cycle) for cycle in self._store.cycles], np.int64)
        tones = np.vstack([self._latest[:0], *self._store.cycles]).T
        count, room = tones.shape[1], padded(tones.shape[1])
        strength, entry = allocate(2, room)
        strength[:count] = (listener.store_strength * counts / (counts + _HALF_STRENGTH)).repeat(
            lengths
        )
        entry[:count] = (listener.store_hazard * counts / (counts.sum() * lengths)).repeat(lengths)
        belief = allocate(room + WIDTH * bool(room))
        self._patterns = filtering.Patterns(np.append(0, lengths.cumsum()), strength, entry, belief)
        values, known, ratios = allocate(3, len(tones), first + room)
        values[:, first:][:, :count], known[:, first:][:, :count] = (
            np.nan_to_num(tones),
            ~np.isnan(tones),
        )
        weights = allocate(first + room if room else first - WIDTH)
        self._state = self._state._replace(values=values, known=known, weights=weights)
        self._work = self._work._replace(ratios=ratios)

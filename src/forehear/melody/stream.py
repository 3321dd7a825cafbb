"""A listener in mid-melody, for live use and for imagining melodies."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number
from forehear.core.steps import Steps

from .hearing import pitch_column, tuned
from .keys import KEY_NAMES
from .notes import PITCHES, Notes, notes_of
from .predicting import LAPSE, Predictor
from .rhythm import RATIOS, classes_of
from .weights import Weights

# A drawn note has one of these lengths, or ratios would lead to ever stranger ones.
_BEATS = np.array([1 / 4, 1 / 2, 3 / 4, 1, 3 / 2, 2, 3, 4])


@dataclass(frozen=True)
class Expectation:
    """What the listener made of one note.

    Attributes
    ----------
    surprisal, entropy
        Of the pitch, in bits.
    predicted
        The pitch that was likeliest, in MIDI numbers.
    ioi_surprisal, ioi_entropy
        Of the onset, in bits. They are NaN for the first two notes, and without times.
    key, key_probability
        The likeliest key after this note, and its probability.

    Examples
    --------
    >>> import forehear
    >>> forehear.MelodyListener().stream().step(60).predicted
    67.0
    """

    surprisal: float
    entropy: float
    predicted: float
    ioi_surprisal: float
    ioi_entropy: float
    key: str
    key_probability: float


class Stream:
    """Hear one note at a time, with the same numbers as `MelodyListener.listen` gives.

    `MelodyListener.stream` makes one. Give a time with every note, or with none.

    Examples
    --------
    >>> import forehear
    >>> stream = forehear.MelodyListener().stream()
    >>> [stream.step(pitch).key for pitch in (67, 71, 74, 72, 71, 69, 67)][-1]
    'G major'
    """

    def __init__(self, weights: Weights, memory: int, *, timing: bool) -> None:
        self.timing, self._predictor = timing, Predictor(weights, memory)
        self._kept = slice(-max(memory + 2, 100), None)
        self._notes: Notes | None = None
        self._tuning, self._time_s = np.zeros(3), np.nan

    def step(
        self, pitch: float, time_s: float | None = None, *, probe: bool = False
    ) -> Expectation:
        """Hear a note.

        Parameters
        ----------
        pitch
            Its MIDI number, which need not be whole.
        time_s
            Its onset, in seconds.
        probe
            Whether it is a probe, with silence after it.

        Returns
        -------
        Expectation
            Its surprisal, what was expected, and the key.

        Examples
        --------
        >>> import forehear
        >>> stream = forehear.MelodyListener().stream()
        >>> [stream.step(60, time_s).ioi_surprisal for time_s in (0, 0.5, 1)][-1] < 2
        True
        """
        gap, given = self._gap(time_s), np.array([check_number("pitch", pitch, 0, PITCHES - 1)])
        semitone, tuning = tuned(given, self._position, self._position, self._tuning)
        notes, heard = self._heard(self._predictor, semitone[0], gap, probe=probe)
        self._notes, self._time_s = notes.rows(self._kept), np.nan if time_s is None else time_s
        return Expectation(
            surprisal=float(heard["surprisal"]),
            entropy=float(heard["entropy"]),
            predicted=float(heard["likeliest"] + tuning.before[0]),
            ioi_surprisal=float(heard.get("ratio_surprisal", np.nan)),
            ioi_entropy=float(heard.get("ratio_entropy", np.nan)),
            key=KEY_NAMES[heard["key"]],
            key_probability=float(heard["key_probability"]),
        )

    def forecast(self, time_s: float | None = None, *, probe: bool = False) -> Floats:
        """Give the probability of each pitch for the next note, without hearing one.

        Parameters
        ----------
        time_s
            When that note begins, if the melody has times. It tells how long the last one was.
        probe
            Whether that note is a probe, with silence after it.

        Returns
        -------
        numpy.ndarray
            (128,), by MIDI number on the performer's tuning.

        Examples
        --------
        >>> import forehear
        >>> int(forehear.MelodyListener().stream().forecast().argmax())
        67
        """
        _, heard = self._heard(self._predictor.fork(), 0, self._gap(time_s), probe=probe)
        return np.asarray(heard["distribution"])

    def forecast_onset(self) -> dict[float, float]:
        """Give the probability of each ratio of the next gap between onsets to the last one.

        Returns
        -------
        dict
            From each of 15 ratios to its probability. It is empty until two timed notes are heard.

        Examples
        --------
        >>> import forehear
        >>> stream = forehear.MelodyListener().stream()
        >>> _ = [stream.step(60, time_s) for time_s in (0, 0.5, 1, 1.5)]
        >>> max(p := stream.forecast_onset(), key=p.get)
        1.0
        """
        if self._notes is None or np.isnan(self._notes.gap[-1]):
            return {}
        _, heard = self._heard(self._predictor.fork(), 0, 0.0, probe=False)
        return dict(zip(RATIOS.tolist(), heard["ratio_distribution"].tolist(), strict=True))

    @property
    def tuning_st(self) -> float:
        """How many semitones sharp the performer's tuning is now."""
        return float(self._tuning[-1])

    @property
    def _position(self) -> Any:
        return np.zeros(1, np.int64) if self._notes is None else self._notes.position[-1:] + 1

    def _gap(self, time_s: float | None) -> float:
        if time_s is not None:
            check_number("time_s", time_s, -np.inf)
        if self._notes is None or not self.timing:
            return np.nan
        if (time_s is None) != np.isnan(self._time_s):
            raise InputError("give a time with every note of a melody, or with none")
        if time_s is not None and time_s <= self._time_s:
            raise InputError(
                f"time_s must be after the last onset, {self._time_s:g}; got {time_s:g}"
            )
        return np.nan if time_s is None else float(np.log2(time_s - self._time_s))

    def _heard(
        self, predictor: Predictor, pitch: int, gap: float, *, probe: bool
    ) -> tuple[Notes, dict[str, Any]]:
        notes = notes_of(np.array([pitch]), np.array([gap]), self._position, after=self._notes)
        start, extras = len(notes.pitch) - 1, ("distribution", "ratio_distribution")
        heard = predictor.hear(notes, np.array([probe]), start=start, extras=extras)
        return notes, {name: values[0] for name, values in heard.items()}


def sampled(
    stream: Stream, count: int, opening: Steps | None, beat_s: float, rng: np.random.Generator
) -> Steps:
    """Continue an opening by ``count`` notes that are drawn from a new stream's predictions."""
    pitches, times_s = _notes_in(opening, beat_s) if opening else ([], [])
    for pitch, time_s in zip(pitches, times_s, strict=True):
        stream.step(pitch, time_s)
    tuning_st = stream.tuning_st
    for _ in range(count):
        times_s.append(times_s[-1] + _drawn_gap_s(stream, times_s, beat_s, rng) if times_s else 0.0)
        p = (stream.forecast(times_s[-1]) - bool(pitches) * LAPSE / PITCHES).clip(
            0
        )  # no wild notes
        pitches.append(
            float(np.clip(rng.choice(PITCHES, p=p / p.sum()) + tuning_st, 0, PITCHES - 1))
        )
        stream.step(pitches[-1], times_s[-1])
    durations_s = np.diff(times_s, append=times_s[-1] + 2 * beat_s)
    return Steps(pitches, "midi_pitch", time_s=times_s, duration_s=durations_s)


def _notes_in(opening: Steps, beat_s: float) -> tuple[list[float], list[float]]:
    if len(opening.rows_by_group) > 1:
        raise InputError("an opening is one melody, but these steps have several groups")
    pitches = opening.values[:, pitch_column(opening)]
    times_s = np.arange(len(opening)) * beat_s if opening.time_s is None else opening.time_s
    return pitches[~np.isnan(pitches)].tolist(), (times_s - times_s[0])[~np.isnan(pitches)].tolist()


def _drawn_gap_s(
    stream: Stream, times_s: list[float], beat_s: float, rng: np.random.Generator
) -> float:
    if not (by_ratio := stream.forecast_onset()):
        return beat_s
    lengths_s = _BEATS * beat_s
    pairs = np.column_stack(np.broadcast_arrays(times_s[-1] - times_s[-2], lengths_s))
    classes = classes_of(np.log2(pairs).ravel())[1::2]
    p = np.array([*by_ratio.values()])[classes] / np.bincount(classes)[classes]
    return float(rng.choice(lengths_s, p=p / p.sum()))

"""Pitch as a feature: for each frame, or for each note. It is tracked without looking ahead."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.sound import SoundSource
from forehear.core.units import hz_to_semitones, semitones_to_hz
from forehear.pitch.tracker import HOP_S, track

__all__ = ["by_frame", "midmeans", "notes", "voiced_hz"]

# Lengths are in the tracker's hops of 10 ms.
_SHORTEST_NOTE = 5
_SHORTEST_GAP = 3
_SETTLING = 8  # a note's attack, in which no other starts; and how long a step must last
_SMALLEST_STEP_ST = 0.65  # under a semitone, but more than vibrato keeps up for that long
_REMEMBERED = 100
_BRIEF = 14  # a piece shorter than this is a note only if it is steady, on a distinct pitch
_NEARBY = 4
_LEAP_ST, _SLIP_ERROR_ST = 6.0, 1.5


def voiced_hz(sound: SoundSource, **limits: float) -> Floats:
    """Track the pitch in each hop. It is NaN where the sound is unvoiced."""
    tracked = track(sound, causal=True, **limits)  # type: ignore[arg-type]
    return np.where(tracked.voicing.values > 0.5, tracked.f0_hz.values, np.nan)


def by_frame(hz: Floats, starts_s: Floats, ends_s: Floats) -> Floats:
    """Give the pitch of each frame from its hops, if at least half of them are voiced."""
    starts, stops = np.ceil(np.array([starts_s, ends_s]) / HOP_S - 1e-6).astype(np.int64)
    starts = starts.clip(0, len(hz) - 1)
    return midmeans(hz, starts, np.maximum(stops, starts + 1))


def midmeans(values: Floats, starts: Ints, stops: Ints) -> Floats:
    """Average the middle half of each stretch's values, if at least half are present.

    It resists a scoop or a wrong octave, and is steadier than the median under vibrato.
    """
    # This is `scipy.stats.trim_mean`, whose import would add a quarter of a second to every run.
    means = np.full(len(starts), np.nan)
    for n, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        stretch = values[start:stop]
        if len(present := np.sort(stretch[~np.isnan(stretch)])) >= max(len(stretch) / 2, 1):
            means[n] = present[len(present) // 4 : len(present) - len(present) // 4].mean()
    return means


def notes(hz: Floats, onsets_s: Floats) -> tuple[Ints, Ints, Floats]:
    """Find the hops at which notes start and stop, and each hop's pitch without octave slips.

    Notes are split at gaps, at onsets, and at steps that last.
    """
    pitch_st, voiced = hz_to_semitones(hz), np.flatnonzero(~np.isnan(hz))
    onsets, spans = set(np.rint(onsets_s / HOP_S).astype(int).tolist()), []
    for run in np.split(voiced, 1 + np.flatnonzero(np.diff(voiced) > _SHORTEST_GAP)):
        if len(run) >= _SHORTEST_NOTE:
            _mend_leaps(pitch_st, run, onsets)
            edges = list(_boundaries(pitch_st, run[0], run[-1] + 1, onsets))
            spans += list(pairwise(_without_scoops(pitch_st, edges)))
    starts, stops = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    return starts, stops, semitones_to_hz(pitch_st)


def _mend_leaps(pitch_st: Floats, run: Ints, onsets: set[int]) -> None:
    """Set right the wide leaps of the pitch within a ``run`` of voiced hops.

    A note that really leaps has an onset, which the tracker follows a little late. A brief stretch
    that is an octave from its neighbour, with no onset between them, is the tracker's slip.
    """
    pieces = np.split(run, 1 + np.flatnonzero(np.abs(np.diff(pitch_st[run])) > _LEAP_ST))
    for before, after in pairwise(pieces):
        leap_st = pitch_st[after[0]] - pitch_st[before[-1]]
        octaves_st, brief = 12 * np.round(leap_st / 12), min(before, after, key=len)
        if near := onsets.intersection(range(before[-1] - _NEARBY, after[0] + _NEARBY)):
            pitch_st[before[before >= max(near)]] = pitch_st[after[0]]
        elif len(brief) < _BRIEF and abs(leap_st - octaves_st) < _SLIP_ERROR_ST:
            pitch_st[brief] += octaves_st if brief is before else -octaves_st


def _boundaries(pitch_st: Floats, start: int, stop: int, onsets: set[int]) -> Iterator[int]:
    yield start
    for hop in range(start, stop - _SHORTEST_NOTE):
        if hop - start < _SETTLING:
            continue
        so_far = np.nanmedian(pitch_st[max(start, hop - _REMEMBERED) : hop])
        ahead = pitch_st[hop : min(hop + _SETTLING, stop)] - so_far
        has_stepped = (ahead > _SMALLEST_STEP_ST).all() or (ahead < -_SMALLEST_STEP_ST).all()
        if hop in onsets:
            yield (start := hop)
        elif has_stepped and len(ahead) == _SETTLING:
            # Vibrato can hide a step for half a cycle, so look back for where it fits best.
            back = pitch_st[start + _SHORTEST_NOTE : hop][::-1] - so_far
            gains = np.nan_to_num(np.sign(ahead[0]) * back - max(np.abs(ahead).min() / 2, 0.5))
            start = hop - int(np.cumsum(np.append(0, gains)).argmax())
            yield start
    yield stop


def _without_scoops(pitch_st: Floats, edges: list[int]) -> list[int]:
    """Join each brief piece that is not a note to the neighbour that is nearer in pitch."""
    n = 0
    while n < len(edges) - 1 and len(edges) > 2:
        near = [pitch_st[a:b] for a, b in pairwise(edges[max(n - 1, 0) : n + 3])]
        piece = pitch_st[edges[n] : edges[n + 1]]
        steps = [abs(np.nanmedian(each) - np.nanmedian(piece)) for each in (near[0], near[-1])]
        before, after = steps[0] if n else np.inf, steps[1] if n < len(edges) - 2 else np.inf
        spread = np.ptp(np.nanquantile(piece, [0.2, 0.8]))
        if len(piece) < _BRIEF and (
            spread > _SMALLEST_STEP_ST / 2 or min(before, after) < _SMALLEST_STEP_ST
        ):
            del edges[n if before < after else n + 1]
        else:
            n += 1
    return edges

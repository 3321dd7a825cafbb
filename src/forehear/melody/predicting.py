"""From notes to the distribution of each next pitch and onset, a block of notes at a time."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from forehear.core.arrays import Flags, Floats, Ints

from . import context, linear, networks, rhythm
from .context import FEATURES, LAYOUT, SHIPPED_FEATURE, Context, Memory
from .keys import KEYS, by_tonic
from .linear import Design
from .notes import CANDIDATES, LONGEST, PITCHES, REACH, UNKNOWN_LENGTH, Notes
from .weights import Weights

TERMS = ("interval", "degree", "key", "range", "repetition")
LAPSE = 0.0005  # the share of probability that is spread evenly over all pitches, or all ratios
_KEY_SHARE = 1 / 9  # the networks and the log-linear model share the rest of the mixture equally
_TERM_OF_TABLE = {
    **dict.fromkeys(["interval", "interval_by_previous", "interval_by_length"], "interval"),
    **dict.fromkeys(
        ["interval_by_degree", "degree_by_length", "interval_by_pitch_class"], "degree"
    ),
    "pitch": "range",
}
_BLOCK = 256  # notes whose features stay in the processor's cache


class Predictor:
    """A listener's weights, with what it remembers of the melody that it is hearing."""

    def __init__(self, weights: Weights, memory: int) -> None:
        self._weights, self._networks = weights, (weights.base or weights).networks
        self._memory = Memory.empty(memory)
        self._rhythms = np.zeros((memory + 1, rhythm.MATCHES))
        self._state = np.zeros(
            (len(self._networks.gates) if self._networks else 0, networks.HIDDEN)
        )

    def fork(self) -> "Predictor":
        """Copy the state, so that the copy can hear a note that may not come."""
        return deepcopy(self, {id(each): each for each in (self._weights, self._networks)})

    def hear(
        self, notes: Notes, is_probe: Flags, *, start: int = 0, extras: Collection[str] = ()
    ) -> dict[str, Any]:
        """Hear the notes from ``start`` on. ``is_probe`` and the outputs have a row for each."""
        coming, size, outputs = np.where(is_probe, LONGEST, UNKNOWN_LENGTH), len(is_probe), {}
        for first in range(0, size, _BLOCK):
            block = slice(first, min(first + _BLOCK, size))
            rows = slice(start + block.start, start + block.stop)
            heard = self._pitches(notes, rows, coming[block], extras) | self._onsets(notes, rows)
            for name, values in heard.items():
                if name not in ("distribution", "keys", "ratio_distribution") or name in extras:
                    if name not in outputs:
                        outputs[name] = np.empty((size, *values.shape[1:]), values.dtype)
                    outputs[name][block] = values
        return outputs

    def design_for_adapting(self, notes: Notes) -> Design:
        """Describe whole melodies, with this listener's prediction as one more feature."""
        rows = slice(0, len(notes.pitch))
        known = context.context_of(notes, rows, self._weights.keys, self._memory)
        for first in range(0, rows.stop, _BLOCK):
            block = slice(first, min(first + _BLOCK, rows.stop))
            part = Context(*(each[block] for each in known))  # type: ignore[arg-type]
            design = context.design_of(notes, block, part)
            outputs = self._outputs(notes, block, part, np.full(len(part.beliefs), UNKNOWN_LENGTH))
            _offer(design, np.log(_intervals(self._weights, design, part, outputs)))
        return context.design_of(notes, rows, known)

    def _outputs(self, notes: Notes, rows: slice, known: Context, coming: Ints) -> Floats:
        if not self._networks:
            return np.empty((0, len(coming), networks.OUTPUTS))
        return networks.outputs_of(self._networks, notes, rows, known, coming, self._state)

    def _pitches(
        self, notes: Notes, rows: slice, coming: Ints, extras: Collection[str]
    ) -> dict[str, Any]:
        weights, pitch = self._weights, notes.pitch[rows]
        known = context.context_of(notes, rows, weights.keys, self._memory)
        design = context.design_of(notes, rows, known)
        outputs = self._outputs(notes, rows, known, coming)
        by_interval = _intervals(weights, design, known, outputs)
        p = _over_pitches(by_interval, context.previous(notes.pitch, rows))
        p[notes.position[rows] == 0] = weights.first_note
        keys = by_tonic(known.beliefs_after, pitch)
        heard = _scored(p, pitch) | {"distribution": p, "keys": keys}
        heard |= {"key": keys.argmax(axis=1), "key_probability": keys.max(axis=1)}
        if "terms" in extras:
            rest = heard["surprisal"] - heard["entropy"]
            for term in TERMS:
                score = _term(term, weights, design, outputs)
                drop = np.vecdot(by_interval, score) - score[np.arange(len(p)), design.target]
                heard[f"{term}_term"] = np.where(design.target < 0, 0, drop / np.log(2))
                rest = rest - heard[f"{term}_term"]
            heard["other_term"] = rest
        return heard

    def _onsets(self, notes: Notes, rows: slice) -> dict[str, Any]:
        if self._weights.rhythm is None:
            return {}
        design = rhythm.design_of(notes, rows, self._rhythms)
        p = linear.softmax(linear.scores(design, self._weights.rhythm), rhythm.CLASSES)
        p = np.where(design.target[:, None] < 0, np.nan, (1 - LAPSE) * p + LAPSE / rhythm.CLASSES)
        heard = _scored(p, design.target)
        heard["likeliest"] = np.where(design.target < 0, np.nan, rhythm.RATIOS[heard["likeliest"]])
        return {f"ratio_{name}": each for name, each in (heard | {"distribution": p}).items()}


def _intervals(weights: Weights, design: Design, known: Context, outputs: Floats) -> Floats:
    """Give the probability of each interval: (note, candidate)."""
    if weights.base:
        _offer(design, np.log(_intervals(weights.base, design, known, outputs)))
    p = linear.softmax(linear.scores(design, weights.pitch), CANDIDATES)
    if not weights.networks:
        return p
    p = p + linear.softmax(networks.scores(design, outputs), CANDIDATES).sum(axis=0)
    return np.asarray((1 - _KEY_SHARE) / (len(outputs) + 1) * p + _KEY_SHARE * known.by_key)


def _offer(design: Design, shipped_score: Floats) -> None:
    design.features[:, SHIPPED_FEATURE, :CANDIDATES] = shipped_score / 3


def _term(term: str, weights: Weights, design: Design, outputs: Floats) -> Floats:
    """Score the candidates by one term alone, averaged over the parts of any mixture."""
    if weights.base:
        _offer(design, _term(term, weights.base, design, outputs))
    is_kept = np.array([each[0] == term for each in FEATURES.values()])
    masked = weights.pitch.copy()
    for name, table in LAYOUT.tables(masked).items():
        table *= _TERM_OF_TABLE[name] == term if name in _TERM_OF_TABLE else np.append(is_kept, 1)
    score = linear.scores(design, masked)
    if weights.networks:
        is_kept = np.append(
            np.repeat([term == "interval", term == "degree"], [CANDIDATES, KEYS]), is_kept
        )
        score += networks.scores(design, outputs * is_kept).sum(axis=0)
        score *= (1 - _KEY_SHARE) / (len(outputs) + 1)
        score += (term == "key") * _KEY_SHARE * 3 * design.features[:, context.KEY_FEATURE]
    return score[:, :CANDIDATES]


def _over_pitches(by_interval: Floats, last_pitch: Ints) -> Floats:
    """Place each distribution on MIDI's pitches, and make none of those impossible."""
    wide = np.zeros((len(last_pitch), PITCHES + 2 * REACH))
    windows = sliding_window_view(wide, CANDIDATES, axis=1, writeable=True)
    windows[np.arange(len(wide)), last_pitch] = by_interval
    inside = wide[:, REACH:-REACH]
    p: Floats = inside * ((1 - LAPSE) / inside.sum(axis=1, keepdims=True))
    p += LAPSE / PITCHES
    return p


def _scored(p: Floats, heard: Ints) -> dict[str, Any]:
    log_p = np.log2(p)
    surprisal = -log_p[np.arange(len(p)), heard]
    return {"surprisal": surprisal, "entropy": -np.vecdot(p, log_p), "likeliest": p.argmax(axis=1)}

"""Learning from a corpus, from nothing or as a correction to the shipped listener."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError

from . import context, linear, rhythm
from .context import KEY_FEATURE, LAYOUT, SHIPPED_FEATURE, Memory
from .keys import fit_keys
from .linear import Design, Schedule
from .memory import USUAL_MEMORY
from .notes import PITCHES, Notes, joined, notes_of, openings, without_timing
from .predicting import Predictor
from .weights import Weights

MOST_NOTES = 1_000_000  # each takes about 6 kB while it is learned from
UNTIMED_SHARE = 0.2  # of a timed corpus, so that the listener can also hear melodies without times
_BELL = np.exp(-(((np.arange(PITCHES) - 67) / 5) ** 2) / 2) + 1e-4
FIRST_NOTE = _BELL / _BELL.sum()
_FIRST_NOTE_COUNT = 6
_FROM_NOTHING = Schedule(epochs=8, rate=0.03, decay=0.3, batch=12, precision=1.0)
_ADAPTING = _FROM_NOTHING._replace(precision=10.0)
# A few melodies can teach much if their style is foreign, and do harm if it is not. So for fewer
# notes than this, cross-validation chooses how strongly the weights are held to the shipped ones.
_FEW_NOTES, _PRECISIONS, _INNER_FOLDS = 4000, (300.0, 30.0, 3.0), 3
_UNSTEADINESS = 0.1  # the greatest SD of a simulated performer's gaps, in octaves


class Corpus:
    """Melodies to learn from, in whole or in part. With a ``base``, that is what is adapted."""

    def __init__(self, notes: Notes, base: Weights | None, rng: np.random.Generator) -> None:
        if len(notes.pitch) > MOST_NOTES:
            raise InputError(f"a corpus may have {MOST_NOTES:,} notes; got {len(notes.pitch):,}")
        self.notes, self.openings, self._base, self._rng = notes, openings(notes), base, rng
        self.is_timed = not np.isnan(notes.gap).all()
        self._spans = np.column_stack([notes.starts, notes.stops])
        self._stripped = without_timing(notes, rng.random(len(self._spans)) < UNTIMED_SHARE)

    def rows(self, melodies: Flags) -> Flags:
        """Mark the notes of those melodies that are marked."""
        return np.repeat(melodies, np.diff(self._spans)[:, 0])

    def folds(self, count: int) -> Ints:
        """Deal the melodies into folds at random. Those that open alike share a fold."""
        distinct, family = np.unique(self.openings, return_inverse=True)
        if len(distinct) < count:
            raise InputError(
                f"{count} folds need at least {count} melodies that open differently; "
                f"there are {len(distinct)}"
            )
        return np.asarray(self._rng.permutation(len(distinct))[family] % count)

    def held_out(self, folds: Ints) -> Iterator[tuple[Flags, Weights]]:
        """Yield the melodies of each fold, with weights that were learned from all the others."""
        return ((folds == fold, self.learn(folds != fold)) for fold in np.unique(folds))

    def learn(self, melodies: Flags | None = None) -> Weights:
        """Learn from the melodies that are marked, or from all."""
        chosen = np.ones(len(self._spans), bool) if melodies is None else melodies
        start, rates = np.zeros(LAYOUT.size), np.ones(LAYOUT.size)
        LAYOUT.tables(rates)["interval_by_pitch_class"][:] = 0.3
        if self._base:
            keys, design, spans = self._base.keys, self._adapting, self._spans[chosen]
            start[SHIPPED_FEATURE] = 3.0
        else:
            notes = self._stripped.rows(self.rows(chosen))
            keys = fit_keys(notes, notes.next_length_class, np.ones(chosen.sum(), bool))
            rows = slice(0, len(notes.pitch))
            known = context.context_of(notes, rows, keys, Memory.empty(USUAL_MEMORY))
            design = context.design_of(notes, rows, known)
            spans = np.column_stack([notes.starts, notes.stops])
            start[KEY_FEATURE] = 2.5
        first = np.bincount(self.notes.pitch[self._spans[chosen, 0]], minlength=PITCHES)
        return Weights(
            first_note=(first + _FIRST_NOTE_COUNT * FIRST_NOTE) / (first.sum() + _FIRST_NOTE_COUNT),
            keys=keys,
            pitch=self._fit(design, spans[None], start, rates),
            rhythm=self.learn_rhythm(chosen) if self.is_timed else None,
            openings=self.openings[chosen],
            base=self._base,
        )

    def learn_rhythm(self, melodies: Flags, schedule: Schedule | None = None) -> Floats:
        """Learn from these melodies both as they are, and as an unsteady performer plays them."""
        spans = np.stack([self._spans[melodies] + n for n in (0, len(self.notes.pitch))])
        start = self._base.rhythm if self._base else None
        start = np.zeros(rhythm.LAYOUT.size) if start is None else start
        return self._fit(self._rhythms, spans, start, 1.0, schedule)

    def _fit(
        self,
        design: Design,
        spans: Ints,
        start: Floats,
        rates: Floats | float,
        schedule: Schedule | None = None,
    ) -> Floats:
        """Fit weights to ``spans``, which are (version of a melody, melody, first row and stop)."""
        usual = schedule or (_ADAPTING if self._base else _FROM_NOTHING)
        inner = np.arange(spans.shape[1]) % _INNER_FOLDS

        def fit(chosen: Ints, precision: float) -> Floats:
            schedule = usual._replace(precision=precision)
            return linear.fit(design, chosen.reshape(-1, 2), start, schedule, self._rng, rates)

        def held_out_loss(precision: float) -> float:
            return sum(
                linear.loss(design, spans[0, inner == n], fit(spans[:, inner != n], precision))
                for n in np.unique(inner)
            )

        if not self._base or np.diff(spans[0]).sum() >= _FEW_NOTES:
            return fit(spans, usual.precision)
        return fit(spans, min(_PRECISIONS, key=held_out_loss) if inner.any() else _PRECISIONS[0])

    @cached_property
    def _adapting(self) -> Design:
        assert self._base
        predictor = Predictor(self._base, USUAL_MEMORY)
        return predictor.design_for_adapting(self._stripped)

    @cached_property
    def _rhythms(self) -> Design:
        notes, rng = self.notes, self._rng
        spread = np.repeat(
            rng.uniform(0, _UNSTEADINESS, len(self._spans)), np.diff(self._spans)[:, 0]
        )
        played = notes_of(notes.pitch, notes.gap + rng.normal(0, spread), notes.position)
        both, matches = joined([notes, played]), np.zeros((USUAL_MEMORY + 1, rhythm.MATCHES))
        return rhythm.design_of(both, slice(0, len(both.pitch)), matches)

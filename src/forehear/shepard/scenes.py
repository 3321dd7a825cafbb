"""A sequence of chords, as the two accounts of Shepard tones hear it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_number

TONE_S = 0.125
GAP_S = 0.5
BETWEEN_PAIRS_S = 1.375  # of silence, so that a run has a pair every 1.75 s
_CIRCLE_OCTAVES, _CENTRE_HZ = 8, 960
_MOST_COMPONENTS = 500
_SHORTEST_S = 1e-4


@dataclass(frozen=True, eq=False)
class Scene:
    """A sequence of chords, for a `ShepardListener` or a `ShiftNetwork` to hear.

    Parameters
    ----------
    chords
        Two or more chords, each as the frequencies of its components in hertz.
    onsets_s : (chord,)
        When each chord starts.
    durations_s : (chord,) or float
        How long each lasts.
    circle
        If given, frequencies this many octaves apart are the same. A Shepard tone then has no
        lowest or highest component, whose movement would give the direction away.

    References
    ----------
    Adam (2018), sections 4.2.1 and 4.3.2.

    Examples
    --------
    >>> scene = Scene([[256, 512], [1024]], onsets_s=[0, 0.25], durations_s=0.125)
    >>> scene.octaves.tolist()
    [8.0, 9.0, 10.0]
    """

    chords: Sequence[Floats]
    onsets_s: Floats
    durations_s: Floats
    circle: float | None = None
    # Every component in turn, and where each chord begins among them.
    octaves: Floats = field(init=False, repr=False)
    starts: Ints = field(init=False, repr=False)

    def __post_init__(self) -> None:
        chords = [np.array(chord, dtype=np.float64, ndmin=1) for chord in self.chords]
        fits = (chord.ndim == 1 and 0 < len(chord) <= _MOST_COMPONENTS for chord in chords)
        if len(chords) < 2 or not all(fits):
            raise InputError(
                f"a scene needs two or more chords, of 1 to {_MOST_COMPONENTS} components"
            )
        if not (np.isfinite(every := np.concatenate(chords)) & (every > 0)).all():
            raise InputError("every frequency must be a number above 0")
        onsets_s, durations_s = (
            np.array(x, dtype=np.float64, ndmin=1) for x in (self.onsets_s, self.durations_s)
        )
        # The kernel has no room for the tracks that NaN would start.
        if not (np.isfinite(onsets_s).all() and np.isfinite(durations_s).all()):
            raise InputError("every onset and duration must be a finite number")
        if len(onsets_s) != len(chords) or not (np.diff(onsets_s) >= 0).all():
            raise InputError("each chord needs an onset, and they must be in order")
        if len(durations_s) not in (1, len(chords)) or durations_s.min() < _SHORTEST_S:
            raise InputError(
                f"give one duration of {_SHORTEST_S:g} s or more, or one for each chord"
            )
        if self.circle is not None:
            check_number("circle", self.circle, 0.1)
        vars(self).update(
            chords=chords,
            onsets_s=onsets_s,
            durations_s=np.resize(durations_s, len(chords)),
            octaves=np.log2(every),
            starts=np.cumsum([0, *map(len, chords)]),
        )

    @classmethod
    def shepard(
        cls,
        bases_hz: ArrayLike,
        onsets_s: ArrayLike,
        durations_s: ArrayLike = TONE_S,
        spacing_oct: float = 1,
    ) -> Self:
        """Build a scene of Shepard tones, on a circle of about eight octaves.

        Parameters
        ----------
        bases_hz : (chord,)
            The frequency of any one component of each tone.
        onsets_s, durations_s : (chord,)
            When each tone starts, and how long it lasts. One duration serves for all.
        spacing_oct
            The distance between components. The circle is a whole number of these.

        Returns
        -------
        Scene
            A chord for each tone.
        """
        count = round(_CIRCLE_OCTAVES / check_number("spacing_oct", spacing_oct, 0.05, 4))
        with np.errstate(divide="ignore", invalid="ignore"):
            phases = np.log2(np.ravel(bases_hz) / _CENTRE_HZ)[:, None] % spacing_oct
        chords = _CENTRE_HZ * np.exp2(phases + spacing_oct * (np.arange(count) - count / 2))
        return cls(list(chords), np.asarray(onsets_s), np.asarray(durations_s), count * spacing_oct)

    @classmethod
    def of_trial(cls, trial: Mapping[str, Any]) -> Self:
        """Build the scene of one trial of a Shepard paradigm: a context, a gap, and the pair.

        Parameters
        ----------
        trial
            A row of the design of `forehear.stimuli.Shepard`, or of one of its variants.

        Returns
        -------
        Scene
            The chords. The last shift is the one that listeners judge.
        """
        is_random = "t1_components_hz" in trial
        if is_random:
            first, second = trial["t1_components_hz"], trial["t2_components_hz"]
            tones = [*np.reshape(trial["context_components_hz"], (-1, len(first))), first, second]
        else:
            tones = [*trial.get("context_hz", ()), trial["t1_hz"], trial["t2_hz"]]
        tone_s, context = trial.get("tone_s", TONE_S), len(tones) - 2
        durations_s = np.array([trial.get("context_s", tone_s)] * context + [tone_s] * 2)
        steps_s = durations_s + trial.get("silence_s", TONE_S)
        if context:
            steps_s[context - 1] = durations_s[0] + trial.get("gap_s", GAP_S)
        onsets_s = steps_s.cumsum() - steps_s
        if is_random:
            return cls(tones, onsets_s, durations_s, trial.get("octaves", _CIRCLE_OCTAVES))
        return cls.shepard(tones, onsets_s, durations_s, trial.get("spacing_oct", 1))

    @classmethod
    def of_run(cls, pairs: Sequence[Mapping[str, Any]]) -> Self:
        """Join a run of pairs into one scene, so that each pair is context for the later ones.

        Parameters
        ----------
        pairs
            Rows of the paradigm ``shepard-hysteresis``, in the order heard. Each has ``t1_hz`` and
            ``t2_hz``, and may have ``tone_s``, ``silence_s`` and ``spacing_oct``. ``gap_s`` is the
            silence before a pair, and is 1.375 s unless given.

        Returns
        -------
        Scene
            Two chords for each pair. Its last shift is the one within the last pair.

        Examples
        --------
        >>> run = [{"t1_hz": 440, "t2_hz": 466}, {"t1_hz": 494, "t2_hz": 440}]
        >>> Scene.of_run(run).onsets_s.tolist()
        [0.0, 0.25, 1.75, 2.0]
        """
        spacings = {pair.get("spacing_oct", 1) for pair in pairs}
        if len(spacings) != 1:
            raise InputError("a run needs one or more pairs, all with the same spacing_oct")
        tones = [(pair["t1_hz"], pair["t2_hz"]) for pair in pairs]
        durations_s = np.repeat([pair.get("tone_s", TONE_S) for pair in pairs], 2)
        before_s = np.ravel(
            [(pair.get("gap_s", BETWEEN_PAIRS_S), pair.get("silence_s", TONE_S)) for pair in pairs]
        )
        onsets_s = np.append(0, np.cumsum(durations_s[:-1] + before_s[1:]))
        return cls.shepard(tones, onsets_s, durations_s, spacings.pop())

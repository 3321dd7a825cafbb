"""The network of direction-selective units, which is the rival of the tracking listener."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from scipy.special import ndtr

from forehear.core.arrays import Floats
from forehear.core.errors import InputError
from forehear.core.lapses import with_lapses
from forehear.core.parallel import parallel_map
from forehear.core.settings import About, Free, Lapse, Settings

from . import dynamics
from .scenes import Scene

_MARGIN_OCTAVES = 2  # beside chords that lie on no circle; no inhibition to speak of crosses it
_SHORTEST_RING_OCTAVES, _LONGEST_RING_OCTAVES = 0.04, 40
_MOST_CHORDS = 2000
_LONGEST_SOUND_S, _LONGEST_SCENE_S = 600, 10**6
_DECIMALS = 9  # of an octave, so that transposed scenes are seen to be the same


@dataclass(frozen=True, kw_only=True)
class ShiftNetwork(Settings):
    """A network that hears which way a chord steps, by inhibition that is one-sided in frequency.

    This is a reconstruction of the network of Huang, Englitz, Shamma and Rinzel (2015), and has not
    been checked against their paper. Adam (2018) gives its structure and the decay of 2 s. Treat
    the equations and all other values as ours.

    One row of units is inhibited from higher frequencies, and so prefers steps up. Another prefers
    steps down. Inhibition grows stronger where it has lately been active, so earlier tones decide
    which way an ambiguous pair steps.

    Parameters
    ----------
    decay_s
        The time constant with which the facilitation of inhibition fades.
    facilitation
        Fully facilitated inhibition is 1 + ``facilitation`` times as strong.
    decision_noise, lapse
        The network itself has no noise. The answer is "up" if its percept, which lies from -1 to 1,
        is positive once Gaussian noise of this SD is added. A share ``lapse`` are guesses.

    References
    ----------
    Adam (2018), section 4.2.3.2.

    Examples
    --------
    >>> after_context = Scene.shepard([554, 440, 622], onsets_s=[0, 0.625, 0.875])
    >>> bool(ShiftNetwork().probability([after_context])[0] > 0.9)
    True
    """

    kind: ClassVar[str] = "shift-network"

    decay_s: Annotated[
        float,
        About("The network's time constant of facilitation.", 0.01, 1e6, unit="s"),
        Free(0.5, 64, scale="log", cells=8, optional=True),
    ] = 2.0
    facilitation: Annotated[
        float,
        About("How much the network's inhibition can grow.", 0, 20),
        Free(0, 8, scale="sqrt", cells=8, optional=True),
    ] = 2.0
    decision_noise: Annotated[
        float,
        About("The SD of the noise in the network's percept.", 1e-6, 100),
        Free(0.005, 2, scale="log", cells=28, typical=(0.05, 0.2)),
    ] = 0.1
    lapse: Annotated[Lapse, Free(0, 0.3, scale="sqrt", cells=8, typical=(0.02, 0.02))] = 0.0

    def probability(self, scenes: Iterable[Scene], *, jobs: int | None = None) -> Floats:
        """Compute the probability of hearing each scene's last shift as "up".

        Parameters
        ----------
        scenes
            The scenes, each of which is heard from rest.
        jobs
            How many cores to use; by default, all.

        Returns
        -------
        (scene,)
            The probability, guesses included.
        """
        heard = parallel_map(self.shifts, list(scenes), jobs=jobs)
        return self.probability_of_up(np.array([shifts[-1] for shifts in heard]))

    def probability_of_up(self, shifts: Floats) -> Floats:
        """Apply the decision rule to the network's percepts.

        Parameters
        ----------
        shifts
            The percepts, as `shifts` gives them, in any shape.

        Returns
        -------
        array
            For each, the probability of answering "up", guesses included.

        Examples
        --------
        >>> ShiftNetwork().probability_of_up(np.array([-0.1, 0, 0.1])).round(2).tolist()
        [0.16, 0.5, 0.84]
        """
        return with_lapses(ndtr(shifts / self.decision_noise), self.lapse)

    def shifts(self, scene: Scene) -> Floats:
        """Compute the network's percept of the shift onto each chord of a scene.

        Parameters
        ----------
        scene
            Up to 2,000 chords, which sound for up to 600 s in all. Times are rounded to 1 ms.

        Returns
        -------
        (chord - 1,)
            For each chord after the first, (U - V) / (U + V), from -1 (down) to 1 (up). U and V are
            the summed rates, during that chord, of the units that prefer up and that prefer down.

        Examples
        --------
        >>> up_and_back = Scene.shepard([440, 494, 440], onsets_s=[0, 0.175, 0.35])
        >>> np.sign(ShiftNetwork().shifts(up_and_back)).tolist()
        [1.0, -1.0]
        """
        if (
            len(scene.chords) > _MOST_CHORDS
            or scene.durations_s.sum() > _LONGEST_SOUND_S
            or np.ptp(scene.onsets_s) > _LONGEST_SCENE_S
        ):
            raise InputError(
                f"the network hears up to {_MOST_CHORDS:,} chords, which sound for up to "
                f"{_LONGEST_SOUND_S} s in all, over {_LONGEST_SCENE_S:,} s; split the scene"
            )
        starts = np.rint((scene.onsets_s - scene.onsets_s[0]) / dynamics.STEP_S).astype(np.int64)
        steps = np.rint(scene.durations_s / dynamics.STEP_S).astype(np.int64).clip(1)
        timing = tuple(starts.tolist()), tuple((starts + steps).tolist())
        return _heard(*_on_a_ring(scene), *timing, self.decay_s, self.facilitation)[1:].copy()


def _on_a_ring(scene: Scene) -> tuple[tuple[tuple[float, ...], ...], float]:
    """Give each chord's places on a ring, from the scene's first component, and the ring's length.

    Shepard tones repeat along frequency, so their ring is one spacing long and has one component.
    """
    ring = float(scene.circle or np.ptp(scene.octaves) + 2 * _MARGIN_OCTAVES)
    if ring > _LONGEST_RING_OCTAVES:
        raise InputError(
            f"the network spans up to {_LONGEST_RING_OCTAVES} octaves, but would need {ring:.0f}"
        )
    chords = np.split(scene.octaves - scene.octaves[0], scene.starts[1:-1])
    if scene.circle and len({len(chord) for chord in chords}) == 1:
        spacing = ring / len(chords[0])
        is_even = np.allclose(np.diff(np.sort(chords)), spacing, rtol=0, atol=1e-9)
        if is_even and spacing >= _SHORTEST_RING_OCTAVES:
            chords, ring = [chord[:1] for chord in chords], spacing
    return tuple(tuple((chord % ring).round(_DECIMALS).tolist()) for chord in chords), ring


@lru_cache(maxsize=20_000)
def _heard(
    chords: tuple[tuple[float, ...], ...],
    ring: float,
    starts: tuple[int, ...],
    stops: tuple[int, ...],
    decay_s: float,
    facilitation: float,
) -> Floats:
    """Integrate a scene only once, however many decision rules or listeners are tried on it."""
    places = [np.array(chord) for chord in chords]
    return dynamics.shifts(places, np.array(starts), np.array(stops), ring, decay_s, facilitation)

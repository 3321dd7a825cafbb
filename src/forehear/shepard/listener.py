"""The listener who tracks spectral components."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
import xarray as xr
from scipy.special import expit

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_integer
from forehear.core.lapses import with_lapses
from forehear.core.parallel import parallel_map
from forehear.core.results import result_attributes
from forehear.core.rng import Seed, generator
from forehear.core.settings import About, Free, Lapse, Settings

from . import filtering
from .scenes import Scene

_SAMPLES_PER_JOB = 2000
_MOST_SHARES = 50_000_000
_NO_HISTORY = np.empty((0, 0, 0))


@dataclass(frozen=True, kw_only=True)
class ShepardListener(Settings):
    """A listener who binds components into tracks, and hears the sum of the steps within tracks.

    Parameters
    ----------
    sigma_sens, duration_exponent
        The SD of a component's percept, in octaves, is sigma_sens (0.125 s / duration)^exponent.
    sigma_track
        The SD that is expected of components about their track.
    gamma, memory_noise
        The drift that is expected of a track, and the drift that its memory really undergoes, each
        in octaves per root second.
    birth, lifetime_s
        A component starts a new track where the tracks' mean density, per octave, is below
        ``birth``. A track ends when it has had no component for ``lifetime_s``.
    infers_width
        Whether each track learns its own SD, from sigma_track, which is worth two tones.
    softness, lapse
        The answer "up" has the probability logistic(shift / softness), apart from the share
        ``lapse`` of answers that are guesses.

    References
    ----------
    Adam (2018), section 4.3.2 and appendix B.

    Examples
    --------
    >>> after_context = Scene.shepard([523, 440, 622], onsets_s=[0, 0.625, 0.875])
    >>> bool(ShepardListener().probability([after_context])[0] > 0.5)
    True
    """

    kind: ClassVar[str] = "shepard"

    sigma_sens: Annotated[
        float,
        About("The SD of a component's percept.", 0, 10, unit="octaves"),
        Free(0.02, 0.8, scale="log", cells=28, typical=(0.08, 0.25)),
    ] = 0.15
    duration_exponent: Annotated[float, About("How that SD falls with duration.", 0, 10)] = 0.5
    sigma_track: Annotated[
        float,
        About("The width of a track.", 0.001, 10, unit="octaves"),
        Free(0.03, 1, scale="log", cells=10, optional=True),
    ] = 0.16
    gamma: Annotated[
        float,
        About("The drift expected of a track, per root second.", 0, 10, unit="octaves"),
        Free(0, 1, scale="sqrt", cells=8, optional=True),
    ] = 0.0
    memory_noise: Annotated[
        float, About("The drift of its memory, per root second.", 0, 10, unit="octaves")
    ] = 0.0
    birth: Annotated[float, About("The density below which a new track starts.", 0, 10)] = 0.0
    lifetime_s: Annotated[float | None, About("How long an idle track lasts.", 0, unit="s")] = None
    infers_width: Annotated[bool, About("Whether each track learns its own width.")] = False
    softness: Annotated[float, About("Blurs the decision.", 1e-9, unit="octaves")] = 0.02
    lapse: Annotated[Lapse, Free(0, 0.3, scale="sqrt", cells=8, typical=(0.02, 0.02))] = 0.0

    def probability(
        self,
        scenes: Iterable[Scene],
        *,
        hearings: int = 200,
        rng: Seed = 0,
        jobs: int | None = None,
    ) -> Floats:
        """Estimate the probability of hearing each scene's last shift as "up", by Monte Carlo.

        Parameters
        ----------
        scenes
            The scenes, each of which is heard afresh.
        hearings
            The number of noisy samples of each scene.
        rng
            A seed or a NumPy generator. A seed gives the same noise at any settings, so that the
            result varies smoothly with them.
        jobs
            How many cores to use; by default, all.

        Returns
        -------
        (scene,)
            The probability, guesses included.
        """
        given, count = list(scenes), check_integer("hearings", hearings, 1, 10**7)
        seeds = generator(rng).integers(2**31, size=len(given)).tolist()
        per_job = math.ceil(_SAMPLES_PER_JOB / count)

        def hear(start: int) -> Floats:
            pairs = zip(given[start : start + per_job], seeds[start : start + per_job], strict=True)
            shifts = np.array([self._run(scene, seed, count, 1)[0] for scene, seed in pairs])
            return np.asarray(self.probability_of_up(shifts).mean(axis=(1, 2)))

        return np.concatenate([[], *parallel_map(hear, range(0, len(given), per_job), jobs=jobs)])

    def probability_of_up(self, shifts: Floats) -> Floats:
        """Apply the decision rule to shifts that have been heard.

        Parameters
        ----------
        shifts
            In octaves, as `shifts` gives them; positive is up.

        Returns
        -------
        array
            For each shift, the probability of answering "up", guesses included.

        Examples
        --------
        >>> ShepardListener(lapse=0.2).probability_of_up(np.array([-1, 0, 1])).round(2).tolist()
        [0.1, 0.5, 0.9]
        """
        return with_lapses(expit(shifts / self.softness), self.lapse)

    def shifts(self, scene: Scene, *, hearings: int = 200, rng: Seed = 0) -> Floats:
        """Sample the shifts that are heard from each chord of a scene to the next.

        Parameters
        ----------
        scene
            The chords.
        hearings
            The number of noisy samples.
        rng
            A seed or a NumPy generator.

        Returns
        -------
        (hearing, chord - 1)
            The shift onto each chord after the first, in octaves; positive is up.
        """
        seed = int(generator(rng).integers(2**31))
        count = check_integer("hearings", hearings, 1, 10**7)
        return self._run(scene, seed, count, len(scene.chords) - 1)[0]

    def listen(self, scene: Scene, *, rng: Seed = 0) -> xr.Dataset:
        """Hear a scene once, and report the tracks in full.

        Parameters
        ----------
        scene
            The chords.
        rng
            A seed or a NumPy generator, for the sensory noise.

        Returns
        -------
        xarray.Dataset
            Each component's ``frequency_hz``, what was ``heard_hz`` and its ``share`` in each
            track; each track's ``track_hz`` and ``track_sd`` after each chord (NaN if it is not
            alive); and the ``shift`` onto each chord, in octaves.
        """
        seed = int(generator(rng).integers(2**31))
        shifts, heard, shares, history = self._run(
            scene, seed, 1, len(scene.chords) - 1, record=True
        )
        history = np.where(np.isfinite(history[:, [filtering.VARIANCE]]), history, np.nan)
        used = np.isfinite(history[:, filtering.MEAN]).any(axis=0)
        means, variances = history[..., used].transpose(1, 0, 2)
        variables = {
            "frequency_hz": ("component", np.concatenate(scene.chords)),
            "heard_hz": ("component", np.exp2(heard)),
            "share": (("component", "track"), shares[:, used]),
            "track_hz": (("chord", "track"), np.exp2(means)),
            "track_sd": (("chord", "track"), np.sqrt(variances), {"units": "octaves"}),
            "shift": ("chord", np.append(np.nan, shifts), {"units": "octaves"}),
        }
        chords = np.repeat(range(len(scene.chords)), np.diff(scene.starts))
        coords = {
            "onset_s": ("chord", scene.onsets_s),
            "duration_s": ("chord", scene.durations_s),
            "chord_of_component": ("component", chords),
        }
        settings = {"listener": self.to_dict(), "circle": scene.circle}
        return xr.Dataset(variables, coords, result_attributes("shepard", settings))

    @cached_property
    def _settings(self) -> Floats:
        values = (getattr(self, name) for name in filtering.SETTINGS)
        return np.array([math.inf if value is None else value for value in values], np.float64)

    def _run(
        self, scene: Scene, seed: int, n_samples: int, last: int, *, record: bool = False
    ) -> tuple[Floats, ...]:
        """Give each sample's ``last`` shifts, and the final one's percepts, shares and history."""
        components = len(scene.octaves)
        room = components if self.birth or self.lifetime_s is not None else len(scene.chords[0])
        if components * room > _MOST_SHARES:
            raise InputError(f"a scene of {components:,} components is too long; split it")
        shifts, heard = np.empty((n_samples, last)), np.empty(components)
        shares = np.empty((components, room))
        history = np.full((len(scene.chords), 2, room), np.nan) if record else _NO_HISTORY
        filtering.run(
            scene.octaves,
            scene.starts,
            scene.durations_s,
            scene.onsets_s,
            float(scene.circle or 0),
            self._settings,
            seed,
            heard,
            shares,
            np.empty((filtering.TRACK_ROWS, room)),
            history,
            shifts,
        )
        return shifts, heard, shares, history

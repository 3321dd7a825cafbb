"""From beliefs about pitch to a track."""

from itertools import tee

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number
from forehear.core.results import result_attributes
from forehear.core.simd import inline, kernel
from forehear.core.sound import Sound, SoundSource

from .calibration import CAUSAL, SMOOTHED
from .chain import Chain
from .evidence import log_ratios
from .refining import refined
from .spectra import HOP_S, STEPS_PER_OCTAVE, hz_of, steps_of, stretches

RANGE_HZ = (25.0, 4000.0)
_LEVEL = 0.95
_NEAR = 3  # candidates on each side of the mode, whose mean is the best guess
_HALF_STEP = 2 ** (0.5 / STEPS_PER_OCTAVE)
_MOST_CELLS = 250_000_000
_DESCRIPTIONS = {
    "f0_hz": "the best guess at the fundamental, voiced or not",
    "voicing": "the probability that there is a pitch",
    "f0_low_hz": "the 2.5% point of the fundamental, if there is one",
    "f0_high_hz": "the 97.5% point of the fundamental, if there is one",
}


def track_pitch(
    samples: ArrayLike,
    rate: int,
    fmin: float = 50,
    fmax: float = 1600,
    *,
    causal: bool = False,
    posterior: bool = False,
) -> xr.Dataset:
    """Track the pitch of one voice or instrument, every 10 ms.

    Parameters
    ----------
    samples, rate
        (time,) or (time, channel), at any level; and their rate in hertz.
    fmin, fmax
        The range of fundamentals, within 25 to 4000 Hz.
    causal
        Use only what has been heard so far, and the 70 ms after each frame that its windows span.
    posterior
        Keep the probability of every candidate in every frame.

    Returns
    -------
    xarray.Dataset
        ``time_s``; ``f0_hz``, the best guess in every frame; ``voicing``, the probability that
        there is a pitch; and ``f0_low_hz`` to ``f0_high_hz``, a 95% credible interval if there is.
        ``voicing`` is calibrated on recordings of one voice or instrument in steady noise.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 220 * np.arange(16_000) / 16_000)
    >>> pitch = track_pitch(tone, 16_000)
    >>> round(pitch.f0_hz.where(pitch.voicing > 0.5).median().item())
    220
    """
    x = np.asarray(samples)
    sound = Sound(x.astype(np.float32) if x.dtype.kind in "iu" else x, rate)
    return track(sound, fmin=fmin, fmax=fmax, causal=causal, posterior=posterior)


def track(
    sound: SoundSource,
    *,
    fmin: float = 50,
    fmax: float = 1600,
    causal: bool = False,
    posterior: bool = False,
    thinned_to: int | None = None,
) -> xr.Dataset:
    """Track a sound's pitch, as `track_pitch` does, reading it in blocks.

    A posterior that is ``thinned_to`` about that many frames has its times in ``posterior_s``.
    """
    fmin = check_number("fmin", fmin, *RANGE_HZ)
    fmax = check_number("fmax", fmax, *RANGE_HZ)
    if fmax < 1.1 * fmin:
        raise InputError(f"fmax must be at least a tenth above fmin; got {fmin:g} and {fmax:g}")
    if fmin >= sound.rate_hz / 2:
        raise InputError(f"a rate of {sound.rate_hz} Hz carries no pitch from {fmin:g} Hz up")
    highest_hz = min(fmax, sound.rate_hz / 2)
    candidates = range(int(steps_of(fmin)), int(np.ceil(steps_of(highest_hz))) + 1)
    parts, kept, stride, frames = [], [], 1, 0
    heard, replayed = tee(stretches(sound))
    evidence = log_ratios(heard, candidates, causal=causal)
    for beliefs, stretch in zip(Chain().beliefs(evidence, causal=causal), replayed, strict=True):
        parts.append(summarised(beliefs, candidates))
        parts[-1][0] = refined(stretch, parts[-1][0])
        if posterior:
            kept.append(beliefs[-frames % stride :: stride, 1].astype(np.float32))
        frames += len(beliefs)
        if thinned_to and frames > 2 * thinned_to * stride:
            kept, stride = [np.concatenate(kept)[::2]], 2 * stride
        if posterior and frames * len(candidates) > _MOST_CELLS * stride:
            raise InputError(
                f"the posterior would hold over {_MOST_CELLS:,} numbers; cut the sound"
            )
    if not parts:
        raise InputError("the sound is too short to track")
    f0_hz, belief, low_hz, high_hz = np.concatenate(parts, axis=1)
    voicing = (CAUSAL if causal else SMOOTHED)(belief)
    f0_hz = f0_hz.clip(fmin, fmax)
    # The interval comes from the grid, so it is widened to hold the refined guess.
    low_hz = np.minimum(low_hz, f0_hz / _HALF_STEP).clip(min=fmin)
    high_hz = np.maximum(high_hz, f0_hz * _HALF_STEP).clip(max=fmax)
    columns = f0_hz, voicing, low_hz, high_hz
    variables = {
        name: xr.Variable("time", values, {"long_name": meaning})
        for (name, meaning), values in zip(_DESCRIPTIONS.items(), columns, strict=True)
    }
    time_s = np.round(HOP_S * np.arange(frames), 6)
    coords = {"time_s": ("time", time_s)}
    if posterior:
        when = "time" if stride == 1 else "posterior_s"
        meaning = {"long_name": "the probability of being voiced at each candidate"}
        shares = np.concatenate(kept)
        shares *= np.divide(voicing, belief, out=np.zeros(frames), where=belief > 0)[::stride, None]
        variables["posterior"] = xr.Variable((when, "candidate_hz"), shares, meaning)
        coords["candidate_hz"] = "candidate_hz", hz_of(candidates)
        coords |= {when: (when, time_s[::stride])} if stride > 1 else {}
    return xr.Dataset(
        variables,
        coords,
        result_attributes("pitch-track", {"fmin": fmin, "fmax": fmax, "causal": causal}),
    )


def summarised(beliefs: Floats, candidates: range) -> Floats:
    """Reduce beliefs to the best pitch, the voicing and the interval, as (column, frame).

    In digital silence, the pitch is that carried from the sound around it.
    """
    out = np.empty((4, len(beliefs)))
    _summarise(beliefs, np.empty(len(candidates)), out)
    voicing, out = out[1], hz_of(candidates.start + out)
    out[1] = voicing
    return out


@kernel
def _summarise(beliefs: Floats, below: Floats, out: Floats) -> None:
    """Do the work of `summarised`, with pitches counted in candidates."""
    for t in range(len(beliefs)):
        pitch = beliefs[t, 1]
        mode = _accumulate(pitch, below)
        out[1, t] = min(below[-1], 1.0)
        if below[-1] == 0:
            pitch = beliefs[t, 0]
            mode = _accumulate(pitch, below)
        mass = moment = 0.0
        for c in range(max(mode - _NEAR, 0), min(mode + _NEAR + 1, len(pitch))):
            mass, moment = mass + pitch[c], moment + c * pitch[c]
        out[0, t], c = moment / mass, 0
        for row, share in ((2, (1 - _LEVEL) / 2), (3, (1 + _LEVEL) / 2)):
            while below[c] < share * below[-1]:
                c += 1
            out[row, t] = c + 0.5 - (below[c] - share * below[-1]) / pitch[c]


@inline
def _accumulate(values: Floats, sums: Floats) -> int:
    """Fill in the running sums, and find the largest value's place."""
    so_far, largest, place = 0.0, 0.0, 0
    for n, value in enumerate(values):
        so_far += value
        sums[n] = so_far
        if value > largest:
            largest, place = value, n
    return place

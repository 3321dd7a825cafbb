"""From beliefs about pitch to a track."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number
from forehear.core.results import result_attributes
from forehear.core.sound import Sound, SoundSource

from .calibration import CAUSAL, SMOOTHED
from .chain import Chain
from .evidence import log_ratios
from .refining import refined
from .spectra import HOP_S, hz_of, steps_of

RANGE_HZ = (25.0, 4000.0)
_LEVEL = 0.95
_NEAR = np.arange(-3, 4)  # candidates around the mode, whose mean is the best guess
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
    for beliefs in Chain().beliefs(log_ratios(sound, candidates, causal=causal), causal=causal):
        parts.append(summarised(beliefs, candidates))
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
    f0_hz = refined(sound, f0_hz).clip(fmin, fmax)
    columns = f0_hz, voicing, low_hz.clip(fmin, f0_hz), high_hz.clip(f0_hz, fmax)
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
    voicing, rows = beliefs[:, 1].sum(axis=1), np.arange(len(beliefs))[:, None]
    pitch = np.where(voicing[:, None] > 0, beliefs[:, 1], beliefs[:, 0])
    near = pitch.argmax(axis=1)[:, None] + _NEAR
    weights = pitch[rows, near % len(candidates)] * ((near >= 0) & (near < len(candidates)))
    best = (weights * near).sum(axis=1) / weights.sum(axis=1)
    below = pitch.cumsum(axis=1)
    ends = []
    for share in ((1 - _LEVEL) / 2, (1 + _LEVEL) / 2):
        mark = share * below[:, -1:]
        cell = (below < mark).sum(axis=1, keepdims=True)
        ends.append((cell + 0.5 - (below[rows, cell] - mark) / pitch[rows, cell])[:, 0])
    hz = hz_of(candidates.start + np.array([best, *ends]))
    return np.insert(hz, 1, voicing.clip(0, 1), axis=0)

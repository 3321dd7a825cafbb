"""A short stretch of a sound, read without holding the rest."""

import numpy as np
import soxr

from .arrays import Floats
from .errors import InputError, check_number
from .sound import SoundSource

_MARGIN_S = 0.05  # heard by the resampler on each side


def excerpt(
    sound: SoundSource, at_s: float | None, duration_s: float, rate_hz: int
) -> tuple[Floats, float]:
    """Cut out a stretch at this rate, as (time, channel) less its mean, and give its centre.

    The centre is ``at_s``, unless the stretch had to be moved in from an end.
    """
    if at_s is None:
        at_s = sum(map(len, sound.blocks())) / sound.rate_hz / 2
    centre = round(check_number("the time", at_s, 0) * sound.rate_hz)
    reach, parts, length = round((duration_s + _MARGIN_S) * sound.rate_hz), [], 0
    for block in sound.blocks():
        parts.append(block[max(centre - reach - length, 0) : centre + reach - length])
        if (length := length + len(block)) >= centre + reach:
            break
    if centre > length or length < round(duration_s * sound.rate_hz):
        raise InputError(
            f"the sound lasts {length / sound.rate_hz:.4g} s, "
            f"so it has no {duration_s:g} s at {at_s:g} s"
        )
    near, count = np.concatenate(parts), round(duration_s * rate_hz)
    if not np.isfinite(near).all():
        raise InputError(f"a sample near {at_s:g} s is not a finite number")
    first_s = max(centre - reach, 0) / sound.rate_hz
    if sound.rate_hz != rate_hz:
        near = soxr.resample(near - near.mean(axis=0), sound.rate_hz, rate_hz, "VHQ")
    start = max(min(round((at_s - first_s - duration_s / 2) * rate_hz), len(near) - count), 0)
    x = near[start : start + count]
    if x.std(axis=0).max() <= 1e-7 * np.abs(near).max():
        raise InputError(f"the sound is silent at {at_s:g} s")
    return x - x.mean(axis=0), round(first_s + start / rate_hz + duration_s / 2, 6)

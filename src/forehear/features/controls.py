"""Acoustic controls: what a brain could follow in a sound without expecting anything.

Surprisal correlates with a sound's envelope and onsets, so a response to it counts only beyond
these. They come at two compressions, since a response at a third is then close to a mixture. They
also come band by band, since an ear compresses each band apart, and so hears a faint one start.
"""

import numpy as np

from forehear.core.arrays import Floats

_COMPRESSION = 0.6  # of amplitude, by Stevens's law of loudness

DESCRIPTIONS = {
    "envelope": "RMS amplitude with the floor, relative to full scale, to the power 0.6",
    "envelope_onset": "rise in envelope since the row before; 0 if it fell",
    "log_envelope": "natural logarithm of the RMS amplitude with the floor",
    "log_envelope_onset": "rise in log_envelope since the row before; 0 if it fell",
    "cochlear_envelope": "sum of eight cochlear bands' envelopes",
    "cochlear_envelope_onset": "sum of the rises in those bands' envelopes",
    "log_cochlear_envelope_onset": "sum of the rises in the logarithms of their amplitudes",
}


def acoustic_controls(power: Floats, by_band: Floats, *, floor: float) -> dict[str, Floats]:
    """From the power in each row, and in each (row, band), without the floor."""
    summed = np.zeros((3, len(power)))
    for band in by_band.T:
        envelope, rises, _, log_rises = _courses(band, floor / by_band.shape[1])
        for total, course in zip(summed, (envelope, rises, log_rises), strict=True):
            total += course
    return dict(zip(DESCRIPTIONS, [*_courses(power, floor), *summed], strict=True))


def _courses(power: Floats, floor: float) -> list[Floats]:
    """The envelope and its rises, and then the same of its logarithm. Silence comes before."""
    amplitude, courses = np.sqrt(np.append(0, power) + floor), list[Floats]()
    for envelope in (amplitude**_COMPRESSION, np.log(amplitude)):
        courses += [envelope[1:], np.maximum(np.diff(envelope), 0)]
    return courses

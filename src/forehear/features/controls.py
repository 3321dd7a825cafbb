"""Acoustic controls: what a brain could follow in a sound without expecting anything.

Surprisal correlates with a sound's envelope and onsets, so a response to it counts only beyond
these. They come at two compressions, since a response at a third is then close to a mixture.
"""

import numpy as np

from forehear.core.arrays import Floats

_COMPRESSION = 0.6  # of amplitude, by Stevens's law of loudness

DESCRIPTIONS = {
    "envelope": "RMS amplitude with the floor, relative to full scale, to the power 0.6",
    "envelope_onset": "rise in envelope since the row before; 0 if it fell",
    "log_envelope": "natural logarithm of the RMS amplitude with the floor",
    "log_envelope_onset": "rise in log_envelope since the row before; 0 if it fell",
}


def acoustic_controls(power: Floats, *, before: float) -> dict[str, Floats]:
    """From the power in each row, and that ``before`` the first. Both include the floor."""
    amplitude, controls = np.sqrt(np.append(before, power)), dict[str, Floats]()
    for name, envelope in (
        ("envelope", amplitude**_COMPRESSION),
        ("log_envelope", np.log(amplitude)),
    ):
        controls |= {name: envelope[1:], f"{name}_onset": np.maximum(np.diff(envelope), 0)}
    return controls

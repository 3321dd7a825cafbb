"""The partials of a recording."""

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import check_integer, check_number
from forehear.core.excerpts import excerpt
from forehear.core.sound import SoundSource

from .processor import MOST_PARTIALS

_RATE_HZ = 16_000
_BAND_HZ = (40, 5000)  # above this, the nerve does not code frequency finely
_WITHIN_DB = 30.0  # of the strongest; the window's side lobes are far lower
_ABOVE_FLOOR_DB = 15.0
_FLOOR_SPAN_HZ = 300


def spectral_peaks(
    sound: SoundSource,
    at_s: float | None = None,
    *,
    duration_s: float = 0.2,
    most: int = MOST_PARTIALS,
) -> Floats:
    """Find the partials of a recording, as the strongest clear peaks of its spectrum.

    Parameters
    ----------
    sound
        A `forehear.Sound`. The powers of its channels are added.
    at_s
        The centre of the stretch to analyse. By default, it is the middle of the sound.
    duration_s
        The length of that stretch, from 0.01 to 5 s.
    most
        The greatest number of peaks to keep.

    Returns
    -------
    (peak,)
        Their frequencies in hertz, in ascending order, between 40 Hz and 5 kHz.

    Examples
    --------
    >>> from forehear import Sound
    >>> t = np.arange(8000) / 16_000
    >>> chord = Sound(np.sin(2 * np.pi * 600 * t) + np.sin(2 * np.pi * 800 * t), 16_000)
    >>> spectral_peaks(chord).round().tolist()
    [600.0, 800.0]
    """
    x = excerpt(sound, at_s, check_number("duration_s", duration_s, 0.01, 5), _RATE_HZ)[0]
    hz = np.fft.rfftfreq(8 * len(x), 1 / _RATE_HZ)
    spectra = np.fft.rfft(x.T * np.blackman(len(x)), 8 * len(x))
    db = 10 * np.log10(np.sum(np.abs(spectra) ** 2, axis=0) + 1e-30)
    peaks = 1 + np.flatnonzero((db[1:-1] > db[:-2]) & (db[1:-1] >= db[2:]))
    peaks = peaks[(hz[peaks] > _BAND_HZ[0]) & (hz[peaks] < _BAND_HZ[1])]
    peaks = peaks[db[peaks] > db[peaks].max(initial=-np.inf) - _WITHIN_DB]
    floors = [np.quantile(db[np.abs(hz - hz[peak]) < _FLOOR_SPAN_HZ], 0.4) for peak in peaks]
    peaks = peaks[db[peaks] > np.add(floors, _ABOVE_FLOOR_DB)]
    peaks = np.sort(peaks[np.argsort(-db[peaks])[: check_integer("most", most, 1)]])
    below, top, above = db[peaks - 1], db[peaks], db[peaks + 1]
    return np.asarray(hz[1] * (peaks + (below - above) / (2 * (below - 2 * top + above))))

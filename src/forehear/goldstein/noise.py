"""How precisely a partial's frequency is coded."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.settings import About, Free, Settings

_LARGEST = 0.2  # beyond this, a percept could fall below 0 Hz


@dataclass(frozen=True)
class CodingNoise(Settings):
    """The noise with which the ear codes a partial's frequency, as a U-shaped function.

    sigma(f) / f = floor * exp(curvature * log2(f / best_hz)^2), up to 20%.

    Parameters
    ----------
    floor
        The least noise, as a share of the frequency.
    best_hz
        The frequency at which the noise is least.
    curvature
        How fast the noise rises on either side of that.

    References
    ----------
    Houtsma and Beerends, section III, give only the shape. The formula and its defaults are ours.

    Examples
    --------
    >>> CodingNoise()(np.array([500, 2000])).round(3).tolist()
    [0.027, 0.01]
    """

    floor: Annotated[
        float,
        About("The least noise, as a share of the frequency.", 1e-9, _LARGEST),
        Free(0.003, 0.04, scale="log", cells=28, typical=(0.005, 0.015)),
    ] = 0.01
    # The stimuli of the experiment end at 3.3 kHz, so they say little about this.
    best_hz: Annotated[
        float,
        About("The frequency at which the noise is least.", 20, 20_000, unit="Hz"),
        Free(500, 8000, scale="log", cells=5, optional=True),
    ] = 2000.0
    curvature: Annotated[
        float,
        About("How fast the noise rises on either side.", 0, 5),
        Free(0, 0.7, cells=10, typical=(0.1, 0.4)),
    ] = 0.25

    def __call__(self, hz: Floats) -> Floats:
        """Evaluate the noise at some frequencies.

        Parameters
        ----------
        hz
            The frequencies, in any shape.

        Returns
        -------
        array
            The SD at each, as a share of the frequency.
        """
        rise = self.curvature * np.log2(hz / self.best_hz) ** 2
        return np.asarray(self.floor * np.exp(np.minimum(rise, np.log(_LARGEST / self.floor))))

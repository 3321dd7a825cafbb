"""Head-related impulse responses, from SOFA files (AES69)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number, concerning

from .files import PathLike

_LEVEL_WITHIN_DEG = 5.0
_SAME_RING_DEG = 0.1


@dataclass(frozen=True)
class Ring:
    """The responses around the head at ear level, in order of azimuth from 0 (ahead) to 360.

    ``responses`` is (azimuth, ear, time), the left ear first. ``delays_s`` is (azimuth, ear), and
    is to be added to them. Azimuth 90 is to the left.
    """

    azimuths_deg: Floats
    responses: Floats
    delays_s: Floats
    rate_hz: float


def read_ring(path: PathLike) -> Ring:
    import h5py

    with concerning(path), Path(path).open("rb") as raw:
        try:
            with h5py.File(raw) as file:
                positions = np.asarray(file["SourcePosition"], dtype=np.float64)
                kind = file["SourcePosition"].attrs.get("Type")
                responses = np.asarray(file["Data.IR"], dtype=np.float64)
                rate_hz = float(np.ravel(file["Data.SamplingRate"])[0])
                delays = np.asarray(file.get("Data.Delay", 0.0), dtype=np.float64)
        except OSError:
            raise InputError("this is not a SOFA file, or it is cut short") from None
        except KeyError:
            raise InputError("it has no impulse responses; SimpleFreeFieldHRIR is needed") from None
        if responses.ndim != 3 or responses.shape[1] != 2:
            raise InputError(f"Data.IR must be (direction, 2 ears, time); got {responses.shape}")
        if positions.shape != (len(responses), 3):
            raise InputError(
                f"SourcePosition must place each of the {len(responses)} responses around a head "
                f"that stays still; its shape is {positions.shape}"
            )
        if delays.shape not in ((), (2,), (1, 2), responses.shape[:2]):
            raise InputError(f"Data.Delay must be (1 or direction, 2 ears); got {delays.shape}")
        check_number("Data.SamplingRate", rate_hz, 1)
        azimuths_deg, rows = _at_ear_level(positions, kind)
        if not (np.isfinite(responses[rows]).all() and responses[rows].any(axis=-1).all()):
            raise InputError("some of its impulse responses are missing or empty")
        delays_s = np.broadcast_to(delays, responses.shape[:2])[rows] / rate_hz
        return Ring(azimuths_deg, responses[rows], delays_s, rate_hz)


def _at_ear_level(positions: Floats, kind: str | bytes | None) -> tuple[Floats, list[int]]:
    """The azimuths of the ring nearest to ear level, and their rows: the farthest, if several."""
    azimuth, elevation, distance = positions.T
    if kind in ("cartesian", b"cartesian"):
        ahead, left, up = positions.T
        azimuth, elevation = np.degrees(np.arctan2([left, up], [ahead, np.hypot(ahead, left)]))
        distance = np.linalg.norm(positions, axis=1)
    nearest = elevation[np.abs(elevation).argmin()]
    if abs(nearest) > _LEVEL_WITHIN_DEG:
        raise InputError(f"nothing was measured at ear level; the nearest is at {nearest:g}°")
    ring = np.flatnonzero(np.abs(elevation - nearest) < _SAME_RING_DEG)
    ring = ring[np.argsort(-distance[ring], kind="stable")]
    azimuths_deg, firsts = np.unique(azimuth[ring].round(6) % 360, return_index=True)
    return azimuths_deg, ring[firsts].tolist()

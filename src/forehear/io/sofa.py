"""Head-related impulse responses, from SOFA files (AES69)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError, check_number, concerning

from .files import PathLike
from .isolation import read_isolated

_LEVEL_WITHIN_DEG = 5.0
_SAME_RING_DEG = 0.1
_AHEAD, _UP = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)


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
    with concerning(path):
        return read_isolated(_read_ring, Path(path), kind="SOFA file")


def _read_ring(path: Path) -> Ring:
    import h5py

    with h5py.File(path) as file:
        if not {"SourcePosition", "Data.IR", "Data.SamplingRate"} <= set(file):
            raise InputError("it has no impulse responses; SimpleFreeFieldHRIR is needed")
        responses = np.asarray(file["Data.IR"], dtype=np.float64)
        if responses.ndim != 3 or responses.shape[1] != 2:
            raise InputError(f"Data.IR must be (direction, 2 ears, time); got {responses.shape}")
        sources = _from_the_head(file, len(responses))
        rate_hz = float(np.ravel(file["Data.SamplingRate"])[0])
        delays = np.asarray(file.get("Data.Delay", 0.0), dtype=np.float64)
    if delays.shape not in ((), (2,), (1, 2), responses.shape[:2]):
        raise InputError(f"Data.Delay must be (1 or direction, 2 ears); got {delays.shape}")
    check_number("Data.SamplingRate", rate_hz, 1)
    azimuths_deg, rows = _at_ear_level(sources)
    if not (np.isfinite(responses[rows]).all() and responses[rows].any(axis=-1).all()):
        raise InputError("some of its impulse responses are missing or empty")
    delays_s = np.broadcast_to(delays, responses.shape[:2])[rows] / rate_hz
    return Ring(azimuths_deg, responses[rows], delays_s, rate_hz)


def _from_the_head(file: Any, count: int) -> Floats:
    """Find how far each response's source is ahead of the head, to its left, and above it.

    A file places both in the room, and either may move between responses. ReceiverPosition is not
    read: the first receiver is taken for the left ear, wherever the file puts it.
    """
    source = _points(file, "SourcePosition", count, (0, 0, 0), "spherical")
    head = _points(file, "ListenerPosition", count, (0, 0, 0), "cartesian")
    view = _points(file, "ListenerView", count, _AHEAD, "cartesian")
    up = _points(file, "ListenerUp", count, _UP, _system(file, "ListenerView", "cartesian"))
    if max(map(len, (source, head, view, up))) < count:
        raise InputError(f"SourcePosition must place each of the {count} responses; it has one row")
    left = np.cross(up, view)
    axes = np.broadcast_arrays(view, left, np.cross(view, left))
    if not (lengths := np.linalg.norm(axes, axis=-1)).all():
        raise InputError("ListenerView and ListenerUp do not say which way the head faces")
    return np.asarray(np.sum(axes * (source - head), axis=-1) / lengths)


def _points(file: Any, name: str, count: int, default: tuple[float, ...], system: str) -> Floats:
    """Read positions in Cartesian coordinates, as (1 or response, 3)."""
    points = np.atleast_2d(np.asarray(file.get(name, default), dtype=np.float64))
    if points.shape not in ((1, 3), (count, 3)) or not np.isfinite(points).all():
        raise InputError(
            f"{name} must give three numbers, once or for each of the {count} responses; "
            f"its shape is {points.shape}"
        )
    # Programs leave ListenerUp at its Cartesian default even when ListenerView is spherical.
    if _system(file, name, system) == "cartesian" or (points == default).all():
        return points
    (azimuth, elevation), distance = np.radians(points.T[:2]), points[:, 2:]
    level = np.cos(elevation)
    direction = np.c_[level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)]
    return np.asarray(direction * np.where(distance == 0, 1, distance))  # 0 is for "not measured"


def _system(file: Any, name: str, default: str) -> str:
    system = file[name].attrs.get("Type", default) if name in file else default
    return str(system.decode() if isinstance(system, bytes) else system).strip().lower()


def _at_ear_level(sources: Floats) -> tuple[Floats, list[int]]:
    """Find the azimuths of the ring nearest to ear level, and the farthest row for each."""
    ahead, left, up = sources
    azimuth, elevation = np.degrees(np.arctan2([left, up], [ahead, np.hypot(ahead, left)]))
    if not (distance := np.linalg.norm(sources, axis=0).round(6)).all():
        raise InputError("SourcePosition puts a source at the centre of the head")
    nearest = elevation[np.abs(elevation).argmin()]
    if abs(nearest) > _LEVEL_WITHIN_DEG:
        raise InputError(f"nothing was measured at ear level; the nearest is at {nearest:g}°")
    ring = np.flatnonzero(np.abs(elevation - nearest) < _SAME_RING_DEG)
    ring = ring[np.argsort(-distance[ring], kind="stable")]
    azimuths_deg, firsts = np.unique(azimuth[ring].round(6) % 360, return_index=True)
    return azimuths_deg, ring[firsts].tolist()

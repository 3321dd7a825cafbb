import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from forehear import InputError
from forehear.io.sofa import read_ring

WHOLE = {
    "SourcePosition": [[0, 0, 1], [90, 0, 1], [180, 0, 1]],
    "Data.IR": np.ones((3, 2, 8)),
    "Data.SamplingRate": [48_000],
    "Data.Delay": [[0, 0]],
}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SourcePosition", [[0, 0, 1]], "must place each of the 3 responses"),
        ("Data.SamplingRate", [0], "Data.SamplingRate must be a number of at least 1"),
        ("Data.Delay", [[0, 0, 0]], r"Data.Delay must be .* got \(1, 3\)"),
        ("ListenerView", [[0, 0, 1]], "do not say which way the head faces"),
        ("ListenerView", [[1, 0, 0]] * 2, "once or for each of the 3 responses"),
        ("SourcePosition", np.zeros((3, 3)), "at the centre of the head"),
    ],
)
def test_variables_that_do_not_fit_are_refused(tmp_path, name, value, message):
    with h5py.File(tmp_path / "a.sofa", "w") as file:
        file.update({**WHOLE, name: value})
    with pytest.raises(InputError, match=message):
        read_ring(tmp_path / "a.sofa")


AZIMUTHS = np.arange(0, 360, 30.0)
AROUND = np.c_[np.cos(np.radians(AZIMUTHS)), np.sin(np.radians(AZIMUTHS)), 0 * AZIMUTHS]
TILT = Rotation.from_euler("xyz", [50, -20, 110], degrees=True)
ROOMS = {
    "facing +y": {
        "SourcePosition": ("spherical", [[azimuth + 90, 0, 1] for azimuth in AZIMUTHS]),
        "ListenerView": ("cartesian", [[0, 1, 0]]),
    },
    "a spherical view, and the default up": {
        "SourcePosition": ("spherical", [[azimuth + 90, 0, 1] for azimuth in AZIMUTHS]),
        "ListenerView": ("spherical", [[90, 0, 1]]),
        "ListenerUp": (None, [[0, 0, 1]]),
    },
    "no distances": {"SourcePosition": ("spherical", [[azimuth, 0, 0] for azimuth in AZIMUTHS])},
    "a turning head": {
        "SourcePosition": ("spherical", [[0, 0, 2]]),
        "ListenerView": ("spherical", [[-azimuth, 0, 1] for azimuth in AZIMUTHS]),
        "ListenerUp": (None, [[0, 90, 1]]),
    },
    "moved and tilted": {
        "SourcePosition": ("cartesian", TILT.apply(AROUND) + np.array([3, 2, 1.5])),
        "ListenerPosition": ("cartesian", [[3, 2, 1.5]]),
        "ListenerView": ("cartesian", TILT.apply([[2, 0, 0]])),
        "ListenerUp": (None, TILT.apply([[0, 0, 1]])),
    },
}


@pytest.mark.parametrize("room", ROOMS)
def test_directions_are_taken_from_the_head(tmp_path, room):
    """Each response holds its own azimuth, and ReceiverPosition has the ears swapped."""
    with h5py.File(tmp_path / "a.sofa", "w") as file:
        file["Data.IR"] = np.tile(1 + AZIMUTHS[:, None, None], (1, 2, 4))
        file["Data.SamplingRate"] = [48_000]
        file["ReceiverPosition"] = [[[0], [-0.09], [0]], [[0], [0.09], [0]]]
        for name, (system, points) in ROOMS[room].items():
            file[name] = points
            file[name].attrs.update({"Type": np.bytes_(system)} if system else {})
    ring = read_ring(tmp_path / "a.sofa")
    assert_allclose(ring.azimuths_deg, AZIMUTHS)
    assert_allclose(ring.responses[:, 0, 0], 1 + AZIMUTHS)

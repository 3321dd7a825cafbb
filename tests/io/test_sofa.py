import h5py
import numpy as np
import pytest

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
    ],
)
def test_variables_that_do_not_fit_are_refused(tmp_path, name, value, message):
    with h5py.File(tmp_path / "a.sofa", "w") as file:
        file.update({**WHOLE, name: value})
    with pytest.raises(InputError, match=message):
        read_ring(tmp_path / "a.sofa")

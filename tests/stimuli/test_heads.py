import h5py
import numpy as np
import pytest
from measuring import left_minus_right_db, level_db, right_ear_lag
from numpy.testing import assert_allclose

from forehear import InputError, stimuli
from forehear.stimuli import MeasuredHead, SphericalHead

RATE_HZ = 44_100
NOISE = np.random.default_rng(0).standard_normal(2 * RATE_HZ)
# Azimuth, the right ear's lag in samples, and left minus right in dB.
KEMAR_TABLE = [(0, 0, 0), (30, 11, 8.45), (90, 32, 11.79), (180, 0, 0), (270, -32, -11.79)]


@pytest.fixture(scope="module")
def kemar(data):
    return data / "hrtf/MIT_KEMAR_normal_pinna.sofa"


def write_sofa(path, positions, responses, kind="spherical", delays=((0, 0),)):
    with h5py.File(path, "w") as file:
        file["SourcePosition"], file["Data.IR"] = np.array(positions, float), responses
        file["SourcePosition"].attrs["Type"] = np.bytes_(kind)
        file["Data.SamplingRate"], file["Data.Delay"] = [RATE_HZ], delays
    return path


def clicks(directions):
    return np.tile(np.eye(1, 64, 20), (directions, 2, 1))


@pytest.mark.parametrize("rate_hz", [RATE_HZ, 96_000])
@pytest.mark.parametrize(("azimuth", "lag", "ild_db"), KEMAR_TABLE)
def test_sound_through_kemar_has_its_interaural_differences(kemar, rate_hz, azimuth, lag, ild_db):
    ears = MeasuredHead(kemar, rate_hz=rate_hz).place(NOISE, azimuth)
    assert right_ear_lag(ears) * RATE_HZ / rate_hz == pytest.approx(lag, abs=0.6)
    assert left_minus_right_db(ears) == pytest.approx(ild_db, abs=0.15)


def test_a_paradigm_uses_the_measured_head(kemar):
    paradigm = stimuli.Precision(feature="location", hrtf=kemar, tone_s=2, ioi_s=2)
    ears = paradigm.render({"azimuth_deg": [30], "sound_seed": 0}).samples
    assert right_ear_lag(ears) == 11
    assert left_minus_right_db(ears) == pytest.approx(8.45, abs=0.15)


def test_left_out_directions_are_interpolated_without_a_comb(kemar, tmp_path):
    with h5py.File(kemar) as file:
        positions, responses = file["SourcePosition"][260:332], file["Data.IR"][260:332]
    sparse = MeasuredHead(
        write_sofa(tmp_path / "sparse.sofa", positions[::2], responses[::2]), rate_hz=RATE_HZ
    )

    def spectrum_db(ears):
        return 20 * np.log10(np.abs(np.fft.rfft(ears, 4096, axis=0))[20:1400])

    ours, averaged = [], []
    gain = np.linalg.norm(responses[0]) / np.sqrt(2)
    for row in [*range(1, 10, 2), *range(63, 72, 2)]:
        true, guess = responses[row].T, gain * sparse.response(5 * row)
        assert right_ear_lag(guess, 8) == pytest.approx(right_ear_lag(true, 8), abs=0.5)
        mean = (responses[row - 1] + responses[(row + 1) % 72]).T / 2
        ours.append(spectrum_db(guess) - spectrum_db(true))
        averaged.append(spectrum_db(mean) - spectrum_db(true))
    assert np.abs(ours).mean() < 0.7
    assert np.abs(ours).mean() < np.abs(averaged).mean() / 3


def test_halfway_between_two_delays_is_a_flat_delay(tmp_path):
    angles = np.radians([0, 20])
    positions = np.c_[np.cos(angles), np.sin(angles), [0, 0]]
    path = write_sofa(tmp_path / "a.sofa", positions, clicks(2), "cartesian", [[0, 0], [0, 8]])
    ears = MeasuredHead(path, rate_hz=RATE_HZ).response(10)
    assert right_ear_lag(ears) == 4
    assert_allclose(np.abs(np.fft.rfft(ears, axis=0)), 1, atol=1e-9)


@pytest.mark.parametrize("rate_hz", [16_000, RATE_HZ, 192_000])
@pytest.mark.parametrize("azimuth", [-60, 10, 30, 90])
def test_the_sphere_has_the_classical_limits(rate_hz, azimuth):
    head, angle, radius_s = SphericalHead(rate_hz=rate_hz), np.radians(azimuth), 0.0875 / 343
    left, right = np.fft.rfft(head.response(azimuth), rate_hz, axis=0).T
    low_frequency_lag_s = np.angle(left[150] / right[150]) / (2 * np.pi * 150)
    assert low_frequency_lag_s == pytest.approx(3 * radius_s * np.sin(angle), rel=0.02)
    woodworth_s = radius_s * (angle + np.sin(angle))
    lag_s = right_ear_lag(head.response(azimuth), 8) / rate_hz
    assert lag_s == pytest.approx(woodworth_s, rel=0.13)
    if azimuth == 90:  # a wall doubles the pressure
        assert abs(left[7000] / left[0]) == pytest.approx(2, rel=0.03)


def test_the_sphere_is_symmetrical_and_keeps_the_level_from_ahead():
    head = SphericalHead(rate_hz=RATE_HZ)
    assert_allclose(head.response(-40), head.response(40)[:, ::-1], atol=1e-12)
    assert_allclose(level_db(head.place(NOISE, 0)), 0, atol=0.1)


def test_files_that_will_not_do(tmp_path):
    (tmp_path / "text.sofa").write_text("hello")
    h5py.File(tmp_path / "empty.sofa", "w").close()
    write_sofa(tmp_path / "high.sofa", [[0, 40, 1]], clicks(1))
    write_sofa(tmp_path / "gap.sofa", [[0, 0, 1], [90, 0, 1]], clicks(2))
    for name, message in {
        "absent": "No such file",
        "text": "not a SOFA file",
        "empty": "no impulse responses",
        "high": "nothing was measured at ear level",
        "gap": "azimuth 30° lies in a gap of 90°",
    }.items():
        with pytest.raises(InputError, match=f"{name}.sofa: .*{message}"):
            MeasuredHead(tmp_path / f"{name}.sofa", rate_hz=RATE_HZ).response(30)

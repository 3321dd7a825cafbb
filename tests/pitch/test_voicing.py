import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_array_equal

from forehear import track_pitch
from forehear.pitch.tracker import calibration

TUNING = {f"{speaker}00{n}" for speaker in ("rl", "sb") for n in (1, 3, 5, 7, 9)}


@pytest.mark.parametrize("calibrated", [calibration.SMOOTHED, calibration.CAUSAL])
def test_calibration_changes_no_decision_and_no_order(calibrated):
    belief = np.r_[0, np.geomspace(1e-9, 0.01), np.linspace(0.02, 1, 981)]
    voicing = calibrated(belief)
    assert_array_equal(voicing > 0.5, belief > 0.5)
    assert (np.diff(voicing) > 0).all()
    assert (voicing[0], voicing[-1]) == (0, 1)


@pytest.mark.parametrize("causal", [False, True])
def test_frames_of_speech_are_voiced_about_as_often_as_it_says(data, causal):
    """Against a laryngograph, on utterances that it was not tuned on, clean and in noise."""
    rng, frames = np.random.default_rng(0), []
    for path in sorted((data / "pitch/speech").glob("*.flac")):
        if path.stem in TUNING:
            continue
        (x, rate_hz), reference = soundfile.read(path), pd.read_csv(path.with_suffix(".csv"))
        for noise in (0, x.std()):
            heard = x + noise * rng.standard_normal(len(x))
            track = track_pitch(heard, rate_hz, 50, 500, causal=causal).set_xindex("time_s")
            given = track.voicing.sel(time_s=reference.time_s.values, method="nearest")
            frames.append(pd.DataFrame({"given": given, "voiced": reference.f0_hz > 0}))
    pooled = pd.concat(frames, ignore_index=True)
    bins = pooled.groupby(np.digitize(pooled.given, [0.02, 0.06, 0.15, 0.3, 0.5, 0.9])).mean()
    assert len(bins) == 7
    assert (bins.voiced - bins.given).abs().max() < 0.1

"""The melodies of appendix II of Skerritt-Davis (2020), against the values that it states."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from forehear import InputError, stimuli


def slope(contours):
    """Estimate beta from the mean power spectrum, leaving out the Nyquist frequency."""
    power = (np.abs(np.fft.rfft(np.stack(list(contours)))) ** 2).mean(axis=0)[1:-1]
    return -np.polyfit(np.log(np.arange(1, len(power) + 1)), np.log(power), 1)[0]


@pytest.mark.parametrize(
    ("paradigm", "changes"),
    [
        (stimuli.FractalRise(), {(2.5, 1.5), (2.5, 1), (2.5, 0)}),
        (stimuli.FractalDirection(), {(2.5, 0), (0, 2.5)}),
    ],
)
def test_each_half_has_its_slope_and_half_the_trials_are_controls(paradigm, changes):
    design = paradigm.design(rng=0)
    measured = {
        tuple(round(slope(x[half] for x in rows.pitch_st), 1) for half in np.s_[:30, 30:])
        for _, rows in design[design.change == 1].groupby("condition")
    }
    assert (measured, design.change.mean()) == (changes, 0.5)
    assert 208 <= np.hstack(design.f0_hz).min() < np.hstack(design.f0_hz).max() <= 589
    assert paradigm.render(design.iloc[0]).duration_s == pytest.approx(60 * 0.116, abs=1e-3)


def test_the_uninformative_feature_stays_smooth_at_half_its_range():
    design = stimuli.FractalBlocks().design(rng=0)
    assert design.informative.tolist() == ["pitch"] * 50 + ["location"] * 50
    assert 10 < design.change[:50].diff().abs().sum() < 40
    sds = design[["pitch_st", "azimuth_deg"]].map(np.std).groupby(design.informative).mean()
    assert_allclose(sds.loc[["pitch", "location"]], [[3, 7.5], [1.5, 15]], rtol=0.01)
    changes = design[design.condition == "location-incr"]
    assert slope(changes.pitch_st) == pytest.approx(2.5, abs=0.05)
    assert slope(x[30:] for x in changes.azimuth_deg) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    "name",
    [
        *("fractal", "fractal-length", "markov", "sp", "nsp", "rand-reg"),
        *("fractal-rise", "fractal-direction", "fractal-blocks"),
    ],
)
def test_each_change_opens_like_exactly_one_control(name):
    design = stimuli.PARADIGMS[name](repeats=1).design(rng=0).drop_duplicates("condition")
    controls = design.opening[design.change == 0]
    assert controls.is_unique
    assert design.opening.isin(controls).all()


def test_a_change_that_is_no_rise_is_refused():
    with pytest.raises(InputError, match=r"below low_beta \(2.5\)"):
        stimuli.FractalRise(betas=[3])
    with pytest.raises(InputError, match=r"must be below 2\.5"):
        stimuli.FractalBlocks(high_beta=2.5)

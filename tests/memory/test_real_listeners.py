"""The listeners against published figures and people's times. benchmarks/ has the whole story."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import PPM, Steps


@pytest.fixture(scope="module")
def trials(data):
    table = pd.read_csv(data / "change_detection/harrison2020_trials.csv")
    return table.query("listener <= 18 and condition in ['rand', 'randreg']")


def test_ppm_decay_gives_the_published_mean_lags(trials):
    trials = trials.query("condition == 'randreg' and tone_ms == 50")
    tones = pd.concat([trials] * 2, ignore_index=True).tones_hz.str.split().explode().astype(float)
    number = tones.groupby(level=0).cumcount() + 1
    heard = PPM(preset="human").listen(Steps(tones, time_s=0.05 * number, groups=tones.index))
    limit = np.interp(number, [20, 30, 40, 60, 100, 110], [3.63, 3.77, 3.86, 3.95, 3.98, 3.96])
    first = number[(heard.rank_statistic.values > limit) & (number >= 20)].groupby(level=0).min()
    cycles = trials.cycle_length.to_numpy()[first.index % len(trials)]
    lags = first - trials.transition_tone.to_numpy()[first.index % len(trials)] - cycles
    assert_allclose(lags.where(lags >= 0).groupby(cycles).mean(), [8.59, 15.76], atol=0.2)


def test_the_human_preset_predicts_single_reaction_times(trials):
    fits = forehear.fit(
        "change",
        trials.query("listener <= 3"),
        features="tones_hz",
        listener="memory:preset=human",
        speeded=True,
        ioi="tone_ms",
        rt_from="transition_tone",
        folds=2,
        jobs=1,
    )
    assert fits.scores.rt_r.max() > 0.15

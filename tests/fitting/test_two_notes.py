import numpy as np
import pandas as pd
import pytest

import forehear
from forehear import stimuli


def test_two_notes_are_chosen_among_those_stated():
    trials = stimuli.TwoNotes(notes_hz=[200, 250, 300], harmonics=[2]).design(rng=0)
    guessing = [
        forehear.simulate("two-notes", table, lapse=1).p[0]
        for table in (trials, trials.assign(notes_hz="200 250 300"))
    ]
    assert guessing == pytest.approx([1 / 10, 1 / 3])


def test_a_setting_that_names_a_parameter_fixes_it():
    trials = stimuli.TwoNotes(ears="diotic", harmonics=[2, 9]).design(rng=0)
    settings = {"parsing": "known", "best_hz": 1000, "curvature": 0.2}
    heard = forehear.simulate("two-notes", trials, seed=0)
    found = forehear.fit("two-notes", heard, settings=settings, grid={"floor": 4})
    assert list(found.fits.model) == ["known"]
    assert found.saved["listener"]["model"].items() >= settings.items()


def test_intervals_hold_the_floor_when_trials_are_many():
    design = stimuli.TwoNotes(ears="diotic").design(rng=0)[["f01_hz", "f02_hz", "m", "n"]]
    floors, rng, parts = np.geomspace(0.006, 0.012, 20), np.random.default_rng(0), []
    for n, floor in enumerate(floors):
        heard = forehear.simulate("two-notes", design, parsing="known", floor=floor, lapse=0.02)
        trials = pd.concat([heard] * 6).assign(listener=n)
        parts.append(trials.assign(response=rng.random(len(trials)) < trials.p))
    fix = {"curvature": 0.25, "lapse": 0.02}
    found = forehear.fit("two-notes", pd.concat(parts), models="known", fix=fix, folds=2).listeners
    assert ((found.floor_low < floors) & (floors < found.floor_high)).sum() >= 17
    # The first grid's cells are 0.09 wide in logs, which is wider than the whole interval.
    assert np.log(found.floor_high / found.floor_low).median() < 0.09

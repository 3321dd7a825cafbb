import numpy as np
import pandas as pd
import pytest

import forehear
from forehear import OptimumProcessor, stimuli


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


def test_the_floor_is_found_between_the_cells_of_a_coarse_grid():
    design = stimuli.TwoNotes(ears="diotic").design(rng=0)[["f01_hz", "f02_hz", "m", "n"]]
    floors, rng, parts = np.geomspace(0.006, 0.012, 20), np.random.default_rng(0), []
    for n, floor in enumerate(floors):
        processor = OptimumProcessor.from_dict({"parsing": "known", "floor": floor, "lapse": 0.02})
        p = np.tile(processor.probability(design, hearings=500, rng=rng), 3)
        parts.append(pd.concat([design] * 3).assign(listener=n, response=rng.random(len(p)) < p))
    options = {"fix": {"curvature": 0.25, "lapse": 0.02}, "grid": {"floor": 10}, "folds": 2}
    found = forehear.fit("two-notes", pd.concat(parts), models="known", **options).listeners
    assert ((found.floor_low < floors) & (floors < found.floor_high)).sum() >= 17
    # In logs a cell is 0.26 wide, and taking its middle would err with an SD of 0.075.
    assert np.log(found.floor_high / found.floor_low).max() < 0.26 / 2
    assert np.log(found.floor / floors).std() < 0.075 / 2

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

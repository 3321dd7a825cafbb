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

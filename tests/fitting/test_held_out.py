"""A fold's predictions owe nothing to that fold's responses, for every model of every task."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import forehear
from forehear import stimuli

ONE = {"features": "pitch_st"}
TWO = {"features": ["pitch_st", "azimuth_deg"]}
COARSE = {"memory": 3, "noise": 2, "threshold": 8, "softness": 2, "lapse": 2}
FEW_NOISES = {"grid": {"floor": 5, "curvature": 2}}
MELODIES = stimuli.Fractal(repeats=4, tones=20)


@pytest.mark.parametrize(
    ("task", "paradigm", "heard", "options"),
    [
        ("change", MELODIES, ONE, {}),
        ("change", MELODIES, ONE, {"method": "likelihood"}),
        ("change", MELODIES, ONE, {"method": "rates"}),
        ("change", MELODIES, ONE, {"method": "hinge"}),
        ("change", stimuli.NSP(repeats=4, tones=12), TWO, {"grid": COARSE}),
        ("octave", stimuli.Octave(kappas=[0.2, 0.6], repeats=8), {}, {}),
        ("shepard", stimuli.Shepard(context_tones=[0, 1], repeats=10), {}, {}),
        ("shepard", stimuli.ShepardHysteresis(repeats=1), {}, {}),
        ("two-notes", stimuli.TwoNotes(ears="diotic", harmonics=[3, 9]), {}, FEW_NOISES),
        ("contraction", stimuli.Contraction(repeats=60), {}, {}),
    ],
)
def test_flipping_a_fold_leaves_its_predictions(task, paradigm, heard, options):
    design = paradigm.design(rng=0)
    both = pd.concat(design.assign(listener=name) for name in "ab")
    trials = forehear.simulate(task, both, seed=0, **heard)
    is_flipped = trials.trial % 3 == 2
    flipped = trials.assign(response=trials.response.mask(is_flipped, 1 - trials.response))
    before, after = (
        forehear.fit(task, table, models="all", folds=3, jobs=1, **heard, **options)
        for table in (trials, flipped)
    )
    predicted = [*before.scores.model, *["p"] * (task != "contraction")]
    changes = after.predictions[predicted] - before.predictions[predicted]
    in_fold = before.predictions.trial % 3 == 2
    assert before.predictions.fold[in_fold].nunique() == 1
    assert_allclose(changes[in_fold], 0, atol=1e-9)
    assert np.abs(changes[~in_fold]).max(axis=None) > 0.01

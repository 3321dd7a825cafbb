"""Stored outputs of `expect` and `fit`, which a change to the code's structure must not move.

If a change is meant to move them, store them again: ``python tests/product/test_references.py``.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forehear
from forehear import stimuli

STORED = Path(__file__).parent / "references"
MOST_ROWS = 40


def tones():
    rng = np.random.default_rng(0)
    hz = 440 * 2 ** (rng.normal(0, [1] * 20 + [5] * 20) / 12)
    columns = {"time_s": np.arange(40) / 4, "frequency_hz": hz, "level_db": rng.normal(60, 3, 40)}
    return pd.DataFrame(columns).assign(run=np.arange(40) // 25, risk=rng.uniform(0, 0.1, 40))


def melody(rng=0):
    paradigm = stimuli.Fractal(repeats=1, tones=[12], rate_hz=16_000)
    return paradigm.render(paradigm.design(rng=rng).iloc[0])


def expected(make, **options):
    return {"table": forehear.to_frame(forehear.expect(make(), **options))}


def fitted(task, paradigm, names, heard=None, truth=None, **options):
    design, heard = paradigm.design(rng=0), heard or {}
    both = pd.concat(design.assign(listener=name) for name in "ab")
    trials = forehear.simulate(task, both, seed=0, **heard, **(truth or {}))
    fits = forehear.fit(task, trials, folds=3, **heard, **options)
    return {"simulated": trials[["p", "response"]]} | {n: getattr(fits, n) for n in names.split()}


USUAL = "fits scores predictions priors"
PITCH, BOTH = {"features": "pitch_st"}, {"features": ["pitch_st", "azimuth_deg"]}
MELODIES = stimuli.Fractal(repeats=5, tones=30)
CASES = {
    "expect-table": partial(
        expected,
        tones,
        features=["frequency_hz", "level_db"],
        by="run",
        hazard="risk",
        threshold=0.5,
        extras=["entropy", "expected_context"],
    ),
    "expect-linear": partial(
        expected, tones, features="frequency_hz", scale="linear", family="lognormal", memory=10
    ),
    "expect-frames": partial(expected, melody, threshold=0.5),
    "expect-bands": partial(expected, melody, bands=3),
    "expect-onsets": partial(expected, melody, features=["onsets", "f0_hz"], frame_s=0.05),
    "expect-notes": partial(expected, melody, notes=True),
    "expect-exposed": lambda: expected(melody, prior_from=[melody(1)], prior_kind="lagged"),
    "change": partial(fitted, "change", MELODIES, USUAL, PITCH, models="all"),
    "change-hinge": partial(fitted, "change", MELODIES, USUAL, PITCH, method="hinge"),
    "change-two": partial(
        fitted,
        "change",
        stimuli.NSP(repeats=4, tones=12),
        USUAL,
        BOTH,
        {"threshold": 0.02},
        models=["Late_D22_MAX", "Early_D12_wAVG"],
        grid={"memory": 3, "noise": 2},
    ),
    "octave": partial(fitted, "octave", stimuli.Octave(kappas=[0.2, 0.6], repeats=8), USUAL),
    "shepard": partial(fitted, "shepard", stimuli.Shepard(context_tones=[0, 1], repeats=20), USUAL),
    "shepard-runs": partial(fitted, "shepard", stimuli.ShepardHysteresis(repeats=2), USUAL),
    "two-notes": partial(
        fitted,
        "two-notes",
        stimuli.TwoNotes(ears="diotic", harmonics=[3, 9]),
        USUAL,
        grid={"floor": 8, "curvature": 3},
    ),
    "contraction": partial(
        fitted,
        "contraction",
        stimuli.Contraction(repeats=150),
        "inclusion listeners scores predictions curves observers bias_driven history",
        bias_driven=True,
        history=True,
        pooling="complete",
        models="no-bias,linear,additive,additive-rich,"
        "observer-fixed,observer-learned,observer-extended",
    ),
}


def thinned(table):
    return table.iloc[:: -(-len(table) // MOST_ROWS)].reset_index(drop=True)


@pytest.mark.parametrize("case", CASES)
def test_outputs_are_as_stored(case):
    for name, table in CASES[case]().items():
        stored = pd.read_csv(STORED / f"{case}.{name}.csv")
        assert [column for column in table if column in stored] == list(stored)
        now = thinned(table)[stored.columns].replace("", np.nan)
        # The pitch tracker works in single precision, and an optimiser stops near its peak.
        tolerance = 1e-3 if case in ("contraction", "expect-onsets", "expect-notes") else 1e-5
        pd.testing.assert_frame_equal(
            now, stored, check_dtype=False, rtol=tolerance, atol=tolerance, obj=name
        )


if __name__ == "__main__":
    for case, make in CASES.items():
        for name, table in make().items():
            thinned(table).to_csv(STORED / f"{case}.{name}.csv", index=False, float_format="%.8g")

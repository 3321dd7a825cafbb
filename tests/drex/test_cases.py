"""Fixed inputs with expected numbers. Each file's `source` says where its numbers come from."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from forehear import DREX

FOLDER = Path(__file__).parent / "cases"
CASES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
PRIORS = {case["name"]: case for case in CASES.pop("priors")}


def numbers(values):
    return np.array(values, dtype=float)


@pytest.mark.parametrize("name", CASES)
def test_listening_gives_the_expected_numbers(name):
    case = CASES[name]
    heard = DREX.from_dict(case["model"]).listen(numbers(case["x"]), extras=["belief_change_kl"])
    for output, expected in case["expected"].items():
        assert_allclose(heard[output], numbers(expected), rtol=0, atol=1e-9, err_msg=output)


@pytest.mark.parametrize("name", CASES)
def test_streaming_gives_the_expected_numbers(name):
    case = CASES[name]
    stream = DREX.from_dict(case["model"]).stream()
    steps = [stream.step(value) for value in case["x"]]
    for output, expected in case["expected"].items():
        got = stream.beliefs[::-1] if output == "final_beliefs" else [s[output] for s in steps]
        assert_allclose(got, numbers(expected), rtol=0, atol=1e-9, err_msg=output)


@pytest.mark.parametrize("name", CASES)
def test_a_model_survives_the_round_trip(name):
    model = CASES[name]["model"]
    assert DREX.from_dict(model).to_dict() == model


@pytest.mark.parametrize("name", PRIORS)
def test_lagged_priors(name):
    case = PRIORS[name]
    listener = DREX(case["family"], case["order"]).with_prior_from(case["exposure"], kind="lagged")
    for got, expected in zip(listener.prior, case["expected"], strict=True):
        assert got.keys() == expected.keys()
        for field in expected:
            assert_allclose(got[field], expected[field], rtol=0, atol=1e-9)

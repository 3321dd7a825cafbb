import json
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from forehear import DREX, InputError
from forehear.drex import changepoint, families

RNG = np.random.default_rng(0)
LOW, HIGH = RNG.normal(0, 1, 50), RNG.normal(8, 1, 30)
PRIOR = {"mean": [0, 0], "scatter": [[1, 0], [0, 1]], "count": 2}


def model_of(heard):
    return json.loads(heard.attrs["settings"])["model"]


def test_defaults():
    assert DREX().to_dict() == {
        "family": "gaussian",
        "order": 2,
        "hazard": 0.01,
        "memory": "auto",
        "max_hypotheses": None,
        "noise": 0.0,
        "prior": None,
    }
    assert DREX(["gaussian", "mixture", "poisson"]).order == (2, 1, 1)


def test_the_result_records_the_default_prior_and_can_be_made_again_from_it():
    heard = DREX().listen(LOW)
    (prior,) = model_of(heard)["prior"]
    assert_allclose(prior["mean"], [LOW.mean()] * 2)
    assert_allclose(prior["scatter"], LOW.var() * np.eye(2))
    assert DREX.from_dict(model_of(heard)).listen(LOW).identical(heard)


def test_several_sequences_share_a_pooled_prior():
    low, high = DREX().listen_all([LOW, HIGH], jobs=2)
    assert model_of(low) == model_of(high) == model_of(DREX().listen(np.r_[LOW, HIGH]))


def test_groups_are_heard_apart_even_when_their_rows_interleave():
    labels = np.random.default_rng(1).permutation(["low"] * 50 + ["high"] * 30)
    x = np.empty(80)
    x[labels == "low"], x[labels == "high"] = LOW, HIGH
    heard = DREX().listen(x, groups=labels, threshold=0.5)
    for label, alone in zip(["low", "high"], DREX().listen_all([LOW, HIGH]), strict=True):
        assert_allclose(heard.surprisal[labels == label], alone.surprisal)
        final = heard.final_beliefs.sel(group=label).dropna("hypothesis")
        assert_allclose(final, alone.final_beliefs)
    assert_array_equal(heard.group_of_step, labels)
    assert not heard.change_detected.any()


def test_a_data_frame_names_its_features():
    heard = DREX().listen(pd.DataFrame({"pitch": LOW, "level": LOW[::-1]}))
    assert list(heard.feature.values) == ["pitch", "level"]


def test_a_change_is_detected_where_it_happens():
    heard = DREX().listen(np.r_[LOW, HIGH], threshold=0.5)
    assert heard.change_detected
    assert 50 <= heard.changepoint <= 52


@pytest.mark.parametrize(
    ("probability", "lasting", "first"),
    [([0.1, 0.6, 0.2, 0.5, 0.9], 3, 1), ([0.6, 0.7], 0, 0), ([0.1, 0.9, 0.4], None, None)],
)
def test_changepoint_rules(probability, lasting, first):
    assert changepoint(probability, threshold=0.5) == lasting
    assert changepoint(probability, threshold=0.5, rule="first") == first


@pytest.mark.parametrize("seed", range(10))
def test_by_default_a_mixture_hears_two_modes_as_two(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([300.0, 500.0], 300) + rng.normal(0, 10, 300)
    stream = DREX("mixture", hazard=0).with_prior_from([x]).stream()
    surprisal = stream.steps(x).joint_surprisal
    low, between, high = stream.forecast().density([300, 400, 500])
    assert min(low, high) > 5 * between
    assert surprisal.mean() < DREX(order=1, hazard=0).listen(x).joint_surprisal.mean() - 0.5


def test_a_new_family_is_one_new_module(tmp_path, monkeypatch):
    (tmp_path / "mirrored.py").write_text(
        "from .gaussian import Gaussian\n"
        "class Mirrored(Gaussian):\n"
        "    default_order = 3\n"
        "    def hear(self, series, plan, tables):\n"
        "        super().hear(-series, plan, tables)\n"
        "        tables.location[:] *= -1\n"
        "FAMILY = Mirrored\n"
    )
    monkeypatch.setattr(families, "__path__", [*families.__path__, str(tmp_path)])
    monkeypatch.setattr(families, "_names", families._names.__wrapped__)
    monkeypatch.setattr(families, "_family", families._family.__wrapped__)
    heard = DREX("mirrored").listen(LOW)
    del sys.modules["forehear.drex.families.mirrored"]
    assert_allclose(heard.predicted, DREX(order=3).listen(LOW).predicted)


def test_a_result_is_the_dataset_that_xarray_would_make_and_shares_nothing():
    first, second = (DREX().listen(LOW, features="tone") for _ in range(2))
    variables = {name: (one.dims, one.values, one.attrs) for name, one in first.items()}
    usual = xr.Dataset(variables, {"time": range(len(LOW)), "feature": ["tone"]}, first.attrs)
    xr.testing.assert_identical(first, usual)
    assert first.sel(feature="tone", time=3).identical(usual.sel(feature="tone", time=3))
    first.time.attrs["note"] = first.attrs["note"] = first.surprisal.attrs["note"] = "edited"
    xr.testing.assert_identical(second, DREX().listen(LOW, features="tone"))
    assert "note" not in second.attrs | second.time.attrs | second.surprisal.attrs


def test_a_stream_takes_any_kind_of_number():
    listener = DREX(prior=PRIOR)
    stream, values = listener.stream(), [2, 2.5, np.float32(3), np.int64(1), [4], np.array(2.0)]
    bits = [stream.step(value).joint_surprisal for value in values]
    assert_allclose(bits, listener.listen([2, 2.5, 3, 1, 4, 2]).joint_surprisal)
    with pytest.raises(InputError, match="infinite"):
        stream.step(np.inf)


def test_a_refused_step_leaves_the_stream_as_it_was():
    listener = DREX("lognormal", prior=PRIOR)
    stream = listener.stream()
    stream.step(2)
    with pytest.raises(InputError, match="above 0"):
        stream.step(-1)
    assert stream.step(3).joint_surprisal == pytest.approx(listener.listen([2, 3]).surprisal[1, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"family": "normal"}, "family must be one of gaussian, lognormal, mixture, poisson"),
        ({"order": 0}, "order of the gaussian family must be a whole number from 1 to 64; got 0"),
        ({"order": 1.5}, "whole number"),
        ({"family": "mixture", "order": 2}, "mixture family has order 1 only"),
        ({"hazard": 1.5}, "hazard must be a number from 0 to 1; got 1.5"),
        ({"hazard": [0.1, np.nan]}, "hazard must be a number from 0 to 1; got nan"),
        ({"memory": 1}, "memory must be a whole number of at least 2"),
        ({"max_hypotheses": 1}, "max_hypotheses must be a whole number of at least 2"),
        ({"noise": -1}, "noise must be a number of at least 0"),
        ({"mixture": {"threshold": 1}}, "no feature has the mixture family"),
        ({"family": "mixture", "mixture": {"beta": 1}}, "one of max_components, threshold"),
        ({"prior": {"mean": [0]}}, "has the fields mean, scatter, count; got mean"),
        ({"prior": PRIOR, "order": 3}, "at order 3 the prior needs 3 means"),
        ({"prior": PRIOR | {"count": 1}}, "count must be a number from 2"),
        ({"prior": PRIOR | {"scatter": [[1, 2], [2, 1]]}}, "positive definite"),
        ({"hazzard": 0.1}, "each setting of a model must be one of family, .* got 'hazzard'"),
    ],
)
def test_settings_that_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        DREX.from_dict(settings)


@pytest.mark.parametrize(
    ("listener", "x", "message"),
    [
        (DREX(), [], "the input is empty"),
        (DREX(), [0.1] * 9, "x: it is constant.*--prior-from"),
        (DREX(), [np.nan] * 3, "every value is missing"),
        (DREX(), [1, np.inf], "value number 2 is infinite"),
        (DREX(), ["a"], "array of real numbers"),
        (DREX(), np.ones((2, 2, 2)), r"\(time,\) or \(time, feature\)"),
        (DREX(), [1e200, -1e200], "too large"),
        (DREX(prior=PRIOR), [1e200], "within 1e\\+30 SDs"),
        (DREX(prior=PRIOR), np.ones((3, 2)), "prior is for 1 feature.*input has 2"),
        (DREX(order=[1, 2]), LOW, "order has 2 values for 1 feature"),
        (DREX(hazard=[0.1, 0.2]), LOW, "hazard has 2 values for 50 steps"),
        (DREX("lognormal"), [1, 0, 2], "needs values above 0, but value number 2 is 0"),
        (DREX("poisson"), [1, 2.5], "whole numbers.*value number 2 is 2.5"),
        (DREX("poisson"), [0, 0], "no events"),
        (DREX(memory=None), np.arange(2e6), "would take hours; set memory to at most 500,000"),
    ],
)
def test_input_that_is_refused(listener, x, message):
    with pytest.raises(InputError, match=message):
        listener.listen(x)


def test_a_belief_matrix_past_the_limit_is_refused():
    with pytest.raises(InputError, match="beliefs would hold 200,000 by 2,000 numbers"):
        DREX().listen(np.arange(200_000), extras=["beliefs"])


def test_streaming_needs_a_prior():
    with pytest.raises(InputError, match=r"a prior is needed.*with_prior_from"):
        DREX().stream()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: changepoint([], threshold=0.5), "a change probability for each step"),
        (lambda: DREX().with_prior([0, 1, 2], variance=[1, 2]), "3 means, but 2 variances"),
        (lambda: DREX().with_prior(0, variance=1).sample(3, rng=-1), "the seed must be"),
    ],
)
def test_other_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()

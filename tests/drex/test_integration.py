"""Early and late integration, against their definitions."""

import numpy as np
import plain_drex
import pytest
from numpy.testing import assert_allclose
from scipy.special import rel_entr

import forehear
from forehear import DREX, InputError

RNG = np.random.default_rng(0)
X = np.c_[RNG.normal(60, 3, 40), RNG.normal(0, 15, 40).cumsum()]
X[25:, 0] += 9
X[[3, 17], 0] = X[[17, 30], 1] = np.nan
OPERATORS = [("min", None), ("max", None), ("avg", None), ("wavg", 0.2), ("wavg", 1.0)]


def combined(operator, weight, values):
    """Of the features that are present, along the last axis."""
    if operator == "wavg" and values.shape[-1] == 2:
        return values @ [weight, 1 - weight]
    return {"min": np.min, "max": np.max}.get(operator, np.mean)(values, axis=-1)


@pytest.mark.parametrize(("operator", "weight"), OPERATORS)
def test_early_integration_weighs_beliefs_by_the_combined_density(operator, weight):
    settings = {"integration": "early", "operator": operator, "weight": weight}
    listener = DREX(order=[2, 1], memory=12, noise=[0.5, 2], **settings).with_prior_from([X])
    heard, model = listener.listen(X), listener.to_dict()
    thetas, b, sds = [model["prior"]], np.ones(1), np.nanstd(X, axis=0)
    for t in np.flatnonzero(~np.isnan(X).all(axis=1)):
        log_p, _, learned = zip(*(plain_drex.hear(model, h, X, t) for h in thetas), strict=True)
        p, present = np.exp(np.array(log_p, dtype=float)), ~np.isnan(X[t])
        v = b * combined(operator, weight, (p * sds)[:, present])
        v /= v.sum()
        assert heard.joint_surprisal[t] == pytest.approx(-np.log2(b @ p.prod(axis=1)))
        jensen_shannon = rel_entr([b, v], (b + v) / 2).sum() / 2 / np.log(2)
        assert heard.belief_change[t] == pytest.approx(jensen_shannon, abs=1e-11)
        thetas, b = [*learned, model["prior"]], np.append(0.99 * v, 0.01)
        if len(b) > 12:
            thetas, b = thetas[1:], np.r_[b[0] + b[1], b[2:]]
    assert_allclose(heard.final_beliefs, b, atol=1e-11)


@pytest.mark.parametrize(("operator", "weight"), OPERATORS)
def test_late_integration_combines_separate_listeners(operator, weight):
    settings = {"integration": "late", "operator": operator, "weight": weight}
    heard = DREX(order=[2, 1], memory=[12, None], **settings).listen(X)
    apart = [DREX(order=2, memory=12).listen(X[:, 0]), DREX(order=1).listen(X[:, 1])]
    assert_allclose(heard.surprisal, np.hstack([each.surprisal for each in apart]))
    for t, present in enumerate(~np.isnan(X)):
        changes = np.array([each.belief_change[t] for each in apart])[present]
        expected = combined(operator, weight, changes) if present.any() else 0
        assert heard.belief_change[t] == pytest.approx(expected)


@pytest.mark.parametrize("stage", ["early", "late"])
def test_variants_ignore_units_and_work_in_expect(stage, run):
    listener = DREX(integration=stage, operator="avg", memory=20)
    heard = listener.listen(X, extras="beliefs")
    assert_allclose(listener.listen(X * [1000, 0.01]).belief_change, heard.belief_change, atol=1e-9)
    assert_allclose(heard.beliefs.sum("context"), 1)
    assert DREX.from_dict(listener.to_dict()) == listener
    np.save("x.npy", X)
    assert (
        run(f"expect x.npy --integration {stage} --operator avg --memory 20 -o x.nc -o x.png")[0]
        == 0
    )
    assert_allclose(forehear.load("x.nc").belief_change, heard.belief_change)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"operator": "max"}, "need integration to be early or late"),
        ({"integration": "late", "operator": "wavg"}, "takes the first feature's weight"),
        ({"integration": "early", "memory": [5, 9]}, "share one memory"),
        ({"integration": "late"}, "needs at least two features"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        DREX(**settings).listen(X[:, 0])

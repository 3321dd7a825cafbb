"""Populations, comparisons of groups and of models, predictive checks and power."""

import arviz
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln, logsumexp, ndtr, ndtri

import forehear
from forehear import Bernoulli, Free, InputError
from forehear.fitting.selection import random_effects

X = np.linspace(-2, 2, 50)
QUICK = {"folds": 2, "jobs": 1}


def probit(trials, values):
    return Bernoulli(ndtr(values["slope"] * (trials.x.to_numpy() - values["centre"])))


MODEL = forehear.model(probit, centre=Free(-2, 2), slope=Free(0.2, 5, scale="log"))


def study(centres, rng, slope=1.2, **labels):
    people = pd.DataFrame({"listener": np.arange(len(centres)), "centre": centres, **labels})
    trials = people.merge(pd.DataFrame({"x": X}), how="cross")
    p = ndtr(slope * (trials.x - trials.pop("centre")))
    return trials.assign(response=1 * (rng.random(len(p)) < p))


def two_groups(difference, rng, size=12):
    centres = rng.normal(np.repeat([0, difference], size), 0.3)
    return study(centres, rng, group=np.repeat(["controls", "musicians"], size)), centres


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    trials, centres = two_groups(0.7, np.random.default_rng(0))
    fits = forehear.fit(MODEL, trials, folder, compare="group", check="x", **QUICK)
    return fits, trials, centres, folder


def long_run(trials, rng, chains=30, turns=12_000):
    """Sample the same hierarchical model by Metropolis steps on its non-centred form."""
    yes = trials.response.to_numpy().reshape(-1, len(X)) == 1

    def nats(state):  # by chain and listener; the state is (chain, mean | sd | listeners, 2)
        places = ndtr(state[:, :1] + np.abs(state[:, 1:2]) / 2 * state[:, 2:])
        p = ndtr(0.2 * 25 ** places[..., 1:] * (X - (4 * places[..., :1] - 2)))
        return np.log(np.where(yes, p, 1 - p).clip(1e-9)).sum(axis=2)

    state, kept = rng.normal(0, 0.5, (chains, 2 + len(yes), 2)), []
    now = nats(state)
    for turn in range(turns):
        is_own, step = turn % 2, rng.standard_normal(state.shape)
        step *= np.r_[[0.04, 0.12], [0] * len(yes)][:, None] if not is_own else 0.8
        step[:, :2] *= not is_own
        new, prior = nats(state + step), (state**2 - (state + step) ** 2).sum(axis=2) / 2
        odds = new - now + prior[:, 2:] if is_own else ((new - now).sum(1) + prior.sum(1))[:, None]
        taken = np.broadcast_to(np.log(rng.random(odds.shape)) < odds, now.shape)
        state += step * np.c_[taken[:, :2], taken][..., None]
        now = np.where(taken, new, now)
        kept += [state.copy()] * (turn > turns / 3 and turn % 20 == 0)
    draws = np.concatenate(kept)[..., 0]
    people = draws[:, :1] + np.abs(draws[:, 1:2]) / 2 * ndtri((np.arange(200) + 0.5) / 200)
    listeners = draws[:, :1] + np.abs(draws[:, 1:2]) / 2 * draws[:, 2:]
    return 4 * ndtr(people) - 2, 4 * ndtr(listeners) - 2


def test_a_population_agrees_with_a_long_run_of_metropolis():
    rng = np.random.default_rng(0)
    trials = study(rng.normal(0.3, 0.4, 10), rng)
    fits = forehear.fit(MODEL, trials, population=True, **QUICK)
    people, listeners = long_run(trials, rng)
    ours, tails = fits.population.set_index("parameter").loc["centre"], [0.5, 0.025, 0.975]
    for what, draws in {"mean": people.mean(axis=1), "sd": people.std(axis=1)}.items():
        ends = ours[[what, f"{what}_low", f"{what}_high"]].astype(float)
        assert_allclose(ends, np.quantile(draws, tails), atol=0.03)
    assert_allclose(fits.listeners.centre, listeners.mean(axis=0), atol=0.03)


def test_a_difference_is_found_where_there_is_one(compared):
    *_, centres, folder = compared
    table = pd.read_csv(folder / "comparison.csv").set_index("parameter")
    assert list(table)[:3] == ["difference", "low", "high"]
    assert table.differs.to_dict() == {"centre": True, "slope": False}
    sampled = centres[12:].mean() - centres[:12].mean()
    assert table.low.centre < sampled < table.high.centre
    assert (table.group.centre, table.reference.centre) == ("musicians", "controls")


@pytest.mark.parametrize("method", ["posterior", "laplace"])
def test_like_groups_are_seldom_said_to_differ_and_pooling_lowers_the_error(method):
    rng, options = np.random.default_rng(1), {"method": method, "fix": {"slope": 1.2}, **QUICK}
    declared, errors = 0, np.zeros(2)
    for trials, centres in (two_groups(0, rng, 8) for _ in range(8)):
        fits = [forehear.fit(MODEL, trials, compare=by, **options) for by in ("group", None)]
        declared += fits[0].comparison.differs.sum()
        errors += [np.sum((each.listeners.centre - centres) ** 2) for each in fits]
    assert declared <= 1
    assert errors[0] < errors[1]


def line(trials, values):
    return forehear.Continuous(values["level"] + 0 * trials.x.to_numpy(), values["noise"])


def reports(levels, rng, **labels):
    people = pd.DataFrame({"listener": np.arange(len(levels)), "level": levels, **labels})
    trials = people.merge(pd.DataFrame({"x": X}), how="cross")
    return trials.assign(response=rng.normal(trials.pop("level")))


LINE = forehear.model(line, level=Free(-10, 10), noise=Free(0.2, 5, scale="log"))


@pytest.mark.parametrize("method", ["posterior", "laplace"])
def test_a_paired_difference_has_about_the_interval_of_a_paired_t_test(method):
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 2, 14)
    parts = [reports(levels + rng.normal(0.5 * n, 0.3, 14), rng, ear=n) for n in range(2)]
    row = forehear.fit(LINE, pd.concat(parts), compare="ear", method=method, **QUICK).comparison
    test = stats.ttest_rel(*(part.groupby("listener").response.mean() for part in parts[::-1]))
    assert_allclose([row.low[0], row.high[0]], test.confidence_interval(), atol=0.08)


@pytest.mark.parametrize("method", ["posterior", "laplace"])
def test_each_group_has_its_own_spread_and_far_listeners_keep_their_place(method):
    levels = np.r_[np.linspace(-0.4, 0.4, 8), np.linspace(-7, 7, 8)]
    trials = reports(levels, np.random.default_rng(0), sd=np.repeat(["alike", "apart"], 8))
    fits = forehear.fit(LINE, trials, compare="sd", method=method, **QUICK)
    assert_allclose(fits.listeners.level, trials.groupby("listener").response.mean(), atol=0.15)
    assert_allclose(fits.listeners.noise, 1, atol=0.15)
    table = fits.population.query("parameter == 'level'").set_index("by_sd")
    assert table.sd_high.alike < 1 < 2 < table.sd_low.apart


def test_conditions_of_the_same_people_are_compared_within_them():
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.8, 14).clip(-1.2, 1.2)
    parts = [study(centres + shift, rng, ear=ear) for ear, shift in {"L": 0, "R": 0.35}.items()]
    within = forehear.fit(MODEL, pd.concat(parts), compare="ear", **QUICK)
    assert within.listeners.listener.tolist()[:3] == ["0", "0", "1"]
    parts[1]["listener"] += 100
    between = forehear.fit(MODEL, pd.concat(parts), compare="ear", **QUICK)
    assert (within.comparison.differs[0], between.comparison.differs[0]) == (True, False)


@pytest.mark.parametrize("method", ["posterior", "laplace"])
def test_no_response_reaches_its_own_prediction_through_the_population(method):
    trials, options = two_groups(0, np.random.default_rng(0), 3)[0], {"method": method, **QUICK}
    before = forehear.fit(MODEL, trials, population=True, **options).predictions
    is_held = (before.fold == before.fold[0]).to_numpy()
    trials.loc[is_held, "response"] = 1 - trials.response
    after = forehear.fit(MODEL, trials, population=True, **options).predictions
    assert_allclose(after.p[is_held], before.p[is_held], atol=1e-9)
    assert np.abs(after.p - before.p)[~is_held].mean() > 0.1


def test_arviz_opens_the_draws_and_agrees_with_the_held_out_score(compared):
    fits, trials, _, folder = compared
    data = arviz.from_netcdf(folder / "posterior.nc")
    assert arviz.summary(data, ["centre_mean"]).r_hat.max() < 1.05
    assert_allclose(data.posterior.centre.mean(["chain", "draw"]), fits.listeners.centre, atol=0.03)
    loo = arviz.loo(data).elpd_loo / len(trials)
    assert loo == pytest.approx(fits.scores.log_likelihood[0], abs=0.015)


def test_a_fit_of_groups_is_reopened_whole(compared, tmp_path):
    fits, *_, folder = compared
    forehear.save(forehear.load(folder), tmp_path / "copy")
    again = forehear.load(tmp_path / "copy")
    assert again.people == fits.people
    assert again.posterior["posterior"].equals(fits.posterior["posterior"])
    for name, table in fits.tables().items():
        numbers = table.select_dtypes(float)
        assert_allclose(again.tables()[name][[*numbers]], numbers)


def test_a_check_passes_the_true_model_and_fails_a_wrong_one(compared):
    fits, trials, *_ = compared
    assert fits.checks.eval("low <= observed <= high").mean() > 0.85
    trials = trials.assign(odd=trials.index % 2)
    trials.loc[trials.index % 6 == 0, "response"] = 1
    checks = forehear.fit(MODEL, trials, check="odd", **QUICK).checks
    assert not checks.eval("low <= observed <= high").any()


def test_whole_groups_are_drawn_from_a_fit(compared):
    fits, trials, _, folder = compared
    design = pd.DataFrame({"x": X})
    drawn = forehear.simulate(MODEL, design, model=folder, listeners=100, seed=0)
    assert drawn.groupby("group").listener.nunique().to_dict() == {
        "controls": 100,
        "musicians": 100,
    }
    rates = [x.groupby(["group", "listener"]).response.mean() for x in (drawn, trials)]
    assert_allclose(*(x.groupby("group").agg(["mean", "std"]) for x in rates), atol=0.035)
    assert forehear.simulate(MODEL, design, model=fits).listener.nunique() == 24


def test_model_frequencies_agree_with_the_exact_posterior():
    evidence = np.random.default_rng(0).normal(0, 4, (16, 3)) + np.array([4, 0, 0])
    frequencies = np.random.default_rng(1).dirichlet([1, 1, 1], 200_000)
    nats = np.log(frequencies @ np.exp(evidence).T).sum(axis=1)
    weights = np.exp(nats - logsumexp(nats))
    exceedance = np.bincount(frequencies.argmax(axis=1), weights)
    odds = np.exp(logsumexp(nats) - np.log(len(nats)) - np.log(np.exp(evidence).mean(1)).sum())
    ours = random_effects(pd.DataFrame(evidence))
    assert_allclose(ours.frequency, weights @ frequencies, atol=0.02)
    assert_allclose(ours.protected_exceedance, (odds * exceedance + 1 / 3) / (1 + odds), atol=0.05)


def test_model_frequencies_have_their_closed_form_when_each_person_is_sure():
    ours = random_effects(pd.DataFrame([[0, -99]] * 9 + [[-99, 0]] * 3))
    odds = np.exp(gammaln(10) + gammaln(4) - gammaln(14)) * 2**12
    protected = (odds * stats.beta.sf(0.5, 10, 4) + 0.5) / (1 + odds)
    assert_allclose(ours.iloc[0], [10 / 14, protected], atol=1e-3)
    alike = random_effects(pd.DataFrame(np.zeros((12, 2))))
    assert_allclose(alike, 0.5, atol=1e-3)


def test_the_stated_power_is_that_of_simulated_studies():
    options = {"fix": {"slope": 1.2}, **QUICK}
    design, truth = pd.DataFrame({"x": X}), {"centre": (-0.5, 0.5)}
    power = forehear.recover(
        MODEL, design, truth=truth, power={"centre": 0.4}, repeats=[1, 4], listeners=100, **options
    ).power
    assert power.trials.tolist() == [50, 200]
    assert power.listeners_for_80[1] < power.listeners_for_80[0]
    rng, size = np.random.default_rng(0), int(power.listeners_for_80[0])
    centres = rng.uniform(-0.5, 0.5, (2, 100, size)) + np.array([0, 0.4])[:, None, None]
    p = ndtr(1.2 * (X - centres[..., None]))
    counts = (rng.random(p.shape) < p).sum(axis=-1)  # which say nearly all about a centre
    assert np.mean(stats.ttest_ind(*counts, axis=1).pvalue < 0.05) == pytest.approx(0.8, abs=0.1)


def test_two_folders_are_two_groups(run, tmp_path):
    trials = two_groups(1, np.random.default_rng(0), 4)[0]
    for (group, listener), table in trials.groupby(["group", "listener"]):
        (tmp_path / group).mkdir(exist_ok=True)
        table[["x", "response"]].to_csv(tmp_path / group / f"s{listener % 4}.csv", index=False)
    status, _, error = run("fit psychometric controls musicians --compare folder -o fit")
    assert status == 0, error
    assert pd.read_csv("fit/listeners.csv").listener.nunique() == 8
    assert pd.read_csv("fit/comparison.csv").differs.tolist() == [True, False, False]
    pd.DataFrame({"x": X}).to_csv("design.csv")
    assert run("simulate psychometric design.csv --model fit --listeners 3 -o new.csv")[0] == 0
    assert pd.read_csv("new.csv").listener.nunique() == 6


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda t: t, {"compare": "grup"}, "grup"),
        (lambda t: t.assign(group="a"), {"compare": "group"}, "needs two groups"),
        (lambda t: t[t.listener < 4], {"compare": "group"}, "musicians has 1"),
        (lambda t: t[t.listener == 0], {"population": True}, "two or more listeners"),
        (lambda t: t, {"population": True, "method": "likelihood"}, "posterior"),
    ],
)
def test_a_population_that_cannot_be_fitted_is_explained(change, options, cause):
    with pytest.raises(InputError, match=cause):
        forehear.fit(MODEL, change(two_groups(0, np.random.default_rng(0), 3)[0]), **options)

"""Speeded detection, and the task change with listeners that carry or that hear labels."""

import json
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import outsiders
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import forehear
from forehear import InputError, stimuli
from forehear.fitting.parameters import Adjustments
from forehear.tasks.change.findings import standardised, within_groups
from forehear.tasks.change.press import Press, SpeededDecision
from forehear.workflows.trials import Trials, to_be_fitted

HEARD = {"features": "pitch_st", "ioi": 0.05}
SPEEDED = HEARD | {"speeded": True, "listener": "memory"}
QUICKLY = {"folds": 2, "jobs": 1}


def design(seed, repeats=30):
    """The two lengths of cycle are one condition, so that only the tones tell them apart."""
    lengths = {"cycle_tones": (6, 12), "tones_before": 30, "tones_after": 35}
    paradigm = stimuli.RandReg(kinds=("rand", "rand-reg"), repeats=repeats, **lengths)
    trials = paradigm.design(rng=seed)[["change", "change_step", "pitch_st"]]
    blocks = 2 * np.arange(len(trials)) // len(trials)
    return trials.assign(listener=f"simulated {seed}", condition=trials.change, block=blocks)


@pytest.fixture(scope="module")
def presses():
    people = [
        forehear.simulate(
            "change", design(n), preset="human", delay_s=delay_s, seed=n, strength=0.5, **SPEEDED
        )
        for n, delay_s in enumerate([0.3, 0.37, 0.45, 0.37])
    ]
    return pd.concat(people, ignore_index=True)


@pytest.fixture(scope="module")
def fits(presses):
    return forehear.fit("change", presses, **SPEEDED, **QUICKLY)


def frame(trials, **options):
    read = Trials.open("change", trials, SPEEDED | options, "fit")
    return read.task, to_be_fitted(read.task, read.frame, 2)


def one_trial(count):
    """The prediction for a rising signal, so many times over, and that signal."""
    course, decision = np.linspace(-3, 0, 20), SpeededDecision(0.4, guess_rate=0.1, lapse=0.1)
    times = {"ioi_s": 0.1, "zero_s": 0.5, "deadline_s": 2.2}
    trials = pd.DataFrame({"onsets_s": [np.arange(20) * 0.1] * count, **times})
    return decision.press([expit(course)] * count, "regular_probability", trials, 0.75), course


def test_the_density_follows_its_equation_and_sums_to_one():
    times_s = np.linspace(0, 2.2, 2201)
    press, course = one_trial(len(times_s))
    density = np.exp(press.log_prob(pd.DataFrame({"response": 1, "rt_s": times_s - 0.5})))
    position, z = np.arange(20) / 20 - 0.75, stats.norm.ppf(np.arange(0.5, 4000) / 4000)[:, None]
    drive = course + 0.88 * position + 2.46 * np.minimum(position, 0) + 0.23 * np.log(2)
    hazard = 0.01 + 0.99 * expit((drive - np.log(0.4 / 0.6) + 0.59 * z) / 0.27)
    first = 0.9 * (hazard / (1 - hazard) * np.cumprod(1 - hazard, axis=1)).mean(axis=0)
    first += 0.1 * 0.01 * 0.99 ** np.arange(20)
    delays = stats.lognorm(0.194, scale=0.37).pdf(times_s[:, None] - np.arange(20) * 0.1)
    assert_allclose(density, (1 - 4e-4) * delays @ first + 2e-4 / 2.2, rtol=5e-3)
    none = np.exp(press.log_prob(pd.DataFrame({"response": 0, "rt_s": times_s * np.nan})))
    assert np.trapezoid(density, times_s) + none[0] == pytest.approx(1, abs=1e-5)


def test_drawn_presses_follow_the_density():
    press, _ = one_trial(20_000)
    rng, times_s = np.random.default_rng(0), np.linspace(-0.5, 1.7, 20_000)
    drawn = pd.concat(press.sample(rng) for _ in range(20))
    below = np.exp(press.log_prob(pd.DataFrame({"response": 1, "rt_s": times_s}))).cumsum()
    assert drawn.response.mean() == pytest.approx(press.p[0], abs=0.003)
    test = stats.kstest(drawn.rt_s.dropna(), lambda x: np.interp(x, times_s, below / below[-1]))
    assert test.pvalue > 0.01


def test_the_baseline_is_a_distribution_and_blind_to_its_own_fold(presses):
    _, trials = frame(presses)
    baseline, times_s = Press.baseline(trials), np.linspace(0, trials.deadline_s[0], 400)
    densities = [np.exp(baseline.log_prob(trials.assign(response=1, rt_s=t))) for t in times_s]
    assert_allclose(np.trapezoid(densities, times_s, axis=0), baseline.p, rtol=0.01)
    is_held = trials.fold == 0
    changed = trials.assign(rt_s=trials.rt_s + 0.2 * is_held, response=trials.response * ~is_held)
    scores = [each.log_prob(trials)[is_held] for each in (baseline, Press.baseline(changed))]
    assert_allclose(*scores)


def test_simulated_listeners_predictions_are_recovered(presses, fits):
    assert fits.scores.set_index("model").beats_baseline["memory"]
    assert np.abs(fits.predictions.p - presses.p).mean() < 0.06
    delays_s = fits.listeners.listener_delay_s
    assert delays_s[0] < delays_s[[1, 3]].mean() < delays_s[2]
    _, fresh = frame(forehear.simulate("change", design(9), seed=0, **SPEEDED))
    true = {"model": {"preset": "human", "strength": 0.5}, "kind": "memory"}
    task, times_s = frame(presses)[0], []
    for saved in (true, fits.saved["simulated 1"]):
        press = task.like(saved).simulated(fresh, saved)
        times_s.append(press.mean_rt_s(fresh.change_s.to_numpy())[fresh.signal == 1])
    assert np.corrcoef(times_s)[0, 1] > 0.85
    assert np.abs(np.subtract(*times_s)).mean() < 0.08


def test_presses_that_ignore_the_tones_beat_no_baseline(presses):
    cells = presses.groupby(["listener", "condition"]).pitch_st
    shuffled = presses.assign(pitch_st=cells.transform(lambda x: np.roll(x, 7)))
    fits = forehear.fit("change", shuffled, preset="human", **SPEEDED, **QUICKLY)
    assert not fits.scores.beats_baseline.any()
    assert abs(fits.scores.rt_r.max()) < 0.2
    assert "No model beats the baseline" in str(fits)


@pytest.mark.parametrize(
    ("listener", "tolerance"), [("memory", 1e-4), (outsiders.FadingCounts(), 0.05)]
)
def test_the_quick_predictions_are_near_the_exact_ones(presses, listener, tolerance):
    mixed = presses.sort_values("block", kind="stable").groupby(["listener", "block"]).head(3)
    task, trials = frame(mixed, listener=listener)
    (model,) = task.chosen(trials, [], Adjustments(), "fit")
    values = {p.name: p.middle for p in model.parameters}
    quick, name = model.predictor(trials), model.settings[0].name
    for each in (values, values | {name: values[name] * 1.001}):
        assert_allclose(quick(each).p, model.predict(trials, each).p, atol=tolerance)
    own = (trials.listener == "simulated 2").to_numpy()
    assert_allclose(model.predict(trials, values).p[own], model.predict(trials[own], values).p)


def test_the_command_compares_listeners_and_simulates_a_saved_one(run, presses):
    presses[:180].assign(ioi_s=0.05).to_csv("presses.csv", index=False)
    listeners = "--listener memory:preset=human ppm:preset=human:threshold=4 drex --order 3"
    command = f"fit change presses.csv --feature pitch_st --speeded {listeners} --folds 2 --jobs 1"
    status, printed, _ = run(f"{command} -o fit")
    scores = pd.read_csv("fit/scores.csv").set_index("model")
    assert (status, len(scores), scores.index[-1]) == (0, 4, "D3"), printed
    assert scores.log_likelihood.idxmax() == "memory:preset=human"
    assert "threshold" not in {*pd.read_csv("fit/shared.csv").query("model > 'p'").parameter}
    assert Path("fit/reaction_times.png").exists()
    assert str(forehear.load("fit")).split() == printed.split()
    saved = next(Path("fit/listeners").iterdir())
    assert json.loads(saved.read_text())["decision"]["late"] == 0.75
    assert run("simulate change presses.csv --seed 0 -o again.csv --model", saved)[0] == 0
    again = pd.read_csv("again.csv")
    assert again.rt_s.notna().equals(again.response == 1)


def test_times_may_count_from_a_tone(presses):
    from_change = presses.assign(rt_s=presses.rt_s - presses.change_step.fillna(0) * 0.05)
    scores = []
    for task, trials in (frame(presses), frame(from_change, rt_from="change_step")):
        responses = task.simulated(trials, {}), Press.baseline(trials)
        scores.append([each.log_prob(trials) for each in responses])
    assert_allclose(*scores, atol=1e-9)


@pytest.mark.parametrize("speeded", [True, False])
def test_times_may_count_from_a_time(presses, speeded):
    table = presses[:20].assign(at_s=presses.change_step * 0.05, at_ms=presses.change_step * 50)
    zeros = [
        frame(table, rt_from=name, speeded=speeded)[1]["zero_s" if speeded else "first_step"]
        for name in ("change_step", "at_s", "at_ms")
    ]
    assert_allclose(zeros[1:], [zeros[0]] * 2)


def test_the_fit_says_if_the_baseline_is_not_told_when_trials_change(presses, fits):
    untimed = presses[:30].drop(columns="change_step")
    assert "not told" in str(forehear.fit("change", untimed, preset="human", **SPEEDED, **QUICKLY))
    assert "not told" not in str(fits)


def test_the_correlations_p_allows_for_small_blocks(presses):
    rng, hits = np.random.default_rng(0), frame(presses)[1].query("signal == 1")[:60]
    hits = hits.assign(listener="a", block=np.arange(60) // 2, rt_s=rng.normal(3, 0.1, 60))
    z = standardised(hits, rng.normal(3, 0.1, 60))
    signs = rng.choice([-1, 1], (200, 30)).repeat(2, axis=1)  # swaps within blocks: no effect
    p = [within_groups(z.assign(model_rt_s=z.model_rt_s * each)).p for each in signs]
    assert np.mean(np.less(p, 0.05)) < 0.09  # Pearson's p, with all 60 trials, gives 0.2
    z = standardised(hits.assign(block=0), rng.normal(3, 0.1, 60))
    plain = stats.pearsonr(z.rt_s, z.model_rt_s)
    assert_allclose(within_groups(z), [plain.statistic, *plain.confidence_interval(), plain.pvalue])


def test_late_and_untimed_presses_are_kept_unless_a_window_is_stated(presses, caplog):
    odd = presses[:20].assign(response=1, rt_s=[6.0, np.nan, *[2.0] * 18])
    with caplog.at_level(logging.WARNING):
        (_, kept), (task, cut) = frame(odd), frame(odd, window_s=1)
    assert (kept.response[0], kept.deadline_s[0] > 6, cut.response[0]) == (1, True, 0)
    assert all(words in caplog.text for words in ("have no time", "2.75 s after", "count as none"))
    press = task.simulated(cut, {})
    assert press.log_prob(cut)[1] == pytest.approx(np.log(press.p[1]))


def test_an_early_press_in_an_experiments_table_does_not_tell_the_baseline(presses):
    table = presses.assign(change_s=presses.change_step * 0.05, rt_s=presses.rt_s - 0.8)
    table = table[~(table.rt_s < 0)]
    is_early = table.rt_s < table.change_s
    exported = table.assign(early=1 * is_early, change=table.change * ~is_early)
    assert is_early.any()
    assert_allclose(*(Press.baseline(frame(each)[1]).p for each in (table, exported)))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"ioi": None}, "give --ioi, or a column onsets_s"),
        ({"rt_s": -1}, {}, "before the sound began"),
        ({"rt_s": 0}, {}, "just as the sound began"),
        ({"rt_s": 0.9}, {}, "before their trial's change. If rt_s counts from the change"),
        ({"tone": 99}, {"rt_from": "tone"}, "not one of the trial's tones"),
        ({}, {"speeded": False, "late": 0.5}, "are for --speeded"),
        ({}, {"listener": "memory:decay=1"}, "Did you mean decay_s"),
        ({}, {"listener": ["memory", "memory"]}, "two models are named memory"),
        ({"pitch_st": "A B A B"}, {"listener": "drex"}, "give --listener ppm"),
    ],
)
def test_refusals(presses, changes, options, message):
    with pytest.raises(InputError, match=message):
        forehear.fit("change", presses[:20].assign(**changes), **SPEEDED | options)


def test_a_yes_or_no_fit_hears_each_persons_trials_in_order(presses):
    twice = pd.concat([presses[:8]] * 2, ignore_index=True)
    task, trials = frame(twice, speeded=False, preset="human")
    (model,) = task.chosen(trials, [], Adjustments(fix={"lapse": 0.1}), "fit")
    grid, cell = model.grid(trials), np.prod(model.shape) // 2 + 20
    p = model.predict(trials, grid.values_at(cell)).p
    assert_allclose(grid.predict(np.array([cell]), trials).p[0], p)
    assert not np.allclose(p[:8], p[8:])
    two = replace(task).simulated(trials.assign(listener=["a"] * 8 + ["b"] * 8), {}).p
    assert_allclose(two[:8], two[8:])


@pytest.mark.parametrize("listener", ["ppm", "memory"])
def test_sequences_of_labels_are_heard_as_their_numbers_are(tmp_path, listener):
    trials = design(0, repeats=4).drop(columns="listener")
    tones = trials.pitch_st.map(lambda x: np.round(x))
    options = {"listener": listener, "features": "pitch_st", "seed": 0}
    options |= {"noise": 0.01} if listener == "memory" else {}
    numbers = trials.assign(pitch_st=tones.map(lambda x: " ".join(map(str, x))))
    labels = trials.assign(pitch_st=tones.map(lambda x: str([f"n{v:g}" for v in x])))
    labels[:3].to_csv(tmp_path / "a.csv", index=False)
    labels[3:].to_csv(tmp_path / "b.csv", index=False)
    expected = forehear.simulate("change", numbers, **options).p
    assert_allclose(forehear.simulate("change", tmp_path, **options).p, expected, atol=1e-3)

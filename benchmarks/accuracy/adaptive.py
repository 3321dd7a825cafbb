"""Adaptive trials: what they gain on `change`, and their error and speed beside questplus.

Both choose among 41 levels, with the same 17,920 cells and the same prior, for the same simulated
listeners, whose responses come from the same random numbers. Sessions part ways at their first
different choice, so errors are noisy: an argument gives another number of listeners than 40.
"""

import sys
import time

import numpy as np
import pandas as pd
import questplus
from scipy.special import ndtr

import forehear

LISTENERS, TRIALS = int(sys.argv[1]) if sys.argv[1:] else 40, 50
LEVELS = np.linspace(-10, 10, 41)
WIDTH_SDS = 3.2897  # from 5% to 95%


def on_change():
    pool = forehear.stimuli.Fractal(repeats=90).design(rng=0)
    options = {"features": "pitch_st", "listeners": LISTENERS, "n_trials": TRIALS, "folds": 2}
    gain = forehear.recover("change", pool, adaptive=True, jobs=1, **options).gain
    errors = gain.set_index(["parameter", "design", "trials"])
    for name in ("memory", "noise", "threshold"):
        ours, theirs = errors.loc[name, "adaptive", TRIALS], errors.loc[name, "random", 3 * TRIALS]
        print(
            f"change, RMS error of {name}: {ours.rmse:.3f} (SE {ours.standard_error:.3f}) after "
            f"{TRIALS} adaptive trials, {theirs.rmse:.3f} ({theirs.standard_error:.3f}) after "
            f"{3 * TRIALS} random ones"
        )
    start = time.process_time()
    session = forehear.Adaptive("change", pool, features="pitch_st", seed=0)
    build_s = time.process_time() - start
    responses = forehear.simulate("change", pool, features="pitch_st", memory=20, seed=0).response
    for _ in range(100):
        session.update(row := session.next(), responses[row])
    start = time.process_time()
    for seed in range(200):
        session.rule.next(session.history, seed)
    print(
        f"{len(pool)} melodies: the table takes {build_s:.1f} CPU s, and a choice from a history "
        f"of 100 trials {(time.process_time() - start) / 200 * 1000:.1f} ms"
    )


def by_forehear(session, respond):
    for _ in range(TRIALS):
        session.update(row := session.next(), respond(LEVELS[row]))
    return session.estimate


def quest_like(session):
    threshold, width, lapse = session.rule.tables[0].parameters
    return questplus.QuestPlus(
        stim_domain={"intensity": LEVELS},
        param_domain={
            "mean": threshold.values,
            "sd": width.values / WIDTH_SDS,
            "lapse_rate": lapse.values / 2,
        },
        prior={"mean": threshold.prior, "sd": width.prior, "lapse_rate": lapse.prior},
        outcome_domain={"response": ["Yes", "No"]},
        func="norm_cdf_2",
        stim_scale="linear",
    )


def by_questplus(quest, respond):
    for _ in range(TRIALS):
        stimulus = quest.next_stim
        response = "Yes" if respond(stimulus["intensity"]) else "No"
        quest.update(stim=stimulus, outcome={"response": response})
    return lambda: estimate_of(quest)


def estimate_of(quest):
    """The width's mean is geometric, as ours is."""
    sd = np.exp(float((quest.posterior * np.log(quest.posterior.sd)).sum()))
    return {"threshold": quest.param_estimate["mean"], "width": sd * WIDTH_SDS}


def disagreement(session, quest):
    """Give us the trials that questplus has just run."""
    for stimulus, outcome in zip(quest.stim_history, quest.resp_history, strict=True):
        session.update(LEVELS.searchsorted(stimulus["intensity"]), outcome["response"])
    ours, theirs = session.estimate(), estimate_of(quest)
    return abs(ours["threshold"] - theirs["threshold"]), abs(
        np.log(ours["width"] / theirs["width"])
    )


def on_psychometric():
    ours = forehear.Adaptive("psychometric", pd.DataFrame({"x": LEVELS}))
    theirs, rng, rows, gaps = quest_like(ours), np.random.default_rng(0), [], []
    for seed in range(LISTENERS):
        threshold, width = rng.uniform(-5, 5), np.exp(rng.uniform(np.log(2), np.log(12)))
        theirs.posterior, theirs.stim_history, theirs.resp_history = theirs.prior.copy(), [], []
        for run, session in ((by_forehear, ours.restarted(seed)), (by_questplus, theirs)):
            dice = np.random.default_rng(seed)

            def respond(x, threshold=threshold, width=width, dice=dice):
                return dice.random() < 0.01 + 0.98 * ndtr((x - threshold) * WIDTH_SDS / width)

            start = time.process_time()
            estimate = run(session, respond)
            trial_ms, values = (time.process_time() - start) / TRIALS * 1000, estimate()
            errors = values["threshold"] - threshold, np.log(values["width"] / width)
            rows.append((run.__name__, trial_ms, *np.square(errors)))
        gaps.append(disagreement(ours.restarted(seed), theirs))
    print(
        "on the same responses, the estimates differ by at most "
        "{:.3f} in threshold and {:.3f} in log width".format(*np.max(gaps, axis=0))
    )
    table = pd.DataFrame(rows, columns=["by", "ms", "threshold", "log width"])
    a, b = (table[table.by == name].reset_index() for name in ("by_forehear", "by_questplus"))
    for name in ("threshold", "log width"):
        rmse = [np.sqrt(each[name].mean()) for each in (a, b)]
        print(
            f"psychometric, RMS error of {name}: {rmse[0]:.3f}, questplus {rmse[1]:.3f} "
            f"(SE of the difference {(a[name] - b[name]).sem() / sum(rmse):.3f})"
        )
    print(
        f"a trial: {a.ms.mean():.2f} CPU ms, questplus {b.ms.mean():.1f}: "
        f"{b.ms.mean() / a.ms.mean():.0f}x"
    )


on_change()
on_psychometric()

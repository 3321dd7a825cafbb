"""Speeded detection of a repeating cycle: three listeners on the data of Harrison et al. (2020).

Give the path of harrison2020_trials.csv, and then any listeners in place of the usual ones.
Listeners 1 to 18 were used to choose the model, so 19 to 25 are also scored apart.
"""

import sys
import time

import numpy as np
import pandas as pd

import forehear
from forehear.tasks.change import SpeededFits

PPM_DECAY = "ppm:preset=human"
LISTENERS = ["memory", f"{PPM_DECAY}:signal=surprisal_drop", PPM_DECAY]
LISTENERS += ["drex:order=11"]
TABLE = {
    "features": "tones_hz",
    "ioi": "tone_ms",
    "rt_from": "transition_tone",
    "speeded": True,
}
FITTING = {
    "folds": 5,
    "no_change": "rand",
    "columns": {"response": "outcome"},
    "yes": ["hit", "too_early", "false_alarm"],
    "no": ["miss", "correct_rejection"],
}
PUBLISHED_LAGS = [8.53, 8.59, 8.69, 14.35, 15.76, 16.98]
# The rank statistic's threshold, by the number of tones, for one false alarm in 10,000 tones.
THRESHOLDS = {20: 3.63, 30: 3.77, 40: 3.86, 50: 3.90, 60: 3.95, 80: 3.98, 100: 3.98, 110: 3.96}
CELLS = ["cycle_length", "tone_ms"]


def measures(fits: SpeededFits, trials):
    """Score each model on these trials. The gain's standard error is over listeners."""
    rows, predicted = [], fits.predictions.loc[trials.index]
    for name in fits.scores.model:
        gains = predicted[f"{name}_log_likelihood"] - predicted.baseline_log_likelihood
        gains = gains.groupby(trials.listener).mean()
        yes_no = np.log(predicted[name].where(predicted.response == 1, 1 - predicted[name]))
        rows.append(
            {
                "model": name,
                "nats": predicted[f"{name}_log_likelihood"].mean(),
                "gain": gains.mean(),
                "se": gains.sem(),
                "ahead": (gains > 0).sum(),
                "yes_no": yes_no.mean(),
                "yes_no_10": yes_no[trials.cycle_length == 10].mean(),
                "r": correlation(trials, predicted.get(f"{name}_rt_s")),
            }
        )
    return pd.DataFrame(rows).round(4).to_string(index=False)


def correlation(trials, model_rt_s, is_hit=None):
    """Correlate hits' times with a model's, within listener and block, and without outliers."""
    if model_rt_s is None:
        return np.nan

    def z(x):
        groups = x.groupby([trials.listener, trials.block])
        return (x - groups.transform("mean")) / groups.transform("std")

    rt_s = trials.rt_s[trials.outcome == "hit" if is_hit is None else is_hit]
    rt_s = rt_s[z(rt_s).abs() < 2]
    return z(rt_s).corr(z(model_rt_s[rt_s.index]))


def analysed(trials):
    """Take the trials of the authors' analysis, with each hit's lag in tones."""
    kept = trials[
        ~trials.listener.isin([7, 25]) & (trials.include == 1) & (trials.outcome == "hit")
    ]
    steps_s = kept.rt_s.where(kept.condition == "step").groupby([kept.listener, kept.block])
    lags = (kept.rt_s - steps_s.transform("mean")) / kept.tone_ms * 1000 - kept.cycle_length
    hits = kept.assign(lag=lags)[kept.condition == "randreg"]
    groups = hits.groupby(["listener", *CELLS]).lag
    return hits[((hits.lag - groups.transform("mean")) / groups.transform("std")).abs() < 2]


def mean_lags(trials):
    return analysed(trials).groupby([*CELLS, "listener"]).lag.median().groupby(CELLS).mean()


def simulated_lags(trials, saved):
    """Give those lags for presses that are drawn from each fitted listener."""
    drawn = trials.copy()
    for listener, heard in trials[trials.condition.str.startswith("rand")].groupby("listener"):
        presses = forehear.simulate("change", heard, model=saved[str(listener)], seed=0, **TABLE)
        drawn.loc[heard.index, "rt_s"] = presses.rt_s.to_numpy()
        drawn.loc[heard.index, "outcome"] = np.where(presses.rt_s > 0, "hit", "miss")
        drawn.loc[heard.index, "include"] = 1
    return mean_lags(drawn)


def steps_of(trials):
    tones = trials.tones_hz.str.split().explode().astype(float)
    time_s = tones.groupby(level=0).cumcount() * trials.tone_ms[tones.index] / 1000
    return forehear.Steps(12 * np.log2(tones), time_s=time_s, groups=tones.index)


def published_lags(hits, listener):
    """Give PPM's mean lags by the authors' rule: from tone 20, the first rank test that passes."""
    steps = steps_of(hits)
    tone = pd.Series(steps.groups).groupby(steps.groups).cumcount().to_numpy() + 1
    passes = listener.listen(steps).rank_statistic.values > np.interp(
        tone, [*THRESHOLDS], [*THRESHOLDS.values()], left=np.inf
    )
    first = pd.Series(tone[passes]).groupby(steps.groups[passes]).min()
    lags = first - hits.transition_tone - hits.cycle_length
    return lags[lags >= 0].groupby([hits[name] for name in CELLS]).mean()


if __name__ == "__main__":
    everything = pd.read_csv(sys.argv[1])
    trials = everything[everything.condition.isin(["rand", "randreg"])].reset_index(drop=True)
    lags = {"people": mean_lags(everything)}
    runs = (forehear.PPM(preset="human", noise_seed=seed) for seed in range(5))
    lags["PPM-Decay, published"] = pd.Series(PUBLISHED_LAGS, lags["people"].index)
    lags["PPM-Decay, ours"] = sum(published_lags(analysed(everything), run) for run in runs) / 5
    for name in sys.argv[2:] or LISTENERS:
        start = time.process_time()
        ranges = {"smoothing": (0.02, 0.8)} if "surprisal_drop" in name else {}
        fits = forehear.fit("change", trials, listener=name, ranges=ranges, **TABLE, **FITTING)
        print(f"\n{name}: {time.process_time() - start:.0f} s of CPU, with five folds")
        print(fits.shared.round(4).to_string(index=False))
        for first, last in (1, 25), (1, 18), (19, 25):
            if len(some := trials[trials.listener.between(first, last)]):
                print(f"Listeners {first} to {last}\n{measures(fits, some)}", flush=True)
        lags[name] = simulated_lags(everything, fits.saved)
    table = pd.DataFrame(lags).T
    table["rms"] = ((table - table.loc["people"]) ** 2).mean(axis=1) ** 0.5
    print(f"\nMean lags, in tones\n{table.round(2).to_string()}\n")

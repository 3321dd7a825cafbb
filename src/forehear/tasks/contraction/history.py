"""The weights of the last response and feedback (Adam 2018, section 5.4.3.2)."""

import pandas as pd
from scipy.stats import t

from . import regressions
from .design import HISTORY, INPUTS


def weights(trials: pd.DataFrame, pooling: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the mean weights with their 95% intervals, and each listener's unless all share them."""
    each = pd.DataFrame({"listener": trials.listener.unique()})
    if pooling == "none":
        slopes = regressions.listener_slopes(trials, [*INPUTS, *HISTORY])
        each = slopes.filter(regex="^listener$|^last_")
        each = each.rename(columns=lambda name: name.replace("_slope", "_weight"))
        columns = each.filter(regex="_weight$").rename(columns=lambda name: name.rpartition("_")[0])
        means = pd.DataFrame({"weight": columns.mean(), "sd": columns.sem()})
        half = means.sd * t.ppf(0.975, columns.count() - 1)
        if len(each) == 1:
            means["sd"] = each.filter(regex="_sd$").to_numpy()[0]
            half = 1.96 * means.sd
        means = means.assign(low=means.weight - half, high=means.weight + half)
        return means.rename_axis("term").reset_index(), each
    model, rows = regressions.fitted(regressions.POOLINGS[pooling][-1], trials), []
    for name in (name for name in HISTORY if f"linear {name}" in model.kernels_):
        rows.append({"term": name, **model.curve(f"linear {name}").iloc[0]})
        if f"{name} by listener" in model.kernels_:
            ones = trials.drop_duplicates("listener").assign(**{name: 1.0})
            terms = [f"linear {name}", f"{name} by listener"]
            each[f"{name}_weight"], each[f"{name}_weight_sd"] = model.latent(ones, terms)
    return pd.DataFrame(rows).rename(columns={"mean": "weight"}), each

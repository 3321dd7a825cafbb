"""What is made of a fit's posterior draws: predictive checks, and a file for ArviZ."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.arrays import Floats
from forehear.core.results import result_attributes
from forehear.fitting.folds import GROUP, log_probs, observed_in
from forehear.fitting.posterior import CHAINS, DRAWS
from forehear.tasks.findings import Fitted

from .simulate import drawn

_MOST_NUMBERS = 12_000_000  # draws times trials in the file, which is 48 MB
_THINNINGS = (1, 2, 5, 10)
_REPLICATES = 200
_MOST_VALUES, _BINS = 12, 8


def inference_data(fitted: Fitted, model: str) -> xr.DataTree:
    """Gather a model's draws and pointwise log-likelihoods, in the groups that ArviZ reads."""
    trials = fitted.trials
    scored = trials.scored.to_numpy()
    small_enough = [n for n in _THINNINGS if DRAWS // n * len(trials) <= _MOST_NUMBERS]
    kept = np.arange(0, DRAWS, min(small_enough, default=_THINNINGS[-1]))
    nats = np.empty((len(kept), len(trials)), np.float32)
    values: dict[str, Floats] = {}
    for j, (listener, rows) in enumerate(fitted.rows.items()):
        draws = fitted.fits[model, listener].draws
        observed = observed_in(trials.iloc[rows], fitted.response.columns)
        assert draws is not None
        # Differences that single precision cannot resolve make ArviZ's tail fit divide by zero.
        nats[:, rows] = log_probs(draws.predict(kept), observed).round(5)
        for name, x in draws.values.items():
            values.setdefault(name, np.full((len(kept), len(fitted.rows)), np.nan))[:, j] = x[kept]
    variables = {name: ("listener", x) for name, x in values.items()}
    coords: dict[str, Any] = {"chain": range(CHAINS), "draw": range(len(kept) // CHAINS)}
    labels: dict[str, Any] = {"listener": list(fitted.rows)}
    if population := fitted.fits[model, trials.listener.iloc[0]].population:
        labels["group"] = [name or "all" for name in population.groups]
        for name, pair in population.moments().items():
            for what, x in zip(("mean", "sd"), pair, strict=True):
                variables[f"{name}_{what}"] = "group", x[:: len(x) // len(kept)]

    def by_chain(dimension: str, x: Any) -> tuple[tuple[str, ...], Any]:
        return ("chain", "draw", dimension), x.reshape(CHAINS, -1, x.shape[-1])

    listeners = trials.listener[scored].to_numpy(str)
    each_trial = {"trial": np.arange(scored.sum()), "listener": ("trial", listeners)}
    posterior = {name.replace("/", "_"): by_chain(*pair) for name, pair in variables.items()}
    pointwise = {"response": by_chain("trial", nats[:, scored])}
    responses = {k: ("trial", trials[k][scored].to_numpy()) for k in fitted.response.columns}
    groups = {
        "/": xr.Dataset(attrs=result_attributes("posterior", {"model": model})),
        "posterior": xr.Dataset(posterior, coords | labels),
        "log_likelihood": xr.Dataset(pointwise, coords | each_trial),
        "observed_data": xr.Dataset(responses, each_trial),
    }
    return xr.DataTree.from_dict(groups)


def checks(fitted: Fitted, model: str, columns: Sequence["pd.Series[Any]"]) -> pd.DataFrame:
    """Set the mean response at each value of each column beside the model's replicates of it."""
    if not columns:
        return pd.DataFrame()
    trials = fitted.trials
    rng = np.random.default_rng(0)
    shape = _REPLICATES, len(trials)
    replicates = {name: np.empty(shape, object) for name in fitted.response.columns}
    for listener, rows in fitted.rows.items():
        draws = fitted.fits[model, listener].draws
        heard = trials.iloc[rows]
        assert draws is not None
        for n in range(_REPLICATES):
            sample = drawn(draws.predict_one(n * (DRAWS // _REPLICATES)), heard, rng)
            for name, table in replicates.items():
                table[n, rows] = sample[name]
    groups = trials.get(GROUP, pd.Series("", trials.index)).rename("group")
    parts = []
    for name, table in replicates.items():
        for measure, values in _measures(name, trials[name].where(trials.scored), table):
            for column in columns:
                bands = _bands(values, [groups, _binned(column)])
                parts.append(bands.assign(column=str(column.name), measure=measure))
    labels = ["column", "value", "group"] if GROUP in trials else ["column", "value"]
    names = [*labels, "measure", "trials", "observed", "predicted", "low", "high"]
    return pd.concat(parts, ignore_index=True)[names]


def _measures(
    name: str, observed: "pd.Series[Any]", replicates: Any
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield what is averaged: the response if it is a number, and else whether it is each label.

    The first column is the observed response, and the rest are its replicates.
    """
    table = pd.DataFrame(np.vstack([observed.to_numpy(object), replicates]).T)[observed.notna()]
    if pd.api.types.is_numeric_dtype(observed):
        yield name, table.astype(np.float64)
        return
    table = table.map(lambda label: str(label).casefold())
    for label in sorted(table[0].unique()):
        yield f"{name} = {label}", 1.0 * (table == label)


def _binned(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Give a column's values, or if they are many numbers, the means of equally full bins."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > _MOST_VALUES:
        bins = pd.qcut(column, _BINS, duplicates="drop")
        column = column.groupby(bins, observed=True).transform("mean")
    return column.rename("value")


def _bands(values: pd.DataFrame, keys: list["pd.Series[Any]"]) -> pd.DataFrame:
    groups = values.groupby(keys, observed=True)
    means = groups.mean()
    replicated = means.iloc[:, 1:]
    low, high = np.nanquantile(replicated, [0.025, 0.975], axis=1)
    table = pd.DataFrame({"trials": groups.size(), "observed": means[0]})
    return table.assign(predicted=replicated.mean(axis=1), low=low, high=high).reset_index()

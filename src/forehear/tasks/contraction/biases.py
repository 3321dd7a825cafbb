"""The bias that the regressions find, as curves, as a surface and in semitones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from forehear.contraction import has_tones
from forehear.core.arrays import Floats
from forehear.gp import AdditiveClassifier, AdditiveRegressor

from . import regressions

_SURFACE_POINTS = 31  # along each input
_RELIABLE_SDS = 3  # at 2, the interval for one over a slope would reach infinity


def curves(
    model: AdditiveClassifier | AdditiveRegressor,
    trials: pd.DataFrame,
    terms: Sequence[str] = ("d1", "dinf"),
) -> pd.DataFrame:
    """Tabulate the terms' curves in probit units, each with a mean of 0 over the trials."""
    parts = {}
    for term in filter(model.kernels_.__contains__, terms):
        curve = model.curve(term).rename(columns={term: "octaves", "mean": "bias"})
        parts[term] = curve.assign(has_tones=has_tones(curve.octaves, trials[term].dropna()))
    return pd.concat(parts, names=["term"]).reset_index("term") if parts else pd.DataFrame()


def lag_curves(trials: pd.DataFrame, lags: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit a curve for each lag, and find its share of the bias's variance over the trials."""
    terms = regressions.lag_terms(lags)
    model = regressions.classifier(terms, trials)
    names = [name for name in regressions.inputs_of(terms) if name in model.kernels_]
    variances = np.array(
        [model.latent(trials.dropna(subset=name), [name])[0].var() for name in names]
    )
    shares = pd.DataFrame({"term": names, "share": variances / variances.sum()})
    return curves(model, trials, names), shares


def surface(additive: AdditiveClassifier, trials: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the joint bias beside the ``additive`` one, on a grid, where trials lie nearby.

    Each has a mean of 0 over the trials (Adam 2018, figure 5.8).
    """
    inputs = ["d1", "dinf"]
    if not {*inputs} <= {*additive.kernels_}:
        return pd.DataFrame()
    axes = np.linspace(trials[inputs].min(), trials[inputs].max(), _SURFACE_POINTS).T
    grid = pd.MultiIndex.from_product([*axes], names=inputs).to_frame(index=False)
    steps = axes[:, 1] - axes[:, 0]
    grid = grid.loc[np.asarray(KDTree(trials[inputs] / steps).query(grid / steps)[0]) <= 1]
    points = _like(trials, **grid)

    def centred(model: AdditiveClassifier, terms: list[str]) -> Floats:
        return np.asarray(model.latent(points, terms)[0] - model.latent(trials, terms)[0].mean())

    joint = centred(regressions.fitted("interaction", trials), [*inputs, ",".join(inputs)])
    return grid.assign(bias=joint, additive=centred(additive, inputs))


def in_semitones(additive: AdditiveClassifier, trials: pd.DataFrame) -> pd.DataFrame:
    """Give each trial's bias as the shift of its first tone that would do as much.

    That is the bias over the listener's slope on ``delta``, and their noise is one over that slope
    (Adam 2018, figure 5.3). Both are NaN for a listener whose slope is not reliably above 0.
    """
    if "linear delta" not in additive.kernels_:
        return pd.DataFrame()
    tones = [term.name for term in regressions.TONES]
    listeners = trials.drop_duplicates("listener")
    slope, sd = additive.latent(listeners.assign(delta=1.0), tones)
    slopes = pd.Series(slope, listeners.listener).where(slope > _RELIABLE_SDS * sd)
    table = pd.DataFrame({"noise_st": 12 / trials.listener.map(slopes)})
    for term in filter(additive.kernels_.__contains__, ("d1", "dinf")):
        bias = additive.latent(trials, term)[0]
        table[f"{term}_bias_st"] = (bias - bias.mean()) * table.noise_st
    return table


def _like(trials: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """Make rows with these columns, and with all the others that a model was fitted to."""
    table = pd.DataFrame(columns)
    return trials.iloc[[0] * len(table)].set_axis(table.index).assign(**columns)

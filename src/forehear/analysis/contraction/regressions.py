"""The additive models (Adam 2018, section 5.4). In all, each listener has a slope on ``delta``."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError
from forehear.gp import AdditiveClassifier, AdditiveRegressor, Linear, Offsets, Slopes, Smooth
from forehear.gp.terms import Term

_TONES: list[Term] = [Linear("delta"), Slopes("delta", "listener")]
_LINEAR: list[Term] = [Linear("d1"), Linear("dinf")]
_CURVES: list[Term] = [Smooth("d1"), Smooth("dinf")]
_HISTORY: list[Term] = [Linear("last_response"), Linear("last_feedback")]
_RICH: list[Term] = [
    *(Smooth("d2"), Smooth("d3"), Smooth("d1", times="delta", inducing=10)),
    *(Slopes("d1", "listener"), Slopes("dinf", "listener"), Offsets("listener")),
]
BIASES: Mapping[str, Sequence[Term]] = {
    "no-bias": [],
    "linear": _LINEAR,
    "recent": _CURVES[:1],
    "long-term": _CURVES[1:],
    "additive": _CURVES,
    "interaction": [*_CURVES, Smooth(("d1", "dinf"))],
    "additive-rich": [*_CURVES, *_RICH],
    "history": _HISTORY,
    "additive-history": [*_CURVES, *_HISTORY],
}
_RICH_LAPSE = 0.05


def fitted(name: str, trials: pd.DataFrame) -> AdditiveClassifier:
    return _classifier(BIASES[name], trials, _RICH_LAPSE * (name == "additive-rich"))


def held_out(name: str, trials: pd.DataFrame, fold: int) -> tuple[Floats, Flags]:
    """For the fold's trials: the chance of response 1, and whether bias overrules the tones."""
    model, own = fitted(name, trials[trials.fold != fold]), trials[trials.fold == fold]
    tones = model.latent(own, [term.name for term in _TONES])[0]
    bias = model.latent(own, [term.name for term in BIASES[name]])[0]
    return model.predict_proba(own)[:, 1], (bias * tones < 0) & (np.abs(bias) > np.abs(tones))


def curves(
    model: AdditiveClassifier | AdditiveRegressor, terms: Sequence[str] = ("d1", "dinf")
) -> pd.DataFrame:
    """In probit units, each averaging 0 over the trials."""
    parts = {
        term: model.curve(term).rename(columns={term: "octaves", "mean": "bias"}) for term in terms
    }
    return pd.concat(parts, names=["term"]).reset_index("term")


def implied_curves(trials: pd.DataFrame, p: Floats) -> pd.DataFrame:
    """What the additive model would find in an observer with these chances of response 1."""
    return curves(AdditiveRegressor([*_TONES, *_CURVES], likelihood="probit").fit(trials, p))


def lag_curves(trials: pd.DataFrame, lags: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A curve for each lag, and each one's share of the bias's variance over the trials."""
    names = [*(f"d{lag}" for lag in range(1, lags + 1)), "dinf"]
    model = _classifier([Smooth(name) for name in names], trials)
    variances = np.array(
        [model.latent(trials.dropna(subset=name), [name])[0].var() for name in names]
    )
    return curves(model, names), pd.DataFrame({"term": names, "share": variances / variances.sum()})


def history_weights(trials: pd.DataFrame) -> pd.DataFrame:
    model = fitted("additive-history", trials)
    parts = {name: model.curve(f"linear {name}") for name in ("last_response", "last_feedback")}
    return pd.concat(parts, names=["term"]).reset_index("term").rename(columns={"mean": "weight"})


def listener_slopes(trials: pd.DataFrame) -> pd.DataFrame:
    """Each listener's own linear model, in probit units per octave. Contraction is negative."""
    rows = {}
    for name, own in trials.groupby("listener", sort=False):
        terms = [Linear("delta"), *_LINEAR]
        model = AdditiveRegressor(terms, likelihood="probit").fit(own, own.response.to_numpy())
        rows[name] = {
            f"{n}_slope": model.curve(f"linear {n}")["mean"][0] for n in ("delta", "d1", "dinf")
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("listener").reset_index()


def compared(listeners: pd.DataFrame) -> pd.DataFrame:
    """Each group's mean slopes. ``p`` is from an analysis of variance over listeners."""
    parts = {}
    for name in ("delta_slope", "d1_slope", "dinf_slope"):
        groups, count = listeners.groupby("group")[name], len(listeners)
        between, freedom = groups.transform("mean"), (groups.ngroups - 1, count - groups.ngroups)
        if min(freedom) < 1:
            raise InputError(
                "a comparison needs two groups, and more included listeners than groups"
            )
        ratio = between.var() / freedom[0] / ((listeners[name] - between).var() / freedom[1])
        parts[name] = groups.agg(listeners="size", mean="mean", standard_error="sem").assign(
            p=fdtrc(*freedom, ratio)
        )
    return pd.DataFrame(pd.concat(parts, names=["measure"]).reset_index())


def _classifier(
    bias: Sequence[Term], trials: pd.DataFrame, lapse: float = 0.0
) -> AdditiveClassifier:
    if trials.response.nunique() < 2:
        raise InputError("there are too few trials to fit: all have the same response")
    return AdditiveClassifier([*_TONES, *bias], lapse=lapse).fit(trials, trials.response.to_numpy())

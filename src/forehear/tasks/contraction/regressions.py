"""The additive models (Adam 2018, section 5.4). In all, each listener has a slope on ``delta``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import f_oneway

from forehear.core.arrays import Flags, Floats
from forehear.core.errors import InputError
from forehear.fitting.model import Model, Values
from forehear.fitting.responses import Bernoulli, Response
from forehear.gp import AdditiveClassifier, AdditiveRegressor, Linear, Offsets, Slopes, Smooth
from forehear.gp.terms import Term

from .covariates import blind_to
from .design import HISTORY, INPUTS, unidentified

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


def inputs_of(terms: Sequence[Term]) -> list[str]:
    """List the columns of numbers that these terms read, in order."""
    read = ([*t.columns, t.times] if isinstance(t, Smooth) else [t.input] for t in terms)
    return [*dict.fromkeys(str(name) for names in read for name in names if name)]


def identified(terms: Sequence[Term], trials: pd.DataFrame) -> list[Term]:
    """Keep the terms whose inputs can be told from the tones' difference and one another."""
    # Whichever of them a model has, the usual inputs come first, so all models lose the same ones.
    lost = unidentified(trials, [*dict.fromkeys([*INPUTS, *inputs_of(terms)])])
    return [term for term in terms if not lost.keys() & inputs_of([term])]


def fitted(name: str, trials: pd.DataFrame) -> AdditiveClassifier:
    return _classifier(BIASES[name], trials, _RICH_LAPSE * (name == "additive-rich"))


def is_testable(model: Model, trials: pd.DataFrame) -> bool:
    """Say whether a model keeps any of its bias in this design, and so is not no-bias renamed."""
    bias = BIASES.get(model.name) if isinstance(model, Regression) else None
    return not bias or bool(identified(bias, trials))


class _Prediction(Bernoulli):
    """A regression's, which also says on which trials the bias overrules the tones."""

    def __init__(self, p: Floats, is_bias_driven: Flags) -> None:
        super().__init__(p)
        self._is_bias_driven = is_bias_driven

    def summary(self) -> Mapping[str, Floats]:
        return {"p": self.p, "bias_driven": self._is_bias_driven.astype(np.float64)}


@dataclass(frozen=True, kw_only=True)
class Regression(Model):
    """The additive model with the bias that its name has in `BIASES`. It fits itself."""

    starts: int = 0
    is_pooled = True
    has_grid = False

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        raise InputError("only observers can be simulated")

    def refitted(self, trials: pd.DataFrame, fold: int) -> Response:
        blind, is_held = blind_to(trials, fold), (trials.scored & (trials.fold == fold)).to_numpy()
        p, is_bias_driven = np.full(len(trials), 0.5), np.zeros(len(trials), bool)
        if is_held.any():
            model, held = fitted(self.name, blind[blind.scored]), blind[is_held]
            tones, bias = (
                model.latent(held, [term.name for term in terms if term.name in model.kernels_])[0]
                for terms in (_TONES, BIASES[self.name])
            )
            p[is_held] = model.predict_proba(held)[:, 1]
            is_bias_driven[is_held] = (bias * tones < 0) & (np.abs(bias) > np.abs(tones))
        return _Prediction(p, is_bias_driven)


def curves(
    model: AdditiveClassifier | AdditiveRegressor, terms: Sequence[str] = ("d1", "dinf")
) -> pd.DataFrame:
    """Tabulate the terms' curves in probit units, each with a mean of 0 over the trials."""
    table = _stacked(model, {term: term for term in terms})
    return table.rename(columns={"mean": "bias"})


def implied_curves(trials: pd.DataFrame, p: Floats) -> pd.DataFrame:
    """Find the additive model's curves for an observer with these probabilities of response 1."""
    terms = identified([*_TONES, *_CURVES], trials)
    return curves(AdditiveRegressor(terms, likelihood="probit").fit(trials, p))


def lag_terms(lags: int) -> list[Term]:
    """Make a curve for the centre of the tones, and one for each of so many earlier trials."""
    return [*(Smooth(f"d{lag}") for lag in range(1, lags + 1)), Smooth("dinf")]


def lag_curves(trials: pd.DataFrame, lags: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit a curve for each lag, and find its share of the bias's variance over the trials."""
    model = _classifier(lag_terms(lags), trials)
    names = [name for name in inputs_of(lag_terms(lags)) if name in model.kernels_]
    variances = np.array(
        [model.latent(trials.dropna(subset=name), [name])[0].var() for name in names]
    )
    return curves(model, names), pd.DataFrame({"term": names, "share": variances / variances.sum()})


def history_weights(trials: pd.DataFrame) -> pd.DataFrame:
    table = _stacked(fitted("additive-history", trials), {n: f"linear {n}" for n in HISTORY})
    return table.rename(columns={"mean": "weight"})


def listener_slopes(trials: pd.DataFrame) -> pd.DataFrame:
    """Fit each listener's linear model, in probit units per octave. Contraction is negative.

    A slope that a listener's trials cannot identify is NaN, and one that nobody's can is absent.
    """
    rows = []
    for listener, heard in trials.groupby("listener", sort=False):
        row, terms = {"listener": listener}, identified([*map(Linear, INPUTS)], heard)
        if terms:
            model = AdditiveRegressor(terms, likelihood="probit").fit(
                heard, heard.response.to_numpy()
            )
            for name in inputs_of(terms):
                slope = model.curve(f"linear {name}").iloc[0]
                row |= {f"{name}_slope": slope["mean"], f"{name}_slope_sd": slope.sd}
        rows.append(row)
    slopes = [f"{name}_slope{ending}" for ending in ("", "_sd") for name in INPUTS]
    return pd.DataFrame(rows).filter(["listener", *slopes])


def compared(listeners: pd.DataFrame) -> pd.DataFrame:
    """Give each group's mean slopes. ``p`` is from an analysis of variance over listeners."""
    parts = {}
    for name in listeners.filter(regex="_slope$").columns:
        known = listeners.dropna(subset=name)
        groups = known.groupby("group")[name]
        if 1 < groups.ngroups < len(known):
            p = f_oneway(*(slopes for _, slopes in groups)).pvalue
            parts[name] = groups.agg(listeners="size", mean="mean", standard_error="sem").assign(
                p=p
            )
    if not parts:
        raise InputError("a comparison needs two groups, and more included listeners than groups")
    return pd.DataFrame(pd.concat(parts, names=["measure"]).reset_index())


def _stacked(
    model: AdditiveClassifier | AdditiveRegressor, terms: Mapping[str, str]
) -> pd.DataFrame:
    """Stack the curves of those terms that the model has, each with its label."""
    parts = {
        label: model.curve(term).rename(columns={term: "octaves"})
        for label, term in terms.items()
        if term in model.kernels_
    }
    return pd.concat(parts, names=["term"]).reset_index("term") if parts else pd.DataFrame()


def _classifier(
    bias: Sequence[Term], trials: pd.DataFrame, lapse: float = 0.0
) -> AdditiveClassifier:
    if trials.response.nunique() < 2:
        raise InputError("there are too few trials to fit: all have the same response")
    terms = identified([*_TONES, *bias], trials)
    return AdditiveClassifier(terms, lapse=lapse).fit(trials, trials.response.to_numpy())

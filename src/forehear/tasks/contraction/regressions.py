"""The additive models (Adam 2018, section 5.4). In all, each listener has a slope on ``delta``."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import f_oneway

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.errors import InputError
from forehear.core.prose import series
from forehear.fitting.model import Model, Values
from forehear.fitting.responses import Bernoulli, Response
from forehear.gp import AdditiveClassifier, AdditiveRegressor, Linear, Offsets, Slopes, Smooth
from forehear.gp.terms import Term

from .covariates import blind_to
from .design import HISTORY, INPUTS, unidentified

TONES: list[Term] = [Linear("delta"), Slopes("delta", "listener")]
_LINEAR: list[Term] = [Linear("d1"), Linear("dinf")]
_CURVES: list[Term] = [Smooth("d1"), Smooth("dinf")]
_HISTORY: list[Term] = [Linear("last_response"), Linear("last_feedback")]
_OFFSETS: list[Term] = [Offsets("listener")]
_EACH_SLOPES: list[Term] = [Slopes("d1", "listener"), Slopes("dinf", "listener")]
_EACH_HISTORY: list[Term] = [*_HISTORY, *(Slopes(name, "listener") for name in HISTORY)]
_RICH: list[Term] = [Smooth("d2"), Smooth("d3"), Smooth("d1", times="delta", inducing=10)]
BIASES: Mapping[str, Sequence[Term]] = {
    "no-bias": [],
    "linear": _LINEAR,
    "recent": _CURVES[:1],
    "long-term": _CURVES[1:],
    "additive": _CURVES,
    "interaction": [*_CURVES, Smooth(("d1", "dinf"))],
    "additive-rich": [*_CURVES, *_RICH, *_EACH_SLOPES, *_OFFSETS],
    "history": _HISTORY,
    "additive-history": [*_CURVES, *_HISTORY],
    "history-partial": [*_EACH_HISTORY, *_OFFSETS],
    "additive-partial": [*_CURVES, *_EACH_SLOPES, *_OFFSETS],
    "additive-history-partial": [*_CURVES, *_EACH_SLOPES, *_EACH_HISTORY, *_OFFSETS],
    "history-separate": _HISTORY,
    "linear-separate": _LINEAR,
    "linear-history-separate": [*_LINEAR, *_HISTORY],
}
# The models that test the last response and feedback, by how far listeners share their weights.
POOLINGS = {
    "partial": ("history-partial", "additive-partial", "additive-history-partial"),
    "none": ("history-separate", "linear-separate", "linear-history-separate"),
    "complete": ("history", "additive-history"),
}
_RICH_LAPSE = 0.05


def inputs_of(terms: Sequence[Term]) -> list[str]:
    """List the columns of numbers that these terms read, in order."""
    read = ([*t.columns, t.times] if isinstance(t, Smooth) else [t.input] for t in terms)
    return [*dict.fromkeys(str(name) for names in read for name in names if name)]


def _in_words(terms: Sequence[Term]) -> str:
    """Describe the terms of a bias, with those of a kind together."""
    kinds = {Linear: "slopes on", Smooth: "smooth functions of", Slopes: "listeners' slopes on"}
    inputs = [
        (type(term), " by ".join(inputs_of([term]))) for term in terms if term not in _OFFSETS
    ]
    lists = {words: series(x for of, x in inputs if of is kind) for kind, words in kinds.items()}
    parts = [f"{words} {names}" for words, names in lists.items() if names]
    return ", plus ".join(parts + ["listeners' offsets"] * (_OFFSETS[0] in terms))


def identified(terms: Sequence[Term], trials: pd.DataFrame) -> list[Term]:
    """Keep the terms whose inputs can be told from the tones' difference and one another."""
    # Whichever of them a model has, the usual inputs come first, so all models lose the same ones.
    lost = unidentified(trials, [*dict.fromkeys([*INPUTS, *inputs_of(terms)])])
    return [term for term in terms if not lost.keys() & inputs_of([term])]


def fitted(name: str, trials: pd.DataFrame) -> AdditiveClassifier:
    return classifier(BIASES[name], trials, _RICH_LAPSE * (name == "additive-rich"))


def is_testable(model: Model, trials: pd.DataFrame) -> bool:
    """Say whether a model keeps any of its bias in this design, and so is not no-bias renamed."""
    terms = BIASES[model.name] if model.name in BIASES and isinstance(model, Regression) else ()
    bias = [term for term in terms if term not in _OFFSETS]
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

    @property
    def description(self) -> str:
        terms = _in_words(BIASES[self.name])
        lapses = f", with {_RICH_LAPSE:.0%} lapses" * (self.name == "additive-rich")
        alone = ", fitted to each listener alone" * (self.name in POOLINGS["none"])
        bias = f"plus {terms}" if terms else "alone"
        return f"a probit regression on the tones' difference {bias}{lapses}{alone}"

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        raise InputError("only observers can be simulated")

    def refitted(self, trials: pd.DataFrame, fold: int) -> Response:
        blind, is_held = blind_to(trials, fold), (trials.scored & (trials.fold == fold)).to_numpy()
        p, is_bias_driven = np.full(len(trials), 0.5), np.zeros(len(trials), bool)
        for rows, model in self._fits(blind, is_held):
            held = blind.iloc[rows]
            tones, bias = (
                model.latent(held, [term.name for term in terms if term.name in model.kernels_])[0]
                for terms in (TONES, BIASES[self.name])
            )
            is_classifier = isinstance(model, AdditiveClassifier)
            p[rows] = model.predict_proba(held)[:, 1] if is_classifier else model.predict(held)
            is_bias_driven[rows] = (bias * tones < 0) & (np.abs(bias) > np.abs(tones))
        return _Prediction(p, is_bias_driven)

    def _fits(self, blind: pd.DataFrame, is_held: Flags) -> Iterator[tuple[Ints, Any]]:
        """Yield the rows that are held out with the fit for them: everyone's, or one listener's."""
        if self.name not in POOLINGS["none"]:
            if is_held.any():
                yield np.flatnonzero(is_held), fitted(self.name, blind[blind.scored])
            return
        for rows in map(np.asarray, blind.groupby("listener").indices.values()):
            training = blind.iloc[rows[blind.scored.to_numpy()[rows]]]
            if is_held[rows].any() and len(training) > 1:
                yield (
                    rows[is_held[rows]],
                    _alone(["delta", *inputs_of(BIASES[self.name])], training),
                )


def implied(trials: pd.DataFrame, p: Floats) -> AdditiveRegressor:
    """Fit the additive model to an observer who has these probabilities of response 1."""
    terms = identified([*TONES, *_CURVES], trials)
    return AdditiveRegressor(terms, likelihood="probit").fit(trials, p)


def lag_terms(lags: int) -> list[Term]:
    """Make a curve for the centre of the tones, and one for each of so many earlier trials."""
    return [*(Smooth(f"d{lag}") for lag in range(1, lags + 1)), Smooth("dinf")]


def _alone(inputs: Sequence[str], heard: pd.DataFrame) -> AdditiveRegressor:
    """Fit a linear model to one listener, who may always have given the same response."""
    terms = identified([*map(Linear, inputs)], heard)
    return AdditiveRegressor(terms, likelihood="probit").fit(heard, heard.response.to_numpy())


def listener_slopes(trials: pd.DataFrame, inputs: Sequence[str] = INPUTS) -> pd.DataFrame:
    """Fit each listener's linear model, in probit units per octave. Contraction is negative.

    A slope that a listener's trials cannot identify is NaN, and one that nobody's can is absent.
    """
    rows = []
    for listener, heard in trials.groupby("listener", sort=False):
        row, model = {"listener": listener}, _alone(inputs, heard) if len(heard) > 1 else None
        for name in inputs:
            if model and f"linear {name}" in model.kernels_:
                slope = model.curve(f"linear {name}").iloc[0]
                row |= {f"{name}_slope": slope["mean"], f"{name}_slope_sd": slope.sd}
        rows.append(row)
    slopes = [f"{name}_slope{ending}" for ending in ("", "_sd") for name in inputs]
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


def classifier(
    bias: Sequence[Term], trials: pd.DataFrame, lapse: float = 0.0
) -> AdditiveClassifier:
    """Fit the terms of this bias that the design identifies, beside each listener's slope."""
    if trials.response.nunique() < 2:
        raise InputError("there are too few trials to fit: all have the same response")
    terms = identified([*TONES, *bias], trials)
    return AdditiveClassifier(terms, lapse=lapse).fit(trials, trials.response.to_numpy())

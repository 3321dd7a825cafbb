"""How does the rate of a response rise with a stimulus?"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri, softmax

from forehear.core.arrays import Floats, Ints
from forehear.core.errors import InputError, check_number, listing
from forehear.core.settings import About, Lapse, Setting, Settings
from forehear.fitting.folds import HeldOut
from forehear.fitting.grid import CrossValidation, Grid, TabulatedGrid, distinct
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Parameter
from forehear.fitting.posterior import joint_prior
from forehear.fitting.responses import Bernoulli, Response

from .findings import Fits, Fitted
from .tables import TrialTable
from .task import Task


def _gumbel(z: Floats) -> Floats:
    return np.asarray(-np.expm1(-np.log(2) * np.exp(np.minimum(z, 50))))


def _gumbel_quantile(p: Any) -> Any:
    return np.log(-np.log2(1 - p))


# Each sigmoid is 1/2 at 0. It has its quantile function, and may be of the stimulus's logarithm.
_SIGMOIDS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any], bool]] = {
    "normal": (ndtr, ndtri, False),
    "logistic": (expit, logit, False),
    "gumbel": (_gumbel, _gumbel_quantile, False),
    "weibull": (_gumbel, _gumbel_quantile, True),
    "log-normal": (ndtr, ndtri, True),
}
_SIGNS = dict.fromkeys(["+", "up", "higher"], 1.0)
_SIGNS |= dict.fromkeys(["-", "\N{MINUS SIGN}", "down", "lower"], -1.0)
_NUMBERED_FILE = r"^(?:.*[/\\])?[^\d/\\]*?((?:(?<=_)-)?\d+(?:\.\d+)?)[^\d/\\]*\.[a-z]\w{1,3}$"
_LAPSE = Parameter("lapse", 0, 0.3, 7, "sqrt", typical=(0, 0.06), limits=(0, 1), often_zero=True)
_STRETCH = 20  # trials, over which residuals are summed if no level is repeated
_MOST_TABULATED = 4_000_000  # cells times levels
_DISPERSIONS = np.geomspace(1, 100, 200)
_CURVE_POINTS = 100
_MOST_LANDMARKS = 20
_UNEVEN, _MANY_CELLS = 20, 320  # the widest gap between levels over the narrowest; of the threshold


@dataclass(frozen=True)
class _Simulated(Settings):
    threshold: Annotated[float | None, About("The stimulus at the sigmoid's midpoint.")] = None
    width: Annotated[float | None, About("The span of its rise from 5 to 95%.", 0)] = None
    lapse: Lapse = 0.0


@dataclass(frozen=True, kw_only=True)
class Psychometric(Task):
    """Fit a psychometric function. Response 1 is yes, or with --guess, a right answer."""

    name = "psychometric"
    response = Bernoulli

    x: Annotated[
        Sequence[str],
        About("The stimulus. Several columns are multiplied, and may hold + and -.", unit="column"),
    ] = ("x",)
    minus: Annotated[
        str | None, About("A column to subtract from it, such as the standard.", unit="column")
    ] = None
    guess: Annotated[
        float | str | None,
        About(
            "The rate far below threshold, such as 0.5 for two choices, or free.", 0, 0.99, unit="P"
        ),
    ] = None
    sigmoid: Annotated[str, About("The function's shape.", choices=tuple(_SIGMOIDS))] = "normal"
    falling: Annotated[bool, About("Response 1 gets rarer as the stimulus grows.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["x"] = tuple(name.strip() for names in self.x for name in names.split("*"))
        if isinstance(self.guess, str) and self.guess != "free":
            numerator, _, denominator = self.guess.partition("/")
            is_fraction = numerator == "1" and denominator.isdecimal() and int(denominator) > 1
            rate = 1 / int(denominator) if is_fraction else self.guess
            vars(self)["guess"] = check_number("guess", rate, 0, 0.99)

    @property
    def description(self) -> str:
        stimulus = " times ".join(self.x) + f" less {self.minus}" * bool(self.minus)
        rate = "right answers" if isinstance(self.guess, float) else "response 1"
        return f"The rate of {rate} was modelled as a function of {stimulus}."

    @property
    def columns(self) -> list[str]:
        return [*self.x, *filter(None, [self.minus])]

    def stimulus_columns(self, table: TrialTable) -> Sequence[str]:
        if self.x == ("x",) and not table.has("x"):
            columns = listing(table.raw.names)
            raise InputError(f"name the stimulus with --x; the columns are {columns}")
        return self.x

    @classmethod
    def options_of_models(cls, verb: str, **options: Any) -> list[Setting | None]:
        return [*_Simulated.declared().values()] if verb == "simulate" else []

    def like(self, saved: Mapping[str, Any]) -> Self:
        return replace(self, **{k: saved[k] for k in ("guess", "falling") if k in saved})

    def read(self, table: TrialTable) -> pd.DataFrame:
        x = np.prod([_factor(table, name) for name in self.x], axis=0)
        x = (x - _factor(table, self.minus) if self.minus else x) + 0.0
        blocks = table.text("block").to_numpy() if table.has("block") else ""
        return pd.DataFrame({"x": x, "stimulus_key": x, "sitting": table.name + "/" + blocks})

    def prepared(self, trials: pd.DataFrame) -> pd.DataFrame:
        scored = trials[trials.scored]
        ranks = scored.x.groupby(scored.listener).rank(pct=True)
        centred = ranks - ranks.groupby(scored.listener).transform("mean")
        terms = centred * (2 * scored.response - 1)
        if terms.sum() * (-1 if self.falling else 1) < -4 * np.sqrt((terms**2).sum()):
            remedy = "leave --falling out" if self.falling else "give --falling"
            raise InputError(
                f"response 1 gets {'commoner' if self.falling else 'rarer'} as the stimulus grows; "
                f"if --yes and --no are not swapped, {remedy}"
            )
        return trials

    def right_answers(self, trials: pd.DataFrame) -> "pd.Series[Any] | None":
        """If the stimulus is a signed difference, its sign is the right answer."""
        is_signed = (self.minus or len(self.x) > 1) and trials.x.min() < 0 < trials.x.max()
        return (trials.x > 0).where(trials.x != 0) if is_signed and self.guess is None else None

    def models(self, trials: pd.DataFrame) -> Mapping[str, Model]:
        levels = np.unique(trials.x)
        if len(levels) < 2:
            raise InputError(f"the stimulus is {levels[0]:g} on every trial; a function needs two")
        return {
            name: Sigmoid(
                name=name,
                parameters=self._parameters(levels, is_log),
                shape_name=name,
                guess=self.guess,
                falling=self.falling,
            )
            for name, (_, _, is_log) in _SIGMOIDS.items()
            if not is_log or (levels[0] >= 0 and len(levels[levels > 0]) > 1)
        }

    def usual(self, trials: pd.DataFrame, verb: str) -> list[Model]:
        return self.named(trials, self.sigmoid)

    def named(self, trials: pd.DataFrame, name: str) -> list[Model]:
        if name in _SIGMOIDS and name not in self.models(trials):
            raise InputError(f"the {name} function needs a stimulus that is 0 or more")
        return super().named(trials, name)

    def details(self, model: Model, values: Values, trials: pd.DataFrame) -> pd.DataFrame:
        return trials[["x"]]

    def report(self, fitted: Fitted) -> Fits:
        fits = Fits.of(fitted, self.details)
        models = {model.name: model for model in fitted.models}
        spans = fitted.trials.groupby("listener").x.agg(["min", "max"])
        parts = []
        for listener, name in zip(fits.listeners.listener, fits.listeners.model, strict=True):
            x = np.linspace(spans["min"][listener], spans["max"][listener], _CURVE_POINTS)
            curve = pd.DataFrame({"listener": listener, "x": x})
            predicted = models[name].predict(curve, fitted.fits[name, listener].values)
            parts.append(curve.assign(**predicted.summary()))
        label = " x ".join(self.x) + f" less {self.minus}" * bool(self.minus)
        return replace(fits, functions=pd.concat(parts, ignore_index=True).assign(stimulus=label))

    def _parameters(self, levels: Floats, is_log: bool) -> tuple[Parameter, ...]:
        """Seek the threshold a little beyond the levels, and the width from below their spacing."""
        ends = np.log(levels[levels > 0][[0, -1]]) if is_log else levels[[0, -1]]
        low, high, *typical = np.interp([-0.5, 1.5, 0.35, 0.65], [-1, 2], 2 * ends - ends[::-1])
        if is_log:
            low, high, *typical = np.exp([low, high, *typical])
        span = np.ptp(levels)
        steps = 1 + len(levels) // 40  # among very many levels, two are close by accident
        narrowest = np.clip((levels[steps:] - levels[:-steps]).min() / 2, span / 1e6, span / 20)
        positive = 1e-300, np.inf
        scale, limits = ("log", positive) if is_log else ("linear", (-np.inf, np.inf))
        threshold = Parameter("threshold", low, high, 80, scale, typical=(*typical,), limits=limits)
        marks = np.quantile(levels, np.linspace(0, 1, min(len(levels), _MOST_LANDMARKS)))
        if np.ptp(np.log(np.diff(marks))) > np.log(_UNEVEN) and not is_log:
            threshold, marks = replace(threshold, cells=_MANY_CELLS), _graded(marks, low, high)
        threshold = replace(threshold, landmarks=tuple(marks.tolist()))
        usual, cells = (span / 4, span), max(32, round(4 * np.log(5 * span / narrowest)))
        width = Parameter("width", narrowest, 5 * span, cells, "log", False, usual, positive)
        guess = replace(_LAPSE, name="guess", high=0.5, cells=8, typical=(0, 0.1), limits=(0, 0.99))
        # Two rates cannot tell lapses from a shallow slope. Without lapses, this is d' and bias.
        lapse = _LAPSE if len(levels) > 2 else _LAPSE.within(0)
        return threshold, width, lapse, *[guess] * (self.guess == "free")


@dataclass(frozen=True, kw_only=True)
class Sigmoid(Model):
    """With no ``guess``, the answer is yes or no, and a lapse is either."""

    shape_name: str
    guess: float | str | None
    falling: bool

    @property
    def description(self) -> str:
        shape = {"normal": "cumulative normal", "gumbel": "Gumbel", "weibull": "Weibull"}
        guess = " and a fitted guess rate" * (self.guess == "free")
        if isinstance(self.guess, float):
            guess = f" and a guess rate of {self.guess:.3g}"
        return (
            f"a {'falling ' * self.falling}{shape.get(self.shape_name, self.shape_name)} function "
            f"with lapses{guess}, whose threshold is its midpoint and whose width spans 5% to 95% "
            "of its range"
        )

    def predict(self, trials: pd.DataFrame, values: Values) -> Response:
        sigmoid, quantile, is_log = _SIGMOIDS[self.shape_name]
        x = trials.x.to_numpy()
        threshold, width = values["threshold"], values["width"]
        if np.min(width) <= 0:
            raise InputError("width must be above 0")
        if is_log:
            log_widths, log_scales = _log_widths(self.shape_name, self.falling)
            scale = np.exp(np.interp(np.log(width / threshold), log_widths, log_scales))
            z = (np.log(np.maximum(x, 1e-300)) - np.log(threshold)) / scale
        else:
            z = (x - threshold) * ((quantile(0.95) - quantile(0.05)) / width)
        p = sigmoid(-z if self.falling else z)
        if self.guess is None:
            return Bernoulli(p, lapse=values["lapse"])
        guess = values.get("guess", self.guess)
        return Bernoulli(guess + (1 - guess) * p, lapse=values["lapse"], guess_rate=guess)

    def grid(self, trials: pd.DataFrame) -> Grid:
        return _SigmoidGrid(self, distinct(trials))

    def saved(self, values: Values) -> dict[str, Any]:
        return super().saved(values) | {"guess": self.guess, "falling": self.falling}

    @property
    def methods(self) -> tuple[str, ...]:
        return (*super().methods, "laplace")

    def overdispersion(self, trials: pd.DataFrame, values: Values) -> float:
        """Estimate it from Pearson's statistic over blocks of trials at one level.

        There are often few blocks, so this is a posterior mean. The prior gives even odds that
        there is none, and falls with the square of any that there is.
        """
        p, scored = self.predict(trials, values).summary()["p"], trials.scored.to_numpy()
        terms = pd.DataFrame({"residual": trials.response - p, "variance": p * (1 - p)})[scored]
        keys = [trials[name].to_numpy()[scored] for name in ("listener", "sitting", "x")]
        if len(terms) < 3 * terms.groupby(keys).ngroups:
            keys = [keys[0], terms.groupby(keys[0]).cumcount().to_numpy() // _STRETCH]
        residuals, variances = terms.groupby(keys).sum().to_numpy().T
        is_telling = variances > 0.5
        # Two parameters take up freedom. For one listener, it is safer to charge all of that to the
        # telling blocks. Summed over many listeners, that bias would swamp the estimate.
        listeners = trials.listener.nunique()
        used = 2 if listeners == 1 else 2 * listeners * is_telling.mean()
        if (degrees := is_telling.sum() - used) < 1:
            return 1.0
        statistic = np.sum(residuals[is_telling] ** 2 / variances[is_telling])
        prior = np.append(1, -np.diff(1 / _DISPERSIONS))
        nats = -(degrees * np.log(_DISPERSIONS) + statistic / _DISPERSIONS) / 2
        return float(softmax(nats + np.log(prior)) @ _DISPERSIONS)


class _SigmoidGrid(TabulatedGrid):
    """Trials at one level are alike, so a listener's few levels stand for all of them."""

    def predict(self, cells: Ints, trials: pd.DataFrame) -> Response:
        return self._together(cells, trials)

    def cross_validate(self, trials: pd.DataFrame) -> CrossValidation:
        """With few levels, every fold's prediction is an exact sum over all the cells."""
        cells = np.arange(np.prod(self.model.shape))
        rows = self.rows(trials)
        folds = trials.fold.to_numpy()
        if len(cells) * len(self.stimuli) > _MOST_TABULATED:
            return super().cross_validate(trials)
        subsets = (folds != np.arange(folds.max() + 2)[:, None]) & trials.scored.to_numpy()
        sums = self.sums(trials, subsets)
        prior = joint_prior([p.prior for p in self.model.parameters])
        peaks = sums[:-1].max(axis=1)
        weights = np.exp(np.maximum(sums[:-1] - peaks[:, None], -200)) * prior
        p = np.atleast_2d(self.predict(cells, self.stimuli).summary()["p"])
        predicted = Bernoulli((weights @ p)[folds, rows] / weights.sum(axis=1)[folds])
        held_out = HeldOut(predicted.log_prob(trials), {"p": predicted.p})
        log_evidences = peaks + np.log(weights.sum(axis=1))
        return CrossValidation(sums[-1].reshape(self.model.shape), held_out, log_evidences)


def _graded(levels: Floats, low: float, high: float) -> Floats:
    """Add landmarks that close in on each level, where a steep function's likelihood has a peak."""
    gaps = np.diff(levels)
    between = levels[:-1, None] + np.outer(gaps, [0, 1 / 32, 1 / 8, 7 / 8, 31 / 32])
    below = levels[0] - np.geomspace(gaps[0] / 8, levels[0] - low, 8)[:-1]
    above = levels[-1] + np.geomspace(gaps[-1] / 8, high - levels[-1], 3)[:-1]
    return np.unique([*below, *between.flat, levels[-1], *above])


@cache
def _log_widths(name: str, falling: bool) -> tuple[Floats, Floats]:
    """Tabulate, in logarithms, the width over the threshold against the scale in log units."""
    scales = np.geomspace(1e-6, 30, 4000)
    ends = _SIGMOIDS[name][1](np.array([0.05, 0.95]))
    low, high = -ends[::-1] if falling else ends
    return np.log(np.exp(high * scales) - np.exp(low * scales)), np.log(scales)


def _factor(table: TrialTable, name: str) -> Floats:
    """Read a column of numbers, of signs, or of files that each have one number in their name."""
    cells = table.text(name).str.casefold()
    for values in (cells.map(_SIGNS), cells.str.extract(_NUMBERED_FILE, expand=False)):
        if values.notna().all():
            return np.array(values, dtype=np.float64)
    return table.within(name, -1e100, 1e100)

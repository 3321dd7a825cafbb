"""The tables of a fit of speeded detection."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from forehear.core.arrays import Floats
from forehear.fitting.compare import BASELINE
from forehear.fitting.folds import log_probs, observed_in
from forehear.fitting.responses import Bernoulli

from ..correlations import Correlation, correlation
from ..findings import Fitted
from .baseline import cells, changes
from .published import ChangeFits
from .speeded import SpeededModel

_FARTHEST = 2  # SDs from the mean, for a reaction time to enter a correlation
_KNOWS = "The baseline hears no tones, but is told whether and when each trial changes."
_UNTOLD = (
    "The baseline hears no tones, and is not told when trials change, as there is no column\n"
    "change_s or change_step. So it is easier to beat, and rt_r includes when the change came."
)
_NO_BETTER = (
    "No model beats the baseline reliably, so the tones are not shown to explain more than the\n"
    "design does. The estimates are in the table shared, but may mean little."
)


@dataclass(frozen=True, repr=False, kw_only=True)
class SpeededFits(ChangeFits):
    """The results of a fit of speeded detection: the tables of `ChangeFits`, and one more.

    Attributes
    ----------
    shared
        Each model's shared parameters, with their 95% intervals.
    listeners, fits
        Besides the shared parameters and the z scores, a column such as ``listener_threshold``
        has that person's value.
    scores
        ``log_likelihood`` is of the press and its time, and ``yes_no`` of the press alone. ``rt_r``
        is the correlation of single hits' times with the model's, within listener, block and cell.
    predictions
        Each model has its held-out log-likelihood and probability of a press, and a mean reaction
        time from its group parameters. ``model_rt_s`` is that of the best model, and ``rt_z``
        and ``model_rt_z`` are the z scores that are correlated.
    reaction_times
        The best model's correlation for each listener.
    """

    shared: pd.DataFrame

    @property
    def baseline(self) -> str:
        if self.predictions.change_rt_s.notna().any():
            return "hears no tones, but is told whether and when each trial changes"
        return "hears no tones, and is not told when trials change"

    def shown(self) -> list[pd.DataFrame | str]:
        baseline = _KNOWS if self.predictions.change_rt_s.notna().any() else _UNTOLD
        if not self.scores.beats_baseline.any():
            return [baseline, _NO_BETTER, self.scores, *self.shown_of_groups()]
        best = self.shared[self.shared.model == self.scores.model[0]]
        people = self.listeners.filter(regex="^(listener.*|model|d_prime|beats_baseline)$")
        return [
            baseline,
            self.scores,
            best,
            people,
            *self.shown_of_conditions(),
            *self.shown_of_groups(),
        ]


def speeded_fits(fitted: Fitted, fits: ChangeFits) -> SpeededFits:
    """Add what is known of the times to the usual tables."""
    trials, (nats, p) = fitted.trials, fitted.held_out()
    models = {model.name: model for model in fitted.models if isinstance(model, SpeededModel)}
    first, observed = str(trials.listener.iloc[0]), observed_in(trials, ["response"])
    times_s = {}
    for name, model in models.items():
        people = [fitted.fits[name, listener].values for listener in fitted.rows]
        press = model.predict(trials, model.of_group(people))
        times_s[name] = press.mean_rt_s(trials.change_s.fillna(0).to_numpy())
    pairs = {name: standardised(trials, each) for name, each in times_s.items()}
    yes_no = {
        name: log_probs(Bernoulli(x), observed)[trials.scored].mean() for name, x in p.items()
    }
    rt_r = {name: correlation(each.rt_s, each.model_rt_s).r for name, each in pairs.items()}
    scores = fits.scores.assign(
        yes_no=fits.scores.model.map(yes_no), rt_r=fits.scores.model.map(rt_r)
    )
    predictions = fits.predictions.assign(
        change_rt_s=trials.change_s - trials.zero_s,
        **{
            f"{name}_log_likelihood": nats[name].where(trials.scored)
            for name in [*models, BASELINE]
        },
        **{f"{name}_rt_s": each for name, each in times_s.items()},
    )
    tables: dict[str, Any] = {"scores": scores, "predictions": predictions}
    if ranked := [name for name in scores.model if name in models]:
        z = pairs[ranked[0]].rename(columns={"rt_s": "rt_z", "model_rt_s": "model_rt_z"})
        tables["predictions"] = predictions.assign(model_rt_s=times_s[ranked[0]]).join(z)
        rows = [
            (name, len(each), *within_groups(each))
            for name, each in pairs[ranked[0]].groupby(trials.listener, sort=False)
        ]
        tables["reaction_times"] = pd.DataFrame(
            rows, columns=["listener", "trials", *Correlation._fields]
        )
    tables |= {name: _with_people(getattr(fits, name), fitted) for name in ("listeners", "fits")}
    return SpeededFits(**vars(replace(fits, **tables)), shared=_shared(fitted, first))


def standardised(trials: pd.DataFrame, model_rt_s: Floats) -> pd.DataFrame:
    """Give the hits' times and the model's, as z scores within listener, block and cell.

    Both count from the change, so that knowing when it came earns nothing. Outliers are left out.
    """
    late_s = trials.change_s.fillna(0) - trials.zero_s
    times = pd.DataFrame({"rt_s": trials.rt_s - late_s, "model_rt_s": model_rt_s - late_s})
    is_change = changes(trials)
    times = times[(times.rt_s > 0) & (is_change | ~is_change.any())]
    within = [trials.listener, pd.Series(cells(trials), trials.index)]
    within += [trials.block] if "block" in trials else []

    def z_scores(table: pd.DataFrame) -> pd.DataFrame:
        groups = table.groupby(within)
        sds = groups.transform("std")
        return pd.DataFrame((table - groups.transform("mean")) / sds.where(sds > 1e-9, np.inf))

    return z_scores(times[z_scores(times).rt_s.abs() < _FARTHEST])


def within_groups(z: pd.DataFrame) -> Correlation:
    """Correlate `standardised` times. Each group's mean has taken a degree of freedom from them."""
    r = correlation(z.rt_s, z.model_rt_s).r
    degrees = round((z.rt_s**2).sum()) - 1  # a group of n has z scores whose squares sum to n - 1
    if degrees < 2 or not abs(r) < 1:
        return Correlation(r)
    low, high = np.tanh(np.arctanh(r) + ndtri([0.025, 0.975]) / np.sqrt(degrees - 1))
    return Correlation(r, low, high, 2 * stdtr(degrees, -abs(r) * np.sqrt(degrees / (1 - r**2))))


def _with_people(table: pd.DataFrame, fitted: Fitted) -> pd.DataFrame:
    """Add each person's value of the parameters that differ between people."""
    models, rows = {model.name: model for model in fitted.models}, []
    for listener, name in zip(table.listener, table.model, strict=True):
        model, values = models[name], fitted.fits[name, listener].values
        each = model.of_listener(values) if isinstance(model, SpeededModel) else {}
        rows.append({f"listener_{k}": v for k, v in each.items() if f"{k}_z" in values})
    return pd.concat([table.iloc[:, :2], pd.DataFrame(rows), table.iloc[:, 2:]], axis=1)


def _shared(fitted: Fitted, listener: str) -> pd.DataFrame:
    rows = [
        (model.name, p.name, fit.values[p.name], *fit.intervals[p.name], p.name in fit.at_bound)
        for model, fit in ((model, fitted.fits[model.name, listener]) for model in fitted.models)
        for p in model.free
        if not p.by
    ]
    return pd.DataFrame(rows, columns=["model", "parameter", "estimate", "low", "high", "at_bound"])

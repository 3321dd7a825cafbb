"""What a fit of two-tone discrimination reports."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forehear.core.errors import listing
from forehear.core.prose import series
from forehear.fitting.parameters import Parameter
from forehear.fitting.pooling import population_of
from forehear.fitting.population import Population
from forehear.fitting.posterior import DRAWS

from ..findings import NOTHING_FOUND, Findings, Fitted
from ..verdicts import on_rivals
from .verdicts import UNBIASED, bias_gains, on_bias, on_slopes


@dataclass(frozen=True, repr=False)
class Contractions(Findings):
    """The result of `forehear.fit` for the task "contraction". A table not asked for is empty.

    Attributes
    ----------
    inclusion
        Every listener's accuracy, and why any is ``excluded``.
    listeners
        Each included listener's slopes and their SDs, in probit units per octave. Contraction is
        negative.
    scores
        A row for each model and for the baseline, the best first.
    predictions
        A row for each scored trial, with its held-out probability of response 1 under each model.
    curves
        The bias with its 95% band, by ``analysis``. Its ``source`` is the listeners, a part of
        them, or an observer to whose predictions the same regression was fitted. Where
        ``has_tones`` is false, no trial lies nearby, and the curve is only a guess.
    semitones
        A row for each scored trial, with each part of its bias as a shift of the first tone, and
        the listener's noise. These are NaN for a listener who does not reliably follow the tones.
    surface
        With ``surface``, the ``bias`` as one function of ``d1`` and ``dinf``, in probit units,
        beside the ``additive`` model's.
    accuracy
        Each accuracy group's share of right answers, ``observed`` and ``predicted`` by an observer.
    maps
        With ``maps``, each accuracy group's log-likelihood under the observer with a fixed prior,
        by its ``total_noise`` in octaves and the ``first_share`` of that variance.
    observers
        Each observer's estimates, with their intervals from ``low`` to ``high``.
    bias_driven
        With ``bias_driven``, the scores on the trials where the bias overrules the tones.
    variance
        With ``lags`` above 1, each lag's share of the variance of the bias.
    history
        With ``history``, the mean weights of the last response and feedback. Unless ``pooling`` is
        "complete", each listener's are in ``listeners``.
    groups
        With ``by`` or ``compare``, each group's mean slopes, and an analysis of variance.
    left_out
        Any input that the design cannot identify, with the ``reason``.
    population, comparison, checks, posterior, people, methods
        As in `Fits`. The listeners' slopes are pooled too, under the model "slopes".
    saved
        Each listener by name, under the observer with the best score, as `simulate` takes it.

    References
    ----------
    Adam (2018), chapter 5.
    """

    kind, main = "contraction", "listeners"
    figures = ("curves*", "surface*", "semitones", "accuracy", "maps", "scores")

    inclusion: pd.DataFrame
    listeners: pd.DataFrame
    predictions: pd.DataFrame
    curves: pd.DataFrame
    semitones: pd.DataFrame
    surface: pd.DataFrame
    accuracy: pd.DataFrame
    maps: pd.DataFrame
    observers: pd.DataFrame
    bias_driven: pd.DataFrame
    variance: pd.DataFrame
    history: pd.DataFrame
    groups: pd.DataFrame
    left_out: pd.DataFrame

    @property
    def has_effect(self) -> bool:
        return self.beats_baseline and bias_gains(self.predictions) != {}

    def verdict(self) -> list[str]:
        if not self.beats_baseline:
            return super().verdict()
        bias = [*on_bias(bias_gains(self.predictions))]
        slopes = [*on_slopes(self.listeners)]
        return [*bias, *slopes, *super().verdict()] if bias else [*super().verdict(), *slopes]

    def conclusions(self) -> list[str]:
        return [*on_rivals(self.scores)]

    def analyses(self) -> list[str]:
        sentences = [
            "In the regressions, each listener had a slope on the tones' difference (delta), and "
            "smooth functions had Gaussian-process priors and were fitted by sparse variational "
            "inference. The inputs d1, d2 and so on were the "
            "first tone's distance in octaves from the mean of an earlier trial, and dinf was its "
            "distance from the mean of all tones. Each listener's slopes of the bias came from a "
            "linear probit regression of their own responses."
        ]
        if bias_gains(self.predictions) is not None:
            sentences.append(f'A bias was tested against "{UNBIASED}" by the same rule.')
        if len(lost := self.left_out.input[self.left_out.listener == ""].unique()):
            sentences.append(f"The design could not identify {series(lost)}, which was left out.")
        if len(self.groups):
            sentences.append("The groups' slopes were compared by one-way analyses of variance.")
        return sentences

    def shown(self) -> list[pd.DataFrame | str]:
        counts = self.inclusion.excluded.replace("", "included").value_counts()
        tally = counts.rename_axis("listeners").reset_index()
        notes = []
        for (name, reason), rows in self.left_out.groupby(["input", "reason"], sort=False):
            place = (
                f"the slopes of {listing(rows.listener)}"
                if any(rows.listener)
                else "the regressions"
            )
            notes.append(f"{name} is left out of {place}, since in this design {reason}.")
        if not self.scores.beats_baseline.any():
            return [NOTHING_FOUND, *notes, tally, self.scores]
        return [
            *notes,
            tally,
            self.scores,
            self.bias_driven,
            self.variance,
            self.history,
            self.groups,
            *self.shown_of_groups()[(0 if self.people else 1) :],
        ]

    def populations(self, fitted: Fitted) -> Mapping[str, Population]:
        """Pool the listeners' own slopes, each of which is known to within its SD."""
        if not fitted.method.population:
            return {}
        slopes = self.listeners.filter(regex="_slope$").dropna(axis=1)
        sds, rng = self.listeners[slopes.columns + "_sd"].to_numpy(), np.random.default_rng(0)
        draws = rng.normal(slopes, sds, (DRAWS, *slopes.shape))
        low, high = draws.min(axis=(0, 1)), draws.max(axis=(0, 1))
        ends = zip(slopes.columns, 2 * low - high, 2 * high - low, strict=True)
        parameters = [Parameter(name, lowest, highest) for name, lowest, highest in ends]
        each = [dict(zip(slopes.columns, x, strict=True)) for x in draws.transpose(1, 2, 0)]
        firsts = fitted.trials.drop_duplicates("listener").set_index("listener", drop=False)
        return {
            "slopes": population_of(each, firsts.loc[self.listeners.listener], parameters, rng)[0]
        }

"""D-REX in layers, each of which hears summaries of the one below over a longer time scale."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import xarray as xr

from forehear.core.arrays import Floats, Ints
from forehear.core.expectations import BY_TIME, Output
from forehear.core.listener import Listener, Panel, Prepared, Setup, column_starts
from forehear.core.notices import notify
from forehear.core.results import settings_of
from forehear.core.settings import About, Free
from forehear.core.steps import Steps, rows_by_group

from .listener import DREX
from .settings import AUTO, Memory
from .summaries import recent_mean, spread_moments, summarised

_MOST_LAYERS = 8
# Without these, a steady stretch would sharpen a slower layer until rounding errors surprised it.
_LEAST_NOISE, _SPREAD_NOISE = 0.01, 0.03  # in SDs of the prior, and in spreads of such an SD
_SHARED = ("order", "hazard", "memory", "noise", "prior", "capacity", "first_lags")
_SIGNALS = {
    "surprisal": ("bits", "-log2 density of the step that ends here"),
    "change_probability": ("", "probability of at least one change so far"),
    "belief_change": ("bits", "Jensen-Shannon divergence of beliefs due to that step"),
}


@dataclass(frozen=True)
class LayeredListener(Listener):
    """A listener who follows a sequence at several time scales, with a D-REX for each.

    Layer 1 hears the input. A step of each later layer covers ``span`` steps of the one below, and
    is their mean and their spread. Those means are what the next layer summarises.
    A slower layer has a D-REX for each place where its steps could begin, so it has an output at
    every step of the input, and that depends on no later step.

    Parameters
    ----------
    prior
        The first layer's prior, as for `DREX`. By default it has the input's mean and variance. A
        later layer expects the summaries that independent draws from it would have.

    References
    ----------
    Skerritt-Davis (2020), section 2.5, proposes such layers. The summaries are our choice.

    Examples
    --------
    >>> heard = LayeredListener(layers=2, span=3).listen([60, 62, 61, 63, 60, 61])
    >>> heard.layer2_surprisal.notnull().values.tolist()
    [False, False, True, True, True, True]
    """

    kind = "layered"
    description = (
        "forehear's layered listener, which runs D-REX (Skerritt-Davis, 2020) at several time "
        "scales, each on summaries of the one below"
    )
    references = DREX.references
    signal = "change_probability"
    hears_groups = True
    outputs = {  # noqa: RUF012
        "change_probability": Output(BY_TIME, "", "the greatest of the layers'"),
        "belief_change": Output(BY_TIME, "bits", "the greatest of the layers'"),
        **{
            f"layer{number}_{name}": Output(BY_TIME, unit, f"in layer {number}, {meaning}")
            for number in range(1, _MOST_LAYERS + 1)
            for name, (unit, meaning) in _SIGNALS.items()
        },
    }

    layers: Annotated[int, About("How many time scales there are.", 1, _MOST_LAYERS)] = 3
    span: Annotated[int, About("How many steps of a layer make one of the next.", 2, 100)] = 4
    order: Annotated[int, About("How many steps each layer models jointly.", 1, 64)] = 2
    hazard: Annotated[
        float,
        About("The probability of a change after each step of a layer.", 0, 1, unit="P"),
        Free(0.001, 0.2, scale="log", cells=4, optional=True),
    ] = 0.01
    memory: Annotated[
        Memory,
        About("Each layer forgets all but so many of its steps.", 2, unit="steps"),
        Free(4, 64, scale="log", cells=8, whole=True),
    ] = AUTO
    noise: Annotated[
        float | Sequence[float],
        About(
            "The SD of observation noise. In expect, a known feature has its resolution instead.",
            0,
            unit="unit heard",
        ),
    ] = 0.0
    prior: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = None
    capacity: Annotated[int, About("The most hypotheses that auto holds; 256 for a sound.", 16)] = (
        2000
    )
    first_lags: Annotated[
        str,
        About(
            "What stands before the first step; first for a sound.", choices=("missing", "first")
        ),
    ] = "missing"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["prior"] = self._first().prior

    @classmethod
    def prepared(cls, settings: Mapping[str, Any], setup: Setup) -> Prepared:
        listener = cls.from_dict(settings)
        shared = {name: value for name, value in settings.items() if name in _SHARED}
        first = DREX.prepared({"family": "gaussian", **shared}, setup._replace(decides=False))
        taken = {name: getattr(first.listener, name) for name in _SHARED}
        return first._replace(listener=replace(listener, **taken))

    @classmethod
    def remarks(cls, result: xr.Dataset) -> list[str]:
        """Describe the listener, and what each of its layers heard."""
        model, lines = settings_of(result)["model"], []
        shown = {name: model[name] for name in ("layers", "span", "order", "hazard", "memory")}
        for number in range(1, model["layers"] + 1):
            bits = result[f"layer{number}_surprisal"].dropna("time")
            line = f"Layer {number}, over {model['span'] ** (number - 1):,} step(s): "
            if len(bits):
                peak = bits[int(bits.values.argmax())]
                when = f"time_s {float(peak.time_s):g}" if "time_s" in peak.coords else ""
                line += f"{float(bits.mean()):.2f} bits on average, and most at "
                line += when or f"step {int(peak.time)}"
            lines.append(line + "nothing heard" * (not len(bits)))
        return [f"Listener: {cls.described({'kind': cls.kind, **shown})}", *lines]

    @classmethod
    def panels(cls, result: xr.Dataset, features: Sequence[str]) -> list[Panel]:
        """Picture when each layer changes its beliefs."""
        model = settings_of(result)["model"]
        groups = rows_by_group(result.get("group_of_step"), result.sizes["time"]).values()
        numbers, rows = range(model["layers"]), np.concatenate(list(groups))
        bits = np.transpose([result[f"layer{n + 1}_belief_change"].values[rows] for n in numbers])
        starts = column_starts(result, len(rows))
        panel = Panel(
            shades=np.maximum.reduceat(np.nan_to_num(bits), starts),
            starts=starts,
            edges=np.arange(len(numbers) + 1.0),
            ticks=[f"{n + 1}" for n in numbers],
            label="Layer",
            bar_label="Belief change (bits)",
        )
        return [panel]

    @property
    def learns_order(self) -> bool:
        return False

    def exposed_to(self, material: Sequence[Steps]) -> Self:
        """Give this listener with a prior that has the mean and variance of other material."""
        return replace(self, prior=self._first().exposed_to(material).prior)

    def check(self, steps: Steps) -> None:
        """Refuse steps that have another number of features than the prior."""
        self._first().check(steps)

    def hear(self, steps: Steps) -> dict[str, Any]:
        """Hear every group of the steps, in every layer."""
        first = self._first(len(steps.features))
        if not first.prior:
            first = first.with_prior_from([steps], features=steps.names)
        heard = first.listen(steps)
        layers = [{name: _of(heard, name) for name in _SIGNALS}, *self._slower(first, steps)]
        outputs = {name: heard[name].values for name in ("surprisal", "predicted")}
        for name in ("change_probability", "belief_change"):
            outputs[name] = np.fmax.reduce([layer[name] for layer in layers])
        return outputs | {
            f"layer{number}_{name}": layer[name]
            for name in _SIGNALS
            for number, layer in enumerate(layers, 1)
        }

    def _first(self, features: int = 1) -> DREX:
        """Make the first layer. Each feature has its beliefs, so a steady one hides no change."""
        integration = "late" if features > 1 else "product"
        return DREX(integration=integration, **{name: getattr(self, name) for name in _SHARED})

    def _slower(self, first: DREX, steps: Steps) -> Iterator[dict[str, Floats]]:
        """Yield the signals of each layer above the first, in the order of the steps."""
        rows, ends = steps.in_order
        starts = np.append(0, ends[:-1]).repeat(np.diff(ends, prepend=0))
        position, means = np.arange(len(rows)) - starts, steps.values[rows]
        centre, sd = np.transpose([(family.centre, family.sd) for family in first.families])
        noise = np.maximum(first.noise, _LEAST_NOISE * sd)
        spread, spread_variance = np.outer(spread_moments(self.span), np.ones(len(sd)))
        for stride in (self.span**n for n in range(self.layers - 1)):
            length = stride * self.span
            means, variances = summarised(means, position, span=self.span, stride=stride)
            noises = np.append(noise / np.sqrt(length), np.full(len(sd), _SPREAD_NOISE))
            layer = replace(first, prior=None, noise=list(noises), integration="late").with_prior(
                np.append(centre, spread), variance=np.append(sd**2 / length, spread_variance)
            )
            spreads = np.cbrt(variances * stride / sd**2)
            signals = _in_phases(layer, np.hstack([means, spreads]), starts, length)
            yield {name: values[rows.argsort()] for name, values in signals.items()}


def _in_phases(layer: DREX, x: Floats, starts: Ints, length: int) -> dict[str, Floats]:
    """Hear summaries of ``length`` steps, with a listener for each set that does not overlap.

    ``starts`` has the row at which each row's sequence begins. The change probability is the mean
    of those listeners' latest.
    """
    position = np.arange(len(x)) - starts
    signals = {name: np.full(len(x), np.nan) for name in _SIGNALS}
    if (is_full := position >= length - 1).any():
        heard = layer.listen(x[is_full], groups=(starts + position % length)[is_full])
        for name, values in signals.items():
            values[is_full] = _of(heard, name)
    else:
        notify(
            f"a layer hears nothing, as no sequence lasts for {length:,} steps; use fewer layers"
        )
    p = recent_mean(np.nan_to_num(signals["change_probability"]), position, length)
    return signals | {"change_probability": p.clip(0, 1)}


def _of(heard: xr.Dataset, signal: str) -> Floats:
    return np.asarray(heard["joint_surprisal" if signal == "surprisal" else signal].values)

"""How many listeners and trials does a difference between two groups need?

Simulated listeners are fitted twice, with and without the difference but otherwise alike. How far
their estimates move, over how much estimates vary, is the effect size that a study would have.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import nctdtr, stdtrit

from forehear.core.errors import InputError, check_choice, check_integer, check_number
from forehear.fitting.estimate import estimate
from forehear.fitting.fits import Method
from forehear.fitting.model import Model
from forehear.fitting.parameters import Parameter
from forehear.fitting.running import Runner
from forehear.tasks.task import Task

from .simulate import answered
from .trials import to_be_fitted

_SIZES = np.arange(2, 2001)  # of each group
_SHOWN_SIZES = (5, 10, 15, 20, 30, 40, 60, 80, 120, 160, 240)
_POWERS = (0.8, 0.9)


def check_differences(
    model: Model, differences: Mapping[str, float], repeats: Sequence[int]
) -> None:
    """Refuse a difference that the model's ranges cannot hold, before any work is done."""
    free = {p.name: p for p in model.free}
    for name, difference in differences.items():
        p = free[check_choice("a parameter for power", name, free)]
        typical = np.array(p.typical or (p.low, p.high))
        ends = _shifted(p, typical, check_number(name, difference, -np.inf))
        if not (p.low <= ends[0] and ends[1] <= p.high and difference):
            raise InputError(
                f"a difference of {difference:g} must keep {name} within {p.low:g} to {p.high:g}, "
                f"and not be 0; state the first group's values with --truth {name}=LOW:HIGH"
            )
    for count in repeats:
        check_integer("repeats", count, 1, 100)


def power_table(
    task: Task,
    model: Model,
    designs: Sequence[pd.DataFrame],
    differences: Mapping[str, float],
    *,
    repeats: Sequence[int],
    count: int,
    method: Method,
    runner: Runner,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Make a row for each difference and length of the design, with the listeners that it needs."""
    # Evenly spread truths, in a random order for each parameter, lower the simulation's error.
    quantiles = (np.arange(count) + 0.5) / count
    truths = {p: rng.permutation(p.typical_at(quantiles)) for p in model.parameters}
    seeds = rng.integers(2**31, size=count)
    free = {p.name: p for p in model.free}

    def estimates(times: int, shifts: Mapping[str, float]) -> pd.DataFrame:
        parts = []
        for n in range(count):
            shifted = {p: _shifted(p, x[n], shifts.get(p.name, 0)) for p, x in truths.items()}
            values = {p.name: p.plain(x) for p, x in shifted.items()}
            design = _repeated(designs[n % len(designs)], times)
            seeded = np.random.default_rng(seeds[n])
            parts.append(answered(model, design, values, f"simulated {n + 1}", seeded))
        trials = to_be_fitted(task, pd.concat(parts, ignore_index=True), folds=2)
        fits = estimate([model], trials, replace(method, folds=2), runner)
        return pd.DataFrame([fits[model.name, f"simulated {n + 1}"].values for n in range(count)])

    rows = []
    for times in sorted(set(repeats)):
        first = estimates(times, {})
        length = times * round(np.mean([*map(len, designs)]))
        for name, difference in differences.items():
            a = free[name].evenly(first[name])
            b = free[name].evenly(estimates(times, {name: difference})[name])
            sd = np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2 + 1e-300)
            effect = np.sign(difference) * np.mean(b - a) / sd
            power = power_of(max(effect, 0), _SIZES)
            row = {"parameter": name, "difference": difference, "trials": length}
            enough = {p: min(_SIZES[power >= p], default=np.nan) for p in _POWERS}
            needs = {f"listeners_for_{100 * p:.0f}": size for p, size in enough.items()}
            curve = {f"power_with_{size}": power[size - _SIZES[0]] for size in _SHOWN_SIZES}
            rows.append({**row, "effect_size": effect, **needs, **curve})
    return pd.DataFrame(rows)


def power_of(effect_size: float, sizes: Any) -> Any:
    """Give the probability that two groups of each size differ, the right way, at the 95% level."""
    degrees = 2 * sizes - 2
    shift = np.minimum(effect_size * np.sqrt(sizes / 2), 30)
    return np.asarray(1 - np.nan_to_num(nctdtr(degrees, shift, stdtrit(degrees, 0.975))))


def _shifted(p: Parameter, values: Any, difference: float) -> Any:
    """Move values so that their mean, which on the log scale is geometric, rises by so much."""
    if p.scale == "log" and difference:
        return values * (1 + difference / p.middle)
    return values + difference


def _repeated(design: pd.DataFrame, times: int) -> pd.DataFrame:
    """Run a design several times. Any runs within it stay apart."""
    has_runs = "run" in design and pd.api.types.is_string_dtype(design.run)
    copies = [design.assign(run=design.run + f"/{n}") if has_runs else design for n in range(times)]
    return pd.concat(copies, ignore_index=True)

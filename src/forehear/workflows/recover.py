"""Can a design identify the parameters, and tell the models apart? Simulate listeners, and fit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_integer
from forehear.core.parallel import Progress, unreported
from forehear.core.report import Report
from forehear.core.rng import Seed, generator
from forehear.fitting.adaptive.tabulating import on_a_grid
from forehear.fitting.estimate import estimate
from forehear.fitting.fits import Method
from forehear.fitting.model import Model, Values
from forehear.fitting.parameters import Adjustments, Parameter
from forehear.fitting.running import Runner
from forehear.io.files import PathLike
from forehear.reports.kinds import files_of
from forehear.tasks.correlations import FEWEST_PAIRS, Correlation, correlation
from forehear.tasks.findings import best_of, table_of_fits
from forehear.tasks.tables import TrialSource

from .folder import Folder
from .gain import Comparison, shown_of_gain
from .power import check_differences, power_table
from .simulate import answered
from .sources import as_list
from .trials import TaskLike, Trials, to_be_fitted

_STRONG, _WEAK = 0.8, 0.5  # correlations between true and recovered values
_FEWEST_LISTENERS = 4
_MOST_TRIALS = 5_000_000


@dataclass(frozen=True, repr=False)
class Recovery(Report):
    """The result of `forehear.recover`.

    Attributes
    ----------
    parameters
        For each model and free parameter: the ``correlation`` of true and recovered values, with
        its 95% interval from ``r_low`` to ``r_high``; the ``coverage`` and median ``width`` of the
        listeners' 95% intervals; the ``bias`` and ``rmse`` (all of logarithms, if ``in_logs``); and
        a ``verdict``. A correlation needs ten listeners, and a truth that varies.
    simulated
        A row for each simulated listener and parameter.
    confusion
        For each true ``model``, the ``share`` of its listeners for whom each model is ``chosen``,
        with its 95% interval from ``low`` to ``high``.
    power
        For each stated difference and number of ``trials``: its ``effect_size``, the listeners that
        each group needs for 80% and for 90% power, and the power with groups of some sizes.
    gain
        For each ``design`` (adaptive, staircase or random), number of ``trials``, true model and
        parameter: the ``rmse`` and its ``standard_error``. With several models, ``chosen`` is the
        share of listeners whose true model is the most probable.
    """

    kind, main = "recovery", "parameters"
    figures = ("recovery", "confusion", "power", "gain")

    parameters: pd.DataFrame
    simulated: pd.DataFrame
    confusion: pd.DataFrame
    power: pd.DataFrame = field(default_factory=pd.DataFrame)
    gain: pd.DataFrame = field(default_factory=pd.DataFrame)

    def shown(self) -> list[pd.DataFrame | str]:
        is_few = len(self.simulated) < FEWEST_PAIRS * len(self.parameters)
        right = self.confusion[self.confusion.model == self.confusion.chosen]
        return [
            f"Too little to say: a verdict needs {FEWEST_PAIRS} or more --listeners." * is_few,
            self.parameters.drop(columns="unit", errors="ignore").dropna(axis=1, how="all"),
            "\n".join(
                f"{row.model} is chosen for {row.share:.0%} of its simulated listeners "
                f"(95% interval, {row.low:.0%} to {row.high:.0%})"
                for row in right.itertuples()
                if len(right) > 1
            ),
            self.power.filter(regex="^(?!power_with)"),
            *shown_of_gain(self.gain),
        ]


def recover(
    task: TaskLike,
    trials: TrialSource,
    output: PathLike | None = None,
    *,
    listeners: int = 50,
    truth: Mapping[str, float | Sequence[float]] | None = None,
    power: Mapping[str, float] | None = None,
    repeats: int | Sequence[int] = (1, 2, 4),
    adaptive: bool | Mapping[str, Any] = False,
    staircase: str | Mapping[str, Any] | None = None,
    n_trials: int | None = None,
    seed: Seed = 0,
    models: Any = (),
    fix: Mapping[str, float] | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    grid: Mapping[str, int] | None = None,
    method: str = "posterior",
    folds: int = 10,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = unreported,
    **options: Any,
) -> Recovery:
    """Find what a design can identify, by simulating listeners from each model and fitting them.

    Parameters
    ----------
    task, trials, output
        As for `fit`. If the table has several listeners, their trials are used in turn. Any
        responses are ignored. Each simulated listener has one value of every parameter, and is
        fitted alone.
    listeners
        How many to simulate from each model. A verdict needs ten or more.
    truth
        By a parameter's name, its true value or the (low, high) to draw it from. By default, each
        is drawn from a typical range.
    power
        By a parameter's name, a difference between two groups' means that a study should find. The
        first group has the ``truth``, and both are simulated from the first model.
    repeats
        The lengths of study for which that power is found, as numbers of runs of the design.
    adaptive
        Take the table as a pool, from which `Adaptive` chooses each listener's trials, and compare
        that with random trials from the pool. It is True, or options such as ``{"reuse": True}``.
    staircase
        The same for a `Staircase`. It is the name of the column of levels, or options such as
        ``{"column": "level_db", "down": 3}``. With both, the verdicts are on the adaptive trials.
    n_trials
        The length of such a session. By default it is 50.
    seed
        For the true values and the responses.
    models, fix, ranges, grid, method, folds, force, jobs, scheduler, progress, **options
        As for `fit`.

    Returns
    -------
    Recovery
        A verdict on each parameter, and how often each model is mistaken for another. With
        ``power``, it also says how many listeners each group needs. With ``adaptive`` or
        ``staircase``, it says what they gain over random trials.

    Examples
    --------
    >>> import forehear
    >>> melodies = forehear.stimuli.Fractal().design(rng=0)
    >>> recovery = forehear.recover("change", melodies, features="pitch_st", listeners=10)
    >>> recovery.parameters.set_index("parameter").verdict["memory"]
    'identified'
    """
    read, how = Trials.open(task, trials, options, "recover"), Method(method, folds)
    given, task, rng = task, read.task, generator(seed)
    is_chosen = bool(adaptive or staircase)
    if is_chosen and power:
        raise InputError("--power is for a fixed design; leave out --adaptive and --staircase")
    if n_trials is not None and not is_chosen:
        raise InputError("--n-trials is for --adaptive or --staircase")
    adjustments = Adjustments(fix or {}, ranges or {}, grid or {}, truth or {})
    chosen = task.chosen(read.frame, as_list(models), adjustments, "recover")
    how.check(chosen := [on_a_grid(m) if is_chosen else m.alone().adjusted() for m in chosen])
    designs = [design for _, design in read.frame.groupby("listener", sort=False)]
    most = _MOST_TRIALS // (len(chosen) * max(map(len, designs)))
    count = check_integer("listeners", listeners, _FEWEST_LISTENERS, most)
    check_differences(
        chosen[0].for_simulation(read.frame) if power else chosen[0], power or {}, as_list(repeats)
    )
    folder = None
    if output is not None:
        folder = Folder(output, Recovery.patterns(), read.inputs, force, verb="recover")
    cache = folder.cache if folder else None
    runner = Runner(jobs=jobs, scheduler=scheduler, progress=progress, cache=cache, redo=force)

    choosing: dict[str, Any] = {"adaptive": adaptive, "staircase": staircase, "n_trials": n_trials}
    comparison = is_chosen and Comparison.of(given, trials, read, chosen, options, **choosing)

    def answer(model: Model, n: int, values: Values, name: str) -> pd.DataFrame:
        if comparison:
            return comparison.answered(model, values, name, rng)
        return answered(model, designs[n % len(designs)], values, name, rng)

    sources = (model.for_simulation(read.frame) for model in chosen)
    people = (each for model in sources for each in _simulated(model, answer, count, rng))
    truths, parts = zip(*progress(people, count * len(chosen), "Simulating"), strict=True)
    frame = to_be_fitted(task, pd.concat(parts, ignore_index=True), folds)
    fits = table_of_fits(frame, chosen, estimate(chosen, frame, how, runner))
    recovery = _judged(pd.DataFrame(truths), fits, chosen)
    if comparison:
        recovery = replace(recovery, gain=comparison.table())
    if power:
        running: dict[str, Any] = {"count": count, "method": how, "runner": runner, "rng": rng}
        model = chosen[0].for_simulation(read.frame)
        table = power_table(task, model, designs, power, repeats=as_list(repeats), **running)
        recovery = replace(recovery, power=table)
    if folder:
        folder.write(files_of(recovery))
    return recovery


def _simulated(
    model: Model, answer: Callable[..., pd.DataFrame], count: int, rng: np.random.Generator
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield each listener's true values, which need not lie on the grid, and their trials."""
    truths = [(p, p.draw(count, rng)) for p in model.parameters]
    for n in range(count):
        values, name = {p.name: p.plain(x[n]) for p, x in truths}, f"simulated {model.name} {n + 1}"
        yield {"listener": name, "model": model.name, **values}, answer(model, n, values, name)


def _judged(truths: pd.DataFrame, fits: pd.DataFrame, models: Sequence[Model]) -> Recovery:
    matched = truths[["listener", "model"]].merge(fits)  # each listener under their true model
    rows, parts = [], []
    for model in models:
        for p in model.free:
            labels = {p.name: "estimate", f"{p.name}_low": "low", f"{p.name}_high": "high"}
            truth = truths[p.name].replace(np.inf, p.high)  # the nearest that a fit can come
            part = matched[["listener", "model"]].assign(parameter=p.name, true=truth)
            part = part.join(matched.filter(list(labels)).rename(columns=labels))
            parts.append(part[matched.model == model.name])
            rows.append({"model": model.name, "parameter": p.name, **_measured(p, parts[-1])})
    simulated = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    confusion = _confusion(truths.model, best_of(fits).model, [model.name for model in models])
    return Recovery(pd.DataFrame(rows), simulated, confusion)


def _measured(p: Parameter, listeners: pd.DataFrame) -> dict[str, Any]:
    """Measure how well one parameter is recovered in these simulated listeners."""
    true, recovered = p.evenly(listeners.true), p.evenly(listeners.estimate)
    r, is_precise = correlation(true, recovered), True
    row = {"in_logs": p.scale == "log", "correlation": r.r, "r_low": r.r_low, "r_high": r.r_high}
    if "low" in listeners:
        width = float(np.median(p.evenly(listeners.high) - p.evenly(listeners.low)))
        covered = listeners.true.between(listeners.low, listeners.high)
        row |= {"coverage": covered.mean(), "width": width}
        # Estimates can follow the truth, and still leave any one listener's value in doubt.
        is_precise = width < min(p.width / 2, np.ptp(true))
    return row | {
        "bias": np.mean(recovered - true),
        "rmse": np.sqrt(np.mean((recovered - true) ** 2)),
        "verdict": _verdict(r, len(true), is_precise) if np.ptp(true) else "not varied",
        "unit": p.unit,
    }


def _verdict(r: Correlation, listeners: int, is_precise: bool) -> str:
    """The correlation names the verdict, but only if the intervals bear that out."""
    if listeners < FEWEST_PAIRS:
        return "too little to say"
    if r.r >= _STRONG and r.r_low >= _WEAK and is_precise:
        return "identified"
    if r.r >= _WEAK and r.r_low > 0:
        return "weakly identified"
    # A correlation of NaN means that every listener was given the same estimate.
    return "too little to say" if r.r >= _WEAK or r.r_high >= _STRONG else "not identified"


def _confusion(
    true: "pd.Series[str]", chosen: "pd.Series[str]", names: Sequence[str]
) -> pd.DataFrame:
    from scipy.stats import binomtest  # here, as it is slow to import

    rows = []
    for model, rival in product(names, repeat=2):
        is_chosen = chosen[true == model] == rival
        test = binomtest(int(is_chosen.sum()), len(is_chosen))
        rows.append((model, rival, test.statistic, *test.proportion_ci(method="wilson")))
    return pd.DataFrame(rows, columns=["model", "chosen", "share", "low", "high"])

"""Fitting listeners to their responses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from forehear.core.errors import InputError
from forehear.core.methods import departures
from forehear.core.parallel import Progress, unreported
from forehear.core.prose import assignments, counted, series, written
from forehear.core.text import legible
from forehear.fitting.estimate import estimate
from forehear.fitting.fits import Method
from forehear.fitting.folds import people_in
from forehear.fitting.parameters import Adjustments
from forehear.fitting.running import Runner
from forehear.io.files import PathLike
from forehear.reports.kinds import files_of
from forehear.tasks.findings import Fitted
from forehear.tasks.methods import methods_of
from forehear.tasks.tables import TrialSource

from .folder import Folder
from .groups import Grouping
from .sources import as_list
from .trials import TaskLike, Trials, to_be_fitted

_MOST_FILES = 20  # that the report names


def fit(
    task: TaskLike,
    trials: TrialSource,
    output: PathLike | None = None,
    *,
    models: Any = (),
    fix: Mapping[str, float] | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    grid: Mapping[str, int] | None = None,
    method: str = "posterior",
    folds: int = 10,
    map: Sequence[str] = (),
    by: str | Sequence[str] = (),
    population: bool = False,
    compare: str | None = None,
    check: str | Sequence[str] = (),
    draws: bool = False,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = unreported,
    **options: Any,
) -> Any:
    """Fit each listener by the likelihood of their responses, trial by trial.

    Parameters
    ----------
    task
        "change", "contraction", "octave", "precision", "psychometric", "ratings", "shepard" or
        "two-notes"; a `Task` that you wrote; or a model from `forehear.model`, or a list of them.
    trials
        A table, several, a folder of them, or a DataFrame.
    output
        A folder for the report, the tables, the figures and the listeners. A fit that was
        interrupted resumes there.
    models
        Those to compare, as names or objects, or "all". "D2:noise=0" is D2 with its noise fixed.
        A listener given as an object keeps the settings that are not fitted.
    fix, ranges, grid
        By a parameter's name: its value, its (low, high), or its number of cells.
    method
        "posterior" for its mean and interval, "likelihood" for the peak, or one that the task adds.
        "psychometric", "precision" and a model that you wrote also take "laplace", the Laplace
        approximation. That is used anyway for a model with many or shared parameters.
    folds
        How many parts the trials are held out in.
    map
        Two parameters to map the likelihood over.
    by
        Columns, such as a condition, for whose every value each listener is fitted apart. The
        task "contraction" takes only columns that have one value for each listener.
    population
        Fit the listeners together, with partial pooling, and report each parameter's mean and SD.
    compare
        A column whose groups, or conditions, are compared in such a population. "folder" stands for
        the folder that each table is in.
    check
        Columns by which to set the responses beside replicates from the posterior.
    draws
        Keep the posterior draws and pointwise log-likelihoods, as the last three options do.
    jobs, scheduler
        How many cores to use (all), or the address of a Dask scheduler to use instead.
    force
        Replace files that are in the way, and reuse no finished fit.
    progress
        A function that wraps the work as it is done, to show progress.
    **options
        The task's options and its models' settings, which ``forehear fit TASK --help`` lists, and
        these for the tables. ``columns`` maps our names to the table's; a ``listener`` of "" makes
        each table one listener's. ``where`` keeps rows, as in "COLUMN=A,B" or "COLUMN!=A".
        ``row_before`` names columns whose value for a trial is on the row before it. ``yes``,
        ``no`` and ``missed`` are the codes of responses. ``decimal``, ``sheet`` and ``encoding``
        are as for `expect`.

    Returns
    -------
    Fits, or for the task "contraction", Contractions
        Its ``scores`` compare the models with a baseline that does not hear the stimuli. Trust the
        estimates only if a model ``beats_baseline``. The options for groups fill its tables
        ``population``, ``comparison`` and ``checks``, and its ``posterior``.

    References
    ----------
    For "change", Skerritt-Davis (2020), chapter 3. For "octave", "shepard" and "contraction", Adam
    (2018), section 3.6 and chapters 4 and 5.

    Examples
    --------
    >>> import forehear
    >>> melodies = forehear.stimuli.Fractal().design(rng=0)
    >>> trials = forehear.simulate("change", melodies, features="pitch_st", memory=30, seed=0)
    >>> scores = forehear.fit("change", trials, features="pitch_st").scores
    >>> scores.model[scores.beats_baseline].tolist()
    ['D2']
    """
    by, check = as_list(by), as_list(check)
    read = Trials.open(task, trials, options, "fit", labels=[*by, *check, *filter(None, [compare])])
    task, grouping = read.task, Grouping.of(read, by, compare)
    how = Method(method, folds, as_list(map), population or bool(compare), draws or bool(check))
    frame = to_be_fitted(task, grouping.trials, folds)
    checked = [read.column(name, frame) for name in check]
    if how.population:
        grouping.check_sizes(frame)
    if how.map and grouping.within:
        raise InputError("a map is of one fit for each listener; choose a condition with --where")
    adjustments = Adjustments(fix or {}, ranges or {}, grid or {})
    how.check(chosen := task.chosen(frame, as_list(models), adjustments, "fit"))
    folder = None
    if output is not None:
        folder = Folder(output, task.result.patterns(), read.inputs, force, verb="fit")
    cache = folder.cache if folder else None
    runner = Runner(jobs=jobs, scheduler=scheduler, progress=progress, cache=cache, redo=force)
    fitted = Fitted(
        task=task.name,
        trials=frame,
        labels=read.labels(frame),
        everyone=grouping.trials,
        response=read.response,
        models=[m.together() if how.population and not how.uses_grid(m) else m for m in chosen],
        method=how,
        fits=estimate(chosen, frame, how, runner),
        runner=runner,
    )
    report = grouping.completed(task.report(fitted), fitted, checked)
    selected = [*_selection(read, fitted), *grouping.described()]
    methods = methods_of(task, fitted, report, selected=selected, facts=_facts(read))
    report = replace(report, methods=methods)
    if folder:
        folder.write(files_of(report))
    return report


def _selection(read: Trials, fitted: Fitted) -> Iterator[str]:
    """Say which rows and which listeners were left out."""
    if where := read.tables[0].options.where:
        yield f"Only the rows with {series(where)} were used."
    named = len({name for table in read.tables for name in table.listeners()})
    answered, used = (people_in(x).nunique() for x in (fitted.everyone, fitted.trials))
    if count := named - answered:
        yield f"We left out {counted(count, 'further listener')} with fewer than two responses."
    if count := answered - used:
        yield f"The task's criteria excluded {counted(count, 'further listener')}."


def _facts(read: Trials) -> dict[str, str]:
    options = departures(read.task, ["given", "stimuli", "settings"])
    options |= {name: written(value) for name, value in read.task.settings.items()}
    options |= departures(read.tables[0].options)
    return {
        "Task": read.task.name,
        "Tables": series((legible(file.name) for file in read.files), most=_MOST_FILES),
        "Options": legible("; ".join(assignments(options))),
    }

"""Fitting listeners to their responses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from forehear.core.parallel import Progress, unreported
from forehear.fitting import Adjustments, Method
from forehear.io.files import PathLike
from forehear.reports import fits as plots
from forehear.tasks import Contraction, TrialSource
from forehear.workflows.sources import as_list

from .findings import Fits
from .folder import Content, Folder, listener_files
from .running import Runner
from .session import Session, refuse_grid_options

_TABLES = (
    "listeners",
    "fits",
    "scores",
    "predictions",
    "relations",
    "reaction_times",
    "maps",
    "priors",
)
_FIGURES = ("predictions", "scores", "relations", "reaction_times", "maps")


def fit(
    task: str,
    trials: TrialSource,
    output: PathLike | None = None,
    *,
    models: str | Sequence[str] = (),
    fix: Mapping[str, float] | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    grid: Mapping[str, int] | None = None,
    method: str = "posterior",
    folds: int = 10,
    map: Sequence[str] = (),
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
        "change", "contraction", "octave", "shepard" or "two-notes".
    trials
        A table, several, a folder of them, or a DataFrame.
    output
        A folder for the tables, figures and listeners. A fit that was interrupted resumes there.
        Files that no fit of these trials wrote are replaced only with ``force``, which also starts
        afresh.
    models
        The names of those to compare, or "all". "D2:noise=0" is D2 with its noise fixed.
    fix, ranges, grid
        By a parameter's name: its value, its (low, high), or its number of cells.
    method
        "posterior" for its mean and interval, "likelihood" for the peak, or one of the task's own.
    folds
        How many parts the trials are held out in.
    map
        Two parameters to map the likelihood over.
    jobs, scheduler
        How many cores to use (all), or the address of a Dask scheduler to use instead.
    columns
        For any of our columns, the table's name for it. A ``listener`` of "" makes each table one
        listener's.
    where, row_before
        Rows to keep, each as "COLUMN=VALUE,..." or "COLUMN!=VALUE,..."; and columns whose value
        for a trial is on the row before it.
    yes, no, missed
        The codes of response 1, of response 0 and of no response.
    stimuli
        The folder that the column ``stimulus`` is relative to, if it is not the table's.
    decimal, sheet, encoding
        As for `expect`.
    options
        The task's; see `forehear.tasks.Change` and `forehear.tasks.Contraction`.

    Returns
    -------
    Fits, or for the task "contraction", Contractions
        Its ``scores`` compare the models with a baseline that does not hear the stimuli. Trust the
        estimates only if a model ``beats_baseline``.

    Examples
    --------
    >>> import forehear
    >>> melodies = forehear.stimuli.Fractal().design(rng=0)
    >>> trials = forehear.simulate("change", melodies, features="pitch_st", memory=30, seed=0)
    >>> scores = forehear.fit("change", trials, features="pitch_st").scores
    >>> scores.model[scores.beats_baseline].tolist()
    ['D2']
    """
    session = Session.open(task, trials, options, responses=True)
    adjustments = Adjustments(fix or {}, ranges or {}, grid or {})
    runner = Runner(jobs=jobs, scheduler=scheduler, progress=progress, redo=force)
    if isinstance(session.task, Contraction):
        from .contraction import fit as pooled  # here, as scikit-learn is slow to import

        refuse_grid_options(grid=grid, map=map, method=method != "posterior")
        named = pooled.models_named(as_list(models), session.task, adjustments)
        folder = _folder(output, pooled.FILES, session, force)
        together = pooled.fit_contraction(session, named, folds, runner)
        if folder:
            folder.write(together.contents())
        return together
    chosen = session.grid_task.models(session.trials, as_list(models), adjustments)
    how = Method(method, folds, tuple(as_list(map)))
    how.check(chosen)
    names = [*(f"{name}.csv" for name in _TABLES), *(f"{name}.png" for name in _FIGURES)]
    folder = _folder(output, [*names, "listeners/*.json"], session, force)
    runner = replace(runner, cache=folder.path / ".forehear" / "fits" if folder else None)
    found = Fits.of(session, chosen, how, runner.fit(session.trials, chosen, how))
    if folder:
        folder.write(_contents(found))
    return found


def _folder(
    output: PathLike | None, patterns: Sequence[str], session: Session, force: bool
) -> Folder | None:
    return None if output is None else Folder(output, patterns, session.inputs, force, verb="fit")


def _contents(found: Fits) -> dict[str, Content]:
    tables = {name: table for name in _TABLES if len(table := getattr(found, name))}
    figures = {
        "predictions": partial(plots.plot_predictions, found.predictions),
        "scores": partial(plots.plot_scores, found.scores),
        "relations": partial(plots.plot_relations, found.relations, found.fits),
        "reaction_times": partial(plots.plot_reaction_times, found.predictions),
        "maps": partial(plots.plot_maps, found.maps, found.fits),
    }
    if found.fits.model.nunique() == 1:
        del tables["fits"], figures["scores"]
    return {
        **{f"{name}.csv": table for name, table in tables.items()},
        **listener_files(found.saved),
        **{f"{name}.png": draw for name, draw in figures.items() if name in tables},
    }

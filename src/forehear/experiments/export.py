"""Stored responses as tables."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from forehear.core.errors import InputError, check_choice, listing
from forehear.core.report import Report
from forehear.io.files import PathLike
from forehear.io.outputs import NamedOutputs
from forehear.io.results import read_record
from forehear.io.tables import SEPARATORS, table_text
from forehear.tasks.tables import TableOptions, open_tables

from .description import DATABASE, DESIGN, PUBLIC, Chosen, Description
from .scores import MEMORY_SCORES, correlation, scores_of
from .selector import Selector
from .store import History, read_all

logger = logging.getLogger("forehear")

_NOT_COMPARABLE = (
    "each person had other trials, chosen for them, so their scores cannot be compared; "
    "correlate the parameters from fit instead"
)


@dataclass(frozen=True, repr=False)
class Responses(Report):
    """The result of `forehear.responses`.

    Attributes
    ----------
    task
        The name of the experiment's task.
    trials
        A row for each trial, as `fit` takes them.
    runs
        A row for everyone who consented.
    scores, correlation
        Each participant's score, and its correlation with change detection. They are empty where
        they do not apply. For chosen trials, the scores are the estimates of the rule that chose.
    relative_to
        The folder from which the paths of the stimuli start.
    """

    kind, main = "responses", "trials"

    task: str
    trials: pd.DataFrame
    runs: pd.DataFrame
    scores: pd.DataFrame
    correlation: pd.DataFrame
    relative_to: Path

    @classmethod
    def restored(cls, folder: Path, fields: dict[str, Any]) -> Self:
        return cls(
            read_record(folder / "task.json")["task"], **fields, relative_to=folder.resolve()
        )

    def for_folder(self, folder: Path) -> Self:
        if not len(self.trials):
            return self
        paths = (
            os.path.relpath(self.relative_to / p, folder.resolve()) for p in self.trials.stimulus
        )
        trials = self.trials.assign(stimulus=[Path(path).as_posix() for path in paths])
        return replace(self, trials=trials, relative_to=folder.resolve())

    def shown(self) -> list[pd.DataFrame | str]:
        brief = "^(run|participant|status|failed|(?!answer_|link_).*_trials)$"
        return [self.runs.filter(regex=brief), self.scores, self.correlation]

    def files(self, output: PathLike) -> dict[Path, pd.DataFrame]:
        """Name a file beside ``output`` for each table."""
        path = Path(output)
        beside = {"runs": self.runs, "scores": self.scores, "correlation": self.correlation}
        named = {path.with_stem(f"{path.stem}_{name}"): table for name, table in beside.items()}
        return {path: self.trials, **named}


def responses(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    all_runs: bool = False,
    phase: str = "test",
    change: PathLike | None = None,
    force: bool = False,
) -> Responses:
    """Read what participants have answered so far. The server may still be running.

    Parameters
    ----------
    folder
        The experiment's folder, or a copy of its database.
    output
        A .csv or .tsv file for the trials. The other tables are written beside it.
    all_runs
        Keep unfinished and repeated runs. By default, each participant's first finished run counts.
    phase
        "test", "training" or "headphones".
    change
        For a memory task: the same people's experiment of the task "change", or its table of
        trials, to correlate the scores with.
    force
        Replace files that are not unedited tables of an earlier export.

    Returns
    -------
    Responses
        Its ``trials`` are what `fit` takes. It also has the ``runs`` and any ``scores``.

    Examples
    --------
    After ``forehear serve study``, this writes the trials for `fit`. Here no one has taken part.

    >>> try:
    ...     responses("study", "trials.csv")
    ... except InputError:
    ...     print("There is nothing to read yet.")
    There is nothing to read yet.
    """
    if output is not None and Path(output).suffix.lower() not in SEPARATORS:
        raise InputError(f"{output}: responses are written as .csv or .tsv")
    database = _database(Path(folder))
    description, histories = read_all(database)
    if not histories:
        raise InputError(f"{folder}: no one has taken part yet")
    check_choice("phase", phase, [each.name for each in description.phases])
    names = _listeners(histories, all_runs)
    public = Path(os.path.relpath(database.parent / PUBLIC, Path(output or "here").parent))
    kept = {names[each.run.number]: each for each in histories if each.run.number in names}
    chosen = description.phase(phase).chosen
    selector = _selector(database.parent, chosen) if chosen else None
    trials = pd.DataFrame(
        row
        for listener, history in kept.items()
        for row in _trial_rows(history, listener, phase, public, selector)
    )
    runs = pd.DataFrame(_run_row(each, names.get(each.run.number)) for each in histories)
    _note_odd_runs(folder, runs)
    _note_failures(folder, histories, names)
    is_scored = len(trials) and phase == "test" and not chosen
    scores = scores_of(description.task, trials) if is_scored else pd.DataFrame()
    if selector:
        scores = _estimates(selector, kept)
    related = pd.DataFrame()
    if change is not None:
        scores = _with_change(description, scores, Path(change), all_runs)
        related = correlation(scores, MEMORY_SCORES[description.task])
    answered = Responses(
        description.task, trials, runs, scores, related, Path(output or "here").parent.resolve()
    )
    if output is not None:
        if not len(trials):
            remedy = "" if all_runs else "; --all-runs takes unfinished runs too"
            raise InputError(f"{folder}: there are no trials of the {phase} to write{remedy}")
        if Path(output).resolve().is_relative_to((database.parent / PUBLIC).resolve()):
            raise InputError(
                f"{output}: participants can fetch what is there; choose another place"
            )
        inputs = [database, database.with_name(DESIGN), *filter(None, [change])]
        _write(answered.files(output), inputs, force)
        if chosen and chosen.follow == "correct":
            logger.warning("to fit the rate of right answers, give fit --column response=correct")
    return answered


def _database(given: Path) -> Path:
    if given.is_file():
        return given
    if given.name == DATABASE:  # which is made when the experiment is first served
        given = given.parent
    if not (given / DATABASE).is_file():
        Description.read(given)
        raise InputError(f"{given}: no one has taken part yet; start it with `forehear serve`")
    return given / DATABASE


def _selector(folder: Path, chosen: Chosen) -> Selector | None:
    """Read the rule. A copy of the database has none beside it, and still gives every trial."""
    try:
        return Selector.read(folder, chosen)
    except InputError as error:
        logger.warning("there are no estimates or reversals, since %s", error)
        return None


def _estimates(selector: Selector, histories: Mapping[str, History]) -> pd.DataFrame:
    rows = (
        {"listener": listener} | selector.scores(trials)
        for listener, history in histories.items()
        if (trials := history.of_phase("test"))
    )
    return pd.DataFrame(rows).replace(float("inf"), float("nan"))  # an SD from too few reversals


def _listeners(histories: Sequence[History], all_runs: bool) -> dict[int, str]:
    """Name the runs that count. An id goes to its first run that was finished."""
    runs = [history.run for history in histories]
    names, taken = {}, set()
    for run in sorted(runs, key=lambda run: run.status != "finished"):
        if run.participant not in taken and (all_runs or run.status == "finished"):
            names[run.number] = run.participant
            taken.add(run.participant)
    for run in runs if all_runs else []:
        name = run.participant
        while run.number not in names and name in taken:
            name += f" (run {run.number})"
        taken.add(names.setdefault(run.number, name))
    return names


def _note_odd_runs(folder: PathLike, runs: pd.DataFrame) -> None:
    reasons = runs.status[runs.listener.isna()].replace("finished", "repeated")
    if len(reasons):
        counts = listing(f"{count} {reason}" for reason, count in Counter(reasons).items())
        logger.warning("%s: left out runs: %s; --all-runs keeps them", folder, counts)
    if len(again := runs.participant[runs.participant.duplicated()].unique()):
        names = listing(again)
        logger.warning("%s: started more than once, so perhaps practised: %s", folder, names)


def _note_failures(
    folder: PathLike, histories: Sequence[History], names: Mapping[int, str]
) -> None:
    kept = [history.run for history in histories if history.run.number in names]
    for phase, called in (("headphones", "the headphone check"), ("training", "training")):
        if who := [names[run.number] for run in kept if phase in run.failed]:
            logger.warning("%s: failed %s, but kept: %s", folder, called, ", ".join(who))


def _trial_rows(
    history: History, listener: str, phase: str, public: Path, selector: Selector | None
) -> list[dict[str, Any]]:
    rows, trials = [], history.of_phase(phase)
    reversals = selector.reversals(trials) if selector else None
    for n, answered in enumerate(trials):
        trial, answer = dict(answered.trial), answered.answer
        trial["design_trial"] = trial.pop("trial")
        trial["stimulus"] = (public / trial["stimulus"]).as_posix()
        place = {"trial": n + 1, "block": answered.phase.block_at(n)[0] + 1}
        place["block"] = place["block"] if (named := trial.pop("block", None)) is None else named
        lead = {"listener": listener, "run": history.run.number, **place}
        if chosen := answered.phase.chosen:
            lead["chosen_by"] = chosen.by
            lead |= {} if reversals is None else {"reversal": int(n in reversals)}
        how = answer.model_dump(include={"pause_s", "hearings", "device", "latency_s"})
        for row in answered.phase.question.rows(trial, answer):
            rows.append(lead | row | how | {"stored": answered.stored})
    return rows


def _run_row(history: History, listener: str | None) -> dict[str, Any]:
    run = history.run
    row = {"listener": listener, "run": run.number, "participant": run.participant}
    row |= {"status": run.status, "started": history.started}
    row["last_trial"] = history.trials[-1].stored if history.trials else None
    for phase in run.description.phases:
        row[f"{phase.name}_trials"] = len(run.marks[phase.name])
        if phase.rule:
            row[f"{phase.name}_passed"] = int(run.passed(phase))
    if any(phase.rule for phase in run.description.phases):
        row["failed"] = " ".join(run.failed)
    row |= {f"answer_{name}": text for name, text in history.answers.items()}
    return row | {f"link_{name}": text for name, text in history.link.items()}


def _with_change(
    description: Description, scores: pd.DataFrame, source: Path, all_runs: bool
) -> pd.DataFrame:
    if description.task not in MEMORY_SCORES:
        raise InputError(f"--change is for n-back and precision; this is {description.task}")
    if description.phase("test").chosen:
        raise InputError(_NOT_COMPARABLE)
    if not len(scores):
        raise InputError("there are no scores to correlate; they come from finished tests")
    if source.is_dir() or source.suffix == Path(DATABASE).suffix:
        other = responses(source, all_runs=all_runs)
        if "chosen_by" in other.trials:
            raise InputError(f"{source}: {_NOT_COMPARABLE}")
        if other.task != "change" or not len(other.scores):
            raise InputError(f"{source} has no finished run of the task change")
        theirs = other.scores
    else:
        (trials,) = open_tables(source, TableOptions(), ["change"])
        with trials.named():
            if trials.has("chosen_by"):
                raise InputError(_NOT_COMPARABLE)
            columns = trials.listeners(), trials.truths("change"), trials.responses()
        table = pd.DataFrame(dict(zip(("listener", "change", "response"), columns, strict=True)))
        theirs = scores_of("change", table.dropna())
    scores = scores.assign(change_d_prime=scores.listener.map(theirs.set_index("listener").d_prime))
    if alone := sorted({*scores.listener} ^ {*theirs.listener}):
        logger.warning("in only one of the two experiments: %s", listing(alone))
    return scores


def _write(tables: Mapping[Path, pd.DataFrame], inputs: Sequence[PathLike], force: bool) -> None:
    """Replace an earlier export, and remove any table of it that no longer applies."""
    texts = {
        path: table_text(table, separator=SEPARATORS[path.suffix.lower()])
        for path, table in tables.items()
        if len(table)
    }
    # The work is done, so the files are checked as they are written, against the new bytes.
    NamedOutputs([], verb="responses", inputs=inputs, force=force).write(texts, obsolete=tables)

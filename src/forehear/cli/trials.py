"""``forehear fit``, ``simulate`` and ``recover``: each has a command for each task."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from forehear.core.errors import InputError

from . import change, chords, contraction, octave
from .console import print_table, printable, progress_bar, say
from .options import (
    Columns,
    Decimal,
    Encoding,
    Force,
    Group,
    Jobs,
    Scheduler,
    Sheet,
    TaskCommand,
    Text,
    Texts,
    assignments,
    command_with,
    examples,
    given,
    option,
)

_TABLE, _FIT, _OUT = "The table", "The fit", "Output"
_MOST_ROWS = 40

Tables = Annotated[list[Path], typer.Argument(help="Tables, or folders of them.", metavar="TRIALS")]
Folder = Annotated[
    Path | None, option(_OUT, "A folder for tables and figures.", "--output", "-o", metavar="DIR")
]


def _table(
    column: Columns = None,
    where: Annotated[
        Texts, option(_TABLE, "Keep these rows. Also != and A,B,C.", metavar="COLUMN=VALUE...")
    ] = None,
    row_before: Annotated[
        Texts, option(_TABLE, "Take its value from the row before each trial.", metavar="COLUMN")
    ] = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> dict[str, Any]:
    columns = assignments("--column", column)
    return given(
        columns=columns,
        where=where,
        row_before=row_before,
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
    )


def _responses(
    yes: Annotated[
        Texts, option(_TABLE, "Response 1 (1, true, yes, y).", metavar="CODE...")
    ] = None,
    no: Annotated[Texts, option(_TABLE, "Response 0 (0, false, no, n).", metavar="CODE...")] = None,
    missed: Annotated[
        Texts, option(_TABLE, "No response, besides an empty cell.", metavar="CODE...")
    ] = None,
) -> dict[str, Any]:
    return given(yes=yes, no=no, missed=missed)


def _search(
    models: Annotated[
        Texts,
        option(_FIT, "Those to compare, or all. NAME:noise=0 fixes a value.", metavar="NAME,..."),
    ] = None,
    fix: Annotated[Texts, option(_FIT, "Fix a parameter.", metavar="NAME=VALUE...")] = None,
    ranges: Annotated[
        Texts, option(_FIT, "A parameter's range.", "--range", metavar="NAME=LOW:HIGH...")
    ] = None,
    grid: Annotated[Texts, option(_FIT, "A parameter's cells.", metavar="NAME=N...")] = None,
    method: Annotated[
        Text, option(_FIT, "posterior (the default), likelihood, rates or hinge.", metavar="NAME")
    ] = None,
    folds: Annotated[
        int | None, option(_FIT, "Parts to hold out in turn (10).", metavar="N")
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> dict[str, Any]:
    return given(
        models=models,
        fix=_numbers("--fix", fix),
        ranges=_numbers("--range", ranges),
        grid=_numbers("--grid", grid),
        method=method,
        folds=folds,
        force=force,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress_bar,
    )


def _fit(
    task: str,
    options: dict[str, Any],
    trials: Tables,
    output: Folder = None,
    mapped: Annotated[
        tuple[str, str] | None,
        option(_FIT, "Map the likelihood over two parameters.", "--map", metavar="X Y"),
    ] = None,
) -> None:
    import forehear

    found = forehear.fit(task, trials, output, map=mapped or (), **options)
    _show(*found.shown())
    if output:
        say(f"wrote {output / 'listeners.csv'} and the rest")


def _simulate(
    task: str,
    options: dict[str, Any],
    trials: Tables,
    output: Annotated[
        Text, option(_OUT, "A .csv or .tsv file. Default: stdout.", "--output", "-o", metavar="OUT")
    ] = None,
    model: Annotated[
        Path | None, option(_OUT, "A saved listener, which options override.", metavar="FILE.json")
    ] = None,
    seed: Annotated[int | None, option(_OUT, "For the responses.", metavar="N")] = None,
    force: Force = False,
) -> None:
    import forehear

    file = None if output == "-" else output
    table = forehear.simulate(task, trials, file, model=model, seed=seed, force=force, **options)
    if file is None:
        print_table(table)


def _recover(
    task: str,
    options: dict[str, Any],
    trials: Tables,
    output: Folder = None,
    listeners: Annotated[int, option(_FIT, "To simulate from each model (50).", metavar="N")] = 50,
    truth: Annotated[
        Texts, option(_FIT, "Their values, or ranges to draw from.", metavar="NAME=LOW:HIGH...")
    ] = None,
    seed: Annotated[int, option(_OUT, "For the simulated listeners (0).", metavar="N")] = 0,
) -> None:
    import forehear

    true = _numbers("--truth", truth)
    found = forehear.recover(
        task, trials, output, listeners=listeners, truth=true, seed=seed, **options
    )
    _show(*found.shown())


def _numbers(name: str, words: Texts) -> dict[str, Any]:
    """NAME=VALUE or NAME=LOW:HIGH, for each."""
    found = {}
    for parameter, text in assignments(name, words).items():
        try:
            values = [float(end) for end in text.replace("unlimited", "inf").split(":")]
        except ValueError:
            raise InputError(
                f"{name} {parameter} takes a number, or LOW:HIGH; got {text}"
            ) from None
        found[parameter] = values if len(values) > 1 else values[0]
    return found


def _show(*parts: Any) -> None:
    """Print each sentence or table that is not empty."""
    style: dict[str, Any] = {"float_format": "{:.3g}".format, "na_rep": "", "max_rows": _MOST_ROWS}
    for part in filter(len, parts):
        text = part if isinstance(part, str) else part.to_string(index=False, **style)
        print(printable(text), end="\n\n")


def _verb(
    summary: str, run: Callable[..., None], example: str, common: list[Group], **own: list[Group]
) -> typer.Typer:
    """Its ``example`` has a place for a task, with the table and options that the task needs."""
    uses = {name: example.format(f"{name.replace('_', '-')} trials.csv") for name in own}
    uses["change"] = example.format("change trials.csv --feature pitch_st")
    verb = typer.Typer(
        help=summary,
        epilog=examples(*uses.values()),
        no_args_is_help=True,
        subcommand_metavar="TASK ...",
    )
    for name, groups in own.items():
        task = name.replace("_", "-")
        command = command_with(partial(run, task), [*groups, *common])
        verb.command(
            task,
            cls=TaskCommand,
            help=_TASKS[name],
            epilog=examples(uses[name]),
            no_args_is_help=True,
        )(command)
    return verb


_TASKS = {
    "change": change.ABOUT,
    "contraction": contraction.ABOUT,
    "octave": octave.ABOUT,
    "shepard": chords.SHEPARD,
    "two_notes": chords.TWO_NOTES,
}
VERBS = {
    "fit": _verb(
        "Fit listeners to their responses, and compare models.",
        _fit,
        "fit {} -o fit/",
        [_table, _responses, _search],
        change=[change.hearing, change.design, change.timing],
        contraction=[contraction.prior, contraction.analysis],
        octave=[],
        shepard=[chords.settings, chords.fit_track],
        two_notes=[chords.settings],
    ),
    "simulate": _verb(
        "Add a simulated listener's responses to a table of trials.",
        _simulate,
        "simulate {} --seed 1 -o simulated.csv",
        [_table],
        change=[change.hearing, change.listener, change.integration],
        contraction=[contraction.prior, contraction.observer],
        octave=[octave.listener],
        shepard=[chords.tracker, chords.settings],
        two_notes=[chords.processor, chords.settings],
    ),
    "recover": _verb(
        "Find whether a design can identify the parameters, and tell the models apart.",
        _recover,
        "recover {} --listeners 20",
        [_table, _search],
        change=[change.hearing, change.design],
        contraction=[contraction.prior],
        octave=[],
        shepard=[chords.settings, chords.fit_track],
        two_notes=[chords.settings],
    ),
}

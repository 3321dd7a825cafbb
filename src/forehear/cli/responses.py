"""``forehear responses``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .console import printable, say
from .options import examples

if TYPE_CHECKING:
    from pandas import DataFrame

EXAMPLES = examples(
    "responses study/",
    "responses study/ -o trials.csv",
    "responses n-back/ --change study/ -o n-back.csv",
)
_OUTPUT = "A .csv or .tsv of trials, with the other tables beside it. Without it, a summary."
_CHANGE = "For a memory task: the experiment, or table of trials, of change detection."
_PHASES = "Or training, or headphones."


def responses(
    folder: Annotated[Path, typer.Argument(help="The experiment, or its database.", metavar="DIR")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help=_OUTPUT, metavar="FILE")
    ] = None,
    all_runs: Annotated[
        bool, typer.Option("--all-runs", help="Keep unfinished and repeated runs too.", metavar=" ")
    ] = False,
    phase: Annotated[str, typer.Option(help=_PHASES, metavar="NAME")] = "test",
    change: Annotated[Path | None, typer.Option(help=_CHANGE, metavar="DIR|TABLE")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files that hold something else.", metavar=" ")
    ] = False,
) -> None:
    """Write what participants answered, as the table that fit takes."""
    from forehear.experiments.export import responses

    found = responses(folder, output, all_runs=all_runs, phase=phase, change=change, force=force)
    if output is None:
        runs = found.runs.filter(
            regex="^(run|participant|status|failed|(?!answer_|link_).*_trials)$"
        )
        print("\n\n".join(_shown(t) for t in (runs, found.scores, found.correlation) if len(t)))
        return
    if len(found.correlation):
        print(_shown(found.correlation))
    files = ", ".join(str(path) for path, table in found.files(output).items() if len(table))
    listeners = found.trials.listener.nunique()
    say(f"wrote {len(found.trials)} row(s) from {listeners} listener(s): {files}")


def _shown(table: "DataFrame") -> str:
    return printable(table.to_string(index=False, float_format="{:.3g}".format, na_rep=""))

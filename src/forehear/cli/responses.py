"""``forehear responses``."""

from pathlib import Path
from typing import Annotated

import typer

from .console import printable, say
from .options import examples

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

    answered = responses(folder, output, all_runs=all_runs, phase=phase, change=change, force=force)
    for table in answered.shown() if output is None else [answered.correlation]:
        if not isinstance(table, str) and len(table):  # every row is shown, unlike in a summary
            text = table.to_string(index=False, float_format="{:.3g}".format, na_rep="")
            print(printable(text), end="\n\n")
    if output is not None:
        files = ", ".join(str(path) for path, table in answered.files(output).items() if len(table))
        listeners = answered.trials.listener.nunique()
        say(f"wrote {len(answered.trials)} row(s) from {listeners} listener(s): {files}")

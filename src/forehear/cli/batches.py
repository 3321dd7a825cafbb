"""For verbs that take one input and some output files, or many inputs and a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from forehear.core.errors import InputError
from forehear.io.files import names_a_folder

from .console import printable, say
from .options import Texts

if TYPE_CHECKING:
    from forehear.workflows.batch import Outcomes


def is_single(inputs: Sequence[Path], outputs: Sequence[str], formats: Texts) -> bool:
    """If not, there is at most one output, and it is a folder."""
    if len(inputs) == 1 and not inputs[0].is_dir() and not any(map(names_a_folder, outputs)):
        if formats:
            raise InputError("--format is for a folder of outputs; here, -o's extension chooses")
        return True
    if len(outputs) > 1 or not all(map(names_a_folder, outputs)):
        raise InputError(
            "each input gets files of its own, so give one folder: -o DIR/ --format csv"
        )
    return False


def report(outcomes: "Outcomes") -> None:
    from forehear import summary

    for outcome in outcomes:
        for notice in outcome.notices:
            say(f"note: {outcome.source}: {notice}")
        if outcome.result is not None:
            print(printable(summary(outcome.result)), end="\n\n")
    errors = [outcome.error for outcome in outcomes if outcome.error]
    for error in errors:
        say(f"error: {error}")
    say(outcomes.tally())
    if errors:
        raise typer.Exit(1)

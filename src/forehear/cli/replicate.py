"""``forehear replicate``"""

from pathlib import Path
from typing import Annotated

import typer

from forehear.core.errors import InputError

from .console import progress_bar, say
from .options import Force, examples

EXAMPLES = examples("replicate roving -o results/", "replicate --all -o results/")


def replicate(
    names: Annotated[list[str] | None, typer.Argument(help="Studies.", metavar="NAME")] = None,
    every: Annotated[bool, typer.Option("--all", help="Run every study.", metavar=" ")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for figures and numbers.", metavar="DIR"),
    ] = None,
    seed: Annotated[int, typer.Option(help="For the stimuli.", metavar="N")] = 0,
    force: Force = False,
) -> None:
    """Rerun published results, and say which claims hold. Alone, it lists the studies."""
    from forehear.studies import NAMES, running

    if (names and every) or (output and not (names or every)):
        raise InputError("give either the names of studies or --all")
    if not names and not every:
        print("Usage: forehear replicate [NAME... | --all] -o DIR\n")
        for name in NAMES:
            print(f"  {name:21}{running.title_of(name)}")
        return
    summary = running.replicate(
        names or NAMES, output, seed=seed, force=force, progress=progress_bar
    )
    for study, claims in summary.groupby("study", sort=False):
        print(study)
        for _, row in claims.iterrows():
            print(f"  {row.verdict:16}{row.claim.partition(' Rule: ')[0]}\n{'':18}{row.obtained}")
    if output:
        say(f"wrote {output / 'index.html'}")

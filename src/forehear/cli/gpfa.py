"""``forehear gpfa``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from forehear.workflows.options import GpfaOptions

from .console import printable, say
from .declared import with_options
from .options import Force, Jobs, examples, option

EXAMPLES = examples(
    "gpfa spikes.csv --duration 0.5 --latents 3 -o gpfa/",
    "gpfa spikes.csv --duration 0.5 --latents 1 2 3 4 6 -o gpfa/",
    "gpfa new.csv --duration 0.5 --model gpfa/model.json -o new/",
)


@with_options({"The spikes and the model": GpfaOptions})
def gpfa(
    spikes: Annotated[
        Path, typer.Argument(help="A table of trial, neuron and time_s.", metavar="SPIKES")
    ],
    output: Annotated[
        Path | None, option("Output", "A folder for the results.", "--output", "-o", metavar="DIR")
    ] = None,
    jobs: Jobs = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Find smooth trajectories that the spike trains of many neurons share."""
    from forehear.workflows.gpfa import fit_gpfa

    print(printable(str(fit_gpfa(spikes, output, jobs=jobs, force=force, **options))))
    if output:
        say(f"wrote {output}")

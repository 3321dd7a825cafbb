"""``forehear gpfa``"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .console import say
from .options import (
    Columns,
    Decimal,
    Encoding,
    Force,
    Jobs,
    Sheet,
    assignments,
    examples,
)

EXAMPLES = examples(
    "gpfa spikes.csv --duration 0.5 --latents 3 -o gpfa/",
    "gpfa spikes.csv --duration 0.5 --latents 1 2 3 4 6 -o gpfa/",
    "gpfa new.csv --duration 0.5 --model gpfa/model.json -o new/",
)


def gpfa(
    spikes: Annotated[
        Path, typer.Argument(help="A table of trial, neuron and time_s.", metavar="SPIKES")
    ],
    latents: Annotated[
        list[int] | None, Option(help="How many; of several, the best is used.", metavar="K...")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for the results.", metavar="DIR")
    ] = None,
    duration: Annotated[
        float | None, Option(help="Of a trial, if there is no duration_s.", metavar="SECONDS")
    ] = None,
    start: Annotated[float, Option(help="When each trial begins.", metavar="SECONDS")] = 0,
    step: Annotated[
        float | None, Option(help="Between the results' rows.", metavar="SECONDS")
    ] = None,
    model: Annotated[Path | None, Option(help="Apply this saved model.", metavar="FILE")] = None,
    column: Columns = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    jobs: Jobs = None,
    force: Force = False,
) -> None:
    """Find smooth trajectories that the spike trains of many neurons share."""
    from forehear.workflows.gpfa import fit_gpfa

    found = fit_gpfa(
        spikes,
        output,
        latents=latents or (),
        model=model,
        duration_s=duration,
        start_s=start,
        step_s=step,
        columns=assignments("--column", column),
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
        jobs=jobs,
        force=force,
    )
    trains, scales = found.spikes, (f"{1000 * s:.0f}" for s in sorted(found.model.time_scales_s))
    print(
        f"{len(trains.time_s):,} spikes, {len(trains.neurons)} neurons, {len(trains.trials)} trials"
    )
    if found.shares_activity:
        print(f"The latents mix processes with time scales of {', '.join(scales)} ms.")
    else:
        print(
            "The neurons share nothing that could be found. On held-out trials, the latents\n"
            "do not predict a neuron from the others reliably better than a constant rate does."
        )
    if found.scores is not None:
        print(found.scores.to_string(index=False, float_format="{:.4f}".format))
    if output:
        say(f"wrote {output}")

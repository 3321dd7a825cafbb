"""``forehear eeg``"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .console import printable, say
from .options import (
    Columns,
    Decimal,
    Force,
    SeveralValues,
    Sheet,
    Text,
    Texts,
    assignments,
    examples,
    is_assignment,
    is_code,
)

EXAMPLES = examples(
    "expect tones.csv --feature frequency_hz --by run -o events.csv",
    "eeg run1.fif run2.fif --events events.csv --predictor joint_surprisal -o rerp/",
    "eeg run1.fif --events playlist.csv --results results/ --predictor joint_surprisal",
)

Pair = tuple[float, float]


class Command(SeveralValues):
    def several(self) -> dict[str, Callable[[str], bool]]:
        return dict.fromkeys(("--predictor", "--triggers", "--bad"), is_code) | {
            "--column": is_assignment
        }


def eeg(
    recordings: Annotated[
        list[Path], typer.Argument(help="In any format that MNE reads.", metavar="RECORDING...")
    ],
    events: Annotated[Path, Option(help="A table, such as expect writes.", metavar="TABLE")],
    predictor: Annotated[list[str], Option(help="Its columns to regress on.", metavar="COLUMN...")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for the report.", metavar="DIR")
    ] = None,
    results: Annotated[
        Path | None,
        Option(
            help="A folder from expect. The events say when each stimulus began.", metavar="DIR"
        ),
    ] = None,
    regressors: Annotated[
        Text, Option(help="Also write signals of this shape.", metavar="impulse|step")
    ] = None,
    group: Annotated[
        bool, Option("--group", help="Each recording is another person.", metavar=" ")
    ] = False,
    triggers: Annotated[
        Texts, Option(help="Place the events at these triggers, or at all.", metavar="CODE...")
    ] = None,
    time_zero: Annotated[
        Text, Option(help="The start of the acquisition or file, if in doubt.", metavar="WHICH")
    ] = None,
    delay: Annotated[float, Option(help="Add this to events' times.", metavar="SECONDS")] = 0,
    band: Annotated[Pair, Option(help="The filter, in Hz.", metavar="LOW HIGH")] = (1, 30),
    no_filter: Annotated[
        bool, Option("--no-filter", help="It is filtered already.", metavar=" ")
    ] = False,
    reject: Annotated[
        float | None, Option(help="Peak to peak, in µV (100); 0 keeps all.", metavar="SIZE")
    ] = None,
    bad: Annotated[Texts, Option(help="Channels to leave out.", metavar="NAME...")] = None,
    span: Annotated[Pair, Option(help="Around an event, in s.", metavar="FROM TO")] = (-0.1, 0.8),
    no_overlap: Annotated[
        bool, Option("--no-overlap", help="Fit each epoch alone.", metavar=" ")
    ] = False,
    column: Columns = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    seed: Annotated[int, Option(help="For the permutations.", metavar="N")] = 0,
    force: Force = False,
) -> None:
    """Find how EEG or MEG follows a listener's surprisal, or any other column."""
    from forehear.analysis.recordings import regress_eeg

    found = regress_eeg(
        recordings,
        events,
        predictor,
        output,
        results=results,
        regressors=regressors,
        band_hz=None if no_filter else band,
        span_s=span,
        reject=True if reject is None else reject,
        bads=bad or (),
        overlap=not no_overlap,
        group=group,
        triggers="all" if triggers == ["all"] else triggers,
        time_zero=time_zero,
        delay_s=delay,
        columns=assignments("--column", column),
        decimal=decimal,
        sheet=sheet,
        seed=seed,
        force=force,
    )
    print(f"{found.effects.events:,} events were used.")
    for name in predictor:
        own = found.clusters[found.clusters.predictor == name]
        sure = own[own.p < 0.05]
        print(
            printable(f"{name}:" if len(sure) else f"{name}: no cluster has p < 0.05; nearest are")
        )
        for _, row in (sure if len(sure) else own.head(2)).iterrows():
            sign = "positive" if row.mass > 0 else "negative"
            when = f"{1000 * row.start_s:.0f} to {1000 * row.end_s:.0f} ms"
            print(printable(f"  {sign} from {when}, most at {row.peak_channel}; p = {row.p:.3f}"))
    if output:
        say(f"wrote {output / 'report.html'}")

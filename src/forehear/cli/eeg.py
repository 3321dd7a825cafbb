"""``forehear eeg``, ``forehear regressors`` and ``forehear simulate eeg``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from forehear.core.errors import InputError

from .console import printable, progress_bar, say
from .options import (
    Columns,
    Decimal,
    Encoding,
    Force,
    Jobs,
    Number,
    Scheduler,
    Sheet,
    Text,
    Texts,
    Where,
    assignments,
    examples,
    given,
    option,
)

if TYPE_CHECKING:
    from forehear.workflows.eeg.regress import Regression

EXAMPLES = examples(
    "eeg study/ --task listening --results results/ -o trf/",
    "eeg study/ --task oddball --where value=1,2 --map value:frequency_hz 1=500 2=600 "
    "--feature frequency_hz -o rerp/",
    "eeg run1.fif run2.fif --events events.csv --predictor joint_surprisal -o rerp/",
)
REGRESSORS_EXAMPLES = examples("regressors results/ --rate 128 -o regressors/")
SIMULATE_EXAMPLES = examples("simulate eeg sounds/ --people 8 --runs 2 --seed 1 -o study/")

Pair = tuple[float, float]
Predictors = Annotated[
    Texts, option("The model", "Columns to regress on (joint_surprisal).", metavar="COLUMN...")
]
_STUDY, _EVENTS, _DATA, _MODEL, _OUT = "The study", "Events", "Cleaning", "The model", "Output"
_RECORDINGS = "Files that MNE reads, a BIDS folder, or a table with recording, person and events."
_MAP = "Make a column from codes, as in value:frequency_hz 1=500 2=600."


def eeg(
    recordings: Annotated[list[Path], typer.Argument(help=_RECORDINGS, metavar="RECORDING...")],
    task: Annotated[Text, option(_STUDY, "Which task of a BIDS folder.", metavar="NAME")] = None,
    subject: Annotated[Texts, option(_STUDY, "Only these people.", metavar="LABEL...")] = None,
    session: Annotated[Texts, option(_STUDY, "Only these sessions.", metavar="LABEL...")] = None,
    processing: Annotated[
        Text, option(_STUDY, "Use the copies named proc-LABEL.", metavar="LABEL")
    ] = None,
    group: Annotated[bool, option(_STUDY, "Each file is another person.", "--group")] = False,
    events: Annotated[
        Path | None, option(_EVENTS, "One table of them for all recordings.", metavar="TABLE")
    ] = None,
    results: Annotated[
        Path | None,
        option(_EVENTS, "A folder from expect. Events say when each sound began.", metavar="DIR"),
    ] = None,
    maps: Annotated[
        Texts, option(_EVENTS, _MAP, "--map", metavar="COLUMN:NEW CODE=VALUE...")
    ] = None,
    feature: Annotated[
        Texts, option(_EVENTS, "Columns for a listener to hear in each run.", metavar="COLUMN...")
    ] = None,
    listener: Annotated[
        Text, option(_EVENTS, "That listener's kind (drex).", metavar="NAME")
    ] = None,
    model: Annotated[
        Path | None, option(_EVENTS, "That listener's settings.", metavar="FILE.json")
    ] = None,
    triggers: Annotated[
        Texts, option(_EVENTS, "Place the events at these triggers, or at all.", metavar="CODE...")
    ] = None,
    time_zero: Annotated[
        Text, option(_EVENTS, "The start of the acquisition or file, if in doubt.", metavar="WHICH")
    ] = None,
    delay: Annotated[float, option(_EVENTS, "Add this to their times.", metavar="SECONDS")] = 0,
    channel_type: Annotated[
        Text, option(_DATA, "eeg, mag, grad or meg (the first that there is).", metavar="TYPE")
    ] = None,
    bad: Annotated[Texts, option(_DATA, "Channels to leave out.", metavar="NAME...")] = None,
    band: Annotated[
        Pair | None, option(_DATA, "The filter, in Hz (0.1 30).", metavar="LOW HIGH")
    ] = None,
    no_filter: Annotated[bool, option(_DATA, "It is filtered already.", "--no-filter")] = False,
    reject: Annotated[
        Number, option(_DATA, "Peak to peak, in µV (100); 0 keeps all.", metavar="SIZE")
    ] = None,
    predictor: Predictors = None,
    method: Annotated[
        Text, option(_MODEL, "By default trf for frames of sound, else erp.", metavar="trf|erp")
    ] = None,
    span: Annotated[
        Pair | None,
        option(_MODEL, "Lags in s (-0.1 0.4 for trf, -0.1 0.8 for erp).", metavar="FROM TO"),
    ] = None,
    control: Annotated[
        Texts, option(_MODEL, "Further controls, for trf.", metavar="COLUMN...")
    ] = None,
    no_controls: Annotated[
        bool, option(_MODEL, "Leave out even the acoustic controls.", "--no-controls")
    ] = False,
    no_overlap: Annotated[bool, option(_MODEL, "Fit each epoch alone.", "--no-overlap")] = False,
    seed: Annotated[int, option(_MODEL, "For the permutations (0).", metavar="N")] = 0,
    output: Annotated[
        Path | None, option(_OUT, "A folder for the report.", "--output", "-o", metavar="DIR")
    ] = None,
    regressors: Annotated[
        Text, option(_OUT, "Also write each recording's signals.", metavar="impulse|step")
    ] = None,
    column: Columns = None,
    where: Where = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find how EEG or MEG follows a listener's surprisal, or any other column."""
    if no_controls and control:
        raise InputError("give --control or --no-controls, but not both")
    from forehear.workflows.eeg.regress import regress_eeg

    options = given(
        predictors=predictor,
        subjects=subject,
        sessions=session,
        where=where,
        features=feature,
        bads=bad,
        band_hz=band,
        reject=reject,
        controls=False if no_controls else control,
    )
    if no_filter:
        options["band_hz"] = None
    found = regress_eeg(
        recordings,
        events,
        output=output,
        task=task,
        processing=processing,
        group=group,
        results=results,
        maps=_maps(maps or []),
        listener=listener,
        model=model,
        triggers=triggers,
        time_zero=time_zero,
        delay_s=delay,
        channel_type=channel_type,
        method=method,
        span_s=span,
        overlap=not no_overlap,
        regressors=regressors,
        columns=assignments("--column", column),
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
        seed=seed,
        force=force,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress_bar,
        **options,
    )
    print(printable("\n".join(_gains(found) if len(found.gain) else _clusters(found))))
    if output:
        say(f"wrote {output / 'report.html'}")


def regressors(
    results: Annotated[
        list[Path], typer.Argument(help="Tables from expect, or their folder.", metavar="RESULT...")
    ],
    rate: Annotated[float, option(_OUT, "The sample rate.", metavar="HZ")],
    output: Annotated[Path, option(_OUT, "A folder for them.", "--output", "-o", metavar="DIR")],
    predictor: Predictors = None,
    shape: Annotated[Text, option(_MODEL, "Of a note (impulse).", metavar="impulse|step")] = None,
    formats: Annotated[
        Texts, option(_OUT, "csv or mat (both).", "--format", metavar="EXT...")
    ] = None,
    force: Force = False,
) -> None:
    """Write results as signals at a sample rate, for the mTRF toolbox and the like."""
    from forehear.workflows.eeg.regressors import write_regressors

    options = given(predictors=predictor, shape=shape, formats=formats)
    written = write_regressors(results, output, rate_hz=rate, force=force, **options)
    say(f"wrote the regressors of {len(written)} result(s) to {output}")


def simulate(
    sounds: Annotated[list[Path], typer.Argument(help="Or folders of them.", metavar="SOUND...")],
    output: Annotated[Path, option(_OUT, "A folder for it.", "--output", "-o", metavar="DIR")],
    people: Annotated[int | None, option(_STUDY, "How many (8).", metavar="N")] = None,
    runs: Annotated[int | None, option(_STUDY, "For each person (2).", metavar="N")] = None,
    effect: Annotated[
        Pair | None,
        option(_STUDY, "In s, and in µV per bit and second (0.15 -20).", metavar="LATENCY SIZE"),
    ] = None,
    seed: Annotated[int | None, option(_STUDY, "To repeat a study.", metavar="N")] = None,
    force: Force = False,
) -> None:
    """Write a BIDS study of simulated people whose EEG follows your sounds' surprisal."""
    from forehear.workflows.eeg.simulate import simulate_eeg

    simulate_eeg(
        sounds, output, seed=seed, force=force, **given(people=people, runs=runs, effect=effect)
    )
    say(f"wrote {output}")


def _maps(words: list[str]) -> dict[str, dict[str, str]]:
    maps: dict[str, dict[str, str]] = {}
    for word in words:
        if "=" not in word:
            maps[word] = {}
        elif maps:
            maps[[*maps][-1]] |= assignments("--map", [word])
        else:
            raise InputError(f"--map starts with COLUMN:NEW, as in value:frequency_hz; got {word}")
    return maps


def _from(found: "Regression") -> str:
    return f", from {len(found.people)} people" if len(found.people) > 1 else ""


def _gains(found: "Regression") -> list[str]:
    lines, people = (
        [f"{found.effects.events:,} s of data were used{_from(found)}."],
        found.gain_by["person"],
    )
    for _, row in found.gain.iterrows():
        verdict = "improves" if row.p < 0.05 else "does not surely improve"
        lines.append(
            f"{row.predictor} {verdict} the held-out prediction: r = {row.r_full:.4f} with it and "
            f"{row.r_controls:.4f} without; p = {row.p:.2g}"
        )
        if len(found.people) > 1:
            sure = (people.p[people.predictor == row.predictor] < 0.05).sum()
            lines.append(f"  {sure} of {len(found.people)} people have a gain with p < 0.05")
    return lines


def _clusters(found: "Regression") -> list[str]:
    lines = [f"{found.effects.events:,} events were used{_from(found)}."]
    for name in found.effects.predictors[1:]:
        own = found.clusters[found.clusters.predictor == name]
        sure = own[own.p < 0.05]
        lines.append(f"{name}:" if len(sure) else f"{name}: no cluster has p < 0.05; nearest are")
        for _, row in (sure if len(sure) else own.head(2)).iterrows():
            sign = "positive" if row.mass > 0 else "negative"
            when = f"{1000 * row.start_s:.0f} to {1000 * row.end_s:.0f} ms"
            lines.append(f"  {sign} from {when}, most at {row.peak_channel}; p = {row.p:.3f}")
    return lines

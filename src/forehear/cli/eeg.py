"""``forehear eeg``, ``forehear regressors`` and ``forehear simulate eeg``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from forehear.core.errors import InputError
from forehear.io.options import ReadOptions
from forehear.workflows.options import (
    CleaningOptions,
    EventOptions,
    RegressionOptions,
    StudyOptions,
)

from .console import printable, progress_bar, say
from .declared import with_options
from .options import Force, Jobs, Scheduler, Text, Texts, assignments, examples, given, option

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
_ERPS = "Plain ERPs"
_ERP_BY = "Also average by one or two columns, as in: step_st=1,4 condition=low,high."
_ERP_WINDOW = "Where they are measured, in s; by default, 0.09 0.15 0.17 0.26."
_MAP = "Make a column from codes, as in value:frequency_hz 1=500 2=600."


@with_options(
    {
        _STUDY: StudyOptions,
        _EVENTS: EventOptions,
        _DATA: CleaningOptions,
        _MODEL: RegressionOptions,
        "Reading tables": ReadOptions,
    }
)
def eeg(
    recordings: Annotated[list[Path], typer.Argument(help=_RECORDINGS, metavar="RECORDING...")],
    events: Annotated[
        Path | None, option(_EVENTS, "One table of them for all recordings.", metavar="TABLE")
    ] = None,
    maps: Annotated[
        Texts, option(_EVENTS, _MAP, "--map", metavar="COLUMN:NEW CODE=VALUE...")
    ] = None,
    listener: Annotated[
        Text, option(_EVENTS, "The kind that hears --feature (drex).", metavar="NAME")
    ] = None,
    model: Annotated[
        Path | None, option(_EVENTS, "That listener's settings.", metavar="FILE.json")
    ] = None,
    no_filter: Annotated[bool, option(_DATA, "It is filtered already.", "--no-filter")] = False,
    reject: Annotated[
        float | None, option(_DATA, "Peak to peak, in µV (100); 0 keeps all.", metavar="SIZE")
    ] = None,
    predictor: Predictors = None,
    control: Annotated[
        Texts, option(_MODEL, "Further controls, for trf.", metavar="COLUMN...")
    ] = None,
    no_controls: Annotated[
        bool, option(_MODEL, "Leave out even the acoustic controls.", "--no-controls")
    ] = False,
    erp_by: Annotated[Texts, option(_ERPS, _ERP_BY, metavar="COLUMN...")] = None,
    erp_window: Annotated[
        list[float] | None, option(_ERPS, _ERP_WINDOW, metavar="FROM TO...")
    ] = None,
    erp_channel: Annotated[
        Texts, option(_ERPS, "Those to average; by default, the frontal ones.", metavar="NAME...")
    ] = None,
    output: Annotated[
        Path | None, option(_OUT, "A folder for the report.", "--output", "-o", metavar="DIR")
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Find how EEG or MEG follows a listener's surprisal, or any other column."""
    if no_controls and control:
        raise InputError("give --control or --no-controls, but not both")
    from forehear.workflows.eeg.regress import regress_eeg

    options |= given(predictors=predictor, controls=False if no_controls else control)
    options |= given(maps=_maps(maps or []), listener=listener, model=model, reject=reject)
    options |= given(force=force, jobs=jobs, scheduler=scheduler, progress=progress_bar)
    options |= given(erp_by=erp_by, erp_window_s=erp_window, erp_channels=erp_channel)
    if no_filter:
        options["band_hz"] = None
    print(printable(str(regress_eeg(recordings, events, output=output, **options))))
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

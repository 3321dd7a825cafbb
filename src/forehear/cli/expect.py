"""``forehear expect``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from .batches import is_single, report
from .change import integration
from .console import print_table, printable, progress_bar, say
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
    command_with,
    examples,
    given,
    memory_from,
    number_or_word,
    option,
)

EXAMPLES = examples(
    "expect trumpet.ogg -o trumpet.csv -o trumpet.png",
    "expect fugue.mid --feature midi_pitch --feature ioi_s --memory 50",
    "expect events.csv --feature frequency_hz --by run -o events_out.tsv",
    "expect recordings/ -o results/ --prior-from exposure/*.wav",
)

_IN, _SOUND, _LISTENER, _OUT = "What is heard", "Sounds", "The listener", "Output"
_FRAME = "The listener's step (0.05). Alone, it gives plain frames, or spaces untimed rows."
_FEATURES = (
    "Repeat for several. Sound: level_db and centroid_hz (the default), spread_hz, bands, ild_db, "
    "onsets, f0_hz. "
    "MIDI: midi_pitch (the default), interval_st, ioi_s, duration_s, velocity. Table: a column."
)
_OUTPUTS = (
    "Repeat for several: .csv, .tsv (BIDS events), .nc (complete), .mat, .json (the listener), "
    ".png, .pdf, .svg, or - for CSV on stdout. For many inputs, a folder. Default: a summary."
)
_EXTRAS = "Also compute entropy, expected_context, belief_change_kl, beliefs or density."
_FAMILIES = "gaussian (the default; poisson for onsets), lognormal, mixture or poisson."


def _expect(
    shared: dict[str, Any],
    inputs: Annotated[
        list[Path], typer.Argument(help="Sounds, MIDI files, tables or folders.", metavar="INPUT")
    ],
    feature: Annotated[Texts, option(_IN, _FEATURES, metavar="NAME")] = None,
    scale: Annotated[
        Text, option(_IN, "Hear *_hz in semitones (the default) or linear.", metavar="SCALE")
    ] = None,
    hop: Annotated[
        Number, option(_SOUND, "The time between rows (0.01).", metavar="SECONDS")
    ] = None,
    frame: Annotated[Number, option(_SOUND, _FRAME, metavar="SECONDS")] = None,
    bands: Annotated[
        int | None, option(_SOUND, "How many cochlear bands to hear (8).", metavar="N")
    ] = None,
    channel: Annotated[
        list[int] | None, option(_SOUND, "Channels to hear, from 1 (all).", metavar="N...")
    ] = None,
    cutoff: Annotated[
        Number, option(_SOUND, "The highest frequency heard (7000).", metavar="HZ")
    ] = None,
    full_scale: Annotated[
        Number, option(_SOUND, "For calibrated sounds, the level of an RMS of 1.", metavar="DB_SPL")
    ] = None,
    notes: Annotated[bool, option(_SOUND, "Hear a sound note by note (f0_hz).", "--notes")] = False,
    fmin: Annotated[float | None, option(_SOUND, "The lowest f0_hz (50).", metavar="HZ")] = None,
    fmax: Annotated[float | None, option(_SOUND, "The highest f0_hz (1600).", metavar="HZ")] = None,
    track: Annotated[
        Texts, option(_IN, "A MIDI track, by name or by number from 0.", metavar="TRACK")
    ] = None,
    chords: Annotated[
        Text, option(_IN, "Which notes: top (the default), bottom or all.", metavar="RULE")
    ] = None,
    by: Annotated[
        Texts, option(_IN, "Start afresh for each value of a column.", metavar="COLUMN")
    ] = None,
    column: Columns = None,
    where: Where = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    model: Annotated[
        Path | None,
        option(_LISTENER, "A saved listener, which other options override.", metavar="FILE.json"),
    ] = None,
    family: Annotated[
        Texts, option(_LISTENER, f"{_FAMILIES} Repeat for each feature.", metavar="NAME")
    ] = None,
    order: Annotated[
        list[int] | None,
        option(_LISTENER, "Values modelled jointly (2). One, or one per feature.", metavar="D..."),
    ] = None,
    hazard: Annotated[
        Text, option(_LISTENER, "Chance of a change after a step (0.01).", metavar="P|COLUMN")
    ] = None,
    memory: Annotated[
        Texts,
        option(
            _LISTENER,
            "Forget all but N steps. By default nothing is forgotten.",
            metavar="N|unlimited",
        ),
    ] = None,
    max_hypotheses: Annotated[
        int | None, option(_LISTENER, "Prune beliefs to this many.", metavar="N")
    ] = None,
    noise: Annotated[
        list[float] | None,
        option(
            _LISTENER, "Observation noise, in the unit heard (its resolution).", metavar="SD..."
        ),
    ] = None,
    prior_from: Annotated[
        list[Path] | None,
        option(_LISTENER, "Pool the prior over these files or folders.", metavar="FILE..."),
    ] = None,
    prior_kind: Annotated[
        Text,
        option(_LISTENER, "plain (the default), or lagged to learn patterns too.", metavar="KIND"),
    ] = None,
    output: Annotated[Texts, option(_OUT, _OUTPUTS, "--output", "-o", metavar="OUT")] = None,
    formats: Annotated[
        Texts,
        option(
            _OUT, "What to write in a folder (csv). Repeat for several.", "--format", metavar="EXT"
        ),
    ] = None,
    extra: Annotated[Texts, option(_OUT, _EXTRAS, metavar="NAME")] = None,
    threshold: Annotated[
        float | None, option(_OUT, "Decide on a change at this change probability.", metavar="P")
    ] = None,
    changepoint_rule: Annotated[
        Text, option(_OUT, "The lasting crossing (the default) or the first.", metavar="RULE")
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Say how surprising each moment of a sound, a score or a table is to a D-REX listener."""
    options = given(
        features=feature,
        scale=scale,
        hop_s=hop,
        frame_s=frame,
        bands=bands,
        channels=channel,
        cutoff_hz=cutoff,
        full_scale_db=full_scale,
        notes=notes or None,
        fmin=fmin,
        fmax=fmax,
        track=track,
        chords=chords,
        by=by,
        columns=assignments("--column", column),
        where=where,
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
        model=model,
        family=family,
        order=order,
        hazard=hazard and number_or_word(hazard),
        max_hypotheses=max_hypotheses,
        noise=noise,
        prior_from=prior_from,
        prior_kind=prior_kind,
        extras=extra,
        threshold=threshold,
        changepoint_rule=changepoint_rule,
    )
    options |= memory_from(memory) | shared
    outputs = output or []
    suffixes = {Path(f"x.{name}").suffix.lower() for name in [*outputs, *(formats or [])]}
    if (arrays := {"beliefs", "density"} & {*(extra or [])}) and not suffixes & {".nc", ".mat"}:
        say(f"note: only .nc and .mat hold {' and '.join(sorted(arrays))}")
    if is_single(inputs, outputs, formats):
        _one(inputs[0], outputs, options | {"force": force})
        return

    import forehear

    options |= given(formats=formats, force=force, jobs=jobs, scheduler=scheduler)
    outcomes = forehear.expect_all(
        inputs, outputs[0] if outputs else None, progress=progress_bar, **options
    )
    report(outcomes, forehear.summary)


def _one(source: Path, outputs: list[str], options: dict[str, Any]) -> None:
    import forehear

    result = forehear.expect(source, *(path for path in outputs if path != "-"), **options)
    if "-" in outputs:
        print_table(forehear.to_frame(result))
    elif not outputs:
        print(printable(forehear.summary(result)))


expect = command_with(_expect, [integration])

"""``forehear pitch``"""

from pathlib import Path
from typing import Annotated

import typer

from forehear.core.errors import InputError

from .batches import is_single, report
from .console import print_table, printable, progress_bar
from .options import Force, Jobs, Text, Texts, examples, given, number_or_word, option

EXAMPLES = examples(
    "pitch song.wav -o song.csv -o song.html",
    "pitch speech/ --fmax 500 -o tracks/",
    "pitch bell.wav --at 0.5 --ear -o evidence.png",
    'pitch --partials "600 800 1250 1500" --tones 2',
)

_TRACK, _MOMENT, _OUT = "The track", "One moment", "Output"
_CHORD = "Simultaneous tones"
_OUTPUTS = (
    "Repeat for several: .csv, .tsv, .nc, .mat, .png, .pdf, .svg, .html (a page that plays), or - "
    "for CSV on stdout. For many sounds, a folder. Default: a summary."
)


def pitch(
    sounds: Annotated[
        list[Path] | None, typer.Argument(help="Sounds, or folders of them.", metavar="SOUND")
    ] = None,
    fmin: Annotated[float, option(_TRACK, "The lowest fundamental (50).", metavar="HZ")] = 50,
    fmax: Annotated[float, option(_TRACK, "The highest fundamental (1600).", metavar="HZ")] = 1600,
    channel: Annotated[
        list[int] | None, option(_TRACK, "A channel to hear, from 1 (all).", metavar="N")
    ] = None,
    causal: Annotated[
        bool, option(_TRACK, "Do not smooth by what comes later.", "--causal")
    ] = False,
    posterior: Annotated[
        bool, option(_TRACK, "Keep all of it, in .nc and .mat.", "--posterior")
    ] = False,
    at: Annotated[
        float | None, option(_MOMENT, "Weigh every pitch for the sound here.", metavar="SECONDS")
    ] = None,
    duration: Annotated[
        float | None, option(_MOMENT, "How much to hear (0.04).", metavar="SECONDS")
    ] = None,
    coupled: Annotated[
        bool, option(_MOMENT, "Expect higher pitches to be brighter.", "--coupled")
    ] = False,
    ear: Annotated[
        bool, option(_MOMENT, "Hear only the auditory nerve's response.", "--ear")
    ] = False,
    method: Annotated[
        Text,
        option(_MOMENT, "With the ear: variational, bound, laplace or annealed.", metavar="NAME"),
    ] = None,
    seed: Annotated[int, option(_MOMENT, "For the nerve's noise (0).", metavar="N")] = 0,
    tones: Annotated[
        int | None, option(_CHORD, "Hear this many at once, with --at or --partials.", metavar="N")
    ] = None,
    partials: Annotated[
        Text, option(_CHORD, "Frequencies, in place of a sound.", metavar='"HZ HZ ..."')
    ] = None,
    output: Annotated[Texts, option(_OUT, _OUTPUTS, "--output", "-o", metavar="OUT")] = None,
    formats: Annotated[
        Texts, option(_OUT, "What to write in a folder (csv).", "--format", metavar="EXT")
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
) -> None:
    """Track a sound's pitch, or weigh the evidence for each pitch at one moment."""
    if partials or tones is not None:
        if ear or coupled or method or causal or posterior or formats or channel:
            raise InputError("--tones and --partials take only --at, --duration and -o")
        from forehear.workflows.pitch import readings_text, simultaneous_tones

        hz = [number_or_word(word.strip(",;")) for word in (partials or "").split()]
        files = [Path(path) for path in output or [] if path != "-"]
        options = given(tones=tones, at_s=at, duration_s=duration, force=force)
        readings = simultaneous_tones(sounds or [], hz, files, **options)
        if "-" in (output or []):
            print_table(readings)
        else:
            print(readings_text(readings))
        return
    if not sounds:
        raise InputError("give a sound, or --partials")

    from forehear.pitch.listener import PitchListener
    from forehear.reports.kinds import summary, to_frame
    from forehear.workflows.pitch import Pitch

    settings = given(duration_s=duration, method=method, coupled=coupled or None, ear=ear or None)
    if at is None and settings:
        raise InputError("--ear, --coupled, --method and --duration are for one moment; add --at")
    if at is not None and (causal or posterior):
        raise InputError("--causal and --posterior are for a track; leave out --at")
    job = Pitch(
        fmin=fmin,
        fmax=fmax,
        channels=tuple(channel or ()),
        causal=causal,
        posterior=posterior,
        at_s=at,
        listener=PitchListener(**settings),
        seed=seed,
    )
    outputs = output or []
    if not is_single(sounds, outputs, formats):
        folder, options = Path(outputs[0]) if outputs else None, given(formats=formats, jobs=jobs)
        report(job.all(sounds, folder, force=force, progress=progress_bar, **options))
        return
    result = job.one(sounds[0], [path for path in outputs if path != "-"], force=force)
    if "-" in outputs:
        print_table(to_frame(result))
    elif at is not None or not outputs:
        print(printable(summary(result)))

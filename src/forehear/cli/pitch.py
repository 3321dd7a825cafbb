"""``forehear pitch``"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from forehear.core.errors import InputError

from .batches import is_single, report
from .console import printable, progress_bar
from .options import Text, Texts, given, option

EXAMPLES = """Examples:

forehear pitch song.wav -o song.csv -o song.png

forehear pitch speech/ --fmax 500 -o tracks/

forehear pitch bell.wav --at 0.5 --ear -o evidence.png
"""

_TRACK, _MOMENT, _OUT = "The track", "One moment", "Output"
_OUTPUTS = (
    "Repeat for several: .csv, .tsv, .nc, .mat, .png, .pdf, .svg, or - for CSV on stdout. For many "
    "sounds, a folder. Default: a summary."
)


def pitch(
    sounds: Annotated[
        list[Path], typer.Argument(help="Sounds, or folders of them.", metavar="SOUND")
    ],
    fmin: Annotated[float, option(_TRACK, "The lowest fundamental (50).", metavar="HZ")] = 50,
    fmax: Annotated[float, option(_TRACK, "The highest fundamental (1600).", metavar="HZ")] = 1600,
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
    output: Annotated[Texts, option(_OUT, _OUTPUTS, "--output", "-o", metavar="OUT")] = None,
    formats: Annotated[
        Texts, option(_OUT, "What to write in a folder (csv).", "--format", metavar="EXT")
    ] = None,
    force: Annotated[bool, option(_OUT, "In a folder, redo and replace all.", "--force")] = False,
    jobs: Annotated[
        int | None, option(_OUT, "Cores to use for many sounds (all).", metavar="N")
    ] = None,
) -> None:
    """Track a sound's pitch, or weigh the evidence for each pitch at one moment."""
    from forehear.io.tables import table_text
    from forehear.pipeline.pitch import PitchRequest
    from forehear.pitch.listener import PitchListener
    from forehear.reports.pitch import pitch_summary, pitch_table

    settings = given(duration_s=duration, method=method, coupled=coupled or None, ear=ear or None)
    if at is None and settings:
        raise InputError("--ear, --coupled, --method and --duration are for one moment; add --at")
    if at is not None and (causal or posterior):
        raise InputError("--causal and --posterior are for a track; leave out --at")
    request = PitchRequest(
        fmin=fmin,
        fmax=fmax,
        causal=causal,
        posterior=posterior,
        at_s=at,
        listener=PitchListener(**settings),
        seed=seed,
    )
    outputs = output or []
    if not is_single(sounds, outputs, formats):
        folder, options = Path(outputs[0]) if outputs else None, given(formats=formats, jobs=jobs)
        report(
            request.hear_all(sounds, folder, force=force, progress=progress_bar, **options),
            pitch_summary,
        )
        return
    result = request.hear(sounds[0], [path for path in outputs if path != "-"])
    if "-" in outputs:
        sys.stdout.buffer.write(table_text(pitch_table(result)).encode())
    elif at is not None or not outputs:
        print(printable(pitch_summary(result)))

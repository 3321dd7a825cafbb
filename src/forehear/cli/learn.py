"""``forehear learn``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from forehear.core.errors import InputError
from forehear.features.reading import Reading
from forehear.io.options import ReadOptions

from .commands import parameters_in, run
from .console import printable, progress_bar
from .options import Force, Jobs, Text, given, option
from .settings import Options

_USES = (
    "learn songs/ -o listener.json",
    "learn chorales/ --track 0 --start nothing --folds 10 -o held_out.csv",
    "learn notes.csv --by melody -o listener.json",
)
_HEARD = ("track", "chords", "by", "fmin", "fmax", "channels")
_LEARNING = "Learning"
_START = "shipped, to adapt forehear's listener (the default), or nothing, to know only the corpus."
_OUTPUTS = "Repeat for several: .json (the listener), and with --folds .csv, .tsv, .nc or .mat."


def learn(context: typer.Context) -> None:
    """Train a melody listener on a corpus, and give each melody's held-out surprisal."""
    groups = (
        Options(map(Reading.declared().get, _HEARD), "What is heard"),
        Options(ReadOptions.declared().values(), "Reading tables"),
    )

    def command(
        corpus: Annotated[
            list[Path], typer.Argument(help="Scores, tables, sounds or folders.", metavar="CORPUS")
        ],
        output: Annotated[
            list[Path] | None, option(_LEARNING, _OUTPUTS, "--output", "-o", metavar="OUT")
        ] = None,
        start: Annotated[Text, option(_LEARNING, _START, metavar="NAME")] = None,
        folds: Annotated[
            int | None, option(_LEARNING, "Cross-validate in this many folds.", metavar="N")
        ] = None,
        timing: Annotated[
            bool | None, option(_LEARNING, "Learn from the times of the notes too (on).")
        ] = None,
        seed: Annotated[
            int | None, option(_LEARNING, "For the folds and the learning (0).", metavar="N")
        ] = None,
        feature: Annotated[
            Text, option("What is heard", "A table's column of pitch (midi_pitch).", metavar="NAME")
        ] = None,
        force: Force = False,
        jobs: Jobs = None,
        **values: Any,
    ) -> None:
        import forehear

        if not output and folds is None:
            raise InputError("give -o listener.json to keep the listener, or --folds to score it")
        options = {k: v for group in groups for k, v in group.taken_from(values).items()}
        options |= given(start=start, folds=folds, timing=timing, seed=seed, features=feature)
        options |= given(force=force, jobs=jobs, progress=progress_bar)
        print(printable(str(forehear.learn(corpus, *output or [], **options))))

    parameters = [*parameters_in(command), *(p for group in groups for p in group.parameters)]
    run(command, parameters, context.args, name="learn", about=learn.__doc__, uses=_USES)

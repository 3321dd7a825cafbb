"""``forehear stimuli``. A paradigm's options are made from its settings."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forehear.core.errors import check_choice

from .commands import parameters_in, place_of, run
from .console import progress_bar, say
from .options import Force, Jobs, examples, option
from .settings import Options

if TYPE_CHECKING:
    from forehear.stimuli import Paradigm

_OUT = "Output"


def stimuli(context: typer.Context) -> None:
    """Write an experiment's sounds and its table of trials. Alone, it lists the paradigms."""
    from forehear.stimuli import PARADIGMS

    words = context.args
    place = place_of(PARADIGMS, words)
    if place is None and {*words} <= {"-h", "--help"}:
        print("Usage: forehear stimuli PARADIGM -o DIR [--seed N] [OPTIONS]\n")
        for name, paradigm in PARADIGMS.items():
            print(f"  {name:21}{inspect.cleandoc(paradigm.__doc__ or '').splitlines()[0]}")
        print("\nforehear stimuli PARADIGM --help shows its settings.\n")
        print(examples("stimuli fractal -o melodies/ --seed 1"))
        return
    paradigm = PARADIGMS[check_choice("the paradigm", words.pop(place or 0).lower(), PARADIGMS)]
    _write(paradigm, words)


def _write(paradigm: "type[Paradigm]", words: list[str]) -> None:
    from forehear.stimuli import write

    options, name = Options(paradigm.declared().values(), "Settings"), f"stimuli {paradigm.name}"

    def command(
        output: Annotated[Path, option(_OUT, "The folder.", "--output", "-o", metavar="DIR")],
        seed: Annotated[
            int | None, option(_OUT, "The same seed gives the same set.", metavar="N")
        ] = None,
        force: Force = False,
        jobs: Jobs = None,
        **settings: Any,
    ) -> None:
        chosen = paradigm(**options.taken_from(settings))
        trials = write(chosen, output, seed=seed, force=force, jobs=jobs, progress=progress_bar)
        say(f"wrote {len(trials)} sound(s), trials.csv and settings.json in {output}")

    parameters, uses = [*parameters_in(command), *options.parameters], [f"{name} -o set/ --seed 1"]
    run(command, parameters, words, name=name, about=paradigm.__doc__, uses=uses)

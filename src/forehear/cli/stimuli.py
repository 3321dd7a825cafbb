"""``forehear stimuli``. A paradigm's options are made from its settings."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forehear.core.errors import check_choice

from .console import progress_bar, say
from .options import Force, Jobs, examples, given, option
from .settings import app_for, parameter_for, place_of

if TYPE_CHECKING:
    from forehear.stimuli import Paradigm

# All that follows the paradigm's name, --help too, is left for that paradigm's own command.
CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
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
    _command_for(paradigm)(words, prog_name=f"forehear stimuli {paradigm.name}")


def _command_for(paradigm: "type[Paradigm]") -> typer.Typer:
    from forehear.stimuli import write
    from forehear.stimuli.settings import settings_of

    def command(
        output: Annotated[Path, option(_OUT, "The folder.", "--output", "-o", metavar="DIR")],
        seed: Annotated[
            int | None, option(_OUT, "The same seed gives the same set.", metavar="N")
        ] = None,
        force: Force = False,
        jobs: Jobs = None,
        **settings: Any,
    ) -> None:
        chosen = paradigm(**given(**settings))
        trials = write(chosen, output, seed=seed, force=force, jobs=jobs, progress=progress_bar)
        say(f"wrote {len(trials)} sound(s), trials.csv and settings.json in {output}")

    *common, _ = inspect.signature(command).parameters.values()
    own = (parameter_for(setting, "Settings") for setting in settings_of(paradigm))
    example = f"stimuli {paradigm.name} -o set/ --seed 1"
    return app_for(command, [*common, *own], paradigm.__doc__, example)

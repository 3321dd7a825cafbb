"""``forehear experiment``. A task's options are made from its settings and its paradigm's."""

import inspect
import shlex
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forehear.core.errors import check_choice

from .console import progress_bar, say
from .options import Jobs, Text, examples, given, option
from .settings import app_for, parameter_for, place_of

if TYPE_CHECKING:
    from forehear.experiments.procedures import Procedure
    from forehear.stimuli import Paradigm

_OUT, _STIMULI = "Output", "Stimuli"
_EXAMPLE = "experiment {} -o study/ --seed 1 --repeats 10"


def experiment(context: typer.Context) -> None:
    """Write an experiment that people take in a browser. Alone, it lists the tasks."""
    from forehear.experiments.procedures import PROCEDURES, paradigm_named

    words = context.args
    place = place_of(PROCEDURES, words, "--paradigm")
    if place is None and {*words} <= {"-h", "--help"}:
        print("Usage: forehear experiment TASK -o DIR [--seed N] [OPTIONS]\n")
        for name, kind in PROCEDURES.items():
            print(f"  {name:14}{kind.__doc__}")
        print("\nforehear experiment TASK --help shows its settings.\n")
        print(examples(_EXAMPLE.format("change")))
        return
    task = PROCEDURES[check_choice("the task", words.pop(place or 0).lower(), PROCEDURES)]
    # The paradigm settles which other options there are, so it is read first.
    following = dict(pairwise(part for word in words for part in word.split("=", 1)))
    paradigm = paradigm_named(task, following.get("--paradigm"))
    _command_for(task, paradigm)(words, prog_name=f"forehear experiment {task.name}")


def _command_for(task: "type[Procedure]", kind: "type[Paradigm]") -> typer.Typer:
    from forehear.stimuli.settings import settings_of

    names = ", ".join(each.name for each in task.paradigms)
    paradigms = f"Of: {names}. The settings below are those of {kind.name}."

    def command(
        output: Annotated[Path, option(_OUT, "The folder.", "--output", "-o", metavar="DIR")],
        seed: Annotated[
            int | None, option(_OUT, "The same seed gives the same trials.", metavar="N")
        ] = None,
        force: Annotated[
            bool, option(_OUT, "Replace another experiment, if it has no responses.", "--force")
        ] = False,
        jobs: Jobs = None,
        paradigm: Annotated[Text, option(_STIMULI, paradigms, metavar="NAME")] = None,
        **settings: Any,
    ) -> None:
        from forehear.experiments.description import TEXTS
        from forehear.experiments.make import experiment

        chosen = given(paradigm=paradigm, seed=seed, jobs=jobs, **settings)
        trials = experiment(task.name, output, force=force, progress=progress_bar, **chosen)
        say(f"wrote an experiment of {len(trials)} trial(s) in {output}")
        say(f"edit {output / TEXTS}, and then run: forehear serve {shlex.quote(str(output))}")

    *common, choice, _ = inspect.signature(command).parameters.values()
    procedure = [parameter_for(setting, "Procedure") for setting in settings_of(task)]
    stimuli = [parameter_for(setting, _STIMULI) for setting in settings_of(kind)]
    choice = choice.replace(kind=inspect.Parameter.KEYWORD_ONLY)
    parameters = [*common, *procedure, choice, *stimuli]
    return app_for(command, parameters, task.__doc__, _EXAMPLE.format(task.name))

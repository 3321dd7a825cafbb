"""``forehear experiment``. A task's options are made from its settings and its paradigm's."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forehear.core.errors import check_choice

from .commands import parameters_in, place_of, run, value_after
from .console import progress_bar, say
from .options import Jobs, Text, examples, given, option
from .settings import Options

if TYPE_CHECKING:
    from forehear.experiments.procedures import Procedure
    from forehear.stimuli import Paradigm

_OUT, _STIMULI = "Output", "Stimuli"
_EXAMPLE = "experiment {} -o study/ --seed 1 --repeats 10"
_CUSTOM_EXAMPLES = (
    "experiment custom --trials mine.csv -o study/ --choices higher lower",
    "experiment custom --trials mine.csv -o study/ --answer rating --ends 1 5",
)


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
        print(examples(_EXAMPLE.format("change"), _CUSTOM_EXAMPLES[0]))
        return
    task = PROCEDURES[check_choice("the task", words.pop(place or 0).lower(), PROCEDURES)]
    _write(task, paradigm_named(task, value_after("--paradigm", words)), words)


def _write(task: "type[Procedure]", kind: "type[Paradigm]", words: list[str]) -> None:
    procedure = Options(task.declared().values(), "Procedure")
    stimuli = Options(kind.declared().values(), _STIMULI)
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

        chosen = given(paradigm=paradigm, seed=seed, jobs=jobs)
        chosen |= procedure.taken_from(settings) | stimuli.taken_from(settings)
        trials = experiment(task.name, output, force=force, progress=progress_bar, **chosen)
        say(f"wrote an experiment of {len(trials)} trial(s) in {output}")
        say(f"edit {output / TEXTS}, and then run: forehear serve {shlex.quote(str(output))}")

    *common, choice = parameters_in(command)
    parameters = [*common, *procedure.parameters, choice, *stimuli.parameters]
    uses = _CUSTOM_EXAMPLES if task.name == "custom" else [_EXAMPLE.format(task.name)]
    run(command, parameters, words, name=f"experiment {task.name}", about=task.__doc__, uses=uses)

"""``forehear experiment``. A task's options are made from its settings and its paradigm's."""

import shlex
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from forehear.core.errors import check_choice
from forehear.core.kinds import TASKS
from forehear.core.settings import Setting

from .commands import parameters_in, place_of, run, value_after
from .console import progress_bar, say
from .options import Jobs, Text, examples, given, option
from .settings import Options, flag_of, listeners_named_in
from .trials import search_for

if TYPE_CHECKING:
    from forehear.experiments.procedures import Procedure
    from forehear.stimuli import Paradigm

_OUT, _STIMULI, _CHOICE = "Output", "Stimuli", "Chosen trials"
_ADAPTIVE = "Choose the most informative trials. With --help, it lists the model's options."
_SEARCH = "models", "fix", "ranges", "grid"  # those options of fit that bear on a choice
_EXAMPLE = "experiment {} -o study/ --seed 1 --repeats 10"
_CUSTOM_EXAMPLES = (
    "experiment custom --trials mine.csv -o study/ --choices higher lower",
    "experiment custom --trials mine.csv -o study/ --answer rating --ends 1 5",
    "experiment custom --trials mine.csv -o study/ --adaptive --x level_db --guess 0.5",
    "experiment custom --trials mine.csv -o study/ --staircase level_db --reversals 12",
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
    from forehear.experiments.choosing import ByInformation, ByStaircase

    is_adaptive = "--adaptive" in words
    panels: dict[str, Iterable[Setting | None]] = {
        "Procedure": task.declared().values(),
        _STIMULI: kind.declared().values(),
        _CHOICE: (ByInformation if is_adaptive else ByStaircase).declared().values(),
    }
    searching = []
    if is_adaptive and (name := value_after("--model", words) or task.model):
        model = TASKS[name]
        listener = (
            given(listener=listeners_named_in(words)) if "listener" in model.declared() else {}
        )
        of_models = model.options_of_models("recover", **listener)
        panels["The model"] = [*model.declared().values(), *of_models]
        search = search_for(model)
        searching = [p for p in parameters_in(search) if p.name in _SEARCH]
    groups = _without_clashes(panels)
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
        adaptive: Annotated[bool, option(_CHOICE, _ADAPTIVE, "--adaptive")] = False,
        staircase: Annotated[
            Text, option(_CHOICE, "Run an up-down staircase on it.", metavar="COLUMN")
        ] = None,
        **settings: Any,
    ) -> None:
        from forehear.experiments.description import TEXTS, Description
        from forehear.experiments.make import experiment

        options = given(paradigm=paradigm, adaptive=adaptive, staircase=staircase, seed=seed)
        options |= {k: v for group in groups for k, v in group.taken_from(settings).items()}
        options |= (
            {k: v for k, v in search(**settings).items() if k in _SEARCH} if searching else {}
        )
        trials = experiment(
            task.name, output, force=force, jobs=jobs, progress=progress_bar, **options
        )
        length = f"{len(trials)} trial(s)"
        if chosen := Description.read(output).phase("test").chosen:
            at_most = "at most " * chosen.has_goal
            length = f"{at_most}{chosen.n_trials} trial(s), chosen from {len(trials)},"
        say(f"wrote an experiment of {length} in {output}")
        say(f"edit {output / TEXTS}, and then run: forehear serve {shlex.quote(str(output))}")

    *common, paradigm, adaptive, staircase = parameters_in(command)
    procedure, stimuli, *others = (group.parameters for group in groups)
    parameters = [*common, *procedure, paradigm, *stimuli, adaptive, staircase]
    parameters += [*chain(*others), *searching]
    uses = _CUSTOM_EXAMPLES if task.name == "custom" else [_EXAMPLE.format(task.name)]
    run(command, parameters, words, name=f"experiment {task.name}", about=task.__doc__, uses=uses)


def _without_clashes(panels: dict[str, Iterable[Setting | None]]) -> list[Options]:
    """Make each panel's options. A name or a flag belongs to the first that has it."""
    groups, taken = [], set[str]()
    for panel, settings in panels.items():
        free = [s for s in settings if s and taken.isdisjoint([s.name, flag_of(s)])]
        taken.update(*([s.name, flag_of(s)] for s in free))
        groups.append(Options(free, panel, "recover"))
    return groups

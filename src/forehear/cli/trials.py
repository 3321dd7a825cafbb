"""``forehear fit``, ``simulate`` and ``recover``. A task's options come from its settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from forehear.core.errors import InputError
from forehear.core.kinds import TASKS

from .commands import Deferred, Group, parameters_in, run
from .console import print_table, printable, progress_bar, say
from .options import Force, Jobs, Scheduler, Text, Texts, assignments, examples, given, option
from .settings import Options, listeners_named_in

_FIT, _GROUPS, _OUT = "The fit", "Groups and conditions", "Output"
_CHOICE = "Chosen trials, against random ones"
_NEEDED = {
    **dict.fromkeys(("change", "ratings"), "--feature pitch_st "),
    "psychometric": "--x level_db ",
}
# These stand here too, so that listing the tasks does not load them.
_QUESTIONS = {
    "change": "Did the sequence change?",
    "contraction": "Was the first of two tones higher?",
    "octave": "Is an octave-ambiguous sound heard high or low?",
    "precision": "How precisely is a sound reproduced from memory?",
    "psychometric": "How does the rate of a response rise with a stimulus?",
    "ratings": "Do ratings or reaction times follow a listener's surprisal?",
    "shepard": "Did a pair of Shepard tones step up, after a context?",
    "two-notes": "Which two notes were played together?",
}

Tables = Annotated[list[Path], typer.Argument(help="Tables, or folders of them.", metavar="TRIALS")]
Folder = Annotated[
    Path | None, option(_OUT, "A folder for tables and figures.", "--output", "-o", metavar="DIR")
]


def search_for(task: Any) -> Callable[..., dict[str, Any]]:
    """Declare the options that `fit` and `recover` share, as a function from them to keywords."""
    methods = f"Of: {', '.join(task.methods)}. The first is the default."

    def search(
        models: Annotated[
            Texts,
            option(
                _FIT, "Those to compare, or all. NAME:noise=0 fixes a value.", metavar="NAME..."
            ),
        ] = None,
        fix: Annotated[Texts, option(_FIT, "Fix a parameter.", metavar="NAME=VALUE...")] = None,
        ranges: Annotated[
            Texts, option(_FIT, "A parameter's range.", "--range", metavar="NAME=LOW:HIGH...")
        ] = None,
        grid: Annotated[Texts, option(_FIT, "A parameter's cells.", metavar="NAME=N...")] = None,
        method: Annotated[Text, option(_FIT, methods, metavar="NAME")] = None,
        folds: Annotated[
            int | None, option(_FIT, "Parts to hold out in turn (10).", metavar="N")
        ] = None,
        force: Force = False,
        jobs: Jobs = None,
        scheduler: Scheduler = None,
    ) -> dict[str, Any]:
        changes = {"fix": _numbers("--fix", fix), "ranges": _numbers("--range", ranges)}
        running = given(force=force, jobs=jobs, scheduler=scheduler, progress=progress_bar)
        searching = given(models=models, grid=_numbers("--grid", grid), method=method, folds=folds)
        return changes | searching | running

    return search


def _fit(
    trials: Tables,
    output: Folder = None,
    mapped: Annotated[
        tuple[str, str] | None,
        option(_FIT, "Map the likelihood over two parameters.", "--map", metavar="X Y"),
    ] = None,
    by: Annotated[
        Texts, option(_GROUPS, "Fit each value of these apart.", metavar="COLUMN...")
    ] = None,
    population: Annotated[
        bool, option(_GROUPS, "Fit the listeners together, with partial pooling.", "--population")
    ] = False,
    compare: Annotated[
        Text, option(_GROUPS, "Compare its groups in a population; or folder.", metavar="COLUMN")
    ] = None,
    check: Annotated[
        Texts, option(_GROUPS, "Check the fit's replicates by these.", metavar="COLUMN...")
    ] = None,
    draws: Annotated[bool, option(_GROUPS, "Save posterior draws for ArviZ.", "--draws")] = False,
    **options: Any,
) -> None:
    import forehear

    options |= given(by=by, population=population, compare=compare, check=check, draws=draws)
    report = forehear.fit(trials=trials, output=output, map=mapped or (), **options)
    print(printable(forehear.summary(report)))
    if output:
        say(f"wrote {output / 'report.html'} and the rest")


def _simulate(
    trials: Tables,
    output: Annotated[
        Text, option(_OUT, "A .csv or .tsv file. Default: stdout.", "--output", "-o", metavar="OUT")
    ] = None,
    model: Annotated[
        Text, option(_OUT, "A saved listener, or a fit's folder for a group.", metavar="FILE|DIR")
    ] = None,
    listeners: Annotated[
        int | None,
        option(_OUT, "How many in each group (the number fitted).", metavar="N"),
    ] = None,
    seed: Annotated[int | None, option(_OUT, "For the responses.", metavar="N")] = None,
    force: Force = False,
    **options: Any,
) -> None:
    import forehear

    options |= {"output": None if output == "-" else output, "seed": seed, "force": force}
    table = forehear.simulate(trials=trials, model=model, listeners=listeners, **options)
    if options["output"] is None:
        print_table(table)


def _recover(
    trials: Tables,
    output: Folder = None,
    listeners: Annotated[int, option(_FIT, "To simulate from each model (50).", metavar="N")] = 50,
    truth: Annotated[
        Texts, option(_FIT, "Their values, or ranges to draw from.", metavar="NAME=LOW:HIGH...")
    ] = None,
    power: Annotated[
        Texts, option(_GROUPS, "What a difference between groups needs.", metavar="NAME=SIZE...")
    ] = None,
    repeats: Annotated[
        list[int] | None, option(_GROUPS, "With the design run so often (1 2 4).", metavar="N...")
    ] = None,
    adaptive: Annotated[
        bool, option(_CHOICE, "Choose the most informative of the trials.", "--adaptive")
    ] = False,
    staircase: Annotated[
        Text, option(_CHOICE, "Run a two-down, one-up staircase on it.", metavar="COLUMN")
    ] = None,
    n_trials: Annotated[
        int | None, option(_CHOICE, "The length of such a session (50).", metavar="N")
    ] = None,
    seed: Annotated[int, option(_OUT, "For the simulated listeners (0).", metavar="N")] = 0,
    **options: Any,
) -> None:
    import forehear

    options |= {"listeners": listeners, "truth": _numbers("--truth", truth), "seed": seed}
    options |= given(power=_numbers("--power", power), repeats=repeats)
    options |= {"adaptive": adaptive, "staircase": staircase, "n_trials": n_trials}
    print(printable(forehear.summary(forehear.recover(trials=trials, output=output, **options))))


def _numbers(name: str, words: Texts) -> dict[str, Any]:
    """Read NAME=VALUE or NAME=LOW:HIGH from each word."""
    numbers = {}
    for parameter, text in assignments(name, words).items():
        try:
            values = [float(end) for end in text.replace("unlimited", "inf").split(":")]
        except ValueError:
            raise InputError(
                f"{name} {parameter} takes a number, or LOW:HIGH; got {text}"
            ) from None
        numbers[parameter] = values if len(values) > 1 else values[0]
    return numbers


def _run(verb: str, work: Callable[..., None], name: str, words: list[str], use: str) -> None:
    """Run a verb on a task, with the options that the two take together."""
    from forehear.tasks.tables import TableOptions

    kind = TASKS[name]
    listener = given(listener=listeners_named_in(words)) if "listener" in kind.declared() else {}
    groups = [
        Options(kind.declared().values(), "The task", verb, paired=False),
        Options(kind.options_of_models(verb, **listener), "The listener", verb),
        Options(TableOptions.declared().values(), "The table", verb),
    ]
    search = search_for(kind)
    unused: tuple[str, ...] = () if kind.methods else ("grid", "method", "mapped")
    unused += () if kind.has_conditions else ("by",)
    searching = [p for p in parameters_in(search) if verb != "simulate" and p.name not in unused]

    def command(**values: Any) -> None:
        options = {k: v for group in groups for k, v in group.taken_from(values).items()}
        options |= search(**{p.name: values.pop(p.name) for p in searching}) if searching else {}
        work(task=name, **values, **options)

    trials, *others = (p for p in parameters_in(work) if p.name not in unused)
    parameters = [trials, *(p for group in groups for p in group.parameters), *searching, *others]
    run(command, parameters, words, name=f"{verb} {name}", about=kind.__doc__, uses=[use])


def _verb(verb: str, summary: str, work: Callable[..., None], options: str) -> typer.Typer:
    """Make a verb with a command for each task, including those that other packages advertise."""

    def use(name: str) -> str:
        return f"{verb} {name} trials.csv {_NEEDED.get(name, '')}{options}"

    class Tasks(Group):
        def list_commands(self, ctx: Any) -> list[str]:
            return list(dict.fromkeys([*TASKS.names(), *self.commands]))

        def get_command(self, ctx: Any, name: str) -> Any:
            if name in self.commands:
                return self.commands[name]
            about = _QUESTIONS.get(name) or TASKS[name].__doc__
            command = Deferred(name, help=about, params=[])
            command.invoke = lambda ctx: _run(verb, work, name, ctx.args, use(name))  # type: ignore[method-assign]
            return command

    epilog = examples(*map(use, _QUESTIONS))
    style: dict[str, Any] = {"no_args_is_help": True, "subcommand_metavar": "TASK ..."}
    return typer.Typer(cls=Tasks, help=summary, epilog=epilog, **style)


_ADDS = "Add a simulated listener's responses to a table of trials."
_FINDS = "Find whether a design can identify the parameters, and tell the models apart."
VERBS = {
    "fit": _verb("fit", "Fit listeners to their responses, and compare models.", _fit, "-o fit/"),
    "simulate": _verb("simulate", _ADDS, _simulate, "--seed 1 -o simulated.csv"),
    "recover": _verb("recover", _FINDS, _recover, "--listeners 20"),
}

"""Commands that are made from the settings of a paradigm, or of an experiment's task."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import ListsOfValues, examples, option

if TYPE_CHECKING:
    from forehear.stimuli.settings import Setting


def place_of(names: Collection[str], words: Sequence[str], *options: str) -> int | None:
    """Where one of these names first stands, other than as the value of -o or of these options."""
    taking = {"-o", "--output", *options}
    free = (n for n in range(len(words)) if taking.isdisjoint(words[n - 1 : n]))
    return next((n for n in free if words[n].lower() in names), None)


def app_for(
    command: Callable[..., None],
    parameters: Sequence[inspect.Parameter],
    about: str | None,
    example: str,
) -> typer.Typer:
    vars(command)["__signature__"] = inspect.Signature(parameters)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(
        cls=ListsOfValues,
        help=about,
        epilog=examples(example),
        context_settings={"help_option_names": ["-h", "--help"]},
    )(command)
    return app


def parameter_for(setting: "Setting", panel: str) -> inspect.Parameter:
    default = " ".join(map(str, setting.default)) if setting.several else str(setting.default)
    choices = f" Of: {', '.join(setting.about.choices)}." if setting.about.choices else ""
    text = setting.about.meaning + choices + (f" ({default})" if default else "")
    word = {int: "N", float: "X", str: "NAME" if choices else "FILE", bool: ""}[setting.kind]
    kind: Any = list[setting.kind] if setting.several else setting.kind  # type: ignore[name-defined]
    described = option(panel, text, metavar=word + "..." * setting.several)
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, described],
    )

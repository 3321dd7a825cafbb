"""How commands take their words, and show their help."""

import inspect
import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from forehear.core.errors import InputError
from forehear.core.kinds import is_listener_file

from .options import UNLIMITED, examples

CONTEXT = {"help_option_names": ["-h", "--help"]}
_NUMBERS = ("N", "K", "X", "P", "SD", "SECONDS", "HZ")  # the metavars of numbers


def _without_types(params: list[Any]) -> list[Any]:
    """Keep Python's types, such as <bool>, out of the help."""
    for param in params:
        if param.param_type_name == "argument":
            param.display_type_rich = lambda ctx: None
        elif param.is_flag:
            param.metavar = " "
    return params


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))


class Command(TyperCommand):
    """Lets ``--order 1 2`` stand for ``--order 1 --order 2``, if its metavar ends in "...".

    Parsers that do this take every word up to the next option, and so swallow the input in
    ``--order 2 song.wav``. Here a list ends at the first word that is not spelled like its values.
    """

    def get_params(self, ctx: Any) -> list[Any]:
        return _without_types(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {
            name: param
            for param in self.params
            for name in param.opts
            if param.multiple and (param.metavar or "").endswith("...")
        }
        words, option, repeats = list[str](), "", []
        for word in args:
            if option in lists and words[-1] != option and _continues(lists[option], word):
                repeats.append(len(words))
                words.append(option)
            elif option not in lists or words[-1] != option:
                option = word.partition("=")[0]
            words.append(word)
        inputs = [p.name for p in self.params if p.param_type_name == "argument" and p.required]
        if repeats and inputs:  # a folder is spelled like a name, so the last may be the input
            parsed = self.make_parser(ctx).parse_args(args=list(words))[0].get(str(inputs[0]))
            if not (parsed and isinstance(parsed, str | tuple | list)):
                del words[repeats[-1]]
        return super().parse_args(ctx, words)


def _continues(option: Any, word: str) -> bool:
    """Judge by its spelling whether a word is a further value of an option."""
    if not re.match(r"[^-]|-[\d.]", word):
        return False
    if "=" in option.metavar:
        return "=" in word
    if option.metavar.startswith("FILE") or (option.name == "listener" and is_listener_file(word)):
        return True
    if option.metavar.removesuffix("...").partition("|")[0] in _NUMBERS:
        return bool(re.fullmatch(rf"-?[\d.]+(e[+-]?\d+)?|auto|{'|'.join(UNLIMITED)}", word.lower()))
    is_path = PurePath(word).suffix[1:2].isalpha() or word.endswith(("/", "\\")) or word[0] == "."
    return not is_path and not re.match(r"/|[^/]{2,}/", word)  # n/a is a code


class Deferred(TyperCommand):
    """Leaves all its words, --help too, in its context, for a command that is made from them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.args = list(args)
        return args


def run(
    command: Callable[..., None],
    parameters: Sequence[inspect.Parameter],
    words: list[str],
    *,
    name: str,
    about: str | None,
    uses: Sequence[str],
) -> None:
    """Make a command with these parameters, and run it on the ``words``."""
    keywords = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in parameters]
    if clash := {p.name for p in keywords if [each.name for each in keywords].count(p.name) > 1}:
        raise InputError(f"the setting {clash.pop()} has the name of an option; rename it")
    vars(command)["__signature__"] = inspect.Signature(keywords)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    options: dict[str, Any] = {"context_settings": CONTEXT, "no_args_is_help": True}
    summary = inspect.cleandoc(about or "").partition("\nParameters\n")[0]
    app.command(cls=Command, help=summary, epilog=examples(*uses), **options)(command)
    app(words, prog_name=f"forehear {name}")


def parameters_in(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """List the options that a function declares in its signature."""
    return [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]


def value_after(option: str, words: Sequence[str]) -> str | None:
    """Read an option ahead of the rest, if it settles which others there are."""
    parts = [part for word in words for part in word.split("=", 1)]
    return dict(pairwise(parts)).get(option)


def place_of(names: Collection[str], words: Sequence[str], *options: str) -> int | None:
    """Find where one of these names first stands, other than as the value of -o or the options."""
    taking = {"-o", "--output", *options}
    free = (n for n in range(len(words)) if taking.isdisjoint(words[n - 1 : n]))
    return next((n for n in free if words[n].lower() in names), None)

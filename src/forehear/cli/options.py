"""What the verbs' options have in common."""

import re
from typing import Any

import typer
from typer.core import TyperCommand

_NUMBER = re.compile(r"[\d.]+(e[+-]?\d+)?")
_SEVERAL = {"--order": _NUMBER, "--noise": _NUMBER, "--prior-from": re.compile(r"[^-].*")}


class SeveralValues(TyperCommand):
    """Lets ``--order 1 2`` and ``--prior-from *.wav`` stand for the option given several times."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        option = ""
        for word in args:
            if option in _SEVERAL and spelled_out[-1] == option:
                spelled_out.append(word)
            elif option in _SEVERAL and _SEVERAL[option].fullmatch(word):
                spelled_out += [option, word]
            else:
                spelled_out.append(word)
                option = word.partition("=")[0]
        return super().parse_args(ctx, spelled_out)


def option(panel: str, help_text: str, *names: str, metavar: str | None = None) -> Any:
    """An option whose default is the library's, and is stated in ``help_text``."""
    return typer.Option(
        *names, help=help_text, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text

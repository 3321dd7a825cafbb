"""What the verbs' options have in common."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[\d.]+(e[+-]?\d+)?", word))


def _is_value(word: str) -> bool:
    return bool(re.match(r"[^-]|-[\d.]", word))


def _is_name(word: str) -> bool:
    return word.isidentifier() and not Path(word).exists()


class SeveralValues(TyperCommand):
    """Lets ``--order 1 2`` and ``--prior-from *.wav`` stand for the option given several times."""

    def several(self) -> dict[str, Callable[[str], bool]]:
        """Those options, and what tells a further value from the command's own arguments."""
        return {
            "--order": _is_number,
            "--noise": _is_number,
            "--prior-from": _is_value,
            "--feature": _is_name,
        }

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled_out: list[str] = []
        several, option = self.several(), ""
        for word in args:
            if option in several and spelled_out[-1] == option:
                spelled_out.append(word)
            elif option in several and several[option](word):
                spelled_out += [option, word]
            else:
                spelled_out.append(word)
                option = word.partition("=")[0]
        return super().parse_args(ctx, spelled_out)


class ListsOfValues(SeveralValues):
    """For a command with no arguments, where any option that can be repeated takes a list."""

    def several(self) -> dict[str, Callable[[str], bool]]:
        return {option.opts[0]: _is_value for option in self.params if option.multiple}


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

"""What the verbs' options have in common."""

import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from forehear.core.errors import InputError

Text = str | None
Texts = list[str] | None
Number = float | None
# Some options of a command, as a function from them to the library's keywords.
Group = Callable[..., dict[str, Any]]


def option(panel: str, help_text: str, *names: str, metavar: str | None = None) -> Any:
    """An option whose default is the library's, and is stated in ``help_text``.

    A flag's blank ``metavar`` keeps Typer from showing its type.
    """
    return typer.Option(
        *names, help=help_text, metavar=metavar or " ", rich_help_panel=panel, show_default=False
    )


# Options that are the same in every verb.
Decimal = Annotated[Text, option("Reading", "The decimal mark, if in doubt.", metavar=".|,")]
Sheet = Annotated[Text, option("Reading", "A workbook's sheet, if in doubt.", metavar="NAME")]
Encoding = Annotated[
    Text, option("Reading", "A text file's encoding, if it is misread.", metavar="NAME")
]
Columns = Annotated[
    Texts, option("Reading", "The table's name for one of our columns.", metavar="OURS=THEIRS...")
]
Where = Annotated[
    Texts, option("Reading", "Keep these rows. Also != and A,B,C.", metavar="COLUMN=VALUE...")
]
Jobs = Annotated[int | None, option("Running", "How many cores to use (all).", metavar="N")]
Scheduler = Annotated[Text, option("Running", "Use this Dask cluster.", metavar="ADDRESS")]
Force = Annotated[
    bool, option("Running", "Redo all, and replace files that are in the way.", "--force")
]

_UNLIMITED = ("unlimited", "none", "inf")


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"[\d.]+(e[+-]?\d+)?", word))


def _is_memory(word: str) -> bool:
    return _is_number(word) or word.lower() in (*_UNLIMITED, "auto")


def is_code(word: str) -> bool:
    """Not an option, and not a table, whether it is there or mistyped."""
    return _is_value(word) and not Path(word).exists() and not Path(word).suffix[1:].isalpha()


def is_assignment(word: str) -> bool:
    return "=" in word and _is_value(word) and not Path(word).exists()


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
            "--memory": _is_memory,
            "--noise": _is_number,
            "--prior-from": _is_value,
            "--feature": _is_name,
            "--channel": str.isdecimal,
            "--column": is_assignment,
            "--where": is_assignment,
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


class TaskCommand(SeveralValues):
    def several(self) -> dict[str, Callable[[str], bool]]:
        assigning = ("--fix", "--range", "--grid", "--truth")
        coded = ("--yes", "--no", "--missed", "--no-change", "--models")
        naming = ("--feature", "--family", "--row-before")
        return (
            super().several()
            | dict.fromkeys(assigning, is_assignment)
            | dict.fromkeys(coded + naming, is_code)
        )


def command_with(run: Callable[..., None], groups: Sequence[Group]) -> Callable[..., None]:
    """A command for ``run(options, ...)``, with the groups' options as well as its own."""
    own = list(inspect.signature(run).parameters.values())[1:]
    shared = {group: inspect.signature(group).parameters for group in groups}

    def command(**values: Any) -> None:
        options: dict[str, Any] = {}
        for group, names in shared.items():
            options |= group(**{name: values.pop(name) for name in names})
        run(options, **values)

    everything = [*own, *(p for parameters in shared.values() for p in parameters.values())]
    vars(command)["__signature__"] = inspect.Signature(everything)
    command.__doc__ = run.__doc__
    return command


def examples(*commands: str) -> str:
    """The end of a command's help."""
    return "\n\n".join(["Examples:", *(f"forehear {command}" for command in commands)])


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def memory_from(words: Texts) -> dict[str, Any]:
    if not words:
        return {}
    return {"memory": [None if w.lower() in _UNLIMITED else number_or_word(w) for w in words]}


def assignments(name: str, words: Texts) -> dict[str, str]:
    if wrong := next((word for word in words or [] if "=" not in word), None):
        raise InputError(f"{name} takes NAME=VALUE; got {wrong}")
    return dict(word.split("=", 1) for word in words or [])

"""What the verbs' options have in common."""

from typing import Annotated, Any

import typer

from forehear.core.errors import InputError

Text = str | None
Texts = list[str] | None


def option(panel: str, help_text: str, *names: str, metavar: str | None = None) -> Any:
    """Declare an option whose default is the library's, and is stated in ``help_text``."""
    return typer.Option(
        *names, help=help_text, metavar=metavar or None, rich_help_panel=panel, show_default=False
    )


# Options that are the same in every verb.
Jobs = Annotated[int | None, option("Running", "How many cores to use (all).", metavar="N")]
Scheduler = Annotated[Text, option("Running", "Use this Dask cluster.", metavar="ADDRESS")]
Force = Annotated[
    bool, option("Running", "Redo all, and replace files that are in the way.", "--force")
]

UNLIMITED = ("unlimited", "none", "inf")


def examples(*commands: str) -> str:
    """Write the end of a command's help."""
    return "\n\n".join(["Examples:", *(f"forehear {command}" for command in commands)])


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def assignments(name: str, words: Texts) -> dict[str, str]:
    if wrong := next((word for word in words or [] if "=" not in word), None):
        raise InputError(f"{name} takes NAME=VALUE; got {wrong}")
    return dict(word.split("=", 1) for word in words or [])

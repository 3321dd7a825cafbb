"""texts.toml: every word that participants read, the keys they press, and the links in and out."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from forehear.core.errors import InputError, check_choice, concerning
from forehear.io.files import read_text

from .description import TEXTS, Description

PLACEHOLDER = "[FILL IN"
MOST_QUESTIONS = 20

Texts = dict[str, dict[str, Any]]


def first_texts(name: str, gaps: dict[str, str]) -> str:
    """The file as it is before a researcher edits it."""

    def template(name: str) -> Template:
        return Template((files(__package__) / "wording" / f"{name}.toml").read_text("utf-8"))

    return template("common").substitute(task=template(name).substitute(gaps).strip())


def read_texts(folder: Path, description: Description) -> Texts:
    """The folder's texts, checked. One that was deleted is as it first was, but for questions."""
    first = tomllib.loads(description.first_texts)
    with concerning(folder / TEXTS):
        try:
            edited = tomllib.loads(read_text(folder / TEXTS))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"this is not valid TOML: {error}") from None
        questions = edited.pop("questions", {})
        _check_task(edited, first["task"]["name"])
        texts: Texts = _merged(first, edited, "")
        _check_questions(questions)
        _check_links(texts["links"])
        _check_keys(texts["choices"], description)
    return texts | {"questions": questions}


def _merged(first: Any, edited: Any, name: str) -> Any:
    if isinstance(first, dict) and isinstance(edited, dict):
        for key in edited:
            check_choice(f"each name in [{name}]" if name else "each section", key, first)
        return {
            key: _merged(value, edited.get(key, value), f"{name}.{key}".lstrip("."))
            for key, value in first.items()
        }
    if isinstance(first, list) and isinstance(edited, list) and len(first) == len(edited):
        return [_merged(*pair, name) for pair in zip(first, edited, strict=True)]
    if isinstance(first, str) and isinstance(edited, str):
        return edited
    kinds: dict[type, str] = {
        dict: "a section",
        list: f"a list of {len(first)} texts",
        str: "text, in quotes",
    }
    raise InputError(f"{name} must be {kinds[type(first)]}")


def _check_task(edited: dict[str, Any], name: str) -> None:
    own = edited.get("task")
    if isinstance(own, dict) and own.get("name", name) != name:
        raise InputError(
            f"these texts are for {own['name']!r}, not {name!r}; move the file, make the "
            "experiment again, and copy over what you need"
        )


def _check_questions(questions: Any) -> None:
    if not isinstance(questions, dict) or len(questions) > MOST_QUESTIONS:
        raise InputError(f"[questions] must be a section of at most {MOST_QUESTIONS}")
    for name, question in questions.items():
        if not re.fullmatch(r"\w{1,40}", name, re.ASCII) or not isinstance(question, str):
            raise InputError(f'write each question as name = "text", in letters and _; got {name}')


def _check_links(links: dict[str, str]) -> None:
    for name in ("completion_url", "screened_out_url"):
        if links[name] and not re.match(r"https?://[^/\s]\S*$", links[name]):
            raise InputError(f"{name} must start with https:// or http://; got {links[name]!r}")


def _check_keys(choices: dict[str, dict[str, str]], description: Description) -> None:
    for phase in description.phases:
        keys = [choices[name]["key"].lower() for name in getattr(phase.question, "choices", [])]
        if twice := next((key for key in keys if key and keys.count(key) > 1), None):
            raise InputError(f"two choices have the key {twice!r}; give each its own")

"""texts.toml: every word that participants read, the keys they press, and the links in and out."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.io.files import read_text

from .description import TEXTS, Description
from .keys import check_key_names, check_keys

PLACEHOLDER = "[FILL IN"
MOST_QUESTIONS = 20

# Braces around a comma are left alone, since addresses are written {ann,bo}@example.org.
_IN_BRACES = re.compile(r"\{+[^{},]*\}+")
_COUNTED = "task.instructions", "pages.headphones", "pages.training", "pages.test", "pages.break"
_FILLED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_COUNTED, ("trials", "blocks", "done")),
    **dict.fromkeys(("links.completion_url", "links.screened_out_url"), ("participant",)),
    **dict.fromkeys(("pages.finished", "pages.screened_out"), ("participant",)),
    "task.tally": ("found", "matches", "false"),
    "words.accuracy": ("percent",),
}

Texts = dict[str, dict[str, Any]]


def first_texts(
    name: str, gaps: dict[str, str], *, marks_training: bool = True, may_end_sooner: bool = False
) -> str:
    """Write out the texts as they are before a researcher edits them."""
    marking = ", and be told whether you are right" * marks_training
    task, at_most = _wording(name, **gaps).strip(), "at most " * may_end_sooner
    return _wording("common", task=task, marking=marking, at_most=at_most)


def _wording(name: str, /, **gaps: str) -> str:
    text = (files(__package__) / "wording" / f"{name}.toml").read_text("utf-8")
    return Template(text).substitute(gaps)


def read_texts(folder: Path, description: Description) -> Texts:
    """Read and check the folder's texts. A deleted one reverts, unless it is a question."""
    with concerning(folder / TEXTS):
        return parse_texts(read_text(folder / TEXTS), description)


def parse_texts(toml: str, description: Description) -> Texts:
    try:
        edited, first = tomllib.loads(toml), tomllib.loads(description.first_texts)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this is not valid TOML: {error}") from None
    # The page may need words that did not exist when the folder was made.
    usual = tomllib.loads(_wording("common", task="", marking="", at_most=""))
    first["words"] = usual["words"] | first["words"]
    questions, keys = edited.pop("questions", {}), edited.pop("keys", {})
    _check_task(edited, first["task"]["name"])
    texts: Texts = _merged(first, edited, "")
    _check_questions(questions)
    _check_links(texts["links"])
    check_keys(texts["choices"], description)
    check_key_names(keys)
    texts["questions"] = questions
    _check_placeholders(texts, description)
    return texts | {"keys": keys}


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
    section = edited.get("task")
    if isinstance(section, dict) and section.get("name", name) != name:
        raise InputError(
            f"these texts are for {section['name']!r}, not {name!r}; move the file, make the "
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


def _check_placeholders(texts: Texts, description: Description) -> None:
    """Refuse any placeholder that the page would show as it is typed."""
    test = description.phase("test")
    filled = _FILLED | {"task.prompt": tuple(test.question.cue(test.trials[0]))}
    for name, text in _each_text(texts):
        known = [f"{{{word}}}" for word in filled.get(name, ())]
        if unknown := [each for each in _IN_BRACES.findall(text) if each not in known]:
            remedy = f"it may have {listing(known)}" if known else "nothing is filled in there"
            raise InputError(f"{name} has the unknown placeholder {unknown[0]}; {remedy}")


def _each_text(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _each_text(item, f"{name}.{key}".lstrip("."))
    else:
        yield from ((name, text) for text in (value if isinstance(value, list) else [value]))

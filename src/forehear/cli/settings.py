"""Options that are made from the declarations of settings. See `forehear.core.settings`."""

import inspect
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from types import NoneType
from typing import Annotated, Any

from forehear.core.kinds import LISTENERS, is_listener_file
from forehear.core.settings import Setting

from .commands import value_after
from .options import UNLIMITED, assignments, number_or_word, option

_METAVARS = {"s": "SECONDS", "unit heard": "SD"}
_WORDS = {"true": True, "false": False, "none": None}


class Options:
    """The options for some settings, in a panel of the help. A verb sees only those that it takes.

    A flag that is off by default has no opposite, unless the options are ``paired``.
    """

    def __init__(
        self, settings: Iterable[Setting | None], panel: str, verb: str = "", *, paired: bool = True
    ) -> None:
        self._settings = [s for s in settings if s and verb in (s.about.verbs or [verb])]
        self.parameters = [_parameter(s, panel, paired) for s in self._settings]

    def taken_from(self, values: dict[str, Any]) -> dict[str, Any]:
        """Take these options out of all that was parsed, and give those that the user gave."""
        texts = [(setting, values.pop(setting.name)) for setting in self._settings]
        return {s.name: _converted(s, text) for s, text in texts if text is not None}


def kind_saved_in(file: str | None) -> str | None:
    """Read the kind of a saved listener. A bad file has none, and the verb reports it later."""
    with suppress(OSError, ValueError, AttributeError):
        kind = json.loads(Path(file or "").read_bytes()).get("kind")
        return kind if isinstance(kind, str) else None
    return None


def listeners_named_in(words: Sequence[str]) -> list[str] | None:
    """Read each listener that follows --listener, or else the kind in the file of --model."""
    parts = [part for word in words for part in re.split(r"(?<=^--listener)=", word)]
    known, named = LISTENERS.names(), []
    for n in (n for n, part in enumerate(parts) if part == "--listener"):
        further = takewhile(
            lambda word: word.partition(":")[0] in known or is_listener_file(word), parts[n + 2 :]
        )
        named += [*parts[n + 1 : n + 2], *further]
    return named or ([kind] if (kind := kind_saved_in(value_after("--model", words))) else None)


def flag_of(setting: Setting) -> str:
    return "--" + (setting.about.flag or setting.name.replace("_", "-"))


def _parameter(setting: Setting, panel: str, paired: bool) -> inspect.Parameter:
    about, types = setting.about, setting.types - {NoneType}
    is_list = "mapping" in setting.forms or ("list" in setting.forms and not about.per_step)
    is_plain = (
        len(types) == 1 and types < {bool, int, float} and not (setting.words or about.per_step)
    )
    kind: Any = next(iter(types)) if is_plain and "mapping" not in setting.forms else str
    flag = flag_of(setting)
    if kind is bool and "/" not in flag and (paired or setting.default):
        flag += f"/--no-{flag[2:]}"
    if setting.length:
        kind, is_list = tuple[(kind,) * setting.length], False  # type: ignore[misc]
    described = option(panel, _help(setting), flag, metavar=_metavar(setting) + "..." * is_list)
    annotation = Annotated[(list[kind] if is_list else kind) | None, described]  # type: ignore[valid-type]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _metavar(setting: Setting) -> str:
    unit, types = setting.about.unit, setting.types
    if setting.words:
        return "N|unlimited"
    usual = "X" if float in types else "N" if int in types else "NAME"
    usual = "FILE" if os.PathLike in types else "" if bool in types else usual
    return (_METAVARS.get(unit) or unit.upper() or usual) + "|COLUMN" * setting.about.per_step


def _help(setting: Setting) -> str:
    """Give the setting's meaning, with its choices and its default."""
    default, choices = setting.default, setting.about.choices
    values = default if isinstance(default, tuple | list) else [default]
    words = [{True: "on", False: "off"}[x] if isinstance(x, bool) else str(x) for x in values]
    parts = [setting.about.meaning, f"Of: {', '.join(choices)}." * bool(choices)]
    is_worth_saying = default not in (None, "", ()) and default is not False
    return " ".join(filter(None, [*parts, f"({' '.join(words)})" * is_worth_saying]))


def _converted(setting: Setting, given: Any) -> Any:
    """Turn the texts that were parsed into the types of a setting, which then checks them."""
    if "mapping" in setting.forms:
        pairs: Mapping[str, str] = assignments(f"--{setting.about.flag or setting.name}", given)
        if Any not in setting.types:
            return pairs
        return {
            name: _WORDS.get(text.lower(), number_or_word(text)) for name, text in pairs.items()
        }
    if isinstance(given, list):
        return [_converted(setting, text) for text in given]
    if isinstance(given, str) and setting.words and given.lower() in UNLIMITED:
        return None
    is_number = float in setting.types or (int in setting.types and str not in setting.types)
    return number_or_word(given) if isinstance(given, str) and is_number else given

"""A rule as a NumPy .npz file: its arrays, and a JSON text that says what they are."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from forehear.core.errors import InputError, concerning
from forehear.io.files import PathLike, written_whole

from ..parameters import Parameter
from .cells import CellTable
from .informative import MostInformative
from .outcomes import Outcomes
from .rules import Candidates, Rule
from .staircase import UpDown

_FORMAT = 1
_KINDS: dict[type, str] = {
    MostInformative: "adaptive",
    UpDown: "staircase",
    Candidates: "candidates",
    CellTable: "cells",
    Outcomes: "outcomes",
    Parameter: "parameter",
}


def save_rule(rule: Rule, path: PathLike) -> None:
    """Write all that a rule needs in order to choose trials, which is no model and no stimulus."""
    arrays: dict[str, Any] = {}

    def described(value: Any) -> Any:
        if is_dataclass(value):
            parts = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
            return {"kind": _KINDS[type(value)], "fields": parts}
        if not isinstance(value, np.ndarray):
            return value.item()
        arrays[name := f"array_{len(arrays)}"] = value
        return {"kind": "array", "name": name}

    text = json.dumps({"format_version": _FORMAT, "rule": rule}, default=described)
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, description=text, **arrays)


def load_rule(path: PathLike) -> Rule:
    """Reopen a rule that `save_rule` wrote."""
    classes = {name: cls for cls, name in _KINDS.items()}

    def built(record: dict[str, Any]) -> Any:
        if record.get("kind") == "array":
            return arrays[record["name"]]
        if record.get("kind") not in classes:
            return record
        parts = {k: tuple(v) if isinstance(v, list) else v for k, v in record["fields"].items()}
        return classes[record["kind"]](**parts)

    with concerning(path), Path(path).open("rb") as file:
        try:
            text = str((arrays := np.load(file))["description"])
            if json.loads(text)["format_version"] == _FORMAT:
                rule: Rule = json.loads(text, object_hook=built)["rule"]
                return rule
        except (BadZipFile, EOFError, LookupError, TypeError, ValueError):
            raise InputError("this is not a rule for choosing trials, or it is damaged") from None
        raise InputError("this rule is in a later format; upgrade forehear")

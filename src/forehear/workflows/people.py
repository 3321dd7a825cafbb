"""Who is to be simulated: one listener, or a whole group from a fit."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forehear.core.errors import InputError, check_integer
from forehear.fitting.model import Model
from forehear.io.results import PEOPLE_FILE, read_people, read_record, saved_model
from forehear.tasks.findings import Findings

Record = dict[str, Any]


def people_in(
    model: Any, listeners: int | None, rng: np.random.Generator
) -> tuple[list[Record], list[Path]]:
    """List the records that a ``model`` stands for, and the files that they were read from.

    The records of a group are marked ``in_group``. A person has one for each of their conditions.
    """
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    if isinstance(model, Findings):
        return _group([*model.saved.values()], model.people, listeners, rng), []
    if path and path.is_dir():
        if not (files := sorted(path.glob("listeners/*.json"))):
            raise InputError(f"{path} has no saved listeners, so it is not the folder of a fit")
        fitted, drawn = [*map(read_record, files)], read_people(path)
        return _group(fitted, drawn, listeners, rng), [*files, *path.glob(PEOPLE_FILE)]
    if listeners is not None:
        raise InputError("a number of listeners is for a whole fit; give its folder as --model")
    if isinstance(model, Model):
        return [{"object": model}], []
    if isinstance(model, str) and path and not (path.suffix or path.exists()):
        return [{"name": model}], []
    return [saved_model(model)], [path] if path else []


def _group(
    fitted: list[Record], drawn: list[Record], listeners: int | None, rng: np.random.Generator
) -> list[Record]:
    """Choose as many of the ``drawn`` people for each group as were asked for, or were fitted."""
    if not fitted:
        raise InputError("this fit has no listener that can be simulated")
    if not drawn and listeners is not None:
        raise InputError("only a fit with --population can give new listeners")
    chosen: set[str] = set()
    if drawn:
        pool = _conditions_by_person(drawn)
        sizes = _conditions_by_person(fitted).value_counts()
        for conditions, people in pool.groupby(pool, sort=False):
            usual = min(int(sizes.get(conditions, sizes.max())), len(people))
            wanted = usual if listeners is None else listeners
            count = check_integer("listeners", wanted, 1, len(people))
            chosen.update(rng.choice(people.index, count, replace=False))
    records = [record for record in drawn if record["listener"] in chosen] or fitted
    return [record | {"in_group": True} for record in records]


def _conditions_by_person(records: list[Record]) -> "pd.Series[str]":
    """Describe the group of each person, by all the conditions that they have."""
    conditions = pd.Series([repr(record.get("conditions")) for record in records])
    people = [record["listener"] for record in records]
    return conditions.groupby(people, sort=False).agg(lambda each: " ".join(sorted(each)))

"""A paradigm's settings are dataclass fields, annotated with what they mean and may be.

The checks, the command's options and their help all come from those annotations.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, get_args, get_origin

from forehear.core.errors import InputError, check_choice, check_integer, check_number

SHORTEST_S = 0.001


@dataclass(frozen=True)
class About:
    meaning: str
    low: float = 0
    high: float = 100_000
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Setting:
    """``kind`` is int, float, bool or str; a str without choices is a path."""

    name: str
    kind: type
    several: bool
    default: Any
    about: About

    def checked(self, value: Any) -> Any:
        if not self.several:
            return self._checked_one(value)
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        values = tuple(map(self._checked_one, value if is_list else [value]))
        if not values and self.default:
            raise InputError(f"{self.name} needs at least one value")
        return values

    def _checked_one(self, value: Any) -> Any:
        if self.about.choices:
            return check_choice(self.name, value, self.about.choices)
        if self.kind is str:
            return os.fspath(value or "")
        if self.kind is bool:
            return bool(value)
        check = check_integer if self.kind is int else check_number
        return check(self.name, value, self.about.low, self.about.high)  # type: ignore[arg-type]


def settings_of(paradigm: Any) -> list[Setting]:
    found = []
    for field in fields(paradigm):
        hint, about = get_args(field.type)
        several = get_origin(hint) is Sequence
        kind = get_args(hint)[0] if get_args(hint) else hint
        found.append(Setting(field.name, kind, several, field.default, about))
    return found


# Settings that paradigms share, each with a default of its own.
Repeats = Annotated[int, About("Trials in each condition.", 1)]
Tones = Annotated[int, About("Tones in a trial.", 4)]
ToneDuration = Annotated[float, About("Duration of a tone, ramps included.", SHORTEST_S, 60)]
Ramp = Annotated[float, About("Duration of each onset and offset ramp.", 0, 30)]
Ioi = Annotated[float, About("Time from one onset to the next.", SHORTEST_S, 600)]
Gap = Annotated[float, About("Silence between tones.", 0, 600)]
Centre = Annotated[float, About("The middle of the pitch range.", 20)]
Lowest = Annotated[float, About("The lowest tone.", 20)]
Step = Annotated[float, About("Semitones between neighbouring pitches.", 0.001, 48)]

"""The listeners and tasks that can be chosen by name.

A saved file names a kind and never a module, so opening one runs no code that is not installed.
"""

from importlib.metadata import EntryPoint, entry_points
from pathlib import PurePath
from typing import Any

from .errors import InputError, check_choice


class Registry:
    """Classes by name: ours, those defined in this program, and those that packages advertise.

    Each is imported only when it is asked for. ``ours`` maps a name to "module:Class".
    """

    def __init__(self, what: str, ours: dict[str, str]) -> None:
        self._what, self._group, self.ours = what, f"forehear.{what}s", ours
        self._classes: dict[str, Any] = {}

    def add(self, name: str, cls: type) -> None:
        if name in self.ours and not cls.__module__.startswith("forehear."):
            raise InputError(f"forehear has a {self._what} named {name}; give yours another name")
        self._classes[name] = cls

    def names(self) -> list[str]:
        advertised = sorted(entry_points(group=self._group).names)
        return list(dict.fromkeys([*self.ours, *self._classes, *advertised]))

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str) or name not in {*self.ours, *self._classes}:
            check_choice(f"the {self._what}", name, self.names())
            self._classes[name] = entry_points(group=self._group)[name].load()
        return self._classes.get(name) or EntryPoint(name, self.ours[name], self._group).load()


def is_listener_file(listener: object) -> bool:
    """Whether a saved listener's file stands in the place of a name."""
    return isinstance(listener, str | PurePath) and str(listener).lower().endswith(".json")


LISTENERS = Registry(
    "listener",
    {
        "drex": "forehear.drex:DREX",
        "layered": "forehear.drex.layered:LayeredListener",
        "melody": "forehear.melody:MelodyListener",
        "memory": "forehear.memory:MemoryListener",
        "ppm": "forehear.memory:PPM",
    },
)
TASKS = Registry(
    "task",
    {
        "change": "forehear.tasks.change:Change",
        "contraction": "forehear.tasks.contraction:Contraction",
        "octave": "forehear.tasks.octave:Octave",
        "precision": "forehear.tasks.precision:Precision",
        "psychometric": "forehear.tasks.psychometric:Psychometric",
        "ratings": "forehear.tasks.ratings:Ratings",
        "shepard": "forehear.tasks.shepard:Shepard",
        "two-notes": "forehear.tasks.two_notes:TwoNotes",
    },
)

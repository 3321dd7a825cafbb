"""Tasks: what a table of trials holds, and the models that answer them."""

from forehear.core.errors import check_choice

from .change import Change
from .contraction import Contraction
from .octave import Octave
from .sheets import Layout, Sheet, TrialSource, open_sheets
from .shepard import Shepard
from .task import GridTask, Task
from .two_notes import TwoNotes

__all__ = [
    "Contraction",
    "GridTask",
    "Layout",
    "Sheet",
    "Task",
    "TrialSource",
    "open_sheets",
    "task_named",
]

_TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Change, Contraction, Octave, Shepard, TwoNotes)
}


def task_named(name: str) -> type[Task]:
    return _TASKS[check_choice("the task", name, _TASKS)]

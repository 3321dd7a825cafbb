"""The tasks that an experiment can run."""

from typing import Any

from forehear.core.errors import check_choice

from .change import Change
from .custom import Custom
from .memory import NBack, Precision
from .pitch import Contraction, Octave, Shepard, TwoNotes
from .procedure import Procedure

__all__ = ["PROCEDURES", "Procedure", "paradigm_named"]

_IN_ORDER: list[type[Procedure]] = [
    Change,
    Contraction,
    Shepard,
    Octave,
    TwoNotes,
    NBack,
    Precision,
    Custom,
]
PROCEDURES = {procedure.name: procedure for procedure in _IN_ORDER}


def paradigm_named(procedure: type[Procedure], name: str | None) -> type[Any]:
    kinds = {kind.name: kind for kind in procedure.paradigms}
    name = name or next(iter(kinds))
    return kinds[check_choice(f"the paradigm of {procedure.name}", name, kinds)]

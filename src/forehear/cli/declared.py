"""Verbs whose options are mostly made from the declarations of their settings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from forehear.core.settings import Settings

from .commands import parameters_in
from .settings import Options

Verb = Callable[..., None]


def with_options(panels: dict[str, type[Settings]]) -> Callable[[Verb], Verb]:
    """Give a verb an option for each setting, by panel. Those given reach its ``**options``."""
    groups = [
        Options(cls.declared().values(), panel, paired=False) for panel, cls in panels.items()
    ]

    def decorate(verb: Verb) -> Verb:
        @wraps(verb)
        def command(**values: Any) -> None:
            options = {k: v for group in groups for k, v in group.taken_from(values).items()}
            verb(**values, **options)

        inputs, *others = (p.replace(kind=p.KEYWORD_ONLY) for p in parameters_in(verb))
        made = [parameter for group in groups for parameter in group.parameters]
        vars(command)["__signature__"] = inspect.Signature([inputs, *made, *others])
        return command

    return decorate

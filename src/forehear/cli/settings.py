"""Options that are made from the settings of a paradigm, or of an experiment's task."""

import inspect
from typing import TYPE_CHECKING, Annotated, Any

from .options import option

if TYPE_CHECKING:
    from forehear.stimuli.settings import Setting


def parameter_for(setting: "Setting", panel: str) -> inspect.Parameter:
    default = " ".join(map(str, setting.default)) if setting.several else str(setting.default)
    choices = f" Of: {', '.join(setting.about.choices)}." if setting.about.choices else ""
    text = setting.about.meaning + choices + (f" ({default})" if default else "")
    word = {int: "N", float: "X", str: "NAME" if choices else "FILE", bool: ""}[setting.kind]
    kind: Any = list[setting.kind] if setting.several else setting.kind  # type: ignore[name-defined]
    described = option(panel, text, metavar=word + "..." * setting.several)
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, described],
    )

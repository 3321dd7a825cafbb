"""Named sets of values, which fill in the settings that a user leaves out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from forehear.core.errors import check_choice
from forehear.core.settings import About, Settings

FOREVER_S = 1e9  # stands for an infinite time, which JSON cannot hold


@dataclass(frozen=True, kw_only=True)
class WithPresets(Settings):
    """Settings that, if they are None, take their values from the ``preset``.

    Parameters
    ----------
    filled_from
        The preset that has already given its values. It is recorded so that another preset, given
        to a saved listener, replaces those values and no others.
    """

    presets: ClassVar[Mapping[str, Mapping[str, Any]]]

    preset: str = "ideal"
    filled_from: Annotated[str | None, About(verbs=("none",))] = field(default=None, repr=False)

    def __post_init__(self) -> None:
        values = self.presets[check_choice("preset", self.preset, self.presets)]
        earlier = self.presets.get(self.filled_from or "", {})
        for name, value in values.items():
            given = getattr(self, name)
            if given is None or (name in earlier and given == earlier[name]):
                vars(self)[name] = value
            elif name.endswith("_s") and given == math.inf:
                vars(self)[name] = FOREVER_S
        vars(self)["filled_from"] = self.preset
        super().__post_init__()

    @classmethod
    def _departures(cls, model: Mapping[str, Any]) -> dict[str, Any]:
        """Name a listener's preset, and each of its numbers and flags that differs from that."""
        usual = cls(preset=model["preset"]).to_dict()
        changed = {k: v for k, v in model.items() if v != usual[k] and k in cls.declared()}
        return {"preset": model["preset"], **changed}

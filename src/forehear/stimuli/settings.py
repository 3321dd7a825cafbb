"""Settings that paradigms share. Each paradigm gives them its defaults."""

from dataclasses import dataclass
from typing import Annotated

from forehear.core import settings

SHORTEST_S = 0.001


@dataclass(frozen=True)
class About(settings.About):
    """A number in a design is positive and of a modest size, unless its declaration says not."""

    low: float = 0
    high: float = 100_000


Repeats = Annotated[int, About("Trials in each condition.", 1)]
Tones = Annotated[int, About("Tones in a trial.", 4)]
ToneDuration = Annotated[float, About("Duration of a tone, ramps included.", SHORTEST_S, 60)]
Ramp = Annotated[float, About("Duration of each onset and offset ramp.", 0, 30)]
Ioi = Annotated[float, About("Time from one onset to the next.", SHORTEST_S, 600)]
Gap = Annotated[float, About("Silence between tones.", 0, 600)]
Centre = Annotated[float, About("The middle of the pitch range.", 20)]
Lowest = Annotated[float, About("The lowest tone.", 20)]
Step = Annotated[float, About("Semitones between neighbouring pitches.", 0.001, 48)]

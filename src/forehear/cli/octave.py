"""The options of the task ``octave``."""

from typing import Annotated, Any

from .options import Number, given, option

ABOUT = "Is an octave-ambiguous sound heard high or low? Response 1 is high."
_LISTENER = "The listener"


def listener(
    coupled: Annotated[
        bool | None,
        option(_LISTENER, "Expect higher pitches to be brighter (yes).", "--coupled/--uncoupled"),
    ] = None,
    temperature: Annotated[
        Number, option(_LISTENER, "Softens the decision (5).", metavar="NATS")
    ] = None,
    bias: Annotated[Number, option(_LISTENER, "Toward the high pitch (0).", metavar="NATS")] = None,
    lapse: Annotated[Number, option(_LISTENER, "The share of guesses (0).", metavar="P")] = None,
) -> dict[str, Any]:
    return given(coupled=coupled, temperature=temperature, bias=bias, lapse=lapse)

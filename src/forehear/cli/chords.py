"""The options of the tasks ``shepard`` and ``two-notes``."""

from typing import Annotated, Any

from .options import Number, Text, Texts, assignments, given, number_or_word, option

SHEPARD = "Did a pair of Shepard tones step up, after a context? Response 1 is up."
TWO_NOTES = "Name two simultaneous notes. Response 1 is both right."
_LISTENER = "The listener"


def settings(
    pairs: Annotated[
        Texts,
        option(_LISTENER, "Any other setting of the listener.", "--set", metavar="NAME=VALUE"),
    ] = None,
) -> dict[str, Any]:
    words = {"true": True, "false": False}
    texts = assignments("--set", pairs).items()
    return {"settings": {n: words.get(text.lower(), number_or_word(text)) for n, text in texts}}


def fit_track(
    fit_track: Annotated[bool, option(_LISTENER, "Fit sigma_track too.", "--fit-track")] = False,
) -> dict[str, Any]:
    return {"fit_track": fit_track}


def tracker(
    sigma_sens: Annotated[
        Number, option(_LISTENER, "Sensory noise (0.15).", metavar="OCTAVES")
    ] = None,
    sigma_track: Annotated[
        Number, option(_LISTENER, "A track's width (0.16).", metavar="OCTAVES")
    ] = None,
    gamma: Annotated[
        Number, option(_LISTENER, "Its drift, per root second (0).", metavar="OCTAVES")
    ] = None,
    lapse: Annotated[Number, option(_LISTENER, "The share of guesses (0).", metavar="P")] = None,
) -> dict[str, Any]:
    return given(sigma_sens=sigma_sens, sigma_track=sigma_track, gamma=gamma, lapse=lapse)


def processor(
    parsing: Annotated[
        Text, option(_LISTENER, "known, unknown (the default) or by-ear.", metavar="KIND")
    ] = None,
    floor: Annotated[
        Number, option(_LISTENER, "The least noise, as a share (0.01).", metavar="X")
    ] = None,
    curvature: Annotated[
        Number, option(_LISTENER, "How fast it rises (0.25).", metavar="X")
    ] = None,
    resolution_erb: Annotated[
        Number, option(_LISTENER, "Closer partials in an ear merge (0).", metavar="ERB")
    ] = None,
    lapse: Annotated[Number, option(_LISTENER, "The share of guesses (0).", metavar="P")] = None,
) -> dict[str, Any]:
    return given(
        parsing=parsing,
        floor=floor,
        curvature=curvature,
        resolution_erb=resolution_erb,
        lapse=lapse,
    )

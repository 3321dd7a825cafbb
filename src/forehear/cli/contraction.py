"""The options of the task ``contraction``."""

from typing import Annotated, Any

from .options import Number, Text, Texts, assignments, given, number_or_word, option

ABOUT = "Was the first of two tones higher? Response 1 is yes."
_ANALYSIS, _OBSERVER = "The analysis", "The observer"
_OTHERS = "recent_width, floor, kappa, gamma, offset or lapse."


def prior(
    prior: Annotated[
        Text,
        option(
            _OBSERVER,
            "A fixed prior, from the tones: uniform, gaussian or empirical.",
            metavar="KIND",
        ),
    ] = None,
) -> dict[str, Any]:
    return given(prior=prior)


def analysis(
    accuracy: Annotated[
        tuple[float, float] | None,
        option(_ANALYSIS, "Include only these percentages correct.", metavar="FROM BELOW"),
    ] = None,
    lags: Annotated[
        int | None, option(_ANALYSIS, "Curves for this many earlier trials.", metavar="N")
    ] = None,
    history: Annotated[
        bool, option(_ANALYSIS, "Test the last response and feedback.", "--history")
    ] = False,
    by_accuracy: Annotated[
        bool, option(_ANALYSIS, "Curves for each accuracy group.", "--by-accuracy")
    ] = False,
    compare: Annotated[
        Text, option(_ANALYSIS, "Compare these groups of listeners.", metavar="COLUMN")
    ] = None,
    bias_driven: Annotated[
        bool, option(_ANALYSIS, "Score the trials where bias overrules the tones.", "--bias-driven")
    ] = False,
) -> dict[str, Any]:
    return given(
        accuracy=accuracy,
        lags=lags,
        history=history,
        by_accuracy=by_accuracy,
        compare=compare,
        bias_driven=bias_driven,
    )


def observer(
    noise: Annotated[
        Number, option(_OBSERVER, "Of the first tone (0.1).", metavar="OCTAVES")
    ] = None,
    ratio: Annotated[
        Number, option(_OBSERVER, "The second's, over the first's (0.5).", metavar="X")
    ] = None,
    width: Annotated[
        Number, option(_OBSERVER, "Of a remembered trial (0.3).", metavar="OCTAVES")
    ] = None,
    eta: Annotated[
        Number, option(_OBSERVER, "How long its weight lasts (1).", metavar="TRIALS")
    ] = None,
    persistence: Annotated[
        Number, option(_OBSERVER, "The weight that stays (0.001).", metavar="X")
    ] = None,
    others: Annotated[Texts, option(_OBSERVER, _OTHERS, "--set", metavar="NAME=VALUE")] = None,
) -> dict[str, Any]:
    rest = {name: number_or_word(text) for name, text in assignments("--set", others).items()}
    return rest | given(noise=noise, ratio=ratio, width=width, eta=eta, persistence=persistence)

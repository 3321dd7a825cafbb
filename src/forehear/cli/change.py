"""The options of the task ``change``."""

from typing import Annotated, Any

from .options import Number, Text, Texts, given, memory_from, number_or_word, option

ABOUT = "Did the sequence change? Response 1 is yes."
_HEARD, _LISTENER, _TIMES = "What is heard", "The listener", "Reaction times"
_FEATURES = "One or two: columns of sequences, or features of the files in the column stimulus."
_SIGNALS = "change_probability (for one feature), belief_change (for two) or belief_change_kl."


def hearing(
    feature: Annotated[Texts, option(_HEARD, _FEATURES, metavar="NAME")] = None,
    stimuli: Annotated[
        Text, option(_HEARD, "Where their paths start (the table's folder).", metavar="DIR")
    ] = None,
    scale: Annotated[
        Text, option(_HEARD, "Hear *_hz in semitones (the default) or linear.", metavar="SCALE")
    ] = None,
    frame: Annotated[
        Number, option(_HEARD, "Of a sound's features (0.05).", metavar="SECONDS")
    ] = None,
    family: Annotated[Texts, option(_LISTENER, "As for expect (gaussian).", metavar="NAME")] = None,
    order: Annotated[
        list[int] | None,
        option(_LISTENER, "Each feature's (2). For one feature, those to compare.", metavar="D..."),
    ] = None,
    hazard: Annotated[Number, option(_LISTENER, "Chance of a change (0.01).", metavar="P")] = None,
    signal: Annotated[Text, option(_LISTENER, _SIGNALS, metavar="NAME")] = None,
) -> dict[str, Any]:
    return given(
        features=feature,
        stimuli=stimuli,
        scale=scale,
        frame_s=frame,
        family=family,
        order=order,
        hazard=hazard,
        signal=signal,
    )


def design(
    fit_hazard: Annotated[bool, option(_LISTENER, "Fit the hazard too.", "--fit-hazard")] = False,
    no_change: Annotated[
        Texts, option(_HEARD, "For d', if there is no column change.", metavar="CONDITION...")
    ] = None,
) -> dict[str, Any]:
    return given(fit_hazard=fit_hazard, no_change=no_change)


def timing(
    ioi: Annotated[
        Text, option(_TIMES, "Time from tone to tone.", metavar="SECONDS|COLUMN")
    ] = None,
    rt_from: Annotated[
        Text,
        option(
            _TIMES, "The tone that rt_s counts from: from 1, or in *_step from 0.", metavar="COLUMN"
        ),
    ] = None,
    rt_unit: Annotated[Text, option(_TIMES, "ms, if it is not s.", metavar="UNIT")] = None,
) -> dict[str, Any]:
    return given(ioi=ioi and number_or_word(ioi), rt_from=rt_from, rt_unit=rt_unit)


def integration(
    integration: Annotated[
        Text, option(_LISTENER, "How features combine: product, early or late.", metavar="STAGE")
    ] = None,
    operator: Annotated[
        Text,
        option(_LISTENER, "If early or late: min, max (the default), avg or wavg.", metavar="NAME"),
    ] = None,
    weight: Annotated[
        Number, option(_LISTENER, "For wavg, the first feature's.", metavar="W")
    ] = None,
) -> dict[str, Any]:
    return given(integration=integration, operator=operator, weight=weight)


def listener(
    memory: Annotated[
        Texts, option(_LISTENER, "Most hypotheses (2000).", metavar="N|unlimited...")
    ] = None,
    noise: Annotated[
        list[float] | None, option(_LISTENER, "In the unit heard (0).", metavar="SD...")
    ] = None,
    threshold: Annotated[
        Number, option(_LISTENER, "On the signal (0.5, 0.1 or 0.5).", metavar="X")
    ] = None,
    softness: Annotated[
        Number, option(_LISTENER, "Of the threshold (0.5); 0 is hard.", metavar="S")
    ] = None,
    lapse: Annotated[Number, option(_LISTENER, "The share of guesses (0).", metavar="P")] = None,
) -> dict[str, Any]:
    return given(noise=noise, threshold=threshold, softness=softness, lapse=lapse) | memory_from(
        memory
    )

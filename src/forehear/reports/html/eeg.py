"""What the report of an analysis of EEG or MEG shows, and in what order."""

from collections.abc import Mapping
from typing import Any

from forehear.core.prose import series

from .report import Topic, report_page

_MOST_LISTED = 5
_TOPICS = [
    Topic(
        "gain",
        "The gain in prediction",
        "The gain for each person, and at each channel. Filled dots have a p under 0.05 when "
        "tested alone.",
        "Each r is the correlation of held-out data with its prediction, from the controls alone "
        "or from the controls and the predictor. The p is that of a gain over all channels.",
    ),
    Topic("gain_by_person", "Each person's gain", note="No p allows for the other rows."),
    Topic(
        "trf",
        "The response functions",
        "Each response function, with any map of it on the scalp. Correlated regressors share a "
        "response, so a function that is not flat is no evidence by itself.",
    ),
    Topic(
        "rerp",
        "The regression ERPs",
        "Each predictor's effect over time, with any map of it on the scalp. Clusters with a p "
        "under 0.05 are shaded. The intercept is the response to an average event.",
    ),
    Topic(
        "clusters",
        "The clusters with the lowest p",
        note="Each p allows for all channels and times of its predictor. A cluster's mass is the "
        "sum of its t values.",
    ),
    Topic(
        "erp",
        "The plain ERPs",
        "The ERP for each combination, and its means in windows. These are averages, in which "
        "responses to neighbouring events overlap.",
        "Each test is a repeated-measures ANOVA over people, and its p does not allow for the "
        "other tests.",
    ),
    Topic(
        "rejected",
        "What was rejected",
        note="The commonest causes in each recording. A channel is one if it spans too much.",
    ),
]
_HEADINGS = {"rejected": {"spoiled": "Epochs or seconds spoiled", "of": "Out of"}}


def page(regression: Any, figures: Mapping[str, bytes]) -> str:
    """Write the report of `regress_eeg`, given its figures as PNG files by name."""
    tables = {"gain": regression.gain, "erp": regression.tests_of_mean}
    if len(regression.people) > 1 and regression.gain_by:
        tables["gain_by_person"] = regression.gain_by["person"]
    if len(clusters := regression.clusters):
        listed = clusters.groupby("predictor", sort=False).head(_MOST_LISTED)
        channels = [series(names.split(), most=_MOST_LISTED) for names in listed.channels]
        tables["clusters"] = listed.assign(channels=channels)
    if len(rejections := regression.effects.rejections):
        tables["rejected"] = rejections.groupby("recording", sort=False).head(_MOST_LISTED)
    return report_page(
        "Temporal response functions" if regression.gain_by else "Regression ERPs",
        regression,
        _TOPICS,
        has_effect=regression.has_effect,
        figures=figures,
        tables=tables,
        headings=_HEADINGS,
    )

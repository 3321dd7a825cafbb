"""What the report of a fit shows, and in what order."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..fits import parameter_labels
from .report import Topic, report_page

# These have a row for each trial or each point of a curve, or are in the details of the run.
_UNTABULATED = {"predictions", "functions", "curves", "surface", "semitones", "maps", "priors"}
_OF_LISTENERS = ("listeners", "fits")
_TOPICS = [
    Topic(
        "functions",
        "Psychometric functions",
        "Each fitted function, over the listener's responses. A larger point holds more trials.",
    ),
    Topic(
        "predictions",
        "Responses and predictions",
        "The responses, beside predictions that were made without them.",
    ),
    Topic(
        "curves",
        "The bias",
        "The listeners' bias with its 95% band, and that of any observers as dashed lines. "
        "Contraction makes a curve fall.",
    ),
    Topic(
        "scores",
        "Models compared",
        "How far each model's held-out score lies below the best.",
        "The log-likelihood is of held-out responses, and higher is better. The standard error is "
        "that of the difference from the best model, over listeners.",
    ),
    Topic(
        "population",
        "The population",
        "Any small points are listeners, and large ones are the means of their groups.",
        "The SD is that between listeners. For a parameter in logarithms, the mean is geometric "
        "and the SD is that of the logarithm.",
    ),
    Topic(
        "comparison",
        "Groups compared",
        note="Each difference is the group's mean less the reference's.",
    ),
    Topic("groups", "The groups' slopes", note="Each p is from an analysis of variance."),
    Topic("shared", "Parameters that listeners share"),
    Topic("listeners", "Each listener"),
    Topic("fits", "Each listener under each model", is_folded=True),
    Topic("conditions", "Sensitivity by condition", "The listeners' d', beside the model's."),
    Topic("sensitivity", "Each listener's sensitivity", is_folded=True),
    Topic("hinge", "Hinge loss", "Each model's loss for each listener.", is_folded=True),
    Topic(
        "checks",
        "Predictive checks",
        "A run of points outside their bands shows something that the model misses.",
    ),
    Topic("relations", "Parameters and d'", "Each point is a listener, with a 95% interval."),
    Topic("reaction_times", "Reaction times", "The times of hits, beside the model's."),
    Topic("surface", "The bias over both inputs"),
    Topic("semitones", "Noise and bias in semitones"),
    Topic(
        "accuracy", "Accuracy", "Each group's right answers, and the observers'.", is_folded=True
    ),
    Topic("observers", "The observers' parameters", is_folded=True),
    Topic("history", "The last response and feedback"),
    Topic("variance", "Each earlier trial's share of the bias"),
    Topic("bias_driven", "Trials on which the bias overrules the tones"),
    Topic("maps", "Likelihood maps", "The log-likelihood over two parameters."),
    Topic("inclusion", "Who was included", is_folded=True),
    Topic("left_out", "Inputs that the design cannot identify"),
]
# A narrow screen shows only a table's first columns. So these move, to stand after the one named.
_FORWARD = {
    "scores": ("model", ["beats_baseline"]),
    "listeners": ("model", ["beats_baseline"]),
    "comparison": ("parameter", ["group", "reference", "differs"]),
}
_SCORES = {"difference": "Difference from the best", "frequency": "Share of the population"}
_SLOPES = {"delta": "the tones' difference", "d1": "the last trial", "dinf": "the mean tone"}


def page(findings: Any, figures: Mapping[str, bytes]) -> str:
    """Write the report of any task's fit, given its figures as PNG files by name."""
    tables = {k: v for k, v in findings.tables().items() if k not in _UNTABULATED}
    labels = {f"{name}_slope": f"Slope on {what}" for name, what in _SLOPES.items()}
    labels |= {f"{name}_slope_sd": f"SD of the slope on {what}" for name, what in _SLOPES.items()}
    if "priors" in findings.tables():
        labels = parameter_labels(findings.priors)
        labels |= {f"listener_{name}": label for name, label in labels.items()}
        for name in _OF_LISTENERS:
            tables[name] = _estimated(tables[name], findings.priors, "shared" in tables)
        if findings.fits.model.nunique() == 1:
            del tables["fits"]
    for name in {"population", "comparison", "shared"} & tables.keys():
        tables[name] = tables[name].replace({"parameter": labels})
    for name, (anchor, moved) in _FORWARD.items():
        if name in tables:
            tables[name] = _moved(tables[name], anchor, moved)
    unsure = [] if findings.has_estimates else ["listeners", "shared", "population", "comparison"]
    topics = [
        topic._replace(is_folded=True, note="No model beats the baseline, so these mean little.")
        if topic.name in unsure and "beats_baseline" in findings.scores
        else topic
        for topic in _TOPICS
    ]
    task = findings.methods.facts.get("Task", "custom")
    return report_page(
        "A fit of listeners' responses" if task == "custom" else f"A fit of the task {task}",
        findings,
        topics,
        has_effect=findings.has_effect,
        figures=figures,
        tables=tables,
        headings=dict.fromkeys(_OF_LISTENERS, labels)
        | dict.fromkeys(["scores", "bias_driven"], _SCORES),
    )


def _moved(table: pd.DataFrame, anchor: str, names: list[str]) -> pd.DataFrame:
    others = [name for name in table.columns if name not in names]
    place = others.index(anchor) + 1 if anchor in others else len(others)
    return table.filter([*others[:place], *names, *others[place:]])


def _estimated(table: pd.DataFrame, priors: pd.DataFrame, is_speeded: bool) -> pd.DataFrame:
    """Leave out the fixed parameters, or all those of a speeded fit, which has them elsewhere."""
    unwanted = {*priors.parameter}
    if not is_speeded:
        unwanted -= {*priors.parameter[priors.prior != "fixed"]}
    names = table.columns.str.replace(r"(\[.*\])?(_low|_high)?$", "", regex=True)
    return table.loc[:, ~names.isin(unwanted)]

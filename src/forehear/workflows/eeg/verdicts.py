"""What an analysis of EEG or MEG comes to, in plain sentences."""

from collections.abc import Iterator, Sequence

import pandas as pd

from forehear.core.prose import brief, number, p_value, series

SIGNIFICANT = 0.05
_MOST_NAMED = 3


def on_gains(gain: pd.DataFrame, by_person: pd.DataFrame) -> Iterator[str]:
    """Say of each predictor whether it improves the prediction of held-out data."""
    for _, row in gain.iterrows():
        evidence = f"r is {number(row.r_full, 4)} with it and {number(row.r_controls, 4)} without"
        evidence += f" (p {p_value(row.p)})"
        if row.p < SIGNIFICANT:
            yield f"{row.predictor} improves the prediction of held-out data: {evidence}."
        else:
            yield (
                f"No effect of {row.predictor} was found. It does not reliably improve the "
                f"prediction of held-out data: {evidence}."
            )
        if len(p := by_person.p[by_person.predictor == row.predictor]) > 1:
            yield (
                f"Taken one at a time, {(p < SIGNIFICANT).sum()} of {len(p)} people have a gain "
                f"from it with p < {SIGNIFICANT}."
            )


def on_clusters(clusters: pd.DataFrame, predictors: Sequence[str], people: int) -> Iterator[str]:
    """Say of each predictor whether it has a significant cluster, and where."""
    if people > 1 and (least_p := 2.0 ** (1 - people)) > SIGNIFICANT:
        yield (
            f"There are too few people for a verdict: with {people}, no cluster can have a p under "
            f"{least_p:.2g}, however large the effect. At least 6 are needed."
        )
        return
    for name in predictors:
        theirs = clusters[clusters.predictor == name]
        if (significant := theirs[theirs.p < SIGNIFICANT]).empty:
            lowest = f" (the lowest is {theirs.p.min():.3f})" if len(theirs) else ""
            yield f"No effect of {name} was found: no cluster has p < {SIGNIFICANT}{lowest}."
            continue
        each = (_cluster(row) for _, row in significant.iterrows())
        yield f"The response follows {name}, with {series(each, most=_MOST_NAMED)}."
    if (clusters.p < SIGNIFICANT).any():
        yield "The test shows that there is an effect, but a cluster's edges are not exact."


def on_erps(tests: pd.DataFrame) -> Iterator[str]:
    """Say which effects on the plain ERPs are significant, or that none was tested."""
    if tests.empty:
        yield "The plain ERPs were not tested, as that needs two people with every combination."
        return
    if (significant := tests[tests.p < SIGNIFICANT]).empty:
        yield f"In the plain ERPs, no effect was found: no test has p < {SIGNIFICANT}."
        return
    each = (f"{row.effect} {_span(row)} (p {p_value(row.p)})" for _, row in significant.iterrows())
    yield (
        f"In the plain ERPs, there is an effect of {series(each, most=_MOST_NAMED)}. No p allows "
        f"for the number of tests, which is {len(tests)}."
    )


def _cluster(row: "pd.Series[float]") -> str:
    return (
        f"a {'positive' if row.mass > 0 else 'negative'} cluster {_span(row)} (most reliable at "
        f"{row.peak_channel}; p {p_value(row.p)})"
    )


def _span(row: "pd.Series[float]") -> str:
    return span_in_ms(row.start_s, row.end_s)


def span_in_ms(start_s: float, end_s: float) -> str:
    return f"from {brief(round(1000 * start_s))} to {brief(round(1000 * end_s))} ms"

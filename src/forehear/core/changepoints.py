"""Did the sequence change, and when? Any listener with a change probability can say."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .errors import InputError, check_choice, check_number
from .results import with_settings
from .steps import rows_by_group

RULES = ("lasting", "first")


def changepoint(
    change_probability: ArrayLike, *, threshold: float, rule: str = "lasting"
) -> int | None:
    """Find the step at which a listener decides that a sequence has changed.

    Parameters
    ----------
    change_probability : (time,)
        The posterior probability that a change has occurred, after each step.
    threshold
        The decision criterion, from 0 to 1.
    rule
        "lasting" takes the step from which the probability stays at or above the threshold.
        "first" takes the first crossing, as Skerritt-Davis does. At high orders that comes too
        early, because young hypotheses overfit the opening of any input.

    Returns
    -------
    int or None
        The step, counted from 0, or None if the last step is below the threshold.

    References
    ----------
    Skerritt-Davis (2020), section 3.2.5.

    Examples
    --------
    >>> changepoint([0.1, 0.2, 0.7, 0.9], threshold=0.5)
    2
    """
    check_choice("changepoint_rule", rule, RULES)
    above = np.asarray(change_probability) >= check_number("threshold", threshold, 0, 1)
    if above.ndim != 1 or not len(above):
        raise InputError(f"give a change probability for each step; got shape {above.shape}")
    if not above[-1]:
        return None
    if rule == "first" or above.all():
        return int(above.argmax())
    return len(above) - int(above[::-1].argmin())


def with_decision(result: xr.Dataset, threshold: float | None, rule: str) -> xr.Dataset:
    """Add ``change_detected`` and ``changepoint``, for each group, if there is a threshold."""
    if threshold is None:
        return result
    if "change_probability" not in result:
        raise InputError("a threshold is on the change probability, which this listener lacks")
    p, dims = result.change_probability.values, ["group"] * ("group" in result.dims)
    groups = rows_by_group(result.get("group_of_step"), len(p)).values()
    steps = np.array([changepoint(p[rows], threshold=threshold, rule=rule) for rows in groups])
    detected, steps = np.not_equal(steps, np.array(None)), steps if dims else steps[0]
    meanings = {
        "change_detected": {"long_name": "whether the last change probability reaches threshold"},
        "changepoint": {
            "long_name": "step, from 0, at which the change is heard; NaN if none is",
            "units": "steps",
        },
    }
    values = detected if dims else detected[0], steps if detected.all() else np.float64(steps)
    result = result.assign(
        {name: (dims, each, meanings[name]) for name, each in zip(meanings, values, strict=True)}
    )
    return with_settings(result, threshold=float(threshold), changepoint_rule=rule)


def changepoint_rows(result: xr.Dataset) -> list[int]:
    """List the rows at which a change was heard: at most one for each group."""
    if "group" not in result.dims:
        return np.flatnonzero(result.time.values == result.changepoint.values).tolist()
    in_group = result.changepoint.sel(group=result.group_of_step.values).values
    return np.flatnonzero(result.step_in_group.values == in_group).tolist()

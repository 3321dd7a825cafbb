"""Did the sequence change, and when?"""

import numpy as np
from numpy.typing import ArrayLike

from forehear.core.errors import InputError, check_choice, check_number

RULES = ("lasting", "first")


def changepoint(
    change_probability: ArrayLike, *, threshold: float, rule: str = "lasting"
) -> int | None:
    """The step, from 0, at which a change is heard; None if the last step is below ``threshold``.

    By the ``"lasting"`` rule it is the step from which the probability stays at or above the
    threshold. The thesis takes the ``"first"`` crossing, which at high order comes too early:
    young hypotheses overfit, so the probability rises and falls in the opening of any input.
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

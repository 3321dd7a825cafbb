"""Which inputs a design can tell apart.

If the first tone is fixed, ``dinf`` never varies. If the second is, ``dinf`` is ``delta`` plus a
constant. No responses can then show an effect of ``dinf``, so it is left out of the regressions.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

INPUTS = ("delta", "d1", "dinf")
HISTORY = ("last_response", "last_feedback")
# What remains of an input must be this share of the tones' difference, which rounding is not.
_LEAST_SHARE = 0.05
_LEAST_OCTAVES = 1e-9


def unidentified(trials: pd.DataFrame, inputs: Sequence[str]) -> dict[str, str]:
    """Find the inputs that, within listeners, are constant or follow from those before them.

    The result gives the reason for each. A missing value counts as its listener's mean.
    """
    table = trials[list(inputs)]
    within = (table - table.groupby(trials.listener).transform("mean")).fillna(0)
    least_octaves = max(_LEAST_SHARE * np.sqrt(np.mean(trials.delta**2)), _LEAST_OCTAVES)
    kept, reasons = list[str](), {}
    for name in inputs:
        x, earlier = within[name].to_numpy(), within[kept].to_numpy()
        residual = x - earlier @ np.linalg.lstsq(earlier, x, rcond=None)[0]
        least = _LEAST_SHARE if name in HISTORY else least_octaves
        if x.std() < least:
            reasons[name] = "it does not vary"
        elif residual.std() < least:
            reasons[name] = f"it follows from {' and '.join(kept)}"
        else:
            kept.append(name)
    return reasons


def left_out(trials: pd.DataFrame, inputs: Sequence[str]) -> pd.DataFrame:
    """List the inputs that are left out: of every fit, or of one ``listener``'s slopes."""
    everyones = unidentified(trials, inputs)
    rows = [(name, "", reason) for name, reason in everyones.items()]
    for listener, heard in trials.groupby("listener", sort=False):
        reasons = unidentified(heard, INPUTS).items()
        rows += [(name, str(listener), why) for name, why in reasons if name not in everyones]
    return pd.DataFrame(rows, columns=["input", "listener", "reason"])

"""What a study reports."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A published claim. ``checks`` are the parts of its ``rule``, worked out from the numbers."""

    claim: str
    published: str
    obtained: str
    rule: str
    checks: Collection[Any]

    @property
    def verdict(self) -> str:
        if not any(self.checks):
            return "not reproduced"
        return "reproduced" if all(self.checks) else "partly"


@dataclass(frozen=True)
class Findings:
    claims: Sequence[Claim]
    numbers: pd.DataFrame
    figure: Figure


def rises(values: Iterable[float], *, by: float = 0.1) -> list[bool]:
    """For each value after the first, whether it exceeds the one before by more than ``by``."""
    return [bool(step > by) for step in np.diff(list(values))]


def listed(values: Iterable[float], decimals: int = 1) -> str:
    return ", ".join(f"{round(value, decimals) + 0:.{decimals}f}" for value in values)

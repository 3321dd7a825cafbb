"""What a study reports."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forehear.core.prose import series


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A published claim, with what a rerun obtained and whether that bears it out.

    Parameters
    ----------
    claim
        The claim, in a sentence.
    published, obtained
        The source's result and the rerun's, as text.
    rule
        What the rerun must show for the claim to count as reproduced, in a sentence.
    checks
        Whether each part of that rule holds, worked out from the numbers.
    controls
        The same for the parts that would also hold if there were no effect at all, such as that a
        control condition shows none. These can lower the verdict, but they earn nothing alone.

    Examples
    --------
    >>> texts = {"claim": "It rises.", "published": "1, 2, 3", "obtained": "1, 2, 2"}
    >>> Claim(**texts, rule="Each step is up.", checks=rises([1, 2, 2])).verdict
    'partly'
    """

    claim: str
    published: str
    obtained: str
    rule: str
    checks: Collection[Any]
    controls: Collection[Any] = ()

    @property
    def verdict(self) -> str:
        """The outcome, by how many checks hold: "reproduced", "partly" or "not reproduced"."""
        if not any(self.checks):
            return "not reproduced"
        return "reproduced" if all([*self.checks, *self.controls]) else "partly"


@dataclass(frozen=True)
class Findings:
    """What a study reports: its claims, its numbers and its figure.

    Parameters
    ----------
    claims
        Each published claim that the study tests.
    numbers
        The values behind the claims, as a table.
    figure
        The plot of those values.

    Examples
    --------
    >>> claim = Claim(claim="It rises.", published="Up", obtained="Up", rule="Up.", checks=[True])
    >>> findings = Findings([claim], pd.DataFrame({"bits": [1, 2]}), Figure())
    >>> [claim.verdict for claim in findings.claims]
    ['reproduced']
    """

    claims: Sequence[Claim]
    numbers: pd.DataFrame
    figure: Figure


def rises(values: Iterable[float], *, by: float = 0.1) -> list[bool]:
    """Test whether each value exceeds the one before it by a margin.

    Parameters
    ----------
    values
        The values, in order.
    by
        The margin, in the values' unit.

    Returns
    -------
    list of bool
        An answer for each value after the first.

    Examples
    --------
    >>> rises([1, 2, 2.05])
    [True, False]
    """
    return [bool(step > by) for step in np.diff(list(values))]


def listed(values: Iterable[float], decimals: int = 1) -> str:
    """Write numbers as a list for a sentence.

    Parameters
    ----------
    values
        The numbers.
    decimals
        How many decimal places each has.

    Returns
    -------
    str
        The numbers, rounded and separated by commas, with "and" before the last.

    Examples
    --------
    >>> listed([0.26, -0.01, 3])
    '0.3, 0.0 and 3.0'
    """
    return series(f"{round(value, decimals):z.{decimals}f}" for value in values)

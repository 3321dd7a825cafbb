"""What `Adaptive` and `Staircase` share: a pool of trials, and one person's way through it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from forehear.core.columns import free_name
from forehear.core.errors import InputError
from forehear.core.rng import Seed, generator
from forehear.fitting.adaptive.rules import NO_ANSWER, Candidates, Estimate, Rule
from forehear.io.tables import key
from forehear.io.tables.selection import codes
from forehear.tasks.tables import TrialTable, open_tables

_MOST_ANSWERS = 36  # the pairs of nine notes


@dataclass(frozen=True)
class Pool:
    """``frame`` is the table as given. ``table`` has its trials, which are at its ``rows``."""

    frame: pd.DataFrame
    table: TrialTable
    rows: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[TrialTable], columns: Sequence[str]) -> Self:
        """Number the rows as the whole table has them, even if some were left out."""
        table, *others = tables
        if others:
            raise InputError(f"a pool of trials is one table; got {len(tables)}")
        if table.original is not None:
            return cls(table.original, table, table.raw.cells.index.to_numpy() - 1)
        (whole,) = open_tables(table.path or "", replace(table.options, where=()), columns)
        rows = whole.raw.cells.index.get_indexer(table.raw.cells.index)
        return cls(whole.frame()[list(dict.fromkeys(whole.raw.names))], table, rows)

    def spread(self, values: Any, others: Any) -> np.ndarray:
        """Place a value for each trial at its row."""
        every = np.full(len(self.frame), others)
        every[self.rows] = values
        return every

    def candidates(self, balance: str | bool, reuse: bool, usual: Any = None) -> Candidates:
        """Find each row's right answer: in a named column, in ``signal``, or as the task knows."""
        column = "signal" if balance is True and self.table.has("signal") else balance
        if isinstance(column, str):
            with self.table.named():
                usual = codes(self.table.text(column)).replace("", None)
        answers = np.full(len(self.rows), NO_ANSWER)
        if balance and usual is not None:
            answers, kinds = pd.factorize(usual)
            if len(kinds) > _MOST_ANSWERS:
                raise InputError(
                    f"{column} has {len(kinds)} values, and at most {_MOST_ANSWERS} right answers "
                    "can be balanced; name another column, or turn balance off"
                )
        return Candidates(self.spread(True, False), self.spread(answers, NO_ANSWER), bool(reuse))


class Session:
    """One person's trials, each of which a rule chooses from the responses so far."""

    def __init__(self, rule: Rule, pool: pd.DataFrame, seed: Seed) -> None:
        self.rule, self.pool = rule, pool
        self._begin(seed)

    def _begin(self, seed: Seed) -> None:
        drawn = int(generator(seed).integers(2**31))
        self.seed = drawn if seed is None or isinstance(seed, np.random.Generator) else int(seed)
        self.history: list[tuple[int, Any]] = []

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} after {len(self.history)} trials from {len(self.pool)} rows>"
        )

    def next(self) -> int | None:
        """Choose the next trial. Until `update` is called, it stays the same.

        Returns
        -------
        int or None
            The position of its row in the ``pool``, from 0, or None if the session is over.
        """
        return self.rule.next(self.history, self.seed)

    def update(self, row: int, response: Any) -> None:
        """Record the response to a trial.

        Parameters
        ----------
        row
            The position of the trial's row in the ``pool``. It need not be the one from `next`.
        response
            1 or 0 (or True or False), a label, or a number, as the model predicts. None or NaN is a
            missed response, which counts as a trial and tells nothing.
        """
        self.rule.outcome(row := self.rule.candidates.checked(row), response)
        self.history.append((row, response))

    def estimate(self) -> dict[str, float]:
        """Estimate each parameter from the responses so far.

        Returns
        -------
        dict of float
            Each free parameter's estimate, by name.
        """
        return {each.parameter: each.estimate for each in self._estimates()}

    def summary(self) -> pd.DataFrame:
        """Tabulate the estimates with their uncertainty.

        Returns
        -------
        pandas.DataFrame
            A row for each ``model`` and ``parameter``, with its ``estimate``, its ``sd`` (of the
            logarithm, if ``in_logs``), and its 95% interval from ``low`` to ``high``. ``at_bound``
            warns that the truth may lie beyond the range in which it was sought.
        """
        return pd.DataFrame(self._estimates(), columns=Estimate._fields)

    def trials(self) -> pd.DataFrame:
        """Tabulate the trials so far, as `fit` takes them.

        Returns
        -------
        pandas.DataFrame
            The pool's rows in the order heard, with ``trial`` (from 1), ``pool_row``,
            ``chosen_by`` and ``response``. A column of the pool that had such a name is kept, as
            ``input_trial``.
        """
        rows = [row for row, _ in self.history]
        added: dict[str, Any] = {
            "trial": np.arange(len(rows)) + 1,
            "pool_row": rows,
            "chosen_by": type(self).__name__.lower(),
            "response": self._responses(),
        }
        names = [*self.pool.columns]
        clashes = {name: free_name(name, names) for name in names if key(str(name)) in added}
        return self.pool.iloc[rows].rename(columns=clashes).reset_index(drop=True).assign(**added)

    def restarted(self, seed: Seed = None) -> Self:
        """Begin a session for another person, without working out the predictions again.

        Parameters
        ----------
        seed
            For the new session. By default it is drawn afresh.

        Returns
        -------
        Adaptive or Staircase
            A session with the same options and no trials. This one is left as it is.
        """
        session = copy.copy(self)
        session._begin(seed)
        return session

    @property
    def finished(self) -> bool:
        """Whether the session is over, so that `next` gives None."""
        return self.rule.is_finished(self.history)

    def _estimates(self) -> list[Estimate]:
        return self.rule.estimates(self.history)

    def _responses(self) -> list[Any]:
        """Spell the responses alike, with NaN for a missed one."""
        outcomes = (self.rule.outcome(*trial) for trial in self.history)
        return [np.nan if outcome is None else outcome for outcome in outcomes]

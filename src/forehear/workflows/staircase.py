"""A transformed up-down staircase over a column of a pool of trials."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from forehear.core.errors import check_choice
from forehear.core.rng import Seed
from forehear.fitting.adaptive.staircase import UpDown
from forehear.tasks.tables import TableOptions, TrialSource, open_tables

from .sessions import Pool, Session


class Staircase(Session):
    """A session in which the level falls after right answers, and rises after wrong ones.

    It needs no model. `update` takes 1 for a right answer, or for "yes", and 0 otherwise. The
    ``threshold`` that `estimate` gives is the mean level at the reversals, once the step has its
    last size. With ``up=1`` the staircase seeks the level at which the rate of 1 is
    ``0.5 ** (1 / down)``: 50%, 70.7% and 79.4% for ``down`` of 1, 2 and 3.

    Parameters
    ----------
    pool
        A DataFrame or a file with a row for each trial that may be presented.
    column
        The column of levels. Of the rows at a level, the least used is presented.
    down, up
        How many right answers in a row make the task harder, and how many wrong ones easier.
    start
        The first level. By default it is the easiest.
    steps
        The sizes of a step, in the column's unit. The next size is taken after every two reversals.
        A move ends at the nearest level that the pool has. By default, steps are of 4, 2 and 1
        levels, or a multiple of those in a pool of 60 levels or more.
    scale
        With "log", steps are factors, such as 2 and 1.41, and the mean is geometric.
    falling
        Whether the task gets harder as the level grows, as with a masker's level.
    n_trials
        End after this many trials. With ``reversals`` or a ``precision``, the default is 500.
        With none of these, the session is left for you to end.
    reversals
        End sooner, after this many reversals in all.
    precision
        End sooner, once the estimate has at most this standard error, as in ``{"threshold": 1}``.
        If there are also ``reversals``, both must be reached.
    reuse
        Whether a row may be presented more than once. If not, the nearest level left is used.
    balance, seed
        As for `Adaptive`.
    **options
        Those of `fit` for reading the table, such as ``where``.

    Attributes
    ----------
    pool, history, seed
        As for `Adaptive`.

    References
    ----------
    Levitt (1971), Journal of the Acoustical Society of America 49, 467-477.

    Examples
    --------
    >>> import pandas as pd
    >>> pool = pd.DataFrame({"level_db": range(40)})
    >>> staircase = Staircase(pool, "level_db", steps=(8, 4, 1), reversals=10)
    >>> while (row := staircase.next()) is not None:
    ...     staircase.update(row, pool.level_db[row] > 11.5)
    >>> staircase.estimate()
    {'threshold': 11.5}
    """

    rule: UpDown

    def __init__(
        self,
        pool: TrialSource,
        column: str,
        *,
        down: int = 2,
        up: int = 1,
        start: float | None = None,
        steps: float | Sequence[float] = (),
        scale: str = "linear",
        falling: bool = False,
        n_trials: int | None = None,
        reversals: int | None = None,
        precision: Mapping[str, float] | None = None,
        reuse: bool = True,
        balance: str | bool = True,
        seed: Seed = None,
        **options: Any,
    ) -> None:
        for name in options:
            check_choice("each option", name, TableOptions.setting_names())
        read = Pool.of(open_tables(pool, TableOptions(**options), [column]), [column])
        with read.table.named():
            levels = read.table.within(column, -1e100, 1e100)
        rule = UpDown(
            candidates=read.candidates(balance, reuse),
            values=read.spread(levels, levels[0]),
            down=down,
            up=up,
            start=start,
            steps=tuple(np.ravel(steps).tolist()),
            scale=scale,
            falling=falling,
            n_trials=n_trials,
            reversals=reversals,
            precision=precision or {},
        )
        super().__init__(rule, read.frame, seed)

"""Choosing each trial for what a model expects to learn from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from forehear.core.errors import InputError, check_integer
from forehear.core.rng import Seed
from forehear.fitting.adaptive.beliefs import estimates_of
from forehear.fitting.adaptive.informative import MostInformative
from forehear.fitting.adaptive.outcomes import BINARY
from forehear.fitting.adaptive.rules import Estimate
from forehear.fitting.adaptive.tabulating import on_a_grid, tabulate
from forehear.fitting.grid import Grid
from forehear.fitting.parameters import Adjustments
from forehear.fitting.posterior import Posterior
from forehear.fitting.refining import Marginals, refined
from forehear.tasks.tables import TrialSource

from .sessions import Pool, Session
from .sources import as_list
from .trials import TaskLike, Trials


class Adaptive(Session):
    """A session in which each trial is the one that a model expects to learn the most from.

    Call `next` for a row of the pool, present that trial, and give the response to `update`. The
    choice depends only on the seed and on the trials so far, so a session that was interrupted is
    resumed by giving `update` the same trials again.

    Parameters
    ----------
    task
        As for `fit`: a task's name, a `Task`, or one or several models from `forehear.model`. Each
        model needs a grid, and predictions that do not depend on the trials before.
    pool
        A DataFrame or a file with a row for each trial that may be presented.
    n_trials
        End after this many trials. With a ``precision`` or a ``certainty``, the default is 500.
        With none of these, the session is left for you to end.
    precision
        End sooner, once each of these parameters has at most this posterior SD, as in
        ``{"threshold": 0.5}``. For a parameter on a log scale, 0.1 means about 10%.
    certainty
        End sooner, once one of several models has this probability. If there is also a
        ``precision``, both must be reached.
    reuse
        Whether a row may be presented more than once. By default it may, unless its trial is a
        sequence of tones, which a person could come to know.
    balance
        The column of right answers, which are kept about equally common and in random order. By
        default it is ``signal``, or the task's right answer if it has one. False turns this off.
    seed
        For the order of the right answers, and for ties. By default it is drawn afresh.
    cells
        How many cells of each model's grid are used in choosing. By default, up to 32,768.
    models, fix, ranges, grid, **options
        As for `fit`. With several models, trials are chosen to tell them apart.

    Attributes
    ----------
    pool
        The table of candidates, whose rows `next` numbers from 0.
    history
        A (row, response) for each trial so far.
    seed
        The seed that was given or drawn.

    References
    ----------
    Watson (2017), QUEST+, Journal of Vision 17(3):10. For several models, Cavagnaro, Myung, Pitt
    and Kujala (2010), Neural Computation 22, 887-905.

    Examples
    --------
    >>> pool = pd.DataFrame({"level_db": range(30)})
    >>> session = Adaptive("psychometric", pool, x="level_db", n_trials=20, seed=0)
    >>> while (row := session.next()) is not None:
    ...     session.update(row, pool.level_db[row] > 11.5)
    >>> round(session.estimate()["threshold"], 1)
    11.5
    """

    rule: MostInformative

    def __init__(
        self,
        task: TaskLike,
        pool: TrialSource,
        *,
        n_trials: int | None = None,
        precision: Mapping[str, float] | None = None,
        certainty: float | None = None,
        reuse: bool | None = None,
        balance: str | bool = True,
        seed: Seed = None,
        cells: int | None = None,
        models: Any = (),
        fix: Mapping[str, float] | None = None,
        ranges: Mapping[str, Sequence[float]] | None = None,
        grid: Mapping[str, int] | None = None,
        **options: Any,
    ) -> None:
        read = Trials.open(task, pool, options, "recover")
        adjustments = Adjustments(fix or {}, ranges or {}, grid or {})
        chosen = read.task.chosen(read.frame, as_list(models), adjustments, "recover")
        models = [on_a_grid(model) for model in chosen]
        if len(models) == 1 and not models[0].free:
            raise InputError(
                f"{models[0].name} has no free parameter, so there is nothing to learn"
            )
        rows, task = Pool.of(read.tables, read.task.columns), read.task
        trials = read.frame.assign(listener="listener")
        reuse = task.may_repeat(trials) if reuse is None else reuse
        candidates = rows.candidates(balance, reuse, task.right_answers(trials))
        # Rows with the same stimulus are tabulated once.
        keys = sorted({model.key for model in models})
        keys = keys if set(keys) <= set(trials) else ["input_row"]
        numbers = trials.groupby(keys, sort=False, dropna=False).ngroup()
        self._stimuli = trials[~numbers.duplicated()].reset_index(drop=True)
        self._grids = [model.grid(self._stimuli) for model in models]
        most = None if cells is None else check_integer("cells", cells, 100)
        tables, outcomes = tabulate(self._grids, self._stimuli, most)
        rule = MostInformative(
            candidates=candidates,
            tables=tables,
            outcomes=outcomes,
            stimuli=rows.spread(numbers, 0),
            n_trials=n_trials,
            precision=precision or {},
            certainty=certainty,
        )
        super().__init__(rule, rows.frame, seed)

    def estimate(self) -> dict[str, float]:
        """Give the posterior mean of each free parameter of the most probable model, by name."""
        best = max(self._posteriors(), key=lambda each: each.log_evidence)
        return {each.parameter: each.estimate for each in self._refined(best)}

    def probabilities(self) -> dict[str, float]:
        """Give the probability of each model.

        Returns
        -------
        dict of float
            Each model's posterior probability, by name. Before any trial they are equal.
        """
        evidences = [each.log_evidence for each in self._posteriors()]
        pairs = zip(self._grids, softmax(evidences).tolist(), strict=True)
        return {grid.model.name: probability for grid, probability in pairs}

    def _estimates(self) -> list[Estimate]:
        return [each for posterior in self._posteriors() for each in self._refined(posterior)]

    def _refined(self, coarse: Marginals) -> list[Estimate]:
        """Use every cell of the grid, and finer ones if need be, as `fit` does."""
        fine = refined(self._answered(), coarse) if len(self._answered()) else coarse
        name = coarse.grid.model.name
        pairs = zip(
            estimates_of(name, coarse.grid.model.parameters, coarse.masses),
            estimates_of(name, fine.grid.model.parameters, fine.masses),
            strict=True,
        )
        return [narrow._replace(at_bound=wide.at_bound) for wide, narrow in pairs]

    def _posteriors(self) -> list[Marginals]:
        return [_posterior(grid, self._answered()) for grid in self._grids]

    def _answered(self) -> pd.DataFrame:
        """Give the trials that have a response, as the models read them."""
        heard = self._stimuli.iloc[self.rule.stimuli[[row for row, _ in self.history]]]
        trials = heard.assign(response=self._responses(), scored=True)
        return trials.dropna(subset="response").reset_index(drop=True)

    def _responses(self) -> list[Any]:
        numbers, outcomes = super()._responses(), self.rule.outcomes
        if outcomes.labels == BINARY.labels:
            return numbers
        pairs = zip(numbers, self.history, strict=True)
        return [number if np.isnan(number) else response for number, (_, response) in pairs]


def _posterior(grid: Grid, trials: pd.DataFrame) -> Marginals:
    nats = grid.log_likelihood(trials) if len(trials) else np.zeros(grid.model.shape)
    posterior = Posterior(nats, [p.prior for p in grid.model.parameters])
    return Marginals(grid, posterior.marginals, posterior.log_evidence, posterior.draws())

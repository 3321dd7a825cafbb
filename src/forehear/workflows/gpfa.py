"""``forehear gpfa``: from a table of spikes to latents and rates."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.evidence import is_reliable
from forehear.core.report import Report
from forehear.gpfa import GPFA, Spikes, compare
from forehear.gpfa.choosing import in_enough_parts
from forehear.io.files import PathLike
from forehear.io.results import read_record
from forehear.reports.kinds import files_of
from forehear.reports.latents import VERDICT, latents_table, time_scales

from .folder import Folder, Inputs
from .options import GpfaOptions

_log = logging.getLogger(__name__)
_NOTHING_SHARED = (
    "The neurons share nothing that could be found. On held-out trials, the latents\n"
    "do not predict a neuron from the others reliably better than a constant rate does."
)
_SPELLINGS = {
    "trial": ("trial", "trial_id"),
    "neuron": ("neuron", "unit", "neuron_id", "unit_id", "cluster_id"),
    "time_s": ("time_s", "spike_time_s"),
}


@dataclass(frozen=True, repr=False)
class Analysis(Report):
    """The result of `forehear.fit_gpfa`.

    Attributes
    ----------
    spikes, model, result
        The spike trains, the model, and what `GPFA.infer` gives for them. A folder does not keep
        the spikes, so they are None after `forehear.load`.
    scores
        Each number of latents' score on held-out trials; None if a saved model was applied.
    shares_activity
        Whether the neurons reliably predict one another on trials that the model was not fitted
        to. If they do not, the latents may be only noise.
    """

    kind, figures = "gpfa-fit", ("latents",)

    spikes: Spikes | None
    model: GPFA
    result: xr.Dataset
    scores: pd.DataFrame | None
    shares_activity: bool

    @classmethod
    def patterns(cls) -> list[str]:
        return [*super().patterns(), "latents.csv", "rates.csv", "model.json"]

    @classmethod
    def restored(cls, folder: Path, fields: dict[str, Any]) -> Self:
        saved = read_record(folder / "model.json")
        scores = fields["scores"] if len(fields["scores"]) else None
        return cls(None, GPFA.from_dict(saved), fields["result"], scores, bool(saved.get(VERDICT)))

    def to_frame(self) -> pd.DataFrame:
        return latents_table(self.result)

    def shown(self) -> list[pd.DataFrame | str]:
        spikes = f"{len(self.spikes.time_s):,} spikes, " if self.spikes else ""
        counts = f"{len(self.model.neurons)} neurons, {len(set(self.result.trial.values))} trials"
        verdict = time_scales(self.result) if self.shares_activity else _NOTHING_SHARED
        return [f"{spikes}{counts}\n{verdict}", "" if self.scores is None else self.scores]

    def _extent(self) -> str:
        return f"of {len(self.model.neurons)} neurons by {len(self.model.kernels)} latent(s)"


def fit_gpfa(
    spikes: PathLike,
    output: PathLike | None = None,
    *,
    jobs: int | None = None,
    force: bool = False,
    **options: Any,
) -> Analysis:
    """Find the latent trajectories that spike trains share, and test them on held-out trials.

    Parameters
    ----------
    spikes
        A table with a row for each spike: its ``trial``, ``neuron`` and ``time_s``.
    output
        A folder for the latents, rates, model, scores and figure.
    jobs
        How many cores to use; by default, all.
    force
        Replace files in ``output`` that are not earlier results of these spikes.
    **options
        ``latents`` is how many to fit. Of several numbers, the fewest that predict as well as any
        is used. ``model`` is the file of a saved model to apply instead. ``duration_s`` is each
        trial's length, unless the table has a column of that name, and ``start_s`` is when a trial
        begins (0). ``step_s`` is the time between the rows of the results. ``columns``, ``where``,
        ``decimal``, ``sheet`` and ``encoding`` are as for `fit`.

    Returns
    -------
    Analysis
        The model and its latents, with the verdict ``shares_activity``.

    References
    ----------
    Adam (2018), section 2.4.4.

    Examples
    --------
    >>> from forehear.gp.kernels import ExponentiatedQuadratic
    >>> truth = GPFA(np.ones((10, 1)), np.full(10, 3.0), [ExponentiatedQuadratic(0.1)])
    >>> truth.simulate([1.0] * 12, rng=0)[0].to_frame().to_csv("spikes.csv", index=False)
    >>> fit_gpfa("spikes.csv", latents=1, jobs=1).shares_activity
    True
    """
    chosen = GpfaOptions(**options)
    if bool(chosen.latents) == bool(model := chosen.model):
        raise InputError("give either the number of latents (--latents) or a saved --model")
    with concerning(spikes):
        table = _table(Path(spikes), chosen)
        trains = Spikes.from_frame(table, chosen.duration_s, start_s=chosen.start_s)
    if chosen.step_s is not None:
        trains.steps(chosen.step_s)  # to refuse it before the fit
    if untimed := len(table) - len(trains.time_s):
        empty = trains.trials.delete(trains.trial)
        _log.warning(
            "%d row(s) have no time, so are no spike; empty trials: %s",
            untimed,
            listing(empty) or "none",
        )
    if trains.trials.dtype.kind == "i" and (gaps := np.sum(np.diff(trains.trials) - 1)):
        _log.warning(
            "the trials' numbers skip %d; to include a trial with no spikes, give it a row with no "
            "time",
            gaps,
        )
    folder = None
    if output is not None:
        inputs = Inputs([path for path in (spikes, model) if path], [Path(spikes)], [])
        folder = Folder(output, Analysis.patterns(), inputs, force, verb="gpfa")

    scores = None
    if model:
        saved = read_record(model)
        with concerning(model):
            fitted = GPFA.from_dict(saved)
        # These may be the very trials that it was fitted to, so its saved verdict must hold too.
        is_shared = saved.get(VERDICT) is not False and len(fitted.neurons) > 1
        is_shared = is_shared and is_reliable(fitted.gains(in_enough_parts(trains)))
    else:
        scores = compare(trains, chosen.latents, jobs=jobs)
        fitted = GPFA.fit(trains, scores.latents[scores.chosen].item())
        is_shared = bool(scores.beats_baseline.any())
    analysis = Analysis(
        trains, fitted, fitted.infer(trains, step_s=chosen.step_s), scores, is_shared
    )
    if folder:
        folder.write(files_of(analysis))
    return analysis


def _table(path: Path, options: GpfaOptions) -> pd.DataFrame:
    for name in (columns := options.columns):
        check_choice("a column to be mapped", name, [*_SPELLINGS, "duration_s"])
    wanted = [name for names in _SPELLINGS.values() for name in names]
    table, read = options.table(path, wanted), {}
    for name, spellings in _SPELLINGS.items():
        column = table.ours(name, columns, *spellings)
        values = table.numbers(column) if name == "time_s" else table.values(column)
        read[name] = pd.Series(values).replace("", None).convert_dtypes()
    if "duration_s" in columns or table.find("duration_s") is not None:
        read["duration_s"] = pd.Series(table.numbers(table.ours("duration_s", columns)))
    return pd.DataFrame(read)

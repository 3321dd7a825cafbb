"""``forehear gpfa``: from a table of spikes to latents and rates."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from forehear.core.errors import InputError, check_choice, concerning, listing
from forehear.core.evidence import is_reliable
from forehear.gpfa import GPFA, Spikes, compare
from forehear.gpfa.choosing import in_enough_parts
from forehear.io.files import PathLike
from forehear.io.results import read_record
from forehear.io.tables import read_table
from forehear.reports.latents import plot_latents

from .folder import Content, Folder, Inputs

_log = logging.getLogger(__name__)
_FILES = ("latents.csv", "rates.csv", "result.nc", "model.json", "latents.png", "scores.csv")
_VERDICT = "shares_activity"  # in model.json
_SPELLINGS = {
    "trial": ("trial", "trial_id"),
    "neuron": ("neuron", "unit", "neuron_id", "unit_id", "cluster_id"),
    "time_s": ("time_s", "spike_time_s"),
}


@dataclass(frozen=True)
class Analysis:
    """What `forehear.fit_gpfa` found.

    Attributes
    ----------
    spikes, model, result
        The spike trains, the model, and what `GPFA.infer` gives for them.
    scores
        Each number of latents' score on held-out trials; None if a saved model was applied.
    shares_activity
        Whether the neurons reliably predict one another on trials that the model was not fitted
        to. If they do not, the latents may be only noise.
    """

    spikes: Spikes
    model: GPFA
    result: xr.Dataset
    scores: pd.DataFrame | None
    shares_activity: bool


def fit_gpfa(
    spikes: PathLike,
    output: PathLike | None = None,
    *,
    latents: int | Sequence[int] = (),
    model: PathLike | None = None,
    duration_s: float | None = None,
    start_s: float = 0.0,
    step_s: float | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    force: bool = False,
) -> Analysis:
    """Find the latent trajectories that spike trains share, and test them on held-out trials.

    Parameters
    ----------
    spikes
        A table with a row for each spike: its ``trial``, ``neuron`` and ``time_s``.
    output
        A folder for the latents, rates, model, scores and figure.
    latents
        How many to fit. Of several numbers, the fewest that predict as well as any is used.
    model
        A saved model to apply, in place of ``latents``.
    duration_s, start_s
        Each trial's length, unless the table has a column ``duration_s``; and when it begins.
    step_s
        The time between the rows of the results.
    columns, decimal, sheet, encoding
        As for `fit`.
    jobs
        How many cores to use; by default, all.
    force
        Replace files in ``output`` that are not earlier results of these spikes.

    Returns
    -------
    Analysis
        The model and its latents, with the verdict ``shares_activity``.

    Examples
    --------
    >>> found = fit_gpfa("spikes.csv", latents=[1, 2, 3], duration_s=0.8)  # doctest: +SKIP
    >>> found.shares_activity  # doctest: +SKIP
    True
    """
    counts = np.atleast_1d(latents).tolist()
    if bool(counts) == bool(model):
        raise InputError("give either the number of latents (--latents) or a saved --model")
    with concerning(spikes):
        table = _table(Path(spikes), columns or {}, decimal=decimal, sheet=sheet, encoding=encoding)
        trains = Spikes.from_frame(table, duration_s, start_s=start_s)
    if step_s is not None:
        trains.steps(step_s)  # to refuse it before the fit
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
        folder = Folder(output, _FILES, inputs, force, verb="gpfa")

    scores = None
    if model:
        saved = read_record(model)
        with concerning(model):
            fitted = GPFA.from_dict(saved)
        # These may be the very trials that it was fitted to, so its own verdict must hold too.
        is_shared = saved.get(_VERDICT) is not False and len(fitted.neurons) > 1
        is_shared = is_shared and is_reliable(fitted.gains(in_enough_parts(trains)))
    else:
        scores = compare(trains, counts, jobs=jobs)
        fitted = GPFA.fit(trains, scores.latents[scores.chosen].item())
        is_shared = bool(scores.beats_baseline.any())
    result = fitted.infer(trains, step_s=step_s)
    if folder:
        contents: list[Content | None] = [
            _wide(result.latent, "latent"),
            _wide(result.rate_hz, "neuron", "_hz"),
            result,
            fitted.to_dict() | {_VERDICT: is_shared},
            partial(_figure, result, trains, is_shared),
            scores,
        ]
        folder.write({n: c for n, c in zip(_FILES, contents, strict=True) if c is not None})
    return Analysis(trains, fitted, result, scores, is_shared)


def _figure(result: xr.Dataset, spikes: Spikes, is_shared: bool) -> Figure:
    figure = plot_latents(result, spikes)
    if not is_shared:
        figure.suptitle("No shared activity was found, so these latents may be only noise")
    return figure


def _table(path: Path, columns: Mapping[str, str], **reading: str | None) -> pd.DataFrame:
    for name in columns:
        check_choice("a column to be mapped", name, [*_SPELLINGS, "duration_s"])
    wanted = [*columns.values(), *(name for names in _SPELLINGS.values() for name in names)]
    table, read = read_table(path, wanted=wanted, **reading), {}
    for name, spellings in _SPELLINGS.items():
        column = table.ours(name, columns, *spellings)
        values = table.numbers(column) if name == "time_s" else table.values(column)
        read[name] = pd.Series(values).replace("", None).convert_dtypes()
    if "duration_s" in columns or table.find("duration_s") is not None:
        read["duration_s"] = pd.Series(table.numbers(table.ours("duration_s", columns)))
    return pd.DataFrame(read)


def _wide(values: xr.DataArray, prefix: str, suffix: str = "") -> pd.DataFrame:
    names = [f"{prefix}_{label}{suffix}" for label in values[values.dims[1]].values]
    where = pd.DataFrame({"trial": values.trial.values, "time_s": values.time_s.values})
    return where.join(pd.DataFrame(values.values.astype(np.float32), columns=names))

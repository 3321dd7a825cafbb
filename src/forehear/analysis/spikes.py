"""``forehear gpfa``: from a table of spikes to latents and rates."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.errors import InputError, concerning, listing
from forehear.gpfa import GPFA, Spikes, compare
from forehear.io.files import PathLike
from forehear.io.results import read_record
from forehear.io.tables import read_table
from forehear.pipeline.ledger import content_digest
from forehear.reports.latents import plot_latents

from .folder import Content, Folder, Inputs

_log = logging.getLogger(__name__)
_FILES = ("latents.csv", "rates.csv", "result.nc", "model.json", "latents.png", "scores.csv")
_SPELLINGS = {
    "trial": ("trial", "trial_id"),
    "neuron": ("neuron", "unit", "neuron_id", "unit_id", "cluster_id"),
    "time_s": ("time_s", "spike_time_s"),
}


@dataclass(frozen=True)
class Analysis:
    """``scores`` compares the numbers of latents, if several were given."""

    spikes: Spikes
    model: GPFA
    result: xr.Dataset
    scores: pd.DataFrame | None


def fit_gpfa(
    spikes: PathLike,
    output: PathLike | None = None,
    *,
    latents: int | Sequence[int] = (),
    model: PathLike | None = None,
    duration_s: float | None = None,
    start_s: float = 0.0,
    step_s: float | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    jobs: int | None = None,
    force: bool = False,
) -> Analysis:
    """Fit so many ``latents``, or the best of several numbers, or else apply a saved ``model``."""
    counts = np.atleast_1d(latents).tolist()
    if bool(counts) == bool(model):
        raise InputError("give either the number of latents (--latents) or a saved --model")
    with concerning(spikes):
        table = _table(Path(spikes), decimal, sheet)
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
    files = [Path(path) for path in (spikes, model) if path]
    inputs = Inputs([], files, [str(content_digest(files[0]))])
    folder = None if output is None else Folder(output, _FILES, inputs, force)

    scores = compare(trains, counts, jobs=jobs) if len(counts) > 1 else None
    if model:
        saved = read_record(model)
        with concerning(model):
            fitted = GPFA.from_dict(saved)
    else:
        fitted = GPFA.fit(
            trains, counts[0] if scores is None else scores.latents[scores.chosen].item()
        )
    result = fitted.infer(trains, step_s=step_s)
    if folder:
        contents: list[Content | None] = [
            _wide(result.latent, "latent"),
            _wide(result.rate_hz, "neuron", "_hz"),
            result,
            fitted.to_dict(),
            partial(plot_latents, result, trains),
            scores,
        ]
        folder.write({n: c for n, c in zip(_FILES, contents, strict=True) if c is not None})
    return Analysis(trains, fitted, result, scores)


def _table(path: Path, decimal: str | None, sheet: str | None) -> pd.DataFrame:
    wanted = [name for names in _SPELLINGS.values() for name in names]
    table, columns = read_table(path, wanted=wanted, decimal=decimal, sheet=sheet), {}
    for name, spellings in _SPELLINGS.items():
        found = table.find(*spellings)
        column = table.require(name) if found is None else found
        values = table.numbers(column) if name == "time_s" else table.values(column)
        columns[name] = pd.Series(values).replace("", None).convert_dtypes()
    if (duration := table.find("duration_s")) is not None:
        columns["duration_s"] = pd.Series(table.numbers(duration))
    return pd.DataFrame(columns)


def _wide(values: xr.DataArray, prefix: str, suffix: str = "") -> pd.DataFrame:
    names = [f"{prefix}_{label}{suffix}" for label in values[values.dims[1]].values]
    where = pd.DataFrame({"trial": values.trial.values, "time_s": values.time_s.values})
    return where.join(pd.DataFrame(values.values.astype(np.float32), columns=names))

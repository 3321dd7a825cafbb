"""One input, from a file to a listener's expectations."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from forehear.core.errors import InputError, concerning
from forehear.core.results import result_attributes, settings_of
from forehear.core.sound import Sound
from forehear.drex import DREX
from forehear.drex.result import DESCRIPTIONS
from forehear.features import Source, Steps
from forehear.features.scales import in_own_units
from forehear.io.files import PathLike, refuse_to_replace
from forehear.reports.save import refuse_other_work, save, writer_for
from forehear.reports.table import free_name

from .request import Request
from .sources import name_of

logger = logging.getLogger("forehear")

# Names that a table's own columns give way to.
_RESERVED = [
    *DESCRIPTIONS,
    *("time", "time_s", "step_duration_s", "feature", "group", "group_of_step"),
    *("step_in_group", "hypothesis", "context", "value"),
]


def expect(source: Source, *outputs: PathLike, force: bool = False, **options: Any) -> xr.Dataset:
    """What a listener expects at each moment of a sound, a score or a table.

    Parameters
    ----------
    source
        A file, or a `Sound`.
    outputs
        Files to write the result to; see `forehear.save`. None may be an input.
    force
        Replace files of data that are not earlier results.
    features
        Of a sound: "level_db" and "centroid_hz" (the default), "spread_hz", "ild_db", "onsets",
        "f0_hz".
        Of a score: "midi_pitch" (the default), "interval_st", "ioi_s", "duration_s", "velocity".
        Of a table: its columns.
    scale
        A feature named ``*_hz`` is heard in "semitones" (the default) or as it is ("linear").
    frame_s
        The length of a sound's frames (0.05), or of the rows of a table that has no times.
    notes, fmin, fmax
        Whether a sound's steps are its notes, by default of "f0_hz"; and the range of that pitch.
    track, chords
        Which tracks of a score, by number from 0 or by name; and which note of each chord:
        "top" (the default), "bottom" or "all".
    by, decimal, sheet
        The columns of a table, such as its trial, at which the listener starts afresh; and its
        decimal mark and worksheet, where the file leaves them in doubt.
    model
        A `DREX`, its settings, or a JSON file of them.
    family, order, hazard, memory, max_hypotheses, noise, prior, mixture
        As for `DREX`; they override ``model``. The hazard may also name a table's column.
    prior_from, prior_kind
        Files or folders to estimate the prior from, and how; see `DREX.with_prior_from`.
        By default the prior comes from ``source`` itself.
    extras, threshold, changepoint_rule
        As for `DREX.listen`.

    Returns
    -------
    xarray.Dataset
        As from `DREX.listen`, with ``time_s`` and a table's other columns as coordinates.
        ``input`` and ``predicted`` are in each feature's own unit; all else is as it was heard.
        What was left out or missing is logged, and kept under "notices" in the settings.
    """
    if not isinstance(source, str | os.PathLike | Sound):
        raise InputError("expect takes a file or a Sound; for an array, use DREX().listen(x)")
    request = Request.of(**options)
    refuse_to_replace([*request.files, *([] if isinstance(source, Sound) else [source])], outputs)
    for path in outputs:
        writer_for(path)
    refuse_other_work(() if force else outputs)
    with concerning(name_of(source)):
        steps = request.read(source)
        listener, notices = request.with_prior([steps])
        steps.notices += notices
        result = listen(listener, steps, request, source=source)
    for notice in steps.notices:
        logger.warning("%s: %s", name_of(source), notice)
    save(result, *outputs)
    return result


def listen(
    listener: DREX, steps: Steps, request: Request, *, source: Source, jobs: int | None = None
) -> xr.Dataset:
    features = list(steps.values)
    if steps.hazard is not None:
        listener = replace(listener, hazard=steps.hazard)
    result = listener.listen(
        request.heard(steps),
        features=features,
        groups=steps.groups,
        extras=request.extras,
        threshold=request.threshold,
        changepoint_rule=request.changepoint_rule,
        jobs=jobs,
    )
    result.input.values = steps.matrix
    result.predicted.values = in_own_units(result.predicted.values, features, request.scale)
    coords = {"time_s": steps.time_s}
    if steps.duration_s is not None:
        coords["step_duration_s"] = steps.duration_s
    carried: list[str] = []
    for name, values in steps.carried:
        carried.append(
            free_name(name.replace("/", "_"), _RESERVED + carried)
        )  # "/" nests in NetCDF
        coords[carried[-1]] = np.asarray(values)
    result.attrs = result_attributes(
        {"source": Path(name_of(source)).name, "features": features}
        | settings_of(result)
        | request.record()
        | {"timed": steps.timed, "carried": carried, "notices": steps.notices}
    )
    return result.assign_coords({name: ("time", values) for name, values in coords.items()})

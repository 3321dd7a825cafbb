"""One input, from a file to a listener's expectations."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from forehear.core.errors import InputError, concerning
from forehear.core.results import result_attributes, settings_of
from forehear.core.sound import Sound
from forehear.drex.result import DESCRIPTIONS
from forehear.features import Source, Steps
from forehear.features.controls import DESCRIPTIONS as CONTROLS
from forehear.features.scales import in_own_units
from forehear.io.files import PathLike
from forehear.io.outputs import NamedOutputs
from forehear.reports.save import drafts_of, writer_for
from forehear.reports.table import free_name

from .interleaving import listen_interleaved
from .request import Request
from .sources import name_of

logger = logging.getLogger("forehear")

# Names that a table's own columns give way to.
_RESERVED = [
    *DESCRIPTIONS,
    *("time", "time_s", "step_duration_s", "feature", "group", "group_of_step"),
    *("step_in_group", "hypothesis", "context", "value", "step_input"),
]


def expect(source: Source, *outputs: PathLike, force: bool = False, **options: Any) -> xr.Dataset:
    """Say what a listener expects at each moment of a sound, a score or a table.

    Parameters
    ----------
    source
        A file, a `Sound`, or a DataFrame with a row for each step.
    outputs
        Files to write the result to; see `forehear.save`. None may be an input.
    force
        Replace files that are not unedited results of `expect`.
    features
        Of a sound: "level_db" and "centroid_hz" (the default), "spread_hz", "bands", "ild_db",
        "onsets", "f0_hz".
        Of a score: "midi_pitch" (the default), "interval_st", "ioi_s", "duration_s", "velocity".
        Of a table: its columns.
    scale
        A feature named ``*_hz`` is heard in "semitones" (the default) or as it is ("linear").
    hop_s, frame_s
        The time between a sound's rows (0.01), and the length of the listener's steps (0.05).
        ``frame_s`` alone gives plain frames that do not overlap, stamped at their start. It also
        spaces the rows of a table that has no times.
    bands
        How many cochlear bands the feature "bands" has (8).
    channels
        The channels of a sound to hear, counted from 1. By default all are.
    cutoff_hz
        The highest frequency heard: 7000, or for plain frames as high as the rate allows.
    full_scale_db
        For calibrated sounds, the level in dB SPL at which an RMS of 1 was presented. By default
        each sound is taken to be played at a comfortable level.
    notes, fmin, fmax
        Whether a sound's steps are its notes, by default of "f0_hz"; and the range of that pitch.
    track, chords
        Which tracks of a score, by number from 0 or by name; and which note of each chord:
        "top" (the default), "bottom" or "all".
    by
        The columns of a table, such as its trial, at which the listener starts afresh.
    columns, where
        The table's names for "time_s", "duration_s" or a feature, as in ``{"time_s": "time"}``;
        and rules for the rows to keep, such as "trial_type=tone" or "block!=1,2".
    decimal, sheet, encoding
        A table's decimal mark, worksheet and encoding, where the file leaves them in doubt.
    model
        A `DREX`, its settings, or a JSON file of them.
    family, order, hazard, memory, max_hypotheses, noise, prior, mixture, integration, operator
        As for `DREX`; they override ``model``. The hazard may also name a table's column. The
        noise of a known feature is by default its resolution.
    prior_from, prior_kind
        Files or folders to estimate the prior from, and how; see `DREX.with_prior_from`. By
        default frames of sound have a fixed prior, and notes and tables that of ``source`` itself.
    extras, threshold, changepoint_rule
        As for `DREX.listen`.

    Returns
    -------
    xarray.Dataset
        As from `DREX.listen`, with ``time_s`` and a table's other columns as coordinates. Frames
        also have acoustic controls, such as ``envelope`` and ``envelope_onset``. ``input`` and
        ``predicted`` are in each feature's own unit; all else is as it was heard. What was left out
        or missing is logged, and kept under "notices" in the settings.

    References
    ----------
    Skerritt-Davis (2020), chapter 2.

    Examples
    --------
    >>> tones = pd.DataFrame({"frequency_hz": [440, 445, 440, 445, 440, 880], "time_s": range(6)})
    >>> int(expect(tones, order=1).joint_surprisal.argmax("time"))
    5
    """
    if not isinstance(source, str | os.PathLike | Sound | pd.DataFrame):
        raise InputError(
            "expect takes a file, a Sound or a DataFrame; for an array, use DREX().listen(x)"
        )
    request = Request.of(**options)
    files = [] if isinstance(source, Sound | pd.DataFrame) else [source]
    for path in outputs:
        writer_for(path)
    inputs, place = [*request.files, *files], Path(name_of(source))
    named = NamedOutputs(outputs, verb="expect", inputs=inputs, force=force, source=place)
    with concerning(name_of(source)):
        result = listen(source, request)
    for notice in settings_of(result)["notices"]:
        logger.warning("%s: %s", name_of(source), notice)
    named.write(drafts_of(result, outputs))
    return result


def listen(source: Source, request: Request, *, jobs: int | None = None) -> xr.Dataset:
    steps = request.read(source)
    listener, prior_origin = request.listener(steps)
    features, framing = list(steps.values), steps.framing
    if steps.hazard is not None:
        listener = replace(listener, hazard=steps.hazard)
    options: dict[str, Any] = {
        "features": features,
        "extras": request.extras,
        "threshold": request.threshold,
        "changepoint_rule": request.changepoint_rule,
        "jobs": jobs,
    }
    if framing and framing.clock.phases > 1:
        result = listen_interleaved(listener, request.heard(steps), framing.clock, **options)
    else:
        result = listener.listen(request.heard(steps), groups=steps.groups, **options)
    rows = framing.clock.reported if framing else slice(None)
    result.input.values = steps.matrix[rows]
    result.predicted.values = in_own_units(result.predicted.values, features, request.scale)
    coords = {"time_s": steps.time_s[rows]}
    if steps.duration_s is not None:
        coords["step_duration_s"] = steps.duration_s[rows]
    carried: list[str] = []
    for name, values in steps.carried:
        name = name.replace("/", "_")  # which nests in NetCDF
        carried.append(free_name(name, _RESERVED + carried))
        coords[carried[-1]] = np.asarray(values)
    for name, values in framing.controls.items() if framing else ():
        result[name] = "time", values, {"long_name": CONTROLS[name]}
    result.attrs = result_attributes(
        {"source": Path(name_of(source)).name, "features": features}
        | settings_of(result)
        | request.record()
        | {"prior_origin": prior_origin, **_about_the_sound(steps)}
        | {"timed": steps.timed, "carried": carried, "notices": steps.notices}
    )
    return result.assign_coords({name: ("time", values) for name, values in coords.items()})


def _about_the_sound(steps: Steps) -> dict[str, Any]:
    record: dict[str, Any] = {}
    if steps.band_centres_hz:
        record["band_centres_hz"] = steps.band_centres_hz
    if framing := steps.framing:
        clock = framing.clock
        record["controls"] = list(framing.controls)
        record["frames"] = {
            "hop_s": clock.hop_s,
            "step_s": clock.step_s,
            "reference_db": framing.reference_db,
        }
    return record

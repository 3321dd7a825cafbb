"""The page that plays a sound, with a cursor that runs over what was made of it."""

from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from forehear.core.errors import InputError, concerning
from forehear.core.results import product_version, settings_of, with_settings
from forehear.core.sound import ChosenChannels, Sound, SoundSource
from forehear.core.text import legible
from forehear.features.extracting import kind_of as kind_of_file
from forehear.io.audio import AudioFile
from forehear.io.files import PathLike
from forehear.reports.charts import IN_SECONDS, Chart, Stack, extremes
from forehear.reports.expectations import charts_of, further_charts
from forehear.reports.kinds import kind_of, summary
from forehear.reports.pitch import track_charts
from forehear.reports.playback import Playback, recording, synthesis, usual_cutoff_hz
from forehear.reports.several import comparison_caveat, numbered
from forehear.reports.sources import remembered
from forehear.reports.summary import moments_table, opening_lines, surprising_rows

from .document import asset, document, rendered
from .inline import Player
from .packing import packed_chart, packed_places

_MOMENTS = 10
_PICTURE_COLUMNS = 12_000
_MOST_VALUES = 3_600_000  # of all traces. An hour with the usual listener just fits
_CHART_PX, _HEADING_PX, _AROUND_PX, _TALLEST_INLINE_PX = 96, 30, 330, 1200
_TICK_PX = 17
_SCRIPTS = ("arrays.js", "charts.js", "player.js")


def play(*results: Any, sound: PathLike | Sound | None = None) -> Player:
    """Make a page that plays an input, with a cursor over what listeners made of it.

    Parameters
    ----------
    *results
        Listeners' expectations or pitch tracks, all of the same input. They are shown one above
        the other.
    sound
        The sound that was heard. A result knows its file, so this is needed only if it was made
        from samples in memory, or was saved and loaded. Notes and tables are synthesised.

    Returns
    -------
    Player
        The page. A notebook shows it inline, and `forehear.save` writes it as ``.html``.

    Raises
    ------
    InputError
        If the results are of different inputs, or their sound is needed and is not known.

    Examples
    --------
    >>> import forehear
    >>> tones = forehear.stimuli.melody([440, 494, 440, 494, 880])
    >>> forehear.save(play(forehear.expect(tones), sound=tones), "tones.html")
    """
    named = _named(results)
    first = next(iter(named.values()))
    title = legible(settings_of(first).get("source", "sequence" if sound is None else "sound"))
    source = remembered(first) if sound is None else sound
    source = source if isinstance(source, Sound | None) else Path(source)
    stacks = [_stack(result) for result in named.values()]
    names = {settings_of(each).get("source") for each in named.values()} - {None, "sound"}
    if len(names) > 1 or len({stack.timeline.label for stack in stacks}) > 1:
        raise InputError("the results on one page must all be of the same input, in the same order")
    playback = _playback([*named.values()], stacks[0], source, is_given=sound is not None)

    further = [
        further_charts(result, stack.timeline) if "joint_surprisal" in result else []
        for result, stack in zip(named.values(), stacks, strict=True)
    ]
    charts = [chart for stack in stacks for chart in stack.charts]
    traces = sum(len(chart.traces) for each in (charts, *further) for chart in each)
    sections = [
        _section(name, result, stack, more, _MOST_VALUES // traces)
        for (name, result), stack, more in zip(named.items(), stacks, further, strict=True)
    ]
    top = [playback.chart] if playback.chart else []
    data = {
        "inSeconds": stacks[0].timeline.label == IN_SECONDS,
        "places": packed_places(playback.places),
        "times": packed_places(playback.times_s),
        "top": [packed_chart(chart, sections[0]["rows"]) for chart in top],
        "sections": [section["data"] for section in sections],
    }
    body = rendered(
        "player.html",
        title=title,
        top=top,
        sections=sections,
        axis=stacks[0].timeline.label,
        about=playback.about,
        caveat=comparison_caveat(named),
        height_px=_height_px,
        version=product_version(),
        data=data,
        audio=b64encode(playback.audio).decode(),
    )
    bokeh = files("bokeh") / "server" / "static" / "js"
    scripts = [(bokeh / name).read_text("utf-8") for name in ("bokeh.min.js", "bokeh-api.min.js")]
    scripts.append("\n".join(['"use strict";', *map(asset, _SCRIPTS)]))
    height = _AROUND_PX + sum(_HEADING_PX + _height_px(chart) for chart in top + charts)
    page = document(title, body, styles=[asset("player.css")], scripts=scripts)
    return Player(page, min(height + 70 * len(sections), _TALLEST_INLINE_PX))


def _height_px(chart: Chart) -> int:
    return max(round(_CHART_PX * chart.height), _TICK_PX * len(chart.ticks))


def _named(results: tuple[Any, ...]) -> dict[str, xr.Dataset]:
    """Give each result under the name of its listener, and refuse any that has no page."""
    pairs: list[tuple[str, xr.Dataset]] = []
    for result in results:
        if (kind := kind_of(result)) == "listeners":
            pairs += result.items()
        elif kind in ("expectations", "pitch-track"):
            pairs.append((settings_of(result).get("kind", "pitch"), result))
        else:
            raise InputError(f"a page plays expectations or a pitch track, not a result of {kind}")
    if not pairs:
        raise InputError("give one or more results to play")
    names = numbered([name for name, _ in pairs])
    return {name: result for name, (_, result) in zip(names, pairs, strict=True)}


def _stack(result: xr.Dataset) -> Stack:
    if kind_of(result) == "pitch-track":
        return track_charts(result)
    return charts_of(with_settings(result, picture_columns=_PICTURE_COLUMNS), from_onsets=True)


def _playback(
    results: list[xr.Dataset], stack: Stack, source: Path | Sound | None, *, is_given: bool
) -> Playback:
    kind = kind_of_file(source) or "sound" if isinstance(source, Path) else source and "sound"
    if source is None or (kind != "sound" and not is_given):
        if any("frames" in settings_of(each) or kind_of(each) == "pitch-track" for each in results):
            raise InputError(
                "this result does not hold its sound; give it, as in "
                'save(play(result, sound="speech.wav"), "speech.html")'
            )
        score = source if isinstance(source, Path) and kind == "score" else None
        return synthesis(results[0], stack.timeline, score)
    if stack.timeline.label != IN_SECONDS:
        raise InputError("a sound can be played only with one sequence of steps that have times")
    with concerning("the sound" if isinstance(source, Sound) else source):
        sound: SoundSource = source if isinstance(source, Sound) else AudioFile(source)
        settings = settings_of(results[0])
        if channels := settings.get("reading", settings).get("channels"):
            sound = ChosenChannels(sound, channels)
        playback = recording(sound, usual_cutoff_hz(results))
        if (last_s := stack.timeline.steps[-1]) > playback.times_s[-1] + 0.1:
            raise InputError(
                f"it lasts {playback.times_s[-1]:.1f} s, but the result runs to {last_s:.1f} s"
            )
    return playback


def _section(
    name: str, result: xr.Dataset, stack: Stack, further: list[Chart], most_rows: int
) -> dict[str, Any]:
    """Gather what the template and the scripts need for one result."""
    time, moments = stack.timeline, list[Mapping[str, Any]]()
    rows = np.arange(len(time.steps))
    if "joint_surprisal" in result:
        surprising = surprising_rows(result, _MOMENTS)
        table = (
            moments_table(result, surprising, worded=True).drop(columns="time_s").to_dict("records")
        )
        steps = np.argsort(time.rows)[surprising]
        moments = [
            {"place": float(time.steps[step]), "bits": row.pop("bits"), "details": row}
            for step, row in zip(steps, table, strict=True)
        ]
        lines, notices = opening_lines(result), settings_of(result).get("notices", [])
    else:
        steps, lines, notices = rows[:0], [summary(result)], []
    if len(rows) > most_rows:
        rows = np.union1d(extremes(stack.charts[-1].traces[-1].values, most_rows), steps)
        notices = [*notices, f"{len(rows):,} of the steps are shown, with every peak among them"]
    columns = [len(chart.shading.shades) for chart in stack.charts if chart.shading]
    if _PICTURE_COLUMNS <= (most := max(columns, default=0)) < len(time.steps):
        notices = [*notices, f"the shading is thinned to {most:,} columns, to keep the page small"]
    data = {
        "steps": packed_places(time.steps[rows]),
        "stops": None if time.stops is None else packed_places(time.stops[rows]),
        "end": float(time.end),
        "groups": packed_places(time.steps[time.group_starts]),
        "charts": [packed_chart(chart, rows) for chart in (*stack.charts, *further)],
    }
    prefix = f"{settings_of(result).get('source', 'sequence' if moments else 'sound')}: "
    return {
        "name": name,
        "lines": [line.removeprefix(prefix).removeprefix("Listener: ") for line in lines],
        "notices": notices,
        "charts": stack.charts,
        "further": further,
        "moments": moments,
        "rows": rows,
        "data": data,
    }

"""Everyday scenes: one model follows location, pitch, timbre, loudness and rhythm.

For each of nine scenes, the figure shows what the listener heard and expected, how far back it
believes the present stretch of sound began, and how surprised it was.

Skerritt-Davis (2020), figures 2-2 and 2-3. His recordings are not available, so these scenes of the
same kinds are synthesised, and are cleaner than real ones. The melodies are heard as MIDI pitches.
The other features are measured from the sound in frames of 50 ms, or of 16 ms for the drums, whose
onsets are counted in windows of 30 frames. As in the source, the listener has no noise and forgets
nothing. Its hazard is 0.01, and its prior has the input's mean and variance. A boundary is found
where the most believed context starts, just before the next boundary. The drums' may lag by their
window, which takes that long to fill. Dashed lines mark the events. The listener starts afresh
after each bark, so it is as surprised by the last as by the first.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from forehear import DREX, Sound, expect
from forehear.studies import Claim, Findings, _scenes, listed

FRAME_S, DRUM_FRAME_S, DRUM_WINDOW = 0.05, 0.016, 30
WIDTHS = [(900, 0.25), (900, 0.9), (900, 0.45), (900, 1.4)]
CENTRES = [(500, 0.5), (1400, 0.5), (800, 0.5), (2200, 0.5)]


class Scene(NamedTuple):
    """What a listener made of a scene. ``step`` and ``events`` are in seconds, or else in notes."""

    heard: xr.Dataset
    label: str
    step: float
    events: Sequence[float]

    @property
    def bits(self) -> np.ndarray:
        return np.asarray(self.heard.joint_surprisal)

    def errors(self) -> list[float]:
        """Give how far from each boundary the most believed context starts, as its section ends."""
        ends = [round(event / self.step) - 2 for event in self.events[2:]]
        starts = [end + 1 - self.heard.beliefs.values[end].argmax() for end in ends]
        return list(np.abs(self.step * np.array(starts) - self.events[1:-1]))


def measured(sound: Sound, feature: str, frame_s: float = FRAME_S) -> np.ndarray:
    return np.ravel(expect(sound, features=feature, frame_s=frame_s).input)


def scene(x: np.ndarray, label: str, step: float, events: Sequence[float], **model: Any) -> Scene:
    heard = DREX(memory=None, **model).listen(x, extras=["beliefs", "density", "expected_context"])
    return Scene(heard, label, step, events)


def scenes_of(rng: np.random.Generator) -> dict[str, Scene]:
    ild = measured(_scenes.bee(rng), "ild_db"), "Level difference (dB)", FRAME_S, ()
    arpeggios = _scenes.arpeggios(rng), "Pitch (MIDI)", 1, [_scenes.ARPEGGIO_NOTES]
    voices = _scenes.two_voices(rng), "Pitch (MIDI)", 1, ()
    spread = measured(_scenes.ensemble(rng, WIDTHS), "spread_hz"), "Spread (Hz)"
    centroid = measured(_scenes.ensemble(rng, CENTRES), "centroid_hz"), "Centroid (Hz)"
    barks, talk = (
        (10 ** (measured(sound(rng), "level_db") / 20), "RMS", FRAME_S)
        for sound in (_scenes.barks, _scenes.conversation)
    )
    drums = measured(_scenes.drum_line(rng), "onsets", DRUM_FRAME_S), "Onsets in 480 ms"
    calls_s = (*_scenes.BARKS_S, _scenes.WHISTLE_S)
    return {
        "A bee, order 1": scene(*ild, order=1),
        "The same bee, order 2": scene(*ild, order=2),
        "Arpeggios and then scales, order 10": scene(*arpeggios, order=10),
        "A melody in two voices, mixture": scene(*voices, family="mixture"),
        "Instruments of different spread, order 1": scene(
            *spread, FRAME_S, _scenes.SECTIONS_S, order=1
        ),
        "Instruments of different brightness, order 1": scene(
            *centroid, FRAME_S, _scenes.SECTIONS_S, order=1
        ),
        "Four barks and a whistle, log-normal": scene(*barks, calls_s, family="lognormal", order=1),
        "Speech and laughter in turn, log-normal": scene(
            *talk, _scenes.TURNS_S, family="lognormal", order=1
        ),
        "A drum beat and a roll, Poisson": scene(
            *drums, DRUM_FRAME_S, _scenes.ROLL_S, family="poisson", order=DRUM_WINDOW
        ),
    }


def run(rng: np.random.Generator) -> Findings:
    scenes = scenes_of(rng)
    first, second, arpeggios, voices, spread, centroid, barks, talk, drums = scenes.values()
    window_s = DRUM_WINDOW * DRUM_FRAME_S
    claims = [
        of_bee(first, second),
        *of_melodies(arpeggios, voices),
        of_boundaries("The beliefs mark each change of instruments.", spread, centroid),
        of_barks(barks),
        of_boundaries("The beliefs mark each turn between speech and laughter.", talk),
        of_boundaries(
            "The beliefs mark each change in the drums' rhythm.", drums, within_s=window_s
        ),
    ]
    tables = {
        name: pd.DataFrame(
            {
                "time": each.step * each.heard.time.values,
                "heard": each.heard.input.values[:, 0],
                "context_steps": each.heard.expected_context.values,
                "bits": each.bits,
            }
        )
        for name, each in scenes.items()
    }
    return Findings(claims, pd.concat(tables, names=["scene"]).reset_index("scene"), drawn(scenes))


def of_bee(*orders: Scene) -> Claim:
    lengths_s = [FRAME_S * float(each.heard.expected_context.mean()) for each in orders]
    bits = [each.bits.mean() for each in orders]
    return Claim(
        claim="Order 1 cuts a moving source into pieces, while order 2 follows its path.",
        published="Order 1 gives a staircase of contexts. Order 2 gives none, and is more precise.",
        obtained=f"At orders 1 and 2, contexts last {listed(lengths_s)} s on average, and the mean "
        f"surprisals are {listed(bits)} bits.",
        rule="At order 2, contexts are over twice as long, and surprisal is over 1 bit lower.",
        checks=[lengths_s[1] > 2 * lengths_s[0], bits[1] < bits[0] - 1],
    )


def of_melodies(arpeggios: Scene, voices: Scene) -> list[Claim]:
    plain = [
        DREX(order=1).listen(x.heard.input).joint_surprisal.values for x in (arpeggios, voices)
    ]
    end = _scenes.ARPEGGIO_NOTES
    learned, unlearned = (bits[end - 16 : end].mean() for bits in (arpeggios.bits, plain[0]))
    peak, later = arpeggios.bits[end : end + 2].max(), arpeggios.bits[-8:].mean()
    early, late = voices.bits[:30].mean(), voices.bits[-30:].mean()
    return [
        Claim(
            claim="Order 10 learns arpeggios that never repeat exactly, and adapts to a new motif.",
            published="Surprisal is low in the arpeggios, and the model adapts when they end.",
            obtained=f"The last two arpeggios cost {learned:.1f} bits a note, against "
            f"{unlearned:.1f} at order 1. The new motif peaks at {peak:.1f} and ends at "
            f"{later:.1f}.",
            rule="Order 10 saves over 1 bit. The peak is over 2 bits above both of the other "
            "values.",
            checks=[learned < unlearned - 1, peak > max(learned, later) + 2],
        ),
        Claim(
            claim="A mixture learns that a melody has two registers.",
            published="The prediction has several modes, and surprisal trends downward.",
            obtained=f"Surprisal goes from {early:.1f} bits in the first 30 notes to {late:.1f} in "
            f"the last 30, where a single Gaussian has {plain[1][-30:].mean():.1f}.",
            rule="It ends over 0.5 bit below both its start and the single Gaussian.",
            checks=[late < early - 0.5, late < plain[1][-30:].mean() - 0.5],
        ),
    ]


def of_boundaries(claim: str, *scenes: Scene, within_s: float = 0.3) -> Claim:
    errors_s = [error for each in scenes for error in each.errors()]
    return Claim(
        claim=claim,
        published="The figure shows a new context at each such change.",
        obtained=f"The believed boundaries are {listed(errors_s, 2)} s from the true ones.",
        rule=f"Each is within {within_s:g} s.",
        checks=[error < within_s for error in errors_s],
    )


def of_barks(barks: Scene) -> Claim:
    since_s = FRAME_S * barks.heard.time.values - np.array(barks.events)[:, None]
    is_during = (since_s > -FRAME_S) & (since_s < 0.4)
    peaks = [barks.bits[during].max() for during in is_during]
    elsewhere = barks.bits[~is_during.any(axis=0)].max()
    return Claim(
        claim="Barks and a whistle are peaks of surprisal, and the first bark is the highest.",
        published="The peaks fall on those events, and the first bark's is above the later ones.",
        obtained=f"The peaks are {listed(peaks)} bits, and nothing else exceeds {elsewhere:.1f}.",
        rule="Every event is above all other frames, and the first is over 0.5 bit above the rest.",
        checks=[min(peaks) > elsewhere, peaks[0] > max(peaks[1:]) + 0.5],
    )


def drawn(scenes: dict[str, Scene]) -> Figure:
    figure = Figure(figsize=(12, 11), layout="constrained")
    for part, (title, each) in zip(
        figure.subfigures(3, 3, squeeze=False).flat, scenes.items(), strict=True
    ):
        heard, unit = each.heard.isel(feature=0), "notes" if each.step == 1 else "s"
        top, middle, bottom = axes = part.subplots(3, sharex=True, height_ratios=[3, 2, 2])
        time, x = each.step * heard.time.values, heard.input.values
        grid = heard.grid.dropna("value").values
        density = heard.density.values[:, : len(grid)]
        if "log-normal" in title:
            density = density * grid
            top.set_yscale("log")
            top.yaxis.set_major_formatter("{x:g}")
        if "Poisson" in title:
            x = np.convolve(x, np.ones(DRUM_WINDOW))[: len(x)]
        shades = density / density.max(axis=1, keepdims=True)
        top.pcolormesh(time, grid, shades.T, cmap="Blues", vmin=0, vmax=1.5, rasterized=True)
        top.plot(time, x, ".", color="k", ms=2)
        longest = np.flatnonzero((heard.beliefs.values > 0.01).any(axis=0)).max()
        bins = np.arange(0, longest + 1, 1 + longest // 30)  # or a single length would be too thin
        beliefs = np.add.reduceat(heard.beliefs.values, bins, axis=1).clip(1e-3).T
        middle.pcolormesh(time, each.step * bins, beliefs, cmap="Purples", norm=LogNorm(1e-3, 1))
        bottom.plot(time, each.bits, color="k", lw=0.8)
        for event in (event for event in each.events if 0 < event < time[-1]):
            for ax in axes:
                ax.axvline(event, color="C1", ls="--", lw=0.7)
        top.set(title=title, ylabel=each.label)
        middle.set_ylabel(f"Context\n({unit})")
        bottom.set(xlabel="Note" if each.step == 1 else "Time (s)", ylabel="Surprisal\n(bits)")
        part.align_ylabels()
    figure.supxlabel(
        "Dots are what was heard, and blue is what was expected. Darker purple is a stronger "
        "belief in that length of context.",
        size="medium",
    )
    return figure

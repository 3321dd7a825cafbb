"""Layers over time scales: a change of texture that only a slower layer hears.

When a cloud of random tones starts to drift slowly up and down, a listener who goes tone by tone
notices nothing, but a layer that hears the averages of 16 tones is surprised.

Skerritt-Davis (2020), section 2.5, proposes such layers and gives no results, so these claims are
ours. A cloud has 640 tones, whose pitches have an SD of 4 semitones. In a drifting cloud they are
independent. A level cloud is the same with every fluctuation slower than 24 tones filtered out, and
has the same mean and SD. Sixty clouds go from level to drifting halfway, and 60 controls stay level
or stay drifting. The layered listener has its defaults: three layers of order 2, whose steps cover
1, 4 and 16 tones. A layer tells changes from controls by its last change probability, which is
scored by the area under the ROC curve, where 0.5 is guessing. Bands are 95% intervals over clouds.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forehear import DREX, LayeredListener, Steps, detection
from forehear.studies import Claim, Findings, listed, panels, plot_means

TONES, HALF, CLOUDS, SD_ST, SLOWEST_TONES, BIN = 640, 320, 60, 4, 24, 32
LAYERS = {1: "each tone", 2: "4 tones", 3: "16 tones"}
ORDERS = (4, 8, 16)


def cloud(rng: np.random.Generator, *, drifts: bool) -> np.ndarray:
    """Draw pitches in semitones. They are cut from a longer series, so that they do not wrap."""
    kept = drifts | (np.fft.rfftfreq(4 * TONES) >= 1 / SLOWEST_TONES)
    spectrum = np.fft.rfft(rng.normal(0, SD_ST, 4 * TONES)) * kept / np.sqrt(kept.mean())
    return 69 + np.fft.irfft(spectrum)[:TONES]


def run(rng: np.random.Generator) -> Findings:
    changes = [
        np.append(cloud(rng, drifts=False)[:HALF], cloud(rng, drifts=True)[HALF:])
        for _ in range(CLOUDS)
    ]
    pitches_st = np.array([*changes, *(cloud(rng, drifts=n % 2 == 1) for n in range(CLOUDS))])
    number, tone = np.divmod(np.arange(pitches_st.size), TONES)
    steps, changed = Steps(pitches_st.ravel(), groups=number), np.arange(2 * CLOUDS) < CLOUDS
    heard, is_last = LayeredListener().listen(steps), tone == TONES - 1
    parts = {
        layer: pd.DataFrame(
            {
                "cloud": number,
                "kind": np.where(changed[number], "Starts to drift", "Does not change"),
                "tone": tone // BIN * BIN + BIN // 2,
                "bits": heard[f"layer{layer}_surprisal"].values,
                "change_probability": heard[f"layer{layer}_change_probability"].values,
            }
        )
        for layer in LAYERS
    }
    areas = [detection.roc(changed, x.change_probability[is_last]).area for x in parts.values()]
    finals = (DREX(order=order).listen(steps).change_probability[is_last] for order in ORDERS)
    single = [detection.roc(changed, final).area for final in finals]

    tones = pd.concat(parts, names=["layer"]).reset_index("layer")
    bins = tones.groupby(["layer", "kind", "cloud", "tone"], as_index=False).mean()
    course = bins.groupby(["layer", "kind", "tone"])[["bits", "change_probability"]].mean()
    bits = course.bits.unstack("tone")
    rise = (bits[HALF + BIN // 2] - bits[HALF - BIN // 2]).unstack("kind")
    at_change, in_controls = rise["Starts to drift"], rise["Does not change"]
    proposal = "The source proposes such layers, but does not test them."
    claims = [
        Claim(
            claim="The slowest layer tells changed clouds from the others, and the first barely "
            "does.",
            published=proposal,
            obtained=f"The areas are {listed(areas, 2)} for layers 1, 2 and 3.",
            rule="The area is over 0.9 for layer 3, and under 0.7 for layer 1.",
            checks=[areas[2] > 0.9],
            controls=[areas[0] < 0.7],
        ),
        Claim(
            claim="The change surprises the slowest layer and not the first, and controls do "
            "neither.",
            published=proposal,
            obtained=f"In layers 1, 2 and 3, surprisal rises by {listed(at_change)} bits at the "
            f"change, and by {listed(in_controls)} bits in the controls.",
            rule="Over the next 32 tones it rises by over 1 bit in layer 3. It moves by under 0.3 "
            "bit in layer 1, and in every layer for the controls.",
            checks=[at_change[3] > 1],
            controls=[abs(at_change[1]) < 0.3, in_controls.abs().max() < 0.3],
        ),
        Claim(
            claim="A single D-REX of a higher order does not hear the change as well.",
            published=proposal,
            obtained=f"The areas are {listed(single, 2)} at orders 4, 8 and 16.",
            rule="Layer 3's area is over 0.9, and each of these is at least 0.1 below it.",
            checks=[areas[2] > max(0.9, area + 0.1) for area in single],
        ),
    ]
    return Findings(claims, course.reset_index(), drawn(pitches_st[0], bins))


def drawn(example_st: np.ndarray, bins: pd.DataFrame) -> Figure:
    figure, axes = panels(3, 3)
    figure.set_figheight(7.2)
    for n, (layer, covers) in enumerate(LAYERS.items()):
        means = pd.Series(example_st - 69).rolling(4**n).mean()
        axes[n].plot(means, "-" if n else ".", color="0.25", ms=2, lw=0.9)
        axes[n].set(title=f"Layer {layer} hears {covers}", ylim=(-14, 14))
        rows = bins[bins.layer == layer]
        plot_means(axes[3 + n], rows, x="tone", y="bits", by="kind")
        plot_means(axes[6 + n], rows, x="tone", y="change_probability", by="kind")
        middle = rows.bits.mean()
        axes[3 + n].set_ylim(middle - 1.5, middle + 2.5)
        axes[6 + n].set(xlabel="Tone", ylim=(0, 1.03))
    for n, ax in enumerate(axes):
        ax.axvline(HALF, color="0.6", ls="--", lw=0.8)
        ax.set_xlim(0, TONES)
        if n >= len(LAYERS):
            ax.legend(loc="upper left").set_visible(n == len(LAYERS))
    labels = (
        "Mean pitch in one changing\ncloud (semitones from A4)",
        "Surprisal (bits)",
        "Change probability",
    )
    for ax, label in zip(axes[::3], labels, strict=True):
        ax.set_ylabel(label)
    return figure

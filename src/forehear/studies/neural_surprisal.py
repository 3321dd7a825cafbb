"""Simulated EEG: each analysis finds a planted effect, and seldom one that is not there.

Responses to surprise and to change were planted in simulated brain waves, and each analysis
recovers the one that it looks for.

The analyses are those of Skerritt-Davis (2020), chapters 3 and 4. The recordings are simulated, so
this checks the methods and not the brain. Each of 8 simulated listeners hears 30 melodies of 60
tones, at 8.6 a second, with 64 channels of 8 µV noise. At FCz, a tone evokes 6 µV at 80 ms, and
each bit of surprisal above the mean adds -1 µV at 120 ms. The tone of greatest belief change adds 8
µV at 400 ms, and from it seven tones lose their usual response. False positives are counted over
100 draws in which the predictor is unrelated to the recording.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import forehear
from forehear import eeg
from forehear.studies import Claim, Findings, listed, panels

LISTENERS, MELODIES, TONES, TONES_HZ, DRAWS = 8, 30, 60, 8.6, 100
EFFECTS = {"evokes": (0.08, 6.0), "surprisal": (0.12, -1.0), "changes": (0.4, 8.0)}
WINDOW_S, SPAN_S, FCZ = (0.11, 0.13), (-0.05, 0.25), ["FCz"]
PANELS: dict[str, Any] = {
    "Regression ERP": "lower right",
    "Amplitude by surprisal": "upper right",
    "Response to a change": "lower left",
    "Locking to the tones' rate": "upper left",
}


def events_of(rng: np.random.Generator) -> pd.DataFrame:
    """Make melodies whose pitches spread out at a random tone, and a listener's outputs."""
    trial, tone = np.divmod(np.arange(MELODIES * TONES), TONES)
    spread = np.where(tone < rng.integers(20, 40, MELODIES)[trial], 1, 3)
    heard = forehear.DREX(order=1).listen(rng.normal(0, spread), groups=trial)
    events = pd.DataFrame(
        {
            "trial": trial,
            "tone": tone,
            "time_s": 2 + 8 * trial + tone / TONES_HZ,
            "surprisal": (heard.joint_surprisal - heard.joint_surprisal.mean()).values,
            "belief_change": heard.belief_change.values,
        }
    )
    since = tone - eeg.at_maximum(events).tone.to_numpy()[trial]
    return events.assign(changes=1.0 * (since == 0), evokes=1.0 * ((since < 0) | (since >= 7)))


def measured(rng: np.random.Generator) -> dict[str, Any]:
    """Simulate one listener's recording, and reduce it to what the analyses need."""
    events = events_of(rng)
    raw = eeg.simulate(events, EFFECTS, rng=rng)
    events, single = eeg.place(raw, events), raw.copy().pick(FCZ)
    tones = eeg.epochs(single, events, span_s=SPAN_S)
    changes = eeg.at_maximum(events)
    return {
        "rerp": eeg.rerp(raw, events, list(EFFECTS), span_s=(-0.05, 0.5)),
        "tones": tones,
        "amplitudes": eeg.amplitudes(tones, WINDOW_S),
        "changes": eeg.epochs(single, changes, span_s=(-0.5, 0.6)).average(),
        "melodies": eeg.epochs(single, events[events.tone == 0], span_s=(0, 7), reject=False),
        "changepoints_s": changes.tone.to_numpy() / TONES_HZ,
    }


def false_positives(people: list[dict[str, Any]], rng: np.random.Generator) -> dict[str, float]:
    """Count false positives, with the surprisal of other melodies or changes at other times."""
    events = people[0]["amplitudes"].drop(columns="amplitude")[:480]
    raw = eeg.simulate(events, {"surprisal": EFFECTS["surprisal"]}, rate_hz=64, rng=rng)
    events = eeg.place(raw, events)

    def shuffled(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(surprisal=rng.permutation(table.surprisal))

    def over_listeners(measure: Callable[[dict[str, Any]], float]) -> float:
        return float(stats.ttest_1samp([measure(each) for each in people], 0).pvalue)

    def contrast(each: dict[str, Any]) -> float:
        bins = eeg.binned(shuffled(each["amplitudes"]), "surprisal", bins=20).amplitude
        return float(bins.iloc[-1] - bins.iloc[0])

    def rms(each: dict[str, Any]) -> float:
        anywhere = rng.choice(len(each["tones"]), MELODIES, replace=False)
        return eeg.rms_db(each["tones"][anywhere].average(), (0.116, 0.232), (0, 0.116))

    def clusters() -> float:
        effects = eeg.rerp(raw, shuffled(events), "surprisal", span_s=SPAN_S, reject=False)
        return float(effects.clusters("surprisal", permutations=100, rng=rng).p.min())

    def phase() -> float:
        anywhere = rng.uniform(0.82, 6.18, MELODIES)
        return eeg.phase_locking_change(people[0]["melodies"], anywhere, TONES_HZ, rng=rng).p

    tests: dict[str, Callable[[], float]] = {
        "clusters": clusters,
        "mixed effects": lambda: eeg.mixed_effects(shuffled(pooled(people)), "surprisal").p.item(),
        "high less low": lambda: over_listeners(contrast),
        "RMS": lambda: over_listeners(rms),
        "phase locking": phase,
    }
    return {name: sum(p() < 0.05 for _ in range(DRAWS)) / DRAWS for name, p in tests.items()}


def pooled(people: list[dict[str, Any]]) -> pd.DataFrame:
    tables: list[pd.DataFrame] = [each["amplitudes"] for each in people]
    return pd.concat([table.assign(listener=n) for n, table in enumerate(tables)])


def peak(evoked: Any, sign: int) -> tuple[float, float]:
    """Find the peak of a response at FCz, in ms and µV."""
    wave = evoked.get_data(FCZ)[0]
    at = (sign * wave).argmax()
    return 1000 * evoked.times[at], 1e6 * wave[at]


def run(rng: np.random.Generator) -> Findings:
    people = [measured(rng) for _ in range(LISTENERS)]
    effects, table = eeg.group([each["rerp"] for each in people]), pooled(people)
    rerp, cluster = effects.evoked("surprisal"), effects.clusters("surprisal").iloc[0]
    contrast = eeg.group([eeg.high_minus_low(each["tones"], "surprisal") for each in people])
    changes = eeg.group([each["changes"] for each in people]).evoked("evoked")
    mixed, bins = eeg.mixed_effects(table, "surprisal").iloc[0], eeg.binned(table, "surprisal")
    extremes = eeg.binned(table, "surprisal", bins=20).surprisal
    (rerp_ms, rerp_uv), (change_ms, change_uv) = peak(rerp, -1), peak(changes, 1)
    contrast_ms, contrast_uv = peak(contrast.evoked("evoked"), -1)
    per_bit = contrast_uv / (extremes.iloc[-1] - extremes.iloc[0])
    slope = np.polyfit(bins.surprisal, bins.amplitude, 1)[0]
    rms_db = eeg.rms_db(changes, (0.342, 0.458), (-0.232, -0.116))
    locking = [
        eeg.phase_locking_change(each["melodies"], each["changepoints_s"], TONES_HZ, rng=rng)
        for each in people
    ]
    rates = pd.Series(false_positives(people, rng), name="false_positive_rate")

    figure, axes = panels(2, 2)
    others = axes[0].plot(1000 * rerp.times, 1e6 * rerp.data.T, color="0.7", lw=0.4)
    others[0].set_label("The other channels")
    axes[0].plot(1000 * rerp.times, 1e6 * rerp.get_data(FCZ)[0], label="FCz")
    axes[0].plot(120, -1, "+", color="C1", ms=9, mew=1.5, label="Planted")
    axes[0].set(xlabel="Time from a tone (ms)", ylabel="Effect of surprisal (µV per bit)")
    axes[1].plot(bins.surprisal, bins.amplitude, "o", ms=3, label="Bins of tones")
    axes[1].axline((0, bins.amplitude.mean()), slope=-1, color="C1", lw=1, label="Planted slope")
    axes[1].set(xlabel="Surprisal above the mean (bits)", ylabel="FCz at 110 to 130 ms (µV)")
    axes[2].axvline(0, color="0.6", ls="--", lw=0.8)
    axes[2].plot(1000 * changes.times, 1e6 * changes.data[0], label="Mean response")
    axes[2].plot(400, 8, "+", color="C1", ms=9, mew=1.5, label="Planted")
    axes[2].set(xlabel="Time from the greatest belief change (ms)", ylabel="FCz (µV)")
    null = np.concatenate([each.null for each in locking])
    axes[3].hist(null, 40, color="0.7", density=True, label="At random times")
    axes[3].vlines(
        [each.change for each in locking], 0, 1.5, label="Each listener, at\nthe changepoints"
    )
    axes[3].set(xlabel="Change in phase locking", ylabel="Probability density")
    for ax, (title, corner) in zip(axes, PANELS.items(), strict=True):
        ax.set_title(title)
        ax.legend(loc=corner)
    planted = "An effect of -1 µV per bit was planted at 120 ms."
    claims = [
        Claim(
            claim="The regression ERP recovers the effect of surprisal, despite the overlap.",
            published=planted,
            obtained=f"The peak is {rerp_uv:.2f} µV per bit at {rerp_ms:.0f} ms, and its cluster "
            f"has p = {cluster.p:.3f}.",
            rule="It is within 10% and 10 ms, and inside a cluster with p under 0.05.",
            checks=[
                abs(rerp_uv + 1) < 0.1,
                abs(rerp_ms - 120) < 10,
                cluster.p < 0.05 and cluster.start_s < 0.12 < cluster.end_s,
            ],
        ),
        Claim(
            claim="Mixed effects, bins, and the contrast of high with low surprisal recover it "
            "too.",
            published=planted,
            obtained=f"They give {listed([mixed.slope, slope, per_bit], 2)} µV per bit, and the "
            f"contrast peaks at {contrast_ms:.0f} ms.",
            rule="Each is within 20%, and the latency is within 10 ms.",
            checks=[
                *(abs(size + 1) < 0.2 for size in (mixed.slope, slope, per_bit)),
                abs(contrast_ms - 120) < 10,
            ],
        ),
        Claim(
            claim="Epochs at the greatest belief change recover its late response.",
            published="A response of 8 µV was planted at 400 ms.",
            obtained=f"The peak is {change_uv:.1f} µV at {change_ms:.0f} ms, and the RMS is "
            f"{rms_db:.1f} dB above the baseline's.",
            rule="It is within 20% and 10 ms, with an RMS above the baseline's.",
            checks=[abs(change_ms - 400) < 10, abs(change_uv - 8) < 1.6, rms_db > 0],
        ),
        Claim(
            claim="Phase locking falls at the model's changepoints.",
            published="Seven tones were made to lose their usual response.",
            obtained=f"It falls by {-np.mean([each.change for each in locking]):.2f}, with p < "
            f"0.05 for {sum(each.p < 0.05 for each in locking)} of {LISTENERS} listeners.",
            rule="It falls for every listener, and the median p is under 0.05.",
            checks=[
                all(each.change < 0 for each in locking),
                np.median([each.p for each in locking]) < 0.05,
            ],
        ),
        Claim(
            claim="With no effect, each test keeps its false-positive rate.",
            published="Each test should be positive 5% of the time.",
            obtained="The rates are "
            + ", ".join(f"{rate:.0%} for {name}" for name, rate in rates.items())
            + ".",
            rule="None is over 10%, which a true 5% exceeds once in a hundred.",
            checks=list(rates <= 0.1),
        ),
    ]
    return Findings(claims, rates.rename_axis("test").reset_index(), figure)

"""Fractal melodies: hearing a change in entropy takes order 2.

A listener who tracks how each tone depends on the last can hear a melody turn more or less random,
if the melody is long enough.

Skerritt-Davis (2020), figures 3-2 and 3-3. There are 100 melodies for each condition of experiments
1 and 2. They are heard in units of their SD, with a prior variance of 1. The first two panels are
at order 2, with a memory of 30 and no noise, and their bands are 95% intervals. The rest sweep the
memory, the noise, the threshold and a hazard of 0.01 or 0.03, with rates kept within 0.01 and 0.99
for d'. Unless they are swept, the hazard is 0.01 and the threshold is 0.5. In 20 tones the listener
almost never reports a change, and d' can fall below 0. That comes from how we make the melodies.
Each half of a changing one is standardised alone, so the halves have the same mean and SD. The
halves of a control differ in both by chance, and in so few tones the listener hears that more often
than the change in entropy. The dashed line has controls that are joined from two standardised
halves too.
"""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forehear import DREX, detection, hz_to_semitones, stimuli
from forehear.studies import Claim, Findings, listed, panels, rises

MEMORIES = (5, 10, 15, 20, 30, 40, 50, 61)
NOISES = (0, 0.1, 0.25, 0.5, 1)
THRESHOLDS = np.arange(1, 20) / 20
SCALE = stimuli.Fractal()
CENTRE_ST, SD_ST = hz_to_semitones(SCALE.centre_hz), SCALE.step_st * (SCALE.levels - 1) / 6
LEVELS: dict[object, str] = {"decr": "Entropy falls", "incr": "Entropy rises"} | {
    n: f"{n} tones" for n in (20, 40, 60)
}


def run(rng: np.random.Generator) -> Findings:
    first = stimuli.Fractal(repeats=100).design(rng=rng)
    second = stimuli.FractalLength(repeats=100).design(rng=rng)
    by_direction = by_condition(first, "direction", rng)
    by_length = by_condition(second, "tones", rng)
    joined = by_condition(with_joined_controls(second[second.tones == 20], rng), "tones", rng)
    sweep = swept(first)
    surface = sweep[(sweep.hazard == 0.01) & (sweep.threshold == 0.5)]
    claims = [*task_claims(by_direction, by_length, joined), *order_claims(sweep, surface)]
    parts = {"experiment 1": by_direction, "experiment 2": by_length, "sweep": sweep}
    parts["joined controls"] = joined
    numbers = pd.concat(parts, names=["part"]).reset_index("part")
    return Findings(claims, numbers, drawn(parts, surface))


def evidence(tones: pd.DataFrame, listener: DREX) -> np.ndarray:
    """Compute the change probability at the end of each melody."""
    x = (tones.pitch_st - CENTRE_ST) / SD_ST
    heard = listener.with_prior(0, variance=1).listen(x, groups=tones.trial)
    return np.asarray(heard.change_probability.values[tones.step == tones.tones - 1])


def by_condition(trials: pd.DataFrame, factor: str, rng: np.random.Generator) -> pd.DataFrame:
    """Score each kind of change against the controls that begin as it does."""
    trials = trials.assign(
        yes=evidence(stimuli.by_tone(trials), DREX(order=2, memory=30)) >= 0.5,
        degree=(trials.beta_after - trials.beta_before).abs(),
    )
    controls, rows = trials[trials.change == 0], []
    for (level, degree), changes in trials[trials.change == 1].groupby([factor, "degree"]):
        openings = changes[["tones", "beta_before"]].drop_duplicates()
        both = pd.concat([changes, controls.merge(openings)])
        score = detection.score(both.change, both.yes)
        rates = score.hit_rate, score.false_alarm_rate
        rows.append((level, degree, *rates, score.d_prime, *score.interval(rng=rng)))
    columns = [factor, "degree", "hit_rate", "false_alarm_rate", "d_prime", "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def with_joined_controls(trials: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Replace each control with two halves that are drawn and standardised apart."""
    controls = trials[trials.change == 0]
    pitches = [
        CENTRE_ST + SD_ST * np.hstack([stimuli.fractal(n // 2, beta=beta, rng=rng) for _ in "ab"])
        for n, beta in zip(controls.tones, controls.beta_before, strict=True)
    ]
    both = pd.concat(
        [trials[trials.change == 1], controls.assign(pitch_st=pd.Series(pitches, controls.index))]
    )
    return both.drop(columns="frequency_hz")


def swept(trials: pd.DataFrame) -> pd.DataFrame:
    tones, changed, rows = stimuli.by_tone(trials), trials.change.to_numpy() == 1, []
    for order, memory, noise, hazard in product((1, 2), MEMORIES, NOISES, (0.01, 0.03)):
        final = evidence(tones, DREX(order=order, memory=memory, noise=noise, hazard=hazard))
        yes = final[:, None] >= THRESHOLDS
        settings = {"order": order, "memory": memory, "noise": noise, "hazard": hazard}
        rates = {"hit_rate": yes[changed].mean(0), "false_alarm_rate": yes[~changed].mean(0)}
        rows.append(pd.DataFrame(settings | {"threshold": THRESHOLDS} | rates))
    sweep = pd.concat(rows, ignore_index=True)
    return sweep.assign(d_prime=detection.d_prime(sweep.hit_rate, sweep.false_alarm_rate))


def task_claims(
    by_direction: pd.DataFrame, by_length: pd.DataFrame, joined: pd.DataFrame
) -> list[Claim]:
    degrees = by_direction.groupby("degree")[["d_prime", "hit_rate"]].mean()
    lengths = by_length.groupby("tones").d_prime.mean()
    short = by_length[by_length.tones == 20]
    hits = by_direction.groupby("direction").hit_rate.mean()
    return [
        Claim(
            claim="A larger change in entropy is easier to detect.",
            published="For people it is, with F(2, 18) = 31.5 and p < 0.0001.",
            obtained=f"For changes in β of 1.5, 2 and 2.5, d' is {listed(degrees.d_prime)}, and "
            f"the hit rates are {listed(degrees.hit_rate, 2)}.",
            rule="Each d' is over 0.1 above the one before.",
            checks=rises(degrees.d_prime),
        ),
        Claim(
            claim="A rise in entropy is detected as often as a fall.",
            published="For people, the direction has no effect on the hits.",
            obtained=f"The hit rate is {hits['incr']:.2f} for a rise and {hits['decr']:.2f} for "
            "a fall.",
            rule="They are within 0.1 of each other.",
            checks=[np.ptp(hits) < 0.1],
        ),
        Claim(
            claim="A change can be heard at every length, and more easily in a longer melody.",
            published="For people, length has an effect, with F(2, 18) = 17.7 and p < 0.0001. "
            "They only guess at the smallest change in 20 or 40 tones.",
            obtained=f"For 20, 40 and 60 tones, d' is {listed(lengths)}. In 20 tones the listener "
            f"reports {short.hit_rate.mean():.1%} of the changes and "
            f"{short.false_alarm_rate.mean():.1%} of the controls, or "
            f"{joined.false_alarm_rate.mean():.1%} of controls that are joined from two halves.",
            rule="The first d' is over 0.1, and each other is over 0.1 above the one before.",
            checks=rises([0, *lengths]),
        ),
    ]


def order_claims(sweep: pd.DataFrame, surface: pd.DataFrame) -> list[Claim]:
    ceiling, best = sweep.groupby("order").d_prime.max(), surface.groupby("order").d_prime.max()
    # The ROC square in 10 by 10 cells, of which 45 lie wholly above the diagonal.
    cells = (10 * sweep[["hit_rate", "false_alarm_rate"]]).astype(int).clip(0, 9).join(sweep.order)
    covered = (
        cells[cells.hit_rate > cells.false_alarm_rate].drop_duplicates().groupby("order").size()
    )
    by_noise = surface[surface.order == 2].groupby("noise").d_prime.max()
    by_memory = surface.groupby(["order", "memory"]).d_prime.max().unstack("order")
    published = [by_memory[1][10], by_memory[2][30]]
    return [
        Claim(
            claim="Order 2 covers more of ROC space than order 1, and reaches higher.",
            published="Order 2 spans all the listeners, and order 1 spans only the poorer ones.",
            obtained=f"Orders 1 and 2 reach {listed(covered, 0)} of 45 cells, and their best d' is "
            f"{listed(ceiling)}.",
            rule="Order 2 reaches more cells above the diagonal of a 10 by 10 grid, and a d' over "
            "0.5 higher.",
            checks=[covered[2] > covered[1], ceiling[2] > ceiling[1] + 0.5],
        ),
        Claim(
            claim="Order 1 does no better than a d' of about 1.5.",
            published="It overlaps only with listeners whose d' is below 1.5.",
            obtained=f"Its best d' is {best[1]:.1f} at a threshold of 0.5, and {ceiling[1]:.1f} "
            "over the whole sweep.",
            rule="Both are below 1.75.",
            checks=[best[1] < 1.75, ceiling[1] < 1.75],
        ),
        Claim(
            claim="Order 2 is best with no noise.",
            published="It is best near a noise of 0.",
            obtained=f"Its best d' is {listed(by_noise)} at noises of 0, 0.1, 0.25, 0.5 and 1.",
            rule="The first is within 0.3 of the best, and over 0.5 above the last.",
            checks=[by_noise[0] > by_noise[1] + 0.5],
            controls=[by_noise[0] > best[2] - 0.3],
        ),
        Claim(
            claim="The best memory is about 10 at order 1, and about 30 at order 2.",
            published="The best memories are 10 and 30.",
            obtained=f"They are {listed(by_memory.idxmax(), 0)}, where 61 forgets nothing, and "
            f"give a d' of {listed(best)}. At 10 and 30, d' is {listed(published)}.",
            rule="At each order, the published memory is within 0.3 of the best d'.",
            checks=list(np.array(published) > best - 0.3),
        ),
    ]


def drawn(parts: dict[str, pd.DataFrame], surface: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 3)
    sweep, joined = parts["sweep"], parts["joined controls"]
    for ax, (number, factor) in zip(axes, enumerate(["direction", "tones"], 1), strict=False):
        ax.axhline(0, color="0.6", lw=0.8)
        for n, (level, line) in enumerate(parts[f"experiment {number}"].groupby(factor)):
            colour = f"C{n + 2 * (number - 1)}"
            ax.plot(line.degree, line.d_prime, "o-", ms=4, color=colour, label=LEVELS[level])
            ax.fill_between(line.degree, line.low, line.high, color=colour, alpha=0.15, lw=0)
        ax.set(xlabel="Change in spectral slope β", ylabel="d'", xticks=line.degree)
        ax.set(title=f"Experiment {number}", ylim=(-1.5, 5.5))
    axes[1].plot(joined.degree, joined.d_prime, "--", color="C2", label="20, joined controls")
    for ax in axes[:2]:
        ax.legend(loc="upper left", ncols=2, columnspacing=1)
    for order in (1, 2):
        roc, ax = sweep[sweep.order == order], axes[1 + order]
        ax.plot([0, 1], [0, 1], color="0.6", lw=0.8)
        ax.plot(roc.false_alarm_rate, roc.hit_rate, ".", ms=3, alpha=0.5, mew=0)
        ax.set(xlabel="False-alarm rate", ylabel="Hit rate", title=f"Order {order}: every setting")

        grid = surface[surface.order == order].pivot_table("d_prime", "noise", "memory")
        ax = axes[3 + order]
        image = ax.imshow(grid, origin="lower", aspect="auto", cmap="RdBu_r", vmin=-3.5, vmax=3.5)
        ax.set_xticks(range(len(MEMORIES)), [*map(str, MEMORIES[:-1]), "all"])
        ax.set_yticks(range(len(NOISES)), map(str, NOISES))
        ax.set(xlabel="Memory (tones)", ylabel="Noise (SDs of pitch)", title=f"Order {order}: d'")
    figure.colorbar(image, ax=ax, label="d'")
    return figure

"""Fractal melodies: hearing a change in entropy takes order 2.

Skerritt-Davis (2020), figures 3-2 and 3-3. The melodies of experiments 1 and 2, 100 for each
condition, heard in units of their SD with a prior variance of 1. The first two panels are at order
2, memory 30 and no noise. The rest sweep memory (61 forgets nothing), noise, threshold and a hazard
of 0.01 or 0.03, with rates kept within 0.01 and 0.99 for d'. Unless swept, hazard is 0.01 and the
threshold 0.5.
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


def run(rng: np.random.Generator) -> Findings:
    first = stimuli.Fractal(repeats=100).design(rng=rng)
    second = stimuli.FractalLength(repeats=100).design(rng=rng)
    by_direction = by_condition(first, "direction", rng)
    by_length = by_condition(second, "tones", rng)
    sweep = swept(first)
    surface = sweep[(sweep.hazard == 0.01) & (sweep.threshold == 0.5)]
    claims = [*task_claims(by_direction, by_length), *order_claims(sweep, surface)]
    parts = {"experiment 1": by_direction, "experiment 2": by_length, "sweep": sweep}
    numbers = pd.concat(parts, names=["part"]).reset_index("part")
    return Findings(claims, numbers, drawn(by_direction, by_length, sweep, surface))


def evidence(tones: pd.DataFrame, listener: DREX) -> np.ndarray:
    """Compute the change probability at the end of each melody."""
    scale = stimuli.Fractal()
    sd_st = scale.step_st * (scale.levels - 1) / 6
    x = (tones.pitch_st - hz_to_semitones(scale.centre_hz)) / sd_st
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


def task_claims(by_direction: pd.DataFrame, by_length: pd.DataFrame) -> list[Claim]:
    degrees = by_direction.groupby("degree")[["d_prime", "hit_rate"]].mean()
    lengths = by_length.groupby("tones").d_prime.mean()
    hits = by_direction.groupby("direction").hit_rate.mean()
    return [
        Claim(
            claim="A larger change in entropy is easier to detect.",
            published="Listeners: F(2, 18) = 31.5, p < 0.0001",
            obtained=f"d' {listed(degrees.d_prime)} for changes in β of 1.5, 2 and 2.5; "
            f"hit rates {listed(degrees.hit_rate, 2)}",
            rule="Each is over 0.1 above the last.",
            checks=rises(degrees.d_prime),
        ),
        Claim(
            claim="A rise in entropy is detected as often as a fall.",
            published="Listeners: no effect of direction on hits",
            obtained=f"Hit rates {hits['incr']:.2f} for a rise and {hits['decr']:.2f} for a fall",
            rule="They are within 0.1 of each other.",
            checks=[np.ptp(hits) < 0.1],
        ),
        Claim(
            claim="A change is easier to detect in a longer melody.",
            published="Listeners: F(2, 18) = 17.7, p < 0.0001",
            obtained=f"d' {listed(lengths)} for 20, 40 and 60 tones",
            rule="Each is over 0.1 above the last.",
            checks=rises(lengths),
        ),
    ]


def order_claims(sweep: pd.DataFrame, surface: pd.DataFrame) -> list[Claim]:
    ceiling, best = sweep.groupby("order").d_prime.max(), surface.groupby("order").d_prime.max()
    # The ROC square in 10 by 10 cells, of which 45 lie wholly above chance.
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
            published="Order 2 spans all listeners; order 1 only the poorer",
            obtained=f"{listed(covered, 0)} of 45 cells; best d' {listed(ceiling)} (orders 1, 2)",
            rule="It reaches more cells above chance in a 10 by 10 grid, and a d' over 0.5 higher.",
            checks=[covered[2] > covered[1], ceiling[2] > ceiling[1] + 0.5],
        ),
        Claim(
            claim="Order 1 does no better than a d' of about 1.5.",
            published="It overlaps only with listeners below 1.5",
            obtained=f"{best[1]:.1f} at threshold 0.5, and {ceiling[1]:.1f} over the whole sweep",
            rule="Both are below 1.75.",
            checks=[best[1] < 1.75, ceiling[1] < 1.75],
        ),
        Claim(
            claim="Order 2 is best with no noise.",
            published="Best near noise 0",
            obtained=f"Best d' {listed(by_noise)} at noise 0, 0.1, 0.25, 0.5 and 1",
            rule="No noise is within 0.3 of the best, and over 0.5 above the most noise.",
            checks=[by_noise[0] > best[2] - 0.3, by_noise[0] > by_noise[1] + 0.5],
        ),
        Claim(
            claim="The best memory is about 10 at order 1, and about 30 at order 2.",
            published="10 and 30",
            obtained=f"{listed(by_memory.idxmax(), 0)}, with d' {listed(best)}; "
            f"at 10 and 30, d' is {listed(published)}",
            rule="At each order, the published memory is within 0.3 of the best d'.",
            checks=list(np.array(published) > best - 0.3),
        ),
    ]


def drawn(
    by_direction: pd.DataFrame, by_length: pd.DataFrame, sweep: pd.DataFrame, surface: pd.DataFrame
) -> Figure:
    figure, axes = panels(2, 3)
    for ax, rates, factor in ((axes[0], by_direction, "direction"), (axes[1], by_length, "tones")):
        for label, line in rates.groupby(factor):
            ax.plot(line.degree, line.d_prime, "o-", ms=4, label=label)
            ax.fill_between(line.degree, line.low, line.high, alpha=0.15, lw=0)
        ax.set(xlabel="Change in β", ylabel="d'", xticks=line.degree)
        ax.legend(title=factor)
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
        ax.set(xlabel="Memory", ylabel="Noise (SD)", title=f"Order {order}")
    figure.colorbar(image, ax=ax, label="d'")
    return figure

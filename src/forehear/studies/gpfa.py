"""Simulated spikes: GPFA recovers the latents, and more closely from spike times than from bins.

A few hidden signals that drive many simulated neurons can be recovered from the neurons' spikes,
and counting the spikes in bins blurs the fastest of those signals.

This follows Adam (2018), section 2.4.4. Fifty simulated neurons, at 10 to 30 spikes a second before
modulation, follow three latents with time scales of 15, 100 and 300 ms, for 30 trials of 1 to 2 s.
The loadings have an SD of 0.75. Unlike Adam's fits, this one starts from the data. The rival is
Poisson GPFA on the same spikes in bins. It is given the true loadings, offsets and kernels, so that
it loses only by the binning. The curves show the first second of the first trial, after an affine
alignment to the truth. In the last panel, each dot is a trial and each line is all the trials.
"""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import linalg

from forehear import GPFA, gp, gpfa
from forehear.studies import Claim, Findings, listed, panels

NEURONS, TRIALS, SCALES_S, BINS_S = 50, 30, (0.015, 0.1, 0.3), (0.02, 0.05)


def at_steps(truth: xr.DataArray, result: xr.Dataset) -> np.ndarray:
    wanted, known = (10 * each.trial.values + each.time_s.values for each in (result, truth))
    return np.column_stack([np.interp(wanted, known, path) for path in truth.values.T])


def from_bins(true: GPFA, spikes: gpfa.Spikes, result: xr.Dataset, bin_s: float) -> np.ndarray:
    """Find the likeliest latents at the result's steps, from counts in bins."""
    latents = []
    for trial, duration_s in enumerate(spikes.durations_s):
        in_trial, bins = spikes.of_trials([trial]), round(duration_s / bin_s)
        counts = np.zeros((bins, NEURONS))
        np.add.at(counts, ((in_trial.time_s // bin_s).astype(int), in_trial.neuron), 1)
        within_s = (np.arange(5 * bins)[:, None] + 0.5) * bin_s / 5
        prior = linalg.block_diag(
            *(k(within_s).reshape(bins, 5, bins, 5).mean(axis=(1, 3)) for k in true.kernels)
        )
        weights = np.zeros(3 * bins)  # the means over bins are prior @ weights
        for _ in range(20):
            rates = bin_s * np.exp(
                true.loadings @ (prior @ weights).reshape(3, -1) + true.offsets[:, None]
            )
            curvature = np.einsum("nk,nl,nb->klb", true.loadings, true.loadings, rates)
            hessian = np.block([[np.diag(each) for each in row] for row in curvature]) @ prior
            slope = (true.loadings.T @ (counts.T - rates)).ravel() - weights
            move = np.linalg.solve(hessian + np.eye(3 * bins), slope)
            weights += move / max(1, np.abs(prior @ move).max())
        times_s = result.time_s.values[result.trial.values == trial + 1, None]
        crossed = [k(times_s, within_s).reshape(-1, bins, 5).mean(axis=2) for k in true.kernels]
        latents.append(np.einsum("ktb,kb->tk", crossed, weights.reshape(3, -1)))
    return np.concatenate(latents)


def run(rng: np.random.Generator) -> Findings:
    true = GPFA(
        rng.normal(0, 0.75, (NEURONS, 3)),
        np.log(rng.uniform(10, 30, NEURONS)),
        [gp.kernels.ExponentiatedQuadratic(scale_s) for scale_s in SCALES_S],
    )
    spikes, paths = true.simulate(rng.integers(10, 21, TRIALS) / 10, rng=rng)
    model = GPFA.fit(spikes, 3)
    result = model.infer(spikes, step_s=0.004)
    x = at_steps(paths, result)
    log_rates = x @ true.loadings.T + true.offsets
    inferred = {"spike times": (result.process.values, model)} | {
        f"{1000 * s:g} ms bins": (from_bins(true, spikes, result, s), true) for s in BINS_S
    }

    figure, axes = panels(2, 2)
    rows, shown = [], (result.trial.values == 1) & (result.time_s.values < 1)
    for k, ax in enumerate(axes[:3]):
        ax.plot(result.time_s[shown], x[shown, k], color="k", lw=2, label="truth")
        ax.set(xlabel="Time (s)", ylabel="Latent (SD)")
        ax.set_title(f"The latent with a time scale of {1000 * SCALES_S[k]:g} ms")
    for n, (name, (latents, fitted)) in enumerate(inferred.items()):
        design = np.column_stack([latents, np.ones(len(x))])
        aligned = design @ np.linalg.lstsq(design, x)[0]
        squares = np.mean((latents @ fitted.loadings.T + fitted.offsets - log_rates) ** 2, axis=1)
        error = np.sqrt(squares.mean())
        rows.append((name, *(1 - (x - aligned).var(axis=0) / x.var(axis=0)), error))
        for k, ax in enumerate(axes[:3]):
            ax.plot(result.time_s[shown], aligned[shown, k], lw=1, label=f"from {name}")
        by_trial = np.sqrt(pd.Series(squares).groupby(result.trial.values).mean())
        axes[3].plot(n + np.linspace(-0.2, 0.2, TRIALS), by_trial, "o", ms=2.5, alpha=0.6)
        axes[3].hlines(error, n - 0.3, n + 0.3, color=f"C{n}")
    table = pd.DataFrame(rows, columns=["data", "r2_fast", "r2_middle", "r2_slow", "log_rate_rmse"])
    figure.legend(handles=axes[0].lines, loc="outside lower center", ncols=4)
    axes[3].set_xticks(range(len(inferred)), list(inferred))
    axes[3].set(title="The error in the neurons' rates", ylim=(0, None))
    axes[3].set(xlabel="Inferred from", ylabel="RMS error of the log rate")
    r2, errors = table.filter(like="r2").iloc[0], table.log_rate_rmse
    claims = [
        Claim(
            claim="The latents are recovered from spike times, the fast one too.",
            published="Figure 2.2 shows that the rates are recovered.",
            obtained=f"From the fastest latent to the slowest, R² is {listed(r2, 3)}. The fitted "
            f"time scales are {listed(np.sort(1000 * model.time_scales_s), 0)} ms.",
            rule="Each R² is at least 0.9, after an affine alignment.",
            checks=list(r2 >= 0.9),
        ),
        Claim(
            claim="Spike times give log rates closer to the truth than binned spikes do.",
            published="In figure 2.2, spike times give a smaller error than any width of bin.",
            obtained=f"The RMS error is {errors[0]:.3f} from spike times, {errors[1]:.3f} from "
            f"20 ms bins, and {errors[2]:.3f} from 50 ms bins.",
            rule="The error from spike times is under that from each width of bin.",
            checks=list(errors[0] < errors[1:]),
        ),
    ]
    return Findings(claims, table, figure)

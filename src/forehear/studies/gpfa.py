"""Simulated spikes: GPFA recovers the latents, and more closely from spike times than from bins.

After Adam (2018), section 2.4.4. Fifty simulated neurons, at 10 to 30 spikes a second before
modulation, follow three latents with time scales of 15, 100 and 300 ms, for 30 trials of 1 to 2 s.
Loadings have an SD of 0.75. Unlike Adam's fits, this one starts from the data. The rival is Poisson
GPFA on the same spikes in bins. It is given the true loadings, offsets and kernels, so that it
loses only by the binning.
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

    figure, axes = panels(3)
    rows, shown = [], (result.trial.values == 1) & (result.time_s.values < 0.4)
    for k, ax in enumerate(axes[:2]):
        ax.plot(result.time_s[shown], x[shown, k], color="k", lw=2, label="truth")
        ax.set(xlabel="Time (s)", ylabel=f"Simulated latent of {1000 * SCALES_S[k]:g} ms (SD)")
    for name, (latents, its) in inferred.items():
        design = np.column_stack([latents, np.ones(len(x))])
        aligned = design @ np.linalg.lstsq(design, x)[0]
        error = np.sqrt(np.mean((latents @ its.loadings.T + its.offsets - log_rates) ** 2))
        rows.append((name, *(1 - (x - aligned).var(axis=0) / x.var(axis=0)), error))
        for k, ax in enumerate(axes[:2]):
            ax.plot(result.time_s[shown], aligned[shown, k], lw=1.1, label=name)
    table = pd.DataFrame(rows, columns=["data", "r2_fast", "r2_middle", "r2_slow", "log_rate_rmse"])
    axes[1].legend()
    axes[2].bar(table.data, table.log_rate_rmse, color=["C0", "C1", "C2"])
    axes[2].set(ylabel="RMS error of log rates")
    r2, errors = table.filter(like="r2").iloc[0], table.log_rate_rmse
    claims = [
        Claim(
            claim="The latents are recovered from spike times, the fast one too.",
            published="Shown for rates, in figure 2.2",
            obtained=f"R² {listed(r2, 3)}, at time scales of "
            f"{listed(np.sort(1000 * model.time_scales_s), 0)} ms",
            rule="Each R² is at least 0.9, after an affine alignment.",
            checks=list(r2 >= 0.9),
        ),
        Claim(
            claim="Log rates are closer to the truth than from binned spikes.",
            published="Closer than from any of the bins (figure 2.2)",
            obtained=f"RMS error {errors[0]:.3f}, against {listed(errors[1:], 3)} in bins",
            rule="The error is under that from 20 ms bins, and from 50 ms bins.",
            checks=list(errors[0] < errors[1:]),
        ),
    ]
    return Findings(claims, table, figure)

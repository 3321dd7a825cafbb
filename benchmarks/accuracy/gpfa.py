"""Point-process GPFA beside elephant's, on real spikes.

    python benchmarks/accuracy/gpfa.py FOLDER_OF_SPIKES

Both are fitted to two thirds of the trials. In the rest, each fifth of the neurons is predicted
from the others, and scored in elephant's 20 ms bins, in bits per spike over a constant rate. The
"own" rates are each model's; the "readout" is a Poisson regression on its latents in the fitted
trials, which puts both on the same footing.
"""

import contextlib
import io
import logging
import sys
from pathlib import Path

import neo
import numpy as np
import pandas as pd
import quantities as pq
from elephant import gpfa as elephant
from sklearn.linear_model import PoissonRegressor

from forehear import GPFA
from forehear.gpfa import Spikes

FOLDER = Path(sys.argv[1])
CASES = [
    ("szabo2021_auditory_cortex", 0.5, 3),
    ("szabo2021_auditory_cortex", 0.5, 8),
    ("chaffiol_antennal_lobe", 13, 1),
    ("chaffiol_antennal_lobe", 13, 2),
]
BIN_S = 0.02


def binned(spikes):
    """(trial, bin, neuron)"""
    counts = np.zeros(
        (len(spikes.trials), round(spikes.durations_s[0] / BIN_S), len(spikes.neurons))
    )
    place = (spikes.time_s // BIN_S).astype(int).clip(max=counts.shape[1] - 1)
    np.add.at(counts, (spikes.trial, place, spikes.neuron), 1)
    return counts


def ours(train, latents):
    model = GPFA.fit(train, latents)

    def predict(spikes, used):
        inferred = model.infer(spikes, step_s=BIN_S / 2, held_out=spikes.neurons[~used])
        middles = inferred.isel(step=np.rint(inferred.time_s.values / (BIN_S / 2)) % 2 == 1)
        return middles.process.values, BIN_S * middles.rate_hz.values

    return predict


def theirs(train, latents):
    trains = [
        [
            neo.SpikeTrain(train.time_s[(train.trial == r) & (train.neuron == n)], end_s, units="s")
            for n in range(len(train.neurons))
        ]
        for r, end_s in enumerate(train.durations_s)
    ]
    model = elephant.GPFA(bin_size=1000 * BIN_S * pq.ms, x_dim=latents)
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(trains)
    fitted = model.params_estimated

    def predict(spikes, used):
        roots = np.sqrt(binned(spikes)).mT[:, used]
        seqs = np.array([(y.shape[1], y) for y in roots], [("T", int), ("y", "O")])
        part = {"C": fitted["C"][used], "d": fitted["d"][used], "R": fitted["R"][used][:, used]}
        found, _ = elephant.gpfa_core.exact_inference_with_ll(seqs, fitted | part, get_ll=False)
        x, spread = np.hstack(found["latent_variable"]).T, np.dstack(found["Vsm"])
        variance = np.einsum("nk,klt,nl->tn", fitted["C"], spread, fitted["C"])
        # It models the roots of counts, so a count's mean is their mean square.
        return x, (x @ fitted["C"].T + fitted["d"]) ** 2 + variance + fitted["R"].diagonal()

    return predict


def scores(predict, train, test):
    known, counts = (binned(part).reshape(-1, len(part.neurons)) for part in (train, test))
    own, read = np.empty_like(counts), np.empty_like(counts)
    fold = np.arange(counts.shape[1]) % 5
    for number in np.unique(fold):
        before, (x, rates) = predict(train, fold != number)[0], predict(test, fold != number)
        own[:, fold == number] = rates[:, fold == number]
        for n in np.flatnonzero(fold == number):
            readout = PoissonRegressor(alpha=1 / len(before), solver="newton-cholesky")
            read[:, n] = readout.fit(before, known[:, n]).predict(x)
    nats = [np.sum(counts * np.log(mean) - mean) for mean in (counts.mean(0), own, read)]
    return (np.array(nats[1:]) - nats[0]) / np.log(2) / counts.sum()


def beside_elephant(name, duration_s, latents):
    spikes = Spikes.from_frame(pd.read_csv(FOLDER / f"{name}.csv"), duration_s)
    is_held = np.arange(len(spikes.trials)) % 3 == 0
    train, test = spikes.of_trials(~is_held), spikes.of_trials(is_held)
    print(f"  {name}, {latents} latent(s)")
    for label, method in {"forehear": ours, "elephant": theirs}.items():
        own, read = scores(method(train, latents), train, test)
        print(f"    {label}: own {own:.4f}, readout {read:.4f}")


logging.disable(logging.WARNING)  # elephant reports each spike that falls on a bin's edge
for case in CASES:
    beside_elephant(*case)

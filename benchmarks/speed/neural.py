"""EEG and spikes."""

from functools import partial

import numpy as np
import pandas as pd
from files import IMPORTS, READ, READ_TABLE
from inputs import SEED, generator, write_sound
from measuring import command, per, row, script

import forehear
from forehear import GPFA, eeg
from forehear.eeg.ridge import PENALTIES
from forehear.eeg.signals import CONTROLS
from forehear.gp.kernels import ExponentiatedQuadratic

RATE_HZ, SURPRISAL = 128, "joint_surprisal"
COLUMNS = [SURPRISAL, *CONTROLS]
READ_EEG = script("import mne; mne.io.read_raw('in_raw.fif', preload=True); pd.read_csv('in.csv')")


def frames(minutes):
    """Those of noise whose level changes eight times a second."""
    rng = generator()
    gains = (10 ** rng.uniform(-2.5, -1, 480 * minutes)).repeat(2000)
    heard = forehear.expect(forehear.Sound(gains * rng.normal(size=len(gains)), 16_000))
    return forehear.to_frame(heard)[["time_s", *COLUMNS]]


def tones(minutes):
    rng, count = generator(), 300 * minutes
    times_s = 1 + rng.uniform(0.15, 0.25, count).cumsum()
    return pd.DataFrame({"time_s": times_s, SURPRISAL: rng.normal(size=count)})


def recording(events):
    """64 channels."""
    return eeg.simulate(events, {SURPRISAL: (0.15, -0.1)}, rate_hz=RATE_HZ, rng=SEED)


@row("eeg-trf", "`eeg.trf`, {} minutes of 64 channels", "mTRFpy", 2, 20)
def trf(minutes):
    """Both choose among the same penalties in ten folds. Ours also fits the controls alone."""
    from mtrf.model import TRF

    raw = recording(heard := frames(minutes))
    x = eeg.regressors(raw, heard, SURPRISAL).get_data(COLUMNS).T
    x, y = np.array_split((x - x.mean(0)) / x.std(0), 10), np.array_split(raw.get_data().T, 10)
    penalties = PENALTIES * 6 * minutes  # it averages its sums over the parts
    return (
        partial(eeg.trf, raw, heard, SURPRISAL),
        lambda: TRF().train(x, y, RATE_HZ, -0.1, 0.4, penalties, k=10, verbose=False),
    )


@row("eeg-rerp", "`eeg.rerp`, {} minutes of 64 channels", "MNE's `linear_regression_raw`", 2, 30)
def rerp(minutes):
    from mne.stats import linear_regression_raw

    raw = recording(events := tones(minutes))
    samples = np.rint(RATE_HZ * events.time_s).astype(int)
    markers = np.c_[samples, 0 * samples, np.ones_like(samples)]
    theirs = partial(linear_regression_raw, raw, markers, {"tone": 1}, tmin=-0.1, tmax=0.8)
    return partial(eeg.rerp, raw, events, SURPRISAL), partial(
        theirs, covariates=events[[SURPRISAL]]
    )


def eeg_command(events, minutes):
    (table := events(minutes)).to_csv("in.csv", index=False)
    recording(table).save("in_raw.fif", verbose="error")
    return command("eeg in_raw.fif --events in.csv -o out"), READ_EEG


for events in tones, frames:
    work = f"`forehear eeg`, {{}} minutes with {events.__name__}"
    row(f"eeg-{events.__name__}-command", work, READ, 2, 60)(partial(eeg_command, events))


@row("eeg-simulate-command", "`forehear simulate eeg`, 8 people, 30 s twice", IMPORTS, quick=False)
def simulate_command():
    write_sound(30)
    return command(f"simulate eeg in.wav --seed {SEED} -o out"), script()


@row("regressors-command", "`forehear regressors`, {} minutes", READ, 2, 30)
def regressors_command(minutes):
    frames(minutes).to_csv("in.csv", index=False)
    return command(f"regressors in.csv --rate {RATE_HZ} -o out"), READ_TABLE


def population(trials, neurons=50, duration_s=1):
    """Give a model with three latents and rates near 10 Hz, and its spikes."""
    rng, kernels = generator(), [ExponentiatedQuadratic(s) for s in (0.03, 0.1, 0.3)]
    model = GPFA(rng.normal(0, 0.5, (neurons, 3)), np.full(neurons, np.log(10)), kernels)
    return model, model.simulate(np.full(trials, duration_s), rng=rng)[0]


@row("gpfa", "`GPFA.fit`, {} trials of 50 neurons", "elephant, in 20 ms bins", 10, 100)
def beside_elephant(trials):
    import neo
    import quantities
    from elephant import gpfa

    spikes = population(trials)[1]
    times_s = [
        [spikes.time_s[(spikes.trial == r) & (spikes.neuron == n)] for n in range(50)]
        for r in range(trials)
    ]
    trains = [[neo.SpikeTrain(each, 1, units="s") for each in trial] for trial in times_s]
    return (
        partial(GPFA.fit, spikes, 3),
        lambda: gpfa.GPFA(bin_size=20 * quantities.ms, x_dim=3).fit(trains),
    )


def inference(**sizes):
    model, spikes = population(**sizes)
    return partial(model.infer, spikes)


@row(
    "gpfa-length", "GPFA's `infer`, a second in trials of {} s", "Floor: in trials of 1 s", 10, 100
)
def long_trials(duration_s):
    return per(2 * duration_s, inference(trials=2, duration_s=duration_s)), per(
        20, inference(trials=20)
    )


@row(
    "gpfa-neurons", "`GPFA.fit`, each of {:,} neurons", "Floor: each of 50", 500, 4000, quick=False
)
def many_neurons(count):
    return [per(n, partial(GPFA.fit, population(15, n)[1], 3)) for n in (count, 50)]


@row("gpfa-command", "`forehear gpfa`, {} trials of 50 neurons", READ, 10, 300)
def gpfa_command(trials):
    population(trials)[1].to_frame().to_csv("in.csv", index=False)
    return command("gpfa in.csv --latents 3 -o out"), READ_TABLE

"""Listeners, in Python, on input that is already in memory."""

from functools import partial
from itertools import count

import numpy as np
import plain_chords
import plain_melody
import plain_memory
from inputs import SEED, generator, notes, tones, values
from measuring import per, row

import forehear
from forehear import DREX, Steps, stimuli
from forehear.melody import context, rhythm
from forehear.melody.weights import shipped
from forehear.shepard import Scene

MEMORY, HAZARD = 200, 0.01
IN_C = "`fast-bocpd` (C)"
# Plain versions are slow, so they hear only an opening. None gets faster as it goes on.
PLAIN, OPENING = "Plain NumPy, from the tests", 60


def drex(**settings):
    return DREX(**{"order": 1, "memory": MEMORY, "hazard": HAZARD} | settings)


def peer():
    import fast_bocpd

    model = fast_bocpd.GaussianNIG(mu0=0, kappa0=1, alpha0=0.5, beta0=0.5)
    return fast_bocpd.BOCPD(model, fast_bocpd.ConstantHazard(1 / HAZARD), max_run_length=MEMORY)


def beside_c(steps, transform=np.asarray, **settings):
    x = values(steps)
    return partial(drex(**settings).listen, transform(x)), lambda: peer().batch_update(x)


row("drex-short", "`listen` to 60 tones, order 1", IN_C)(partial(beside_c, 60))
row("drex-long", "50,000 steps, order 1", IN_C)(partial(beside_c, 50_000))
for name, (label, settings) in {
    "order-2": ("order 2", {"order": 2}),
    "order-6": ("order 6", {"order": 6}),
    "order-11": ("order 11", {"order": 11}),
    "noise-2": ("order 2 with noise", {"order": 2, "noise": 0.3}),
    "noise-11": ("order 11 with noise", {"order": 11, "noise": 0.3}),
    "lognormal": ("log-normal, order 2", {"family": "lognormal", "order": 2, "transform": np.exp}),
    "mixture": ("mixture", {"family": "mixture"}),
    "poisson": ("Poisson", {"family": "poisson", "transform": lambda x: np.floor(np.abs(x))}),
    "pruned": ("order 1, pruned to 50 hypotheses", {"memory": None, "max_hypotheses": 50}),
}.items():
    row(f"drex-{name}", f"10,000 steps, {label}", f"{IN_C}, order 1")(
        partial(beside_c, 10_000, **settings)
    )


@row("drex-groups", "1,000 such trials with `groups=`, each", f"{IN_C}, on 60 tones")
def groups():
    x, trial = values(60_000), np.arange(1000).repeat(60)
    return (
        per(1000, partial(drex().listen, x, groups=trial)),
        per(1000, lambda: [peer().batch_update(each) for each in x.reshape(1000, 60)]),
    )


@row("drex-stream", "`stream().step`, memory 200", f"{IN_C}, its `update`")
def stream():
    x = values(5000)
    listener, steps = drex().with_prior_from([x]), x.tolist()
    return (
        per(len(x), lambda: list(map(listener.stream().step, steps))),
        per(len(x), lambda: list(map(peer().update, steps))),
    )


@row("drex-entropy", '`extras=["entropy"]`, 3,000 steps', "Floor: the plain run")
def entropy():
    listen = partial(drex().listen, values(3000))
    return partial(listen, extras=["entropy"]), listen


@row("drex-unlimited", "5,000 steps, order 1, unlimited memory", "`changepoint` (Rust)")
def unlimited():
    import changepoint

    def in_rust():
        detector = changepoint.Bocpd(prior=changepoint.NormalGamma(), lam=1 / HAZARD)
        for value in x:
            detector.step(value)

    x = values(5000)
    return partial(drex(memory=None).listen, x), in_rust


@row("drex-growth", "500,000 steps, order 2, each", "Floor: a step in 50,000")
def growth():
    return [per(n, partial(drex(order=2).listen, values(n))) for n in (500_000, 50_000)]


@row("layered", "The layered listener, {:,} steps", "Floor: D-REX alone", 60, 50_000)
def layered(steps):
    x = values(steps)
    return partial(forehear.LayeredListener().listen, x), partial(DREX(order=2).listen, x)


def tune(length):
    table = notes(length)
    return Steps(table.midi_pitch, "midi_pitch", time_s=table.time_s)


@row("melody", "The melody listener, each of {:,} notes", PLAIN, 60, 50_000)
def melody(length):
    listener, steps, weights = forehear.MelodyListener(), tune(length), shipped()
    x, times_s = steps.values[:OPENING, 0].astype(int), steps.time_s[:OPENING]
    tables = context.LAYOUT.tables(weights.pitch), rhythm.LAYOUT.tables(weights.rhythm)

    def plain():
        plain_melody.pitches(weights, tables[0], x, times_s)
        plain_melody.onsets(tables[1], x, times_s)

    return per(length, lambda: listener.listen(listener.with_derived(steps))), per(OPENING, plain)


@row("melody-stream", "The melody listener's `stream().step`", "Floor: a note in `listen`")
def melody_stream():
    listener, steps = forehear.MelodyListener(), tune(1000)
    x, times_s = steps.values[:, 0].tolist(), steps.time_s.tolist()
    return (
        per(len(x), lambda: list(map(listener.stream().step, x, times_s))),
        per(len(x), lambda: listener.listen(listener.with_derived(steps))),
    )


def pips(length):
    """Tones from a pool of 20, at 20 a second."""
    return generator().integers(20, size=length), np.arange(length) / 20


@row("memory", "The memory listener, each of {:,} tones", PLAIN, 60, 50_000)
def memory(length):
    (x, onsets_s), listener = pips(length), forehear.MemoryListener(preset="human")
    opening = x[:OPENING, None], onsets_s, [np.arange(20)], listener, np.full(OPENING, 0.05)
    return (
        per(length, lambda: listener.listen(Steps(x, time_s=onsets_s))),
        per(OPENING, partial(plain_memory.memory, *opening)),
    )


def ppm(preset, length):
    (x, onsets_s), listener = pips(length), forehear.PPM(preset=preset, alphabet_size=20)
    return (
        per(length, lambda: listener.listen(Steps(x, time_s=onsets_s))),
        per(OPENING, partial(plain_memory.ppm, x[:OPENING], onsets_s, 20, listener)),
    )


row("ppm", "PPM, each of {:,} tones", PLAIN, 60, 50_000)(partial(ppm, "ideal"))
row("ppm-decay", "PPM-Decay, each of {:,} tones", PLAIN, 60, 50_000)(partial(ppm, "human"))


def tracking(tracker, seconds):
    x = np.concatenate(list(tones(seconds, 16_000)))[:, 0]
    x += generator().normal(0, 0.003, len(x))
    return per(seconds, partial(forehear.track_pitch, x, 16_000, 50, 500)), per(seconds, tracker(x))


def swift_f0(x):
    from swift_f0 import SwiftF0

    detector = SwiftF0(threads=1, spin=False)
    return partial(detector.detect, x.astype(np.float32), 16_000, fmin=50, fmax=500)


def praat(x):
    import parselmouth

    return lambda: parselmouth.Sound(x, 16_000).to_pitch_ac(0.01, 50, pitch_ceiling=500)


TRACKING = "`track_pitch`, 50 to 500 Hz, per second"
for name, tracker in {"SwiftF0": swift_f0, "Praat": praat}.items():
    row(f"track-{name.lower()}", TRACKING, name)(partial(tracking, tracker, 30))
    row(f"track-{name.lower()}-short", "`track_pitch`, a sound of 1 s", name)(
        partial(tracking, tracker, 1)
    )


def candidates(listener, number):
    paradigm = stimuli.AMTone()
    sound = paradigm.render(paradigm.design(rng=SEED).iloc[0])
    return partial(listener.listen, sound, f0_hz=np.geomspace(150, 300, number))


@row("pitch-listener", "The pitch listener, {:,} candidates", "A dense Cholesky for each", 10, 500)
def pitch_listener(number):
    lags = np.subtract.outer(*2 * [np.arange(640)])  # 40 ms at 16 kHz
    listener = forehear.PitchListener(sigma_ms=0.1, noise_variance=0.01)
    covariance = 0.9 ** np.abs(lags)
    return candidates(listener, number), per(1 / number, partial(np.linalg.cholesky, covariance))


@row("pitch-ear", "The pitch listener with `ear`, each of 100", "Our `bound`, for 2", quick=False)
def through_the_ear():
    listener = partial(forehear.PitchListener, sigma_ms=0.1, noise_variance=0.01, ear=True)
    return per(100, candidates(listener(), 100)), per(2, candidates(listener(method="bound"), 2))


def scenes(trials):
    design = stimuli.Shepard(context_tones=10, repeats=trials // 2).design(rng=SEED)
    return [Scene.of_trial(trial) for trial in design.to_dict("records")]


@row("shepard", "The Shepard listener, each of {:,} trials", PLAIN, 20, 4000)
def shepard(trials):
    heard, rng = scenes(trials), generator()
    return (
        per(trials, partial(forehear.ShepardListener().probability, heard, hearings=1)),
        per(20, lambda: [plain_chords.hears_up(scene, rng) for scene in heard[:20]]),
    )


@row("shepard-network", "The shift network, each of {:,} trials", PLAIN, 2, 200)
def network(trials):
    # It remembers what it has heard, so each round gives it another decay.
    networks = (forehear.ShiftNetwork(decay_s=2 + n / 1e4) for n in count())
    heard = scenes(trials)
    places = [np.log2(chord[0]) for chord in heard[0].chords]
    return (
        per(trials, lambda: next(networks).probability(heard)),
        partial(plain_chords.network_shift, places, heard[0].onsets_s, 0.125),
    )


@row("two-notes", "The optimum processor, each of {:,} hearings", PLAIN, 810, 81_000)
def two_notes(hearings):
    design, rng = stimuli.TwoNotes(ears="diotic").design(rng=SEED), generator()
    probability = partial(forehear.OptimumProcessor().probability, design)
    chords = design[["f01_hz", "f02_hz", "m", "n"]].to_numpy()
    return (
        per(hearings, partial(probability, hearings=hearings // len(design), rng=rng)),
        per(len(chords), lambda: [plain_chords.names_both(*chord, rng) for chord in chords]),
    )

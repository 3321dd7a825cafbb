import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

import forehear
from forehear import GPFA, InputError
from forehear.gp import kernels
from forehear.gpfa import Spikes, compare, moments
from forehear.gpfa.basis import Basis, evenly
from forehear.gpfa.bound import Bound, Timeline
from forehear.gpfa.chain import Chain
from forehear.gpfa.learning import Search
from forehear.gpfa.rates import Population
from forehear.gpfa.start import first_guess

SMOOTH = kernels.ExponentiatedQuadratic


def population(neurons=20, scales_s=(0.04, 0.2), rate_hz=20, spread=0.6):
    loadings = np.random.default_rng(0).normal(0, spread, (neurons, len(scales_s)))
    return GPFA(loadings, np.full(neurons, np.log(rate_hz)), [SMOOTH(s) for s in scales_s])


@pytest.fixture(scope="module")
def simulated():
    return population().simulate(np.linspace(0.3, 1.2, 30), rng=1)[0]


def maximised(model, spikes, chain):
    neurons = Population(model.loadings, model.offsets)
    return Bound(Timeline(spikes, chain), chain, neurons).maximised()


def dense_posterior(model, spikes, step_s):
    """Give the variational means, SDs and bound on a fine grid, with no inducing points."""
    times_s = np.arange(0, spikes.durations_s[0] + 1e-9, step_s)[:, None]
    widths_s, c = np.r_[0.5, np.ones(len(times_s) - 2), 0.5] * step_s, model.loadings
    roots, drive = [], []
    for kernel, loadings in zip(model.kernels, c.T, strict=True):
        v, u = linalg.eigh(kernel(times_s), subset_by_value=(1e-7, np.inf))
        roots.append(u * np.sqrt(v))
        at_spikes = kernel(spikes.time_s[:, None], times_s) @ u / np.sqrt(v)
        drive.append(loadings[spikes.neuron] @ at_spikes)
    # The latents are root @ weights, whose prior is a standard normal.
    root = linalg.block_diag(*roots).reshape(len(roots), len(times_s), -1).swapaxes(0, 1)
    flat, eye, drive = root.reshape(-1, root.shape[2]), np.eye(root.shape[2]), np.hstack(drive)
    mean, covariance = np.zeros(len(eye)), 0 * eye
    for turn in range(100):
        spread = (flat @ covariance).reshape(root.shape) @ root.mT
        variances = np.einsum("nk,tkl,nl->tn", c, spread, c)
        rates = widths_s[:, None] * np.exp(root @ mean @ c.T + model.offsets + variances / 2)
        curvature = np.einsum("tn,nk,nl->tkl", rates, c, c)
        covariance = np.linalg.inv(eye + flat.T @ (curvature @ root).reshape(flat.shape))
        step = covariance @ (drive - flat.T @ (rates @ c).ravel() - mean)
        if abs(step).max() < 1e-5:
            break
        mean += min(0.1 * (turn + 1), 0.8) * step
    assert abs(step).max() < 1e-5
    divergence = covariance.trace() + mean @ mean - len(eye) - np.linalg.slogdet(covariance)[1]
    return root @ mean, np.sqrt(variances), drive @ mean - rates.sum() - divergence / 2


@pytest.mark.parametrize(
    "slow", [SMOOTH(0.13), SMOOTH(1), SMOOTH(50), kernels.Periodic(1, 1.3)], ids=str
)
def test_a_chain_of_segments_agrees_with_dense_inference(slow):
    model = replace(population(10, rate_hz=10), kernels=[SMOOTH(0.04), slow])
    spikes, _ = model.simulate([6.0], rng=0)
    chain = Chain.over(model.kernels, 6)
    assert chain.count > 4
    mean, sd, bound = dense_posterior(model, spikes, 0.01)
    result = model.infer(spikes, step_s=0.01)
    assert_allclose(result.process, mean, atol=0.015)
    assert_allclose(np.log(result.rate_high_hz / result.rate_low_hz) / 3.92, sd, rtol=0.02)
    assert maximised(model, spikes, chain).bound.sum() == pytest.approx(bound, abs=0.15)


def test_posterior_and_bound_agree_with_importance_sampling():
    model, rng = population(3, (0.1, 0.3), rate_hz=12, spread=0.5), np.random.default_rng(0)
    spikes, _ = model.simulate([0.37], rng=rng)
    grid_s = np.linspace(0, 0.37, 75)
    points_s = np.append(grid_s, spikes.time_s)[:, None]
    x = np.stack(
        [rng.multivariate_normal(0 * points_s[:, 0], k(points_s), 40_000) for k in model.kernels],
        -1,
    )
    log_rates = x @ model.loadings.T + model.offsets
    at_spikes = log_rates[:, range(75, len(points_s)), spikes.neuron].sum(axis=1)
    log_weights = at_spikes - np.trapezoid(np.exp(log_rates[:, :75]).sum(axis=2), grid_s)
    weights = special.softmax(log_weights)

    result = model.infer(spikes, step_s=0.005)
    assert_allclose(result.process, np.tensordot(weights, x[:, :75], 1), atol=0.05)
    assert_allclose(result.rate_hz, np.tensordot(weights, np.exp(log_rates[:, :75]), 1), rtol=0.03)
    bases = [Basis(k, evenly(0.8 * k.length_scale, 0.6)) for k in model.kernels]  # past the end
    best = maximised(model, spikes, Chain.whole(bases, 0.6))
    evidence = special.logsumexp(log_weights) - np.log(len(x))
    assert best.bound.sum() + spikes.counts() @ model.offsets == pytest.approx(evidence, abs=0.05)


def test_slopes_are_those_of_the_bound(simulated):
    mixed = [kernels.Constant(1.3) * kernels.Cosine(0.5) * SMOOTH(0.3), kernels.Laplacian(0.2)]
    model = population()
    search = Search(simulated.of_trials([0, 5, 20]), model.loadings, model.offsets, mixed)
    search.tolerance = 1e-11
    _, slopes = search.value_and_gradient(search.start)
    # These are loadings, an offset, the mixing, kernels and points.
    for n in [0, 7, 44, 61, 65, *range(60, len(slopes), 2)]:
        step = 1e-5 * (np.arange(len(slopes)) == n)
        up, down = (search.value_and_gradient(search.start + s)[0] for s in (step, -step))
        assert slopes[n] == pytest.approx((up - down) / 2e-5, rel=2e-3, abs=2e-3)


def test_simulated_latents_have_their_kernels_and_spikes_are_poisson():
    periodic = kernels.Cosine(0.3)
    model = GPFA(np.zeros((2, 2)), np.log([30, 5]), [SMOOTH(0.1), periodic])
    spikes, paths = model.simulate([0.4] * 800, rng=0)
    x, times_s = paths.values.reshape(800, -1, 2), paths.time_s.values[paths.trial == 1, None]
    for k, kernel in enumerate(model.kernels):
        assert_allclose(np.cov(x[..., k].T), kernel(times_s), atol=0.15)
    assert_allclose(spikes.counts(), [9600, 1600], rtol=0.06)
    assert stats.kstest(spikes.time_s / 0.4, "uniform").pvalue > 0.01


def test_bands_hold_the_truth_and_latents_are_orthonormal():
    model = population()
    spikes, paths = model.simulate([1.0] * 30, rng=0)
    result = model.infer(spikes, step_s=0.1)
    wanted, known = (10 * each.trial + each.time_s for each in (result, paths))
    log_rates = np.transpose([np.interp(wanted, known, x) for x in paths.T]) @ model.loadings.T
    rates_hz, latents = np.exp(log_rates + model.offsets), log_rates @ result.loadings.values
    inside = (result.rate_low_hz < rates_hz) & (rates_hz < result.rate_high_hz)
    assert inside.mean() == pytest.approx(0.95, abs=0.025)
    inside = (result.latent_low < latents) & (latents < result.latent_high)
    assert inside.mean() == pytest.approx(0.95, abs=0.025)
    axes = result.loadings.values
    assert_allclose(axes.T @ axes, np.eye(2), atol=1e-12)
    assert_allclose(result.latent.values @ axes.T, result.process.values @ model.loadings.T)


def test_a_long_trial_in_windows_is_as_it_is_whole(monkeypatch):
    model = population()
    spikes, _ = model.simulate([70.3, 0.2, 3.1], rng=0)
    whole = model.infer(spikes)
    monkeypatch.setattr(moments, "_WINDOW_ENTRIES", 0)
    cut = model.infer(spikes)
    assert not cut.equals(whole)
    assert (abs(cut.latent - whole.latent) < 0.05 * (whole.latent_high - whole.latent)).all()


def test_a_fit_recovers_the_model_and_predicts_new_trials(simulated):
    true, fitted = population(), GPFA.fit(simulated, 2)
    order = np.argsort(fitted.time_scales_s)
    assert_allclose(fitted.time_scales_s[order], [0.04, 0.2], rtol=0.15)
    assert (np.abs(np.corrcoef(fitted.loadings.T[order], true.loadings.T).diagonal(2)) > 0.95).all()
    assert np.diff(fitted.inducing_s[order[0]]).std() > 1e-5  # they have moved
    new, _ = true.simulate([2.0] * 6, rng=2)
    assert fitted.score(new) == pytest.approx(true.score(new), abs=0.015)
    saved = GPFA.from_dict(json.loads(json.dumps(fitted.to_dict())))
    assert saved.infer(new).equals(fitted.infer(new))


def test_a_trial_is_inferred_alike_beside_longer_ones():
    model = population()
    spikes, _ = model.simulate([9.0, 0.2, 4.1], rng=0)
    together = model.infer(spikes, step_s=0.02)
    for trial in (1, 2):
        alone = model.infer(spikes.of_trials([trial]), step_s=0.02)
        assert_allclose(together.process[together.trial == trial + 1], alone.process, atol=0.03)


def test_the_first_guess_separates_the_latents_of_many_neurons():
    true = population(1500, rate_hz=5, spread=0.4)
    loadings, scales_s = first_guess(true.simulate([2.0] * 8, rng=0)[0], 2)
    assert (np.abs(np.corrcoef(loadings.T, true.loadings.T).diagonal(2)) > 0.8).all()
    assert_allclose(np.log2(scales_s), np.log2([0.04, 0.2]), atol=1)


def test_a_great_many_spikes_do_not_end_the_fit_early():
    true = population(60, (0.04, 0.1, 0.3), rate_hz=600, spread=0.5)
    fitted = GPFA.fit(true.simulate([1.2] * 16, rng=0)[0], 3)
    assert_allclose(np.sort(fitted.time_scales_s), [0.04, 0.1, 0.3], rtol=0.15)


@pytest.mark.parametrize("job", ["fit", "infer", "score"])
def test_days_of_work_are_refused(job):
    true = population(30, [0.01] * 20, spread=0.3)
    spikes, _ = population(30).simulate([0.2] * 20, rng=0)
    days = replace(spikes, durations_s=np.full(20, 1e5))
    jobs = {
        "fit": lambda: GPFA.fit(days, true.kernels),
        "infer": lambda: true.infer(days),
        "score": lambda: true.score(days),
    }
    with pytest.raises(InputError, match=r"30 neurons.* hours; use fewer .* under [\d,]+ s"):
        jobs[job]()


def test_the_score_is_the_held_out_neurons_likelihood(simulated):
    model, spikes, nats = population(), simulated.of_trials([29]), 0
    for fold in range(5):
        result = model.infer(spikes, step_s=0.001, held_out=model.neurons[fold::5])
        for n in range(fold, 20, 5):
            own, rate_hz = spikes.time_s[spikes.neuron == n], result.rate_hz.values[:, n]
            nats += np.log(np.interp(own, result.time_s, rate_hz) / (len(own) / 1.2)).sum()
            nats -= np.trapezoid(rate_hz, result.time_s) - len(own)
    assert model.score(spikes) == pytest.approx(nats / np.log(2) / len(spikes.time_s), abs=1e-3)


def test_held_out_neurons_choose_the_number_of_latents(simulated):
    assert list(compare(simulated, [3, 1, 2], jobs=1).chosen) == [False, True, False]


def test_neurons_that_share_nothing_are_said_to(run):
    rng = np.random.default_rng(0)
    columns = {"trial": rng.integers(20, size=2000), "neuron": rng.integers(10, size=2000)}
    pd.DataFrame(columns).assign(time_s=rng.random(2000)).to_csv("spikes.csv", index=False)
    for options in ("--latents 2 --jobs 1 -o out", "--model out/model.json"):
        out = run(f"gpfa spikes.csv --duration 1 {options}")[1]
        assert "share nothing" in out
        assert "time scales" not in out
    assert pd.read_csv("out/scores.csv").bits_per_spike[0] < 0


@pytest.mark.parametrize("durations_s", [[0.5] * 12, [6]])
def test_neurons_that_share_latents_are_said_to(run, durations_s):
    population().simulate(durations_s, rng=0)[0].to_frame().to_csv("spikes.csv", index=False)
    for options in ("--latents 2 --jobs 1 -o out", "--model out/model.json"):
        assert "with time scales of" in run(f"gpfa spikes.csv {options}")[1]


def test_too_few_spikes_to_hold_out_share_nothing(run):
    Path("spikes.csv").write_text("trial,neuron,time_s\n1,1,0.1\n1,2,0.3\n1,2,0.35\n")
    assert "share nothing" in run("gpfa spikes.csv --duration 1 --latents 1 --jobs 1")[1]


def test_other_kernels_are_learned_and_saved():
    rhythm = kernels.Cosine(0.2) * SMOOTH(0.5)
    spikes, _ = replace(population(12, [1]), kernels=[rhythm]).simulate([1] * 10, rng=0)
    fitted = GPFA.fit(spikes, [kernels.Cosine(0.3) * SMOOTH(0.2)])
    again = GPFA.from_dict(json.loads(json.dumps(fitted.to_dict())))
    assert again.kernels[0].k1.period == pytest.approx(0.2, rel=0.05)


def test_a_coarse_clock_is_not_taken_for_a_rhythm(simulated):
    coarse = replace(simulated, time_s=simulated.time_s // 0.025 * 0.025)
    assert GPFA.fit(coarse, 2).time_scales_s.min() == pytest.approx(0.04, rel=0.2)
    with pytest.raises(InputError, match=r"ticks of 0\.025 s"):
        GPFA.fit(coarse, [SMOOTH(0.005)])


def test_the_command_takes_silence_labels_and_any_order(run, simulated):
    table = simulated.of_trials(range(10)).to_frame().drop(columns="duration_s")
    quiet = pd.DataFrame({"trial": [11], "neuron": ["=quiet"], "time_s": [np.nan]})
    table = pd.concat([table.assign(time_s=table.time_s - 0.1), quiet])
    table.sample(frac=1, random_state=0).to_csv("spikes.csv", index=False, sep=";", decimal=",")
    command = "gpfa spikes.csv --duration 0.6 --start -0.1 --step 0.05"
    assert run(f"{command} --latents 1 2 --jobs 1 -o out")[0] == 0
    latents, rates = pd.read_csv("out/latents.csv"), pd.read_csv("out/rates.csv")
    assert list(latents.columns) == ["trial", "time_s", "latent_1", "latent_2"]
    assert list(latents.trial.unique()) == list(range(1, 12))
    assert_allclose(latents.time_s[:13], np.linspace(-0.1, 0.5, 13), atol=1e-9)
    assert np.isfinite(rates).all(axis=None)
    assert rates["neuron_=quiet_hz"].max() < 0.5
    assert_allclose(forehear.load("out/result.nc").latent, latents.iloc[:, 2:], atol=1e-5)
    assert run(f"{command} --model out/model.json -o again")[0] == 0
    assert Path("again/latents.csv").read_bytes() == Path("out/latents.csv").read_bytes()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1,1,0.1\n1,2,0.3", "--latents 1", r"--duration.*latest spike is at 0\.3 s"),
        ("1,1,0.1\n1,2,300", "--latents 1 --duration 1", "such as 300 s in trial 1"),
        ("1,1,0.1\n,2,0.3", "--latents 1 --duration 1", "1 spike.* no trial"),
        ("1,1,0.1\n1,2,soon", "--latents 1 --duration 1", "'soon' is not a number"),
        ("1,1,0.1\n1,2,", "--latents 1 --duration 1", "two or more neurons that fire"),
        ("1,1,0.1\n1,2,0.3", "--latents 3 --duration 1", "latents must be .* from 1 to 2"),
        ("1,1,0.1\n1,2,0.3", "--duration 1", "--latents"),
        ("1,1,0.1\n1,2,0.3", "--latents 1 --duration 100 --step 1e-6", "rates; lengthen it"),
    ],
)
def test_refusals_name_the_cause(run, rows, options, message):
    Path("spikes.csv").write_text(f"trial,neuron,time_s\n{rows}\n")
    status, _, error = run(f"gpfa spikes.csv {options}")
    assert status == 1
    assert pd.Series([error]).str.contains(message).item(), error


def with_kernel(kernel):
    return replace(population(2, [1]), kernels=[kernel])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: with_kernel(kernels.Noise()), "a variance above 0"),
        (lambda s: with_kernel(SMOOTH(1e-5)), r"a time scale of 0\.002 s or more"),
        (lambda s: with_kernel(SMOOTH([1, 2])), "takes one input"),
        (lambda s: replace(population(2), kernels=SMOOTH(1)), "a list with a kernel"),
        (lambda s: replace(population(2), neurons=[1, "1"]), "a name of its own"),
        (lambda s: replace(population(2), inducing_s=[[0, 1]]), "times for each kernel"),
        (lambda s: population(rate_hz=1e20).score(s), "the rates run away"),
        (lambda s: population(2).simulate([3000]), "may last 800 s"),
        (lambda s: population().infer(s, held_out=21), "held_out must be one of 1, 2"),
        (lambda s: s.of_trials([30]), "positions from 0 to 29"),
        (lambda s: compare(s, []), "one or more numbers"),
        (lambda s: Spikes.from_frame(s.to_frame().assign(time_s="a")), "must hold numbers"),
    ],
)
def test_refusals_in_python(simulated, call, message):
    with pytest.raises(InputError, match=message):
        call(simulated)


def test_real_neurons_are_predicted_from_one_another(data):
    spikes = Spikes.from_frame(pd.read_csv(data / "spikes/szabo2021_auditory_cortex.csv"), 0.5)
    model = GPFA.fit(spikes.of_trials(range(0, 360, 3)), 2)
    held = spikes.of_trials(range(1, 360, 3))
    assert model.score(held) > 0.2
    # The source's summed rate peaks at 10 to 20 ms, and has its trough at 70 to 100 ms.
    summed = model.infer(held).rate_hz.sum("neuron").groupby("time_s").mean()
    assert summed.idxmax() <= 0.02
    assert 0.06 <= summed.idxmin() <= 0.11

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.special import logsumexp

import forehear
from forehear import InputError, Nerve, PitchListener, Sound, stimuli
from forehear.core.units import erb_spaced
from forehear.ear import Gammatones
from forehear.ear.nerve import Transduction
from forehear.pitch import QuasiPeriodic, likeliest
from forehear.pitch.hearing import Response

THESIS = {"sigma_ms": 0.1, "noise_variance": 0.01}
ZOO = [
    (stimuli.MissingFundamental(), [250, 125]),
    (stimuli.RippledNoise(), [250, 125]),
    (stimuli.AMTone(), [192, 213.3, 174.5]),
    (stimuli.AMTone(carrier_hz=2400, modulation_hz=250), [240, 266.7, 218.2]),
    (stimuli.AMTone(carrier_hz=1870, modulation_hz=250), [267.1, 233.8]),
]


def rendered(paradigm):
    return paradigm.render(paradigm.design(rng=0).iloc[0])


@pytest.mark.parametrize("ear", [False, True])
@pytest.mark.parametrize(("paradigm", "ranked_hz"), ZOO)
def test_the_expected_pitches_and_their_rivals(paradigm, ranked_hz, ear):
    candidates = [*ranked_hz, *np.geomspace(150, 400, 60)]
    heard = PitchListener(ear=ear, **THESIS).listen(rendered(paradigm), f0_hz=candidates)
    assert likeliest(heard).f0_hz[0] == pytest.approx(ranked_hz[0], rel=0.004)
    assert (np.diff(heard.log_evidence.sel(f0_hz=ranked_hz)) < -5).all()


def test_timbre_is_averaged_over_and_probabilities_sum_to_one():
    sound, f0_hz = rendered(stimuli.RippledNoise()), [125, 249, 250]
    each = [
        PitchListener(sigma_ms=sigma, noise_variance=0.1).listen(sound, f0_hz=f0_hz).log_evidence
        for sigma in (0.05, 0.06)
    ]
    both = PitchListener(sigma_ms=[0.05, 0.06], noise_variance=0.1).listen(sound, f0_hz=f0_hz)
    assert_allclose(both.log_evidence, logsumexp(each, axis=0) - np.log(2))
    assert likeliest(both).probability.sum() == pytest.approx(1)


def test_the_ear_has_the_filters_of_expect():
    x, bank = np.random.default_rng(0).standard_normal(64_000), erb_spaced(100, 5000, 12)
    cochlea = Gammatones(bank, rate_hz=16_000, channels=1)
    motion = [np.convolve(x, impulse)[: len(x)] for impulse in cochlea.impulse_responses(1000)]
    power = cochlea.power(x[:, None], np.array([0, len(x)]))[0, 0]
    assert_allclose(np.mean(np.square(motion), axis=1), power, rtol=0.02)


def test_the_nerve_locks_to_low_tones_and_follows_only_the_envelope_of_high_ones():
    ear, time_s = (
        Transduction(Nerve(low_hz=500, high_hz=4100, channels=2), 640, 16_000),
        np.arange(640) / 16_000,
    )
    responses = ear.respond(10 * np.sin(2 * np.pi * np.outer([500, 4100], time_s)))[0][..., 100:180]
    low, high = responses[0, 0], responses[1, 1]
    assert_allclose([low.mean(), high.mean()], 10 / np.pi, rtol=0.02)  # half-wave rectified
    assert high.std() < low.std() / 5  # what is left is an alias of the rectifier's harmonics


def test_gradient_and_curvature_equal_finite_differences():
    rng = np.random.default_rng(0)
    ear, x = Transduction(Nerve(channels=3, low_hz=800), 24, 16_000), rng.standard_normal(24)
    nudged = [ear.respond(x + sign * 1e-6 * np.eye(24))[0].reshape(24, -1) for sign in (1, -1)]
    jacobian, (response, slopes) = (nudged[0] - nudged[1]).T / 2e-6, ear.respond(x[None])
    errors = rng.standard_normal(response.shape)
    assert_allclose(ear.pull_back(errors, slopes)[0], errors.ravel() @ jacobian, atol=1e-8)
    assert_allclose(ear.curvature(slopes), jacobian.T @ jacobian, atol=1e-8)


def test_the_methods_check_one_another_and_brute_force_on_a_small_problem():
    nerve, f0_hz = Nerve(channels=3, low_hz=1000, high_hz=3000, snr_db=0, sharpness=5), [800, 1300]
    x = 10 * QuasiPeriodic(1300).sample(0.002, rng=1).samples[:, 0]
    nats = {
        method: PitchListener(ear=nerve, method=method, **THESIS).log_evidence(x, f0_hz, rng=0)
        for method in ("variational", "bound", "laplace", "annealed")
    }
    response, rng, exact = (
        Response(x, nerve, 16_000, np.random.default_rng(0)),
        np.random.default_rng(1),
        [],
    )
    for hz in f0_hz:
        root = linalg.cholesky(linalg.toeplitz(QuasiPeriodic(hz).covariance(32, 16_000)))
        draws = [
            response.log_likelihood(rng.standard_normal((20_000, 32)) @ root)[0] for _ in range(10)
        ]
        exact.append(logsumexp(draws) - np.log(200_000))
    assert_allclose(nats["annealed"], exact, atol=0.1)
    for method in ("variational", "bound", "laplace"):
        assert_allclose(nats[method], exact, atol=1, err_msg=method)


def test_the_fast_scheme_keeps_the_gaps_of_the_bound_among_close_rivals():
    sound = rendered(stimuli.AMTone())
    fast, bound = (
        PitchListener(ear=True, method=method, **THESIS)
        .listen(sound, f0_hz=[192, 213.3])
        .log_evidence
        for method in ("variational", "bound")
    )
    assert np.diff(fast) == pytest.approx(np.diff(bound), abs=2)


def test_level_offset_rate_and_antiphase_change_nothing():
    paradigm, f0_hz = stimuli.MissingFundamental, [125, 250]
    plain = PitchListener().listen(rendered(paradigm(rate_hz=16_000)), f0_hz=f0_hz).log_evidence
    x = rendered(paradigm(rate_hz=48_000)).samples
    other = PitchListener().listen(Sound(1e-3 * np.c_[x, -x] + 0.2, 48_000), f0_hz=f0_hz)
    assert_allclose(other.log_evidence, plain, atol=0.01)


@pytest.mark.parametrize(
    ("settings", "where", "message"),
    [
        ({}, {"at_s": 0.9}, "silent at 0.9 s"),
        ({}, {"at_s": 3}, "lasts 1 s"),
        ({"method": "bound"}, {}, "applies only with the ear"),
        ({"method": "bound", "ear": True}, {"at_s": 0.2}, "limited to 500"),
        ({"duration_s": 1}, {}, "duration_s must be"),
    ],
)
def test_refusals(settings, where, message):
    sound = Sound(np.r_[np.sin(np.arange(8000)), np.zeros(8000)], 16_000)
    with pytest.raises(InputError, match=message):
        PitchListener(**settings).listen(sound, **where)


def test_the_command_prints_and_plots_the_evidence(run):
    forehear.write_sound(rendered(stimuli.MissingFundamental()), "tone.wav")
    status, out, _ = run(
        "pitch tone.wav --at 0.2 --ear --fmin 240 --fmax 260 -o e.png -o e.csv -o e.nc"
    )
    assert status == 0
    f0_hz, probability, nats_below_best = map(float, out.splitlines()[2].split())
    assert f0_hz == pytest.approx(250, abs=0.5)
    assert (probability, nats_below_best) == (1, 0)
    assert_allclose(pd.read_csv("e.csv").log_evidence, forehear.load("e.nc").log_evidence)
    assert "add --at" in run("pitch tone.wav --ear")[2]


def test_brighter_mixtures_turn_high_sooner_only_with_the_coupling():
    trials = stimuli.Octave(kappas=np.linspace(0.4, 0.95, 12).tolist(), repeats=1).design(rng=0)
    for coupled, prototype in ((True, [0.51, 0.84, 0.75]), (False, [0.72, 0.76, 0.74])):
        p = forehear.simulate("octave", trials, coupled=coupled).pivot_table(
            "p", "kappa", "brightness"
        )
        assert_allclose([np.interp(0.5, p[name], p.index) for name in p], prototype, atol=0.03)


def test_octave_listeners_are_simulated_fitted_and_told_apart(run):
    stimuli.Octave(repeats=150).design(rng=0).to_csv("trials.csv", index=False)
    run("simulate octave trials.csv --temperature 8 --bias 6 --seed 0 -o one.csv")
    assert run("fit octave one.csv -o fit")[0] == 0
    row = pd.read_csv("fit/listeners.csv").iloc[0]
    assert row.model == "coupled"
    assert row.temperature_low < 8 < row.temperature_high
    assert 0 < row.bias_low < 6 < row.bias_high
    assert run("simulate octave trials.csv --model fit/listeners/one.json")[0] == 0
    assert "coupled is chosen for 100%" in run("recover octave trials.csv --listeners 4")[1]


def test_an_empty_list_of_candidates_is_refused():
    with pytest.raises(InputError, match="f0_hz needs at least one value"):
        PitchListener().listen(QuasiPeriodic(200).sample(0.1, rng=0), f0_hz=[])


def test_a_listener_may_expect_exact_periodicity():
    sound = rendered(stimuli.MissingFundamental())
    heard = PitchListener(rho_ms=np.inf).listen(sound, f0_hz=[200, 250, 300])
    assert heard.probability.sel(f0_hz=250) == pytest.approx(1)
    with pytest.raises(InputError, match=r"rho_ms must be a number of at least 0\.01; got -inf"):
        PitchListener(rho_ms=-np.inf)

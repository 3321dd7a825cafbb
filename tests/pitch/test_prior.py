"""The prior on sounds, its exact evidence, and the limits in which it is a classical method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, signal, stats

from forehear.pitch import QuasiPeriodic, coupled_sigma_ms, waveform

RATE_HZ = 16_000
PRIOR = QuasiPeriodic(230, sigma_ms=0.15, rho_ms=20, noise_variance=0.05)
NOISE = np.random.default_rng(0).standard_normal(640)


def test_the_three_forms_of_the_kernel_agree():
    harmonics, pulses, periodic = (
        QuasiPeriodic(250).covariance(640, RATE_HZ, form=form)
        for form in ("harmonics", "pulses", "periodic")
    )
    assert harmonics[[0, 32, 64]] == pytest.approx([1.01, 0, np.exp(-4 / 40)], abs=1e-5)
    assert_allclose(pulses, harmonics, atol=0.003)
    assert_allclose(periodic, harmonics, atol=0.003)


def test_the_spectral_density_is_the_transform_of_the_covariance():
    covariance = PRIOR.covariance(16_000, RATE_HZ)
    transform = 2 * np.fft.rfft(covariance).real - covariance[0]
    assert_allclose(
        PRIOR.spectral_density(np.arange(0, 8001, 5), RATE_HZ), transform[::5], rtol=1e-8
    )


@pytest.mark.parametrize(
    ("draw", "form"), [("sample", "harmonics"), ("sample_source_filter", "pulses")]
)
def test_draws_have_the_covariance(draw, form):
    x = 10 * getattr(PRIOR, draw)(40, rng=0).samples[:, 0]
    assert len(x) == 40 * RATE_HZ
    measured = signal.correlate(x, x)[len(x) - 1 :][:400] / len(x)
    assert_allclose(measured, PRIOR.covariance(400, RATE_HZ, form=form), atol=0.03)


def test_decaying_filters_put_the_energy_in_pulses():
    x = QuasiPeriodic(100, noise_variance=0).sample_source_filter(5, decay_ms=1, rng=0).samples
    by_phase = np.mean(x.reshape(-1, 160) ** 2, axis=0)
    assert by_phase.max() > 100 * np.median(by_phase)


def test_the_coupling_puts_the_centroid_where_natural_sounds_have_it():
    hz = np.arange(0.5, 20_000)
    amplitude = np.exp(-((2 * np.pi * hz * coupled_sigma_ms(400) / 1000) ** 2) / 4)
    assert np.average(hz, weights=amplitude) == pytest.approx(56.8 * 20, rel=1e-4)


@pytest.mark.parametrize("count", [1, 2, 3, 200, 201])
def test_the_evidence_is_the_gaussian_density(count):
    rows = np.array(
        [QuasiPeriodic(hz).covariance(count, RATE_HZ) for hz in np.geomspace(60, 3000, 19)]
    )
    plain = [
        stats.multivariate_normal(cov=linalg.toeplitz(row)).logpdf(NOISE[:count]) for row in rows
    ]
    assert_allclose(waveform.log_evidence(NOISE[:count], rows), plain, rtol=1e-10)


def test_with_no_forgetting_it_is_spectral_matching():
    row = QuasiPeriodic(250, rho_ms=np.inf).covariance(640, RATE_HZ)
    expected, power = np.fft.fft(row).real, np.abs(np.fft.fft(NOISE)) ** 2 / 640
    matching = -np.sum(np.log(2 * np.pi * expected) + power / expected) / 2
    assert waveform.log_evidence(NOISE, row[None])[0] == pytest.approx(matching)


def test_with_a_comb_it_is_strobing():
    """As the noise vanishes, all that counts is how much the periods differ from their mean."""
    for period in (32, 40, 64):
        comb = QuasiPeriodic(RATE_HZ / period, 1e-6, np.inf, 1e-7).covariance(
            640, RATE_HZ, form="pulses"
        )
        residual = period * NOISE.reshape(-1, period).var(axis=0).mean() * 640 / period
        assert -2e-7 * waveform.log_evidence(NOISE, comb[None])[0] == pytest.approx(
            residual, rel=1e-4
        )


def test_with_one_faint_repeat_it_is_autocorrelation():
    """The thesis crops the comb. A memory much shorter than the period does the same."""
    white = stats.norm.logpdf(NOISE).sum()
    for period in (32, 40, 64):
        prior = QuasiPeriodic(RATE_HZ / period, 1e-6, period / 16 / np.log(1e5), 0)
        nats = waveform.log_evidence(NOISE, prior.covariance(640, RATE_HZ, form="pulses")[None])[0]
        assert 1e5 * (nats - white) == pytest.approx(NOISE[period:] @ NOISE[:-period], abs=0.02)

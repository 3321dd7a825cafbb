import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import forehear
from forehear import InputError, PitchListener, pitch, stimuli

X = np.random.default_rng(0).standard_normal(320)


def test_spectral_matching_is_the_exact_evidence_for_whole_periods():
    settings, whole_hz = {"rho_ms": np.inf}, [100, 150, 250, 400]
    matched = pitch.SpectralMatcher(**settings).log_evidence(X, whole_hz)
    assert_allclose(matched, PitchListener(**settings).log_evidence(X, whole_hz))


def test_spectral_matching_keeps_only_the_variances_of_the_fourier_components():
    fourier = linalg.dft(len(X), "sqrtn")
    prior = linalg.toeplitz(pitch.QuasiPeriodic(217).covariance(len(X), 16_000))
    variances = np.diag(fourier @ prior @ fourier.conj().T).real
    expected = stats.norm.logpdf(np.abs(fourier @ X), 0, np.sqrt(variances)).sum()
    matcher = pitch.SpectralMatcher(sigma_ms=0.1, noise_variance=0.01)
    assert matcher.log_evidence(X, [217])[0] == pytest.approx(expected)


def test_the_autocorrelators_evidence_is_the_density_under_a_comb():
    comb = np.eye(len(X)) + 0.4 * (np.eye(len(X), k=64) + np.eye(len(X), k=-64))
    nats = pitch.Autocorrelator(correlation=0.4).log_evidence(X, [250])
    assert nats[0] == pytest.approx(stats.multivariate_normal.logpdf(X, cov=comb))


def test_with_a_weak_comb_it_is_the_autocorrelation():
    lags = np.arange(20, 200)
    nats = pitch.Autocorrelator(correlation=1e-5).log_evidence(X, 16_000 / lags)
    products = np.correlate(X, X, "full")[len(X) - 1 + lags]
    assert_allclose((nats - stats.norm.logpdf(X).sum()) / 1e-5, products, atol=0.01)


@pytest.mark.parametrize("listener", [pitch.SpectralMatcher(), pitch.Autocorrelator()])
def test_each_finds_a_missing_fundamental_between_samples_and_is_saved(listener, tmp_path):
    paradigm = stimuli.MissingFundamental(f0_hz=233)
    heard = listener.listen(paradigm.render(paradigm.design(rng=0).iloc[0]))
    assert pitch.likeliest(heard).f0_hz[0] == pytest.approx(233, rel=0.005)
    forehear.save(heard, tmp_path / "heard.nc")
    assert forehear.load(tmp_path / "heard.nc").identical(heard)
    assert listener.kind in heard.attrs["settings"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pitch.SpectralMatcher(ear=True), "hears the waveform"),
        (lambda: pitch.Autocorrelator(correlation=1), "correlation must be"),
        (lambda: pitch.Autocorrelator(duration_s=2), "duration_s must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from forehear.core.units import erb_hz, erb_spaced
from forehear.ear import Gammatones

RATE_HZ = 16_000
CENTRES_HZ = erb_spaced(200, 5000, 21)


def power(samples, edges):
    return Gammatones(CENTRES_HZ, rate_hz=RATE_HZ, channels=1).power(samples[:, None], edges)[:, 0]


@pytest.mark.parametrize("frequency_hz", [310, 1000, 3300])
def test_a_tone_excites_each_band_as_scipys_gammatone_filter_does(frequency_hz):
    tone = np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * np.arange(RATE_HZ) / RATE_HZ)
    filters = [signal.gammatone(f, "fir", numtaps=4000, fs=RATE_HZ) for f in CENTRES_HZ]
    expected = [abs(signal.freqz(*f, worN=[frequency_hz], fs=RATE_HZ)[1][0]) ** 2 for f in filters]
    assert_allclose(power(tone, np.array([0, 8000, 16_000]))[1], expected, rtol=0.02, atol=1e-4)


def test_each_filter_is_one_erb_wide():
    energy = RATE_HZ * power(signal.unit_impulse(RATE_HZ), np.array([0, RATE_HZ]))[0]
    assert_allclose(energy * RATE_HZ / 2, erb_hz(CENTRES_HZ), rtol=0.01)


def test_filters_carry_on_from_block_to_block():
    noise = np.random.default_rng(0).normal(size=(3000, 2))
    whole, halves = (Gammatones(CENTRES_HZ, rate_hz=RATE_HZ, channels=2) for _ in range(2))
    pieces = [halves.power(half, np.array([0, 1500])) for half in np.split(noise, 2)]
    assert_allclose(np.concatenate(pieces), whole.power(noise, np.array([0, 1500, 3000])))

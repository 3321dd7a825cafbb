"""The exact evidence of a waveform under stationary Gaussian priors."""

import math

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.simd import WIDTH, allocate, fill, kernel, log2, padded, view


def log_evidence(x: Floats, covariances: Floats) -> Floats:
    """Compute log N(x; 0, K) in nats, where each row of ``covariances`` is the first of a K."""
    count, lags = covariances.shape
    lanes = allocate(padded(count) // WIDTH, lags, WIDTH)
    lanes[:] = np.resize(covariances, (len(lanes), WIDTH, lags)).transpose(0, 2, 1)
    out = allocate(padded(count))
    _levinson(np.ascontiguousarray(x), lanes, allocate(lags, WIDTH), out)
    return out[:count]


@kernel
def _levinson(x: Floats, covariances: Floats, work: Floats, out: Floats) -> None:
    """Predict each sample from all before it, with a prior in each lane. It takes quadratic time.

    ``a[k]`` is the weight of the sample k earlier, in the best predictor so far.
    """
    a = view(work)
    for tile in range(len(covariances)):
        r = view(covariances, tile)
        variance = r[0]
        bits, squares = log2(variance), x[0] * x[0] / variance
        for n in range(1, len(x)):
            unexplained = r[n]
            for k in range(1, n):
                unexplained -= a[k] * r[n - k]
            reflection = unexplained / variance
            predicted = reflection * x[0]
            for k in range(1, n // 2 + 1):
                low, high = a[k] - reflection * a[n - k], a[n - k] - reflection * a[k]
                a[k], a[n - k] = low, high
                predicted += low * x[n - k] + (high * x[k] if 2 * k < n else fill(0.0))
            a[n], variance = reflection, variance * (1.0 - reflection * reflection)
            error = x[n] - predicted
            bits, squares = bits + log2(variance), squares + error * error / variance
        view(out)[tile] = -0.5 * (bits * math.log(2) + squares + len(x) * math.log(2 * math.pi))

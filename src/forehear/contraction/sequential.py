"""The hierarchical observer's two passes over the trials, each with its derivatives."""

import math

from forehear.core.arrays import Flags, Floats
from forehear.core.simd import WIDTH, fill, kernel, total, view

from .normal import bell

BIN_OCTAVES = 0.1
_LAGS = 5
_LAPSE = 0.02
_LEAST_VARIANCE = 1e-9
# These are the rows of the table that `decide` reads, and the first eight are also its parameters.
# For the noise, fatigue and tilt, the row is the derivative of the log noise by that parameter.
_REPETITION, _INATTENTION, _DILUTION, _DRIFT_SD, _DRIFT_TRIALS = range(5)
_NOISE, _FATIGUE, _TILT, _BIAS, _EVIDENCE = range(5, 10)


@kernel
def prior_slopes(
    table: Floats, starts_listener: Flags, starts_run: Flags, bins: Floats, out: Floats
) -> None:
    """Find the slope of the log prior, blurred by the believed noise, at each first tone.

    ``bins`` has each bin's pitch, and its count of earlier trials. The first row of ``out`` is the
    slope, and the others are its derivatives by the last five rows of ``table``.
    """
    centres, counts, heard, recent = view(bins), view(bins, 1), 0, 0
    for t in range(table.shape[1]):
        x, middle, lag_variance, long_variance, decay, long_weight, flat_weight = table[:, t]
        if starts_listener[t]:
            bins[1], heard = 0, 0
        recent = 0 if starts_run[t] else min(recent + 1, _LAGS)
        # These sum the components' shares times the powers 0 to 3 of their gaps from the tone.
        lag0 = lag1 = lag2 = lag3 = aged0 = aged1 = 0.0
        weight, by_decay = 1 / math.sqrt(lag_variance), 0.0
        for lag in range(1, recent + 1):
            gap = table[1, t - lag] - x
            height = math.exp(-0.5 * gap * gap / lag_variance)
            share = weight * height
            lag0, lag1 = lag0 + share, lag1 + share * gap
            lag2, lag3 = lag2 + share * gap**2, lag3 + share * gap**3
            aged0, aged1 = aged0 + by_decay * height, aged1 + by_decay * height * gap
            weight, by_decay = weight * decay, by_decay * decay + weight
        sums0 = sums1 = sums2 = sums3 = fill(0.0)
        for i in range(bins.shape[1] // WIDTH):
            gaps = centres[i] - x
            shares = counts[i] * bell(gaps * gaps * (1 / long_variance))
            sums0, sums1 = sums0 + shares, sums1 + shares * gaps
            sums2, sums3 = sums2 + shares * gaps * gaps, sums3 + shares * gaps * gaps * gaps
        weight = long_weight / (heard + 10) / math.sqrt(long_variance)
        long0, long1 = weight * total(sums0), weight * total(sums1)
        long2, long3 = weight * total(sums2), weight * total(sums3)
        mass = flat_weight + lag0 + long0
        out[0, t] = slope = (lag1 / lag_variance + long1 / long_variance) / mass
        for row, variance, sum0, sum1, sum2, sum3 in (
            (1, lag_variance, lag0, lag1, lag2, lag3),
            (2, long_variance, long0, long1, long2, long3),
        ):
            of_moment = (sum3 / variance - 3 * sum1) / variance
            out[row, t] = (of_moment - slope * (sum2 / variance - sum0)) / (2 * variance * mass)
        out[3, t] = (aged1 / lag_variance - slope * aged0) / mass
        out[4, t] = (long1 / long_variance - slope * long0) / (long_weight * mass)
        out[5, t] = -slope / mass
        place = max((middle - bins[0, 0]) / BIN_OCTAVES, 0.0)
        bins[1, int(place)] += 1 - (place - int(place))
        bins[1, int(place) + 1] += place - int(place)
        heard += 1


@kernel
def decide(
    table: Floats,
    responses: Floats,
    uniforms: Floats,
    starts_listener: Flags,
    starts_run: Flags,
    identity: Floats,
    state: Floats,
    out: Floats,
    slopes: Floats,
) -> None:
    """Predict each response, and then learn from it where the drifting criterion stands.

    ``slopes`` is (trial, parameter), and may have no parameters. It comes with the derivatives of
    the bias, and leaves with those of the prediction. ``state`` holds those of the criterion's mean
    and variance. A name that starts with d is a derivative, with a parameter in each lane.
    """
    mean, variance, last, unit = 0.0, 0.0, 0.0, view(identity)
    for t in range(len(out)):
        evidence, inattention = table[_EVIDENCE, t], table[_INATTENTION, t]
        dilution, sd, span = table[_DILUTION, t], table[_DRIFT_SD, t], table[_DRIFT_TRIALS, t]
        kept = 0.0 if starts_listener[t] else math.exp(-1 / span)
        mean, excess = kept * mean, kept**2 * (variance - sd**2)
        variance, last = sd**2 + excess, 0.0 if starts_run[t] else last
        bias = table[_BIAS, t] + mean + table[_REPETITION, t] * last
        scale = 1 / math.sqrt(1 + variance)
        alert, drowsy = (bias + evidence) * scale, (bias + evidence / dilution) * scale
        if_alert = (1 - _LAPSE) * math.erfc(-alert / math.sqrt(2)) / 2
        if_drowsy = (1 - _LAPSE) * math.erfc(-drowsy / math.sqrt(2)) / 2
        out[t] = p = _LAPSE / 2 + (1 - inattention) * if_alert + inattention * if_drowsy
        response = 1.0 * (uniforms[t] < p) if len(uniforms) else responses[t]
        is_answered = not math.isnan(response)
        by_p = 1 / (p - 1 + response) if is_answered else 0.0  # of the log-likelihood
        alert_height = (1 - _LAPSE) / math.sqrt(2 * math.pi) * math.exp(-0.5 * alert**2)
        drowsy_height = (1 - _LAPSE) / math.sqrt(2 * math.pi) * math.exp(-0.5 * drowsy**2)
        by_alert, by_drowsy = (1 - inattention) * alert_height, inattention * drowsy_height
        score = scale * by_p * (by_alert + by_drowsy)
        bend = scale**2 * by_p * (by_alert * alert + by_drowsy * drowsy)
        curvature = score**2 + bend
        learned = variance - variance**2 * curvature
        for i in range(slopes.shape[1] // WIDTH):
            is_own = 1.0 * (i == 0)  # the parameters of this function are in the first vector
            d_log_kept, d_inattention = (
                unit[_DRIFT_TRIALS] * (is_own / span**2),
                unit[_INATTENTION] * is_own,
            )
            d_mean = kept * view(state, 0)[i] + mean * d_log_kept
            d_variance = kept**2 * view(state, 1)[i] + 2 * excess * d_log_kept
            d_variance += unit[_DRIFT_SD] * (is_own * 2 * sd * (1 - kept**2))
            d_bias = view(slopes, t)[i] + d_mean + unit[_REPETITION] * (is_own * last)
            d_log_noise, d_log_scale = fill(0.0), d_variance * (-(scale**2) / 2)
            for row in (_NOISE, _FATIGUE, _TILT):
                d_log_noise += unit[row] * (is_own * table[row, t])
            d_alert = (d_bias - evidence * d_log_noise) * scale + alert * d_log_scale
            d_log_noise += unit[_DILUTION] * (is_own / dilution)
            d_drowsy = (d_bias - evidence / dilution * d_log_noise) * scale + drowsy * d_log_scale
            d_p = by_alert * d_alert + by_drowsy * d_drowsy + (if_drowsy - if_alert) * d_inattention
            d_by_alert = -by_alert * alert * d_alert - alert_height * d_inattention
            d_by_drowsy = -by_drowsy * drowsy * d_drowsy + drowsy_height * d_inattention
            d_score = score * (d_log_scale - by_p * d_p) + scale * by_p * (d_by_alert + d_by_drowsy)
            d_bend = bend * (2.0 * d_log_scale - by_p * d_p) + scale**2 * by_p * (
                d_by_alert * alert
                + by_alert * d_alert
                + d_by_drowsy * drowsy
                + by_drowsy * d_drowsy
            )
            d_learned = d_variance * (1 - 2 * variance * curvature)
            d_learned -= variance**2 * (2 * score * d_score + d_bend)
            view(slopes, t)[i] = d_p
            view(state, 0)[i] = d_mean + score * d_variance + variance * d_score
            view(state, 1)[i] = d_learned * (1.0 * (learned > _LEAST_VARIANCE))
        mean, variance = mean + variance * score, max(learned, _LEAST_VARIANCE)
        last = 2 * response - 1 if is_answered else 0.0

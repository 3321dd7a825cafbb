"""The equations of the network, integrated by Euler's method on a ring of units."""

import math

import numpy as np

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import WIDTH, Lanes, allocate, exp2, fill, inline, kernel, padded, view

STEP_S = 0.001

_UNITS_PER_OCTAVE = 100
# The widths of the connections, in octaves.
_INPUT, _RECURRENT, _ONTO_INHIBITION, _INHIBITION = 0.1, 0.02, 0.08, 0.3
_GAUSSIAN_REACH = 3.5  # widths, beyond which a weight is under five millionths of the greatest
_EXCITATION_S, _INHIBITION_S, _FACILITATION_S = 0.02, 0.03, 0.1
_AT_REST = 1e-6  # a firing rate
_STEPS_BETWEEN_CHECKS = 20


def shifts(
    chords: list[Floats],
    starts: Ints,
    stops: Ints,
    ring: float,
    decay_s: float,
    facilitation: float,
) -> Floats:
    """Give the percept of each chord, from -1 (down) to 1 (up).

    The ``chords`` are in octaves on a ring of that length, and sound from the steps ``starts`` to
    the steps ``stops``.
    """
    count = round(ring * _UNITS_PER_OCTAVE)
    places = np.arange(count) * ring / count
    inputs = allocate(len(chords), padded(count))
    for row, octaves in zip(inputs, chords, strict=True):
        away = (places[:, None] - octaves + ring / 2) % ring - ring / 2
        row[:count] = np.exp(-((away / _INPUT) ** 2)).sum(axis=1)
    # The input is constant between these edges. Chords that overlap add up.
    edges = np.union1d(starts, stops)
    sounding = (starts <= edges[:-1, None]) & (edges[:-1, None] < stops)
    margin = count // 2 + 1
    sources = np.arange(-margin, padded(count) + margin) % count
    sums = allocate(len(sounding), 2, padded(count))
    _integrate(
        sounding @ inputs,
        np.diff(edges),
        _gaussian(_RECURRENT, count, ring),
        _gaussian(_ONTO_INHIBITION, count, ring),
        math.exp(-ring / count / _INHIBITION),
        decay_s,
        facilitation,
        count,
        sources,
        allocate(4, padded(count)),
        allocate(5, len(sources)),
        sums,
    )
    up, down = sums[..., :count].sum(axis=2).T @ sounding
    # An inhibited unit's rate is slightly negative, so a plain sum could be 0 or change its sign.
    return np.asarray((up - down) / np.maximum(abs(up) + abs(down), _AT_REST))


def _gaussian(width: float, count: int, ring: float) -> Floats:
    """List the weights from the units on either side of one, in order. They sum to 1."""
    reach = min(math.ceil(_GAUSSIAN_REACH * width * count / ring), count // 2)
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-((offsets * ring / count / width) ** 2))
    weights[2 * abs(offsets) == count] /= 2  # the opposite unit is reached both ways round
    return np.asarray(weights / weights.sum())


@kernel
def _integrate(
    inputs: Floats,
    steps: Ints,
    recurrent: Floats,
    onto_inhibition: Floats,
    fall: float,
    decay_s: float,
    facilitation: float,
    count: int,
    sources: Ints,
    state: Floats,
    unrolled: Floats,
    sums: Floats,
) -> None:
    """Hold each row of ``inputs`` for its ``steps``, and add up each unit's u and v in ``sums``.

    ``unrolled`` lays the ring out flat with half a turn more at each end, as ``sources`` lists it.
    Inhibition is weaker by the factor ``fall`` with each unit that it passes, for half a turn.
    """
    u, v, i, f = view(state, 0), view(state, 1), view(state, 2), view(state, 3)
    all_u, all_v, both = unrolled[0], unrolled[1], unrolled[2]
    above, below, margin, last = unrolled[3], unrolled[4], count // 2 + 1, len(sources) - 1
    beyond = fall**margin
    inhibition = 1.5 * (1 - fall) / (1 - beyond)
    for part in range(len(steps)):
        drive, is_silent = view(inputs, part), not inputs[part].any()
        sum_u, sum_v = view(sums[part], 0), view(sums[part], 1)
        for step in range(steps[part]):
            if is_silent and step % _STEPS_BETWEEN_CHECKS == 0 and _is_at_rest(state, count):
                # Only the facilitation is left, and it decays by the same factor at each step.
                for n in range(count):
                    state[3, n] *= (1 - STEP_S / decay_s) ** (steps[part] - step)
                break
            # A kernel that falls exponentially is a running sum, less the same sum further on.
            from_above, from_below = 0.0, 0.0
            for j in range(last + 1):
                n, m = sources[j], sources[last - j]
                all_u[j], all_v[j], both[j] = state[0, n], state[1, n], state[0, n] + state[1, n]
                from_below = fall * from_below + (1 + facilitation * state[3, n]) * state[2, n]
                from_above = fall * from_above + (1 + facilitation * state[3, m]) * state[2, m]
                below[j], above[last - j] = from_below, from_above
            for k in range(state.shape[1] // WIDTH):
                j = margin + k * WIDTH
                g_up = view(above, j)[0] - beyond * view(above, j + margin)[0]
                g_down = view(below, j)[0] - beyond * view(below, j - margin)[0]
                to_u = 0.7 * _weighted(all_u, j, recurrent) - inhibition * g_up + 0.6 * drive[k]
                to_v = 0.7 * _weighted(all_v, j, recurrent) - inhibition * g_down + 0.6 * drive[k]
                to_i = 2.0 * _weighted(both, j, onto_inhibition) + 0.2 * drive[k]
                f[k] += STEP_S / _FACILITATION_S * i[k] * (1.0 - f[k]) - STEP_S / decay_s * f[k]
                u[k] += STEP_S / _EXCITATION_S * (_rate(to_u, 0.5, 0.1) - u[k])
                v[k] += STEP_S / _EXCITATION_S * (_rate(to_v, 0.5, 0.1) - v[k])
                i[k] += STEP_S / _INHIBITION_S * (_rate(to_i, 0.3, 0.2) - i[k])
                sum_u[k] += u[k]
                sum_v[k] += v[k]


@inline
def _weighted(rates: Floats, centre: int, weights: Floats) -> Lanes:
    """Apply symmetric weights to the rates about each of the units from ``centre`` on."""
    reach = len(weights) // 2
    total: Lanes = weights[reach] * view(rates, centre)[0]
    for n in range(1, reach + 1):
        total += weights[reach + n] * (view(rates, centre - n)[0] + view(rates, centre + n)[0])
    return total


@inline
def _rate(drive: Lanes, threshold: float, width: float) -> Lanes:
    """Apply a logistic function that is moved and scaled to run from 0 with no drive to 1."""
    at_zero = 1 / (1 + math.exp(threshold / width))
    logistic = fill(1.0) / (1.0 + exp2((threshold - drive) * (1 / (width * math.log(2)))))
    return (logistic - at_zero) * (1 / (1 - at_zero))


@inline
def _is_at_rest(state: Floats, count: int) -> bool:
    greatest = 0.0
    for n in range(count):
        greatest = max(greatest, abs(state[0, n]), abs(state[1, n]), abs(state[2, n]))
    return greatest < _AT_REST

"""From a signal to the moment of decision, and from that to a press, compiled.

Arrays along the steps hold all the trials end to end, and trial n begins at ``starts[n]``.
"""

import math
from typing import NamedTuple

from numpy.polynomial.hermite_e import hermegauss

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.simd import WIDTH, exp2, inline, kernel, maximum, total, view, where_less

NODES, _WEIGHTS = hermegauss(WIDTH)  # of the threshold's shift on a trial, in SDs
WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_MOST_POWER = 450.0
_WIDEST = 6.0  # SDs of the log delay, beyond which its density is taken as 0


class Hazard(NamedTuple):
    """Each trial's terms of the hazard. ``guess`` is a probability for each step."""

    threshold: Floats
    softness: Floats
    spread: Floats
    urgency: Floats
    patience: Floats
    guess: Floats
    lapse: Floats


@kernel
def decide(
    signal: Floats,
    starts: Ints,
    late: float,
    h: Hazard,
    nodes: Floats,
    weights: Floats,
    out: Floats,
) -> None:
    """Give the probability that each step is the first at which its trial's listener decides.

    ``out`` is padded to whole vectors. On the way, it holds the odds against deciding.
    """
    for n in range(len(starts) - 1):
        course, odds = signal[starts[n] : starts[n + 1]], out[starts[n] : starts[n + 1]]
        threshold, urgency, patience = h.threshold[n], h.urgency[n], h.patience[n]
        sharpness, share = 1 / (h.softness[n] * math.log(2)), 1 / len(course)
        for t in range(len(course)):
            position = t * share - late
            drive = course[t] + urgency * position + patience * min(position, 0.0)
            odds[t] = (threshold - drive) * sharpness
    for k in range(len(out) // WIDTH):  # a signal that is NaN decides nothing
        power = view(out)[k]
        view(out)[k] = exp2(
            maximum(where_less(power, _MOST_POWER, power, _MOST_POWER), -_MOST_POWER)
        )
    for n in range(len(starts) - 1):
        shifts = exp2(view(nodes)[0] * (h.spread[n] / (h.softness[n] * math.log(2))))
        guess, lapsing, waiting = h.guess[n], h.lapse[n], view(weights)[0] * (1 - h.lapse[n])
        for t in range(starts[n], starts[n + 1]):
            deciding = waiting * (guess + (1 - guess) / (1.0 + shifts * out[t]))
            out[t] = total(deciding) + lapsing * guess
            waiting, lapsing = waiting - deciding, lapsing * (1 - guess)
            waiting = where_less(waiting, 1e-60, 0.0, waiting)  # subnormal numbers are slow


@kernel
def delayed(
    decisions: Floats,
    onsets_s: Floats,
    starts: Ints,
    median_s: Floats,
    spread: Floats,
    times_s: Floats,
    is_density: Flags,
    out: Floats,
) -> None:
    """Give the density of a press at each trial's time, or the probability of one before it."""
    for n in range(len(out)):
        widest, summed = math.exp(_WIDEST * spread[n]), 0.0
        shortest_s, longest_s = median_s[n] / widest, median_s[n] * widest
        for t in range(starts[n], starts[n + 1]):
            delay_s = times_s[n] - onsets_s[t]
            if not delay_s > shortest_s:
                break
            if delay_s < longest_s:
                summed += decisions[t] * _log_normal(delay_s, median_s[n], spread[n], is_density[n])
            elif not is_density[n]:
                summed += decisions[t]
        out[n] = summed


@inline
def _log_normal(x: float, median: float, spread: float, is_density: bool) -> float:
    z = math.log(x / median) / spread
    if is_density:
        return math.exp(-z * z / 2) / (x * spread * math.sqrt(2 * math.pi))
    return math.erfc(-z / math.sqrt(2)) / 2

"""The belief recursion: weigh, branch, forget, prune. It knows nothing of families.

Each hypothesis lives in a *slot*. Slots fill in order of birth; once ``memory`` are in use, a
newborn takes the slot of the oldest, which is forgotten. Beliefs are held both plainly and as
base-2 logarithms. The logarithms are the state, so a belief never underflows.
"""

import math

from forehear.core.arrays import Floats, Ints
from forehear.core.simd import (
    WIDTH,
    View,
    exp2,
    fill,
    inline,
    kernel,
    largest,
    log2,
    maximum,
    total,
    view,
    where_less,
)

# The logarithm of a zero belief: finite, so that 0 * log 0 is 0. Adding to it changes nothing.
NEVER = -1e200
_POSSIBLE = NEVER / 2

# Rows of the `hypotheses` array, which has a column per slot.
BELIEF, LOG_BELIEF, BIRTH, _WEIGHT = range(4)
HYPOTHESIS_ROWS = 4

# Columns of the `plan` array, which has a row per step.
HELD, LANES_IN_USE, NEWBORN, _OLDEST = range(4)
PLAN_COLUMNS = 4
SILENT = -1

# Columns of the `joint` output, which has a row per step.
SURPRISAL, CHANGE, JENSEN_SHANNON, KULLBACK_LEIBLER, CONTEXT = range(5)
JOINT_COLUMNS = 5


@kernel
def schedule(x: Floats, births: int, memory: int, plan: Ints) -> int:
    """Say which slots each step of ``x`` uses, and return the births so far after the last.

    This does not depend on the beliefs, which lets families run a block of steps ahead.
    """
    for t in range(len(x)):
        silent = True
        for value in x[t]:
            silent &= math.isnan(value)
        plan[t, HELD] = min(births, memory)
        plan[t, LANES_IN_USE] = (plan[t, HELD] + WIDTH - 1) // WIDTH
        plan[t, NEWBORN] = SILENT if silent else births % memory
        # The slot that is oldest after a step that forgets; -1 while there is still room.
        plan[t, _OLDEST] = (births + 1) % memory if births >= memory else -1
        births += not silent
    return births


@kernel
def recur(
    plan: Ints,
    log_density: Floats,
    location: Floats,
    hazard: Floats,
    max_hypotheses: int,
    hypotheses: Floats,
    steps_heard: int,
    change: float,
    surprisal: Floats,
    predicted: Floats,
    joint: Floats,
) -> tuple[int, float]:
    """Run the beliefs through a block, and return ``steps_heard`` and ``change`` brought up to date.

    ``log_density`` and ``location`` are (feature, step, slot), ``change`` is the change probability,
    and ``max_hypotheses`` is 0 for no pruning. The last three arguments receive the outputs.
    """
    features = len(log_density)
    for t in range(len(plan)):
        used, newborn, oldest = plan[t, LANES_IN_USE], plan[t, NEWBORN], plan[t, _OLDEST]
        for f in range(features):
            predicted[t, f] = _average(hypotheses, view(location[f], t), used)
        if newborn == SILENT:
            joint[t, SURPRISAL] = math.nan
            joint[t, JENSEN_SHANNON] = joint[t, KULLBACK_LEIBLER] = 0.0
        else:
            product = view(log_density[0], t)
            if features > 1:
                for f in range(features):
                    factor = view(log_density[f], t)
                    shift, mass = _weigh(hypotheses, factor, used)
                    surprisal[t, f] = -(shift + math.log2(mass))
                    if f > 0:
                        for i in range(used):
                            product[i] += factor[i]
            shift, mass = _weigh(hypotheses, product, used)
            joint[t, SURPRISAL] = -(shift + math.log2(mass))
            joint[t, JENSEN_SHANNON], joint[t, KULLBACK_LEIBLER] = _believe(
                hypotheses, product, used, shift, mass, 1.0 - hazard[t]
            )
            steps_heard += 1
            if oldest >= 0:
                _forget(hypotheses, newborn, oldest)
            _branch(hypotheses, newborn, hazard[t], steps_heard)
            used = max(used, newborn // WIDTH + 1)
            if max_hypotheses:
                _prune(hypotheses, used, newborn, max_hypotheses)
            unchanged = hypotheses[BELIEF, max(oldest, 0)]
            change = max(1.0 - unchanged, change if oldest >= 0 else 0.0)
        if features == 1:
            surprisal[t, 0] = joint[t, SURPRISAL]
        joint[t, CHANGE] = change
        joint[t, CONTEXT] = steps_heard - _average(hypotheses, view(hypotheses, BIRTH), used)
    return steps_heard, change


@inline
def _average(hypotheses: Floats, values: View, used: int) -> float:
    belief, mean = view(hypotheses, BELIEF), fill(0.0)
    for i in range(used):
        mean += belief[i] * values[i]
    return total(mean)


@inline
def _weigh(hypotheses: Floats, log_density: View, used: int) -> tuple[float, float]:
    """Set the weights to belief * density / 2^shift, and return the shift and their sum."""
    log_belief, weight = view(hypotheses, LOG_BELIEF), view(hypotheses, _WEIGHT)
    shift = 0.0
    while True:  # a second pass is needed only when the first overflows or underflows
        peaks, masses = fill(NEVER), fill(0.0)
        for i in range(used):
            log_weight = log_belief[i] + log_density[i] - shift
            peaks = maximum(peaks, log_weight)
            weight[i] = exp2(log_weight)
            masses += weight[i]
        peak = largest(peaks)
        if shift != 0.0 or not abs(peak) > 40.0:
            return shift, total(masses)
        shift = peak


@inline
def _believe(
    hypotheses: Floats, log_density: View, used: int, shift: float, mass: float, survival: float
) -> tuple[float, float]:
    """Turn weights into beliefs that sum to ``survival``. Return both forms of belief change."""
    belief, log_belief = view(hypotheses, BELIEF), view(hypotheses, LOG_BELIEF)
    weight = view(hypotheses, _WEIGHT)
    per_mass, log_mass, log_survival = 1.0 / mass, math.log2(mass), _log2(survival)
    # Jensen-Shannon is the entropy of the mean of u and v, less the mean of their entropies.
    mixed, apart, kullback_leibler = fill(0.0), fill(0.0), fill(0.0)
    for i in range(used):
        z = 0.5 * belief[i] + (weight[i] * (0.5 * per_mass) + 1e-305)
        mixed += z * log2(z)
    for i in range(used):
        u, log_u = belief[i], log_belief[i]
        v, log_v = weight[i] * per_mass, log_u + log_density[i] - shift - log_mass
        apart = apart + u * log_u + v * log_v
        kullback_leibler += u * (log_u - log_v)
        belief[i], log_belief[i] = v * survival, log_v + log_survival
    return max(total(0.5 * apart - mixed), 0.0), max(total(kullback_leibler), 0.0)


@inline
def _forget(hypotheses: Floats, slot: int, heir: int) -> None:
    a, b = hypotheses[LOG_BELIEF, slot], hypotheses[LOG_BELIEF, heir]
    hypotheses[LOG_BELIEF, heir] = max(a, b) + math.log2(1.0 + 2.0 ** -abs(a - b))
    hypotheses[BELIEF, heir] += hypotheses[BELIEF, slot]


@inline
def _branch(hypotheses: Floats, slot: int, hazard: float, steps_heard: int) -> None:
    hypotheses[BELIEF, slot] = hazard
    hypotheses[LOG_BELIEF, slot] = _log2(hazard)
    hypotheses[BIRTH, slot] = steps_heard


@inline
def _prune(hypotheses: Floats, used: int, newborn: int, max_hypotheses: int) -> None:
    """If too many beliefs are positive, zero the least but the newborn's: the oldest on a tie."""
    belief, log_belief = view(hypotheses, BELIEF), view(hypotheses, LOG_BELIEF)
    spared, hypotheses[LOG_BELIEF, newborn] = hypotheses[LOG_BELIEF, newborn], NEVER
    alive, doubt = fill(0.0), fill(NEVER)
    for i in range(used):
        alive += where_less(_POSSIBLE, log_belief[i], 1.0, 0.0)
        doubt = maximum(doubt, where_less(_POSSIBLE, log_belief[i], 0.0 - log_belief[i], NEVER))
    least, victim = -largest(doubt), -1
    if total(alive) + (spared > _POSSIBLE) > max_hypotheses:
        for slot in range(used * WIDTH):
            if hypotheses[LOG_BELIEF, slot] == least and (
                victim < 0 or hypotheses[BIRTH, slot] < hypotheses[BIRTH, victim]
            ):
                victim = slot
    hypotheses[LOG_BELIEF, newborn] = spared
    if victim >= 0:
        rest = 1.0 - hypotheses[BELIEF, victim]
        hypotheses[BELIEF, victim], hypotheses[LOG_BELIEF, victim] = 0.0, NEVER
        per_rest, log_rest = 1.0 / rest, math.log2(rest)
        for i in range(used):
            belief[i] *= per_rest
            log_belief[i] -= log_rest


@inline
def _log2(probability: float) -> float:
    return math.log2(probability) if probability > 0 else NEVER

"""The belief recursion: weigh, branch, forget, prune. It knows nothing of families.

Each hypothesis lives in a *slot*. Slots fill in order of birth; once ``memory`` are in use, a
new hypothesis takes the slot of the oldest, which is forgotten. Beliefs are held both plainly and
as base-2 logarithms. The logarithms are the state, so a belief never underflows.

Within a block the beliefs are left unnormalised, as weights that sum to ``mass``. Branching and
pruning then touch one slot each, and not all of them.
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
POSSIBLE = NEVER / 2

# Rows of the `hypotheses` array, which has a column per slot.
BELIEF, LOG_BELIEF, BIRTH, _POSTERIOR, _LOG_POSTERIOR = range(5)
HYPOTHESIS_ROWS = 5

# Columns of the `plan` array, which has a row per step.
HELD, LANES_IN_USE, NEW_SLOT, _OLDEST = range(4)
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
        plan[t, NEW_SLOT] = SILENT if silent else births % memory
        # The slot that is oldest after a step that forgets; -1 while there is still room.
        plan[t, _OLDEST] = (births + 1) % memory if births >= memory else -1
        births += not silent
    return births


@kernel
def recur(
    plan: Ints,
    log_density: Floats,
    location: Floats,
    log_evidence: Floats,
    hazard: Floats,
    max_hypotheses: int,
    hypotheses: Floats,
    steps_heard: int,
    change: float,
    surprisal: Floats,
    predicted: Floats,
    joint: Floats,
) -> tuple[int, float]:
    """Run the beliefs through a block, and return the new ``steps_heard`` and ``change``.

    ``log_density`` and ``location`` are (feature, step, slot), and ``log_evidence`` (step, slot)
    is what moves the beliefs; if it is empty, the product of the densities does. ``change`` is the
    change probability, and ``max_hypotheses`` is 0 for no pruning. The last three receive outputs.
    """
    features, mass, log_mass = len(log_density), 1.0, 0.0
    for t in range(len(plan)):
        used, new_slot, oldest = plan[t, LANES_IN_USE], plan[t, NEW_SLOT], plan[t, _OLDEST]
        for f in range(features):
            predicted[t, f] = _weighted_sum(hypotheses, view(location[f], t), used) / mass
        joint[t, SURPRISAL] = math.nan
        joint[t, JENSEN_SHANNON] = joint[t, KULLBACK_LEIBLER] = 0.0
        if new_slot != SILENT:
            product = view(log_density[0], t)
            if features > 1:
                surprisal[t, 0] = _weigh(hypotheses, product, used, log_mass)[0]
            for f in range(1, features):
                factor = view(log_density[f], t)
                surprisal[t, f] = _weigh(hypotheses, factor, used, log_mass)[0]
                for i in range(used):
                    product[i] += factor[i]
            if len(log_evidence):
                joint[t, SURPRISAL] = _weigh(hypotheses, product, used, log_mass)[0]
                product = view(log_evidence, t)
            bits, new_mass, log_mass = _weigh(hypotheses, product, used, log_mass)
            if not len(log_evidence):
                joint[t, SURPRISAL] = bits
            divergences = _believe(hypotheses, product, used, bits, mass, new_mass, log_mass)
            if plan[t, HELD] > 1:  # a lone belief cannot move, even by a rounding error
                joint[t, JENSEN_SHANNON], joint[t, KULLBACK_LEIBLER] = divergences
            if oldest >= 0:
                _forget(hypotheses, new_slot, oldest)
            steps_heard += 1
            hypotheses[BIRTH, new_slot] = steps_heard
            mass, log_mass = _branch(hypotheses, new_slot, hazard[t], new_mass, log_mass)
            used = max(used, new_slot // WIDTH + 1)
            if max_hypotheses:
                mass -= _prune(hypotheses, used, new_slot, max_hypotheses)
                log_mass = math.log2(mass)
            unchanged = hypotheses[BELIEF, max(oldest, 0)] / mass
            change = max(1.0 - unchanged, change if oldest >= 0 else 0.0)
        if features == 1:
            surprisal[t, 0] = joint[t, SURPRISAL]
        joint[t, CHANGE] = change
        birth = _weighted_sum(hypotheses, view(hypotheses, BIRTH), used) / mass
        joint[t, CONTEXT] = max(steps_heard - birth, 0.0)
    _normalise(hypotheses, mass, log_mass)
    return steps_heard, change


@inline
def _weighted_sum(hypotheses: Floats, values: View, used: int) -> float:
    weight, sums = view(hypotheses, BELIEF), fill(0.0)
    for i in range(used):
        sums += weight[i] * values[i]
    return total(sums)


@inline
def _weigh(
    hypotheses: Floats, log_density: View, used: int, log_mass: float
) -> tuple[float, float, float]:
    """Weigh beliefs by densities. Return the surprisal, the new weights' sum, and its logarithm."""
    log_weight = view(hypotheses, LOG_BELIEF)
    posterior, log_posterior = view(hypotheses, _POSTERIOR), view(hypotheses, _LOG_POSTERIOR)
    for i in range(used):
        power = log_weight[i] + log_density[i] - log_mass
        log_posterior[i], posterior[i] = power, exp2(where_less(power, 100.0, power, 100.0))
    mass, shift = _sum(posterior, used), 0.0
    if not 1e-12 < mass < 1e12:  # rare: too far from 1 to trust, so shift by the largest
        peaks = fill(NEVER)
        for i in range(used):
            peaks = maximum(peaks, log_posterior[i])
        shift = largest(peaks)
        for i in range(used):
            log_posterior[i] -= shift
            posterior[i] = exp2(log_posterior[i])
        mass = _sum(posterior, used)
    log_mass = math.log2(mass)
    return -(shift + log_mass), mass, log_mass


@inline
def _sum(values: View, used: int) -> float:
    sums = fill(0.0)
    for i in range(used):
        sums += values[i]
    return total(sums)


@inline
def _believe(
    hypotheses: Floats,
    log_density: View,
    used: int,
    surprisal: float,
    old_mass: float,
    mass: float,
    log_mass: float,
) -> tuple[float, float]:
    """Adopt the weights that `_weigh` left, and return both forms of belief change.

    With beliefs u before, v after and z their mean: log u - log v = -surprisal - log density,
    which gives KL(u || v), and Jensen-Shannon is KL / 2 + sum of z (log v - log z).
    """
    weight, log_weight = view(hypotheses, BELIEF), view(hypotheses, LOG_BELIEF)
    posterior, log_posterior = view(hypotheses, _POSTERIOR), view(hypotheses, _LOG_POSTERIOR)
    kullback_leibler = -surprisal - _weighted_sum(hypotheses, log_density, used) / old_mass
    half_u, half_v = 0.5 / old_mass, 0.5 / mass
    for i in range(used):
        z = weight[i] * half_u + (posterior[i] * half_v + 1e-305)
        weight[i], log_weight[i] = posterior[i], log_posterior[i]
        posterior[i] = z * (log_posterior[i] - log2(z))
    jensen_shannon = 0.5 * kullback_leibler + _sum(posterior, used) - log_mass
    return min(max(jensen_shannon, 0.0), 1.0), max(kullback_leibler, 0.0)


@inline
def _forget(hypotheses: Floats, slot: int, heir: int) -> None:
    hypotheses[BELIEF, heir] += hypotheses[BELIEF, slot]
    if hypotheses[BELIEF, heir] > 1e-200:
        hypotheses[LOG_BELIEF, heir] = math.log2(hypotheses[BELIEF, heir])
    else:
        a, b = hypotheses[LOG_BELIEF, slot], hypotheses[LOG_BELIEF, heir]
        hypotheses[LOG_BELIEF, heir] = max(a, b) + math.log2(1.0 + 2.0 ** -abs(a - b))


@inline
def _branch(
    hypotheses: Floats, slot: int, hazard: float, mass: float, log_mass: float
) -> tuple[float, float]:
    """Give the new hypothesis the share ``hazard`` of a larger mass. Return that and its log."""
    if hazard < 1:
        mass, log_mass = mass / (1.0 - hazard), log_mass - math.log2(1.0 - hazard)
    else:
        hypotheses[BELIEF, :], hypotheses[LOG_BELIEF, :] = 0.0, NEVER
    hypotheses[BELIEF, slot] = hazard * mass
    hypotheses[LOG_BELIEF, slot] = math.log2(hazard) + log_mass if hazard > 0 else NEVER
    return mass, log_mass


@inline
def _prune(hypotheses: Floats, used: int, new_slot: int, max_hypotheses: int) -> float:
    """If too many weights are positive, zero the least but for the newest, and return it."""
    log_weight = view(hypotheses, LOG_BELIEF)
    spared, hypotheses[LOG_BELIEF, new_slot] = hypotheses[LOG_BELIEF, new_slot], NEVER
    alive, doubt = fill(0.0), fill(NEVER)
    for i in range(used):
        alive += where_less(POSSIBLE, log_weight[i], 1.0, 0.0)
        doubt = maximum(doubt, where_less(POSSIBLE, log_weight[i], 0.0 - log_weight[i], NEVER))
    least, victim = -largest(doubt), -1
    if total(alive) + (spared > POSSIBLE) > max_hypotheses:
        for slot in range(used * WIDTH):
            if hypotheses[LOG_BELIEF, slot] == least and (
                victim < 0 or hypotheses[BIRTH, slot] < hypotheses[BIRTH, victim]
            ):
                victim = slot  # the oldest, on a tie
    hypotheses[LOG_BELIEF, new_slot] = spared
    if victim < 0:
        return 0.0
    lost: float = hypotheses[BELIEF, victim]
    hypotheses[BELIEF, victim], hypotheses[LOG_BELIEF, victim] = 0.0, NEVER
    return lost


@inline
def _normalise(hypotheses: Floats, mass: float, log_mass: float) -> None:
    weight, log_weight = view(hypotheses, BELIEF), view(hypotheses, LOG_BELIEF)
    for i in range(hypotheses.shape[1] // WIDTH):
        weight[i] /= mass
        log_weight[i] -= log_mass

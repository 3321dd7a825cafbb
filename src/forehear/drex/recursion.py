"""The belief recursion: weigh, branch, forget, prune. It knows nothing of families.

Each hypothesis lives in a *slot*. Slots fill in order of birth; once ``memory`` are in use, a
new hypothesis takes the slot of the oldest, which is forgotten. Beliefs are held both plainly and
as base-2 logarithms. The logarithms are the state, so a belief never underflows.

Within a block the beliefs are left unnormalised, as weights that sum to ``mass``. Branching and
pruning then touch one slot each, and not all of them.
"""

import math

import numpy as np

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
HELD, LANES_IN_USE, NEW_SLOT, OLDEST, ROW, TALLY = range(6)
PLAN_COLUMNS = 6
SILENT = -1  # as the new slot: nothing is heard, and so no hypothesis is born
BREAK = -1  # as the row of the input: no step of it, but a fresh start between two groups

# Rows of the `outputs`, which have a column per step. After these come each feature's surprisal,
# and then each feature's predicted value.
SURPRISAL, CHANGE, JENSEN_SHANNON, KULLBACK_LEIBLER, CONTEXT = range(5)
JOINT_OUTPUTS = 5


@kernel
def schedule(
    x: Floats, rows: Ints, births: int, memory: int, room: int, plan: Ints
) -> tuple[int, int]:
    """Say which slots each of these ``rows`` of ``x`` uses, until the births reach ``room``.

    Return how many were planned, and the births after them. This does not depend on the beliefs,
    which lets families run a block of steps ahead.
    """
    slot = births % memory
    for t, row in enumerate(rows):
        if births == room:
            return t, births
        if row == BREAK:
            births = slot = 0
        silent = row != BREAK
        for f in range(x.shape[1] if silent else 0):
            silent &= math.isnan(x[row, f])
        plan[t, ROW], plan[t, TALLY], plan[t, HELD] = row, -1, min(births, memory)
        plan[t, LANES_IN_USE] = (plan[t, HELD] + WIDTH - 1) // WIDTH
        plan[t, NEW_SLOT] = SILENT if silent else slot
        following = slot + 1 if slot + 1 < memory else 0
        # The slot that is oldest after a step that forgets; -1 while there is still room.
        plan[t, OLDEST] = following if births >= memory else -1
        if not silent:
            births, slot = births + 1, following
    return len(rows), births


def silent_plan(held: int) -> Ints:
    """Plan one step in which nothing is heard by the hypotheses that are ``held``."""
    plan = np.empty((1, PLAN_COLUMNS), dtype=np.int64)
    schedule(np.full((1, 1), np.nan), np.arange(1), held, held + 1, -1, plan)
    return plan


@inline
def recur(
    plan: Ints,
    log_density: Floats,
    location: Floats,
    log_evidence: Floats,
    hazards: Floats,
    max_hypotheses: int,
    longest: int,
    hypotheses: Floats,
    steps_heard: int,
    change: float,
    before: Floats,
    after: Floats,
    outputs: Floats,
) -> tuple[int, float]:
    """Run the beliefs through a block, and return the new ``steps_heard`` and ``change``.

    ``log_density`` and ``location`` are (feature, step, slot), and ``log_evidence`` (step, slot)
    is what moves the beliefs; if it is empty, the product of the densities does. ``change`` is the
    change probability, and ``max_hypotheses`` is 0 for no pruning.

    Unless it is empty, ``before`` (step, slot) receives the beliefs before each step. Those after
    a step are tallied by the context's length, up to the ``longest``, in the plan's row of
    ``after``.
    """
    features, mass, log_mass = len(log_density), 1.0, 0.0
    surprisal, predicted = outputs[JOINT_OUTPUTS:], outputs[JOINT_OUTPUTS + features :]
    hazard = log_hazard = log_stay = math.nan
    for t in range(len(plan)):
        used, new_slot, oldest = plan[t, LANES_IN_USE], plan[t, NEW_SLOT], plan[t, OLDEST]
        row = plan[t, ROW]
        if len(before):
            for i in range(hypotheses.shape[1] // WIDTH):
                view(before, t)[i] = view(hypotheses, BELIEF)[i] * (1.0 / mass)
        if row == BREAK:
            hypotheses[BELIEF, :], hypotheses[LOG_BELIEF, :] = 0.0, NEVER
            hypotheses[BELIEF, 0], hypotheses[LOG_BELIEF, 0], hypotheses[BIRTH, 0] = 1.0, 0.0, 0.0
            mass, log_mass, steps_heard, change = 1.0, 0.0, 0, 0.0
            continue
        for f in range(features):
            predicted[f, row] = _weighted_sum(hypotheses, view(location[f], t), used) / mass
        outputs[SURPRISAL, row] = math.nan
        outputs[JENSEN_SHANNON, row] = outputs[KULLBACK_LEIBLER, row] = 0.0
        if new_slot != SILENT:
            product = view(log_density[0], t)
            if features > 1:
                surprisal[0, row] = _weigh(hypotheses, product, used, log_mass)[0]
            for f in range(1, features):
                factor = view(log_density[f], t)
                surprisal[f, row] = _weigh(hypotheses, factor, used, log_mass)[0]
                for i in range(used):
                    product[i] += factor[i]
            if len(log_evidence):
                outputs[SURPRISAL, row] = _weigh(hypotheses, product, used, log_mass)[0]
                product = view(log_evidence, t)
            bits, new_mass, log_mass = _weigh(hypotheses, product, used, log_mass)
            if not len(log_evidence):
                outputs[SURPRISAL, row] = bits
            divergences = _believe(hypotheses, product, used, bits, mass, new_mass, log_mass)
            if plan[t, HELD] > 1:  # a lone belief cannot move, even by a rounding error
                outputs[JENSEN_SHANNON, row], outputs[KULLBACK_LEIBLER, row] = divergences
            if oldest >= 0:
                _forget(hypotheses, new_slot, oldest)
            steps_heard += 1
            hypotheses[BIRTH, new_slot] = steps_heard
            if hazard != hazards[min(row, len(hazards) - 1)]:
                hazard = hazards[min(row, len(hazards) - 1)]
                log_hazard, log_stay = math.log2(hazard), math.log2(1.0 - hazard)
            mass, log_mass = _branch(
                hypotheses, new_slot, hazard, log_hazard, log_stay, new_mass, log_mass
            )
            used = max(used, new_slot // WIDTH + 1)
            if max_hypotheses:
                mass -= _prune(hypotheses, used, new_slot, max_hypotheses)
                log_mass = math.log2(mass)
            unchanged = hypotheses[BELIEF, max(oldest, 0)] / mass
            change = max(1.0 - unchanged, change if oldest >= 0 else 0.0)
        if features == 1:
            surprisal[0, row] = outputs[SURPRISAL, row]
        outputs[CHANGE, row] = change
        birth = _weighted_sum(hypotheses, view(hypotheses, BIRTH), used) / mass
        outputs[CONTEXT, row] = max(steps_heard - birth, 0.0)
        if plan[t, TALLY] >= 0:
            held = max(plan[t, HELD], new_slot + 1)
            tally(hypotheses, held, steps_heard, mass, after[plan[t, TALLY], :longest])
    _normalise(hypotheses, mass, log_mass)
    return steps_heard, change


@kernel
def tally(hypotheses: Floats, held: int, steps_heard: int, mass: float, beliefs: Floats) -> None:
    """Add each belief to that in its context's length. The last length stands for longer ones."""
    for slot in range(held):
        length = min(steps_heard - int(hypotheses[BIRTH, slot]), len(beliefs) - 1)
        beliefs[length] += hypotheses[BELIEF, slot] / mass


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
    sums = fill(0.0)
    for i in range(used):
        power = log_weight[i] + log_density[i] - log_mass
        log_posterior[i], posterior[i] = power, exp2(where_less(power, 100.0, power, 100.0))
        sums += posterior[i]
    mass, shift = total(sums), 0.0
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
    half_u, half_v, log_densities, gaps = 0.5 / old_mass, 0.5 / mass, fill(0.0), fill(0.0)
    for i in range(used):
        z = weight[i] * half_u + (posterior[i] * half_v + 1e-305)
        log_densities += weight[i] * log_density[i]
        weight[i], log_weight[i] = posterior[i], log_posterior[i]
        gaps += z * (log_posterior[i] - log2(z))
    kullback_leibler = -surprisal - total(log_densities) / old_mass
    jensen_shannon = 0.5 * kullback_leibler + total(gaps) - log_mass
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
    hypotheses: Floats,
    slot: int,
    hazard: float,
    log_hazard: float,
    log_stay: float,
    mass: float,
    log_mass: float,
) -> tuple[float, float]:
    """Give the new hypothesis the share ``hazard`` of a larger mass. Return that and its log."""
    if hazard < 1:
        mass, log_mass = mass / (1.0 - hazard), log_mass - log_stay
    else:
        hypotheses[BELIEF, :], hypotheses[LOG_BELIEF, :] = 0.0, NEVER
    hypotheses[BELIEF, slot] = hazard * mass
    hypotheses[LOG_BELIEF, slot] = log_hazard + log_mass if hazard > 0 else NEVER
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

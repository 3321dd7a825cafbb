"""The memory listener's step, compiled. docs/models/memory.md has the equations.

Each *place* holds a remembered value. The first places are the latest tones, with lag L at index
L - 1, and the rest are the tones of stored patterns. Vectors run along the places.
"""

import math
from typing import NamedTuple

from forehear.core.arrays import Flags, Floats, Ints
from forehear.core.simd import (
    WIDTH,
    Lanes,
    exp2,
    fill,
    inline,
    kernel,
    maximum,
    total,
    view,
    where_less,
)

REACH = 7  # of the timing blur, in tones to either side
USUAL_INTERVAL_S = 0.05  # at which the noise is stated; also assumed until two tones are heard
_BLUR_SPAN_S = 0.5  # at which the blur is stated
_LONGEST_INTERVAL = 4.0  # times the mean; anything longer is a pause, and not a slower tempo
_OUTLIERS = 1e-6  # the share of the background that is broad, so that no value is impossible
_HALF_LOG2_E = 0.5 / math.log(2)
_LEAST_POWER = -200.0  # products of smaller numbers would be subnormal, and slow
_EXACT = 1e3  # a sharpness at which only equal labels match

# The numbers in `State.scalars`.
RANDOM, NEVER_REGULAR, HEARD, LAST_ONSET_S, INTERVAL_S, INTERVALS, TABULATED_S = range(7)


class Constants(NamedTuple):
    """The listener's settings. ``units`` and ``is_label`` have a value for each feature."""

    noise: float
    strength: float
    decay_s: float
    overwrite: float
    overwrite_width: float
    blur: float
    hazard: float
    leave: float
    learn: float
    retain: float
    longest_period: int
    units: Floats
    is_label: Flags


class Background(NamedTuple):
    """Each feature's pool: ``values`` and ``weights`` (feature, point), and what follows from them.

    A pool that was binned has a ``spacing``, below which its kernels do not narrow.
    """

    values: Floats
    weights: Floats
    spacing: Floats
    mean: Floats
    sd: Floats


class Tables(NamedTuple):
    """What depends on the tempo: each feature's ``sigma``, the ``blur`` (distance, lag), and the
    prior over ``lags``, which is also ``usual_lags`` plus what was learned."""

    lag_numbers: Floats
    sigma: Floats
    blur: Floats
    usual_lags: Floats
    lags: Floats


class Patterns(NamedTuple):
    """The store. Pattern e has the places from ``starts[e]``, counted after those of the lags.

    Each place has the ``strength`` of its pattern, the rate of ``entry`` into it, and a ``belief``.
    """

    starts: Ints
    strength: Floats
    entry: Floats
    belief: Floats


class State(NamedTuple):
    """``values`` and whether they are ``known`` are (feature, place). ``traces``, ``belief`` and
    ``lag_counts`` have a value for each lag. ``weights`` says how much of the latest prediction
    lay on each place."""

    scalars: Floats
    values: Floats
    known: Floats
    traces: Floats
    belief: Floats
    lag_counts: Floats
    weights: Floats


class Work(NamedTuple):
    """Room for one step. ``evidence`` and ``spread`` have a margin of `WIDTH` zeros at each end."""

    density: Floats
    scale: Floats
    sharpness: Floats
    ratios: Floats
    held: Floats
    evidence: Floats
    spread: Floats
    by_label: Floats


class Outputs(NamedTuple):
    """What the listener made of each step. `forehear.MemoryListener` describes them."""

    surprisal: Floats
    predicted: Floats
    joint_surprisal: Floats
    regular_probability: Floats
    ended_probability: Floats
    period: Floats


@kernel
def hear(
    x: Floats,
    onsets_s: Floats,
    ends_trial: Flags,
    c: Constants,
    pool: Background,
    tables: Tables,
    store: Patterns,
    state: State,
    work: Work,
    out: Outputs,
) -> None:
    """Hear ``x`` (time, feature). If ``out.surprisal`` is empty, give only the probabilities."""
    s, is_full = state.scalars, len(out.surprisal) > 0
    for t in range(len(x)):
        gap_s = onsets_s[t] - s[LAST_ONSET_S] if s[HEARD] else 0.0
        _keep_time(gap_s, c, tables, state)
        _match_background(x[t], c, pool, tables, work)
        _compare(x[t], math.exp(-gap_s / c.decay_s), c, state, work)
        entered, regular = _weigh_lags(c, tables, state, work, is_full)
        recalled, stored = _weigh_patterns(x[t], c, store, state, work)
        staying = 1 - entered - recalled
        random = s[RANDOM] * staying + c.leave * (1 - s[RANDOM])
        evidence = max(random + regular + stored, 1e-300)
        s[RANDOM], never = random / evidence, s[NEVER_REGULAR] * staying / evidence
        s[NEVER_REGULAR] = never if never > 1e-200 else 0.0
        _scale(state.belief, 1 / evidence)
        _scale(store.belief, 1 / evidence)
        out.regular_probability[t] = (regular + stored) / evidence
        out.ended_probability[t] = max(s[RANDOM] - s[NEVER_REGULAR], 0.0)
        if is_full:
            _report(t, x[t], evidence, c, pool, store, state, work, out)
        _remember(x[t], c, state)
        s[LAST_ONSET_S], s[HEARD] = onsets_s[t], s[HEARD] + 1
        if ends_trial[t]:
            end_trial(c, store, state)


@kernel
def end_trial(c: Constants, store: Patterns, state: State) -> None:
    """Add the final belief to the prior over lags, and begin afresh."""
    s, in_lags = state.scalars, state.belief.sum()
    share = (1 - s[RANDOM]) / in_lags if in_lags > 1e-200 else 0.0  # stored patterns count too
    for n in range(len(state.belief)):
        state.lag_counts[n] = c.retain * state.lag_counts[n] + c.learn * share * state.belief[n]
    state.belief[:], state.traces[:], store.belief[:], s[:] = 0.0, 0.0, 0.0, 0.0
    s[RANDOM] = s[NEVER_REGULAR] = 1.0


@inline
def _keep_time(gap_s: float, c: Constants, tables: Tables, state: State) -> None:
    """Follow the mean of the latest intervals between onsets, and tabulate what depends on it."""
    s = state.scalars
    if gap_s > 0:
        interval_s = min(gap_s, _LONGEST_INTERVAL * s[INTERVAL_S]) if s[INTERVALS] else gap_s
        s[INTERVALS] = min(s[INTERVALS] + 1, c.longest_period)
        s[INTERVAL_S] += (interval_s - s[INTERVAL_S]) / s[INTERVALS]
    mean_s = max(s[INTERVAL_S], 1e-3) if s[INTERVALS] else USUAL_INTERVAL_S
    if abs(mean_s - s[TABULATED_S]) < 1e-9 * mean_s:
        return
    s[TABULATED_S] = mean_s
    for f in range(len(tables.sigma)):
        tables.sigma[f] = c.noise * c.units[f] * math.sqrt(USUAL_INTERVAL_S / mean_s)
    numbers, roots = view(tables.lag_numbers, 0), view(tables.lag_numbers, 1)
    usual, summed = view(tables.usual_lags), 0.0
    for k in range(len(tables.lags) // WIDTH):
        fading = exp2(maximum((1 - numbers[k]) * (2 * _HALF_LOG2_E * mean_s / c.decay_s), -200.0))
        usual[k] = where_less(numbers[k], c.longest_period + 0.5, fading, 0.0)
        summed += total(usual[k])
        if c.blur:
            power = -_HALF_LOG2_E / (c.blur**2 * math.sqrt(mean_s / _BLUR_SPAN_S)) / roots[k]
            mass = fill(1.0)
            for d in range(1, REACH + 1):
                view(tables.blur, d)[k] = exp2(maximum(power * float(d * d), _LEAST_POWER))
                mass = mass + 2.0 * view(tables.blur, d)[k]
            view(tables.blur, 0)[k] = share = 1.0 / mass
            for d in range(1, REACH + 1):
                view(tables.blur, d)[k] = view(tables.blur, d)[k] * share
    counts, in_all = view(state.lag_counts), 1 + state.lag_counts.sum()
    for k in range(len(tables.lags) // WIDTH):
        view(tables.lags)[k] = (usual[k] * (1 / summed) + counts[k]) * (1 / in_all)


@inline
def _match_background(
    x: Floats, c: Constants, pool: Background, tables: Tables, work: Work
) -> None:
    """Find each feature's density if the tone is new, and the shape of a trace's kernel."""
    for f in range(len(x)):
        if math.isnan(x[f]):
            continue
        sigma = tables.sigma[f]
        width, broad = max(sigma, pool.spacing[f]), pool.sd[f] + sigma
        sharpness = _EXACT if c.is_label[f] else _HALF_LOG2_E / (width * width)
        near = fill(0.0)
        for k in range(pool.values.shape[1] // WIDTH):
            near = near + view(pool.weights, f)[k] * _bell(
                view(pool.values, f)[k] - x[f], sharpness
            )
        if c.is_label[f]:
            density, peak = (1 - _OUTLIERS) * total(near) + _OUTLIERS / pool.spacing[f], 1.0
        else:
            outlying = broad / math.pi / (broad * broad + (x[f] - pool.mean[f]) ** 2)
            usual = total(near) / (width * math.sqrt(2 * math.pi))
            density = max((1 - _OUTLIERS) * usual + _OUTLIERS * outlying, 1e-30 / broad)
            peak, sharpness = 1 / (sigma * math.sqrt(2 * math.pi)), _HALF_LOG2_E / (sigma * sigma)
        work.density[f], work.scale[f], work.sharpness[f] = density, peak / density, sharpness


@inline
def _bell(distance: Lanes, sharpness: float) -> Lanes:
    return exp2(maximum(distance * distance * -sharpness, _LEAST_POWER))


@inline
def _likelihood_ratio(x: Floats, k: int, state: State, work: Work) -> Lanes:
    """Compare the tone's density if it repeats each of some places with its density if new."""
    joint = fill(1.0)
    for f in range(len(x)):
        if not math.isnan(x[f]):
            ratio = _bell(view(state.values, f)[k] - x[f], work.sharpness[f]) * work.scale[f]
            view(work.ratios, f)[k] = ratio = where_less(view(state.known, f)[k], 0.5, 1.0, ratio)
            joint = joint * ratio
    return joint


@inline
def _compare(x: Floats, fading: float, c: Constants, state: State, work: Work) -> None:
    """Take each trace's evidence, and then let the tone overwrite the traces that resemble it."""
    for k in range(len(state.belief) // WIDTH):
        view(work.held)[k] = held = view(state.traces)[k] * fading
        view(work.evidence)[k + 1] = held * (_likelihood_ratio(x, k, state, work) - 1.0)
        if c.overwrite:
            power, shared = fill(0.0), fill(0.0)
            for f in range(len(x)):
                if not math.isnan(x[f]):
                    width = c.overwrite_width * c.units[f]
                    sharpness = _EXACT if c.is_label[f] else _HALF_LOG2_E / (width * width)
                    known, distance = view(state.known, f)[k], view(state.values, f)[k] - x[f]
                    power = power - known * distance * distance * sharpness
                    shared = maximum(shared, known)
            held = held * (1.0 - c.overwrite * shared * exp2(maximum(power, _LEAST_POWER)))
        view(state.traces)[k] = where_less(held, 1e-100, 0.0, held)


@inline
def _weigh_lags(
    c: Constants, tables: Tables, state: State, work: Work, is_full: bool
) -> tuple[float, float]:
    """Update the belief in each lag. Give the rate at which they are entered, and their sum."""
    s, entered, summed = state.scalars, fill(0.0), fill(0.0)
    vectors = len(state.belief) // WIDTH
    for k in range(vectors):
        number = view(tables.lag_numbers, 0)[k]
        entry = where_less(number, s[HEARD] + 0.5, c.hazard * view(tables.lags)[k], 0.0)
        expected = (1 - c.leave) * view(state.belief)[k] + s[RANDOM] * entry
        evidence = view(work.evidence)[k + 1]
        if c.blur:
            evidence = evidence * view(tables.blur, 0)[k]
            for d in range(1, REACH + 1):
                sides = view(work.evidence, WIDTH + d)[k] + view(work.evidence, WIDTH - d)[k]
                evidence = evidence + view(tables.blur, d)[k] * sides
        view(state.belief)[k] = belief = expected * maximum(1.0 + evidence, 0.0)
        entered, summed = entered + entry, summed + belief
        for d in range((REACH + 1 if c.blur else 1) * is_full):
            view(work.spread, d)[k + 1] = expected * view(tables.blur, d)[k]
    for k in range(vectors * is_full):
        weight = view(work.spread, 0)[k + 1]
        for d in range(1, REACH + 1 if c.blur else 1):
            weight = (
                weight + view(work.spread[d], WIDTH + d)[k] + view(work.spread[d], WIDTH - d)[k]
            )
        view(state.weights)[k] = weight * view(work.held)[k]
    return total(entered), total(summed)


@inline
def _weigh_patterns(
    x: Floats, c: Constants, store: Patterns, state: State, work: Work
) -> tuple[float, float]:
    """Advance each stored pattern by a place, and update its belief as `_weigh_lags` does."""
    if len(store.starts) < 2:
        return 0.0, 0.0
    vectors, first = len(store.entry) // WIDTH, len(state.traces) // WIDTH
    _shift(store.belief, vectors)
    for e in range(len(store.starts) - 1):  # what left a pattern's last place returns to its first
        store.belief[store.starts[e]] = store.belief[store.starts[e + 1]]
    store.belief[store.starts[-1]] = 0.0
    entered, summed = fill(0.0), fill(0.0)
    for k in range(vectors):
        entry = view(store.entry)[k]
        expected = (1 - c.leave) * view(store.belief)[k] + state.scalars[RANDOM] * entry
        view(state.weights)[first + k] = weight = expected * view(store.strength)[k]
        belief = expected + weight * (_likelihood_ratio(x, first + k, state, work) - 1.0)
        view(store.belief)[k] = belief
        entered, summed = entered + entry, summed + belief
    return total(entered), total(summed)


@inline
def _report(
    t: int,
    x: Floats,
    evidence: float,
    c: Constants,
    pool: Background,
    store: Patterns,
    state: State,
    work: Work,
    out: Outputs,
) -> None:
    """Give each feature's prediction and surprisal, their joint surprisal, and the period."""
    joint, is_heard = -math.log2(evidence), False
    for f in range(len(x)):
        ratio, offset, remembered = fill(0.0), fill(0.0), fill(0.0)
        for k in range(len(state.weights) // WIDTH):
            weight = view(state.weights)[k] * view(state.known, f)[k]
            ratio = ratio + weight * view(work.ratios, f)[k]
            offset = offset + weight * (view(state.values, f)[k] - pool.mean[f])
            remembered = remembered + weight
        new = 1 - total(remembered)
        if c.is_label[f]:
            out.predicted[t, f] = _likeliest_label(f, new, pool, state, work.by_label)
        else:
            out.predicted[t, f] = pool.mean[f] + total(offset)
        if math.isnan(x[f]):
            out.surprisal[t, f] = math.nan
        else:
            bits = -math.log2(work.density[f])
            out.surprisal[t, f] = bits - math.log2(max(new + total(ratio), 1e-300))
            joint, is_heard = joint + bits, True
    out.joint_surprisal[t] = joint if is_heard else math.nan
    out.period[t] = _likeliest_period(store, state)


@inline
def _likeliest_label(f: int, new: float, pool: Background, state: State, p: Floats) -> float:
    p[:] = 0.0
    for n in range(pool.values.shape[1]):
        p[int(pool.values[f, n])] += new * pool.weights[f, n]
    for n in range(len(state.weights)):
        p[int(state.values[f, n])] += state.weights[n] * state.known[f, n]
    return float(p.argmax())


@inline
def _likeliest_period(store: Patterns, state: State) -> float:
    most, period = 0.0, math.nan
    for n in range(len(state.belief)):
        if state.belief[n] > most:
            most, period = state.belief[n], n + 1.0
    for e in range(len(store.starts) - 1):
        first, last = store.starts[e], store.starts[e + 1]
        belief = store.belief[first:last].sum()
        if belief > most:
            most, period = belief, 1.0 * (last - first)
    return period


@inline
def _remember(x: Floats, c: Constants, state: State) -> None:
    """Move every trace back by a lag, and lay down this tone's. A silence leaves an empty place."""
    vectors, is_heard = len(state.belief) // WIDTH, False
    for f in range(len(x)):
        _shift(state.values[f], vectors)
        _shift(state.known[f], vectors)
        is_known = not math.isnan(x[f])
        state.values[f, 0], state.known[f, 0] = x[f] if is_known else 0.0, is_known
        is_heard |= is_known
    _shift(state.traces, vectors)
    state.traces[0], state.traces[c.longest_period] = c.strength * is_heard, 0.0


@inline
def _shift(values: Floats, vectors: int) -> None:
    """Move the first so many vectors one place along. The array needs room for the last value."""
    for k in range(vectors - 1, -1, -1):
        view(values, 1)[k] = view(values)[k]


@inline
def _scale(values: Floats, factor: float) -> None:
    for k in range(len(values) // WIDTH):
        view(values)[k] = view(values)[k] * factor

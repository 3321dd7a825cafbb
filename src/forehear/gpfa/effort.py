"""How long the work would take, so that days of it are refused before they begin.

Times come from counts of operations, and not from a clock, so every machine refuses the same input.
"""

import numpy as np

from forehear.core.arrays import Floats
from forehear.core.errors import InputError

from .basis import SPACING
from .bound import NODES_PER_SPACING
from .chain import Chain
from .spikes import Spikes

# Learning's cost is cubic in a piece's length, so trials are cut at this many of the fastest scale.
PIECE_SCALES = 30
_MOST_HOURS = 24
_OPERATIONS_PER_HOUR = 25e9 * 3600  # on one core
_LEARNING_STEPS, _PASSES_PER_STEP, _INFERRING_PASSES = 100, 4, 8
_CHAIN_COST = 5  # of linking a segment to its neighbours, relative to solving it alone


def learning_hours(spikes: Spikes, scales_s: Floats) -> float:
    """Estimate the time to fit latents with these time scales."""
    pieces = np.ceil(spikes.durations_s / (PIECE_SCALES * scales_s.min()))
    points = (spikes.durations_s / pieces).max() / (SPACING * scales_s) + 2
    step = _PASSES_PER_STEP * pieces.sum() * _pass(points, len(spikes.neurons))
    step += 50 * len(scales_s) * len(spikes.time_s)
    return float(_LEARNING_STEPS * step / _OPERATIONS_PER_HOUR)


def inferring_hours(spikes: Spikes, chain: Chain) -> float:
    """Estimate the time to infer the latents in segments like those of this chain."""
    points = np.array([len(basis.inducing_s) for basis in chain.bases], float)
    each = _pass(points, len(spikes.neurons)) + _CHAIN_COST * points.sum() ** 3
    segments = spikes.durations_s.sum() / chain.length_s
    return float(_INFERRING_PASSES * segments * each / _OPERATIONS_PER_HOUR)


def check_hours(hours: float, spikes: Spikes, scales_s: Floats) -> None:
    """Refuse work that would take more than a day."""
    if hours > _MOST_HOURS:
        total_s = spikes.durations_s.sum()
        raise InputError(
            f"{total_s:,.0f} s of {len(spikes.neurons):,} neurons, with {len(scales_s)} latent(s) "
            f"as fast as {1000 * scales_s.min():.0f} ms, would take about {hours:,.0f} hours; use "
            f"fewer latents or neurons, or under {total_s * _MOST_HOURS / hours:,.0f} s at a time"
        )


def _pass(points: Floats, neurons: int) -> float:
    """Count the operations in one update of a segment that has so many points for each latent."""
    size, nodes = points.sum(), NODES_PER_SPACING * points.max()
    return float(size**3 + nodes * (2 * size**2 + neurons * (4 * len(points) ** 2 + 40)))

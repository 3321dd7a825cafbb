"""Starting a new hypothesis from the prior, as every family's kernel does after each step."""

from forehear.core.arrays import Floats
from forehear.core.simd import WIDTH, inline
from forehear.drex.recursion import SILENT


@inline
def start_hypothesis(tiles: Floats, slot: int, prior_stats: Floats) -> None:
    if slot != SILENT:
        for row in range(len(prior_stats)):
            tiles[slot // WIDTH, row, slot % WIDTH] = prior_stats[row]

"""Starting a newborn hypothesis, as every family's kernel does after each step."""

from forehear.core.arrays import Floats
from forehear.core.simd import WIDTH, inline
from forehear.drex.recursion import SILENT


@inline
def start_newborn(tiles: Floats, slot: int, newborn: Floats) -> None:
    if slot != SILENT:
        for row in range(len(newborn)):
            tiles[slot // WIDTH, row, slot % WIDTH] = newborn[row]

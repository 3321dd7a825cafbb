"""A layer of a convolutional network, in single precision.

A layer's planes lie one after another in a flat array. Each output is a weighted sum of the inputs
at fixed distances from it, so neighbouring outputs can be computed together, as one vector.
`core.simd` has vectors of doubles only, which would take twice as long.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from forehear.core.arrays import Ints
from forehear.core.simd import kernel

from .spectra import Singles

LANES = 32
GROUP = 8  # planes that are computed together, so that each input is loaded less often


@kernel
def weigh(
    x: Singles, taps: Ints, weights: Singles, bias: Singles, floor: float, out: Singles
) -> None:
    """Set ``out[p, i]`` to ``max(floor, bias[p] + weights[p] @ x[i + taps])``. It is unchecked.

    ``out`` must hold whole groups of planes and whole vectors of lanes.
    """
    for i in range(0, out.shape[1], LANES):
        for p in range(0, len(out), GROUP):
            _weigh_tile(x, taps, weights, bias, floor, out, p, i)


@intrinsic  # type: ignore[untyped-decorator]
def _weigh_tile(
    _: Any, x: Any, taps: Any, weights: Any, bias: Any, floor: Any, out: Any, p: Any, i: Any
) -> Any:
    """Do the work of `weigh` for a group of planes from ``p`` and a vector of lanes from ``i``."""
    return types.none(x, taps, weights, bias, types.float32, out, p, i), _emit_tile


def _emit_tile(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    # A group's sums must fit in the processor's registers, so most take the lanes in parts.
    _, _, features = context.codegen().magic_tuple()
    width = LANES if "+avx512f" in features else LANES // 4
    vector = ir.VectorType(ir.FloatType(), width)
    x, taps, weights, bias, floor, out, first, i = zip(signature.args, values, strict=True)

    def opened(array: Any) -> Any:
        return context.make_array(array[0])(context, builder, array[1])

    def item(array: Any, *index: Any) -> Any:
        return cgutils.get_item_pointer(context, builder, array[0], opened(array), index)

    def lanes(array: Any, *index: Any) -> Any:
        return builder.bitcast(item(array, *index), vector.as_pointer())

    def repeated(number: Any) -> Any:
        one = builder.insert_element(vector(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), width)(None))

    planes = [builder.add(first[1], cgutils.intp_t(n)) for n in range(GROUP)]
    sums, lowest = [cgutils.alloca_once(builder, vector) for _ in planes], repeated(floor[1])
    for lane in range(0, LANES, width):
        start = builder.add(i[1], cgutils.intp_t(lane))
        for p, total in zip(planes, sums, strict=True):
            builder.store(repeated(builder.load(item(bias, p))), total)
        with cgutils.for_range(builder, opened(taps).nitems) as loop:
            distance = builder.load(item(taps, loop.index))
            inputs = builder.load(lanes(x, builder.add(start, distance)), align=4)
            for p, total in zip(planes, sums, strict=True):
                weight = repeated(builder.load(item(weights, p, loop.index)))
                term = builder.fmul(weight, inputs, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for p, total in zip(planes, map(builder.load, sums), strict=True):
            rectified = builder.select(builder.fcmp_ordered(">", total, lowest), total, lowest)
            builder.store(rectified, lanes(out, p, start), align=4)
    return context.get_dummy_value()

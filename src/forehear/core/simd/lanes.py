"""The `Lanes` type and its primitives, each a few LLVM instructions."""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from forehear.core.arrays import Floats

# Several registers' worth, so that the processor has independent work while a division runs.
WIDTH = 16


class Lanes(Protocol):
    """`WIDTH` doubles, operated on together. A plain number stands for all lanes."""

    def __add__(self, other: "Operand") -> "Lanes": ...
    def __sub__(self, other: "Operand") -> "Lanes": ...
    def __mul__(self, other: "Operand") -> "Lanes": ...
    def __truediv__(self, other: "Operand") -> "Lanes": ...
    def __radd__(self, other: float) -> "Lanes": ...
    def __rsub__(self, other: float) -> "Lanes": ...
    def __rmul__(self, other: float) -> "Lanes": ...
    def __rtruediv__(self, other: float) -> "Lanes": ...


Operand: TypeAlias = Lanes | float


class View(Protocol):
    """Memory seen as consecutive `Lanes`: item ``i`` starts at double ``i * WIDTH``. Unchecked."""

    def __getitem__(self, index: int) -> Lanes: ...
    def __setitem__(self, index: int, value: Operand) -> None: ...


def padded(count: int) -> int:
    """Round up to a whole number of `Lanes`."""
    return -(-count // WIDTH) * WIDTH


def allocate(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(spare.data)) % 64 // 8
    return spare[start : start + size].reshape(shape)


_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


def _define_type(name: str, llvm_type: Any) -> Any:
    numba_class = type(name, (types.Type,), {"__module__": __name__})
    globals()[name] = numba_class  # where Numba's cache looks for it
    register_model(numba_class)(lambda dmm, fe: models.PrimitiveModel(dmm, fe, llvm_type))
    return numba_class(name)


_LANES = _define_type("_LanesType", _DOUBLES)
_VIEW = _define_type("_ViewType", _DOUBLES.as_pointer())

F = TypeVar("F", bound=Callable[..., Any])


def _operand(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Repeat a plain number in every lane."""
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lower(function: Any, patterns: list[tuple[Any, ...]], emit: Any) -> None:
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_operand(context, builder, *pair) for pair in pairs))

    for pattern in patterns:
        lower_builtin(function, *pattern)(lowering)


def _primitive(emit: Any, result: Any = _LANES) -> Callable[[F], F]:
    """Make calls to the decorated signature compile to ``emit(builder, *operands)``."""

    def register(function: F) -> F:
        def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
            return result

        type_callable(function)(lambda _: typer)
        _lower(function, [(types.VarArg(types.Any),)], emit)
        return function

    return register


def _define_operator(function: Any, instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _LANES if _LANES in (a, b) else None

    type_callable(function)(lambda _: typer)
    patterns = [(_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)]
    # "contract" allows fused multiply-add and nothing else: the order of operations is as written.
    _lower(function, patterns, lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))


for _name in ("add", "sub", "mul", "truediv"):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define_operator(_function, "f" + _name.removeprefix("true"))


def _fold(combine: Any) -> Any:
    def emit(builder: Any, lanes: Any) -> Any:
        while (half := lanes.type.count // 2) > 0:
            masks = [ir.VectorType(ir.IntType(32), half)([*range(i, i + half)]) for i in (0, half)]
            lanes = combine(builder, *(builder.shuffle_vector(lanes, lanes, m) for m in masks))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return emit


def _on_bits(instruction: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = (builder.bitcast(x, _INTEGERS) for x in (a, b))
        return builder.bitcast(getattr(builder, instruction)(*bits), _DOUBLES)

    return emit


def _emit_where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _emit_maximum(builder: Any, a: Any, b: Any) -> Any:
    return _emit_where_less(builder, b, a, a, b)


# The functions below exist only in compiled code: each body is its description.
# mypy: disable-error-code="empty-body"


@_primitive(lambda builder, lanes: lanes)
def fill(value: float) -> Lanes:
    """Put ``value`` in every lane."""


@_primitive(_emit_where_less)
def where_less(a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Lanes:
    """Take ``then`` in the lanes where ``a < b``, and ``otherwise`` in the rest."""


@_primitive(_emit_maximum)
def maximum(a: Operand, b: Operand) -> Lanes:
    """Take the larger of the two in each lane."""


@_primitive(_fold(_emit_maximum), types.float64)
def largest(lanes: Lanes) -> float:
    """Find the maximum over the lanes."""


@_primitive(_fold(lambda builder, a, b: builder.fadd(a, b)), types.float64)
def total(lanes: Lanes) -> float:
    """Add up the lanes."""


def bits(pattern: int) -> float:
    """Make the double with these bits, as an operand for the ``bits_*`` functions."""
    return cast(float, np.uint64(pattern).view(np.float64))


@_primitive(_on_bits("add"))
def bits_add(a: Operand, b: Operand) -> Lanes:
    """Add the bit patterns as integers."""


@_primitive(_on_bits("sub"))
def bits_subtract(a: Operand, b: Operand) -> Lanes:
    """Subtract the bit patterns as integers."""


@_primitive(_on_bits("and_"))
def bits_and(a: Operand, b: Operand) -> Lanes:
    """Keep the bits that are set in both."""


@_primitive(_on_bits("shl"))
def bits_up(a: Operand, places: float) -> Lanes:
    """Shift the bits toward the sign bit."""


@_primitive(_on_bits("lshr"))
def bits_down(a: Operand, places: float) -> Lanes:
    """Shift the bits away from the sign bit, filling with zeros."""


def view(array: Floats, index: int = 0) -> View:
    """See a C-contiguous array as `Lanes`, starting from ``array[index]``."""


@type_callable(view)  # type: ignore[untyped-decorator]
def _type_view(context: Any) -> Any:
    def typer(array: Any, index: Any = None) -> Any:
        return _VIEW if array.layout == "C" and array.dtype == types.float64 else None

    return typer


@lower_builtin(view, types.Array)  # type: ignore[untyped-decorator]
@lower_builtin(view, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _lower_view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    indices = [*values[1:], *[cgutils.intp_t(0)] * kind.ndim][: kind.ndim]
    start = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(start, _DOUBLES.as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, index = values
    return builder.load(builder.gep(start, [index]), align=8)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, index, value = values
    lanes = _operand(context, builder, value, signature.args[2])
    builder.store(lanes, builder.gep(start, [index]), align=8)
    return context.get_dummy_value()


type_callable(operator.getitem)(lambda _: lambda a, i: _LANES if a == _VIEW else None)
type_callable(operator.setitem)(lambda _: lambda a, i, value: types.none if a == _VIEW else None)
lower_builtin(operator.getitem, _VIEW, types.Integer)(_load)
lower_builtin(operator.setitem, _VIEW, types.Integer, types.Any)(_store)

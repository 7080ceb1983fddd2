"""Vectors of 16 floats for Numba, which cannot vectorise loops over a few channels by itself.

Arrays hold float32, or bfloat16 as its bits in int16. Arithmetic is always in float32.
"""

import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

SIZE = 16
FLOATS, WORDS, HALVES = (
    ir.VectorType(kind, SIZE) for kind in (ir.FloatType(), ir.IntType(32), ir.IntType(16))
)

intrinsic: Any = extending.intrinsic  # its first parameter is Numba's, and no caller passes it


class Vector(types.Type):
    pass


VECTOR = Vector("Vector")
extending.register_model(Vector)(lambda a, b: extending.models.PrimitiveModel(a, b, FLOATS))


def compiled(function: Callable) -> Any:
    """Numba's cache watches only the function's own file, so its name carries this file's hash."""
    function.__qualname__ += f"_{zlib.crc32(Path(__file__).read_bytes()):x}"
    return numba.njit(cache=True, error_model="numpy")(function)


def _address(context: Any, builder: Any, signature: Any, given: Any, kind: ir.Type) -> Any:
    data = context.make_array(signature.args[0])(context, builder, given[0]).data
    return builder.bitcast(builder.gep(data, [given[1]]), kind.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> tuple:
    """The values from a flat `index` on. Nothing checks the bounds."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind = FLOATS if array.dtype == types.float32 else HALVES
        values = builder.load(_address(context, builder, signature, given, kind), align=2)
        if kind is HALVES:
            values = builder.bitcast(builder.shl(builder.zext(values, WORDS), WORDS(16)), FLOATS)
        return values

    return VECTOR(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> tuple:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        values = given[2]
        if array.dtype != types.float32:  # round to the nearest, and ties to even
            bits = builder.bitcast(values, WORDS)
            odd = builder.and_(builder.lshr(bits, WORDS(16)), WORDS(1))
            bits = builder.add(builder.add(bits, WORDS(0x7FFF)), odd)
            values = builder.trunc(builder.lshr(bits, WORDS(16)), HALVES)
        builder.store(values, _address(context, builder, signature, given, values.type), align=2)

    return types.none(array, types.intp, VECTOR), emit


@intrinsic
def full(_: Any, value: Any) -> tuple:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        first = builder.insert_element(FLOATS(None), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, WORDS(None))

    return VECTOR(types.float32), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> tuple:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind, name = ir.FunctionType(FLOATS, [FLOATS]), f"llvm.sqrt.v{SIZE}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)

    return VECTOR(VECTOR), emit


def _choice(comparison: str) -> Any:
    """(a, b, yes, no) -> `yes` where a and b compare so, and `no` elsewhere and for NaN."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *given[:2]), *given[2:])

    return intrinsic(lambda _, a, b, yes, no: (VECTOR(*[VECTOR] * 4), emit))


def _define(operation: Callable, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return getattr(builder, instruction)(*given)

    apply = intrinsic(lambda _, a, b: (VECTOR(VECTOR, VECTOR), emit))
    extending.overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == VECTOR else None)


if_at_most, if_equal = _choice("<="), _choice("==")
_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

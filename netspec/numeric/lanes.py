"""Vectors of floats as values in kernels, for the loops that LLVM does not keep in registers by itself.

Each place in a vector is a lane. LLVM fits a vector of any width to the processor at hand. Offsets count elements
of a C-ordered array, and are not checked. Importing this module imports numba.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from netspec.numeric.jit import helper

# AVX-512 needs twice the lanes to keep busy. numba's cache is keyed by these features, so its kernels have this width.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDTH = 2 if "+avx512f" in _FEATURES else 1


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _primitive(in_numpy: Callable[..., Any] | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The function takes the types of its arguments, and returns a signature and a writer of LLVM code.

    `in_numpy` stands in for it where numba is told not to compile.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = intrinsic(prefer_literal=True)(function)
        return in_numpy if in_numpy and config.DISABLE_JIT else compiled

    return decorate


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Vector) -> Any:
    """A pointer to a vector, where the first two arguments are an array and an offset."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), context.get_value_type(vector).as_pointer())


@_primitive(lambda array, offset, width: array.reshape(-1)[offset : offset + width].copy())
def load(_: Any, array: Any, offset: Any, width: Any) -> Any:
    vector = Vector(array.dtype, width.literal_value)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, vector), align=1)

    return vector(array, types.intp, width), code


@_primitive(lambda array, offset, vector: np.copyto(array.reshape(-1)[offset : offset + len(vector)], vector))
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, vector), align=1)

    return types.void(array, types.intp, vector), code


@_primitive(lambda value, width: np.full(width, value))
def splat(_: Any, value: Any, width: Any) -> Any:
    """The value in every lane."""
    vector = Vector(value, width.literal_value)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
        first = builder.insert_element(blank, values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.width)(None))

    return vector(value, width), code


@_primitive(lambda a, b, c: a * b + c)
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.fmuladd.v{a.width}f{a.dtype.bitwidth}"
        function_type = ir.FunctionType(values[0].type, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(function, values, fastmath=("reassoc",))

    return a(a, b, c), code


@_primitive(np.sqrt)
def sqrt(_: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.sqrt.v{vector.width}f{vector.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(values[0].type, [values[0].type]), name
        )
        return builder.call(function, values)

    return vector(vector), code


@_primitive(lambda a, b, then, otherwise: np.where(a > b, then, otherwise))
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", values[0], values[1]), values[2], values[3])

    return then(a, b, then, otherwise), code


@_primitive()
def lanes_above(_: Any, a: Any, b: Any) -> Any:
    """A bit for each lane, the first lowest, that is set where a > b."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", values[0], values[1]), ir.IntType(a.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), code


@_primitive()
def first_lane(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), code


@_primitive(np.sum)
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in any order."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = values[0].type.element
        name = f"llvm.vector.reduce.fadd.v{vector.width}f{vector.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(element, [element, values[0].type]), name
        )
        return builder.call(function, [element(-0.0), values[0]], fastmath=("reassoc",))

    return vector.dtype(vector), code


def _shuffled(builder: Any, a: Any, b: Any, order: Iterable[int]) -> Any:
    picks = list(order)
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(picks))(picks))


@_primitive(lambda *vectors: np.sum(vectors, axis=1))
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four vectors of four lanes, as one vector."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def folded(pair: Any, left: list[int], right: list[int]) -> Any:
            return builder.fadd(*(_shuffled(builder, pair[0], pair[1], order) for order in (left, right)))

        ab, cd = (folded(pair, [0, 4, 2, 6], [1, 5, 3, 7]) for pair in (values[:2], values[2:]))
        return folded((ab, cd), [0, 1, 6, 7], [2, 3, 4, 5])

    return a(a, b, c, d), code


@helper
def maximum(a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    return if_above(a, b, a, b)


@_primitive()
def transpose(_: Any, source: Any, start: Any, centre: Any, scale: Any, target: Any, offset: Any) -> Any:
    """Take 8 rows of 4 floats, less the centre and times the scale, and store them as 4 rows of 8 singles.

    With `prefetch`, this makes a network of few units about a quarter faster than a plain loop does.
    """

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        shuffled = partial(_shuffled, builder)

        def address(which: int, line: int, vector: Vector) -> Any:
            array = context.make_array(signature.args[which])(context, builder, values[which])
            at = builder.mul(builder.extract_value(array.shape, 1), values[which + 1].type(line))
            pointer = builder.gep(array.data, [builder.add(values[which + 1], at)])
            return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())

        rows = (builder.load(address(0, row, Vector(source.dtype, 4)), align=1) for row in range(8))
        if source.dtype != centre.dtype:
            rows = (builder.fpext(row, values[2].type) for row in rows)
        scaled = (builder.fmul(builder.fsub(row, values[2]), values[3]) for row in rows)
        singles = [builder.fptrunc(row, ir.VectorType(ir.FloatType(), 4)) for row in scaled]
        a, b, c, d = (shuffled(singles[n], singles[n + 4], range(8)) for n in range(4))
        for half in (0, 2):
            mixed = [half + n for n in (0, 8, 1, 9, 4, 12, 5, 13)]
            ab, cd = shuffled(a, b, mixed), shuffled(c, d, mixed)
            for column in (0, 1):
                joined = shuffled(ab, cd, (2 * column + n for n in (0, 1, 8, 9, 4, 5, 12, 13)))
                builder.store(joined, address(4, half + column, Vector(types.float32, 8)), align=1)

    return types.void(source, types.intp, centre, scale, target, types.intp), code


@_primitive()
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line at this offset, which may lie past the end."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        word, pointer = ir.IntType(32), builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, word(0), word(3), word(1)])

    return types.void(array, types.intp), code

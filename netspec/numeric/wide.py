"""Whole numbers modulo 2**128, as values in kernels. Importing this module imports numba.

One is a vector of two int64, the low half first, so `lanes.load` and `lanes.store` move it.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from netspec.numeric.exact import Ints, Wholes
from netspec.numeric.lanes import Vector

_WIDE = Vector(types.int64, 2)
_WHOLE = ir.IntType(128)


def halves(numbers: Wholes) -> Ints:
    """Python's integers as wide ones, along one more axis."""
    both = np.stack([numbers % 2**64, (numbers >> 64) % 2**64], axis=-1)
    return both.astype(np.uint64).view(np.int64)


@intrinsic  # type: ignore[untyped-decorator]
def widened(_: Any, number: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.sext(values[0], _WHOLE), context.get_value_type(_WIDE))

    return _WIDE(types.int64), code


@intrinsic  # type: ignore[untyped-decorator]
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c = (builder.bitcast(value, _WHOLE) for value in values)
        return builder.bitcast(builder.add(builder.mul(a, b), c), values[0].type)

    return _WIDE(_WIDE, _WIDE, _WIDE), code


@intrinsic  # type: ignore[untyped-decorator]
def exceeds(_: Any, a: Any, b: Any) -> Any:
    """Whether a > b, given that the numbers which they stand for differ by less than 2**127."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        difference = builder.sub(*(builder.bitcast(value, _WHOLE) for value in values))
        return builder.icmp_signed(">", difference, _WHOLE(0))

    return types.boolean(_WIDE, _WIDE), code

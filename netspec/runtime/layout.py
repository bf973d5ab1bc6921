"""Rows as kernels take them. numba compiles a kernel once more for each kind of array, so all get one kind."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Floats

_LINE = 64  # bytes


class RowSource(Protocol):
    """A matrix, or anything else that gives one when it is indexed by a slice or by row numbers."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> NDArray[Any]: ...


def read_only(x: NDArray[Any]) -> NDArray[Any]:
    view = x.view()
    view.flags.writeable = False
    return view


def scratch(shape: tuple[int, int], dtype: type[np.floating] = np.float64) -> NDArray[Any]:
    """Zeros that start at a cache line. numpy's may not, and a vector that spans two lines takes two loads."""
    size = shape[0] * shape[1]
    room = np.zeros(size + _LINE, dtype)
    start = -room.ctypes.data % _LINE // room.itemsize
    return room[start : start + size].reshape(shape)


def stretch(x: NDArray[Any]) -> tuple[Floats, int, int]:
    """The memory that holds some rows, either way round; and the steps in it from row to row and column to column."""
    if x.dtype != np.float64 or min(x.strides) < 0 or not x.flags.aligned:
        x = np.array(x, np.float64)
    row_step, column_step = (stride // 8 for stride in x.strides)
    if x.flags.forc:
        return read_only(x.ravel("K")), row_step, column_step
    length = (len(x) - 1) * row_step + (x.shape[1] - 1) * column_step + 1
    return np.lib.stride_tricks.as_strided(x, (length,), (8,), writeable=False), row_step, column_step

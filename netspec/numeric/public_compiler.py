"""The functions of `kernel_compiler.py`, by numba's public interface alone. Kernels take longer to compile this way."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload, register_jitable


def dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return numba.njit(function, nogil=True, **options)


def register_helper(function: Callable[..., Any], options: dict[str, Any]) -> None:
    register_jitable(**options)(function)


def register_cast(function: Callable[..., Any], result: Callable[[Any], Any]) -> None:
    @overload(function, jit_options={"forceinline": True})
    def cast(number):  # type: ignore[no-untyped-def]  # numba wants the same annotations as on the function returned
        converted = result(number)
        return lambda number: converted(number)

"""Compiled kernels on disk. Importing this module imports numba.

numba's own cache watches only the file that defines a kernel, and raises an error at a file that it cannot read
or write. Here each file starts with a checksum of its content and of all that the kernel was compiled from. A
file that is stale, empty or damaged fails that one check, and the kernel is compiled again.
"""

from __future__ import annotations

import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize

_CHECKSUM_BYTES = sha256().digest_size
_CONSTANTS = (int, float, complex, str, bytes, tuple, np.generic, np.ndarray)


def attach(dispatcher: Any, maker: FunctionType, options: object, quick: bool) -> None:
    """Give a numba function a cache, if there is a folder to keep it in. `maker` made it, with these `options`."""
    with suppress(RuntimeError, OSError):
        dispatcher._cache = (_QuickCache if quick else _Cache)(dispatcher.py_func, maker, options)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba chooses the folder, and turns compiled code into data and back."""

    def __init__(self, function: FunctionType, maker: FunctionType, options: object) -> None:
        super().__init__(function)
        fingerprint = sha256(repr((numba.__version__, llvmlite.__version__, np.__version__, options)).encode())
        for source in (function, maker):
            for part in _ingredients(source, {"netspec", _package(function)}, set()):
                fingerprint.update(part)
        name = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        self._cache_file = _Files(Path(self.cache_path), name, fingerprint.digest())

    def _index_key(self, signature: Any, codegen: Any) -> str:
        """What tells apart the versions of one kernel: argument types, the processor, and enclosed variables."""
        enclosed = [cell.cell_contents for cell in self._py_func.__closure__ or ()]
        return repr((signature, codegen.magic_tuple(), enclosed))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # the next process will compile it again
            super().save_overload(signature, compiled)


class _QuickCache(_Cache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, and scipy.linalg. Machine code needs only its runtime."""
        from numba.core.runtime import rtsys

        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Files:
    """One file for each version of a kernel."""

    def __init__(self, folder: Path, name: str, fingerprint: bytes) -> None:
        self._folder = folder
        self._name = name
        self._fingerprint = fingerprint

    def _path(self, key: str) -> Path:
        return self._folder / f"{self._name}.{sha256(key.encode()).hexdigest()[:16]}.nbc"

    def _checksum(self, key: str, content: bytes) -> bytes:
        return sha256(self._fingerprint + key.encode() + content).digest()

    def load(self, key: str) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        content = stored[_CHECKSUM_BYTES:]
        return pickle.loads(content) if stored[:_CHECKSUM_BYTES] == self._checksum(key, content) else None

    def save(self, key: str, data: Any) -> None:
        content = serialize.dumps(data)
        path = self._path(key)
        draft = path.with_suffix(f".{os.getpid()}.tmp")
        try:
            draft.write_bytes(self._checksum(key, content) + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _package(value: object) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return str(name).partition(".")[0]


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _ingredients(function: Callable[..., Any], packages: set[str], seen: set[object]) -> Iterator[bytes]:
    """A function's file and code, the constants that it reads, and the same for what it calls in these packages."""
    if function in seen:
        return
    seen.add(function)
    with suppress(OSError):
        yield Path(function.__code__.co_filename).read_bytes()
    # The code that is loaded counts too, because the file may have changed since it was imported.
    names: list[str] = []
    for code in _code_objects(function.__code__):
        yield code.co_code
        yield repr([constant for constant in code.co_consts if isinstance(constant, _CONSTANTS)]).encode()
        names += code.co_names
    yield repr(names).encode()

    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [value for value in values if isinstance(value, ModuleType)]
    values += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    for value in values:
        if isinstance(value, _CONSTANTS):
            yield value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()
        elif _package(value) in packages and inspect.isfunction(called := inspect.unwrap(value)):
            yield from _ingredients(called, packages, seen)

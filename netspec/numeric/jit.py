"""Kernels, which are plain loops that numba compiles when a job is large enough, and threads to run them on."""

from __future__ import annotations

import itertools
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from netspec.base.lazy import has_library
from netspec.base.progress import stage
from netspec.numeric import cores

F = TypeVar("F", bound=Callable[..., Any])

LOAD_SECONDS = 0.5  # about what importing numba and reading its cache costs
CORES = cores.usable()  # the most threads that work on one job, counting the caller's
# With these versions, kernels are compiled and loaded by shortcuts through numba's private parts.
TESTED_NUMBA = ("0.61", "0.62", "0.63", "0.64", "0.65", "0.66", "0.67", "0.68")

# Kernels allocate nothing, so they can do without reference counts, which would dominate their small calls.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# Sums may be reordered to use vector instructions. NaN and infinity keep their meaning.
_REORDER = ("reassoc", "contract", "nsz")

# Hold this to import or compile on first use. A fork waits for it, so that no child inherits half-finished work.
# Do not take it at the top level of a module: its holder may be waiting to import that module.
loading = threading.RLock()

_unregistered_helpers: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_compiler_locks: list[AbstractContextManager[Any]] = []  # numba's and llvmlite's, once they are loaded
_held_for_fork = ExitStack()
_loading_seconds = 0.0


@contextmanager
def _not_working() -> Iterator[None]:
    global _loading_seconds
    start = working_time()
    try:
        yield
    finally:
        _loading_seconds += working_time() - start


def working_time() -> float:
    """A clock in seconds, from which the time spent on loading and compiling kernels is taken off."""
    return time.monotonic() - _loading_seconds


def helper(function: F, reorder: bool = False, inline: bool = True) -> F:
    """Let kernels call this function. With `reorder`, its sums may be added up in any order.

    Without `inline` it is compiled once and not at each call, which suits a long one that is called in several places.
    """
    _unregistered_helpers.append((function, {**_options(reorder), "forceinline": inline}))
    return function


def reordering_helper(function: F) -> F:
    return helper(function, reorder=True)


def signed(number: Any) -> int:
    """In a kernel, `np.int64`. Plain Python is several times quicker with its own integers."""
    return int(number)


def unsigned(number: Any) -> int:
    """In a kernel, `np.uint64`."""
    return int(number)


def _numba_is_tested() -> bool:
    import numba

    return ".".join(numba.__version__.split(".")[:2]) in TESTED_NUMBA


@cache
def _compiler() -> ModuleType:
    from numba import types

    compiler: ModuleType
    if _numba_is_tested():
        from netspec.numeric import kernel_compiler as compiler
    else:
        from netspec.numeric import public_compiler as compiler
    compiler.register_cast(signed, lambda _: types.int64)
    compiler.register_cast(unsigned, lambda _: types.uint64)
    return compiler


class Kernel:
    """A loop over arrays. Calling it runs it compiled, without the GIL; `.plain` is the same, as Python."""

    def __init__(self, function: Callable[..., Any], reorder: bool = False) -> None:
        self.plain = function
        self._reorder = reorder
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self._load())(*arguments)

    def calling_back(self, *arguments: Any) -> Any:
        """Run on another thread and wait, so that Ctrl-C cannot break into a callback and leave its result unset."""
        thread = ThreadPoolExecutor(1, "netspec")
        outcome = thread.submit(self, *arguments)
        thread.shutdown(wait=False)
        return outcome.result()

    def sized(self, plain_seconds: float) -> Callable[..., Any]:
        """The form that finishes first, given a guess at the time that plain Python takes."""
        worthwhile = plain_seconds > (0.0 if self._compiled else LOAD_SECONDS)
        return self if worthwhile and enabled() else self.plain

    def _load(self) -> Callable[..., Any]:
        with loading:
            if self._compiled is None:
                # Compiled code overflows without a warning, so its stand-in does too.
                self._compiled = self._dispatcher() if enabled() else np.errstate(all="ignore")(self.plain)
            return self._compiled

    def _dispatcher(self) -> Callable[..., Any]:
        """numba's function, which compiles, or reads the cache, whenever it meets new types of arguments."""
        from netspec.numeric import kernel_cache

        compiler = _compiler()
        while _unregistered_helpers:
            compiler.register_helper(*_unregistered_helpers.pop())
        dispatcher = compiler.dispatcher(self.plain, _options(self._reorder))
        kernel_cache.attach(dispatcher, compiler.dispatcher, (_OPTIONS, _REORDER, self._reorder), _numba_is_tested())
        compile_for = dispatcher.compile

        def compile_without_forks(signature: Any) -> Any:
            with loading, _not_working():
                return compile_for(signature)

        dispatcher.compile = compile_without_forks
        return dispatcher  # type: ignore[no-any-return]


def reordering_kernel(function: Callable[..., Any]) -> Kernel:
    return Kernel(function, reorder=True)


def _options(reorder: bool) -> dict[str, Any]:
    return {**_OPTIONS, "fastmath": set(_REORDER) if reorder else False}


def loaded() -> bool:
    return "numba" in sys.modules


@cache
def enabled() -> bool:
    """Load numba, and say whether it compiles. Under NUMBA_DISABLE_JIT=1 it does not, and kernels run as Python.

    They do in a browser too, which has no numba.
    """
    with loading, _not_working():
        if not has_library("numba"):
            return False
        import numba
        from llvmlite.binding import ffi
        from numba.core.compiler_lock import global_compiler_lock

        if not _compiler_locks:
            _compiler_locks.extend([global_compiler_lock, ffi.lib._lock])
            _announce_compiling()
        return not numba.config.DISABLE_JIT


def _announce_compiling() -> None:
    """Explain the pause, once, if a kernel is not in the cache."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        said = False

        def on_start(self, happening: Any) -> None:
            module = happening.data["dispatcher"].py_func.__module__ or ""
            if not self.said and module.startswith("netspec."):
                self.said = True
                logging.getLogger("netspec").warning(
                    "note: compiling netspec's loops for this processor; later runs reuse them"
                )

        def on_end(self, happening: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@cache
def _pool() -> ThreadPoolExecutor:
    """The threads that work beside the caller's."""
    return ThreadPoolExecutor(CORES - 1, "netspec")


def spread(work: Callable[[slice], object], count: int, step: int, title: str = "Working") -> None:
    """Split `count` items into slices of `step`, and call `work` on each slice, on up to CORES threads."""
    if count <= step:
        work(slice(0, count))
        return
    starts = itertools.count(0, step)
    stopped = threading.Event()

    def take_slices() -> None:
        try:
            while not stopped.is_set() and (start := next(starts)) < count:
                stop = min(count, start + step)
                work(slice(start, stop))
                progress.done = stop
        finally:
            stopped.set()

    with stage(title, count) as progress:
        threads = min(CORES, -(-count // step))
        others = [_pool().submit(take_slices) for _ in range(threads - 1)]
        take_slices()
        for other in others:
            if not other.cancel():  # a pool that is busy with another caller never started it
                other.result()


def _before_fork() -> None:
    """Wait until no other thread is loading or compiling. In the child, it would never release its locks.

    `logging` and `concurrent.futures` also lock before a fork, and the thread that is waited for may need them.
    They must stay imported at the top of this file: Python runs the handler that was registered last first, so
    this one then runs while their locks are still free.
    """
    loading.acquire()
    _held_for_fork.callback(loading.release)
    for lock in _compiler_locks:
        _held_for_fork.enter_context(lock)


def _after_fork() -> None:
    _held_for_fork.pop_all().close()


def _after_fork_in_child() -> None:
    _after_fork()
    _pool.cache_clear()  # its threads did not come along


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)

"""A child process for work that may have to be cancelled. A compile cannot be stopped safely in a thread."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

_T = TypeVar("_T")


class Cancelled(Exception):
    """The call was stopped before it had a result."""


class Crashed(Exception):
    """The call raised an exception, whose traceback this holds, or its process ended."""


class Worker:
    """It runs one call at a time, for any number of threads. Functions and values must be picklable.

    `prepare` runs in each new process as soon as it starts, so that the first call finds its imports done.
    """

    def __init__(self, prepare: Callable[[], object] | None = None) -> None:
        self._prepare = prepare
        self._turn = threading.Lock()  # held for a whole call
        self._state = threading.Lock()
        self._busy = False
        self._cancelled = False
        self._closed = False
        self._start()

    def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        with self._turn:
            with self._state:
                if self._closed:
                    raise Cancelled
                self._busy = True
            try:
                self._pipe.send((function, arguments))
                succeeded, value = self._pipe.recv()
                ended = False
            except (EOFError, OSError):
                succeeded, value = False, "the process that compiles has ended, perhaps for lack of memory"
                ended = True
            with self._state:
                cancelled = self._cancelled
                self._busy = self._cancelled = False
                if (ended or cancelled) and not self._closed:
                    self._stop()
                    self._start()
            if cancelled:
                raise Cancelled
            if not succeeded:
                raise Crashed(value)
            return value  # type: ignore[no-any-return]

    def cancel(self) -> None:
        """Stop the call that is running, if there is one. Calls that wait for their turn still run."""
        with self._state:
            if self._busy:
                self._cancelled = True
                self._process.kill()

    def close(self) -> None:
        with self._state:
            self._closed = self._cancelled = True
            self._process.kill()
        with self._turn:
            self._stop()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy the locks of the server's threads
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._prepare), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection, prepare: Callable[[], object] | None) -> None:
    os.dup2(sys.stderr.fileno(), 1)  # a language server speaks on standard output
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        if prepare:
            prepare()
        while True:
            function, arguments = pipe.recv()
            try:
                pipe.send((True, function(*arguments)))
            except Exception:
                pipe.send((False, traceback.format_exc()))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)

"""A worker process, for the tasks of an event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from netspec.editor.checking import warm_up
from netspec.live.worker import Worker

_T = TypeVar("_T")


class Lane:
    """It runs one call at a time, and starts its process on first use.

    A call whose task is cancelled is dropped if it is still waiting. If it is running, it gets `patience` seconds to
    end by itself, since a new process takes a while to start.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)
        self._worker: Worker | None = None

    def start(self) -> Worker:
        self._worker = self._worker or Worker(warm_up)
        return self._worker

    async def call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        worker = self.start()
        await self._turn.acquire()
        loop = asyncio.get_running_loop()
        running = loop.run_in_executor(self._thread, lambda: worker.call(function, *arguments))
        running.add_done_callback(self._ended)

        def stop() -> None:
            if not running.done():
                worker.cancel()

        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            loop.call_later(self._patience, stop)
            raise

    def _ended(self, running: asyncio.Future[Any]) -> None:
        running.exception()  # or asyncio would complain that nobody has seen it
        self._turn.release()

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._thread.shutdown()

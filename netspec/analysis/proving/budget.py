"""The limit on a search."""

from __future__ import annotations

import math

from netspec.numeric import jit


class Undecided(Exception):
    """The search reached its limit. `settled` is about how much of its space it had ruled out, if known."""

    def __init__(self, reason: str = "the limit was reached", settled: float | None = 0.0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.settled = settled


class Budget:
    """Users' questions are limited in time. Those whose answers go into a network's report are limited in steps."""

    def __init__(self, seconds: float = math.inf, steps: float = math.inf, within: Budget | None = None) -> None:
        self._deadline = jit.working_time() + seconds
        self._steps = steps
        self.is_timed = steps == math.inf
        self._within = within

    @property
    def is_spent(self) -> bool:
        return self._steps < 0 or jit.working_time() > self._deadline

    def part(self, share: float) -> Budget:
        """So much of the time that is left."""
        return Budget(share * (self._deadline - jit.working_time()), within=self)

    def spend(self, steps: int = 1) -> None:
        """A step is about one small linear program."""
        self._steps -= steps
        if self._within:
            self._within.spend(steps)
        if self.is_spent:
            raise Undecided

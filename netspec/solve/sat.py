"""A SAT solver, from python-sat, that works in counted portions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from netspec.base.lazy import has_library
from netspec.numeric.exact import Bools

PORTION = 2_000  # the most conflicts for one call. Ctrl-C and time limits are noticed between calls


def has_solver() -> bool:
    return has_library("pysat")


class Solver:
    """A literal is twice its variable's number, from 0, plus 1 if it is negated. Clauses may be added at any time."""

    def __init__(self) -> None:
        from pysat.solvers import Solver as Library

        self._solver = Library(name="glucose42")

    def add(self, clauses: Iterable[Sequence[int]]) -> None:
        for clause in clauses:
            self._solver.add_clause(_signed(clause))

    def solve(self, assumed: Sequence[int], conflicts: int = PORTION) -> bool | None:
        """Whether the clauses can hold with these literals. None if that is not known after so many conflicts."""
        self._solver.conf_budget(min(conflicts, PORTION))
        # Without expect_interrupt, the library takes over Ctrl-C and leaves its solver by a long jump.
        answer: bool | None = self._solver.solve_limited(_signed(assumed), expect_interrupt=True)
        return answer

    def values(self, count: int) -> Bools:
        """Of the first variables, after `solve` has said yes. One that no clause has is false."""
        values = np.zeros(count, bool)
        model = self._solver.get_model()[:count]
        values[: len(model)] = np.array(model) > 0
        return values

    @property
    def work(self) -> int:
        """So far, in about nanoseconds. It is counted, so it is the same on every run."""
        counts = self._solver.accum_stats()
        return int(100 * counts["propagations"] + 30_000 * counts["conflicts"])


def _signed(literals: Sequence[int]) -> list[int]:
    return [~(literal >> 1) if literal & 1 else (literal >> 1) + 1 for literal in literals]

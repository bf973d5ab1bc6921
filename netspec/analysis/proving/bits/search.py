"""For each of some goals on bits: a row where it holds, or a proof that there is none.

Trying every row, SAT and decision diagrams take turns, each turn longer than the last. All work is counted, so the
clock can stop a search but never steers it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from random import Random

from netspec.analysis.proving.bits.adders import with_short_sums
from netspec.analysis.proving.bits.diagrams import Diagrams, TooLarge
from netspec.analysis.proving.bits.graph import NO, Graph
from netspec.analysis.proving.bits.simulation import Block, Cone, Row, random_rows
from netspec.analysis.proving.bits.sweeping import Sweep
from netspec.analysis.proving.budget import Budget, Undecided
from netspec.solve.sat import PORTION, has_solver

_STEP = 1_000_000  # work for one step of a budget. Work is in about nanoseconds
_AT_ONCE = 100 * _STEP  # every row is tried first, if that takes no more
_FIRST_TURN = 500 * _STEP
_FIRST_CONFLICTS = 300  # for a pair of gates
_FIRST_ROWS = 4_096
_MORE_ROWS = 61_440  # in each turn
_TURNS_OF_DIAGRAMS = 3  # longer ones would take too much memory
TURNS_WITHOUT_SOLVER = 2

Findings = Iterator[tuple[int, Row]]  # the position of a goal, and a row where it holds


class Search:
    def __init__(self, graph: Graph, goals: Sequence[int], budget: Budget) -> None:
        self._graph = graph
        self._goals = goals
        self._budget = budget
        self.open = [n for n, goal in enumerate(goals) if goal != NO]
        self._random = Random(0)
        self._random_rows = 0  # on which no open goal holds
        self._rows = random_rows(self._random, graph.inputs, _FIRST_ROWS)  # that tell gates apart
        self._turns = 0
        self._owed = 0
        self._swept: tuple[Graph, dict[int, int]] | None = None  # the latest graph, and the open goals in it

    def findings(self, turns: float = math.inf) -> Findings:
        """A goal that it leaves out, and that is no longer `open`, can never hold. Another call goes on from there."""
        try:
            while self.open and self._turns < turns:
                yield from self._turn()
        except Undecided as stop:
            tried = f"; {self._random_rows:,} random rows show nothing wrong" if self._random_rows else ""
            raise Undecided(stop.reason + tried, None) from None

    def _turn(self) -> Findings:
        if not self._turns:
            yield from self._every_row(_AT_ONCE)
            yield from self._tried(self._cone(), self._rows)
            self._random_rows += self._rows.rows
            if self.open:
                self._graph, self._goals = with_short_sums(self._graph, self._goals, self._spend)
        if self._turns == TURNS_WITHOUT_SOLVER and not has_solver():
            raise Undecided("this needs the SAT solver, python-sat, which is not installed here")
        growth = 3**self._turns
        if self.open and has_solver():
            yield from self._by_solver(_FIRST_CONFLICTS * growth, _FIRST_TURN * growth)
        yield from self._every_row(4 * _FIRST_TURN * growth)
        yield from self._at_random()
        if self._turns < _TURNS_OF_DIAGRAMS:
            yield from self._by_diagrams(_FIRST_TURN * growth)
        self._turns += 1

    def _spend(self, work: int) -> None:
        self._owed += work
        if self._owed >= _STEP:
            steps, self._owed = divmod(self._owed, _STEP)
            self._budget.spend(steps)

    def _cone(self) -> Cone:
        return Cone(self._graph, [self._goals[n] for n in self.open])

    def _tried(self, cone: Cone, block: Block) -> Findings:
        """The cone must have every open goal."""
        values = cone.values(block)
        holds = {n: values[self._goals[n]] for n in self.open}
        for n, rows in holds.items():
            if rows and n in self.open:
                yield from self._found(n, block.row(rows))
        self._spend(cone.work(block.rows))

    def _found(self, position: int, row: Row) -> Findings:
        """The row, made plain, for this goal and for any other that holds there."""
        goal = self._goals[position]
        own, cone = Cone(self._graph, [goal]), self._cone()
        row = own.shrunk(row, goal)
        values = cone.values(Block.of([row], self._graph.inputs))
        assert values[goal]
        for n in [n for n in self.open if values[self._goals[n]]]:
            self.open.remove(n)
            yield n, row
        self._spend(10 * own.work(1) + cone.work(1))

    def _every_row(self, work: int) -> Findings:
        cone = self._cone()
        if self.open and cone.work(1 << len(cone.support)) <= work:
            for block in cone.every_row():
                yield from self._tried(cone, block)
                if not self.open:
                    break
            self.open.clear()

    def _at_random(self) -> Findings:
        cone = self._cone()
        rows = min(_MORE_ROWS, cone.block_rows)
        for _ in range(_MORE_ROWS // rows):
            if self.open:
                yield from self._tried(cone, random_rows(self._random, self._graph.inputs, rows))
                self._random_rows += rows

    def _by_solver(self, conflicts: int, work: int) -> Findings:
        if self._swept is None:
            graph, literals = self._graph.spelt_out([self._goals[n] for n in self.open])
            self._swept = graph, dict(zip(self.open, literals, strict=True))
        graph, goals = self._swept
        sweep = Sweep(graph, [goals[n] for n in self.open], self._rows, self._spend)
        for block, values in sweep.merge(conflicts, 2 * work):
            for n in self.open.copy():
                if values[goals[n]] and n in self.open:
                    yield from self._found(n, block.row(values[goals[n]]))
            if not self.open:
                return
        self._rows = sweep.rows
        goals = {n: sweep.literal(goals[n]) for n in self.open}
        self._swept = sweep.graph, goals
        self.open = [n for n in self.open if goals[n] != NO]
        limit = sweep.work + work
        while self.open and sweep.work < limit:
            n = self.open[0]
            if possible := sweep.possible([goals[n]], PORTION):
                yield from self._found(n, sweep.last_row)
            elif possible is not None:
                self.open.remove(n)
        self.open = self.open[1:] + self.open[:1]  # so that one hard goal does not hide the others

    def _by_diagrams(self, work: int) -> Findings:
        if not self.open:
            return
        diagrams = Diagrams(self._graph, [self._goals[n] for n in sorted(self.open)], work, self._spend)
        try:
            while self.open:
                n = min(self.open)
                if (row := diagrams.row(self._goals[n])) is None:
                    self.open.remove(n)
                else:
                    yield from self._found(n, row)
        except TooLarge:
            pass

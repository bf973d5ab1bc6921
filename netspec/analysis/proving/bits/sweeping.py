"""SAT sweeping: gates that simulation cannot tell apart are proved equal and merged, from the inputs on.

When two circuits have signals in common, each proof is then about the few gates since the last common ones.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from random import Random

import numpy as np

from netspec.analysis.proving.bits.graph import NO, YES, Graph
from netspec.analysis.proving.bits.simulation import Block, Cone, Row, rows_near, value_of
from netspec.solve.sat import PORTION, Solver

_BATCH = 24  # rows from the solver, before all gates are simulated on them and on their neighbours
_NEIGHBOURS = 256
_MOST_KEPT = 1 << 15  # rows, for the next sweep


class Sweep:
    """Copies what the goals read into a new graph, which the solver has as clauses. All gates must be small."""

    def __init__(self, graph: Graph, goals: Sequence[int], rows: Block, spend: Callable[[int], None]) -> None:
        self.graph = graph.empty()
        self.rows = rows
        self._cone = Cone(graph, goals)
        self._spend = spend
        self._random = Random(rows.rows)
        self._solver = Solver()
        self._solver.add([[YES]])
        self.work = 0  # of the solver, that has been spent
        self._made = {node: 2 * node for node in range(graph.inputs + 1)}  # a new literal for each old node
        self._merged: dict[int, int] = {}  # for new nodes that were proved equal to an earlier literal
        # An old node's key is a hash of its values, which are negated if the first is 1. Twins have equal keys.
        values = self._simulated(rows)
        self._flips = {node: values[2 * node] & 1 for node in (0, *self._cone.nodes)}
        self._keys = dict.fromkeys(self._flips, 0)
        self._leaders = [0, *self._cone.nodes[: len(self._cone.support)]]  # old nodes with no earlier twin
        self._refine(values)

    def literal(self, old: int) -> int:
        return self._made[old >> 1] ^ old & 1

    def _simulated(self, block: Block) -> list[int]:
        self._spend(self._cone.work(block.rows))
        return self._cone.values(block)

    def _refine(self, values: list[int]) -> None:
        for node, flip in self._flips.items():
            value = values[2 * node + flip]
            # An integer's own hash is a remainder, which would confuse rows that are 61 apart.
            self._keys[node] = hash((self._keys[node], value % 0xFFFFFFFFFFFFFC5))
        self._classes: dict[int, list[int]] = {}
        for node in self._leaders:
            self._classes.setdefault(self._keys[node], []).append(node)
        self._recent: list[Row] = []  # the solver's rows since then
        self._values = [0, 0] * len(self.graph)  # of each new literal on those

    def merge(self, conflicts: int, patience: int) -> Iterator[tuple[Block, list[int]]]:
        """Yields each block of rows that it simulates, with the values of the old literals.

        A pair gets so many conflicts. After `patience` work has gone on pairs that stay open, the rest is only copied.
        """
        for node, gate in self._cone.gates:
            before = len(self.graph)
            literal = self.graph.copied(gate, self.literal)
            self._made[node] = self._merged.get(literal >> 1, literal & ~1) ^ literal & 1
            self._spend(30_000)
            if len(self.graph) == before:
                continue
            self._encode(before)
            flip = self._flips[node]
            for leader in self._classes.get(self._keys[node], ()) if patience > 0 else ():
                twin = self.literal(2 * leader + (flip ^ self._flips[leader]))
                if self._values[twin] != self._values[literal]:
                    continue
                work = self.work
                if (differ := self._differ(literal, twin, conflicts)) is None:
                    patience -= self.work - work
                    break
                if not differ:
                    self._made[node] = twin
                    self._merged[before] = twin ^ literal & 1
                    break
            if before not in self._merged:
                self._leaders.append(node)
                self._classes.setdefault(self._keys[node], []).append(node)
            if len(self._recent) >= _BATCH:
                block = rows_near(self._random, self._recent, self.graph.inputs, _NEIGHBOURS)
                kept = block if self.rows.rows < _MOST_KEPT else Block.of(self._recent, self.graph.inputs)
                self.rows = self.rows.followed_by(kept)
                values = self._simulated(block)
                self._refine(values)
                yield block, values

    def _encode(self, node: int) -> None:
        gate = self.graph.gates[node]
        on, off = gate.shape.covers
        self._solver.add([2 * node, *(gate.terms[n] ^ 1 for n in cube)] for cube in on)
        self._solver.add([2 * node + 1, *(gate.terms[n] for n in cube)] for cube in off)
        value = value_of(gate, self._values)
        self._values += value, value ^ self._values[YES]

    def _differ(self, one: int, other: int, conflicts: int) -> bool | None:
        for case in ([one, other ^ 1], [one ^ 1, other]):
            if NO not in case and (possible := self.possible(case, conflicts)) is not False:
                return possible
        return False

    def possible(self, literals: Sequence[int], conflicts: int) -> bool | None:
        """Whether these new literals can all hold. If so, `last_row` is such a row."""
        answer = None
        for done in range(0, conflicts, PORTION):
            answer = self._solver.solve(literals, conflicts - done)
            before, self.work = self.work, self._solver.work
            self._spend(self.work - before + 20_000 + (300 * len(self.graph) if answer else 0))
            if answer is not None:
                break
        if answer:
            self._remember()
        elif answer is not None:
            self._solver.add([[literal ^ 1 for literal in literals]])
        return answer

    def _remember(self) -> None:
        nodes = self._solver.values(len(self.graph))
        bit = 1 << len(self._recent)
        self._recent.append(frozenset(np.flatnonzero(nodes[1 : self.graph.inputs + 1]).tolist()))
        values = self._values
        for literal in (2 * np.arange(len(nodes)) + ~nodes).tolist():
            values[literal] |= bit

    @property
    def last_row(self) -> Row:
        return self._recent[-1]

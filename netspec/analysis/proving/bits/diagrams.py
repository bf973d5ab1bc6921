"""Binary decision diagrams of whole goals. They settle counting and adding, where SAT solvers are weakest."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from netspec.analysis.proving.bits.diagram_kernel import FIELDS, STEPS, UNFINISHED, both, edge_of
from netspec.analysis.proving.bits.graph import NO, YES, Gate, Graph
from netspec.analysis.proving.bits.simulation import Row
from netspec.numeric import jit

_MOST_TESTS = 1 << 24  # in about 400 MB
_STEP_WORK = 150
_PLAIN_STEP_WORK = 10_000  # without numba
_CALL_WORK = 5_000
_PORTION = 200_000_000  # of work, for one call of the kernel


class TooLarge(Exception):
    pass


class Diagrams:
    def __init__(self, graph: Graph, goals: Sequence[int], work: int, spend: Callable[[int], None]) -> None:
        self._graph = graph
        self._spend = spend
        self._step_work = _STEP_WORK if jit.enabled() else _PLAIN_STEP_WORK
        self._most_steps = work // self._step_work
        self._order = _input_order(graph, goals)
        size = min(_MOST_TESTS, 1 << (self._most_steps // 2 + 4 * len(self._order)).bit_length())
        self._tests = np.zeros((size, 3), np.int32)
        self._tests[0, 0] = len(self._order)
        self._counts = np.array([1, 0], np.int64)
        numbers = np.zeros(2 * size, np.int32)
        waiting = np.zeros((len(self._order) + 1, FIELDS), np.int64)
        self._tables = self._tests, numbers, np.zeros((size // 4, 3), np.int32), waiting, self._counts
        self._edges = {0: NO}  # by node
        for place, position in enumerate(self._order):
            self._edges[position + 1] = edge_of(place, NO, YES, self._tests, numbers, self._counts)

    def row(self, goal: int) -> Row | None:
        """One where the goal holds, if there is any. Raises TooLarge when the work is used up."""
        for node in self._graph.under([goal]):
            if node not in self._edges:
                self._edges[node] = self._gate(self._graph.gates[node])
        if (edge := self._edge(goal)) == NO:
            return None
        ones = []
        while edge != YES:
            place, low, high = self._tests[edge >> 1].tolist()
            if low ^ edge & 1 == NO:
                ones.append(self._order[place])
                low = high
            edge = low ^ edge & 1
        return frozenset(ones)

    def _edge(self, literal: int) -> int:
        return self._edges[literal >> 1] ^ literal & 1

    def _gate(self, gate: Gate) -> int:
        # Terms of equal weight may change places. In the order of the inputs, each step is only one new test.
        weighted = zip(gate.shape.weights, map(self._edge, gate.terms), strict=True)
        terms = [edge for _, edge in sorted(weighted, key=lambda term: (-term[0], self._tests[term[1] >> 1, 0]))]
        made = [NO, YES]
        for term, low, high in gate.shape.steps or ():
            made.append(self._both(made[low] ^ 1, self._both(terms[term], made[high]) ^ 1) ^ 1)
        return made[-1]

    def _both(self, one: int, other: int) -> int:
        while True:
            before = int(self._counts[STEPS])
            edge = int(both(one, other, *self._tables, before + _PORTION // self._step_work))
            steps = int(self._counts[STEPS]) - before
            self._spend(_CALL_WORK + steps * self._step_work)
            if edge != UNFINISHED and before <= self._most_steps:
                return edge
            if not steps or before > self._most_steps:
                raise TooLarge


def _input_order(graph: Graph, goals: Sequence[int]) -> list[int]:
    """As a walk from the goals meets them, deepest term first. That keeps together the inputs that meet early."""
    depths = [0] * (graph.inputs + 1)
    for gate in graph.gates.values():
        depths.append(1 + max(depths[term >> 1] for term in gate.terms))
    seen: dict[int, None] = {0: None}
    pending = [goal >> 1 for goal in reversed(goals)]
    while pending:
        if (node := pending.pop()) not in seen:
            seen[node] = None
            if node in graph.gates:
                pending += sorted((term >> 1 for term in reversed(graph.gates[node].terms)), key=depths.__getitem__)
    return graph.support(list(seen)[1:])

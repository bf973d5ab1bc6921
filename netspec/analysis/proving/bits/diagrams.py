"""Binary decision diagrams of whole goals. They settle counting and adding, where SAT solvers are weakest."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from netspec.analysis.proving.bits.graph import NO, YES, Gate, Graph
from netspec.analysis.proving.bits.simulation import Row

MOST_INPUTS = 600  # `_both` calls itself once for each
_PAIR_WORK = 2_000
_COUNTED_TOGETHER = 4_096


class TooLarge(Exception):
    pass


class Diagrams:
    """An edge is twice the number of a test, plus 1 if it is negated. Test 0 is false, so NO and YES are edges."""

    def __init__(self, graph: Graph, goals: Sequence[int], work: int, spend: Callable[[int], None]) -> None:
        self._graph = graph
        self._spend = spend
        self._most = work // _PAIR_WORK
        self._order = _input_order(graph, goals)
        self._tests = [(len(self._order), NO, NO)]  # the place of an input in the order; the edges for 0 and for 1
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._pairs: dict[int, int] = {}
        self._edges = {0: NO} | {position + 1: self._test(n, NO, YES) for n, position in enumerate(self._order)}

    def row(self, goal: int) -> Row | None:
        """One where the goal holds, if there is any. Raises TooLarge when the work is used up."""
        for node in self._graph.under([goal]):
            if node not in self._edges:
                self._edges[node] = self._gate(self._graph.gates[node])
        if (edge := self._edge(goal)) == NO:
            return None
        ones = []
        while edge != YES:
            place, low, high = self._tests[edge >> 1]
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
        terms = [edge for _, edge in sorted(weighted, key=lambda term: (-term[0], self._tests[term[1] >> 1][0]))]
        made = [NO, YES]
        for term, low, high in gate.shape.steps or ():
            made.append(self._both(made[low] ^ 1, self._both(terms[term], made[high]) ^ 1) ^ 1)
        return made[-1]

    def _test(self, place: int, low: int, high: int) -> int:
        if low == high:
            return low
        flip = low & 1
        test = place, low ^ flip, high ^ flip
        if (number := self._numbers.setdefault(test, len(self._tests))) == len(self._tests):
            self._tests.append(test)
        return 2 * number + flip

    def _both(self, one: int, other: int) -> int:
        if one > other:
            one, other = other, one
        if one <= YES or one ^ other <= 1:
            return other if one in (YES, other) else NO
        if (found := self._pairs.get(pair := one << 32 | other)) is not None:
            return found
        place, low, high = self._tests[one >> 1]
        other_place, other_low, other_high = self._tests[other >> 1]
        low, high = (low ^ one & 1, high ^ one & 1) if place <= other_place else (one, one)
        if other_place <= place:
            place, other_low, other_high = other_place, other_low ^ other & 1, other_high ^ other & 1
        else:
            other_low = other_high = other
        self._pairs[pair] = found = self._test(place, self._both(low, other_low), self._both(high, other_high))
        if not len(self._pairs) % _COUNTED_TOGETHER:
            self._spend(_COUNTED_TOGETHER * _PAIR_WORK)
            if len(self._pairs) > self._most:
                raise TooLarge
        return found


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

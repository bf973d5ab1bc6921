"""Threshold gates on bits, as a graph in which equal gates are one node.

Node 0 is false, the inputs follow, and a gate comes after its terms. A *literal* is twice a node's number, plus 1
if it is negated.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import gcd, inf
from typing import NamedTuple

from netspec.analysis.proving.bits.shapes import Shape

NO, YES = 0, 1
_BUFFER = Shape((1,), 1)


class Gate(NamedTuple):
    shape: Shape
    terms: tuple[int, ...]  # literals


class Graph:
    def __init__(self, inputs: int, shapes: dict[tuple[tuple[int, ...], int], Shape] | None = None) -> None:
        self.inputs = inputs
        self.gates: dict[int, Gate] = {}  # by node, in order
        self.sums: dict[int, Gate] = {}  # for a node that ends a tree of adders, the one gate that it stands for
        self.shapes = {} if shapes is None else shapes
        self._literals: dict[Gate, int] = {}

    def __len__(self) -> int:
        return 1 + self.inputs + len(self.gates)

    @staticmethod
    def input(position: int) -> int:
        return 2 * position + 2

    @property
    def has_large_gates(self) -> bool:
        return not all(shape.is_small for shape in self.shapes.values())

    def empty(self) -> Graph:
        """Another graph on the same inputs."""
        return Graph(self.inputs, self.shapes)

    def at_least(self, need: int, terms: Iterable[tuple[int, int]]) -> int:
        """Where the weights of the true literals add up to `need`. A term is a literal and a weight of either sign."""
        need, weights = _normal(need, terms)
        total = sum(weights.values())
        if not 0 < need <= total:
            return YES if need <= 0 else NO
        # A gate and the negation of its dual are one function, so only one of the two forms is kept.
        dual = total - need + 1
        flip = int(need < dual or (need == dual and min(weights) & 1))
        ordered = sorted((-weight, literal ^ flip) for literal, weight in weights.items())
        literals = tuple(literal for _, literal in ordered)
        if len(literals) == 1:
            return literals[0] ^ flip
        key = tuple(-weight for weight, _ in ordered), max(need, dual)
        gate = Gate(self.shapes.get(key) or self.shapes.setdefault(key, Shape(*key)), literals)
        if gate not in self._literals:
            self._literals[gate] = self._added(gate) if gate.shape.steps else self._by_adders(gate)
        return self._literals[gate] ^ flip

    def _added(self, gate: Gate) -> int:
        node = len(self)
        self.gates[node] = gate
        return 2 * node

    def all_of(self, literals: Sequence[int]) -> int:
        return self.at_least(len(literals), [(literal, 1) for literal in literals])

    def any_of(self, literals: Sequence[int]) -> int:
        return self.at_least(1, [(literal, 1) for literal in literals])

    def _by_adders(self, gate: Gate) -> int:
        """Add the weights digit by digit, from an offset that makes the answer the top digit."""
        top = sum(gate.shape.weights).bit_length()
        digits: dict[int, deque[int]] = defaultdict(deque)
        for literal, weight in [*zip(gate.terms, gate.shape.weights, strict=True), (YES, (1 << top) - gate.shape.need)]:
            for place in range(weight.bit_length()):
                if weight >> place & 1:
                    digits[place].append(literal)
        for place in range(top):
            while len(digit := digits[place]) > 1:
                terms = [(digit.popleft(), 1) for _ in range(min(3, len(digit)))]
                carry = self.at_least(2, terms)
                digit.append(self.at_least(1, [*terms, (carry, -2)]))
                digits[place + 1].append(carry)
        literal = self._added(Gate(_BUFFER, (self.any_of(digits[top]),)))
        self.sums[literal >> 1] = gate
        return literal

    def copied(self, gate: Gate, literal_of: Callable[[int], int]) -> int:
        """Another graph's gate."""
        return self.at_least(gate.shape.need, zip(map(literal_of, gate.terms), gate.shape.weights, strict=True))

    def _by_steps(self, gate: Gate, literal_of: Callable[[int], int]) -> int:
        """The same, as a gate for each step of its diagram."""
        terms = list(map(literal_of, gate.terms))
        made = [NO, YES]
        for term, low, high in gate.shape.steps or ():
            made.append(self.at_least(2, [(made[low], 2), (terms[term], 1), (made[high], 1)]))
        return made[-1]

    def under(self, literals: Iterable[int], gates: Mapping[int, Gate] | None = None) -> list[int]:
        """The nodes of these literals and all that they read, in order, but not node 0."""
        gates = gates or self.gates
        found = {literal >> 1 for literal in literals}
        pending = list(found)
        while pending:
            if gate := gates.get(pending.pop()):
                new = {term >> 1 for term in gate.terms} - found
                found |= new
                pending += new
        return sorted(found - {0})

    def size_of(self, literal: int) -> float:
        """The steps of its own diagram."""
        if literal >> 1 in self.sums:
            return inf
        gate = self.gates.get(literal >> 1)
        return len(gate.shape.steps or ()) if gate else 0

    def support(self, nodes: Iterable[int]) -> list[int]:
        """The positions of the inputs among these nodes."""
        return [node - 1 for node in nodes if node <= self.inputs]

    def spelt_out(self, goals: Sequence[int]) -> tuple[Graph, list[int]]:
        """A graph of what the goals read, in gates that are all small; and the goals in it."""
        graph = self.empty()
        made = {node: 2 * node for node in range(self.inputs + 1)}

        def literal_of(literal: int) -> int:
            return made[literal >> 1] ^ literal & 1

        for node in self.under(goals):
            if gate := self.gates.get(node):
                made[node] = (graph.copied if gate.shape.is_small else graph._by_steps)(gate, literal_of)
        return graph, list(map(literal_of, goals))


def _normal(need: int, terms: Iterable[tuple[int, int]]) -> tuple[int, dict[int, int]]:
    """The same comparison with each node once, and with positive weights that are no larger than they need be."""
    signed: dict[int, int] = {}
    for literal, weight in terms:
        if literal & 1:
            need -= weight
            weight = -weight
        signed[literal & ~1] = signed.get(literal & ~1, 0) + weight
    signed.pop(NO, None)
    need -= sum(weight for weight in signed.values() if weight < 0)
    weights = {literal ^ (weight < 0): abs(weight) for literal, weight in signed.items() if weight}
    total = sum(weights.values())
    if not 0 < need <= total:
        return need, weights
    # A weight beyond the need does no more than the need. The same holds for the dual, which counts false terms.
    weights = {literal: min(weight, need) for literal, weight in weights.items()}
    dual = sum(weights.values()) - need + 1
    weights = {literal: min(weight, dual) for literal, weight in weights.items()}
    need = sum(weights.values()) - dual + 1
    common = gcd(*weights.values())
    return -(-need // common), {literal: weight // common for literal, weight in weights.items()}

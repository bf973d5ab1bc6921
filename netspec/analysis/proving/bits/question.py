"""Which questions are about bits, and their formulas as a graph of threshold gates."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from netspec.analysis.proving.bits.graph import YES, Graph
from netspec.analysis.proving.budget import Budget
from netspec.analysis.proving.definition import Side
from netspec.analysis.proving.scene import Scene
from netspec.model.circuit import Circuit
from netspec.model.domain import Column
from netspec.model.formulas import TRUE, Gate, Plane, Sum, Value, Variable, added, node_of, whole_numbers

_LONG = 16  # weights of a unit
_MOST_IN_LONG_PLANES = 2_000  # weights. Each takes some hundred gates, so more are left to linear programs
_LOGIC = ("gate", "and", "or")  # the kinds of layer that are no such planes


def is_about_bits(columns: Sequence[Column], sides: Sequence[Side]) -> bool:
    circuits = [side for side in sides if isinstance(side, Circuit)]
    every = [*columns, *(column for circuit in circuits for column in circuit.domain.columns)]
    return all(column.type == "bit" and not (column.gaps or column.quantiser) for column in every) and all(
        map(_is_logic, circuits)
    )


def _is_logic(circuit: Circuit) -> bool:
    if circuit.rule == "largest" or not all(layer.threshold for layer in circuit.layers):
        return False
    fan_ins = [np.bincount(layer.entries()[0]) for layer in circuit.layers if layer.kind not in _LOGIC]
    return sum(int(counts[counts > _LONG].sum()) for counts in fan_ins) <= _MOST_IN_LONG_PLANES


def as_gates(scene: Scene, goals: Sequence[Sequence[int]], budget: Budget) -> tuple[Graph, list[int]]:
    """The graph has an input for each column. A goal is some literals that are all to hold, and becomes one."""
    goals = [scene.with_facts(goal) for goal in goals]
    graph = Graph(len(scene.inputs))
    literals = {TRUE: YES}  # for the nodes that are true or false
    sums: dict[int, Sum] = {}  # for the others: a factor for each of some literals of the graph

    def literal_of(literal: int) -> int:
        return literals[node_of(literal)] ^ (literal < 0)

    def total(node: Plane | Value) -> Sum:
        terms = [sums[term] if term in sums else {literals[term]: 1} for term in node.terms]
        return added(zip(node.numbers, [*terms, {YES: 1}], strict=True))

    def positive(number: Sum, strict: bool) -> int:
        terms, weights, _ = whole_numbers(number)
        return graph.at_least(int(strict), zip(terms, weights, strict=False))

    for position in scene.formulas.under(literal for goal in goals for literal in goal):
        budget.spend(0)
        match node := scene.formulas.nodes[position]:
            case Variable():
                low, high = scene.domain.columns[node.position].bounds
                literals[position] = graph.input(node.position) if low < high else int(low > 0)
            case Gate():
                join = graph.all_of if node.kind == "and" else graph.any_of
                literals[position] = join(list(map(literal_of, node.terms)))
            case Plane():
                literals[position] = positive(total(node), node.strict)
            case Value(activation="relu"):  # each term counts only where the sum is positive
                inner = total(node)
                active = positive(inner, True)
                sums[position] = added(
                    (Fraction(factor, node.divisor), {graph.all_of([term, active]): 1})
                    for term, factor in inner.items()
                )
    return graph, [graph.all_of(list(map(literal_of, goal))) for goal in goals]

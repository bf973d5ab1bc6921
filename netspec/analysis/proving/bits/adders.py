"""Comparing one long sum with a tree of adders, which defeats both SAT and decision diagrams.

An adder's signals obey a linear identity, such as a + b + c = sum + 2 carry. Such identities are found in the truth
tables of small windows. Adding them to a long sum changes it on no row, and can leave only the tree's last signals.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import product
from math import gcd

from netspec.analysis.proving.bits.graph import YES, Gate, Graph
from netspec.analysis.proving.bits.simulation import counting_rows, value_of

_LONG = 16  # a gate with more terms is a long sum, unless its covers are small
_MOST_LEAVES = 9  # of a window, unless its first gate has more terms
_MOST_SIGNALS = 40  # of a window

_Equation = dict[int, int]  # a factor for each signal; the products add up to 0


class _Echelon:
    """Equations, each kept under its lowest signal. Those in `last` count as higher than all others."""

    def __init__(self, spend: Callable[[int], None], last: Container[int] = ()) -> None:
        self._spend = spend
        self._last = last
        self._kept: dict[int, _Equation] = {}

    def _rank(self, signal: int) -> tuple[bool, int]:
        return signal in self._last, signal

    def reduced(self, equation: _Equation) -> _Equation:
        """A positive multiple of it, plus multiples of the others, that has none of their lowest signals."""
        while (signal := min(equation.keys() & self._kept.keys(), key=self._rank, default=None)) is not None:
            other = self._kept[signal]
            factor = equation[signal] if other[signal] > 0 else -equation[signal]
            total = {key: value * abs(other[signal]) for key, value in equation.items()}
            for key, value in other.items():
                total[key] = total.get(key, 0) - factor * value
            common = gcd(*total.values())
            equation = {key: value // common for key, value in total.items() if value}
            self._spend(500 * len(total))
        return equation

    def add(self, equation: _Equation) -> _Equation:
        if equation := self.reduced(equation):
            self._kept[min(equation, key=self._rank)] = equation
        return equation


def with_short_sums(graph: Graph, goals: Sequence[int], spend: Callable[[int], None]) -> tuple[Graph, list[int]]:
    """A graph of the same goals, in which each long sum reads the latest signals that it can."""
    every = graph.gates | graph.sums
    gates = {node: every[node] for node in graph.under(goals, every) if node in every}
    late: dict[int, Gate] = {}  # the long sums, and all that reads them
    for node, gate in gates.items():
        if _is_long(gate) or any(term >> 1 in late for term in gate.terms):
            late[node] = gate
    if not late:
        return graph, list(goals)
    early = {node: gate for node, gate in gates.items() if node not in late}
    one = len(graph)  # the signal that is always 1
    identities = [each for leaves, inner in _windows(early) for each in _identities(leaves, inner, one, spend)]
    # A sum is best left on what the last adders put out. Which signals those are is a guess, so two are tried.
    systems = [_Echelon(spend, last={one}), _Echelon(spend, last={one, *_read_by_others(early, identities)})]
    for system, identity in product(systems, identities):
        system.add(identity)

    new = graph.empty()
    made = {node: 2 * node for node in range(graph.inputs + 1)} | {one: YES}

    def literal_of(literal: int) -> int:
        return made[literal >> 1] ^ literal & 1

    for node, gate in (early | late).items():
        made[node] = new.copied(gate, literal_of)
        for system in systems if _is_long(gate) else ():
            total = system.reduced(_sum(gate, one))
            rewritten = new.at_least(0, [(made[signal], factor) for signal, factor in total.items()])
            if new.size_of(rewritten) < new.size_of(made[node]):
                made[node] = rewritten
    return new, list(map(literal_of, goals))


def _read_by_others(gates: dict[int, Gate], identities: list[_Equation]) -> set[int]:
    """The terms of each gate that is no part of an adder: no identity has both it and one of its terms."""
    reads = {node: {term >> 1 for term in gate.terms} for node, gate in gates.items()}
    adding = {node for identity in identities for node in identity if reads.get(node, set()) & identity.keys()}
    return {term for node in gates.keys() - adding for term in reads[node]}


def _is_long(gate: Gate) -> bool:
    return len(gate.terms) > _LONG and not gate.shape.is_small


def _sum(gate: Gate, one: int) -> _Equation:
    """It is at least 0 where the gate holds."""
    terms = list(zip(gate.terms, gate.shape.weights, strict=True))
    constant = sum(weight for term, weight in terms if term & 1) - gate.shape.need
    return {term >> 1: -weight if term & 1 else weight for term, weight in terms} | {one: constant}


def _windows(gates: dict[int, Gate]) -> Iterator[tuple[list[int], dict[int, Gate]]]:
    """Some signals, and the gates that those decide. Each gate gives its own terms, and a wider cut below them."""
    reads = {node: frozenset(term >> 1 for term in gate.terms) for node, gate in gates.items()}
    readers = defaultdict(list)
    for node, terms in reads.items():
        for term in terms:
            readers[term].append(node)
    cuts: dict[frozenset[int], None] = {}
    for cut in reads.values():
        if len(cut) > _LONG:
            continue
        cuts[cut] = None
        seen = set(cut)
        while options := [(len(reads[leaf] - seen), -leaf) for leaf in cut if leaf in reads]:
            leaf = -min(options)[1]
            if len(wider := cut - {leaf} | reads[leaf] - seen) > _MOST_LEAVES or len(seen) > _MOST_SIGNALS:
                break
            cut = wider
            seen |= cut
        cuts[cut] = None
    for cut in cuts:
        signals = sorted(cut)
        known = set(cut)
        for signal in signals:  # the list grows on the way
            for reader in readers[signal]:
                if len(known) < _MOST_SIGNALS and reader not in known and reads[reader] <= known:
                    known.add(reader)
                    signals.append(reader)
        yield signals[: len(cut)], {node: gates[node] for node in signals[len(cut) :]}


def _identities(
    leaves: list[int], inner: dict[int, Gate], one: int, spend: Callable[[int], None]
) -> Iterator[_Equation]:
    """Those that hold for all values of the leaves."""
    every = (1 << (1 << len(leaves))) - 1
    tables = {one: every} | dict(zip(leaves, counting_rows(len(leaves)), strict=True))
    values = {YES: every}
    for node in (*leaves, *inner):
        if node in inner:
            tables[node] = value_of(inner[node], values)
        values[2 * node], values[2 * node + 1] = tables[node], every ^ tables[node]
    spend(len(tables) ** 2 * (200 + every.bit_length() // 10))
    # A weighted sum of the tables is 0 just when its dot product with each of them is. Those get negative keys.
    products = _Echelon(spend)
    for node, table in tables.items():
        dots = {~other: count for other, its in tables.items() if (count := (table & its).bit_count())}
        if min(left := products.add({node: 1} | dots)) >= 0:
            yield left

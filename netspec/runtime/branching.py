"""A circuit of planes, ANDs and ORs as a branching program, which tests few of the planes for each row.

A node is (plane, where to go if its unit fires, where to go if not), and comes after the nodes that it goes
to. A negative destination is a leaf, which holds an answer.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from netspec.model.circuit import Circuit
from netspec.model.layer import RESTING, Layer
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Bools, Floats, Ints
from netspec.runtime.coverage import proves_cover

Nodes = NDArray[np.int32]
Literal = tuple[int, bool]  # a signal, and whether it must fire
Tap = tuple[int, int]  # an output unit's signal, and the class that it votes for
Cell = tuple[dict[int, bool], int]  # the literals that must all hold, and the leaf if they do

PLANE, YES, NO = range(3)  # the columns of a node
_DEEPEST = 250  # layers, and levels of a tree: the translation recurses through both
_WORTH_PROVING = 0.2  # the share of all cells that the last class must have to repay a proof of coverage


def leaf(answer: int) -> int:
    """The destination for a class position or NO_CLASS. The same formula turns a leaf back into its answer."""
    return -2 - answer


@dataclass(frozen=True)
class Program:
    nodes: Nodes
    root: int


class _Unfit(Exception):
    """A unit is neither AND nor OR, or the program would be far larger than the circuit."""


def _layer_gates(layer: Layer, first_source: int, resting: Floats) -> tuple[Bools, Ints, Ints, Bools]:
    """Whether each unit is an AND, rather than an OR; and the unit, signal and sign of each literal, by unit.

    `resting` has each signal's value when it does not fire, or NaN if it is an input.
    """
    units, columns, weights = layer.entries()
    signals = columns + first_source
    # Floats add small multiples of a half with no error.
    doubled = 2 * np.append(weights, layer.bias)
    if layer.digits or np.isnan(resting[signals]).any() or (doubled % 1).any() or abs(doubled).sum() > 1e14:
        raise _Unfit
    at_rest = weights * resting[signals]
    highest = layer.bias + np.bincount(units, np.maximum(weights, at_rest), len(layer))
    lowest = layer.bias + np.bincount(units, np.minimum(weights, at_rest), len(layer))
    least_change = np.full(len(layer), np.inf)  # of the sum, when one source changes
    np.minimum.at(least_change, units, np.abs(weights - at_rest))
    threshold = np.where(layer.strict, 0.25, 0.0)
    always = lowest >= threshold
    never = highest < threshold
    is_and = always | (~never & (highest - least_change < threshold))
    is_or = never | (lowest + least_change >= threshold)
    if not (is_and | is_or).all():
        raise _Unfit
    # A constant unit is an AND or an OR of nothing.
    kept = ~(always | never)[units]
    return is_and, units[kept], signals[kept], weights[kept] > 0


class _Gates:
    """The threshold units after the first layer, as ANDs and ORs of literals. They are looked up by signal number."""

    def __init__(self, circuit: Circuit) -> None:
        resting = np.full(circuit.starts[-1], np.nan)
        self.is_and = np.zeros(circuit.starts[-1], bool)
        literals = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, bool))]
        for position, layer in enumerate(takewhile(lambda layer: layer.threshold, circuit.layers)):
            own = slice(circuit.starts[position], circuit.starts[position + 1])
            if position:
                self.is_and[own], units, sources, fires = _layer_gates(layer, circuit.first_source(position), resting)
                literals.append((units + own.start, sources, fires))
            resting[own] = RESTING[layer.activation]
        self.owners, self.sources, self.fires = map(np.concatenate, zip(*literals, strict=True))
        self._starts = np.searchsorted(self.owners, np.arange(circuit.starts[-1] + 1))

    def literals(self, gate: int) -> list[Literal]:
        own = slice(self._starts[gate], self._starts[gate + 1])
        return list(zip(self.sources[own].tolist(), self.fires[own].tolist(), strict=True))


class _Translator:
    def __init__(self, circuit: Circuit) -> None:
        self.planes = circuit.layers[0]
        self.first_plane = circuit.starts[0]
        self.first_gate = circuit.starts[1]
        self.gates = _Gates(circuit)
        self.flat_nodes: list[int] = []
        self.translated: dict[tuple[int, int, int], int] = {}  # the results of `branch`
        self.exclusive = True  # whether every split has ended in just one cell, with all its tests made
        self.size_limit = 24 * len(self.gates.sources) + 30_000

    def node(self, signal: int, yes: int, no: int) -> int:
        if yes == no:
            return yes
        self.flat_nodes += (signal - self.first_plane, yes, no)
        return len(self.flat_nodes) // 3 - 1

    def branch(self, signal: int, yes: int, no: int) -> int:
        """A program that goes to `yes` if the signal fires, and else to `no`."""
        if signal < self.first_gate:
            return self.node(signal, yes, no)
        key = (signal, yes, no)
        if key not in self.translated:
            if len(self.flat_nodes) + len(self.translated) > self.size_limit:
                raise _Unfit
            self.translated[key] = self.chain(bool(self.gates.is_and[signal]), self.gates.literals(signal), yes, no)
        return self.translated[key]

    def chain(self, is_and: bool, literals: list[Literal], yes: int, no: int) -> int:
        """A program that tests the literals in turn, until their AND or their OR is settled."""
        rest = yes if is_and else no
        settled = no if is_and else yes
        for source, fires in reversed(literals):
            step = self.node if source < self.first_gate else self.branch
            rest = step(source, rest, settled) if fires == is_and else step(source, settled, rest)
        return rest

    def operands(self, signal: int, fires: bool, of_and: bool) -> list[Literal]:
        """Literals whose AND, or whose OR, is this literal."""
        if fires and signal >= self.first_gate:
            literals = self.gates.literals(signal)
            if self.gates.is_and[signal] == of_and or len(literals) == 1:
                return literals
        return [(signal, fires)]

    def first_to_fire(self, taps: list[Tap], by_logic_alone: bool) -> int:
        """A program for the rule "first"."""
        if (tree := self._decision_tree(taps)) is not None:
            return tree
        if not by_logic_alone and self._last_tap_takes_the_rest(taps):
            return self.in_turn(taps[:-1], leaf(taps[-1][1]), alone=False)
        return self.in_turn(taps, leaf(NO_CLASS), alone=False)

    def in_turn(self, taps: list[Tap], otherwise: int, alone: bool) -> int:
        """A program for the first tap that fires. If it must fire `alone`, a second one leads to no class."""
        root = otherwise
        for position, (tap, vote) in reversed(list(enumerate(taps))):
            fired = leaf(vote)
            if alone:
                for later, _ in taps[position + 1 :]:
                    fired = self.branch(later, leaf(NO_CLASS), fired)
            root = self.branch(tap, fired, root)
            if len(self.flat_nodes) > self.size_limit:
                raise _Unfit
        return root

    def _last_tap_takes_the_rest(self, taps: list[Tap]) -> bool:
        """Whether the taps are unions of cells that provably cover all of space. The last one then needs no test."""
        gates = self.gates
        unions = [[cell for cell, fires in self.operands(tap, True, of_and=False) if fires] for tap, _ in taps]
        cells = np.unique(np.array([cell for union in unions for cell in union], np.int64))
        if len(unions[-1]) < _WORTH_PROVING * len(cells) or not gates.is_and[cells].all():
            return False
        own = np.isin(gates.owners, cells)
        if (gates.sources[own] >= self.first_gate).any():
            return False
        owners = np.searchsorted(cells, gates.owners[own])
        return proves_cover(self.planes, len(cells), owners, gates.sources[own] - self.first_plane, gates.fires[own])

    def _decision_tree(self, taps: list[Tap]) -> int | None:
        """A program for the first tap that fires, if all the ANDs under the taps test a common plane."""
        cells: list[Cell] = []
        for tap, vote in taps:
            for term in self.operands(tap, True, of_and=False):
                cells.append((dict(self.operands(*term, of_and=True)), leaf(vote)))
                # Look at each power of two, since a Voronoi diagram has many cells and no such plane.
                if len(cells).bit_count() == 1 and self._common_plane(cells) is None:
                    return None
        return None if self._common_plane(cells) is None else self._split(cells, 0)

    def partitions(self, count: int) -> tuple[int, ...]:
        """The roots of trees whose leaves are, in order, so many gates. A leaf holds its gate's position."""
        roots = []
        cells: list[Cell] = []
        share = Fraction(0)  # a leaf at depth d is 2**-d of its tree
        for position in range(count):
            tests = dict(self.operands(self.first_gate + position, True, of_and=True))
            cells.append((tests, leaf(position)))
            share += Fraction(1, 2 ** len(tests))
            if share == 1:
                roots.append(self._split(cells, 0))
                cells, share = [], Fraction(0)
        if cells or not self.exclusive or min(roots) < 0:
            raise _Unfit
        return tuple(roots)

    def _common_plane(self, cells: list[Cell]) -> int | None:
        shortest: dict[int, bool] = min((tests for tests, _ in cells), key=len, default={})
        for signal in shortest:
            if signal < self.first_gate and all(signal in tests for tests, _ in cells):
                return signal
        return None

    def _split(self, cells: list[Cell], depth: int) -> int:
        if depth < _DEEPEST and (plane := self._common_plane(cells)) is not None:
            sides: dict[bool, list[Cell]] = {False: [], True: []}
            for tests, answer in cells:
                sides[tests.pop(plane)].append((tests, answer))
            no = self._split(sides[False], depth + 1)
            yes = self._split(sides[True], depth + 1)
            return self.node(plane, yes, no)
        self.exclusive &= len(cells) == 1 and not cells[0][0]
        root = leaf(NO_CLASS)
        for tests, answer in reversed(cells):
            root = self.chain(True, list(tests.items()), answer, root)
        return root


def partitions(circuit: Circuit) -> tuple[Nodes, tuple[int, ...]] | None:
    """The nodes and the roots, if the second layer's units are the leaves of whole trees over the first."""
    if not all(layer.threshold for layer in circuit.layers[:2]):
        return None
    try:
        translator = _Translator(circuit)
        roots = translator.partitions(len(circuit.layers[1]))
    except _Unfit:
        return None
    return np.array(translator.flat_nodes, np.int32).reshape(-1, 3), roots


def translate(circuit: Circuit, by_logic_alone: bool = False) -> Program | None:
    """The program, if the first layer is planes and the rest is logic.

    With `by_logic_alone` it assumes nothing about where the planes lie, so it holds when they are rounded too.
    """
    if (
        circuit.rule not in ("first", "only", "binary")
        or len(circuit.layers) > _DEEPEST
        or not all(layer.threshold for layer in circuit.layers)
        or circuit.taps.min() < len(circuit.inputs)
    ):
        return None
    taps = list(zip(circuit.taps.tolist(), circuit.votes.tolist(), strict=True))
    try:
        translator = _Translator(circuit)
        if circuit.rule == "binary":
            root = translator.branch(taps[0][0], leaf(1), leaf(0))
        elif circuit.rule == "first":
            root = translator.first_to_fire(taps, by_logic_alone)
        else:
            root = translator.in_turn(taps, leaf(NO_CLASS), alone=True)
    except _Unfit:
        return None
    return Program(np.array(translator.flat_nodes, np.int32).reshape(-1, 3), root)

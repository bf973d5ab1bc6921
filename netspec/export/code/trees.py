"""Planes with logic as trees to walk, which test few planes for each row and store no signals."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from netspec.export.code.plan import Numbers, Tree
from netspec.model.circuit import Circuit
from netspec.model.layer import RESTING
from netspec.numeric.exact import Bools, Ints
from netspec.runtime.branching import NO, PLANE, YES, leaf, partitions, translate

_MOST_GROWTH = 2  # a program may repeat planes, and is used if it has at most so many tests for each connection
_STEPS_AT_ONCE = 8  # between looks for the rows that have reached a leaf


class Found(NamedTuple):
    """If there are `constants`, the tree's leaves count them, and their total plus `start` is the output or score."""

    tree: Tree
    constants: list[Fraction]
    start: Fraction


def class_tree(circuit: Circuit) -> Tree | None:
    """For a circuit of threshold units alone."""
    program = translate(circuit) if len(circuit.layers) > 1 else None
    if program is None:
        return None
    tree = _reachable(Tree(program.nodes, (program.root,)))
    connections = sum(layer.connections for layer in circuit.layers[1:])
    return tree if 0 < len(tree.nodes) <= _MOST_GROWTH * connections else None


def any_tree(circuit: Circuit) -> Found | None:
    """Also for a last layer that adds a constant for each leaf, of one tree or several."""
    if tree := class_tree(circuit):
        return Found(tree, [], Fraction(0))
    *tests, last = circuit.layers
    if len(tests) != 2 or last.activation != "identity" or not circuit.taps_last_layer:
        return None
    before_leaves = circuit.starts[1] - circuit.first_source(2)
    if (last.entries()[1] < before_leaves).any() or not (split := partitions(circuit)):
        return None
    tree = Tree(*split)

    # A leaf that is not reached puts out its resting value, which goes into the start.
    rest = int(RESTING[tests[1].activation])
    rows = []
    for weights, bias in map(last.exact, range(len(last))):
        constants = [(1 - rest) * weights.get(before_leaves + n, Fraction(0)) for n in range(len(tests[1]))]
        rows.append([*constants, bias + rest * sum(weights.values())])
    table = np.array(rows, object)
    if circuit.classes and len(tree.roots) == 1:
        winners = circuit.votes[(table[:, :-1] + table[:, -1:]).argmax(axis=0)]
        nodes = tree.nodes.copy()
        nodes[nodes < 0] = -2 - winners[-2 - nodes[nodes < 0]]
        return Found(replace(tree, nodes=nodes), [], Fraction(0))
    if len(table) != (2 if circuit.classes else 1):
        return None
    *constants, start = table[1] - table[0] if circuit.classes else table[0]
    return Found(tree, constants, start)


def _reachable(tree: Tree) -> Tree:
    """Without the nodes that no walk comes to."""
    nodes = tree.nodes.tolist()
    reached = {root for root in tree.roots if root >= 0}
    for number in reversed(range(len(nodes))):  # a node comes after those that it goes to
        if number in reached:
            reached.update(onward for onward in nodes[number][YES:] if onward >= 0)
    numbers = {old: new for new, old in enumerate(sorted(reached))}
    kept = [[nodes[old][PLANE], *(numbers.get(onward, onward) for onward in nodes[old][YES:])] for old in numbers]
    return Tree(np.array(kept, np.int32).reshape(-1, 3), tuple(numbers.get(root, root) for root in tree.roots))


def walked(tree: Tree, fires: Bools) -> Numbers:
    """For each row, its leaf's class, or the total of its leaves' constants. `fires` has a column for each plane."""
    # A leaf is a negative position, and so counts from the end. There it finds a node that leads back to it.
    ends = np.arange(min(tree.nodes.min(initial=-1), *tree.roots), 0)
    planes = np.append(tree.nodes[:, PLANE], np.zeros_like(ends))
    onward = np.append(tree.nodes[:, [NO, YES]], ends.repeat(2))
    outcomes = fires.ravel()
    totals = np.full(len(fires), tree.start)
    for root in tree.roots:
        places: Ints = np.full(len(fires), root)
        while len(rows := np.flatnonzero(places >= 0)):
            at = places[rows]
            firsts = rows * fires.shape[1]
            for _ in range(_STEPS_AT_ONCE):
                at = onward[at + at + outcomes[firsts + planes[at]]]
            places[rows] = at
        leaves = leaf(0) - places
        totals += leaves if tree.constants is None else tree.constants[leaves]
    return totals

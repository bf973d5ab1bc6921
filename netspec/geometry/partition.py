"""A tree of oblique planes that splits space into few convex cells, each with points of one class.

Greedy cuts make a first tree. Then its smallest cells are cut off, the planes above them move to win those
points back, and what is still mixed is split again. It works in floats, so its caller has the last word.
"""

from __future__ import annotations

from collections.abc import Iterator
from zlib import crc32

import numpy as np

from netspec.base.progress import stage
from netspec.geometry.cut_kernels import find_leaves
from netspec.geometry.cuts import above, best_cut, better_cut
from netspec.numeric import jit
from netspec.numeric.exact import Floats, Ints

# In each round, a cut must put more than so many points right to stay.
_CELL_COSTS = (8, 4, 2, 1, 1)
_EFFORT = 20_000  # over all rounds, where a cell counts as 1 and so do 10 points: huge jobs get fewer rounds
# A tree with so many cells, and so few points in each, follows noise or scattered classes. Rounds win it a few
# cells in a hundred at most, so it gets none.
_MANY_CELLS = 1000
_FEW_POINTS_PER_CELL = 8
# Kernels take over in a job of so many points, once it has made so many nodes and so looks like repaying their
# loading. The choice is by counts alone, so that the same spec always gives the same network.
_COMPILED_FROM_POINTS = 1000
_COMPILED_FROM_NODES = 100


class Tree:
    """Node 0 is the root. `children` has a node's lower and upper child; a leaf is its own, and has a label."""

    def __init__(self, z: Floats, y: Ints, seed: int) -> None:
        self._z = np.ascontiguousarray(z)
        self._y = y
        self._rng = np.random.default_rng(seed)
        self.planes = np.zeros((1, z.shape[1] + 1))
        self.children = np.zeros((1, 2), np.int64)
        self.labels = np.zeros(1, np.int64)
        self._used = 1
        self._fitted: set[tuple[bytes, int]] = set()  # planes, each with a checksum of what it was fitted to

    @property
    def _compiled(self) -> bool:
        return len(self._y) >= _COMPILED_FROM_POINTS and self._used >= _COMPILED_FROM_NODES and jit.enabled()

    def is_leaf(self, node: int) -> bool:
        return bool(self.children[node, 0] == node)

    def _visit(self) -> Iterator[tuple[int, Ints, int]]:
        """Each node, its points and its depth, parents first. The caller may change the node that it is given."""
        pending = [(0, np.arange(len(self._y)), 0)]
        while pending:
            node, rows, depth = pending.pop()
            yield node, rows, depth
            if not self.is_leaf(node):
                upper = above(self._z[rows], self.planes[node])
                low, high = self.children[node].tolist()
                pending += [(low, rows[~upper], depth + 1), (high, rows[upper], depth + 1)]

    def _answers(self, node: int, z: Floats) -> Ints:
        if self._compiled:
            nodes = np.full(len(z), node)
            find_leaves(z, self.planes, self.children, nodes)
            return self.labels.take(nodes)
        answers = np.empty(len(z), np.int64)
        pending = [(node, np.arange(len(z)))]
        while pending:
            node, rows = pending.pop()
            if self.is_leaf(node):
                answers[rows] = self.labels[node]
            elif len(rows):
                upper = above(z[rows], self.planes[node])
                pending += zip(self.children[node].tolist(), (rows[~upper], rows[upper]), strict=True)
        return answers

    def grow(self) -> int:
        """Split every mixed cell, and count the cells."""
        # Peeling off a few points at a time could take quadratic time, so deep cuts must be even.
        deep = 6 + 1.5 * np.log2(len(self._y))
        cells = 0
        with stage("Splitting the hulls", len(self._y)) as progress:
            for node, rows, depth in self._visit():
                if not self.is_leaf(node):
                    continue
                y = self._y[rows]
                plane = None
                if (y != y[:1]).any():
                    even = bool(depth + np.log2(len(y)) / 2 > deep)
                    plane = best_cut(self._z[rows], y, self._rng, even, self._compiled)
                if plane is None:
                    self.labels[node] = y[0] if len(y) else -1
                    cells += 1
                    progress.done += len(rows)
                else:
                    self._split(node, plane)
        return cells

    def _split(self, node: int, plane: Floats) -> None:
        if self._used + 2 > len(self.labels):
            self.planes = np.concatenate([self.planes] * 3)
            self.children = np.concatenate([self.children] * 3)
            self.labels = np.concatenate([self.labels] * 3)
        leaves = self._used + np.arange(2)
        self._used += 2
        self.planes[node] = plane
        self.children[node] = leaves
        self.children[leaves] = leaves[:, None]

    def arrays(self) -> tuple[Floats, Ints, Ints]:
        """Copies of the planes, children and labels."""
        return self.planes.copy(), self.children.copy(), self.labels.copy()

    def prune(self, cell_cost: float) -> None:
        """Turn nodes into leaves, so as to minimise the count of wrong points plus `cell_cost` for each cell."""
        cost: dict[int, float] = {}
        for node, rows, _ in self._visit():
            counts = np.bincount(self._y[rows], minlength=1)
            self.labels[node] = counts.argmax()
            cost[node] = len(rows) - counts.max() + cell_cost
        for node in reversed(cost):
            split = sum(cost[child] for child in self.children[node].tolist())
            if split < cost[node]:
                cost[node] = split
            else:
                self.children[node] = node

    def refit(self) -> None:
        """Fit each plane to the points that only one of its sides gets right; drop it if they all want one side."""
        with stage("Moving the planes", len(self._y)) as progress:
            for node, rows, _ in self._visit():
                self._refit_node(node, rows)
                if self.is_leaf(node):
                    progress.done += len(rows)

    def _refit_node(self, node: int, rows: Ints) -> None:
        z = self._z[rows]
        y = self._y[rows]
        while not self.is_leaf(node):
            right_below, right_above = (self._answers(child, z) == y for child in self.children[node].tolist())
            affected = right_below != right_above
            upper = right_above[affected]
            if upper.any() and not upper.all():
                plane = self.planes[node]
                checksum = crc32((2 * rows[affected] + upper).tobytes())
                if (plane.tobytes(), checksum) not in self._fitted:
                    plane[:] = better_cut(z[affected], upper, plane, self._rng, self._compiled)
                    self._fitted.add((plane.tobytes(), checksum))
                return
            # One child does as well alone, and takes the node's place.
            child = int(self.children[node, int(upper.any())])
            self.planes[node] = self.planes[child]
            self.labels[node] = self.labels[child]
            self.children[node] = node if self.is_leaf(child) else self.children[child]


def partition(z: Floats, y: Ints, seed: int) -> Tree:
    tree = Tree(z, y, seed)
    fewest = tree.grow()
    best = tree.arrays()
    rounds = min(len(_CELL_COSTS), _EFFORT // (fewest + len(y) // 10))
    if fewest > max(_MANY_CELLS, len(y) / _FEW_POINTS_PER_CELL):
        rounds = 0
    for cell_cost in _CELL_COSTS[len(_CELL_COSTS) - rounds :]:
        tree.prune(cell_cost)
        for _ in range(2):
            tree.refit()
        if (cells := tree.grow()) <= fewest:
            fewest = cells
            best = tree.arrays()
    tree.planes, tree.children, tree.labels = best
    for _ in range(2 if rounds else 1):
        tree.refit()
    return tree

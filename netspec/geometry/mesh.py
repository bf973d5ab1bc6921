"""A Delaunay triangulation that grows by batches of points: the tables that the kernels work on."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from netspec.geometry import triangulation
from netspec.geometry.triangulation import INFINITE, NEXT_POINT, UNUSED, USED, Indices
from netspec.numeric.exact import Floats, Ints
from netspec.numeric.jit import Kernel
from netspec.solve.rational import determinant

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)


class Mesh:
    """A growing triangulation of some of the points. `positions` says which, in the order of their insertion.

    `axes` has a row for each of 3 coordinates, the independent ones first. `seeds` are the corners of a simplex, and
    `whole` gives a coordinate exactly.
    """

    def __init__(
        self, axes: Floats, metric: list[int], seeds: list[int], whole: Callable[[float], int], input_error: float
    ) -> None:
        self.axes = axes
        points = axes.T
        self.weights = np.array(metric, np.float64)
        self.rank = rank = len(seeds) - 1
        self.count = len(seeds)
        self.positions = np.empty(len(points), np.int64)
        self._points = np.empty((len(points), 3))
        exact_sign = _exact_sign(self._points, metric, rank, whole)
        self._points[: self.count] = points[seeds]
        if exact_sign(0, 1, 2, 3, rank, rank) < 0:
            seeds = [seeds[1], seeds[0], *seeds[2:]]
        self._points[: self.count] = points[seeds]
        self.positions[: self.count] = seeds

        plain_seconds = len(points) * (4e-4 if rank == 2 else 2e-3)
        self.compiled = triangulation.insert.sized(plain_seconds) is triangulation.insert
        callback = _CALLBACK(exact_sign) if self.compiled else exact_sign
        self._space = (self._points, self.weights, rank, input_error, callback)
        self._state = np.zeros(4, np.int64)
        self._corners, self._across = _first_simplices(rank)
        self._free = np.empty(0, np.int32)
        self._state[NEXT_POINT] = self.count
        self._state[USED] = len(self._corners)
        self._make_room(len(points) * (2 if rank == 2 else 7) + 1024)

    def _make_room(self, simplices: int) -> None:
        self._corners = _grown(self._corners, simplices)
        self._across = _grown(self._across, simplices)
        self._free = _grown(self._free, simplices + 1)
        self._visits = np.zeros(simplices, np.int32)
        self._boundary = np.empty((simplices, 7), np.int32)
        self._ridges = np.empty((2 * simplices, 5), np.int32)
        self._heads = np.full(len(self._points) + 1, -1, np.int32)

    def _run(self, kernel: Kernel, *arguments: Any) -> Any:
        return (kernel.calling_back if self.compiled else _on_views(kernel))(self._space, *arguments)

    def insert(self, positions: Ints) -> None:
        new = slice(self.count, self.count + len(positions))
        self.positions[new] = positions
        self._points[new] = self.axes.take(positions, axis=1).T
        self.count = new.stop
        while not self._run(
            triangulation.insert, self._corners, self._across, self._state, self.count, self._visits, self._free,
            self._boundary, self._ridges, self._heads,
        ):  # fmt: skip
            self._make_room(2 * len(self._corners))

    def mixed_simplices(self, groups: Ints, since: int) -> Ints:
        """The corners' positions of the simplices that join groups, and have a point inserted since that count."""
        corners = self._corners[: self._state[USED], : self.rank + 1]
        newest = reduce(np.maximum, corners.T)
        recent = np.flatnonzero((newest >= since) & (corners[:, 0] != UNUSED))
        corners = corners.take(recent, axis=0)
        own = groups[self.positions[: self.count]]
        usual = own.take(newest[recent])
        mixed = reduce(np.logical_or, ((own.take(corner) != usual) & (corner != INFINITE) for corner in corners.T))
        corners = corners.compress(mixed, axis=0)
        return np.where(corners == INFINITE, INFINITE, self.positions[corners])

    def neighbours(self, groups: Ints) -> Ints:
        """The positions of the pairs of two groups whose cells share a facet."""
        used = self._state[USED]
        positions = self.positions[: self.count]
        edges = np.empty(used * (2 if self.rank == 2 else 7), np.int64)
        tables = self._corners[:used], self._across[:used]
        found = self._run(triangulation.mixed_edges, *tables, groups[positions], edges)
        # An edge's Voronoi facet has one vertex for each distinct sphere round the edge, and must not be flat.
        codes, spheres = np.unique(edges[:found], return_counts=True)
        facets = codes[spheres >= (1 if self.rank == 2 else 3)]
        return positions.take(np.column_stack(np.divmod(facets, self.count)))


def _exact_sign(points: Floats, metric: list[int], rank: int, whole: Callable[[float], int]) -> Callable[..., int]:
    """The function that the kernels call back, for the sign of a determinant that floats cannot tell."""
    wx, wy, wz = metric

    def exact_sign(a: int, b: int, c: int, d: int, e: int, size: int) -> int:
        *others, (ex, ey, ez) = [map(whole, row) for row in points.take((*(a, b, c, d)[:size], e), 0).tolist()]
        rows = [[x - ex, y - ey, z - ez] for x, y, z in others]
        for row in rows:
            x, y, z = row
            # In the test for a sphere, the last column is the squared length.
            row[rank:] = [wx * x * x + wy * y * y + wz * z * z] if size > rank else []
        value = determinant(rows)
        return (value > 0) - (value < 0)

    return exact_sign


def _on_views(kernel: Kernel) -> Callable[..., Any]:
    """The kernel as Python. A memory view gives it Python's own numbers, which are faster than numpy's."""

    def run(space: triangulation.Space, *rest: Any) -> Any:
        points, weights, *others = space
        views = (part.data if isinstance(part, np.ndarray) else part for part in rest)
        return kernel.plain((points.data, weights.data, *others), *views)

    return run


def _first_simplices(rank: int) -> tuple[Indices, Indices]:
    """`corners` and `across` for the simplex of the first points, and an infinite one on each of its facets."""
    simplices = [list(range(rank + 1))]
    for slot in range(rank + 1):
        outer = [INFINITE if corner == slot else corner for corner in simplices[0]]
        simplices.append([outer[1], outer[0], *outer[2:]])
    corners = np.full((len(simplices), 4), UNUSED, np.int32)
    across = corners.copy()
    for number, own in enumerate(simplices):
        for slot, corner in enumerate(own):
            corners[number, slot] = corner
            across[number, slot] = next(n for n, other in enumerate(simplices) if set(own) - set(other) == {corner})
    return corners, across


def _grown(table: Indices, rows: int) -> Indices:
    larger = np.empty((rows, *table.shape[1:]), np.int32)
    larger[: len(table)] = table
    return larger

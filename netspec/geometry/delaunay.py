"""Which Voronoi cells share a facet, exactly, for points that span up to 3 dimensions."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from netspec.base.progress import stage
from netspec.geometry import triangulation
from netspec.geometry.triangulation import INFINITE, NEXT_POINT, UNUSED, USED, Indices
from netspec.numeric.exact import Floats, Ints, Wholes, fraction, short_wholes
from netspec.numeric.jit import Kernel
from netspec.solve.rational import Span, determinant

MOST_AXES = 3
# A float is within 2**-53 of its decimal, relatively. A column of a determinant holds up to 4 differences from one
# point, so it counts that point's size up to 8 times; the ninth is a margin.
_INPUT_ERROR = 9 * 2.0**-53
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)


def _insertion_order(points: Floats) -> Ints:
    """Rounds of random samples, each eight times the last, and each along a Z-order curve.

    The samples keep cavities small, and the curve keeps the walk to each point short.
    """
    count, axes = points.shape
    if count < 64:
        return np.arange(count)
    bits = np.arange(16, dtype=np.int64)
    # For each 16-bit number, its bits moved apart so that those of the axes interleave.
    spaced = (((np.arange(1 << 16)[:, None] >> bits) & 1) << (axes * bits)).sum(axis=1)
    rounds_from_last = np.minimum(np.random.default_rng(0).standard_exponential(count) / np.log(8), 15).astype(np.int64)
    keys = (15 - rounds_from_last) << 48
    for axis, values in enumerate(points.T):
        quantiles = np.quantile(values[:: 1 + count // 4096], np.linspace(0, 1, 17))
        keys |= spaced[np.interp(values, quantiles, np.linspace(0, 65535, 17)).astype(np.int64)] << axis
    return np.argsort(keys)


def neighbours(points: Floats, weights: Wholes) -> Ints:
    """The pairs of points, all distinct, whose cells share a facet of full dimension.

    Squared distance is the sum of each axis's weight times its squared difference.
    """
    return _neighbours(points, weights, np.arange(len(points)))


def on_boundary(points: Floats, weights: Wholes, classes: Ints) -> Ints:
    """The points with a neighbour of another class."""
    return np.flatnonzero(np.bincount(_neighbours(points, weights, classes).ravel()))


def _neighbours(points: Floats, weights: Wholes, groups: Ints) -> Ints:
    count, axes = points.shape
    short = short_wholes(points)
    order = _insertion_order(points)
    padded = np.zeros((count, 3))
    padded[:, :axes] = (short[0] if short else points)[order]
    metric = [*weights.tolist(), 0, 0][:3]

    # No float's shortest decimal has more than 17 digits, so this many places make every coordinate whole.
    places = 0 if short else max(0, 17 - int(np.floor(np.log10(np.abs(points[points != 0]).min()))))

    @cache
    def whole(value: float) -> int:
        return int(fraction(value) * 10**places)

    def offsets(*which: int) -> list[list[int]]:
        """From the last point to each of the others, exactly."""
        *rows, (x, y, z) = [[whole(a), whole(b), whole(c)] for a, b, c in padded.take(which, 0).tolist()]
        return [[a - x, b - y, c - z] for a, b, c in rows]

    # The first simplex is made of the first points that span as many dimensions as all of them do.
    span = Span()
    seeds = [0]
    for point in range(1, count):
        if len(seeds) > axes:
            break
        if span.add(offsets(point, 0)[0]):
            seeds.append(point)
    rank = len(span.axes)
    if rank == 1:
        line = np.argsort(points[:, span.axes[0]])
        pairs = np.column_stack([line[:-1], line[1:]])
        return pairs.compress(groups[pairs[:, 0]] != groups[pairs[:, 1]], axis=0)

    # Move the independent axes to the front, and the seeds too, positively oriented.
    columns = [*span.axes, *(axis for axis in range(3) if axis not in span.axes)]
    padded = np.ascontiguousarray(padded[:, columns])
    metric = [metric[axis] for axis in columns]
    if determinant([row[:rank] for row in offsets(*seeds)]) < 0:
        seeds[0], seeds[1] = seeds[1], seeds[0]
    front = np.concatenate([seeds, np.delete(np.arange(seeds[-1] + 1), seeds)]).astype(np.int64)
    padded[: len(front)] = padded[front]
    order[: len(front)] = order[front]
    wx, wy, wz = metric

    def exact_sign(a: int, b: int, c: int, d: int, e: int, size: int) -> int:
        rows = offsets(*(a, b, c, d)[:size], e)
        if size > rank:  # the test for a sphere, whose last column is the squared length
            for row in rows:
                x, y, z = row
                row[rank:] = [wx * x * x + wy * y * y + wz * z * z]
        value = determinant(rows)
        return (value > 0) - (value < 0)

    plain_seconds = count * (4e-4 if rank == 2 else 2e-3)
    compiled = triangulation.insert.sized(plain_seconds) is triangulation.insert
    kernels = triangulation.insert, triangulation.mixed_edges
    insert, mixed_edges = (kernel.calling_back if compiled else _on_views(kernel) for kernel in kernels)
    input_error = 0.0 if short else _INPUT_ERROR
    space = (padded, np.array(metric, np.float64), rank, input_error, _CALLBACK(exact_sign) if compiled else exact_sign)
    with np.errstate(all="ignore"):
        corners, across = _triangulate(insert, space)
        edges = np.empty(len(corners) * (2 if rank == 2 else 7), np.int64)
        found = mixed_edges(space, corners, across, groups[order], edges)
    # An edge's Voronoi facet has one vertex for each distinct sphere round the edge, and must not be flat.
    codes, spheres = np.unique(edges[:found], return_counts=True)
    pairs = np.column_stack(np.divmod(codes[spheres >= (1 if rank == 2 else 3)], count))
    return np.asarray(order[pairs])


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


def _triangulate(insert: Any, space: triangulation.Space) -> tuple[Indices, Indices]:
    count = len(space[0])
    rank = space[2]
    corners, across = _first_simplices(rank)
    state = np.zeros(4, np.int64)
    state[NEXT_POINT] = rank + 1
    state[USED] = len(corners)
    free = np.empty(0, np.int32)
    room = count * (2 if rank == 2 else 7) + 1024  # in simplices; it doubles whenever it runs out
    with stage("Finding neighbouring cells", count) as progress:
        while state[NEXT_POINT] < count:
            corners = _grown(corners, room)
            across = _grown(across, room)
            free = _grown(free, room + 1)
            visits = np.zeros(room, np.int32)
            boundary = np.empty((room, 7), np.int32)
            ridges = np.empty((2 * room, 5), np.int32)
            heads = np.full(count + 1, -1, np.int32)
            while state[NEXT_POINT] < count:
                stop = min(count, int(state[NEXT_POINT]) + 50_000)
                if not insert(space, corners, across, state, stop, visits, free, boundary, ridges, heads):
                    break
                progress.done = stop
            room *= 2
    return corners[: state[USED]], across[: state[USED]]


def _grown(table: Indices, rows: int) -> Indices:
    larger = np.empty((rows, *table.shape[1:]), np.int32)
    larger[: len(table)] = table
    return larger

"""Which Voronoi cells may share a facet, in any dimension, by small linear programs.

Seen from one point, each other point at offset a gives the half-space a·y <= |a|²/2. One is dropped only
with a proof that the others imply it, and the proof allows for rounding. In doubt, it stays.

A `cell` has a row for each half-space: its normal, and then its limit. `noise` says how far each column of it may
be from the exact value. A `basis` names one half-space for each axis, and `inverse` is the inverse of their normals.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from netspec.numeric import jit
from netspec.numeric.exact import Bools, Floats, Ints, Wholes, error_rate, short_wholes, wholes
from netspec.numeric.jit import helper, reordering_helper, reordering_kernel
from netspec.solve.rational import spanning_axes

_EPS = 2.0**-52
_FREE = -1  # in a basis, in place of a half-space: an axis along which nothing holds the vertex yet


@reordering_helper
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@reordering_helper
def _proved_exactly(cell: Floats, goal: int, basis: Ints, multipliers: Floats, determinant: float) -> bool:
    """For a cell of whole numbers: whether the basis's half-spaces, with these multipliers, imply the goal.

    The multipliers times the determinant are whole too, and floats add whole numbers below 1e15 with no rounding.
    """
    axes = len(basis)
    scale = np.rint(determinant)
    proved = True
    for k in range(axes + 1):
        rest = scale * cell[goal, k]
        size = abs(rest)
        for i in range(axes):
            multiplier = np.rint(multipliers[i] * scale)
            proved &= multiplier == 0 or (multiplier > 0 and basis[i] != _FREE)
            term = multiplier * cell[basis[i], k]
            rest -= term
            size += abs(term)
        proved &= size < 1e15 and (rest == 0 or (k == axes and rest > 0))
    return proved


@reordering_helper
def _proved_with_margin(
    cell: Floats, noise: Floats, goal: int, basis: Ints, inverse: Floats, multipliers: Floats, gains: Floats
) -> bool:
    """The same for any cell: the true multipliers must be positive, and their sum of limits below the goal's.

    They differ from these by the true inverse times the residual. If `inverse` times the basis is within d of the
    identity, the true inverse magnifies at most 1 / (1 - d) times as much as it does (the Neumann series). With
    d below 0.4, a factor of 2 covers that and the rounding of these bounds.
    """
    axes = len(basis)
    rounding = (axes + 4) * _EPS  # over twice the standard bound for a sum of this many products
    for i in range(axes):
        if basis[i] == _FREE:
            return False
    for k in range(axes):  # how much an error on each axis can move the multipliers
        gains[k] = 0.0
        for i in range(axes):
            gains[k] += abs(inverse[i, k])

    from_identity = 0.0
    for j in range(axes):
        computed = 0.0
        hidden = 0.0  # by rounding and noise
        for k in range(axes):
            hidden += (abs(cell[basis[j], k]) * rounding + noise[k]) * gains[k]
        for i in range(axes):
            computed += abs(_dot(inverse[i], cell[basis[j]]) - (i == j))
        from_identity = max(from_identity, computed + hidden)

    error = 0.0  # of a multiplier
    for k in range(axes):
        residual = cell[goal, k]
        hidden = abs(cell[goal, k]) * rounding + noise[k]
        for i in range(axes):
            residual -= multipliers[i] * cell[basis[i], k]
            hidden += abs(multipliers[i]) * (abs(cell[basis[i], k]) * rounding + noise[k])
        error += (abs(residual) + hidden) * gains[k]

    limit = 0.0
    for i in range(axes):
        if not multipliers[i] > 2 * error:
            return False
        limit += (multipliers[i] + 2 * error) * (cell[basis[i], axes] * (1 + rounding) + noise[axes])
    return from_identity < 0.4 and limit < cell[goal, axes] * (1 - rounding) - noise[axes]


@partial(helper, reorder=True, inline=False)
def _implied(cell: Floats, noise: Floats, goal: int, kept: Ints, basis: Ints, inverse: Floats, work: Floats) -> bool:
    """Climb from the point towards the goal's plane, within the kept half-spaces, by the simplex method.

    Its tolerances only steer the search: the answer True always comes from a proof.
    """
    axes = len(basis)
    multipliers = work[0]
    slack = work[1]
    rates = work[2]
    for i in range(axes):
        basis[i] = _FREE
        for k in range(axes):
            inverse[i, k] = i == k
    for n in range(len(kept)):
        slack[n] = cell[kept[n], axes]
    height = 0.0
    determinant = 1.0
    for _ in range(8 * axes + 20):
        # Choose the steepest edge to climb. If there is none, this is the top.
        leaving = -1
        steepest = 0.0
        for i in range(axes):
            multipliers[i] = _dot(inverse[i], cell[goal])
            gain = abs(multipliers[i]) if basis[i] == _FREE else -multipliers[i]
            if gain > 1e-11 and gain * gain > steepest * _dot(inverse[i], inverse[i]):
                leaving = i
                steepest = gain * gain / _dot(inverse[i], inverse[i])
        if leaving < 0:
            whole = noise[axes] == 0 and 0.5 < determinant < 1e15
            if whole and _proved_exactly(cell, goal, basis, multipliers, determinant):
                return True
            return _proved_with_margin(cell, noise, goal, basis, inverse, multipliers, work[3])

        # Find the half-space that stops the climb. If none does before the goal's plane, the goal bounds the cell.
        direction = 1.0 if multipliers[leaving] > 0 else -1.0
        entering = -1
        step = (cell[goal, axes] * (1 + 1e-9) - height) / abs(multipliers[leaving])
        for n in range(len(kept)):
            rates[n] = direction * _dot(inverse[leaving], cell[kept[n]])
            if rates[n] * step > slack[n] and rates[n] > 1e-9 and kept[n] != goal:
                entering = kept[n]
                step = max(slack[n], 0.0) / rates[n]
        if entering < 0:
            return False

        # Move there, and pivot.
        height += step * abs(multipliers[leaving])
        for n in range(len(kept)):
            slack[n] -= step * rates[n]
        pivot = _dot(inverse[leaving], cell[entering])
        determinant *= abs(pivot)
        basis[leaving] = entering
        for k in range(axes):
            inverse[leaving, k] /= pivot
        for i in range(axes):
            along = _dot(inverse[i], cell[entering]) * (i != leaving)
            for k in range(axes):
                inverse[i, k] -= along * inverse[leaving, k]
    return False


@reordering_kernel
def _narrow(
    cell: Floats, noise: Floats, nearest_first: Ints, bounding: Bools, doubtful: Bools, enough: int, kept: Ints,
    basis: Ints, inverse: Floats, work: Floats,
) -> None:  # fmt: skip
    """Clear `bounding` for each doubtful half-space that bounds nothing; or stop, if half-space `enough` bounds."""
    if enough >= 0 and not _implied(cell, noise, enough, nearest_first, basis, inverse, work):
        return
    count = 0
    for goal in nearest_first:
        if doubtful[goal]:
            bounding[goal] = not _implied(cell, noise, goal, kept[:count], basis, inverse, work)
        kept[count] = goal
        count += bounding[goal]
    # A half-space that was needed among the nearer ones may be implied by farther ones.
    for goal in kept[:count]:
        if doubtful[goal]:
            bounding[goal] = not _implied(cell, noise, goal, kept[:count], basis, inverse, work)


class _Cells:
    """`describe` gives a cell's half-spaces, a row for each cell, and their noise."""

    def __init__(self, count: int, axes: int, describe: Callable[[int], tuple[Floats, Floats]]) -> None:
        self.count = count
        self.axes = axes
        self.describe = describe
        plain_seconds = 4e-7 * count**2 * axes * min(count, axes) * (axes + min(count, 8 * axes))
        self.kernel = _narrow.sized(plain_seconds)

    def each(self, work: Callable[[int], None], first: int, count: int) -> None:
        def several(part: slice) -> None:
            with np.errstate(all="ignore"):
                for cell in range(first + part.start, first + part.stop):
                    work(cell)

        step = 2 if self.kernel is _narrow else count  # plain Python gains nothing from threads
        jit.spread(several, count, step, "Finding facets")

    def narrow(self, cell: int, bounding: Bools, doubtful: Bools, wanted: Bools | None = None) -> None:
        """With `wanted`, it is enough to learn whether any of those bound the cell."""
        half_spaces, noise = self.describe(cell)
        half_spaces = np.ascontiguousarray(half_spaces)
        order = np.argsort(half_spaces[:, -1], kind="stable")
        enough = -1 if wanted is None else int(order[wanted[order].argmax()])
        kept = np.empty(self.count, np.int64)
        basis = np.empty(self.axes, np.int64)
        inverse = np.empty((self.axes, self.axes))
        work = np.empty((4, self.count + self.axes))
        self.kernel(half_spaces, noise, order[order != cell], bounding, doubtful, enough, kept, basis, inverse, work)

    def neighbours(self) -> Ints:
        touching = ~np.eye(self.count, dtype=bool)
        done = 0

        def work(cell: int) -> None:
            # Only finished rounds are consulted, so that the result does not depend on the threads' timing.
            touching[cell, :done] = touching[:done, cell]
            self.narrow(cell, touching[cell], np.arange(self.count) >= done)

        step = 1 + self.count // 16
        for done in range(0, self.count, step):
            self.each(work, done, min(step, self.count - done))
        return np.argwhere(np.triu(touching & touching.T))


def _axis_scales(rows: Floats) -> Floats:
    """Factors that bring each axis's range to about 1. That changes no facet, and powers of two scale exactly."""
    return np.asarray(2.0 ** -np.frexp(np.ptp(rows, axis=0))[1].clip(-900, 900))


def _difference_errors(rows: Floats) -> Floats:
    """On each axis, how far a difference of two rows may be from that of their decimals.

    Each float is within eps / 2 of its decimal, and the difference, at most twice as large, is rounded once.
    """
    return np.asarray(2 * _EPS * np.abs(rows).max(axis=0) + 1e-300)


def _simplex(points: Floats) -> bool:
    """Whether the points seem to be the corners of a simplex, whose cells all touch."""
    if len(points) > points.shape[1] + 1:
        return False
    return bool(np.linalg.matrix_rank((points[1:] - points[0]) * _axis_scales(points)) == len(points) - 1)


def _all_pairs(count: int) -> Ints:
    return np.column_stack(np.triu_indices(count, 1))


def _voronoi(points: Floats, metric: Wholes) -> _Cells:
    weights = metric.astype(np.float64)
    short = short_wholes(points)
    axes = np.arange(points.shape[1])
    if len(points) <= len(axes):  # they lie flat, and a few of the axes tell their offsets apart
        axes = np.array(spanning_axes(wholes(points)[0]))
    if short and np.ptp(short[0], axis=0) ** 2 @ weights < 1e15:
        points = short[0]
        scales = np.ones(len(weights))
        noise = np.zeros(len(axes) + 1)
    else:
        scales = _axis_scales(points)
        errors = _difference_errors(points)
        # An error e in an offset a changes its square by at most 2 (|a| + e) e.
        limit_error = 2 * (np.ptp(points, axis=0) + errors) * errors @ weights + 1e-290
        noise = np.append((errors * scales)[axes], limit_error)

    def describe(point: int) -> tuple[Floats, Floats]:
        offsets = points - points[point]
        return np.column_stack([(offsets * scales)[:, axes], offsets**2 @ weights]), noise

    return _Cells(len(points), len(axes), describe)


def on_boundary(points: Floats, metric: Wholes, classes: Ints) -> Ints:
    """As delaunay.on_boundary, but with a few more points where rounding leaves a doubt."""
    if _simplex(points):
        return np.arange(len(points))
    cells = _voronoi(points, metric)
    found = np.zeros(len(points), bool)

    def work(point: int) -> None:
        bounding = np.ones(len(points), bool)
        foreign = classes != classes[point]
        cells.narrow(point, bounding, bounding.copy(), foreign)
        found[point] = (bounding & foreign).any()

    cells.each(work, 0, len(points))
    return np.flatnonzero(found)


def neighbours(points: Floats, metric: Wholes) -> Ints:
    """As delaunay.neighbours, but with a few more pairs where rounding leaves a doubt."""
    return _all_pairs(len(points)) if _simplex(points) else _voronoi(points, metric).neighbours()


def rivals(weights: Floats, bias: Floats, won: Floats) -> Ints:
    """The same for the regions in which each linear unit is largest, given a point that each one wins."""
    if len(weights) <= weights.shape[1] + 1:
        return _all_pairs(len(weights))
    scales = _axis_scales(weights)
    normal_errors = _difference_errors(weights) * scales

    def describe(unit: int) -> tuple[Floats, Floats]:
        scores = weights @ won[unit] + bias
        # `error_rate` bounds a score's error, doubled for safety. A limit is the difference of two scores.
        error = 2 * error_rate(len(scales)) * (np.abs(weights) @ np.abs(won[unit]) + np.abs(bias)).max() + 1e-290
        half_spaces = np.column_stack([(weights - weights[unit]) * scales, scores[unit] - scores])
        return half_spaces, np.append(normal_errors, 2 * error)

    return _Cells(len(weights), len(scales), describe).neighbours()

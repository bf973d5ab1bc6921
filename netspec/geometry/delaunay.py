"""Which Voronoi cells share a facet, exactly, for points that span up to 3 dimensions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from netspec.base.progress import stage
from netspec.geometry.curve import coarse_to_fine, z_order
from netspec.geometry.mesh import Mesh
from netspec.geometry.sieve import Sieve
from netspec.numeric.exact import Floats, Ints, Wholes, fraction, short_wholes
from netspec.solve.rational import Span

MOST_AXES = 3
# A float is within 2**-53 of its decimal, relatively. A column of a determinant holds up to 4 differences from one
# point, so it counts that point's size up to 8 times; the ninth is a margin.
_INPUT_ERROR = 9 * 2.0**-53
_LEAST_SIEVED = 20_000  # points; fewer are all inserted sooner than the sieve is set up
# Inserting all the points is quicker if the sieve wants this share of them at first, or this share later.
_MOST_AT_FIRST = 0.15
_MOST_LATER = 0.5
_AT_ONCE = 50_000  # points between two reports of progress


def neighbours(points: Floats, weights: Wholes) -> Ints:
    """The pairs of points, all distinct, whose cells share a facet of full dimension.

    Squared distance is the sum of each axis's weight times its squared difference.
    """
    return _neighbours(points, weights, np.arange(len(points)))


def on_boundary(points: Floats, weights: Wholes, classes: Ints) -> Ints:
    """The points with a neighbour of another class."""
    return np.flatnonzero(np.bincount(_neighbours(points, weights, classes).ravel()))


def _neighbours(points: Floats, weights: Wholes, groups: Ints) -> Ints:
    """The pairs that are of two groups."""
    count, axes = points.shape
    short = short_wholes(points)
    order = z_order(points)
    along = np.zeros((3, count))  # a row for each axis
    for axis, values in enumerate((short[0] if short else points).T):
        values.take(order, out=along[axis], mode="clip")
    whole = _exact_coordinates(along[:axes], bool(short))

    # The first simplex is made of the first points that span as many dimensions as all of them do.
    span = Span()
    seeds = [0]
    origin = [whole(value) for value in along[:, 0].tolist()]
    for point in _spread_out(count):
        if len(seeds) > axes:
            break
        if span.add([whole(value) - start for value, start in zip(along[:, point].tolist(), origin, strict=True)]):
            seeds.append(point)
    rank = len(span.axes)
    if rank == 1:
        line = np.argsort(points[:, span.axes[0]])
        pairs = np.column_stack([line[:-1], line[1:]])
        return pairs.compress(groups[pairs[:, 0]] != groups[pairs[:, 1]], axis=0)

    columns = [*span.axes, *(axis for axis in range(3) if axis not in span.axes)]  # the independent axes first
    if columns != sorted(columns):
        along = along[columns]
    metric = [[*weights.tolist(), 0, 0][axis] for axis in columns]
    groups = groups.take(order)
    with np.errstate(all="ignore"), stage("Finding neighbouring cells", count) as progress:
        mesh = Mesh(along, metric, seeds, whole, 0.0 if short else _INPUT_ERROR)
        for batch in _batches(mesh, groups):
            for start in range(0, len(batch), _AT_ONCE):
                mesh.insert(batch[start : start + _AT_ONCE])
                progress.done = mesh.count
        return np.asarray(order[mesh.neighbours(groups)])


def _exact_coordinates(values: Floats, short: bool) -> Callable[[float], int]:
    """A function from a coordinate to its decimal, times one power of ten that makes them all whole."""
    # No float's shortest decimal has more than 17 digits.
    places = 0 if short else max(0, 17 - int(np.floor(np.log10(np.abs(values).min(where=values != 0, initial=1)))))
    return cache(lambda value: int(fraction(value) * 10**places))


def _spread_out(count: int) -> Iterator[int]:
    """The numbers from 1 up to the count, in ever shorter strides."""
    for level in reversed(range(count.bit_length())):
        yield from range(1 << level, count, 2 << level)


def _batches(mesh: Mesh, groups: Ints) -> Iterator[Ints]:
    """The points to insert. Each batch must be in the mesh before the next is asked for."""
    missing = np.ones(len(groups), bool)
    missing[mesh.positions[: mesh.count]] = False
    if mesh.compiled and len(groups) >= _LEAST_SIEVED:
        sieve = Sieve(mesh.axes, mesh.weights, mesh.rank, groups)
        checked = 0  # simplices of earlier points alone have been through the sieve
        while (wanted := sieve.wanted()).mean() < (_MOST_LATER if checked else _MOST_AT_FIRST):
            batch = np.flatnonzero(wanted & missing)
            if checked and not len(batch):
                return
            missing[batch] = False
            yield coarse_to_fine(batch)
            sieve.open(mesh.mixed_simplices(groups, checked))
            checked = mesh.count
    yield coarse_to_fine(np.flatnonzero(missing))

"""Which points a triangulation can leave out, and still have every Voronoi facet between two groups.

The points lie along a Z-order curve, and a binary tree has a box round each run of them. Node n has the children
2n and 2n + 1. A node that is not open has only the first of its points in the triangulation.

Call a simplex mixed if its corners are of several groups. A facet between two groups is spanned by the centres of
mixed simplices' spheres. So if a box lies strictly outside all those spheres, none of its points is nearest
anywhere on such a facet, and no such facet passes through the box. If its points are of one group, they then lie in
that group's region, as the first of them does, and change nothing. Every other node is opened.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base.lazy import cached_property
from netspec.geometry.triangulation import INFINITE
from netspec.numeric.exact import Bools, Floats, Ints
from netspec.numeric.jit import Kernel, unsigned

_LEAF = 4  # points
# By rank: one point in so many leaves is always taken, so that no sphere starts with many points in it.
_SAMPLED_LEAVES = {2: 16, 3: 4}
_MOST_TESTS = 200  # of a box against a sphere, for each point: about what inserting the point would cost
_EPS = 2.0**-53
_LEAST_ERROR = 1e-40  # products of this are far above what underflow can lose
# For an offset t from its corner, a point is outside a sphere if the sum over the axes of SQUARE t² + LINEAR t is
# positive. That sum is least at CENTRE, and may be too high by SLACK |t|. An infinite simplex's SQUARE is 0.
_CORNER, _SQUARE, _LINEAR, _CENTRE, _SLACK = range(5)


@Kernel
def _open_boxes(spheres: Floats, boxes: Floats, opened: Bools, tests: int) -> int:
    """Open each node whose box may meet a sphere. Returns how many of the tests are left, or less than 0."""
    for sphere in range(len(spheres)):
        node = 1
        while node and tests >= 0:
            tests -= 1
            least = 0.0
            for k in range(3):
                low = boxes[unsigned(node), 0, k] - spheres[sphere, _CORNER, k]
                high = boxes[unsigned(node), 1, k] - spheres[sphere, _CORNER, k]
                t = min(max(spheres[sphere, _CENTRE, k], low), high)
                least += (spheres[sphere, _SQUARE, k] * t + spheres[sphere, _LINEAR, k]) * t
                least -= spheres[sphere, _SLACK, k] * max(-low, high)
            if not 0 < least < np.inf:
                opened[unsigned(node)] = True
                if 2 * node < len(opened):
                    node *= 2
                    continue
            while node & 1:  # up to the nearest node that has a sibling still to come
                node >>= 1
            node += node > 0
    return tests


class Sieve:
    """`axes` has a row for each of 3 coordinates, of which the first `rank` are independent."""

    def __init__(self, axes: Floats, weights: Floats, rank: int, groups: Ints) -> None:
        self._axes = axes
        self._weights = weights
        self._rank = rank
        self._tests = _MOST_TESTS * len(groups)
        lowest, highest = _ranges(groups)
        self._opened = lowest != highest
        self._opened[: len(lowest) // (2 * _SAMPLED_LEAVES[rank])] = True

    def wanted(self) -> Bools:
        """The points of the open leaves, and the first point of each child of another open node."""
        count = self._axes.shape[1]
        if self._tests < 0:
            return np.ones(count, bool)
        leaves = len(self._opened) // 2
        wanted = np.repeat(self._opened[leaves:], _LEAF)
        wanted[0] = True
        for level in range(leaves.bit_length() - 1):
            run = len(wanted) >> level
            wanted[run // 2 :: run] |= self._opened[1 << level : 2 << level]
        return wanted[:count]

    def open(self, simplices: Ints) -> None:
        """Take mixed simplices, whose corners are positions on the curve."""
        with np.errstate(all="ignore"):  # a sphere that overflows meets every box
            self._tests = _open_boxes(self._spheres(simplices), self._boxes, self._opened, self._tests)

    @cached_property
    def _errors(self) -> Floats:
        """On each axis, how far an offset between two points may be from that between their decimals."""
        # Each of two floats is within eps of its decimal, and their difference is rounded. Twice that is safe.
        largest = np.maximum(self._axes.max(axis=1), -self._axes.min(axis=1))
        return np.asarray(8 * _EPS * largest + _LEAST_ERROR)

    @cached_property
    def _boxes(self) -> Floats:
        """Each is a little wide, so that it holds the points' decimals, even once a corner is subtracted from it."""
        boxes = np.empty((len(self._opened), 2, 3))
        for k, values in enumerate(self._axes):
            low, high = _ranges(values)
            boxes[:, 0, k] = low - self._errors[k]
            boxes[:, 1, k] = high + self._errors[k]
        return boxes

    def _spheres(self, simplices: Ints) -> Floats:
        """Expand the determinant of `triangulation._sign` along the row of the point that is tested."""
        rank = self._rank
        # Turning the corners round brings an infinite one to the front. In 3 dimensions each turn changes the sign.
        turns = (simplices == INFINITE).argmax(axis=1)
        simplices = np.take_along_axis(simplices, (turns[:, None] + np.arange(rank + 1)) % (rank + 1), axis=1)
        sign = (-1.0) ** (turns * rank)
        infinite = simplices[:, 0] == INFINITE
        corners = self._axes.take(simplices.T, axis=1)  # by axis, corner and simplex
        offsets = corners[:, :-1] - corners[:, -1:]
        # An infinite corner lies straight up the axis of squared lengths, and the sphere is then a half-space.
        offsets[:, 0, infinite] = 0
        sizes = np.abs(offsets).sum(axis=1) + rank * self._errors[:, None]
        errors = rank * self._errors[:, None] + 16 * _EPS * sizes  # that of the inputs, and a share of the roundings
        lifts = np.tensordot(self._weights, offsets**2, 1)
        lifts[0, infinite] = 1
        lift_size = np.where(infinite, 1, self._weights @ sizes**2)
        lift_error = np.where(infinite, 16 * _EPS, 2 * self._weights @ (sizes * errors))

        columns = [*offsets[:rank], lifts]
        column_sizes = np.array([*sizes[:rank], lift_size])
        shares = np.array([*errors[:rank], lift_error]) / column_sizes
        cofactors = np.zeros((rank + 1, len(simplices)))
        slack = np.zeros_like(cofactors)
        for left_out in range(rank + 1):
            kept = [k for k in range(rank + 1) if k != left_out]
            cofactors[left_out] = sign * (-1) ** (rank - left_out) * _determinants([columns[k] for k in kept])
            # By the product rule, as in `_sign`. The factor 2 leaves room for the roundings in `_open_boxes`.
            slack[left_out] = 2 * column_sizes[kept].prod(axis=0) * shares[kept].sum(axis=0)

        spheres = np.zeros((len(simplices), 5, 3))
        spheres[:, _CORNER] = corners[:, -1].T
        # The true factor is not negative, so this one is at most the true one.
        spheres[:, _SQUARE] = np.maximum(cofactors[rank] - slack[rank], 0)[:, None] * self._weights
        spheres[:, _LINEAR, :rank] = cofactors[:rank].T
        spheres[:, _SLACK, :rank] = slack[:rank].T
        linear = spheres[:, _LINEAR]
        spheres[:, _CENTRE] = np.where(linear == 0, 0, linear / (-2 * spheres[:, _SQUARE]))
        return spheres


def _determinants(columns: list[Floats]) -> Floats:
    """Of many matrices of 2 or 3 rows."""
    if len(columns) == 2:
        a, b = columns
        return np.asarray(a[0] * b[1] - a[1] * b[0])
    return np.asarray((columns[0] * np.cross(columns[1], columns[2], axis=0)).sum(axis=0))


def _ranges(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the greatest value under each node. Nodes past the end repeat the last leaf."""
    used = -(-len(values) // _LEAF)
    leaves = 1 << (used - 1).bit_length()
    ranges = np.empty((2, 2 * leaves), values.dtype)
    for tree, pick in zip(ranges, (np.minimum, np.maximum), strict=True):
        own = tree[leaves : leaves + used]
        own[:] = values[::_LEAF]
        for first in range(1, _LEAF):
            later = values[first::_LEAF]
            pick(own[: len(later)], later, out=own[: len(later)])
        tree[leaves + used :] = own[-1]
        tree[0] = own[-1]  # there is no such node
        for level in reversed(range(leaves.bit_length() - 1)):
            children = tree[2 << level : 4 << level]
            pick(children[::2], children[1::2], out=tree[1 << level : 2 << level])
    return ranges[0], ranges[1]

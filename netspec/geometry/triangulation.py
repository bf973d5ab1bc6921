"""Kernels for an exact Delaunay triangulation in 2 or 3 dimensions (Bowyer and Watson's insertion).

`corners` has each simplex's points, positively oriented, and `across` the simplex opposite each corner.
Each facet of the hull has a simplex whose other corner is INFINITE. A ridge is a side of a facet.

`space` is (points, weights, rank, input_error, exact_sign). Points have 3 coordinates, of which the first `rank`
are independent. `weights` weigh the squared differences, and `input_error` is a coordinate's relative distance
from its decimal, with a margin. `exact_sign` gives the sign of a determinant that floats cannot tell.

Unsigned indices spare the compiled code its checks for negative ones. Other numbers from the tables are made
`signed`, since a helper is compiled once for each type of its arguments.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Floats, Ints
from netspec.numeric.jit import Kernel, helper, signed, unsigned

Indices = NDArray[np.int32]
Space = tuple[Floats, Floats, int, float, Callable[..., int]]

INFINITE = -1
UNUSED = -2
_EPS = 2.0**-53

# The entries of `state`: the next point, the last simplex made, simplices ever used, and simplices in `free`.
NEXT_POINT, LAST_MADE, USED, FREE = range(4)
# A facet of a cavity's boundary is the 4 corners of the simplex to be made on it, and then these columns: the new
# point's slot, the simplex outside, and that simplex's slot for the facet.
_POINT_SLOT, _OUTSIDE, _OUTSIDE_SLOT = range(4, 7)
# A ridge that waits for its second simplex: its corners plus 1, its first simplex and the slot there, and a link.
_LOW, _HIGH, _SIMPLEX, _SLOT, _NEXT = range(5)


@helper
def _box_corners(points: Floats, five: tuple[int, ...]) -> bool:
    """Whether the points take at most two values on each axis, which puts them on one sphere."""
    for k in range(3):
        first = second = points[five[0], k]
        for point in five:
            if points[point, k] != first:
                if first != second != points[point, k]:
                    return False
                second = points[point, k]
    return True


@helper
def _sign(space: Space, a: int, b: int, c: int, d: int, e: int, lifted: bool) -> int:
    """The sign of the determinant of a - e, b - e, ..., with their squared lengths as a column if lifted."""
    points, weights, rank, input_error, exact_sign = space
    size = rank + lifted
    ua, ub, ue = unsigned(a), unsigned(b), unsigned(e)
    uc = unsigned(c if size > 2 else e)
    ud = unsigned(d if size > 3 else e)
    ex, ey, ez = points[ue, 0], points[ue, 1], points[ue, 2]
    ax, ay, az = points[ua, 0] - ex, points[ua, 1] - ey, points[ua, 2] - ez
    bx, by, bz = points[ub, 0] - ex, points[ub, 1] - ey, points[ub, 2] - ez
    cx, cy, cz = points[uc, 0] - ex, points[uc, 1] - ey, points[uc, 2] - ez
    dx, dy, dz = points[ud, 0] - ex, points[ud, 1] - ey, points[ud, 2] - ez

    # Each term of a determinant takes one entry from each column, so the product of the columns' sums of magnitudes
    # bounds it. By the product rule, its error is at most each column's error times the other columns' sums.
    size_x = abs(ax) + abs(bx) + abs(cx) + abs(dx)
    size_y = abs(ay) + abs(by) + abs(cy) + abs(dy)
    size_z = abs(az) + abs(bz) + abs(cz) + abs(dz)
    if size_x == 0 or size_y == 0 or (size_z == 0 and rank == 3):
        return 0
    # A column's error is that of its inputs, and 8 roundings as its share of all the arithmetic.
    error_x = input_error * (abs(ex) + size_x) + 8 * _EPS * size_x
    error_y = input_error * (abs(ey) + size_y) + 8 * _EPS * size_y
    error_z = input_error * (abs(ez) + size_z) + 8 * _EPS * size_z
    size_x += error_x
    size_y += error_y
    size_z += error_z
    volume = size_x * size_y
    error = error_x * size_y + size_x * error_y

    # Minors are named for their rows.
    ab = ax * by - bx * ay
    bc = bx * cy - cx * by
    ca = cx * ay - ax * cy
    value = ab
    if rank == 3:
        error = error * size_z + volume * error_z
        volume *= size_z
        value = az * bc + bz * ca + cz * ab
    if lifted:
        wx, wy, wz = weights[0], weights[1], weights[2]
        a_lift = wx * ax * ax + wy * ay * ay + wz * az * az
        b_lift = wx * bx * bx + wy * by * by + wz * bz * bz
        c_lift = wx * cx * cx + wy * cy * cy + wz * cz * cz
        d_lift = wx * dx * dx + wy * dy * dy + wz * dz * dz
        size_lift = wx * size_x * size_x + wy * size_y * size_y + wz * size_z * size_z
        error_lift = 2 * (wx * size_x * error_x + wy * size_y * error_y + wz * size_z * error_z)
        error = error * size_lift + volume * error_lift
        if rank == 2:
            value = a_lift * bc + b_lift * ca + c_lift * ab
        else:
            ad = ax * dy - dx * ay
            bd = bx * dy - dx * by
            cd = cx * dy - dx * cy
            abd = az * bd - bz * ad + dz * ab
            acd = az * cd - cz * ad - dz * ca
            bcd = bz * cd - cz * bd + dz * bc
            value = d_lift * value - c_lift * abd + b_lift * acd - a_lift * bcd
    # Underflow and overflow fail these tests too.
    if abs(value) > error > 1e-200 and min(size_x, size_y) > 1e-60:
        return 1 if value > 0 else -1
    # With no input error the points are whole, and a whole determinant that is within 1 of zero is zero.
    if (input_error == 0 and error < 0.5) or (lifted and _box_corners(points, (ua, ub, uc, ud, ue))):
        return 0
    return exact_sign(a, b, c, d, e, size)


@helper
def _orientation(space: Space, corners: Indices, simplex: int, slot: int, point: int) -> int:
    """The orientation of a simplex with the point in place of one corner."""
    s = unsigned(simplex)
    a = point if slot == 0 else corners[s, 0]
    b = point if slot == 1 else corners[s, 1]
    c = point if slot == 2 else corners[s, 2]
    last = c
    if space[2] == 3:
        last = point if slot == 3 else corners[s, 3]
    return _sign(space, signed(a), signed(b), signed(c), signed(last), signed(last), False)


@helper
def _in_sphere(space: Space, corners: Indices, simplex: int, point: int) -> int:
    """1 if the point is inside the sphere through the simplex's corners, 0 if on it, and else -1."""
    s = unsigned(simplex)
    a = signed(corners[s, 0])
    b = signed(corners[s, 1])
    c = signed(corners[s, 2])
    last = signed(corners[s, space[2]])
    return _sign(space, a, b, c, last, signed(point), True)


@helper
def _slot(table: Indices, simplex: int, value: int) -> int:
    """Where a row holds a value, or -1. In 2 dimensions, the last slot of each row stays UNUSED."""
    s = unsigned(simplex)
    found = -1
    for slot in range(4):
        found = slot if table[s, slot] == value else found
    return found


@helper
def _conflicts(space: Space, corners: Indices, across: Indices, simplex: int, point: int) -> bool:
    """Whether the simplex's sphere holds the point. That of an infinite simplex is the space beyond its facet."""
    slot = _slot(corners, simplex, INFINITE)
    if slot >= 0:
        side = _orientation(space, corners, simplex, slot, point)
        if side:
            return side > 0
        simplex = signed(across[simplex, slot])
    return _in_sphere(space, corners, simplex, point) > 0


@helper
def _locate(space: Space, corners: Indices, across: Indices, simplex: int, point: int) -> int:
    """Walk to a simplex that holds the point, or out of the hull towards it."""
    slot = _slot(corners, simplex, INFINITE)
    simplex = signed(across[simplex, slot]) if slot >= 0 else simplex
    previous = -1
    slot = 0
    while slot <= space[2]:
        onward = signed(across[unsigned(simplex), slot])
        if onward != previous and _orientation(space, corners, simplex, slot, point) < 0:
            previous = simplex
            simplex = onward
            slot = -1
            if _slot(corners, simplex, INFINITE) >= 0:
                break
        slot += 1
    return simplex


@helper
def _link_ridges(
    rank: int, across: Indices, made: int, boundary: Indices, facet: int, ridges: Indices, heads: Indices, listed: int
) -> int:
    """Link a new simplex to the earlier new ones that share a ridge of its facet, and list its other ridges.

    `heads` starts a linked list of waiting ridges for each lower corner. Returns how many ridges are listed.
    """
    point_slot = boundary[facet, _POINT_SLOT]
    for turn in range(1, rank + 1):
        slot = point_slot + turn - (rank + 1) * (point_slot + turn > rank)  # each of the other slots
        low = len(heads)
        high = -1
        for k in range(rank + 1):
            if k != point_slot and k != slot:
                low = min(low, boundary[facet, k] + 1)
                high = max(high, boundary[facet, k] + 1)
        entry = heads[unsigned(low)]
        while entry >= 0 and ridges[unsigned(entry), _HIGH] != high:
            entry = ridges[unsigned(entry), _NEXT]
        if entry >= 0:
            ridge = unsigned(entry)
            across[unsigned(made), slot] = ridges[ridge, _SIMPLEX]
            across[unsigned(ridges[ridge, _SIMPLEX]), unsigned(ridges[ridge, _SLOT])] = made
        else:
            ridge = unsigned(listed)
            ridges[ridge, _LOW] = low
            ridges[ridge, _HIGH] = high
            ridges[ridge, _SIMPLEX] = made
            ridges[ridge, _SLOT] = slot
            ridges[ridge, _NEXT] = heads[unsigned(low)]
            heads[unsigned(low)] = listed
            listed += 1
    return listed


@Kernel
def insert(
    space: Space, corners: Indices, across: Indices, state: Ints, stop: int, visits: Indices, free: Indices,
    boundary: Indices, ridges: Indices, heads: Indices,
) -> bool:  # fmt: skip
    """Insert points up to `stop`, or return False for want of room."""
    rank = space[2]
    for point in range(state[NEXT_POINT], stop):
        # Find the cavity, of simplices whose spheres hold the point, breadth first. It is listed at the end of `free`.
        inside = 2 * point  # marks in `visits`, which are above those of all earlier points
        outside = inside + 1
        at = state[FREE]
        end = at + 1
        facets = 0
        free[at] = _locate(space, corners, across, state[LAST_MADE], point)
        visits[free[at]] = inside
        while at < end:
            simplex = unsigned(free[at])
            at += 1
            for slot in range(rank + 1):
                other = signed(across[simplex, slot])
                if visits[unsigned(other)] < inside:
                    conflict = _conflicts(space, corners, across, other, point)
                    visits[unsigned(other)] = inside if conflict else outside
                    free[end] = other
                    end += conflict
                if visits[unsigned(other)] == outside:
                    if state[USED] + facets + 1 >= len(corners):
                        return False
                    facet = unsigned(facets)
                    for k in range(4):
                        boundary[facet, k] = corners[simplex, k]
                    boundary[facet, slot] = point
                    boundary[facet, _POINT_SLOT] = slot
                    boundary[facet, _OUTSIDE] = other
                    boundary[facet, _OUTSIDE_SLOT] = _slot(across, other, signed(simplex))
                    facets += 1
        for at in range(state[FREE], end):
            corners[unsigned(free[at]), 0] = UNUSED

        # Fill it with a simplex from the point to each facet of its boundary.
        listed = 0
        for number in range(facets):
            facet = unsigned(number)
            if end:
                end -= 1
                made = signed(free[end])
            else:
                made = state[USED]
                state[USED] += 1
            for k in range(4):
                corners[unsigned(made), k] = boundary[facet, k]
                across[unsigned(made), k] = UNUSED
            across[unsigned(made), boundary[facet, _POINT_SLOT]] = boundary[facet, _OUTSIDE]
            across[unsigned(boundary[facet, _OUTSIDE]), unsigned(boundary[facet, _OUTSIDE_SLOT])] = made
            listed = _link_ridges(rank, across, made, boundary, facet, ridges, heads, listed)
            state[LAST_MADE] = made
        for entry in range(listed):
            heads[unsigned(ridges[entry, _LOW])] = -1
        state[NEXT_POINT] = point + 1
        state[FREE] = end
    return True


@Kernel
def mixed_edges(space: Space, corners: Indices, across: Indices, groups: Ints, edges: Ints) -> int:
    """List edges that join two groups, once for each facet that holds one and parts two distinct spheres."""
    rank = space[2]
    found = 0
    for simplex in range(len(corners)):
        own = corners[simplex, 0], corners[simplex, 1], corners[simplex, 2], corners[simplex, 3]
        if own[0] == UNUSED:
            continue
        infinite = _slot(corners, simplex, INFINITE)
        group = groups[own[int(infinite == 0)]]
        mixed = False
        for slot in range(rank + 1):
            mixed |= slot != infinite and groups[own[slot]] != group
        if not mixed:
            continue
        for slot in range(rank + 1):
            other = signed(across[simplex, slot])
            if other < simplex:
                continue
            apex = signed(corners[other, _slot(across, other, simplex)])
            if slot != infinite and apex != INFINITE:
                if infinite >= 0:
                    side = _orientation(space, corners, simplex, infinite, apex)
                else:
                    side = _in_sphere(space, corners, simplex, apex)
                if side == 0:  # the two simplices have one sphere
                    continue
            for i in range(rank + 1):
                for j in range(i):
                    low, high = min(own[i], own[j]), max(own[i], own[j])
                    if i != slot and j != slot and low != INFINITE and groups[low] != groups[high]:
                        edges[found] = signed(low) * len(groups) + high
                        found += 1
    return found

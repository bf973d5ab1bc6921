"""Hyperplane, AND and OR layers: classes as unions of intersections of half-spaces."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from math import gcd

import numpy as np

from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.layer import Digits, Layer
from netspec.model.spec import Spec
from netspec.numeric.exact import SHORT, Bools, Ints, Wholes


@dataclass(frozen=True)
class Cells:
    """Convex cells, as a list of (cell, plane, side): +1 where the plane's unit fires, -1 where not."""

    cells: Ints
    planes: Ints
    sides: Ints
    classes: Ints  # for each cell


def distinct_planes(planes: Wholes) -> tuple[Wholes, Ints, Ints]:
    """The distinct planes among rows of coefficients and a constant; each row's plane, and its side.

    Each is in lowest terms with its first non-zero coefficient positive, which is the tie rule: a point on
    a plane goes with the points just after it in lexicographic order.
    """
    leading = planes[:, 0].copy()
    for column in planes.T[1:]:
        zero = np.flatnonzero(leading == 0)
        leading[zero] = column[zero]
    sides = np.where(leading > 0, 1, -1)
    # The weights often share a large power of ten. Starting from the constant makes the divisor small at once.
    divisors = np.array(list(map(gcd, *planes.T[::-1].tolist())), dtype=object) * sides
    lowest_terms = planes // divisors[:, None]
    columns = lowest_terms.T.tolist()
    if len(set(map(hash, zip(*columns, strict=True)))) == len(planes):  # as usual; and no row need be kept
        return lowest_terms, np.arange(len(planes)), sides
    known: dict[tuple[int, ...], int] = {}
    numbers = np.array([known.setdefault(row, len(known)) for row in zip(*columns, strict=True)])
    return lowest_terms[np.unique(numbers, return_index=True)[1]], numbers, sides


def plane_layer(planes: Wholes, strict: Bools | None = None) -> Layer:
    """Planes with whole coefficients. Long ones are shifted by a power of ten, and never rounded."""
    largest_weight = np.abs(planes[:, :-1]).max(axis=1)
    constant = np.abs(planes[:, -1])
    places = np.zeros(len(planes), np.int64)
    long = np.flatnonzero((largest_weight >= SHORT) | (constant >= SHORT))
    # The shift brings the largest weight to between 1 and 10, or goes on until the constant fits in a float.
    sizes = np.maximum(largest_weight[long], constant[long] // 10**200)
    places[long] = [len(str(size)) - 1 for size in sizes]
    rest = {} if strict is None else {"strict": strict}
    return Layer.exactly("hyperplane", "sign", Digits(planes, places), **rest)


def tiling_circuit(spec: Spec, planes: Wholes, tiling: Cells) -> Circuit:
    """The three layers for cells that leave no input uncovered. Unused planes are left out."""
    used, columns = np.unique(tiling.planes, return_inverse=True)
    count = len(tiling.classes)
    by_class = np.argsort(tiling.classes, kind="stable")
    builder = Builder(spec.domain, "try method compact")
    sides = builder.add(plane_layer(planes[used]))
    cells = builder.logic("and", count, np.argsort(by_class)[tiling.cells], sides[columns], tiling.sides)
    builder.logic("or", len(spec.classes), tiling.classes[by_class], cells, np.ones(count, int))
    return builder.finish(spec.readout("first"), spec.picture)


def merge_slabs(planes: Wholes, tiling: Cells) -> Cells:
    """Join cells of a class that meet at a plane, and differ only in planes parallel to it, as on a grid."""
    normals = np.column_stack([planes[:, :-1], np.zeros(len(planes), object)])
    direction = distinct_planes(normals)[1].tolist()  # parallel planes share a number
    bounds = _tightest_bounds(planes, direction, tiling)
    classes = tiling.classes.tolist()
    alive = [True] * len(bounds)
    # A face is a class, one half-space, and the cell's half-spaces that are not parallel to that one.
    cell_with_face: dict[tuple[int, int, frozenset[int]], int] = {}
    pending = list(range(len(bounds)))  # a merged cell joins the end, since it may merge again
    for cell in pending:
        own = frozenset(bounds[cell])
        parallel: dict[int, set[int]] = {}
        for half in own:
            parallel.setdefault(direction[max(half, ~half)], set()).add(half)
        for half in sorted(own):
            across = direction[max(half, ~half)]
            others = own - parallel[across]
            neighbour = cell_with_face.get((classes[cell], ~half, others))
            if neighbour is not None and alive[neighbour]:
                alive[cell] = alive[neighbour] = False
                pending.append(len(bounds))
                bounds.append((bounds[cell] | bounds[neighbour]) - {half, ~half})
                classes.append(classes[cell])
                alive.append(True)
                break
            cell_with_face[classes[cell], half, others] = cell
    left = np.flatnonzero(alive)
    halves = np.array([half for cell in left for half in sorted(bounds[cell])])
    cells = np.repeat(np.arange(len(left)), [len(bounds[cell]) for cell in left])
    return Cells(cells, np.maximum(halves, ~halves), np.where(halves >= 0, 1, -1), np.array(classes)[left])


def _tightest_bounds(planes: Wholes, direction: list[int], tiling: Cells) -> list[set[int]]:
    """Each cell's half-spaces: a plane's number for the side where it fires, and the complement (~) for the other.

    Of parallel ones that face the same way, only the tightest is kept: a spare one would cut into the cell beyond.
    """
    offsets = [Fraction(row[-1], gcd(*row[:-1])) for row in planes.tolist()]
    tightest: list[dict[tuple[int, int], int]] = [{} for _ in tiling.classes]
    for cell, plane, side in zip(tiling.cells.tolist(), tiling.planes.tolist(), tiling.sides.tolist(), strict=True):
        known = tightest[cell].setdefault((direction[plane], side), plane)
        if known != plane and side * offsets[plane] < side * offsets[known]:
            tightest[cell][direction[plane], side] = plane
    return [{plane if side > 0 else ~plane for (_, side), plane in own.items()} for own in tightest]

"""Every point right, with few planes: classes are split into clusters whose convex hulls are disjoint."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor, lcm, log10
from typing import NamedTuple

import numpy as np

from netspec.base.progress import stage
from netspec.geometry.cuts import above, sweep
from netspec.geometry.partition import partition
from netspec.model.spec import Spec
from netspec.numeric.duplicates import settle
from netspec.numeric.exact import Bools, Floats, Ints, error_rate, fraction, wholes
from netspec.numeric.scaling import standard_scaling
from netspec.solve.margin import Numbers, lowest_candidates, widest_normal
from netspec.synthesis.built import Built
from netspec.synthesis.cells import Cells, distinct_planes, tiling_circuit
from netspec.synthesis.options import SEED, option

Plane = list[int]  # whole coefficients of the raw inputs, and a constant
Path = tuple[tuple[int, int], ...]  # the planes round a cell, each with the side (+1 or -1) that the cell is on

_DEVIATION_FLOOR = 1 / 6
_LEAST_SPAN = 1e-200  # planes are found in standardised floats, so 1 / span must fit in one


class _Cell(NamedTuple):
    path: Path
    label: int


@dataclass(frozen=True)
class Options:
    seed: int = option(0, SEED)


def build(spec: Spec, options: Options) -> Built:
    assert spec.rows is not None
    kept, outvoted = settle(spec.rows.x, spec.rows.y)
    points = spec.rows if len(kept) == len(spec.rows) else spec.rows[kept]
    planes, cells = _one_plane(points.x, points.y) or _many_planes(points.x, points.y, options.seed)
    distinct, numbers, orientations = distinct_planes(np.array(planes, dtype=object))
    bounds, sides = np.array([bound for cell in cells for bound in cell.path]).T
    owners = np.repeat(np.arange(len(cells)), [len(cell.path) for cell in cells])
    classes = np.array([cell.label for cell in cells])
    tiling = Cells(owners, numbers[bounds], sides * orientations[bounds], classes)
    return Built(tiling_circuit(spec, distinct, tiling), outvoted=outvoted)


def _one_plane(x: Floats, y: Ints) -> tuple[list[Plane], list[_Cell]] | None:
    """The plane of widest margin, if there are two classes and a plane separates them."""
    first = int(y.min())
    last = int(y.max())
    plane: Plane | None = [1] + [0] * x.shape[1]  # any plane serves, where votes have left one class
    if first != last:
        if ((y != first) & (y != last)).any():
            return None
        with stage("Looking for one plane"):
            upper = x[y == last]
            lower = x[y == first]
            normal = widest_normal(upper, lower)
            plane = None if normal is None else _short_plane(upper, lower, normal, widest=True)
    if plane is None:
        return None
    return [plane], [_Cell(((0, -1),), first), _Cell(((0, 1),), last)]


def _many_planes(x: Floats, y: Ints, seed: int) -> tuple[list[Plane], list[_Cell]]:
    """Follow a tree that was found in floats, giving each cut an exact plane that parts the same rows."""
    median = np.median(x[:: 1 + len(x) // 10_000], axis=0)  # an outlier would draw a mean away from all the rest
    scaling = replace(standard_scaling(x, _DEVIATION_FLOOR, _LEAST_SPAN), centre=median)
    z = scaling.apply(x)
    tree = partition(z, y, seed)
    planes: list[Plane] = []
    cells: list[_Cell] = []
    pending: list[tuple[int, Ints, Path]] = [(0, np.arange(len(x)), ())]
    with stage("Writing the planes", len(x)) as progress:
        while pending:
            node, rows, path = pending.pop()
            if (y[rows] == y[rows[0]]).all():
                cells.append(_Cell(path, int(y[rows[0]])))
                progress.done += len(rows)
                continue
            plane = None
            children = tree.children[node].tolist()
            if not tree.is_leaf(node):
                upper = above(z[rows], tree.planes[node])
                if upper.all() or not upper.any():
                    pending.append((children[int(upper[0])], rows, path))
                    continue
                normal = tree.planes[node, :-1]
                raw_normal = normal / np.abs(normal).max() / scaling.scale
                plane = _short_plane(x[rows[upper]], x[rows[~upper]], raw_normal, widest=False)
            if plane is None:  # floats could not part these rows: cut them another way, and try the node again
                plane, upper = _axis_parallel_plane(x[rows], y[rows])
                children = [node, node]
            pending.append((children[0], rows[~upper], (*path, (len(planes), -1))))
            pending.append((children[1], rows[upper], (*path, (len(planes), 1))))
            planes.append(plane)
    return planes, cells


def _axis_parallel_plane(x: Floats, y: Ints) -> tuple[Plane, Bools]:
    """A cut across one input, and the rows above it. Distinct rows always have one, however close they are."""
    entropy, ends = sweep(x.T, y, np.ones(y.max() + 1), even=True)
    axis = int(entropy.argmin())
    middle = sum(map(fraction, ends[axis]), Fraction(0)) / 2
    weights = [0] * x.shape[1]
    weights[axis] = middle.denominator
    return [*weights, -middle.numerator], x[:, axis] > ends[axis, 0]


def _short_plane(upper: Floats, lower: Floats, normal: Numbers, widest: bool) -> Plane | None:
    """A plane with few digits that has exactly `upper` above it and `lower` below, if this normal leads to one.

    It keeps most of the normal's margin or, with `widest`, all but a millionth.
    """
    highest = np.maximum(upper.max(axis=0), lower.max(axis=0))
    lowest = np.minimum(upper.min(axis=0), lower.min(axis=0))
    sizes = np.maximum(highest, -lowest)
    spans = highest - lowest
    ratios = [Fraction(value) if span else Fraction(0) for value, span in zip(normal.tolist(), spans, strict=True)]
    largest = max(map(abs, ratios))
    if not largest:
        return None
    ratios = [ratio / largest for ratio in ratios]

    def gap(weights: list[int]) -> tuple[Fraction, Fraction]:
        """The highest weighted sum among the lower rows, and the lowest among the upper."""
        if not widest and (clear := _clear_gap(upper, lower, weights, sizes)):
            return clear
        return -_least_sum(lower, [-weight for weight in weights], sizes), _least_sum(upper, weights, sizes)

    precision = 10**120
    low, high = gap([round(ratio * precision) for ratio in ratios])
    if low >= high:
        return None
    weights = _short_weights(ratios, (high - low) / precision, spans, widest)
    if not any(weights):
        return None
    low, high = gap(weights)
    if low >= high:
        return None
    # Where the ends were found in floats, this is still far enough from both.
    threshold = _simplest((low + high) / 2, (high - low) / (10**7 if widest else 8))
    return [*(weight * threshold.denominator for weight in weights), -threshold.numerator]


def _clear_gap(upper: Floats, lower: Floats, weights: list[int], sizes: Floats) -> tuple[Fraction, Fraction] | None:
    """The ends of the gap between the weighted sums, found in floats, if rounding is under a millionth of it."""
    largest = max(map(abs, weights))
    w = np.array([weight / largest for weight in weights])
    low = (lower @ w).max()
    high = (upper @ w).min()
    error = error_rate(len(w)) * (sizes @ np.abs(w)) + 1e-290  # the last term covers underflow
    if not 1e6 * error < high - low < np.inf:
        return None
    return Fraction(low) * largest, Fraction(high) * largest


def _least_sum(x: Floats, weights: list[int], sizes: Floats) -> Fraction:
    """The exact minimum of the rows' weighted sums. `sizes` bounds the magnitudes in each column."""
    largest = max(map(abs, weights))
    candidates = lowest_candidates(x, np.array([weight / largest for weight in weights]), sizes)
    points, places = wholes(x[candidates])
    return Fraction((points @ np.array(weights, dtype=object)).min(), 10**places)


def _short_weights(ratios: list[Fraction], gap: Fraction, spans: Floats, widest: bool) -> list[int]:
    """Small whole numbers nearly in these ratios, under which the two sides are `gap` apart."""
    # Changing a weight by d moves one row against another by at most d times the column's span. The columns
    # that vary have equal shares of the part of the gap that may be lost.
    share = gap / (10**6 if widest else 4) / int(np.count_nonzero(spans))
    slacks = [share / Fraction(span) if span else Fraction(1) for span in spans.tolist()]
    if widest:
        slacks = [min(slack, Fraction(1, 10**7)) for slack in slacks]
    short = [_simplest(ratio, slack) for ratio, slack in zip(ratios, slacks, strict=True)]
    if widest:  # textbook planes have ratios such as a third
        simple = [ratio.limit_denominator(10_000) for ratio in ratios]
        if all(abs(near - ratio) <= slack / 10**4 for near, ratio, slack in zip(simple, ratios, slacks, strict=True)):
            short = simple
    denominator = lcm(*(ratio.denominator for ratio in short))
    return [int(ratio * denominator) for ratio in short]


def _simplest(value: Fraction, slack: Fraction) -> Fraction:
    """A short decimal within `slack` of the value."""
    exponent = floor(log10(2 * slack.numerator) - log10(slack.denominator))
    coarse = round(value, -exponent - 1)
    return coarse if abs(coarse - value) <= slack else round(value, -exponent)

"""The inner loops of `cuts.py` and `partition.py`, for large trees.

Most cuts of a large tree part a few dozen points, where numpy spends its time on calls and not on arithmetic.
"""

from __future__ import annotations

from math import log, sqrt

import numpy as np

from netspec.numeric import jit
from netspec.numeric.exact import Floats, Ints


@jit.helper
def _x_log_x(value: float) -> float:
    return value * log(value) if value > 0 else 0.0


@jit.helper
def _tanh(value: float) -> float:
    """A Padé approximant, within 1e-4, which unlike the library's function runs on vectors."""
    value = value if value < 4.97 else 4.97
    value = value if value > -4.97 else -4.97
    square = value * value
    numerator = 135135 + square * (17325 + square * (378 + square))
    return value * numerator / (135135 + square * (62370 + square * (3150 + square * 28)))


@jit.reordering_helper
def _length(vector: Floats, count: int) -> float:
    """Of the first so many entries. It is safe to divide by."""
    square = 0.0
    for k in range(count):
        square += vector[k] * vector[k]
    return sqrt(square) + 1e-100


@jit.Kernel
def sweep(
    values: Floats, order: Ints, y: Ints, weights: Floats, totals: Floats, unevenness_cost: float,
    classes: Floats, least: Floats, ends: Floats,
) -> None:  # fmt: skip
    """Fill `least` and `ends` with the results of `cuts.sweep`. `totals` is each class's whole weight.

    `classes` is room for each class's weight below the threshold, and its term of the entropy.
    """
    total = 0.0
    for label in range(len(totals)):
        total += totals[label]
    for line in range(len(values)):
        for label in range(len(totals)):
            classes[label, 0] = 0.0
            classes[label, 1] = _x_log_x(totals[label])
        below = 0.0
        change = 0.0
        least[line] = np.inf
        best = 0
        for rank in range(len(y) - 1):
            point = order[line, rank]
            label = y[point]
            below += weights[label]
            classes[label, 0] += weights[label]
            term = _x_log_x(classes[label, 0]) + _x_log_x(totals[label] - classes[label, 0])
            change += term - classes[label, 1]
            classes[label, 1] = term
            if values[line, point] != values[line, order[line, rank + 1]]:
                entropy = _x_log_x(below) + _x_log_x(total - below) - change
                excess = abs(below - total / 2) - total / 4
                if excess > 0:
                    entropy += unevenness_cost * excess
                if entropy < least[line]:
                    least[line] = entropy
                    best = rank
        ends[line, 0] = values[line, order[line, best]]
        ends[line, 1] = values[line, order[line, best + 1]]


@jit.reordering_kernel
def descend(
    planes: Floats, columns: Floats, class_ends: Ints, weights: Floats, gains: Floats, schedule: Floats,
    momentum: float, sides: Floats, pull: Floats, slope: Floats, velocities: Floats,
) -> None:  # fmt: skip
    """Move the planes in place, as `_Sample.refine` does. With no `gains`, they descend on the entropy.

    `columns` has a column for each point, sorted by class, and `schedule` has each step's steepness and size.
    The last four arrays are room to work in, and `velocities` starts at 0.
    """
    inputs = len(columns) - 1
    for plane in range(len(planes)):
        w = planes[plane]
        for step in range(len(schedule)):
            length = _length(w, inputs)
            for point in range(len(sides)):
                sides[point] = 0.0
            for k in range(inputs + 1):
                w[k] /= length
                factor = w[k] * schedule[step, 0] / 2
                for point in range(len(sides)):
                    sides[point] += factor * columns[k, point]
            for point in range(len(sides)):
                sides[point] = _tanh(sides[point])

            all_upper = 0.0
            all_lower = 0.0
            start = 0
            for label in range(len(class_ends)):
                excess = 0.0
                for point in range(start, class_ends[label]):
                    excess += sides[jit.unsigned(point)]
                upper = weights[label] * (class_ends[label] - start + excess) + 0.02
                lower = weights[label] * (class_ends[label] - start - excess) + 0.02
                pull[label] = upper / lower
                all_upper += upper
                all_lower += lower
                start = class_ends[label]
            start = 0
            for label in range(len(class_ends)):
                gain = gains[label] if len(gains) else log(pull[label] * all_lower / all_upper)
                gain *= weights[label]
                for point in range(start, class_ends[label]):
                    side = sides[jit.unsigned(point)]
                    sides[jit.unsigned(point)] = gain * (1 - side * side)
                start = class_ends[label]

            along = 0.0
            for k in range(inputs + 1):
                total = 0.0
                for point in range(len(sides)):
                    total += sides[point] * columns[k, point]
                slope[k] = total
                along += total * w[k]
            for k in range(inputs):
                slope[k] -= w[k] * along
            length = _length(slope, inputs + 1)
            for k in range(inputs + 1):
                velocities[plane, k] = momentum * velocities[plane, k] + slope[k] / length
                w[k] += velocities[plane, k] * schedule[step, 1]


@jit.reordering_kernel
def find_leaves(z: Floats, planes: Floats, children: Ints, nodes: Ints) -> None:
    """Move each point from its entry in `nodes` down to a leaf."""
    inputs = z.shape[1]
    for point in range(len(z)):
        node = nodes[point]
        while children[node, 0] != node:
            value = planes[node, inputs]
            for k in range(inputs):
                value += z[point, k] * planes[node, k]
            node = children[node, 1 if value > 0 else 0]
        nodes[point] = node

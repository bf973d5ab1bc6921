"""A spatial index for up to 3 inputs: for each box of a grid, the part of a branching program that matters.

The boxes at the edge of the grid reach far out, so that outlying rows are served too. Most boxes keep only a leaf.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netspec.numeric.exact import Floats, Ints, error_rate
from netspec.numeric.jit import Kernel, helper
from netspec.runtime.branching import NO, PLANE, YES, Nodes, Program
from netspec.runtime.rounding import FLOOR

MOST_INPUTS = 3
FAR = 1e9  # how far the outer boxes reach, in box widths
CORNER, SCALE, SIDES = range(3)  # the rows of a frame: the lowest corner, boxes per unit of length, boxes on a side
_MOST_BOXES = (1 << 16, 1 << 18, 1 << 21)  # by number of inputs
_LONG_PROGRAM = 96  # nodes; a box that keeps more is halved again, by a plane that the index adds
_MOST_HALVINGS = 12
# `error_rate` bounds the rounding of a plane's value at a corner of a box. The factor is a safety margin.
_RATE = 4 * error_rate(MOST_INPUTS)

# What `_narrow` knows of a node: that the box never gets there, or the way that it takes (YES, NO or both).
_UNREACHED = -1
_BOTH = 0
# The columns of a task of `_build`.
_FIRST, _ROOT = 0, 1  # where the program of the task's parent lies in `work`
_HALVINGS = 2  # so far, within one box
_FROM_NODE, _FROM_WAY = 3, 4  # the added node that leads to the task, or -1, and which of its ways does


@dataclass(frozen=True)
class Grid:
    frame: Floats
    boxes: Nodes  # where a row in each box enters the program
    nodes: Nodes
    planes: Floats  # the circuit's, and then those that the index adds


@helper
def _way_taken(planes: Floats, plane: int, bounds: Floats) -> int:
    """YES if the plane's unit surely fires in all of the box, NO if in none of it, and else _BOTH."""
    inputs = bounds.shape[1]
    least = most = planes[plane, inputs]
    least_size = most_size = abs(least) + FLOOR
    for k in range(inputs):
        at_low = planes[plane, k] * bounds[0, k]
        at_high = planes[plane, k] * bounds[1, k]
        low = min(at_low, at_high)
        high = max(at_low, at_high)
        least += low
        most += high
        least_size += abs(low)
        most_size += abs(high)
    return YES * int(least > _RATE * least_size) + NO * int(most < -_RATE * most_size)


@helper
def _narrow(work: Nodes, first: int, root: int, planes: Floats, bounds: Floats, marks: Nodes) -> int:
    """Copy what a box needs of the program in work[first : root + 1] to just after it, and return the new root."""
    # From the root down, mark each node that the box reaches with the way that it takes.
    for node in range(root - first):
        marks[node] = _UNREACHED
    marks[root - first] = _BOTH
    for node in range(root, first - 1, -1):
        if marks[node - first] == _UNREACHED:
            continue
        taken = marks[node - first] = _way_taken(planes, work[node, PLANE], bounds)
        if taken != NO and work[node, YES] >= 0:
            marks[work[node, YES] - first] = _BOTH
        if taken != YES and work[node, NO] >= 0:
            marks[work[node, NO] - first] = _BOTH
    # From the leaves up, replace each mark by what stands for that node in the copy.
    end = root + 1
    for node in range(first, root + 1):
        taken = marks[node - first]
        if taken == _UNREACHED:
            continue
        yes = work[node, NO if taken == NO else YES]
        no = work[node, YES if taken == YES else NO]
        yes = marks[yes - first] if yes >= 0 else yes
        no = marks[no - first] if no >= 0 else no
        if yes == no:
            marks[node - first] = yes
        else:
            work[end, PLANE] = work[node, PLANE]
            work[end, YES] = yes
            work[end, NO] = no
            marks[node - first] = end
            end += 1
    return int(marks[root - first])


@helper
def _find_bounds(frame: Floats, span: Floats, bounds: Floats) -> bool:
    """Fill in the lowest and highest corner of a span of boxes, and say whether it reaches the edge of the grid."""
    at_edge = False
    for k in range(bounds.shape[1]):
        # In box widths. A row's box number, these bounds and the added planes each take a few roundings of 1e-16,
        # relative to the corner's offset or to a position in the grid, which is below 2**21.
        margin = 1e-6 + 1e-14 * abs(frame[CORNER, k] * frame[SCALE, k])
        low = -2 * FAR if span[0, k] == 0 else span[0, k] - margin
        high = 2 * FAR if span[1, k] == frame[SIDES, k] else span[1, k] + margin
        bounds[0, k] = frame[CORNER, k] + low / frame[SCALE, k]
        bounds[1, k] = frame[CORNER, k] + high / frame[SCALE, k]
        at_edge |= high - low > FAR
    return at_edge


@helper
def _copy_program(work: Nodes, first: int, size: int, nodes: Nodes, start: int) -> None:
    for node in range(size):
        nodes[start + node, PLANE] = work[first + node, PLANE]
        for way in (YES, NO):
            destination = work[first + node, way]
            nodes[start + node, way] = destination + start - first if destination >= 0 else destination


@helper
def _fill(boxes: Nodes, span: Floats, entry: int) -> None:
    for i in range(int(span[0, 0]), int(span[1, 0])):
        for j in range(int(span[0, 1]), int(span[1, 1])):
            for k in range(int(span[0, 2]), int(span[1, 2])):
                boxes[i, j, k] = entry


@Kernel
def _build(
    frame: Floats, boxes: Nodes, nodes: Nodes, nodes_used: int, planes: Floats, planes_used: int, whole_root: int,
    work: Nodes, marks: Nodes, spans: Floats, tasks: Ints, bounds: Floats,
) -> tuple[int, int]:  # fmt: skip
    """Halve the grid again and again, depth first, narrowing the program on the way down.

    `spans` and `tasks` are one stack. A span is the lowest and highest corner of a block of boxes, in box widths.
    Returns how many nodes and planes are used.
    """
    inputs = bounds.shape[1]
    for k in range(3):
        spans[0, 0, k] = 0
        spans[0, 1, k] = boxes.shape[k]
    tasks[0, _FIRST] = 0
    tasks[0, _ROOT] = whole_root
    tasks[0, _HALVINGS] = 0
    tasks[0, _FROM_NODE] = -1
    pending = 1
    while pending:
        pending -= 1
        span = spans[pending]
        task = tasks[pending]
        at_edge = _find_bounds(frame, span, bounds)
        first = task[_ROOT] + 1
        root = _narrow(work, task[_FIRST], task[_ROOT], planes, bounds, marks)
        size = root + 1 - first
        halvings = task[_HALVINGS]

        # Decide whether to halve the span, across its longest axis.
        axis = 0
        for k in range(inputs):
            if span[1, k] - span[0, k] > span[1, axis] - span[0, axis]:
                axis = k
        middle = (span[0, axis] + span[1, axis]) / 2
        within_box = span[1, axis] - span[0, axis] <= 1
        split = root >= 0 and root + size < len(work) and nodes_used + size < len(nodes) // 2
        if within_box:
            split &= size > _LONG_PROGRAM and halvings < _MOST_HALVINGS and not at_edge and planes_used < len(planes)

        # Find where its rows enter: at a leaf, at an added plane, or at the narrowed program if there is room.
        entry = root
        if split and within_box:
            for k in range(planes.shape[1]):
                planes[planes_used, k] = k == axis
            planes[planes_used, inputs] = -(frame[CORNER, axis] + middle / frame[SCALE, axis])
            nodes[nodes_used, PLANE] = planes_used
            entry = nodes_used
            nodes_used += 1
            planes_used += 1
        elif root >= 0 and not split:
            entry = whole_root
            if nodes_used + size <= len(nodes):
                _copy_program(work, first, size, nodes, nodes_used)
                nodes_used += size
                entry = nodes_used - 1
        if task[_FROM_NODE] >= 0:
            nodes[task[_FROM_NODE], task[_FROM_WAY]] = entry
        elif within_box or not split:
            _fill(boxes, span, entry)

        if split:  # push the upper half, and then the lower
            for k in range(3):
                spans[pending + 1, 0, k] = span[0, k]
                spans[pending + 1, 1, k] = span[1, k]
            spans[pending, 0, axis] = middle
            spans[pending + 1, 1, axis] = middle
            for way in (YES, NO):
                tasks[pending, _FIRST] = first
                tasks[pending, _ROOT] = root
                tasks[pending, _HALVINGS] = halvings + within_box
                tasks[pending, _FROM_NODE] = entry if within_box else -1
                tasks[pending, _FROM_WAY] = way
                pending += 1
    return nodes_used, planes_used


def _extent(sample: Floats) -> tuple[Floats, Floats]:
    """The lowest corner and the widths of a box round nearly all of the sample."""
    low, high = np.quantile(sample, [0.002, 0.998], axis=0)
    width = np.maximum(high - low, 1e-9 * np.abs(low) + 1e-100)
    return low - 0.0437 * width, 1.0913 * width  # uneven, to keep round numbers off the added planes


def build(program: Program, planes: Floats, sample: Floats, rows: int) -> Grid:
    """A grid over the sample, as fine as this many rows repay."""
    inputs = sample.shape[1]
    size = len(program.nodes)
    rows_per_box = 2 if rows > 16 * size else 8  # a box costs more to make if the program is long
    count = int(np.clip(rows // rows_per_box, 512, _MOST_BOXES[inputs - 1]))
    bits = count.bit_length() - 1
    sides = [1 << ((bits + k) // inputs) for k in range(inputs)]
    low, width = _extent(sample)
    frame = np.array([low, sides / width, sides])
    boxes = np.empty([*sides, 1, 1][:3], np.int32)
    # Pages that are never written cost nothing, so these can be generous.
    nodes = np.empty((min(1 << 30, 64 * size + 16 * count), 3), np.int32)
    work = np.empty((16 * size + 1024, 3), np.int32)
    all_planes = np.empty((len(planes) + size + count, planes.shape[1]))
    nodes[:size] = work[:size] = program.nodes
    all_planes[: len(planes)] = planes
    depth = bits + _MOST_HALVINGS + 3
    marks = np.empty(size, np.int32)
    spans = np.empty((depth, 2, 3))
    tasks = np.empty((depth, 5), np.int64)
    bounds = np.empty((2, inputs))
    nodes_used, planes_used = _build(
        frame, boxes, nodes, size, all_planes, len(planes), program.root, work, marks, spans, tasks, bounds
    )
    return Grid(frame, boxes.ravel(), nodes[:nodes_used].copy(), all_planes[:planes_used].copy())

"""The accelerator for planes and logic: rows walk a branching program, entering by a grid if there is one.

A row of short decimals that comes within rounding of a plane of short decimals lies on it. Any other row that comes
so near stops there, has that one unit settled exactly, and walks on. Where many do, a second loop takes over, which
settles them as it goes.
"""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from netspec.model.circuit import Circuit
from netspec.numeric.exact import Bools, Floats, Ints, error_rate
from netspec.numeric.jit import Kernel, helper, reordering_helper, reordering_kernel, signed
from netspec.numeric.lanes import load
from netspec.numeric.wide import exceeds, multiply_add, widened
from netspec.runtime import grid
from netspec.runtime.branching import NO, PLANE, YES, Nodes, Program, translate
from netspec.runtime.grid import CORNER, FAR, SCALE, SIDES, Grid
from netspec.runtime.layout import read_only
from netspec.runtime.long_sums import MOST_WEIGHTS, LongUnits, is_ready, new_memo, whole_input
from netspec.runtime.rounding import FLOOR, ExactSums, whole_scale

_SLOT_BITS = 8  # an entry of the queue is a node, and then this many bits for a row's slot in its block
_BLOCK = 1 << _SLOT_BITS
_BLOCK_NUMBERS = 4096  # so that a block of long rows stays in the nearest cache
_MOST_WEIGHTS = 1 << 26  # of planes, once dense
_FEW_STOPS = 32  # are not worth compiling another kernel for
# A row's answer is _AT_NODE less the node where it stands. At a leaf that is its class: see `branching.leaf`.
_AT_NODE = -2
_STEP, _STRICT, _SCALE = range(3)  # the columns of the table of ties
_UNDECIDED = -1
_NO_LONG_UNITS = (np.zeros(0), np.zeros((0, 0, 2), np.int64), np.zeros(0, np.int64), np.zeros((0, 4), np.int64))


@reordering_helper
def _entry(x: Floats, row: np.uint64, inputs: int, root: int, frame: Floats, boxes: Nodes) -> int:
    """Where a row enters the program: by its box of the grid, or at the root if it is too far out."""
    box = 0
    near = True
    for k in range(inputs):
        position = (x[row, k] - frame[CORNER, k]) * frame[SCALE, k]
        near &= abs(position) < FAR
        position = position if position > 0 else 0.0
        position = position if position < frame[SIDES, k] else frame[SIDES, k] - 1
        box = box * int(frame[SIDES, k]) + int(position)
    return boxes[np.uint64(box)] if near else root


@helper
def _keep_unfinished(queue: Ints, count: int) -> int:
    """Close up the entries that stand at a node, and count them.

    This is a loop of its own, because a store whose address waits for a sum can hold up every later load.
    """
    kept = 0
    for position in range(count):
        entry = queue[position]
        queue[np.uint64(kept)] = entry
        kept += entry >= 0
    return kept


@helper
def _long_way(
    x: Floats, row: np.uint64, inputs: int, plane: int, strict: bool, wholes: Ints, states: Ints, memo: Ints
) -> int:
    """YES, NO or _UNDECIDED, for a row whose sum is within the reach of `LongUnits`."""
    if not is_ready(states, plane):
        return _UNDECIDED
    first = 2 * plane * (inputs + 1)
    total = load(wholes, first + 2 * inputs, 2)
    for k in range(inputs):
        known, value = whole_input(x[row, k], memo)
        if not known:
            return _UNDECIDED
        total = multiply_add(value, load(wholes, first + 2 * k, 2), total)
    return YES + (not exceeds(total, widened(strict - 1)))


@cache
def _walker(fixed_inputs: int, long: bool) -> Kernel:
    """The loop for rows of just so many inputs, whose sums the compiler unrolls; or, given 0, for any rows.

    With `long` it settles the ties of long decimals, which takes longer to compile.
    """

    def walk(
        x: Floats, answers: Ints, resume: bool, root: int, frame: Floats, boxes: Nodes, nodes: Nodes, planes: Floats,
        ties: Floats, error_weights: Floats, errors: Floats, queue: Ints, reach: Floats, wholes: Ints, states: Ints,
        memo: Ints,
    ) -> int:  # fmt: skip
        """Advance a block of rows one node at a time, so that no row waits on a mispredicted branch.

        With `resume`, rows go on from where `answers` has them. Returns how many rows stopped near a plane.
        Unsigned indices spare the compiled code its checks for negative ones.
        """
        inputs = fixed_inputs if fixed_inputs else x.shape[1]
        size = min(_BLOCK, 1 + _BLOCK_NUMBERS // inputs)
        stopped = 0
        for start in range(0, len(x), size):
            # Queue the rows that do not enter at a leaf.
            waiting = 0
            for slot in range(min(size, len(x) - start)):
                row = np.uint64(start + slot)
                node = root
                if resume:
                    node = _AT_NODE - answers[row]
                elif fixed_inputs and len(boxes):
                    node = _entry(x, row, inputs, root, frame, boxes)
                answers[row] = _AT_NODE - node
                queue[np.uint64(waiting)] = (node << _SLOT_BITS) | slot
                waiting += node >= 0

            # Bound the error of each one's sums.
            for entry in range(waiting):
                slot = queue[entry] & (_BLOCK - 1)
                row = np.uint64(start + slot)
                error = FLOOR
                for k in range(inputs):
                    error += abs(x[row, k]) * error_weights[k]
                errors[np.uint64(slot)] = error

            # Move each of them on by one node, until none is left.
            while waiting:
                for entry in range(waiting):
                    current = np.uint64(queue[entry] >> _SLOT_BITS)
                    slot = queue[entry] & (_BLOCK - 1)
                    row = np.uint64(start + slot)
                    plane = np.uint64(nodes[current, PLANE])
                    value = planes[plane, inputs]
                    for k in range(inputs):
                        value += planes[plane, k] * x[row, k]
                    error = errors[np.uint64(slot)]
                    way = _UNDECIDED
                    if error < abs(value) < np.inf:
                        way = YES + (value < 0)
                    elif abs(value) <= error:  # so the exact sum is within twice the error of 0
                        strict = ties[plane, _STRICT] > 0
                        if ties[plane, _SCALE] == 0:  # the boxes on both sides of an added plane overlap it
                            way = YES
                        elif long and 2 * error * ties[plane, _SCALE] < reach[plane]:
                            way = _long_way(x, row, inputs, signed(plane), strict, wholes, states, memo)
                        if way == _UNDECIDED and whole_scale(x, row, inputs, ties[plane, _STEP] / (4 * error)):
                            way = YES + strict  # the sum is a multiple of step / scale, so it is 0
                    if way == _UNDECIDED:
                        node = -1
                        stopped += 1
                    else:
                        node = nodes[current, np.uint64(way)]
                        answers[row] = _AT_NODE - node
                    queue[entry] = (node << _SLOT_BITS) | slot
                waiting = _keep_unfinished(queue, waiting)
        return stopped

    return reordering_kernel(walk)


class Walk:
    takes_columns = False

    def __init__(self, circuit: Circuit, program: Program, exact: ExactSums, sample: Floats, rows: int) -> None:
        self._layer = layer = circuit.layers[0]
        self._exact = exact
        inputs = len(circuit.inputs)
        planes = np.zeros((len(layer), inputs + 1))
        planes[:, circuit.first_source(0) : inputs] = layer.weights if layer.dense else layer.weights.toarray()
        planes[:, inputs] = layer.bias
        self._unscaled = planes

        # Scaled to like sizes, by powers of two, the planes can share one error bound for each row: `error_rate`
        # times the largest weights times |x|. The factor 3 allows for a bias of up to twice the rest of the sum.
        # A larger bias settles the sign by itself.
        sizes = np.abs(planes[:, :inputs]) @ (np.abs(sample).mean(axis=0) + FLOOR)
        exponents = np.frexp(sizes)[1].clip(-200, 200)
        planes = np.ldexp(planes, -exponents[:, None])
        error_weights = 3 * error_rate(inputs) * (np.abs(planes[:, :inputs]).max(axis=0) + 1e-100)

        if inputs <= grid.MOST_INPUTS and len(sample) > 16 and np.abs(sample).max() < 1e100:
            index = grid.build(program, planes, sample, rows)
        else:
            index = Grid(np.zeros((3, inputs)), np.zeros(0, np.int32), program.nodes, planes)
        self._grid = index
        self._fixed_inputs = inputs if inputs <= grid.MOST_INPUTS else 0
        self._walk = _walker(self._fixed_inputs, False)
        self._long: LongUnits | None = None  # once many rows have stopped
        ties = np.zeros((len(index.planes), 3))
        ties[: len(layer), _STEP] = np.ldexp(exact.steps, -exponents)
        ties[: len(layer), _STRICT] = layer.strict
        ties[: len(layer), _SCALE] = np.ldexp(1.0, exponents)  # it stays 0 for the planes that the index added
        self._tables = (program.root, index.frame, index.boxes, index.nodes, index.planes, ties, error_weights)
        self.step = 1 << 16 if len(index.boxes) else min(1 << 13, 1 + (1 << 20) // inputs)

    def suits(self, sample: Floats) -> bool:
        """Whether no grid is wanted, or most of the sample lies in the grid and fills a fair part of it."""
        if sample.shape[1] > grid.MOST_INPUTS:
            return True
        if not len(self._grid.boxes):
            return False
        corner, scale, sides = self._grid.frame
        positions = (sample - corner) * scale / sides
        inside = ((positions >= 0) & (positions <= 1)).all(axis=1)
        return bool(inside.mean() > 0.9 and np.ptp(positions, axis=0).max() > 0.2)

    def _run(self, x: Floats, answers: Ints, resume: bool) -> int:
        errors = np.empty(_BLOCK)
        queue = np.empty(_BLOCK, np.int64)
        walk, long_tables = self._walk, _NO_LONG_UNITS
        if self._long and (resume or len(x) > _FEW_STOPS):
            walk, long_tables = _walker(self._fixed_inputs, True), (*self._long.tables, new_memo())
        stopped: int = walk(read_only(x), answers, resume, *self._tables, errors, queue, *long_tables)
        return stopped

    def classify(self, x: Floats, answers: Ints) -> Ints | None:
        x = np.ascontiguousarray(x, np.float64)
        if not self._run(x, answers, resume=False):
            return None
        rows = np.flatnonzero(answers <= _AT_NODE)
        finite = np.isfinite(x.take(rows, axis=0)).all(axis=1)
        invalid = rows[~finite]
        rows = rows[finite]
        if not self._long and len(rows) > _FEW_STOPS and self._unscaled.size <= MOST_WEIGHTS:
            self._long = LongUnits(self._layer, np.abs(self._unscaled).max(axis=1), x.shape[1])
        if self._long and len(rows):
            self._long.repeat(partial(self._run, x, answers, resume=True))
            rows = rows[answers[rows] <= _AT_NODE]
        while len(rows):
            stopped = x.take(rows, axis=0)
            nodes = self._grid.nodes.take(_AT_NODE - answers[rows], axis=0)
            fires = self._fires(stopped, nodes[:, PLANE].astype(np.int64))
            onward = _AT_NODE - np.where(fires, nodes[:, YES], nodes[:, NO]).astype(np.int64)
            self._run(stopped, onward, resume=True)
            answers[rows] = onward
            rows = rows[onward <= _AT_NODE]
        return invalid if len(invalid) else None

    def _fires(self, x: Floats, units: Ints) -> Bools:
        """Exactly, whether each row fires its unit."""
        inputs = x.shape[1]
        with np.errstate(all="ignore"):
            weights = self._unscaled[units]
            terms = np.column_stack([x * weights[:, :-1], weights[:, -1]])
            errors = (np.abs(terms).sum(axis=1) + FLOOR) * error_rate(inputs)
            sources = x[:, inputs - self._layer.weights.shape[1] :]
            exact = self._exact.settle(sources, np.arange(len(x)), units, terms.sum(axis=1), errors)
        return np.asarray(exact >= self._layer.strict[units])


def tuner(circuit: Circuit) -> partial[Walk] | None:
    if len(circuit.layers[0]) * len(circuit.inputs) > _MOST_WEIGHTS:
        return None
    program = translate(circuit)
    if program is None or program.root < 0:  # the root is a leaf if the answer never changes
        return None
    return partial(Walk, circuit, program, ExactSums(circuit.layers[0]))

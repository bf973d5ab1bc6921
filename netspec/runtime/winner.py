"""The accelerator for one linear layer whose largest unit wins: the product and the arg-max in one pass.

It works in float32, and keeps an interval for each class's best score. A row is answered only when one
class's interval lies above all the others.

Units are sorted into groups, each of one class and with one error bound. They are stored twice: in pairs, for a
vector with a row in each lane, and in panels, for a vector with a unit in each lane.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.model.circuit import Circuit
from netspec.numeric.exact import Floats, Ints, error_rate
from netspec.numeric.jit import Kernel, helper
from netspec.numeric.lanes import WIDTH, fma, if_above, load, maximum, prefetch, splat, sqrt, store, transpose
from netspec.runtime.layout import read_only, scratch, stretch
from netspec.runtime.rounding import FLOOR

Singles = NDArray[np.float32]

_LANES = 32 * WIDTH
_NO_ROWS = read_only(np.zeros((0, 0)))
_NO_COLUMNS = read_only(np.zeros(0))
_UNSURE = -2
_WORTH_SINGLES = 1000  # rows, from which float32 gets a kernel of its own
_LARGEST = 1e15  # products and sums of float32 numbers up to this cannot overflow
_UNDERFLOW = 1e-30  # more than a sum of squares in float32 can lose by it
_TIERS = 64  # the most groups in a class
_CLASS, _FIRST_UNIT, _FIRST_PANEL = range(3)  # the columns of the table of groups


@helper
def _all(value: Any) -> Any:
    return splat(np.float32(value), _LANES)


@helper
def _top_across_rows(
    block: Singles, pairs: Singles, first: int, last: int, pending: Any, x: Floats, ahead: int, share: int
) -> tuple[Any, Any]:
    """For each row of the block, the best score of the units from `first` to before `last`.

    A pair can span two groups. The scores of its second unit are then returned too, and come back as `pending`.
    Each step also asks for `share` more cells of `x`, from `ahead` on, so that memory works during the sums.
    """
    inputs = pairs.shape[1] - 1
    lowest = top = _all(-np.inf)
    for pair in range(np.uint64((first + 1) >> 1), np.uint64((last + 1) >> 1)):
        top = maximum(pending, top)
        a = _all(pairs[pair, inputs, 0])
        b = _all(pairs[pair, inputs, 1])
        for k in range(inputs):
            if share:
                prefetch(x, ahead + (np.int64(pair) * inputs + k) * share)
            column = load(block, k * _LANES, _LANES)
            a = fma(column, _all(pairs[pair, k, 0]), a)
            b = fma(column, _all(pairs[pair, k, 1]), b)
        top = maximum(a, top)
        pending = b
    if last & 1:
        return top, pending
    return maximum(pending, top), lowest


@helper
def _top_across_units(block: Singles, rows: int, panels: Singles, first: int, last: int, spare: Singles) -> Any:
    """The same for a block with few rows, which would leave most lanes empty."""
    inputs = panels.shape[1] - 1
    for row in range(rows):
        top = _all(-np.inf)
        for panel in range(first, last):
            start = panel * (inputs + 1) * _LANES
            scores = load(panels, start + inputs * _LANES, _LANES)
            for k in range(inputs):
                scores = fma(load(panels, start + k * _LANES, _LANES), _all(block[k, np.uint64(row)]), scores)
            top = maximum(scores, top)
        store(spare, _LANES, top)
        best = spare[1, 0]
        for lane in range(1, _LANES):
            best = max(best, spare[1, lane])
        spare[0, row] = best
    return load(spare, 0, _LANES)


@helper
def _read_rows(x: Floats, start: int, rows: int, centre: Floats, scale: Floats, block: Singles, fetch: bool) -> None:
    inputs = len(centre)
    tiled = rows - rows % 8 if inputs >= 4 else 0
    for row in range(0, tiled, 8):
        for four in range(0, inputs, 4):
            k = min(four, inputs - 4)
            tile = (start + row) * inputs + k
            transpose(x, tile, load(centre, k, 4), load(scale, k, 4), block, k * _LANES + row)
            # The processor does not foresee reading by tiles, so ask for the next block, line by line.
            for line in range(4 if fetch else 0):
                prefetch(x, (start + _LANES + row) * inputs + 8 * (four + line))
    for row in range(tiled, rows):
        for k in range(inputs):
            block[k, np.uint64(row)] = (x[np.uint64(start + row), k] - centre[k]) * scale[k]


@helper
def _read_columns(
    columns: Floats, step: int, start: int, rows: int, centre: Floats, scale: Floats, block: Singles
) -> None:
    for k in range(len(centre)):
        first = k * step + start
        own_centre = centre[k]
        own_scale = scale[k]
        for row in range(rows):
            block[k, row] = (columns[np.uint64(first + row)] - own_centre) * own_scale
        for line in range(0, _LANES, 8):  # the processor foresees only a few streams
            prefetch(columns, first + 2 * _LANES + line)


@Kernel
def _classify(
    x: Floats, columns: Floats, column_step: int, answers: Ints, centre: Floats, scale: Floats, pairs: Singles,
    panels: Singles, groups: Ints, errors: Singles, block: Singles, spare: Singles,
) -> int:  # fmt: skip
    """Answer a block of rows at a time, one in each lane. Returns how many are _UNSURE.

    The rows are in `x`; or, if that is empty, in `columns`, which has one column after another.
    `block` is room for a vector for each input, and `spare` for two more.
    """
    inputs = len(centre)
    zero = _all(0)
    one = _all(1)
    minus_one = _all(-1)
    lowest = _all(-np.inf)
    # Few units wait for memory, so they fetch the next block during their sums. Many would only be slowed.
    share = -(-_LANES // len(pairs)) if len(x) and 4 <= len(pairs) <= _LANES else 0
    unsure = 0
    for start in range(0, len(answers), _LANES):
        rows = min(_LANES, len(answers) - start)
        few_rows = rows * len(panels) < len(pairs)
        if len(x):
            _read_rows(x, start, rows, centre, scale, block, share == 0)
        else:
            _read_columns(columns, column_step, start, rows, centre, scale, block)
        squares = _all(_UNDERFLOW)
        for k in range(inputs):
            column = load(block, k * _LANES, _LANES)
            squares = fma(column, column, squares)
        size = sqrt(squares)  # the length of each row

        low = high = lowest  # the interval of the class at hand
        best_low = best_high = lowest  # of the class that reaches highest
        runner_up = lowest  # the highest that any other class reaches
        winner = zero
        pending = lowest
        for group in range(len(groups) - 1):
            own = groups[group]
            following = groups[group + 1]
            if few_rows:
                top = _top_across_units(block, rows, panels, own[_FIRST_PANEL], following[_FIRST_PANEL], spare)
            else:
                ahead = (start + _LANES) * inputs
                first, last = own[_FIRST_UNIT], following[_FIRST_UNIT]
                top, pending = _top_across_rows(block, pairs, first, last, pending, x, ahead, share)
            error = fma(size, _all(errors[group, 0]), _all(errors[group, 1]))
            high = maximum(fma(error, one, top), high)
            low = maximum(fma(error, minus_one, top), low)
            if following[_CLASS] != own[_CLASS]:
                runner_up = maximum(if_above(high, best_high, best_high, high), runner_up)
                winner = if_above(high, best_high, _all(own[_CLASS]), winner)
                best_low = if_above(high, best_high, low, best_low)
                best_high = maximum(high, best_high)
                low = high = lowest

        winner = if_above(best_low, runner_up, winner, _all(_UNSURE))
        winner = if_above(_all(_LARGEST), size, winner, _all(_UNSURE))  # NaN and infinity fail this too
        store(spare, 0, winner)
        for row in range(rows):
            answers[np.uint64(start + row)] = np.int32(spare[0, row])  # vector instructions convert only to this
            unsure += spare[0, row] == _UNSURE
    return unsure


def _packed(units: Singles, edges: Ints, width: int) -> tuple[Singles, Ints]:
    """Units side by side in sets of `width`, each group filled up with its last unit; and each group's first set."""
    sets = -(-np.diff(edges) // width)
    starts = np.append(0, np.cumsum(sets))
    group = np.repeat(np.arange(len(sets)), sets * width)
    padding_before = starts * width - edges
    order = np.minimum(np.arange(len(group)) - padding_before[group], edges[group + 1] - 1)
    return np.ascontiguousarray(units[order].reshape(-1, width, units.shape[1]).transpose(0, 2, 1)), starts


class Winner:
    takes_columns = False

    def __init__(self, circuit: Circuit, sample: Floats, rows: int, lead: float = 0.0) -> None:
        """It leaves any row whose class may not be ahead of the others by more than `lead`."""
        layer = circuit.layers[0]
        inputs = layer.weights.shape[1]
        self._centre = centre = np.median(sample, axis=0)
        self._deviation = np.abs(sample - centre).mean(axis=0)

        # Subtracting the unit that wins at the centre from every unit changes no winner, and leaves float32 less
        # to lose. Then each input's weights, and the scores, are scaled to about 1.
        at_centre = layer.bias + layer.weights @ centre
        central = int(at_centre.argmax())
        weights = layer.weights - layer.weights[central]
        bias = at_centre - at_centre[central]
        weight_sizes = np.abs(weights).mean(axis=0) + np.abs(layer.weights[central]) * 1e-9 + FLOOR
        score_size = max(float(np.median(np.abs(bias))), float(weight_sizes @ self._deviation), FLOOR)
        units = np.column_stack([weights / weight_sizes, bias / score_size])
        self._scale = weight_sizes / score_size

        # A score is off by at most errors[0] times the row's length, plus errors[1] (Cauchy-Schwarz). That is
        # `error_rate` for the kernel's sum in float32; the same in float64 for the sums above, on the magnitudes
        # before the subtraction, and doubled for the steps after it; and 1e-20 for underflow in float32.
        weight_magnitudes = np.abs(layer.weights) + np.abs(layer.weights[central])
        bias_magnitudes = weight_magnitudes @ np.abs(centre) + np.abs(layer.bias) + abs(layer.bias[central])
        single = np.column_stack([np.linalg.norm(units[:, :-1], axis=1), np.abs(units[:, -1])])
        lengths = np.linalg.norm(weight_magnitudes / weight_sizes, axis=1)
        double = np.column_stack([lengths, bias_magnitudes / score_size])
        errors = error_rate(inputs, np.float32) * single + 2 * error_rate(inputs) * double + 1e-20
        errors[:, 1] += 0.51 * lead / score_size  # half for each of two classes, and some for rounding
        errors[~(single < _LARGEST).all(axis=1)] = np.inf

        # Outlying units go in groups of their own, where their large errors do no harm.
        total_errors = errors.sum(axis=1)
        tiers = np.nan_to_num(np.log2(total_errors / np.median(total_errors)) / 4).clip(0, _TIERS - 1)
        keys = circuit.votes * _TIERS + tiers.astype(np.int64)
        order = np.argsort(keys, kind="stable")
        edges = np.append(np.flatnonzero(np.diff(keys[order], prepend=-1)), len(order))
        ordered = np.nan_to_num(units[order]).clip(-_LARGEST, _LARGEST).astype(np.float32)
        pairs, _ = _packed(ordered, edges[[0, -1]], 2)
        panels, first_panels = _packed(ordered, edges, _LANES)
        classes = np.append(circuit.votes[order[edges[:-1]]], -1)
        groups = np.column_stack([classes, edges, first_panels])
        group_errors = np.maximum.reduceat(np.nan_to_num(errors[order], nan=np.inf), edges[:-1]).astype(np.float32)
        self._tables = (centre, self._scale, pairs, panels, groups, group_errors)
        self.step = _LANES * max(4, (1 << 20) // (ordered.size + 32 * inputs + 128))

    def suits(self, sample: Floats) -> bool:
        """Whether most of the sample is near the centre that was tuned for."""
        distances = np.abs(sample - self._centre) @ self._scale
        return bool(2 * np.count_nonzero(distances <= 8 * self._deviation @ self._scale) >= len(sample))

    def classify(self, x: NDArray[Any], answers: Ints) -> Ints | None:
        if x.dtype != np.float32 or len(x) < _WORTH_SINGLES or not x.flags.c_contiguous:
            x = np.asarray(x, np.float64)
        zeros = scratch if len(x) > _LANES else np.zeros  # for a few rows, aligning costs more than it saves
        block = zeros((x.shape[1], _LANES), np.float32)
        spare = np.zeros((2, _LANES), np.float32)
        if x.strides[0] == 8 == x.itemsize and x.strides[1] > 0 and x.flags.aligned:  # as in a DataFrame
            columns, _, column_step = stretch(x)
            rows = _NO_ROWS, columns, column_step
        else:
            rows = read_only(np.ascontiguousarray(x)), _NO_COLUMNS, 0
        unsure = _classify(*rows, answers, *self._tables, block, spare)
        return np.flatnonzero(answers == _UNSURE) if unsure else None


def tuner(circuit: Circuit) -> partial[Winner] | None:
    classes_fit = len(circuit.classes) < 1 << 24  # float32 holds whole numbers up to here
    return partial(Winner, circuit) if circuit.lone_winner_layer and classes_fit and circuit.votes.min() >= 0 else None

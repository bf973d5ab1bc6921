"""The accelerator for any network without tanh units: its connections one by one, for a block of rows at a time.

It reads columns, so it applies the domain and the encoding itself. Each signal is a vector with a lane for each
row, in float64. A row that comes within rounding of a tie, or that could overflow, is left to the reference.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.model.circuit import Circuit
from netspec.model.layer import QRELU_TOP, RESTING
from netspec.model.quantiser import MOST_LEVEL
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import SHORT, Bools, Floats, Ints, error_rate
from netspec.numeric.jit import Kernel, helper
from netspec.numeric.lanes import fma, if_above, load, maximum, splat, store
from netspec.runtime.domain_check import fits
from netspec.runtime.layout import scratch, stretch
from netspec.runtime.rounding import FLOOR
from netspec.runtime.softmax import softmax

_LANES = 32
_MOST_SIGNALS = 50_000  # more would not stay in the processor's cache
_MOST_CONNECTIONS = 5_000_000

_SURE, _OUTSIDE, _UNSURE = 0, NO_CLASS, -2  # what became of a row
_NUMBER, _CATEGORY, _GAP = range(3)  # the kinds of input
_KIND, _COLUMN, _VALUE, _PER_SIZE = range(4)  # the fields of an input; its value is a fill or a code
_STEP, _FROM, _TO, _OFFSET = range(4, 8)  # and those of its quantiser; without one, the step is 0
_IDENTITY, _RELU, _QRELU, _THRESHOLD, _STRICT = range(5)  # the kinds of unit
_BIAS, _RESTING, _ERROR = range(1, 4)  # the fields of a unit, after its kind
_LOW, _HIGH, _WHOLE, _GAPS = range(4)  # the fields of a column


@helper
def _all(value: Any) -> Any:
    return splat(np.float64(value), _LANES)


@helper
def _magnitude(v: Any) -> Any:
    return maximum(v, fma(v, _all(-1), _all(0)))


@helper
def _limited(v: Any, low: float, high: float) -> Any:
    return if_above(v, _all(high), _all(high), maximum(v, _all(low)))


@helper
def _nearest(v: Any, step: float) -> Any:
    """v / step, rounded to a whole number: floats as large as the constant have no fraction."""
    return fma(fma(v, _all(1 / step), _all(1.5 * 2.0**52)), _all(1), _all(-1.5 * 2.0**52))


@helper
def _floor(v: Any, step: float) -> Any:
    count = _nearest(v, step)
    return if_above(fma(count, _all(step), _all(0)), v, fma(count, _all(1), _all(-1)), count)


@helper
def _read_block(
    cells: Floats, start: int, rows: int, row_step: int, column_step: int, limits: Floats, block: Floats, outside: Ints
) -> None:
    """Copy some rows, with a vector for each column, and count each row's cells that are outside the domain."""
    for lane in range(_LANES):
        outside[lane] = 0
    for column in range(len(limits)):
        own = block[column]
        first = start * row_step + column * column_step
        for lane in range(rows):
            own[lane] = cells[np.uint64(first + lane * row_step)]
        low, high = limits[column, _LOW], limits[column, _HIGH]
        whole, gaps = limits[column, _WHOLE] > 0, limits[column, _GAPS] > 0
        for lane in range(rows):
            outside[lane] += not fits(own[lane], low, high, whole, gaps)


@helper
def _encode(block: Floats, inputs: Floats, signals: Floats) -> Any:
    """Fill in the inputs. Returns each row's size: its largest number as a multiple of the usual, and at least 1."""
    size = _all(1)
    for n in range(len(inputs)):
        v = load(block, int(inputs[n, _COLUMN]) * _LANES, _LANES)
        value = _all(inputs[n, _VALUE])
        # Every comparison with a gap is false.
        if inputs[n, _KIND] == _NUMBER:
            v = if_above(_all(np.inf), v, v, value)
            if inputs[n, _STEP] > 0:
                v = _floor(_limited(v, inputs[n, _FROM], inputs[n, _TO]), inputs[n, _STEP])
                v = fma(v, _all(1), _all(-inputs[n, _OFFSET]))
            size = maximum(fma(_magnitude(v), _all(inputs[n, _PER_SIZE]), _all(0)), size)
        elif inputs[n, _KIND] == _CATEGORY:
            v = if_above(_all(0.5), _magnitude(fma(value, _all(-1), v)), _all(1), _all(0))
        else:
            v = if_above(_all(np.inf), v, _all(0), _all(1))
        store(signals, n * _LANES, v)
    return size


@helper
def _largest(signals: Floats, taps: Ints, votes: Floats, error: Any) -> Any:
    """The winning class, or _UNSURE where a rival is within the error."""
    best = _all(-np.inf)
    winner = _all(_UNSURE)
    for n in range(len(taps)):
        score = load(signals, taps[n] * _LANES, _LANES)
        winner = if_above(score, best, _all(votes[n]), winner)
        best = maximum(score, best)
    rival = _all(-np.inf)
    for n in range(len(taps)):
        apart = fma(_all(votes[n]), _all(-1), winner)
        score = load(signals, taps[n] * _LANES, _LANES)
        rival = if_above(fma(apart, apart, _all(0)), _all(0.5), maximum(score, rival), rival)
    return if_above(fma(error, _all(-2), best), rival, winner, _all(_UNSURE))


@Kernel
def _run(
    cells: Floats, count: int, row_step: int, column_step: int, limits: Floats, inputs: Floats, units: Floats,
    starts: Ints, sources: Ints, weights: Floats, taps: Ints, votes: Floats, score_error: float, largest_size: float,
    block: Floats, signals: Floats, outside: Ints, results: Ints, slots: Ints, outputs: Floats,
) -> int:  # fmt: skip
    """Fill in `outputs`, if it has rows, and `results`: _OUTSIDE, _UNSURE, or else _SURE or the winning class.

    There is a winner if there are votes. Each tap has a slot, which is a row of `outputs`, and each slot keeps the
    largest of its taps. Those rows have room for whole vectors. Returns how many results are negative.
    """
    negative = 0
    for start in range(0, count, _LANES):
        rows = min(_LANES, count - start)
        _read_block(cells, start, rows, row_step, column_step, limits, block, outside)
        size = _encode(block, inputs, signals)
        unsure = if_above(_all(largest_size), size, _all(0), _all(1))
        for unit in range(len(units)):
            net = _all(units[unit, _BIAS])
            for edge in range(np.uint64(starts[unit]), np.uint64(starts[unit + 1])):
                net = fma(load(signals, sources[edge], _LANES), _all(weights[edge]), net)
            kind = units[unit, _KIND]
            if kind == _RELU:
                net = maximum(net, _all(0))
            elif kind == _QRELU:
                if units[unit, _ERROR] > 0:
                    error = fma(size, _all(units[unit, _ERROR]), _all(0))
                    edge = _nearest(_limited(net, 1, QRELU_TOP), 1)
                    unsure = if_above(_magnitude(fma(edge, _all(-1), net)), error, unsure, _all(1))
                net = _floor(_limited(net, 0, QRELU_TOP), 1)
            elif kind != _IDENTITY:
                if units[unit, _ERROR] > 0:
                    error = fma(size, _all(units[unit, _ERROR]), _all(0))
                    unsure = if_above(_magnitude(net), error, unsure, _all(1))
                resting = _all(units[unit, _RESTING])
                if kind == _STRICT:
                    net = if_above(net, _all(0), _all(1), resting)
                else:
                    net = if_above(_all(0), net, resting, _all(1))
            store(signals, (len(inputs) + unit) * _LANES, net)
        result = _largest(signals, taps, votes, fma(size, _all(score_error), _all(0))) if len(votes) else _all(_SURE)
        store(block, 0, if_above(unsure, _all(0), _all(_UNSURE), result))
        for lane in range(rows):
            found = _OUTSIDE if outside[lane] else int(block[0, lane])
            results[np.uint64(start + lane)] = found
            negative += found < 0
        for slot in range(len(outputs)):
            store(outputs, slot * outputs.shape[1] + start, _all(-np.inf))
        for n in range(len(slots)):
            at = slots[n] * outputs.shape[1] + start
            store(outputs, at, maximum(load(outputs, at, _LANES), load(signals, taps[n] * _LANES, _LANES)))
    return negative


class Outcome(NamedTuple):
    outputs: Floats  # a column for each output unit; NaN for a row outside the domain
    unsure: Ints | None  # the rows that are left to the reference


class Sparse:
    """Errors are bounded in proportion to a row's size, so a sample gives the usual size of each input."""

    takes_columns = True

    def __init__(self, circuit: Circuit, sample: Floats, rows: int = 0) -> None:
        self.readout = circuit.readout
        domain = circuit.domain
        self._is_number = np.array([item.is_number for item in domain.inputs])
        self._usual = np.where(self._is_number, np.abs(sample).mean(axis=0) + FLOOR, 1.0)
        kinds = np.where(self._is_number, _NUMBER, np.where(np.isnan(domain.codes), _GAP, _CATEGORY))
        fills = np.array([column.fill for column in domain.columns])[domain.sources]
        quantisers = np.zeros((len(kinds), 4))
        for n, own in domain.quantisers.items():
            quantisers[n] = own.constants
        values = np.where(self._is_number, fills, domain.codes)
        inputs = np.column_stack([kinds, domain.sources, values, 1 / self._usual, quantisers])
        limits = np.column_stack([*domain.bounds, domain.whole, domain.gaps])
        is_bit = np.array([item.type == "bit" for item in domain.inputs])
        units, starts, sources, weights, sizes, errors = _lowered(circuit, self._usual, is_bit)
        self._tables = (limits, inputs, units, starts, sources * _LANES, weights, np.array(circuit.taps))
        self._votes = circuit.votes.astype(np.float64) if circuit.rule == "largest" else np.zeros(0)
        self._bounds = float(errors[circuit.taps].max()), float(1e300 / sizes.max())
        self._shapes = (len(limits), _LANES), (len(sizes), _LANES)
        work = len(weights) + 4 * len(sizes) + 8 * len(limits)
        self.step = _LANES * max(2, min((1 << 16) // work, (1 << 12) // len(circuit.taps)))
        self.softmax_step = _LANES * max(2, min((1 << 19) // work, (1 << 12) // max(1, len(circuit.classes))))

    def suits(self, sample: Floats) -> bool:
        return bool((np.abs(sample).mean(axis=0) <= 1000 * self._usual).all())

    def classify(self, x: NDArray[Any], answers: Ints) -> Ints | None:
        if self.readout.rule == "largest":
            negative = self._fill(x, answers, self._votes, np.zeros(0, np.int64), np.zeros((0, 0)))
            return np.flatnonzero(answers == _UNSURE) if negative else None
        outputs, unsure = self.outputs(x)
        answers[:] = np.where(np.isnan(outputs[:, 0]), NO_CLASS, self.readout.answers(outputs))
        return unsure

    def outputs(self, x: NDArray[Any]) -> Outcome:
        taps = len(self.readout.taps)
        outputs, unsure = self._slotted(x, np.arange(taps), taps)
        return Outcome(outputs[:, : len(x)].T, unsure)

    def probabilities(self, x: NDArray[Any], shares: Floats) -> Ints | None:
        """Fill in `shares`, and return the rows that are left to the reference. Every tap must vote for a class."""
        scores, unsure = self._slotted(x, np.array(self.readout.votes, np.int64), shares.shape[1])
        softmax(scores, self.readout.temperature, shares)
        return unsure

    def _slotted(self, x: NDArray[Any], slots: Ints, count: int) -> tuple[Floats, Ints | None]:
        """A padded row for each slot, with NaN where there is no result; and the rows that are left."""
        results = np.empty(len(x), np.int64)
        outputs = np.empty((count, len(x) + _LANES))
        if not self._fill(x, results, np.zeros(0), slots, outputs):
            return outputs, None
        outputs[:, np.flatnonzero(results < 0)] = np.nan
        return outputs, np.flatnonzero(results == _UNSURE)

    def _fill(self, x: NDArray[Any], results: Ints, votes: Floats, slots: Ints, outputs: Floats) -> int:
        cells, row_step, column_step = stretch(x)
        room = scratch(self._shapes[0]), scratch(self._shapes[1]), np.empty(_LANES, np.int64)
        arguments = *self._tables, votes, *self._bounds, *room
        return int(_run(cells, len(x), row_step, column_step, *arguments, results, slots, outputs))


def _lowered(circuit: Circuit, usual: Floats, is_bit: Bools) -> tuple[Floats, Ints, Ints, Floats, Floats, Floats]:
    """The units and their connections; and for a row of size 1, bounds on each signal and on its error."""
    sizes = np.append(np.maximum(usual, is_bit), np.ones(circuit.units))
    errors = np.zeros(len(sizes))
    small_whole = np.append(is_bit, np.zeros(circuit.units, bool))  # whole signals of at most MOST_LEVEL
    small_whole[list(circuit.domain.quantisers)] = True
    parts = []
    for position, layer in enumerate(circuit.layers):
        count = len(layer)
        own = slice(*circuit.starts[position : position + 2])
        units, columns, weights = layer.entries()
        sources = columns + circuit.first_source(position)
        fan_in = np.bincount(units, minlength=count)
        magnitudes = np.abs(weights) + FLOOR
        size = np.bincount(units, magnitudes * (sizes[sources] + FLOOR), count) + np.abs(layer.bias) + FLOOR
        # The sum's own rounding, and its sources' errors. The extra 1% covers the rounding of these bounds.
        error = 1.01 * (error_rate(int(fan_in.max())) * size + np.bincount(units, magnitudes * errors[sources], count))
        if layer.discrete and not layer.digits:
            # Floats add small multiples of a power of two exactly.
            grain = 0.5 ** (layer.binary_places or 1)
            rough = np.bincount(units, (weights % grain != 0) | ~small_whole[sources], count)
            most = np.bincount(units, magnitudes, count) * MOST_LEVEL + np.abs(layer.bias)
            error[(rough == 0) & (layer.bias % grain == 0) & (most < SHORT * grain)] = 0
        small_whole[own] = layer.discrete
        if layer.threshold:
            kind = np.where(layer.strict, _STRICT, _THRESHOLD)
            if not layer.digits:  # floats order two decimals rightly
                direct = np.bincount(units, (np.abs(weights) == 1) & (sources < len(usual)), count)
                error[(fan_in == 1) & (direct == 1)] = 0
        elif layer.activation == "qrelu":
            kind = np.full(count, _QRELU)
            sizes[own] = QRELU_TOP
        else:
            kind = np.full(count, _RELU if layer.activation == "relu" else _IDENTITY)
            sizes[own], errors[own] = size + error, error
        resting = np.full(count, RESTING.get(layer.activation, 0.0))
        parts.append(
            (np.column_stack([kind, layer.bias, resting, np.nan_to_num(error, nan=np.inf)]), fan_in, sources, weights)
        )
    table, fan_ins, every_source, every_weight = map(np.concatenate, zip(*parts, strict=True))
    largest = np.maximum(sizes, table[:, _ERROR].max() / error_rate(0))  # no sum is larger
    return table, np.append(0, np.cumsum(fan_ins)), every_source, every_weight, largest, errors


def can_run(circuit: Circuit) -> bool:
    small = circuit.starts[-1] <= _MOST_SIGNALS and circuit.connections <= _MOST_CONNECTIONS
    return small and all(layer.activation != "tanh" for layer in circuit.layers)

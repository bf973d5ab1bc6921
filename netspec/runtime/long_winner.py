"""The accelerator for ties that `whole_winner.py` leaves, since the rows or the weights are long decimals.

Scores in float64 find the few units that may be the largest, and `long_sums.py` compares those exactly.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from netspec.model.circuit import Circuit
from netspec.numeric.exact import Floats, Ints, error_rate
from netspec.numeric.jit import Kernel, helper
from netspec.numeric.lanes import first_lane, fma, lanes_above, load, maximum, splat, store
from netspec.numeric.wide import exceeds, multiply_add
from netspec.runtime.layout import read_only, scratch
from netspec.runtime.long_sums import MOST_WEIGHTS, LongUnits, is_ready, new_memo, whole_input
from netspec.runtime.rounding import FLOOR

_LANES = 32
_MOST_UNITS = 1 << 17  # each has a vector of scores
_UNSURE = -2
_NONE_YET = -3


@helper
def _all(value: Any) -> Any:
    return splat(np.float64(value), _LANES)


@helper
def _best_scores(units: Floats, block: Floats, scores: Floats) -> Any:
    """Fill in each unit's scores for a block of rows, and return each row's largest."""
    inputs = units.shape[1] - 1
    best = _all(-np.inf)
    for unit in range(len(units)):
        score = _all(units[unit, inputs])
        for k in range(inputs):
            score = fma(load(block, k * _LANES, _LANES), _all(units[unit, k]), score)
        store(scores, unit * _LANES, score)
        best = maximum(score, best)
    return best


@Kernel
def _classify(
    x: Floats, answers: Ints, units: Floats, votes: Ints, error_weights: Floats, reach: Floats, wholes: Ints,
    states: Ints, memo: Ints, block: Floats, row_wholes: Ints, scores: Floats,
) -> int:  # fmt: skip
    """Answer a block of rows at a time, one in each lane. Returns how many are _UNSURE.

    `block` has a vector for each input and one for the margins. `row_wholes` has each row's inputs and its best sum.
    """
    inputs = x.shape[1]
    size = 2 * (inputs + 1)
    unsure = 0
    for start in range(0, len(x), _LANES):
        rows = min(_LANES, len(x) - start)
        found = answers[start : start + rows]
        for lane in range(rows):
            error = error_weights[inputs]
            usable = True
            for k in range(inputs):
                block[k, lane] = value = x[start + lane, k]
                error += abs(value) * error_weights[k]
                known, whole = whole_input(value, memo)
                store(row_wholes, lane * size + 2 * k, whole)
                usable &= known
            # The winner's score is within two errors of the best, and a third covers the rounding of this step.
            # So the exact sums of two units that pass are within five errors.
            block[inputs, lane] = 3 * error
            found[lane] = _NONE_YET if usable and 5 * error < reach[0] else _UNSURE
        least = fma(load(block, inputs * _LANES, _LANES), _all(-1), _best_scores(units, block, scores))
        for unit in range(len(units)):
            near = lanes_above(load(scores, unit * _LANES, _LANES), least) & ((1 << rows) - 1)
            while near:
                lane = first_lane(near)
                near &= near - 1
                if not is_ready(states, unit) or found[lane] == _UNSURE:
                    found[lane] = _UNSURE
                    continue
                total = load(wholes, unit * size + 2 * inputs, 2)
                for k in range(inputs):
                    total = multiply_add(
                        load(row_wholes, lane * size + 2 * k, 2), load(wholes, unit * size + 2 * k, 2), total
                    )
                best = lane * size + 2 * inputs
                if found[lane] == _NONE_YET or exceeds(total, load(row_wholes, best, 2)):
                    store(row_wholes, best, total)
                    found[lane] = votes[unit]
        for lane in range(rows):
            unsure += found[lane] < 0
    return unsure


class LongWinner:
    takes_columns = False

    def __init__(self, circuit: Circuit) -> None:
        layer = circuit.layers[0]
        units = np.ascontiguousarray(layer.table())
        inputs = units.shape[1] - 1
        self._long = LongUnits(layer, np.full(len(layer), np.abs(units).max()), inputs)
        error_weights = error_rate(inputs) * (np.abs(units).max(axis=0) + FLOOR)
        self._tables = (units, np.array(circuit.votes, np.int64), error_weights, *self._long.tables)
        self.step = _LANES * max(16, (1 << 20) // (units.size + 256))

    def suits(self, sample: Floats) -> bool:
        return True

    def classify(self, x: Floats, answers: Ints) -> Ints:
        rows = read_only(np.ascontiguousarray(x, np.float64))
        units, width = self._tables[0].shape
        room = new_memo(), scratch((width, _LANES)), np.empty((_LANES, width, 2), np.int64), scratch((units, _LANES))
        self._long.repeat(lambda: _classify(rows, answers, *self._tables, *room))
        return np.flatnonzero(answers < 0)


def of(circuit: Circuit) -> LongWinner | None:
    layer = circuit.layers[0]
    fits = len(layer) <= _MOST_UNITS and len(layer) * len(circuit.inputs) <= MOST_WEIGHTS
    return LongWinner(circuit) if circuit.lone_winner_layer and circuit.votes.min() >= 0 and fits else None

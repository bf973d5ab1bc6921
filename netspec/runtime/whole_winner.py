"""The accelerator for rows that `winner.py` leaves, such as those of a lattice, which lie on ties.

Short decimals times a power of ten are whole, and float64 adds whole numbers with no error. So equal scores come
out equal, and the first of them wins.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from netspec.model.circuit import Circuit
from netspec.numeric.exact import SHORT, Floats, Ints, short_wholes
from netspec.numeric.jit import Kernel, helper
from netspec.numeric.lanes import WIDTH, fma, if_above, load, maximum, splat, store
from netspec.runtime.layout import read_only, scratch
from netspec.runtime.rounding import whole_scale

_LANES = 16 * WIDTH
_UNSURE = -2


@helper
def _all(value: Any) -> Any:
    return splat(np.float64(value), _LANES)


@Kernel
def _classify(x: Floats, answers: Ints, units: Floats, votes: Floats, largest: Floats, block: Floats) -> None:
    """`block` is room for a vector for each input, and one for the bias, whose input is the row's scale."""
    inputs = x.shape[1]
    row = 0
    while row < len(x):
        first = row
        lanes = 0
        while row < len(x) and lanes < _LANES:
            scale = whole_scale(x, np.uint64(row), inputs, SHORT)
            block[inputs, lanes] = scale
            size = scale * largest[inputs]
            for k in range(inputs):
                block[k, lanes] = np.rint(x[row, k] * scale)
                size += abs(block[k, lanes]) * largest[k]
            exact = scale > 0 and size < SHORT
            answers[row] = lanes if exact else _UNSURE
            lanes += 1 if exact else 0
            row += 1
        best = _all(-np.inf)
        winner = _all(_UNSURE)
        for unit in range(len(units) if lanes else 0):
            score = _all(0)
            for k in range(inputs + 1):
                score = fma(load(block, k * _LANES, _LANES), _all(units[unit, k]), score)
            winner = if_above(score, best, _all(votes[unit]), winner)
            best = maximum(score, best)
        store(block, 0, winner)
        for done in range(first, row):
            if answers[done] != _UNSURE:
                answers[done] = block[0, answers[done]]


class WholeWinner:
    takes_columns = False

    def __init__(self, units: Floats, votes: Ints) -> None:
        """`units` has whole numbers: each unit's weights, and then its bias."""
        self._tables = (np.ascontiguousarray(units), votes.astype(np.float64), np.abs(units).max(axis=0))
        self.step = _LANES * max(16, (1 << 20) // (units.size + 256))

    def suits(self, sample: Floats) -> bool:
        return True

    def classify(self, x: Floats, answers: Ints) -> Ints:
        rows = read_only(np.ascontiguousarray(x, np.float64))
        _classify(rows, answers, *self._tables, scratch((x.shape[1] + 1, _LANES)))
        return np.flatnonzero(answers == _UNSURE)


def of(circuit: Circuit) -> WholeWinner | None:
    """None unless the circuit is one linear layer of short decimals."""
    layer = circuit.layers[0]
    if not circuit.lone_winner_layer or layer.digits or circuit.votes.min() < 0:
        return None
    short = short_wholes(layer.table())
    return WholeWinner(short[0], circuit.votes) if short else None

"""The accelerator for the probabilities of one linear layer, whose domain is every finite row.

It does what `sparse.py` does for such a network, with no encoding to apply and no connections to look up.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.model.circuit import Circuit
from netspec.numeric.exact import Floats, Ints
from netspec.numeric.jit import Kernel, helper
from netspec.numeric.lanes import WIDTH, fma, if_above, load, maximum, prefetch, splat, store
from netspec.runtime.layout import scratch, stretch
from netspec.runtime.softmax import softmax

_LANES = 32 * WIDTH
_LARGEST = 1e150  # of a weight, a bias or a row's length. No score can then overflow


@helper
def _all(value: Any) -> Any:
    return splat(np.float64(value), _LANES)


@Kernel
def _best_scores(
    cells: Floats, count: int, row_step: int, column_step: int, units: Floats, starts: Ints, block: Floats,
    scores: Floats,
) -> None:  # fmt: skip
    """Fill in a row of `scores` for each class, whose units lie between its two `starts`.

    A row that is not finite, or that is too long, gets NaN.
    """
    inputs = len(block)
    for start in range(0, count, _LANES):
        for lane in range(min(_LANES, count - start)):
            first = (start + lane) * row_step
            for k in range(inputs):
                block[k, lane] = cells[np.uint64(first + k * column_step)]
            if column_step == 1:
                for k in range(0, inputs, 8):  # so that memory works during the sums
                    prefetch(cells, first + 2 * _LANES * row_step + k)
        squares = _all(0)
        for k in range(inputs):
            column = load(block, k * _LANES, _LANES)
            squares = fma(column, column, squares)
        spoiler = if_above(_all(_LARGEST**2), squares, _all(0), _all(np.nan))
        for position in range(len(scores)):
            best = _all(-np.inf)
            for unit in range(np.uint64(starts[position]), np.uint64(starts[position + 1])):
                score = _all(units[unit, np.uint64(inputs)])
                for k in range(inputs):
                    score = fma(load(block, k * _LANES, _LANES), _all(units[unit, k]), score)
                best = maximum(score, best)
            store(scores, position * scores.shape[1] + start, fma(spoiler, _all(1), best))


class Scores:
    def __init__(self, circuit: Circuit) -> None:
        order = np.argsort(circuit.votes, kind="stable")
        self._units = circuit.layers[0].table()[order]
        self._starts = np.searchsorted(circuit.votes[order], np.arange(len(circuit.classes) + 1))
        self._temperature = circuit.readout.temperature
        self.softmax_step = _LANES * max(2, min((1 << 19) // self._units.size, (1 << 10) // len(circuit.classes)))

    def probabilities(self, x: NDArray[Any], shares: Floats) -> Ints:
        """Fill in `shares`, and return the rows that are left to the reference."""
        cells, row_step, column_step = stretch(x)
        scores = np.empty((shares.shape[1], len(x) + _LANES))
        block = scratch((x.shape[1], _LANES))
        _best_scores(cells, len(x), row_step, column_step, self._units, self._starts, block, scores)
        left = np.flatnonzero(np.isnan(scores[0, : len(x)]))
        softmax(scores, self._temperature, shares)
        return left


def of(circuit: Circuit) -> Scores | None:
    suitable = circuit.lone_winner_layer and circuit.domain.plain and not circuit.domain.restricted
    return Scores(circuit) if suitable and np.abs(circuit.layers[0].table()).max() < _LARGEST else None

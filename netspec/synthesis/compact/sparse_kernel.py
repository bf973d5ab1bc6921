"""The search of `scoring_kernel.py`, for rows that are mostly their usual values. Importing it imports numba."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.numeric import jit
from netspec.numeric.exact import Ints
from netspec.numeric.lanes import fma, if_above, load, splat, store, total
from netspec.runtime.layout import read_only, scratch
from netspec.synthesis.compact.points import Singles, SparseRows
from netspec.synthesis.compact.small_products import product

_LANES = 64
_ROWS_AT_ONCE = 128  # they take turns with one vector of sites, whose weights then stay in the nearest cache


@jit.helper
def _all(value: Any) -> Any:
    return splat(np.float32(value), _LANES)


@jit.Kernel
def _best_sites(
    counts: Ints, places: NDArray[np.int32], changes: Singles, labels: Ints, table: Singles, sites: int,
    found: Ints, best: Singles, spare: Singles,
) -> None:  # fmt: skip
    """Fill in each row's best own and rival site in `found`, and their scores in `best`.

    `table` has a column for each site: its weights, its score at the usual values, and its class.
    """
    inputs = len(table) - 2
    width = table.shape[1]
    for start in range(0, len(labels), _ROWS_AT_ONCE):
        for first in range(0, sites, _LANES):
            for row in range(np.uint64(start), np.uint64(min(start + _ROWS_AT_ONCE, len(labels)))):
                scores = load(table, inputs * width + first, _LANES)
                for k in range(np.uint64(counts[row])):
                    scores = fma(load(table, places[row, k] * width + first, _LANES), _all(changes[row, k]), scores)
                # Few vectors hold a better site, and only those are gone through one lane at a time.
                lowest, highest = table[inputs + 1, first], table[inputs + 1, first + _LANES - 1]
                to_beat = best[row, 0] if lowest <= labels[row] <= highest else np.inf
                if not lowest == labels[row] == highest:
                    to_beat = min(to_beat, best[row, 1])
                if total(if_above(scores, _all(to_beat), _all(1), _all(0))):
                    store(spare, 0, scores)
                    for lane in range(np.uint64(_LANES)):
                        if spare[lane] > to_beat:
                            site = np.uint64(first) + lane
                            is_rival = np.uint64(table[inputs + 1, site] != labels[row])
                            if spare[lane] > best[row, is_rival]:
                                best[row, is_rival] = spare[lane]
                                found[row, is_rival] = site


def best_sites(
    rows: SparseRows, labels: Ints, linear_map: Singles, units: Singles, classes: Ints
) -> tuple[Ints, Ints, Singles, Singles]:
    """For each row: the best unit of its class, the best of any other, and their scores.

    The units read the rows after the map. They end with their bias, and are sorted by class.
    """
    sites = len(units)
    vectors = -(-sites // _LANES) | 1  # were it even, the table's rows could all fall in the same few cache sets
    table = scratch((len(linear_map) + 2, vectors * _LANES), np.float32)
    product(units[:, :-1], np.vstack([linear_map, rows.usual @ linear_map]).T, out=table[:-1, :sites].T)
    table[-2, :sites] += units[:, -1]
    table[-2, sites:] = -np.inf
    table[-1] = classes[-1]
    table[-1, :sites] = classes
    found = np.zeros((len(labels), 2), np.int64)
    best = np.full((len(labels), 2), -np.inf, np.float32)

    def work(part: slice) -> None:
        own_rows = rows.counts[part], rows.places[part], rows.changes[part], read_only(labels[part])
        _best_sites(*own_rows, table, sites, found[part], best[part], scratch((1, _LANES), np.float32)[0])

    jit.spread(work, len(labels), _ROWS_AT_ONCE * (1 + 64 // vectors), "Placing sites")
    return found[:, 0], found[:, 1], best[:, 0], best[:, 1]

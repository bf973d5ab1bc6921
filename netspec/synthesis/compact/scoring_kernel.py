"""The compiled search for each row's best site of its own class, and of any other. Importing it imports numba."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.numeric import jit
from netspec.numeric.exact import Bools, Ints
from netspec.numeric.lanes import fma, if_above, load, maximum, splat, store
from netspec.runtime.layout import read_only

Singles = NDArray[np.float32]

_LANES = 16


@jit.helper
def _all(value: Any) -> Any:
    return splat(np.float32(value), _LANES)


@jit.Kernel
def _best_sites(
    rows: Singles, labels: Ints, sites: Singles, classes: Ints, ends_class: Bools, out: Singles, offset: int,
    block: Singles,
) -> None:  # fmt: skip
    """Fill the rows of `out`, from `offset` on, with the best own site, the best rival site and their scores.

    `block` holds a row and its label in each lane. Labels and site numbers are carried as floats.
    """
    inputs = rows.shape[1]
    lowest = _all(-np.inf)
    half = _all(0.5)
    zero = _all(0.0)
    minus_one = _all(-1.0)
    for start in range(0, len(rows), _LANES):
        for lane in range(min(_LANES, len(rows) - start)):
            for k in range(inputs):
                block[k, lane] = rows[np.uint64(start + lane), k]
            block[inputs, lane] = labels[np.uint64(start + lane)]
        own_score = rival_score = lowest
        own_site = rival_site = zero
        top_score = lowest  # within the class at hand
        top_site = zero
        last = len(sites) - 1
        for first in range(0, len(sites), 4):
            # Four sites at a time, the last of all standing in for any that are lacking.
            site_a = np.uint64(first)
            site_b = np.uint64(min(first + 1, last))
            site_c = np.uint64(min(first + 2, last))
            site_d = np.uint64(min(first + 3, last))
            a = _all(sites[site_a, inputs])
            b = _all(sites[site_b, inputs])
            c = _all(sites[site_c, inputs])
            d = _all(sites[site_d, inputs])
            for k in range(inputs):
                column = load(block, k * _LANES, _LANES)
                a = fma(column, _all(sites[site_a, k]), a)
                b = fma(column, _all(sites[site_b, k]), b)
                c = fma(column, _all(sites[site_c, k]), c)
                d = fma(column, _all(sites[site_d, k]), d)
            for score, site in ((a, site_a), (b, site_b), (c, site_c), (d, site_d)):
                top_site = if_above(score, top_score, _all(site), top_site)
                top_score = maximum(score, top_score)
                if ends_class[site]:
                    difference = fma(_all(classes[site]), minus_one, load(block, inputs * _LANES, _LANES))
                    foreign = fma(difference, difference, zero)  # at least 1 in a lane with another label, else 0
                    defender = if_above(foreign, half, lowest, top_score)
                    own_site = if_above(defender, own_score, top_site, own_site)
                    own_score = maximum(defender, own_score)
                    challenger = if_above(foreign, half, top_score, lowest)
                    rival_site = if_above(challenger, rival_score, top_site, rival_site)
                    rival_score = maximum(challenger, rival_score)
                    top_score = lowest
        store(out, offset + start, own_site)
        store(out, offset + start + out.shape[1], rival_site)
        store(out, offset + start + 2 * out.shape[1], own_score)
        store(out, offset + start + 3 * out.shape[1], rival_score)


def best_sites(rows: Singles, labels: Ints, units: Singles, classes: Ints) -> tuple[Ints, Ints, Singles, Singles]:
    """For each row: the best unit of its class, the best of any other, and their scores.

    The units end with their bias, and are sorted by class.
    """
    ends_class = np.append(classes[1:] != classes[:-1], True)
    out = np.empty((4, len(rows) + _LANES), np.float32)

    def work(part: slice) -> None:
        block = np.zeros((rows.shape[1] + 1, _LANES), np.float32)
        _best_sites(rows[part], read_only(labels[part]), units, classes, ends_class, out, part.start, block)

    jit.spread(work, len(rows), _LANES * (2 + (1 << 19) // units.size), "Placing sites")
    own, rival = out[:2, : len(rows)].astype(np.int64)
    return own, rival, out[2, : len(rows)], out[3, : len(rows)]

"""The exact sum of decimals, for where a sum in floats is too near its error bound to tell."""

from __future__ import annotations

import numpy as np

from netspec.base.lazy import cached_property
from netspec.model.layer import Layer
from netspec.numeric.exact import LONG, SHORT, Floats, Ints, Wholes, row_places, short_wholes, wholes
from netspec.numeric.jit import helper

# Added to a magnitude, this covers what underflow loses, which is under 1e-307 a term. Its square is still normal.
FLOOR = 1e-150
_MOST_EXACT_TERMS = 1 << 18  # held at one time


@helper
def whole_scale(x: Floats, row: np.uint64, inputs: int, most: float) -> float:
    """The least power of ten that makes a row short whole numbers; or 0, if there is none below `most`."""
    scale = 1.0
    while scale < min(most, SHORT):
        whole = True
        for k in range(inputs):
            shifted = np.rint(x[row, k] * scale)
            whole &= (abs(shifted) < SHORT) & ((shifted if scale == 1 else shifted / scale) == x[row, k])
        if whole:
            return scale
        scale *= 10
    return 0.0


def _repeating_wholes(x: Floats) -> tuple[Wholes, int]:
    """As `wholes`, but each distinct number is written out only once. The rows of a lattice have few."""
    distinct, which = np.unique(x.ravel(), return_inverse=True)
    numbers, places = wholes(distinct)
    return numbers[which].reshape(x.shape), places


class ExactSums:
    """The exact value of w·x + b for single units of a layer."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer

    @cached_property
    def _places(self) -> int:
        """Decimal places that make all the layer's numbers whole, or LONG."""
        layer = self.layer
        numbers = np.append(layer.stored, layer.bias)
        short = None if layer.digits else short_wholes(numbers)
        return short[1] if short else LONG

    @cached_property
    def steps(self) -> Floats:
        """For each unit, a power of ten of which its weights and bias are multiples; or 0, if they are long."""
        layer = self.layer
        places = layer.digits.places if layer.digits else row_places(layer.table())
        return np.where(places < LONG, 10.0**-places, 0.0)

    def settle(self, x: Floats, rows: Ints, units: Ints, sums: Floats, errors: Floats) -> Wholes:
        """For each (row, unit), the exact sum times a positive factor, given its float and error bound.

        The sums of a row share their factor if they share their bound, so that they can be compared.
        """
        needed, rows = np.unique(rows, return_inverse=True)
        x = x[needed]
        # With short decimals, exact sums lie on a lattice, and an error under half its step rounds away.
        places = row_places(x)[rows] + self._places
        steps = 10.0**-places
        quick = (places < LONG) & (errors < steps / 4)
        settled: Wholes = np.rint(np.where(quick, sums, 0) / steps).astype(np.int64).astype(object)
        if not quick.all():
            needed, rows = np.unique(rows[~quick], return_inverse=True)
            settled[~quick] = self.sums(*_repeating_wholes(x[needed]), rows, units[~quick])[0]
        return settled

    def sums(self, x: Wholes, x_places: int, rows: Ints, units: Ints) -> tuple[Wholes, int]:
        """The sum for each (row, unit), as integers and their decimal places."""
        if not self.layer.dense:
            return self._sparse_sums(x, x_places, rows, units)
        parts = []
        step = max(1, _MOST_EXACT_TERMS // max(1, x.shape[1]))
        for start in range(0, len(rows), step):
            needed, which = np.unique(units[start : start + step], return_inverse=True)
            table, places = self.layer.whole_table(needed)
            products = x[rows[start : start + step]] * table[which, :-1]
            parts.append((products.sum(axis=1) + table[which, -1] * 10**x_places, places))
        most = max(places for _, places in parts)
        return np.concatenate([part * 10 ** (most - places) for part, places in parts]), most + x_places

    @cached_property
    def _sparse_wholes(self) -> tuple[Wholes, int]:
        """The stored weights and then the biases, as integers and their decimal places."""
        return wholes(np.append(self.layer.stored, self.layer.bias))

    def _sparse_sums(self, x: Wholes, x_places: int, rows: Ints, units: Ints) -> tuple[Wholes, int]:
        """The same, with work only for the connections that there are."""
        weights = self.layer.weights
        numbers, places = self._sparse_wholes
        totals = numbers[len(weights.data) + units] * 10**x_places
        starts = weights.indptr[units]
        counts = weights.indptr[units + 1] - starts
        unfinished = np.arange(len(units))
        for term in range(counts.max(initial=0)):
            unfinished = unfinished[counts[unfinished] > term]
            at = starts[unfinished] + term
            totals[unfinished] += x[rows[unfinished], weights.indices[at]] * numbers[at]
        return totals, places + x_places

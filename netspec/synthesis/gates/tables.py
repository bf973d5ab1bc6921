"""Truth tables. Row r of a full table is r in binary, the first input being its highest digit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netspec.base import limits
from netspec.base.lazy import cached_property
from netspec.numeric.exact import Bools, Ints


def every_row(inputs: int) -> Bools:
    """A full table's inputs, as a row of values for each input."""
    return np.array([np.tile(np.repeat([False, True], 1 << (inputs - 1 - n)), 1 << n) for n in range(inputs)])


def packed(column: Bools) -> int:
    """A set of rows as the bits of one integer, on which set operations are quick."""
    return int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little")


def unpacked(bits: int, count: int) -> Bools:
    octets = np.frombuffer(bits.to_bytes((count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(octets, count=count, bitorder="little").view(bool)


def sample(rows: Ints, most: int) -> Ints:
    """A fixed sample. Even steps would fall in with the period of an input."""
    return rows if len(rows) <= most else rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]


@dataclass(frozen=True, eq=False)
class Table:
    """Distinct rows. `x` is indexed [input, row]; `on` and `off`, [output, row]. A don't-care is in neither."""

    x: Bools
    on: Bools
    off: Bools

    @property
    def rows(self) -> int:
        return int(self.x.shape[1])

    def is_complete(self, output: int) -> bool:
        return self.rows == 1 << len(self.x) and bool((self.on[output] | self.off[output]).all())

    @cached_property
    def supports(self) -> list[list[int]]:
        """For each output, inputs that are enough to decide it."""
        inputs = len(self.x)
        if inputs > limits.TRUTH_INPUTS:
            return [list(range(inputs))] * len(self.on)
        numbers = np.zeros(self.rows, np.int64)
        for column in self.x:
            numbers += numbers + column  # the row, read as a binary number
        found = []
        for on, off in zip(self.on, self.off, strict=True):
            # A row is marked 1 if on, and 2 if off. Dropping an input merges rows, and 3 then marks a conflict.
            marks = np.zeros(1 << inputs, np.uint8)
            marks[numbers] = on + np.uint8(2) * off
            needed: list[int] = []
            for n in range(inputs):
                halves = marks.reshape(1 << len(needed), 2, -1)
                if (merged := halves[:, 0] | halves[:, 1]).max() == 3:
                    needed.append(n)
                else:
                    marks = merged
            found.append(needed)
        return found

"""A spec's rows as training sees them: standardised, with repeated rows merged and counted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netspec.model.spec import Rows
from netspec.numeric.duplicates import first_copies, settle
from netspec.numeric.exact import Ints
from netspec.numeric.scaling import Scaling, standard_scaling

Singles = NDArray[np.float32]

COMPILED_FROM = 1000  # examples. The choice is by size alone, so that the same spec always gives the same network
_SPARSE_SHARE = 1 / 4  # the most values that may differ from their column's usual one
_SPARSE_INPUTS = range(24, 1025)  # fewer are quick anyway, and more make a table that takes too long to fill
_DEVIATION_FLOOR = 1 / 20
LEAST_SPAN = 1e-140  # the exact weights hold the square of 1 / span, which must stay well within a float


@dataclass(frozen=True)
class SparseRows:
    """Rows as their few changes from each column's usual value. A text column becomes many inputs that are mostly 0."""

    usual: Singles
    counts: Ints  # of each row's changes
    places: NDArray[np.int32]  # a row for each row, which starts with the columns that change
    changes: Singles

    @classmethod
    def of(cls, z: Singles) -> SparseRows | None:
        """None unless this form is much quicker to score."""
        count, inputs = z.shape
        if count < COMPILED_FROM or inputs not in _SPARSE_INPUTS:
            return None
        sample = z[:: 1 + count // 500]
        usual = np.sort(sample, axis=0)[len(sample) // 2]
        if np.mean(sample != usual) > _SPARSE_SHARE:
            return None
        rows, columns = np.nonzero(z != usual)
        counts = np.bincount(rows, minlength=count)
        ranks = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        places = np.zeros((count, counts.max()), np.int32)
        changes = np.zeros(places.shape, np.float32)
        places[rows, ranks] = columns
        changes[rows, ranks] = z[rows, columns] - usual[columns]
        return cls(usual, counts, places, changes)

    def __getitem__(self, which: Ints) -> SparseRows:
        return SparseRows(self.usual, self.counts[which], self.places[which], self.changes[which])


@dataclass(frozen=True)
class Examples:
    """Distinct points, each with one class."""

    z: Singles  # the standardised point
    y: Ints
    copies: Ints  # how many rows it counts for, which is its weight in training
    sparse: SparseRows | None = None  # the same points

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: Ints) -> Examples:
        return Examples(self.z[which], self.y[which], self.copies[which], self.sparse and self.sparse[which])

    @property
    def uneven(self) -> bool:
        """Whether some examples weigh more than others."""
        return bool((self.copies != self.copies[0]).any())


class Points:
    """The distinct points `x` of some rows, each with its commonest class `y` and the `copies` that have that class.

    `net_votes` is the copies less the rows of the point's next commonest class, and at least 1. It is what getting
    the point wrong costs: with 20 rows of A and 19 of B, answering B makes just one more row wrong.
    """

    def __init__(self, rows: Rows) -> None:
        kept, self.outvoted = settle(rows.x, rows.y)
        distinct = rows if len(kept) == len(rows) else rows[kept]
        self.x = distinct.x
        self.y = distinct.y
        self.scaling = standard_scaling(self.x, _DEVIATION_FLOOR, LEAST_SPAN)
        self._standardise()
        point_of_row = _point_of_each_row(rows, kept)
        self.copies = np.bincount(point_of_row[~self.outvoted], minlength=len(kept))
        runner_up = _most_votes(point_of_row[self.outvoted], rows.y[self.outvoted], len(kept))
        self.net_votes = np.maximum(1, self.copies - runner_up)

    def examples(self, copies: Ints) -> Examples:
        return Examples(self.z, self.y, copies, SparseRows.of(self.z))

    def _standardise(self) -> None:
        """Set `varying`, the columns that training sees, and their `centre`, `scale` and standardised values `z`."""
        scaling = self.scaling
        self.varying = np.flatnonzero(scaling.varies)
        self.scale = scaling.scale[self.varying]
        if not len(self.varying):  # there is nothing to learn from, but training needs one column
            self.varying = np.array([0])
            self.scale = np.array([_DEVIATION_FLOOR])
        self.centre = scaling.centre[self.varying]
        seen = Scaling(self.centre, self.scale, scaling.span[self.varying], scaling.varies[self.varying])
        self.z: Singles = np.ascontiguousarray(seen.apply(self.x[:, self.varying]), np.float32)


def _most_votes(points: Ints, classes: Ints, count: int) -> Ints:
    """For each of so many points, how many of these rows have its commonest class among them."""
    class_count = classes.max(initial=0) + 1
    pairs, votes = np.unique(points * class_count + classes, return_counts=True)
    most = np.zeros(count, np.int64)
    np.maximum.at(most, pairs // class_count, votes)
    return most


def _point_of_each_row(rows: Rows, kept: Ints) -> Ints:
    """For each row, the position in `kept` of the row at the same point."""
    if len(kept) == len(rows):
        return kept
    first = first_copies(rows.x)
    points = np.empty(len(rows), np.int64)
    points[first[kept]] = np.arange(len(kept))
    return points[first]

"""Segments that lie along common lines: where polygons meet, and what several segments cover together.

Segments with the same tag lie on one line. As in convex.py, all is within the unit square.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netspec.geometry.convex import FRAME, Polygons
from netspec.numeric.exact import Bools, Floats, Ints

_SHORTEST = 1e-7  # anything shorter is a corner that rounding has put in two places


class Seams(NamedTuple):
    segments: Floats
    tags: Ints
    sides: Ints  # for each, the positions of the two polygons that meet there
    watertight: bool  # each edge within the frame has exactly one polygon on either side


class _Sweep:
    """The ends of all segments in order along each line. A *stretch* runs from one end to the next."""

    def __init__(self, segments: Floats, tags: Ints) -> None:
        lines = np.unique(tags, return_inverse=True)[1]
        spans = np.abs(segments[:, 1] - segments[:, 0])
        steep = np.bincount(lines, spans[:, 1]) > np.bincount(lines, spans[:, 0])
        along = np.where(steep[lines, None], segments[:, :, 1], segments[:, :, 0])
        self.forward: Bools = along[:, 1] > along[:, 0]
        self._order = np.lexsort((along.ravel(), lines.repeat(2)))
        self._opens = np.where(self.forward[:, None], [1, -1], [-1, 1]).ravel()[self._order]
        self.points = segments.reshape(-1, 2)[self._order]
        self.tags = tags.repeat(2)[self._order][:-1]
        same_line = np.diff(lines.repeat(2)[self._order]) == 0
        self.long: Bools = same_line & (np.diff(along.ravel()[self._order]) > _SHORTEST)
        self.point_like: Bools = same_line & ~self.long

    def total(self, values: Ints) -> Ints:
        """For each stretch, the sum of the values of the segments that cover it."""
        return np.cumsum(self._opens * values.repeat(2)[self._order])[:-1]


def seams(polygons: Polygons) -> Seams:
    """The stretches along which two polygons meet. One long edge may meet several short ones."""
    inner = polygons.tags != FRAME
    sweep = _Sweep(polygons.edges[inner], polygons.tags[inner])
    # Polygons are anticlockwise, so an edge's direction tells on which side of the line its polygon is.
    sides = sweep.forward.astype(np.int64), (~sweep.forward).astype(np.int64)
    counts = np.column_stack([sweep.total(side) for side in sides])
    owners = np.column_stack([sweep.total(side * polygons.places[inner]) for side in sides])
    shared = (counts == 1).all(axis=1)
    found = np.flatnonzero(sweep.long & shared)
    watertight = not (sweep.long & ~shared & counts.any(axis=1)).any()
    segments = np.stack([sweep.points[found], sweep.points[found + 1]], axis=1)
    return Seams(segments, sweep.tags[found], owners[found], watertight)


def merged(segments: Floats, tags: Ints) -> tuple[Floats, Ints]:
    """The fewest segments that cover the same, and their tags, which are in ascending order."""
    sweep = _Sweep(segments, tags)
    covered = sweep.point_like | (sweep.total(np.ones(len(tags), np.int64)) > 0)
    changes = np.diff(covered.astype(np.int64), prepend=0, append=0)
    firsts, lasts = np.flatnonzero(changes > 0), np.flatnonzero(changes < 0)
    joined = np.stack([sweep.points[firsts], sweep.points[lasts]], axis=1)
    long = np.abs(joined[:, 1] - joined[:, 0]).max(axis=1, initial=0) > _SHORTEST
    return joined[long], sweep.tags[firsts][long]

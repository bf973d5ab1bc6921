"""An exact test for a polygon that needs no repair, for where shapely is not at hand."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netspec.numeric.exact import Bools, Floats, Wholes, wholes


def is_plain_polygon(rings: Sequence[Floats]) -> bool:
    """Whether no edges meet but at the corner between neighbours, and each hole is in the outline and no other hole."""
    rings = [ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings]  # without repeated corners
    sizes = [len(ring) for ring in rings]
    if min(sizes) < 3:
        return False
    firsts = np.cumsum([0, *sizes[:-1]])
    following = np.arange(sum(sizes)) + 1
    following[firsts + sizes - 1] = firsts
    starts = wholes(np.vstack(rings))[0]
    ends = starts[following]
    low, high = np.minimum(starts, ends), np.maximum(starts, ends)
    for edge, (a, b) in enumerate(zip(starts, ends, strict=True)):
        c = ends[following[edge]]
        if not _turns(a, b, c) and (b - a) @ (c - b) < 0:  # the next edge doubles back along this one
            return False
        near = ((low <= high[edge]) & (high >= low[edge])).all(axis=1) & (following != edge)
        near[[edge, following[edge]]] = False
        if (_straddle(a, b, starts[near], ends[near]) & _straddle(starts[near], ends[near], a, b)).any():
            return False
    owners = np.repeat(np.arange(len(rings)), sizes)
    for hole, corner in enumerate(starts[firsts[1:]], 1):
        # A ray to the right crosses each ring round the corner an odd number of times.
        rises = ends[:, 1] > corner[1]
        crossed = ((starts[:, 1] > corner[1]) != rises) & ((_turns(starts, ends, corner) > 0) == rises)
        if np.flatnonzero(np.bincount(owners[crossed & (owners != hole)]) % 2).tolist() != [0]:
            return False
    return True


def _turns(a: Wholes, b: Wholes, c: Wholes) -> Wholes:
    """Positive where c is to the left of the line from a to b."""
    along, across = (b - a).T, (c - a).T
    return along[0] * across[1] - along[1] * across[0]  # type: ignore[no-any-return]


def _straddle(a: Wholes, b: Wholes, c: Wholes, d: Wholes) -> Bools:
    """Whether the line through a and b meets the edge from c to d."""
    return _turns(a, b, c) * _turns(a, b, d) <= 0

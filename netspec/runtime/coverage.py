"""A proof, from the planes alone, that the cells of a Voronoi diagram leave no point out.

Suppose that each cell has a linear function, its score, such that every half-space of a cell says "my score is at
least that cell's". Then each point lies in the cell with the highest score there, so the cells cover all of space.
Scores are recovered from the planes, and then every half-space is checked against them in exact integers.

On a plane two scores tie, and only the side on which the plane's unit fires includes it. That must be the side
whose score has the lexicographically larger weights, so that one of the tied cells wins all its ties.
"""

from __future__ import annotations

from itertools import combinations
from math import gcd, lcm

import numpy as np

from netspec.model.layer import Layer
from netspec.numeric.exact import Bools, Ints, Wholes

Score = tuple[list[int], int]  # weights and a constant, over a common denominator

_MOST_NUMBERS = 1 << 22  # Python integers held at one time
_MOST_BITS = 4096  # in a denominator: those of a Voronoi diagram stay short


def proves_cover(layer: Layer, count: int, cells: Ints, planes: Ints, fires: Bools) -> bool:
    """Whether `count` convex cells provably cover all of space. False means only that no proof was found.

    For each n, cell `cells[n]` lies on the side of unit `planes[n]` of the layer that `fires[n]` names.
    """
    uppers = np.bincount(planes[fires], minlength=len(layer))
    lowers = np.bincount(planes[~fires], minlength=len(layer))
    too_large = max(uppers @ lowers, len(layer)) * (layer.weights.shape[1] + 1) > _MOST_NUMBERS
    if too_large or not len(planes) or layer.strict.any() or ((uppers > 0) != (lowers > 0)).any():
        return False
    table = layer.digits.wholes if layer.digits else layer.whole_table()[0]
    upper, lower = _opposite_pairs(planes, fires, lowers)
    between = planes[upper]

    # A plane with one cell on each side must be the difference of just those two scores.
    certain = (uppers * lowers == 1)[between]
    scores = _scores(table, count, cells[upper[certain]], cells[lower[certain]], between[certain])
    if scores is None:
        return False
    matches = _positive_multiples(scores[cells[upper]] - scores[cells[lower]], table[between])
    explained = np.zeros(len(planes), bool)
    explained[upper[matches]] = True
    explained[lower[matches]] = True
    return bool(explained.all())


def _opposite_pairs(planes: Ints, fires: Bools, lowers: Ints) -> tuple[Ints, Ints]:
    """The positions of all pairs of half-spaces on opposite sides of a plane, the firing side first."""
    upper = np.flatnonzero(fires)
    lower = np.flatnonzero(~fires)
    lower = lower[np.argsort(planes[lower])]
    first_partner = (np.cumsum(lowers) - lowers)[planes[upper]]
    partners = lowers[planes[upper]]
    nth_partner = np.arange(partners.sum()) - np.repeat(np.cumsum(partners) - partners, partners)
    return np.repeat(upper, partners), lower[np.repeat(first_partner, partners) + nth_partner]


def _positive_multiples(differences: Wholes, planes: Wholes) -> Bools:
    """Whether each difference is a positive multiple of its plane, whose first non-zero weight is positive."""
    leading = np.arange(len(planes)), planes[:, :-1].astype(bool).argmax(axis=1)
    plane_lead = planes[leading]
    difference_lead = differences[leading]
    positive = (plane_lead > 0) & (difference_lead > 0)
    # The multiple of a plane in lowest terms is whole, and short. Any other plane needs longer products.
    factors = difference_lead // np.where(positive, plane_lead, 1)
    parallel = (differences == planes * factors[:, None]).all(axis=1)
    rest = np.flatnonzero(positive & ~parallel)
    crossed = differences[rest] * plane_lead[rest, None] == planes[rest] * difference_lead[rest, None]
    parallel[rest] = crossed.all(axis=1)
    return np.asarray(parallel & positive)


def _scores(table: Wholes, count: int, uppers: Ints, lowers: Ints, planes: Ints) -> Wholes | None:
    """A guess at a row of whole numbers for each cell's score, given pairs of cells and the planes between them.

    Scores matter only up to a shared term and factor, so the first pair's can be chosen. After that, two
    neighbours with known scores fix a cell's own.
    """
    if not len(planes):
        return None
    own = np.append(uppers, lowers)
    order = np.argsort(own)
    starts = np.searchsorted(own[order], np.arange(count + 1)).tolist()
    neighbours = np.append(lowers, uppers)[order].tolist()
    borders = np.tile(planes, 2)[order]

    scores: list[Score | None] = [None] * count
    solved = [int(lowers[0]), int(uppers[0])]
    scores[solved[0]] = [0] * table.shape[1], 1
    scores[solved[1]] = table[planes[0]].tolist(), 1
    first_clues: dict[int, tuple[Score, list[int]]] = {}
    for cell in solved:  # which grows
        score = scores[cell]
        assert score is not None
        for at in range(starts[cell], starts[cell + 1]):
            other = neighbours[at]
            if scores[other] is not None:
                continue
            plane = table[borders[at]].tolist()
            if other not in first_clues:
                first_clues[other] = score, plane
            elif found := _intersect(*first_clues[other], score, plane):
                scores[other] = found
                solved.append(other)
    if len(solved) < count:
        return None

    common = 1
    for _, denominator in filter(None, scores):
        common = lcm(common, denominator)
        if common.bit_length() > _MOST_BITS:
            return None
    numerators, denominators = zip(*filter(None, scores), strict=True)
    return np.asarray(np.array(numerators, object) * (common // np.array(denominators, object))[:, None])


def _intersect(first: Score, u: list[int], second: Score, v: list[int]) -> Score | None:
    """The score that is `first` plus a multiple of u, and also `second` plus a multiple of v, by Cramer's rule."""
    p, p_denominator = first
    q, q_denominator = second
    for i, j in combinations(range(len(u)), 2):
        if determinant := u[i] * v[j] - u[j] * v[i]:
            gap_i = q[i] * p_denominator - p[i] * q_denominator
            gap_j = q[j] * p_denominator - p[j] * q_denominator
            along_u = gap_i * v[j] - gap_j * v[i]
            scale = q_denominator * determinant
            common = gcd(along_u, scale)  # not needed, but it keeps the numbers below short
            along_u //= common
            scale //= common
            numerators = [a * scale + b * along_u for a, b in zip(p, u, strict=True)]
            denominator = p_denominator * scale
            common = gcd(denominator, *numerators)
            denominator //= common
            return ([n // common for n in numerators], denominator) if denominator.bit_length() <= _MOST_BITS else None
    return None

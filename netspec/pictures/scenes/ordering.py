"""The order and the height of the items in each column of a diagram, after Sugiyama, Tagawa and Toda.

`links[n]` has a row for each item of column n and a column for each of column n + 1, and is above 0 where a line
joins the two.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from netspec.numeric.exact import Floats, Ints

_SWEEPS = 4
_SIFTINGS = 2
_MOST_SIFTED = 80  # items in a column: the time grows as their square
_SETTLINGS = 4
_FEW_INPUTS = 4  # so few always keep their order
LEVEL = 8.0  # the weight of a line that should be level if it can


def crossings(links: list[Floats], orders: list[Ints]) -> int:
    total = 0.0
    for matrix, (left, right) in zip(links, pairwise(orders), strict=True):
        joined = matrix[left][:, right] > 0
        # A line crosses those that start higher and end lower.
        others = joined[:, ::-1].cumsum(axis=1)[:, ::-1].cumsum(axis=0)
        total += (joined[1:, :-1] * others[:-1, 1:]).sum()
    return int(total)


def untangled(links: list[Floats]) -> list[Ints]:
    """For each column, its items from the top down. They keep their own order unless another is clearly better."""
    links = [(matrix > 0).astype(np.float64) for matrix in links]
    natural = [np.arange(len(links[0])), *(np.arange(matrix.shape[1]) for matrix in links)]
    at_first = fewest = crossings(links, natural)
    best = natural
    orders = list(natural)
    first = 1 if len(natural[0]) <= _FEW_INPUTS else 0
    for _ in range(_SWEEPS):
        for backwards in (True, False):
            _sweep(links, orders, first, backwards)
            if (count := crossings(links, orders)) < fewest:
                fewest = count
                best = list(orders)
    orders = list(best)
    for _ in range(_SIFTINGS if fewest else 0):
        for column, order in enumerate(orders[first:], first):
            if len(order) <= _MOST_SIFTED:
                orders[column] = _sifted(order, _costs(links, orders, column))
    saved = at_first - crossings(links, orders)
    return orders if saved > min(0.15 * at_first, 2 + 0.01 * at_first) else natural


def _sweep(links: list[Floats], orders: list[Ints], first: int, backwards: bool) -> None:
    """Sort each column from `first` on by the mean position of its items' neighbours in the one sorted before."""
    for gap in reversed(range(first, len(links))) if backwards else range(len(links)):
        fixed, free = (gap + 1, gap) if backwards else (gap, gap + 1)
        joined = (links[gap] if backwards else links[gap].T)[orders[free]][:, orders[fixed]]
        counts = joined.sum(axis=1)
        linked = np.flatnonzero(counts)  # an item without neighbours stays where it is
        means = (joined @ np.arange(joined.shape[1]))[linked] / counts[linked]
        order = orders[free].copy()
        order[linked] = order[linked[np.argsort(means, kind="stable")]]
        orders[free] = order


def _costs(links: list[Floats], orders: list[Ints], column: int) -> Floats:
    """For two items of a column, how many more crossings there are with the first above the second than below it."""
    sides = [links[column - 1].T[:, orders[column - 1]]] if column else []
    if column < len(links):
        sides.append(links[column][:, orders[column + 1]])
    above = np.sum([joined @ (joined.cumsum(axis=1) - joined).T for joined in sides], axis=0)
    return np.asarray(above - above.T)


def _sifted(order: Ints, costs: Floats) -> Ints:
    """Move each item in turn to its best place."""
    items: list[int] = order.tolist()
    for item, own in enumerate(costs.tolist()):
        place = items.index(item)
        del items[place]
        totals = [0.0]
        for other in items:
            totals.append(totals[-1] - own[other])
        if min(totals) < totals[place]:
            place = totals.index(min(totals))
        items.insert(place, item)
    return np.array(items)


def depths(links: list[Floats], offsets: list[Floats]) -> list[Floats]:
    """How far down each item goes, so that lines are level, the heavier ones above all.

    The items are in their order. They stay at least as far apart as their `offsets` are.
    """
    found = [own - own.mean() for own in offsets]
    pulls = []
    for column in range(len(found)):
        sides = [links[column - 1].T] if column else []
        pulls.append(np.hstack([*sides, *links[column : column + 1]]))
    weights = [pull.sum(axis=1) + 1e-3 for pull in pulls]  # an item without lines is held lightly where it is
    there_and_back = [*range(1, len(found)), *reversed(range(len(found) - 1))]
    for column in there_and_back * _SETTLINGS:
        neighbours = np.concatenate([*found[max(0, column - 1) : column], *found[column + 1 : column + 2]])
        wanted = (pulls[column] @ neighbours + 1e-3 * found[column]) / weights[column]
        found[column] = offsets[column] + _ascending(wanted - offsets[column], weights[column])
    for column in range(1, len(found)):  # what is nearly level becomes level
        left, right = np.nonzero(links[column - 1] == LEVEL)
        wanted = found[column].copy()
        wanted[right] = found[column - 1][left]
        holds = np.ones(len(wanted))
        holds[right] = 1000
        found[column] = offsets[column] + _ascending(wanted - offsets[column], holds)
    return found


def _ascending(values: Floats, weights: Floats) -> Floats:
    """The nearest ascending values by least squares: neighbours that are out of order are pooled."""
    pools: list[tuple[float, float, int]] = []  # the mean, weight and size of each
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        size = 1
        while pools and pools[-1][0] > mean:
            other_mean, other_weight, other_size = pools.pop()
            mean = (mean * weight + other_mean * other_weight) / (weight + other_weight)
            weight += other_weight
            size += other_size
        pools.append((mean, weight, size))
    return np.array([mean for mean, _, size in pools for _ in range(size)])

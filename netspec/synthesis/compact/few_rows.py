"""A site for every example of a small wide table.

A few sites can fit such a table in many ways, and most of those do badly on new rows if the classes are curved or
come in many clusters. The rows themselves then say more about where a class lies than a few trained sites do.
"""

from __future__ import annotations

import numpy as np

from netspec.numeric.exact import Bools
from netspec.synthesis.compact import growth, neighbours
from netspec.synthesis.compact.points import Examples
from netspec.synthesis.compact.sites import Sites

_EXAMPLES = range(50, 501)
_INPUTS = range(8, 257)
_LEAST_PER_CLASS = 3  # on average. With fewer, an example seldom has a neighbour of its class
_RIDGE = 0.05
_REACH = 0.8  # of the neighbours that a site is averaged with, in usual squared gaps
_STEPS = 30
_SITE_RATE = 0.15
_MAP_RATE = 0.005
_ROUND = 3  # the round of growth whose noise and sharpness training takes


def is_small_and_wide(examples: Examples) -> bool:
    count, inputs = examples.z.shape
    return count in _EXAMPLES and inputs in _INPUTS and 2 <= len(np.unique(examples.y)) <= count / _LEAST_PER_CLASS


def neighbours_beat_planes(examples: Examples) -> bool:
    """Whether an example that is left out is predicted clearly better by its nearest neighbour than by a linear fit."""
    gains = _linear_mistakes(examples).astype(int) - neighbours.nearest_mistakes(examples)
    # Were the two as good as each other, the total would have a standard deviation of this root.
    return bool(gains.sum() > np.count_nonzero(gains) ** 0.5)


def _linear_mistakes(examples: Examples) -> Bools:
    """Of ridge regression on the classes, whose answers without each example follow from the fit to them all."""
    x = np.column_stack([examples.z, np.ones(len(examples))])
    classes, y = np.unique(examples.y, return_inverse=True)
    targets = np.eye(len(classes))[y]
    solver = np.linalg.solve(x.T @ x + _RIDGE * len(x) * np.eye(x.shape[1]), x.T)
    leverages = np.vecdot(x, solver.T)[:, None]
    left_out = targets - (targets - x @ (solver @ targets)) / (1 - leverages)
    return np.asarray(left_out.argmax(axis=1) != y)


def fit(examples: Examples, seed: int) -> Sites:
    """Sites that get every example right, but for points too close together for float32 to tell apart."""
    sites = Sites.at_means(examples, seed).under(neighbours.learned_map(examples))
    points = examples.z @ sites.map

    # Averaging an example with its neighbours of the same class takes out some of its noise.
    squares = neighbours.squared_distances(points)
    shares = np.exp(-squares / (_REACH * neighbours.usual_gap(squares))) * (examples.y[:, None] == examples.y)
    np.fill_diagonal(shares, shares.max(axis=1) + 1e-3)
    sites.add(shares @ points / shares.sum(axis=1, keepdims=True), examples.y)

    schedule = growth.WIDE.schedule(sites, len(examples), round=_ROUND)
    sites.train(np.arange(len(examples)), schedule._replace(steps=_STEPS, site_rate=_SITE_RATE, map_rate=_MAP_RATE))
    growth.add_sites(sites, sites.matches(), allowed=0)
    return sites

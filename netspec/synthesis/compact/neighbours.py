"""What each example's nearest neighbours say: how well they predict it, and under which map they do so best.

The map comes from neighbourhood components analysis: each example picks a neighbour at random, the nearer the
likelier, and the map is trained so that it picks one of its own class.
"""

from __future__ import annotations

import numpy as np

from netspec.numeric.exact import Bools
from netspec.synthesis.compact.points import Examples, Singles

# These values are tuned, and not derived.
_NEAREST_SQUARE = 2.5  # the usual squared distance to the nearest neighbour, when training starts
_STEPS = 25
_MOMENTUM = 0.7
_COLUMN_RATE = 0.15
_COLUMN_DECAY = 5.0  # towards equal weights for all columns
_MAP_RATE = 0.08
_MAP_DECAY = 40.0  # towards a map that only scales
_WHITENING_NEIGHBOURS = 3
_WHITENING_RIDGE = 0.4
_HOPELESS = 0.1  # an example whose chance is far below this hardly pulls on the map


def squared_distances(points: Singles) -> Singles:
    """Between every two points. A point is infinitely far from itself."""
    lengths = np.vecdot(points, points)
    squares: Singles = (-2 * points) @ points.T
    squares += lengths
    squares += lengths[:, None]
    np.fill_diagonal(squares, np.inf)
    return squares


def usual_gap(squares: Singles) -> float:
    """The median of the squared distances to the nearest neighbour, and never 0."""
    return max(float(np.median(squares.min(axis=1))), 1e-3)


def nearest_mistakes(examples: Examples) -> Bools:
    """Which examples have a nearest neighbour of another class."""
    return np.asarray(examples.y[squared_distances(examples.z).argmin(axis=1)] != examples.y)


def learned_map(examples: Examples) -> Singles:
    """A weight for each column, which few rows can afford; then a cautious mixing of the columns; then a whitening."""
    same_class = examples.y[:, None] == examples.y
    weights = _column_weights(_scaled(examples.z), same_class)
    mixing = weights[:, None] * _mixing(_scaled(examples.z * weights), same_class)
    return mixing @ _whitening(examples.z @ mixing, same_class)


def _scaled(z: Singles) -> Singles:
    return z * np.float32((_NEAREST_SQUARE / usual_gap(squared_distances(z))) ** 0.5)


def _column_weights(z: Singles, same_class: Bools) -> Singles:
    logs = np.zeros(z.shape[1], np.float32)
    velocity = np.zeros_like(logs)
    for step in range(_STEPS):
        points = z * np.exp(logs)
        velocity = _MOMENTUM * velocity + (_pulls(points, same_class) * points).sum(axis=0) - _COLUMN_DECAY * logs
        logs += velocity * (_COLUMN_RATE * (1 - step / _STEPS) / (np.sqrt(np.square(velocity).mean()) + 1))
    return np.exp(logs)


def _mixing(z: Singles, same_class: Bools) -> Singles:
    identity = np.eye(z.shape[1], dtype=np.float32)
    mixing = identity.copy()
    velocity = np.zeros_like(mixing)
    for step in range(_STEPS):
        distortion = mixing - identity * mixing.diagonal().mean()
        velocity = _MOMENTUM * velocity + z.T @ _pulls(z @ mixing, same_class) - _MAP_DECAY * distortion
        size = np.sqrt(np.square(velocity).sum(axis=1).mean())
        mixing += velocity * (_MAP_RATE * (1 - step / _STEPS) / (size + 1))
    return mixing


def _whitening(z: Singles, same_class: Bools) -> Singles:
    """It shrinks the directions in which near examples of one class differ, since those say little about the class."""
    squares = np.where(same_class, squared_distances(z), np.inf)
    nearest = np.argsort(squares, axis=1)[:, :_WHITENING_NEIGHBOURS]
    differences = (z[:, None] - z[nearest])[np.isfinite(np.take_along_axis(squares, nearest, axis=1))]
    variances, directions = np.linalg.eigh(differences.T @ differences)
    shares = np.abs(variances) / (variances.mean() + 1e-9)
    return np.asarray((directions / np.sqrt(shares + _WHITENING_RIDGE)) @ directions.T, np.float32)


def _pulls(points: Singles, same_class: Bools) -> Singles:
    """For each point, the gradient of the total of log(chance of picking one's own class + _HOPELESS)."""
    squares = squared_distances(points)
    picks = np.exp(np.maximum(squares.min(axis=1, keepdims=True) - squares, -40))  # subnormal floats are slow
    picks /= picks.sum(axis=1, keepdims=True)
    chances = (picks * same_class).sum(axis=1, keepdims=True)
    slopes = picks * (chances - same_class) / (chances + _HOPELESS)
    totals = slopes.sum(axis=0) + slopes.sum(axis=1)
    return np.asarray(2 * (totals[:, None] * points - slopes @ points - slopes.T @ points), np.float32)

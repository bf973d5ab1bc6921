"""The linear map that training starts from."""

from __future__ import annotations

import numpy as np

from netspec.numeric.exact import Floats
from netspec.synthesis.compact.points import Singles

_MOST_AXES = 128  # principal axes that the map keeps of a wide table
CLASS_RADIUS = 3.0  # the root-mean-square distance from an example to its class's mean, under the first map
_WHITENING = 0.15  # the power of the within-class covariance that the first map divides by


def whitening_map(z: Singles, residuals: Singles, means: Singles, random: np.random.Generator) -> Singles:
    """A partial whitening of the `residuals`, which are the points `z` less the means of their classes."""
    axes = np.eye(z.shape[1]) if z.shape[1] <= 2 * _MOST_AXES else _principal_axes(z, means, random)
    within = residuals @ axes
    variances, directions = np.linalg.eigh(within.T @ within / len(within))
    whitening = (directions * (np.abs(variances) + variances.mean() + 1e-9) ** -_WHITENING) @ directions.T
    return np.asarray(axes @ whitening * class_scale(z @ axes @ whitening, within @ whitening), np.float32)


def class_scale(points: Floats | Singles, residuals: Floats | Singles) -> float:
    """The factor that gives the classes their radius."""
    within_variance = np.square(residuals).sum(axis=1).mean()
    total_variance = np.square(points).sum(axis=1).mean()
    variance = max(within_variance, 1e-3 * total_variance)  # classes may be single points
    return float(CLASS_RADIUS / np.sqrt(variance + 1e-30))


def _principal_axes(z: Singles, means: Singles, random: np.random.Generator) -> Floats:
    """Orthonormal columns that span the class means and, by a randomised power iteration, the leading components."""
    axes = z.T @ random.standard_normal((len(z), _MOST_AXES), np.float32)
    axes = z.T @ (z @ np.linalg.qr(axes)[0])
    return np.linalg.qr(np.column_stack([means.T, axes]).astype(np.float64))[0]

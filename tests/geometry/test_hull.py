import itertools

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from netspec.geometry.hull import hull_vertices


@pytest.mark.parametrize("inputs", [2, 3, 4])
def test_vertices_match_qhull(inputs):
    points = np.random.default_rng(inputs).normal(size=(40, inputs))
    assert sorted(hull_vertices(points)) == sorted(ConvexHull(points).vertices)


@pytest.mark.parametrize(
    ("points", "count"),
    [
        ([[1, 2]] * 3, 1),
        ([[0.1, 0.1], [0.2, 0.2], [0.3, 0.3]], 2),
        ([[a, b, a + b] for a in range(3) for b in range(3)], 4),
        (list(itertools.product(range(3), repeat=3)), 8),
    ],
)
def test_degenerate_hulls(points, count):
    assert len(hull_vertices(np.array(points, float))) == count

"""Leaving points out of the triangulation must not change which points touch another class."""

import numpy as np
import pytest
from point_sets import circle, grid
from scipy.spatial import Delaunay

from netspec.geometry import delaunay, triangulation
from netspec.geometry.curve import coarse_to_fine, z_order
from netspec.geometry.mesh import Mesh
from netspec.numeric import jit

pytestmark = pytest.mark.skipif(not jit.enabled(), reason="only compiled triangulations are sieved")


@pytest.fixture
def inserted(monkeypatch):
    """Sieve every set to the end, and list the size of each batch."""
    sizes = []
    insert = Mesh.insert
    monkeypatch.setattr(delaunay, "_LEAST_SIEVED", 0)
    monkeypatch.setattr(delaunay, "_MOST_AT_FIRST", 1)
    monkeypatch.setattr(delaunay, "_MOST_LATER", 1)
    monkeypatch.setattr(triangulation.insert, "sized", lambda _: triangulation.insert)
    monkeypatch.setattr(Mesh, "insert", lambda mesh, batch: (sizes.append(len(batch)), insert(mesh, batch)))
    return sizes


def labellings(points, rng):
    """A slanted plane, a plane between boxes of the curve, lone points in a sea, and one point on the hull."""
    unit = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    slanted = unit @ rng.normal(size=unit.shape[1])
    yield slanted > np.quantile(slanted, 0.8)
    yield unit[:, 0] > 0.5
    yield np.isin(np.arange(len(points)), rng.integers(len(points), size=3))
    yield np.arange(len(points)) == slanted.argmax()


def touching(pairs, classes):
    return np.unique(pairs[classes[pairs[:, 0]] != classes[pairs[:, 1]]]).tolist()


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("clustered", [False, True])
def test_the_boundary_is_that_of_qhull(inserted, axes, clustered):
    rng = np.random.default_rng(axes)
    points = rng.random((3000, axes))
    if clustered:
        points = points[rng.integers(6, size=len(points))] + 0.05 * rng.normal(size=points.shape)
    simplices = Delaunay(points).simplices
    pairs = np.vstack([simplices[:, [i, j]] for i in range(axes + 1) for j in range(i)])
    for classes in labellings(points, rng):
        inserted.clear()
        assert delaunay.on_boundary(points, np.ones(axes, object), classes).tolist() == touching(pairs, classes)
        assert sum(inserted) < 0.8 * len(points)


FLAT = np.random.default_rng(0).integers(10_000, size=(1500, 2))
EVEN = np.random.default_rng(1).random((1500, 3))
HARD = {
    "grid of tenths": (grid(40, 2) / 10, [1, 1]),
    "weighted grid": (grid(12, 3), [1, 9, 400]),
    "grid of sevenths": (grid(25, 2) / 7, [1, 1]),
    "rings": (np.vstack([circle(60) * radius for radius in range(1, 9)]), [1, 1]),
    "tilted plane": (np.column_stack([FLAT, FLAT @ [2, -3]]) / 100, [5, 1, 2]),
    "far from zero": (EVEN[:400, :2] + 1e12, [1, 1]),
    "heavy tails": (np.exp(12 * EVEN), [1, 1, 1]),
    "unlike axes": (EVEN[:, :2] * [1e-9, 1e9], [10**36, 1]),
    "underflow": (EVEN[:60] * 1e-120, [1, 1, 1]),
    "overflow": (EVEN[:60] * 1e90, [1, 1, 1]),
}


@pytest.mark.parametrize("name", HARD)
def test_the_boundary_of_degenerate_points_is_that_of_the_whole_triangulation(inserted, name):
    points, weights = HARD[name]
    weights = np.array(weights, object)
    pairs = delaunay.neighbours(points, weights)
    for classes in labellings(points, np.random.default_rng(2)):
        assert delaunay.on_boundary(points, weights, classes).tolist() == touching(pairs, classes)


def test_a_sieve_that_runs_out_of_tests_wants_every_point(inserted, monkeypatch):
    monkeypatch.setattr("netspec.geometry.sieve._MOST_TESTS", 0)
    delaunay.on_boundary(EVEN, np.ones(3, object), EVEN[:, 0] > 0.5)
    assert sum(inserted) == len(EVEN) - 4  # all but the first simplex


def test_the_curve_visits_each_quarter_in_turn_and_rounds_get_finer():
    points = np.random.default_rng(0).permutation(grid(64, 2))
    quarters = (points[z_order(points)] // 32) @ [1, 2]
    assert quarters.tolist() == np.repeat(range(4), 1024).tolist()
    assert coarse_to_fine(np.array([0, 1, 8, 12, 16, 64])).tolist() == [0, 64, 8, 16, 1, 12]

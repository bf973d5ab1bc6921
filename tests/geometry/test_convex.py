"""Cutting convex polygons, against shapely and brute force."""

import numpy as np
import pytest
import shapely

from netspec.geometry.convex import UNIT_SQUARE, Polygons, intersections, largest_cells
from netspec.geometry.seams import merged, seams


def shapes(polygons):
    return dict(zip(polygons.numbers.tolist(), map(shapely.Polygon, polygons.each(polygons.corners)), strict=True))


def nearness(sites):
    return np.column_stack([sites, -(sites**2).sum(axis=1) / 2])


SITES = {
    "scattered": np.random.default_rng(0).uniform(-0.2, 1.2, (60, 2)),
    "grid": np.indices((4, 4)).reshape(2, -1).T / 4 + 0.1,
    "circle": 0.5 + 0.3 * np.column_stack([np.cos(np.arange(12) * np.pi / 6), np.sin(np.arange(12) * np.pi / 6)]),
    "line": np.outer(np.arange(7) / 6, [1, 1]),
}


@pytest.mark.parametrize("name", SITES)
def test_the_largest_cells_of_sites_are_their_voronoi_cells(name):
    sites = SITES[name]
    cells = largest_cells(UNIT_SQUARE, nearness(sites))
    found = shapes(cells)
    points = np.random.default_rng(1).uniform(size=(2000, 2))
    nearest = np.linalg.norm(points[:, None] - sites, axis=2).argmin(axis=1)
    for site, shape in found.items():
        assert np.array_equal(shapely.contains_xy(shape, *points.T), nearest == site)
    assert set(nearest) <= set(found) and cells.area == pytest.approx(1)

    joints = seams(cells)
    assert joints.watertight and len(joints.segments) >= len(found) - 1
    pairs = sites[cells.numbers[joints.sides]]
    distances = np.linalg.norm(joints.segments[:, :, None] - pairs[:, None], axis=3)
    assert np.allclose(distances[..., 0], distances[..., 1])


def test_of_equal_functions_the_first_has_the_cell_and_one_that_only_ties_has_none():
    functions = np.array([[0.0, 0, 0], [1, 0, -0.5], [-1, 0, 0.5], [1, 0, -0.5], [-1, 0, 0.4]])
    cells = largest_cells(UNIT_SQUARE, functions)
    assert {number: shape.area for number, shape in shapes(cells).items()} == {1: 0.5, 2: 0.5}
    assert seams(cells).watertight and len(seams(cells).segments) == 1


def test_intersections_of_half_planes():
    random = np.random.default_rng(2)
    owners = np.sort(random.integers(0, 80, 200))
    # Small whole numbers, so that lines pass through corners and lie on each other.
    lines = np.column_stack([2 * random.integers(-2, 3, (200, 2)), random.integers(-2, 3, 200)]).astype(float)
    lines[~lines.any(axis=1), 2] = 1
    found = shapes(intersections(UNIT_SQUARE, 80, owners, lines, np.arange(200)))
    points = random.uniform(size=(3000, 2))
    for cell in range(80):
        own = lines[owners == cell]
        inside = (points @ own[:, :2].T + own[:, 2] > 0).all(axis=1)
        assert np.array_equal(shapely.contains_xy(found.get(cell, shapely.Polygon()), *points.T), inside)
    assert 20 < len(found) < 70 and all(shape.exterior.is_ccw for shape in found.values())


def test_a_long_edge_meets_two_short_ones_and_a_missing_cell_is_a_leak():
    lines = np.array([[-1, 0, 0.5], [1, 0, -0.5], [0, 1, -0.25], [1, 0, -0.5], [0, -1, 0.25]])
    cells = intersections(UNIT_SQUARE, 3, np.array([0, 1, 1, 2, 2]), lines, np.array([0, 0, 1, 0, 1]))
    joints = seams(cells)
    lengths = np.linalg.norm(joints.segments[:, 1] - joints.segments[:, 0], axis=1)
    found = {
        tuple(sorted(pair)): size for pair, size in zip(cells.numbers[joints.sides].tolist(), lengths, strict=True)
    }
    assert found == {(0, 1): 0.75, (0, 2): 0.25, (1, 2): 0.5} and joints.watertight
    assert not seams(cells.only(cells.numbers != 2)).watertight
    assert seams(Polygons.rectangles(UNIT_SQUARE, 1)).segments.shape == (0, 2, 2)


def test_segments_of_one_line_merge_where_they_touch():
    spans = np.array([[0.3, 0.1], [0.3, 0.5], [0.2, 0.4], [0.7, 0.8], [0.5, 0.7]])
    segments, tags = merged(np.stack([np.zeros_like(spans), spans], axis=2), np.array([4, 4, 4, 4, 9]))
    assert segments[:, :, 1].tolist() == [[0.1, 0.5], [0.7, 0.8], [0.5, 0.7]] and tags.tolist() == [4, 4, 9]

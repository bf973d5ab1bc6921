"""The outline of each answer's area, as shapely sees it: for tracing a raster, and for finding room for names."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely
from contourpy import contour_generator

from netspec.numeric.exact import Floats
from netspec.pictures.scenes.parts import Panel
from netspec.pictures.scenes.raster import Grid, mixed

_PADDING = 8  # cells round the grid, which keep an area's outline off the picture's frame
_NEAR = 0.008  # areas this close, as a share of the picture's side, get different colours


def areas(panel: Panel, box: Floats) -> dict[int, Any]:
    """For each answer, a shapely polygon or several, in the unit square."""
    if panel.raster is not None:
        return _traced(panel.raster)
    found = {}
    for region in panel.regions:
        pieces = shapely.GeometryCollection(
            [shapely.Polygon((p - box[0]) / (box[1] - box[0])) for p in region.polygons]
        )
        # Growing the pieces a little closes the cracks that rounding leaves between them.
        found[region.answer] = pieces.buffer(1e-6, join_style="mitre")
    return found


def _traced(grid: Grid) -> dict[int, Any]:
    """The outlines reach just past the square's edges."""
    cells = len(grid) - 1
    grid = np.pad(grid, _PADDING, "edge")
    # Each answer is traced within its own bounding box, which its edges are enough to find.
    edge = np.pad(mixed(grid), ((0, 1), (0, 1)), constant_values=True)
    edge[1:] |= edge[:-1].copy()
    edge[:, 1:] |= edge[:, :-1].copy()
    edge[0] = edge[:, 0] = True
    places = np.argwhere(edge)
    owners = grid[edge]
    found = {}
    for value in np.unique(owners).tolist():
        own = places[owners == value]
        low, high = own.min(axis=0), own.max(axis=0) + 1
        inside = np.pad(grid[low[0] : high[0], low[1] : high[1]] == value, 1)
        points: Any
        offsets: Any
        points, offsets = contour_generator(z=inside, fill_type="OuterOffset").filled(0.5, 2)[:2]
        rings = [np.split(p + low[::-1] - (_PADDING + 1), ends[1:-1]) for p, ends in zip(points, offsets, strict=True)]
        shape = shapely.MultiPolygon([(outer, holes) for outer, *holes in rings])
        # Within a cell's width, a staircase is a straight line.
        found[value] = shapely.transform(shape.simplify(1.0), lambda xy: xy / cells)
    return found


def map_colours(shapes: dict[int, Any], count: int) -> dict[int, int]:
    """One of so many colours for each answer, unlike those of the areas that touch it or lie near."""
    values = [value for value in shapes if value >= 0]
    outlines = np.array([shapes[value] for value in values], object)
    beside: dict[int, set[int]] = {value: set() for value in values}
    for one, other in shapely.STRtree(outlines).query(outlines, "dwithin", _NEAR).T.tolist():
        beside[values[one]].add(values[other])
    colours: dict[int, int] = {}
    for value in sorted(beside, key=lambda v: (-len(beside[v]), v)):
        taken = {colours.get(other) for other in beside[value]}
        colours[value] = min(range(count), key=lambda c: (c in taken, (c - value) % count))
    return colours


def rings(shape: Any, box: Floats) -> list[Floats]:
    """The outlines of an area in the box. Holes run clockwise."""
    found = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    return [box[0] + np.array(ring.coords)[:-1] * (box[1] - box[0]) for ring in found]

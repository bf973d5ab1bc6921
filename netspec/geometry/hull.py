"""The vertices of a convex hull, exactly, in any dimension and however flat the points lie."""

from __future__ import annotations

import numpy as np

from netspec.exact import Floats, Ints, Wholes, wholes
from netspec.geometry.rational import Span, nonnegative_solution


def hull_vertices(points: Floats) -> Ints:
    """Positions of the vertices: in order round the hull if it lies in a plane, else in ascending order."""
    distinct = np.unique(points + 0.0, axis=0, return_index=True)[1]
    exact = wholes(points[distinct])[0]
    span = Span()
    for offset in exact[1:] - exact[0]:
        span.add(offset.tolist())
        if len(span.axes) == points.shape[1]:
            break
    if len(span.axes) < 2:
        return distinct[[0, -1][: len(span.axes) + 1]]
    exact = exact[:, sorted(span.axes)]
    return distinct[_outline(exact) if len(span.axes) == 2 else _extreme(exact)]


def _outline(points: Wholes) -> list[int]:
    """Andrew's monotone chain."""
    listed = points.tolist()
    order = sorted(range(len(listed)), key=listed.__getitem__)
    outline: list[int] = []
    for sweep in (order, order[::-1]):
        chain: list[int] = []
        for new in sweep:
            while len(chain) > 1:
                (ax, ay), (bx, by), (cx, cy) = listed[chain[-2]], listed[chain[-1]], listed[new]
                if (bx - ax) * (cy - ay) > (by - ay) * (cx - ax):
                    break
                chain.pop()
            chain.append(new)
        outline += chain[:-1]
    return outline


def _extreme(points: Wholes) -> list[int]:
    """Clarkson's method: a point outside the hull of the known vertices shows the way to another."""
    lifted = np.column_stack([points, np.ones(len(points), int).astype(object)])
    vertices = [0]
    for point in range(1, len(points)):
        while point not in vertices:
            inside, direction = nonnegative_solution(lifted[vertices].T, lifted[point])
            if inside is not None:
                break
            # The points are sorted, so the first of the furthest is a vertex.
            vertices.append(int((lifted @ direction).argmin()))
    return sorted(vertices)

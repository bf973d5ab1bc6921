"""A polygon, holes and all, as a few convex pieces."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import shapely

from netspec.exact import Floats, short_wholes, wholes

Line = tuple[int, int, int]  # a x + b y + c >= 0 on the inner side


class Piece(NamedTuple):
    corners: Floats
    edges: list[Line]  # on the polygon's own outline
    seams: list[Line]  # shared with another piece


def convex_pieces(rings: tuple[Floats, ...]) -> tuple[list[Piece], str]:
    """The pieces; and what was wrong with the outline, if it had to be repaired."""
    # As whole numbers, short decimals are exact in floats, so shapely sees the very polygon that was typed.
    short = short_wholes(np.vstack(rings))
    scale = 10.0 ** short[1] if short else 1.0
    shell, *holes = (np.rint(ring * scale) if short else ring for ring in rings)
    shape, fault = shapely.Polygon(shell, holes), ""
    if not shape.is_valid:
        fault, _, where = shapely.is_valid_reason(shape).lower().rstrip("]").partition("[")
        fault += f" near ({', '.join(f'{float(v) / scale:.6g}' for v in where.split())})"
        shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    return [piece for part in shapely.get_parts(shape) if not part.is_empty for piece in _merged(part, scale)], fault


def _triangles(shape: Any) -> Floats:
    corners: Floats = shapely.get_coordinates(shapely.constrained_delaunay_triangles(shape))
    return corners.reshape(-1, 4, 2)[:, :3]


def _merged(shape: Any, scale: float) -> list[Piece]:
    """Triangulate, and then drop each seam whose loss leaves both its ends convex (Hertel and Mehlhorn)."""
    points, which = np.unique((_triangles(shape) / scale + 0.0).reshape(-1, 2), axis=0, return_inverse=True)
    digits, places = wholes(points)
    exact, unit = digits.tolist(), 10**places

    def turn(a: int, b: int, c: int) -> int:
        (ax, ay), (bx, by), (cx, cy) = exact[a], exact[b], exact[c]
        return int((bx - ax) * (cy - ay) - (by - ay) * (cx - ax))

    # For each directed edge of a piece, counter-clockwise: the corner after it, and the corner before it.
    after: dict[tuple[int, int], int] = {}
    before: dict[tuple[int, int], int] = {}
    for a, b, c in which.reshape(-1, 3).tolist():
        if area := turn(a, b, c):
            b, c = (b, c) if area > 0 else (c, b)
            for edge, third in (((a, b), c), ((b, c), a), ((c, a), b)):
                after[edge] = before[edge] = third
    seams = [(a, b) for a, b in after if a < b and (b, a) in after]
    lengths = [np.hypot(*(points[a] - points[b])) for a, b in seams]
    for _, (a, b) in sorted(zip(lengths, seams, strict=True), reverse=True):
        into_a, out_of_a, into_b, out_of_b = before[a, b], after[b, a], before[b, a], after[a, b]
        if turn(into_a, a, out_of_a) >= 0 and turn(into_b, b, out_of_b) >= 0:
            after[into_a, a], before[a, out_of_a] = out_of_a, into_a
            after[into_b, b], before[b, out_of_b] = out_of_b, into_b
            del after[a, b], after[b, a]

    pieces, left = [], dict(after)
    while left:
        (a, b), corners = next(reversed(left)), []
        lines: tuple[list[Line], list[Line]] = [], []
        while (a, b) in left:
            (ax, ay), (bx, by) = exact[a], exact[b]
            lines[(b, a) in after].append(((ay - by) * unit, (bx - ax) * unit, ax * by - ay * bx))
            corners.append(a)
            a, b = b, left.pop((a, b))
        pieces.append(Piece(points[corners], *lines))
    return pieces

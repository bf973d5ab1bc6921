"""A polygon, holes and all, as a few convex pieces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from netspec.base.lazy import has_library
from netspec.geometry.rings import is_plain_polygon
from netspec.numeric.exact import Floats, short_wholes, wholes

Edge = tuple[int, int]  # from one corner to another
Line = tuple[int, int, int]  # a x + b y + c >= 0 on the inner side


class Piece(NamedTuple):
    corners: Floats  # points whose hull holds the piece
    edges: list[Line]  # that belong to it, such as the polygon's own
    seams: list[Line]  # shared with another piece


def convex_pieces(rings: tuple[Floats, ...]) -> tuple[list[Piece], str]:
    """The pieces; and what was wrong with the outline, if it had to be repaired."""
    if not has_library("shapely") and is_plain_polygon(rings):  # as in a browser
        return _Outline([np.vstack([ring, ring[:1]]) for ring in rings]).trapezoids(), ""
    import shapely

    # As whole numbers, short decimals are exact in floats, so shapely sees the very polygon that was typed.
    short = short_wholes(np.vstack(rings))
    scale = 10.0 ** short[1] if short else 1.0
    shell, *holes = (np.rint(ring * scale) if short else ring for ring in rings)
    shape = shapely.Polygon(shell, holes)
    fault = ""
    if not shape.is_valid:
        fault, _, where = shapely.is_valid_reason(shape).lower().rstrip("]").partition("[")
        fault += f" near ({', '.join(f'{float(v) / scale:.6g}' for v in where.split())})"
        shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    pieces = []
    for part in shapely.get_parts(shapely.get_parts(shape)):
        if part.area:
            outline = _Outline([shapely.get_coordinates(ring) / scale for ring in shapely.get_rings(part)])
            pieces += outline.merged_triangles(part, scale) or outline.trapezoids()
    return pieces, fault


def outline_position(rings: Sequence[Floats]) -> int:
    """Which ring is the outline: the first, unless it is a hole in another ring that encloses all the rest."""
    import shapely

    areas = _enclosed(rings)
    largest = int(shapely.area(areas).argmax())
    return largest if shapely.covers(areas[largest], areas[shapely.area(areas) > 0]).all() else 0


def misplaced_hole(rings: Sequence[Floats]) -> tuple[int, str] | None:
    """The position of a later ring that cannot be a hole in the first, and the reason.

    A repair could only guess at these. It would turn a hole outside the outline into area, for example.
    """
    import shapely

    areas = _enclosed(rings)
    outline = areas[0]
    shapely.prepare(outline)
    holes = shapely.STRtree(areas[1:])
    for position, hole in enumerate(areas[1:], 1):
        if not hole.area:
            continue
        if not outline.intersects(hole) or outline.touches(hole):
            return position, "lies outside the outline"
        if hole.covers(outline):
            return position, "covers the whole outline"
        if any(not hole.equals(areas[1 + other]) for other in holes.query(hole, "covered_by")):
            return position, "lies inside another hole"
    return None


def _enclosed(rings: Sequence[Floats]) -> Any:
    """An array with the area inside each ring."""
    import shapely

    return shapely.make_valid([shapely.Polygon(ring) for ring in rings], method="structure", keep_collapsed=False)


class _Outline:
    """A valid polygon in exact numbers. `edges` run with the inside on their left."""

    def __init__(self, closed_rings: Sequence[Floats]) -> None:
        rings = [ring + 0.0 for ring in closed_rings]
        distinct = dict.fromkeys(map(tuple, np.vstack(rings).tolist()))
        self.numbers = {point: n for n, point in enumerate(distinct)}
        self.points = np.array(list(self.numbers))
        digits, places = wholes(self.points)
        self.exact = digits.tolist()
        self.unit = 10**places
        self.edges: list[Edge] = []
        for position, ring in enumerate(rings):
            edges = [(a, b) for a, b in pairwise(self._numbered(ring)) if a != b]
            anticlockwise = sum(self.turn(edges[0][0], a, b) for a, b in edges) > 0
            is_shell = position == 0  # the other rings are holes
            self.edges += edges if anticlockwise == is_shell else [(b, a) for a, b in edges]

    def _numbered(self, points: Floats) -> list[int]:
        return [self.numbers[x, y] for x, y in points.tolist()]

    def turn(self, a: int, b: int, c: int) -> int:
        """Twice the signed area of a triangle: positive if its corners run anticlockwise."""
        (ax, ay), (bx, by), (cx, cy) = self.exact[a], self.exact[b], self.exact[c]
        return int((bx - ax) * (cy - ay) - (by - ay) * (cx - ax))

    def line(self, a: int, b: int) -> Line:
        (ax, ay), (bx, by) = self.exact[a], self.exact[b]
        return (ay - by) * self.unit, (bx - ax) * self.unit, ax * by - ay * bx

    def _triangles(self, shape: Any, scale: float) -> dict[Edge, int]:
        """The third corner for each anticlockwise edge; or nothing, unless the triangles provably tile the polygon.

        Where holes touch, shapely now and then fails, or returns triangles that cover the wrong area.
        """
        import shapely

        try:
            triangles = shapely.constrained_delaunay_triangles(shape)
            corners = self._numbered(shapely.get_coordinates(triangles) / scale)
        except (shapely.errors.GEOSException, KeyError):
            return {}
        thirds: dict[Edge, int] = {}
        for a, b, c in zip(corners[::4], corners[1::4], corners[2::4], strict=True):
            if area := self.turn(a, b, c):
                b, c = (b, c) if area > 0 else (c, b)
                if not thirds.keys().isdisjoint(new := {(a, b): c, (b, c): a, (c, a): b}):
                    return {}
                thirds |= new
        # They tile it just if their outer edges and its own cancel. Along a line, edges cancel if their ends do.
        ends: Counter[tuple[int, ...]] = Counter()
        outer = {(a, b) for a, b in thirds if (b, a) not in thirds}
        own = set(self.edges)
        for sign, edges in ((1, outer - own), (-1, own - outer)):
            for a, b in edges:
                line = self.line(a, b)
                common = gcd(*line) * (1 if line > (0, 0, 0) else -1)
                lowest_terms = [n // common for n in line]
                ends[*lowest_terms, a] += sign
                ends[*lowest_terms, b] -= sign
        return {} if any(ends.values()) else thirds

    def merged_triangles(self, shape: Any, scale: float) -> list[Piece]:
        """Drop each seam whose loss leaves both its ends convex, longest first (Hertel and Mehlhorn)."""
        # For each edge of a piece: the corner after it, and the corner before it.
        after = self._triangles(shape, scale)
        before = dict(after)
        seams = [(a, b) for a, b in after if a < b and (b, a) in after]
        for a, b in sorted(seams, key=lambda seam: -np.hypot(*(self.points[seam[0]] - self.points[seam[1]]))):
            into_a = before[a, b]
            out_of_a = after[b, a]
            into_b = before[b, a]
            out_of_b = after[a, b]
            if self.turn(into_a, a, out_of_a) >= 0 and self.turn(into_b, b, out_of_b) >= 0:
                after[into_a, a] = out_of_a
                before[a, out_of_a] = into_a
                after[into_b, b] = out_of_b
                before[b, out_of_b] = into_b
                del after[a, b], after[b, a]
        return self._pieces(after)

    def _pieces(self, after: dict[Edge, int]) -> list[Piece]:
        """Walk round each piece, given the corner after each edge."""
        pieces = []
        unvisited = dict(after)
        while unvisited:
            a, b = next(reversed(unvisited))
            corners = []
            edges: list[Line] = []
            seams: list[Line] = []
            while (a, b) in unvisited:
                (seams if (b, a) in after else edges).append(self.line(a, b))
                corners.append(a)
                a, b = b, unvisited.pop((a, b))
            pieces.append(Piece(self.points[corners], edges, seams))
        return pieces

    def trapezoids(self) -> list[Piece]:
        """More pieces than triangles merge into, but found exactly: upright cuts through the corners."""
        starting: dict[int, list[Edge]] = {x: [] for x, _ in self.exact}
        for a, b in self.edges:
            if self.exact[a][0] != self.exact[b][0]:
                left, right = sorted((a, b), key=self.exact.__getitem__)
                starting[self.exact[left][0]].append((left, right))

        def height(edge: Edge, x: Fraction) -> Fraction:
            (ax, ay), (bx, by) = self.exact[edge[0]], self.exact[edge[1]]
            return Fraction(ay + (by - ay) * (x - ax) / (bx - ax))

        pieces: list[Piece] = []
        crossing: list[Edge] = []
        begun: dict[tuple[Edge, Edge], int] = {}  # a floor and a ceiling, and since where
        for x, next_x in pairwise([*sorted(starting), max(starting) + 1]):
            crossing = [edge for edge in crossing if self.exact[edge[1]][0] > x] + starting[x]
            crossing.sort(key=partial(height, x=Fraction(x + next_x, 2)))
            now = {pair: begun.pop(pair, x) for pair in zip(crossing[::2], crossing[1::2], strict=True)}
            for (floor, ceiling), since in begun.items():
                sides = [self.line(*floor), self.line(*ceiling[::-1]), (self.unit, 0, -since), (-self.unit, 0, x)]
                pieces.append(Piece(self.points[[*floor, *ceiling]], sides, []))
            begun = now
        return pieces

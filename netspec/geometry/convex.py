"""Many convex polygons, cut all at once. This is for pictures: it works in floats, within the unit square.

A *line* is a row (a, b, c). It keeps the side where a x + b y + c >= 0.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from netspec.base.lazy import cached_property
from netspec.numeric.exact import Bools, Floats, Ints

FRAME = -1  # the tag of an edge that no cut made
ON_LINE = 1e-11  # a corner this near to a line lies on it: far more than rounding, and far less than a pixel
UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 1.0]])
_SCORES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Polygons:
    """Each polygon's corners stand together, anticlockwise. A polygon that is cut away to nothing is left out."""

    corners: Floats
    owners: Ints  # for each corner, the number of its polygon
    tags: Ints  # for each corner, what made the edge that starts there

    @classmethod
    def rectangles(cls, box: Floats, count: int) -> Polygons:
        """So many copies of a box, which is its lowest and its highest corner."""
        (left, bottom), (right, top) = box
        corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
        return cls(np.tile(corners, (count, 1)), np.repeat(np.arange(count), 4), np.full(4 * count, FRAME))

    @classmethod
    def joined(cls, parts: list[Polygons]) -> Polygons:
        """No two of the parts may use the same number."""
        corners = np.concatenate([part.corners for part in parts])
        return cls(corners, np.concatenate([p.owners for p in parts]), np.concatenate([p.tags for p in parts]))

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def _first(self) -> Bools:
        first = np.ones(len(self.owners), bool)
        first[1:] = self.owners[1:] != self.owners[:-1]
        return first

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(self._first)

    @cached_property
    def places(self) -> Ints:
        """For each corner, the position of its polygon among those that are here."""
        return np.cumsum(self._first) - 1

    @property
    def numbers(self) -> Ints:
        return self.owners[self.starts]

    @cached_property
    def following(self) -> Ints:
        """For each corner, the position of the next one round its polygon."""
        following = np.arange(1, len(self.owners) + 1)
        following[self.starts - 1] = np.concatenate([self.starts[-1:], self.starts[:-1]])
        return following

    @property
    def edges(self) -> Floats:
        return np.stack([self.corners, self.corners[self.following]], axis=1)

    @property
    def area(self) -> float:
        """Of all together."""
        (x, y), (next_x, next_y) = self.corners.T, self.corners[self.following].T
        return float((x * next_y - y * next_x).sum() / 2)

    def means(self, values: Floats) -> Floats:
        """For each polygon, the mean of its corners' rows. That of the corners themselves is a point inside."""
        return np.asarray(np.add.reduceat(values, self.starts) / np.bincount(self.places)[:, None])

    def only(self, wanted: Bools) -> Polygons:
        kept = wanted[self.places]
        return Polygons(self.corners[kept], self.owners[kept], self.tags[kept])

    def each(self, corners: Floats) -> list[Floats]:
        """An array with a row for each corner, divided among the polygons."""
        bounds = [*self.starts.tolist(), len(corners)]
        return [corners[bounds[n] : bounds[n + 1]] for n in range(len(self))]

    def cut(self, heights: Floats, tags: Ints) -> Polygons:
        """Keep the part of each polygon where a linear function, given at its corners, is at least 0.

        This is Sutherland and Hodgman's method. `tags` has one for each polygon, for its new edge.
        """
        if not len(self):
            return self
        onward = heights[self.following]
        survives = np.logical_or.reduceat(heights > 0, self.starts)[self.places]
        crosses = np.sign(heights) * np.sign(onward) < 0
        shares = np.divide(heights, heights - onward, out=np.zeros(len(heights)), where=crosses)
        crossings = self.corners + shares[:, None] * (self.corners[self.following] - self.corners)
        # Each edge gives up to two corners: its start, and the point where it crosses.
        edges, is_crossing = np.nonzero(np.column_stack([survives & (heights >= 0), crosses]))
        corners = np.where(is_crossing[:, None], crossings[edges], self.corners[edges])
        leaves = (onward[edges] < 0) & ((is_crossing == 1) | (heights[edges] == 0))
        return Polygons(corners, self.owners[edges], np.where(leaves, tags[self.places[edges]], self.tags[edges]))

    def clipped(self, lines: Floats, tags: Ints) -> Polygons:
        """Cut each polygon by a line of its own."""
        return self.cut(_heights(normalised(lines)[self.places], self.corners), tags)


def normalised(lines: Floats) -> Floats:
    """The same lines, with a largest number of 1."""
    return np.asarray(lines / np.abs(lines).max(axis=1, keepdims=True).clip(1e-300))


def _heights(lines: Floats, points: Floats) -> Floats:
    """Of each point over its own line, which is normalised."""
    heights = lines[:, 0] * points[:, 0] + lines[:, 1] * points[:, 1] + lines[:, 2]
    return np.where(np.abs(heights) <= ON_LINE, 0.0, heights)


def intersections(box: Floats, count: int, cells: Ints, lines: Floats, tags: Ints) -> Polygons:
    """So many cells within a box. Cell `cells[n]` is bounded by `lines[n]`, and `cells` is in ascending order."""
    polygons = Polygons.rectangles(box, count)
    sizes = np.bincount(cells, minlength=count)
    firsts = np.cumsum(sizes) - sizes
    finished = []
    for turn in range(sizes.max(initial=0)):
        more = sizes[polygons.numbers] > turn
        if not more.all():
            finished.append(polygons.only(~more))
            polygons = polygons.only(more)
        chosen = firsts[polygons.numbers] + turn
        polygons = polygons.clipped(lines[chosen], tags[chosen])
    return Polygons.joined([*finished, polygons])


def _largest(functions: Floats, points: Floats) -> Ints:
    parts = np.array_split(points, 1 + len(points) * len(functions) // _SCORES_AT_ONCE)
    return np.concatenate([(part @ functions[:, :2].T + functions[:, 2]).argmax(axis=1) for part in parts])


def largest_cells(box: Floats, functions: Floats) -> Polygons:
    """Where in a box each linear function (a, b, c) is the largest. For a site's own function, its Voronoi cell.

    Of equal functions, the first has the cell. The two edges between two cells have the same tag.
    """
    count = len(functions)
    # Of functions with one slope only the highest matters. Rounding must not choose among equals.
    levels = np.round(functions[:, 2] / (np.abs(functions).max() or 1), 13)
    order = np.lexsort((-levels, functions[:, 1], functions[:, 0]))
    slopes = functions[order, :2]
    numbers = np.sort(order[np.append(True, (slopes[1:] != slopes[:-1]).any(axis=1))])
    functions = functions[numbers]

    polygons = Polygons.rectangles(box, len(functions))
    finished = []
    for _ in range(len(functions) + 1):  # each cut uses up a rival
        # A cell is finished when its function is the largest at each corner. Else the worst corner names a rival.
        rivals = _largest(functions, polygons.corners)
        lines = normalised(functions[polygons.owners] - functions[rivals])
        heights = _heights(lines, polygons.corners)
        worst = np.lexsort((heights, polygons.places))[polygons.starts]
        beaten = heights[worst] < 0
        finished.append(polygons.only(~beaten))
        polygons = polygons.only(beaten).clipped(lines[worst[beaten]], rivals[worst[beaten]])
        if not len(polygons):
            break
    cells = Polygons.joined(finished)

    # The rival that made an edge may only tie along it, so the true neighbour is looked for just beyond.
    start, end = cells.corners, cells.corners[cells.following]
    outward = (end - start)[:, ::-1] * [1, -1]
    outward /= np.abs(outward).max(axis=1, keepdims=True).clip(1e-300)
    beyond = _largest(functions, (start + end) / 2 + 1e-8 * outward)
    pairs = np.minimum(cells.owners, beyond) * count + np.maximum(cells.owners, beyond)
    return Polygons(cells.corners, numbers[cells.owners], np.where(cells.tags == FRAME, FRAME, pairs))

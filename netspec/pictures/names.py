"""The names of planes, cells and regions, each written where there is room. Lengths are inches on the axes."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from netspec.base.errors import listing
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Floats
from netspec.pictures import canvas, style
from netspec.pictures.scenes.parts import Panel, Plane, PlaneScene
from netspec.pictures.scenes.words import name

MOST_PLANES = 200
_MOST_CELLS = 70
_MOST_ARROWS = 40
_MOST_NOTED = 6
_ARROW = 0.13  # how far it reaches beyond its plane's name
_TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_AROUND = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


def inches(ax: Axes, scene: PlaneScene) -> Floats:
    """About the size that the axes will have, once laid out."""
    width, height = np.array(ax.get_position(original=True).size) * ax.figure.bbox.size / ax.figure.dpi
    aspect = canvas.aspect(scene)
    return np.array([1, aspect]) * min(width, height / aspect) if aspect else np.array([width, height])


class Names:
    """Writes on one axes, and keeps clear of the points and of what it has written."""

    def __init__(self, ax: Axes, scene: PlaneScene) -> None:
        self.ax = ax
        self.scene = scene
        self.size = inches(ax, scene)
        self._centres = self._placed(np.vstack([scene.points, *(mean.point for mean in scene.means)]))
        self._halves = np.full(self._centres.shape, canvas.point_size(scene) / 144)

    def _placed(self, points: Floats) -> Floats:
        low, high = self.scene.frame.box
        return np.asarray((points - low) / (high - low) * self.size)

    def _room(self, spots: Floats, half: Floats) -> Floats:
        """How far a rectangle at each spot is from the frame and from all else. Below 0, it overlaps."""
        to_frame = (np.minimum(spots, self.size - spots) - half).min(axis=1)
        gaps = (np.abs(spots[:, None] - self._centres) - self._halves - half).max(axis=2)
        return np.asarray(np.minimum(to_frame, gaps.min(axis=1, initial=np.inf)))

    def _take(self, spot: Floats, half: Floats) -> None:
        self._centres = np.vstack([self._centres, spot])
        self._halves = np.vstack([self._halves, half])

    def _write(self, text: str, spot: Floats, font_size: float, **look: Any) -> None:
        x, y = spot / self.size
        self.ax.text(x, y, text, transform=self.ax.transAxes, ha="center", va="center", size=font_size, **look)
        self._take(spot, _half(text, font_size))

    def _line(self, spot: Floats, offset: Floats, **look: Any) -> None:
        """From a point so many inches off, to a spot."""
        look |= {"color": style.INK, "shrinkA": 0, "shrinkB": 0}
        at: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "annotation_clip": False}
        self.ax.annotate("", tuple(spot / self.size), tuple(72 * offset), arrowprops=look, zorder=4.8, **at)

    def planes(self, whole: bool) -> list[str]:
        """Name each plane on its edge; with `whole`, on its line if it has no edge or no room there.

        Returns the notes that explain them.
        """
        drawn = [plane for plane in self.scene.planes if whole or len(plane.edges)]
        if not self.scene.thresholds or not 0 < len(drawn) <= MOST_PLANES:
            return []
        each = np.sqrt(self.size.prod() / len(drawn))  # the side of each name's share of the picture
        if each < 0.5:
            return []
        font_size = float(np.clip(3.2 + 4.8 * each, 6, 10))
        arrows = len(drawn) <= _MOST_ARROWS
        tracks = [self._track(plane.edges if len(plane.edges) else plane.line[None]) for plane in drawn]
        everywhere = np.vstack(tracks)
        owners = np.repeat(np.arange(len(drawn)), [len(track) for track in tracks])
        unnamed = []
        for n in sorted(range(len(drawn)), key=lambda n: len(tracks[n])):  # a short edge has the least choice
            spots = [tracks[n], self._track(drawn[n].line[None])] if whole else [tracks[n]]
            if not self._plane(drawn[n], spots, everywhere[owners != n], font_size, arrows):
                unnamed.append(drawn[n].name)
        notes = ["Each arrow points to the side where its plane's unit fires."] if arrows else []
        edgeless = [plane.name for plane in self.scene.planes if not (whole or len(plane.edges))]
        if absent := sorted([*self.scene.unseen, *edgeless], key=lambda text: (len(text), text)):
            notes.append(f"No edge in this window: {listing(map(name, absent), _MOST_NOTED)}.")
        return notes + _no_room(unnamed)

    def _track(self, segments: Floats) -> Floats:
        """Points along some segments, evenly spaced."""
        parts = []
        for start, end in self._placed(segments):
            count = 1 + 2 * int(np.linalg.norm(end - start) / 0.16)
            parts.append(start + ((np.arange(count) + 0.5) / count)[:, None] * (end - start))
        return np.vstack(parts)

    def _plane(self, plane: Plane, tracks: list[Floats], others: Floats, font_size: float, arrow: bool) -> bool:
        text = name(plane.name, 10)
        half = _half(text, font_size)
        low, high = self.scene.frame.box
        direction = plane.normal * (high - low) / self.size
        direction /= np.abs(direction).max()
        direction /= np.linalg.norm(direction)
        reach = (half / np.abs(direction).clip(1e-9)).min() + _ARROW
        head = direction * (reach - _ARROW / 2)
        head_half = np.full(2, _ARROW / 2.5)
        middle = tracks[0][len(tracks[0]) // 2]
        # Failing a place on the plane, the name stands off with a line to its edge.
        aside = np.vstack([middle + _AROUND * (half + distance) for distance in (0.1, 0.2, 0.32)])
        if arrow:  # on the side that fires, so that the arrow points away from the edge
            aside = aside[(aside - middle) @ direction > 0]
        hides = arrow and len(tracks[0]) < 5  # a name would hide so short an edge
        for spots in (aside, *tracks) if hides else (*tracks, aside):
            room = self._room(spots, half)
            if arrow:
                room = np.minimum(room, self._room(spots + head, head_half))
            to_others = np.linalg.norm(spots[:, None] - others, axis=2).min(axis=1, initial=9)
            from_middle = np.linalg.norm(spots - middle, axis=1)
            merit = 2 * room.clip(0, 0.2) + to_others.clip(0, 0.8) - (1.2 if spots is aside else 0.02) * from_middle
            if (room > 0).any():
                spot = spots[np.where(room > 0, merit, -np.inf).argmax()]
                break
        else:
            return False
        if spots is aside:
            self._line(middle, spot - middle, arrowstyle="-", linewidth=0.5, linestyle=(0, (1, 1)))
        if arrow:
            self._line(spot, reach * direction, arrowstyle="<|-", linewidth=0.8, mutation_scale=font_size)
            self._take(spot + head, head_half)
        backing = style.BACKED | {"edgecolor": "#999999", "linewidth": 0.6 if arrow else 0.3}
        self._write(text, spot, font_size, bbox=backing, zorder=5)
        return True

    def cells(self) -> list[str]:
        """Name each cell inside it, beside its site if it has one. Returns the notes that explain them."""
        cells = canvas.convex_cells(self.scene)
        if not 0 < len(cells) <= _MOST_CELLS:
            return []
        each = np.sqrt(self.size.prod() / len(cells))
        if each < 0.75:
            return []
        font_size = float(np.clip(4 + 4 * each, 7, 11))
        sites = dict(zip(self.scene.rows.tolist(), self._placed(self.scene.points), strict=True))
        unnamed = []
        for cell in cells:
            text = name(cell.name, 10)
            half = _half(text, font_size)
            corners = self._placed(cell.polygons[0])
            sides = np.roll(corners, -1, axis=0) - corners
            lengths = np.linalg.norm(sides, axis=1).clip(1e-12)
            centre = np.average(corners + sides / 2, axis=0, weights=lengths)
            has_site = cell.site in sites and not self.scene.frame.sliced
            anchor = sites[cell.site] if has_site else centre
            spots = np.vstack([anchor, centre, *(anchor + _AROUND * (half + gap) for gap in (0.1, 0.18, 0.3, 0.5))])
            spots = np.vstack([spots, (centre + corners) / 2, (2 * centre + corners) / 3])
            inward = sides[:, ::-1] * [-1, 1] / lengths[:, None]
            depth = (((spots[:, None] - corners) * inward).sum(axis=2) - 0.7 * np.abs(inward) @ half).min(axis=1)
            room = np.minimum(self._room(spots, half), depth)
            if (room > 0).any():
                merit = 2 * room.clip(0, 0.05) + 0.2 * depth.clip(0, 0.4) - np.linalg.norm(spots - anchor, axis=1)
                ink = style.INK if cell.answer in (None, NO_CLASS) else style.shade(cell.answer or 0)
                spot = spots[np.where(room > 0, merit, -np.inf).argmax()]
                self._write(text, spot, font_size, color=ink, weight="bold", zorder=5)
            else:
                unnamed.append(cell.name)
        return ["A name in bold is the unit of its cell.", *_no_room(unnamed)]

    def coordinates(self, texts: list[str]) -> None:
        """Write a text beside each point."""
        for text, point in zip(texts, self._placed(self.scene.points), strict=True):
            half = _half(text, 10)
            spots = point + _AROUND[[3, 9, 0, 6, 1, 5, 7, 11]] * (half + 0.11)
            if (free := self._room(spots, half) > 0).any():
                self._write(text, spots[free.argmax()], 10, color=style.INK)

    def regions(self, panel: Panel, texts: list[str]) -> None:
        """Write each answer's text in its largest piece, if it fits there."""
        import shapely

        from netspec.pictures.areas import areas

        taken: list[Any] = []
        for value, shape in sorted(areas(panel, self.scene.frame.box).items(), key=lambda item: -item[1].area):
            if value == NO_CLASS or shape.is_empty:
                continue
            largest = max(shapely.get_parts(shape), key=lambda part: part.area)
            piece = shapely.transform(largest, lambda xy: xy * self.size)
            text = name(texts[value])
            centres = (piece.centroid.coords[0], shapely.maximum_inscribed_circle(piece, 0.01).coords[0])
            font_sizes = (13, 9, 7, 5.5) if len(text) <= 3 else (9, 7, 5.5)
            for font_size, (x, y) in product(font_sizes, centres):
                across = font_size / 72 * 0.3 * (len(text) + 0.5)
                up = font_size / 72 * 0.55
                room = shapely.box(x - across, y - up, x + across, y + up)
                if piece.buffer(0).intersection(room).area > 0.85 * room.area and not any(map(room.intersects, taken)):
                    backing = style.BACKED | {"alpha": 0.9} if len(self.scene.points) else None
                    self._write(text, np.array([x, y]), font_size, bbox=backing, zorder=6)
                    taken.append(room)
                    break


def _no_room(unnamed: list[str]) -> list[str]:
    return [f"No room to name {listing(map(name, unnamed), _MOST_NOTED)}."] if unnamed else []


def _half(text: str, font_size: float) -> Floats:
    """Half the width and half the height of a text with its backing."""
    em = font_size / 72
    return np.array([(0.34 * len(text) + 0.2) * em, 0.68 * em])

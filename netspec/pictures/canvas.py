"""The parts of a plane scene, each drawn by itself on some axes."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Floats
from netspec.pictures import style
from netspec.pictures.scenes.parts import Cell, Panel, PlaneScene, RegressionScene
from netspec.pictures.scenes.words import name

MOST_LISTED = 32  # classes in a legend
_MOST_WHOLE_LINES = 12  # with more planes, only their edges are drawn
_HATCHED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#b5b5b5", "hatch": "///", "linewidth": 0}
_DASHED: dict[str, Any] = {"color": "#8a8a8a", "linewidth": 0.7, "linestyle": (0, (5, 4)), "zorder": 1.5}


def aspect(scene: PlaneScene | RegressionScene) -> float | None:
    """Height over width at equal scales, unless that would make a strip."""
    width, height = scene.frame.box[1] - scene.frame.box[0]
    flattest = 0.5 if len(scene.points) else 0.3  # a map suffers more from stretching than a scatter does
    return float(height / width) if len(scene.frame.axes) == 2 and flattest <= height / width <= 2 else None


def set_frame(ax: Axes, scene: PlaneScene | RegressionScene) -> None:
    frame = scene.frame
    ax.set(xlim=tuple(frame.box[:, 0]), ylim=tuple(frame.box[:, 1]))
    for axis, title, whole in zip((ax.xaxis, ax.yaxis), frame.names, frame.whole, strict=False):
        axis.set_label_text(name(title, 40), fontsize=11)
        if whole:
            axis.set_major_locator(MaxNLocator("auto", integer=True))
    if len(frame.axes) == 1:
        ax.set_yticks([])
    elif aspect(scene):
        ax.set_aspect("equal")


def key(scene: PlaneScene, present: Collection[int]) -> list[tuple[Any, str]]:
    """The entries of the legend."""
    entries: list[tuple[Any, str]] = []
    for position, label in enumerate(scene.classes):
        patch = Patch(facecolor=style.tint(position), edgecolor=style.GREY, linewidth=0.5)
        dot = Line2D([], [], markersize=6.5, **_dots(position))
        entries.append(((patch, dot) if len(scene.points) else patch, name(label)))
    if NO_CLASS in present:
        entries.append((Patch(**_HATCHED), "no answer" if scene.panels[0].title else "no class"))
    if scene.means:
        entries.append((Line2D([], [], linestyle="", marker="X", markersize=9, mfc="white", mec=style.INK), "mean"))
    return entries


def segments(ax: Axes, lines: Iterable[Floats], **look: Any) -> None:
    if listed := list(lines):
        ax.add_collection(LineCollection(listed, capstyle="round", **look), autolim=False)


def _path(rings: Iterable[Floats]) -> Path:
    return Path.make_compound_path(*(Path(np.vstack([ring, ring[:1]]), closed=True) for ring in rings))


def regions(ax: Axes, scene: PlaneScene, panel: Panel, strength: float = 0.27) -> None:
    """Fill each answer's area, and draw the borders between them."""
    box = scene.frame.box
    many = len(scene.classes) > MOST_LISTED
    rings: dict[int, Iterable[Floats]] = {region.answer: region.polygons for region in panel.regions}
    colours: dict[int, int] = {}
    recoloured = many and not len(scene.points)
    if panel.raster is not None or recoloured:
        from netspec.pictures import areas

        shapes = areas.areas(panel, box)
        colours = areas.map_colours(shapes, style.COLOURS) if recoloured else {}
        rings = rings or {value: areas.rings(shape, box) for value, shape in shapes.items()}
    width = 0.35 if many else 1.5 if len(panel.borders) <= 150 and panel.raster is None else 1.0
    for value, own in rings.items():
        if value == NO_CLASS:
            ax.add_artist(PathPatch(_path(own), zorder=0.5, **_HATCHED | ({"edgecolor": "#dcdcdc"} if many else {})))
        else:
            fill = style.tint(colours.get(value, value), 0.5 if colours else strength)
            outline = 0 if panel.raster is None else width
            ax.add_artist(PathPatch(_path(own), fc=fill, ec=style.INK, lw=outline, joinstyle="round", snap=False))
    segments(ax, panel.borders, color=style.INK, linewidth=width, zorder=2.2)


def _dots(position: int) -> dict[str, Any]:
    shape = style.marker(position)
    fill = style.colour(position)
    return {"linestyle": "", "marker": shape, "color": fill, "markeredgecolor": style.INK, "markeredgewidth": 0.5}


def point_size(scene: PlaneScene) -> float:
    count = len(scene.points)
    return 10 if count <= 30 else 7 if count <= 80 else 5.5 if count <= 400 else 3.5


def points(ax: Axes, scene: PlaneScene, panel: Panel, scale: float = 1) -> None:
    size = point_size(scene) * scale
    for position in np.unique(panel.labels[panel.labels != NO_CLASS]).tolist():
        ax.plot(*scene.points[panel.labels == position].T, markersize=size, zorder=4, **_dots(position))


def means(ax: Axes, scene: PlaneScene) -> None:
    for mean in scene.means:
        ax.plot(*mean.point, "X", markersize=13, color=style.colour(mean.answer), mec=style.INK, zorder=4.5)


def hulls(ax: Axes, scene: PlaneScene, filled: bool = False) -> None:
    for hull in scene.hulls:
        ring = np.vstack([hull.corners, hull.corners[:1]]) if len(hull.corners) > 2 else hull.corners
        colour = style.colour(hull.answer)
        if filled:
            ax.add_collection(PolyCollection([ring], facecolor=colour, alpha=0.2, linewidth=0), autolim=False)
        dashes = "-" if filled else (0, (1, 1.5))
        ax.plot(*ring.T, color=colour, linewidth=2 if filled else 1.4, linestyle=dashes, zorder=3)


def convex_cells(scene: PlaneScene) -> list[Cell]:
    return [cell for cell in scene.cells if cell.convex]


def cell_fills(ax: Axes, scene: PlaneScene) -> None:
    """A cell that has no one answer is grey, and darker where it overlaps another."""
    cells = convex_cells(scene)
    fills = [
        (0.4, 0.45, 0.5, 0.16) if cell.answer in (None, NO_CLASS) else (*style.tint(cell.answer or 0, 0.14), 1)
        for cell in cells
    ]
    polygons = [cell.polygons[0] for cell in cells]
    ax.add_collection(PolyCollection(polygons, facecolors=fills, linewidth=0), autolim=False)


def edges(ax: Axes, scene: PlaneScene, colour: str = "#6b6b6b") -> None:
    """Each plane where it forms an edge, or else the outline of each winner's cell."""
    if len(scene.classes) > MOST_LISTED and not len(scene.points):
        return  # on a map, they would only hide the borders
    cells = convex_cells(scene)
    look: dict[str, Any] = {"linewidth": 0.9 if len(cells) <= 60 else 0.5 if len(cells) <= 300 else 0.25, "zorder": 2}
    if scene.thresholds:
        segments(ax, (edge for plane in scene.planes for edge in plane.edges), color=colour, **look)
    elif cells:
        outlines = [cell.polygons[0] for cell in cells]
        ax.add_collection(PolyCollection(outlines, facecolor="none", edgecolor=colour, **look), autolim=False)


def has_whole_lines(scene: PlaneScene) -> bool:
    """Whether the rest of each plane is worth drawing. Among Voronoi cells, it would look like an edge."""
    return bool(scene.thresholds) and 0 < len(scene.planes) <= _MOST_WHOLE_LINES and not scene.voronoi


def whole_lines(ax: Axes, scene: PlaneScene) -> None:
    segments(ax, (plane.line for plane in scene.planes), **_DASHED)

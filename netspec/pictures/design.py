"""The design as steps on one sheet: points, hulls, cells, clusters and the network."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netspec.base.errors import counted
from netspec.model.readout import NO_CLASS
from netspec.pictures import canvas, diagram, style
from netspec.pictures.names import Names
from netspec.pictures.scenes.parts import Layout, PlaneScene
from netspec.pictures.scenes.words import name, number

# Lengths are inches.
_PANEL = 4.1  # the side of a step's axes, if they are square
_LEFT = 0.75  # beside each, for its axis
_ABOVE = 0.8  # for its title
_BELOW = 0.65
_KEY = 0.55  # for the legend
_WIDEST_NETWORK = 11.0
_LARGEST = 1.15  # the scale of a small network
_MOST_COORDINATES = 14  # points that have theirs written


class _Step(NamedTuple):
    title: str
    summary: str
    paint: Callable[[Axes, PlaneScene], list[str]]  # returns notes


def draw(scene: PlaneScene, layout: Layout) -> Figure:
    steps = _steps(scene)
    aspect = 0.25 if len(scene.frame.axes) == 1 else canvas.aspect(scene) or 0.85
    width = _PANEL / max(0.45, aspect) ** 0.6
    height = width * aspect
    across = 1 if len(steps) <= 2 or aspect < 0.45 else 2
    down = ceil(len(steps) / across)
    pitch = np.array([_LEFT + width + 0.15, _ABOVE + height + _BELOW])
    natural = layout.box[1] - layout.box[0]
    fits_a_step = float(min(_LARGEST, width / natural[0], height / natural[1]))
    if len(steps) % across and fits_a_step >= 0.7:  # a small network takes the place that the steps leave free
        scale = fits_a_step
        corner = pitch * (1, down - 1) + (_LEFT, _ABOVE)
        room = np.array([width, height])
    else:
        tallest = max(down * pitch[1] - _ABOVE - _BELOW, 6)
        scale = float(min(_LARGEST, _WIDEST_NETWORK / natural[0], tallest / natural[1]))
        corner = np.array([across * pitch[0] + 0.4, _ABOVE])
        room = np.maximum(scale * natural, (4.5, down * pitch[1] - _ABOVE - _BELOW))
    size = corner + room + (0.15, _BELOW + _KEY)
    figure = Figure(tuple(size), facecolor="white")

    def axes_at(left: float, top: float, extent: tuple[float, float]) -> Axes:
        x, y = np.array([left, size[1] - top - extent[1]]) / size
        return figure.add_axes((x, y, extent[0] / size[0], extent[1] / size[1]))

    def heading(left: float, top: float, title: str, summary: str) -> None:
        figure.text(left / size[0], 1 - (top - 0.4) / size[1], title, fontsize=18, weight="bold", color=style.INK)
        figure.text(left / size[0], 1 - (top - 0.13) / size[1], summary, fontsize=12, color=style.GREY)

    notes = list(scene.notes)
    for n, step in enumerate(steps):
        left, top = pitch * (n % across, n // across) + (_LEFT, _ABOVE)
        ax = axes_at(left, top, (width, height))
        heading(left, top, f"{n + 1}. {step.title}", step.summary)
        canvas.set_frame(ax, scene)
        canvas.points(ax, scene, scene.panels[0], 0.9)
        notes += [note for note in step.paint(ax, scene) if note not in notes]
    heading(corner[0], corner[1], f"{len(steps) + 1}. Network", _network_summary(scene))
    axes_at(corner[0], corner[1], tuple(room)).set(xticks=[], yticks=[])  # a frame like those of the other steps
    left, top = corner + (room - scale * natural) / 2
    ax = axes_at(left, top, tuple(scale * natural))
    diagram.paint(ax, layout, scale, _classes(scene, layout))

    if len(scene.classes) <= canvas.MOST_LISTED:
        entries = canvas.key(scene, scene.panels[0].present)
        anchor = (_LEFT - 0.1) / size[0], _KEY / size[1]
        style.legend(figure, entries, loc="upper left", bbox_to_anchor=anchor, ncols=8, fontsize=13)
    text = textwrap.fill(" ".join([*notes, *layout.notes]), int(13 * size[0])).replace("\xa0", " ")
    rows = ceil((len(scene.classes) + 1) / 8) if len(scene.classes) <= canvas.MOST_LISTED else 0
    figure.text(_LEFT / size[0], (_KEY - 0.15 - 0.33 * rows) / size[1], text, va="top", fontsize=10, color=style.GREY)
    return figure


def _steps(scene: PlaneScene) -> list[_Step]:
    """Those that this design has."""
    cells = canvas.convex_cells(scene)
    planes = bool(scene.thresholds and scene.planes)
    output = scene.panels[0].title
    steps = []
    if len(scene.points):
        classes = "" if output else f" in {counted(len(scene.classes), 'class')}"
        steps.append(_Step("Points", counted(len(scene.points), "point") + classes, _points))
    if scene.hulls:
        steps.append(_Step("Hulls", "the convex hull of each class", _hulls))
    if planes and not (cells and scene.hulls):
        steps.append(_Step("Planes", "a unit fires on one side of its line", _planes))
    if cells:
        how = "with planes as edges" if planes else "each won by one unit"
        steps.append(
            _Step("Cells", f"{counted(len(cells), 'Voronoi cell' if scene.voronoi else 'cell')}, {how}", _cells)
        )
    if cells and all(cell.answer is not None for cell in cells) and not output:
        steps.append(_Step("Clusters", "the cells of each class, joined", _regions))
    else:
        steps.append(_Step("Regions", f"where {name(output)} is 0 and 1" if output else "of each class", _regions))
    return steps


def _network_summary(scene: PlaneScene) -> str:
    cells = canvas.convex_cells(scene)
    if not cells or any(cell.answer is None for cell in cells):
        return "the units and their weights"
    return "a unit for each plane, cell and class" if scene.thresholds else "a unit for each cell; the largest wins"


def _classes(scene: PlaneScene, layout: Layout) -> dict[int, int]:
    """The class of each unit that stands for one, or whose cell has one."""
    if scene.panels[0].title:
        return {}
    positions = {label: position for position, label in enumerate(scene.classes)}
    found = {node.signal: positions[node.meaning] for node in layout.nodes if node.meaning in positions}
    cells = canvas.convex_cells(scene)
    return {cell.signal: cell.answer for cell in cells if cell.answer is not None and cell.answer != NO_CLASS} | found


def _points(ax: Axes, scene: PlaneScene) -> list[str]:
    if len(scene.points) <= _MOST_COORDINATES:
        shown = scene.points[:, : len(scene.frame.axes)].tolist()
        Names(ax, scene).coordinates([f"({', '.join(map(number, point))})" for point in shown])
    return []


def _hulls(ax: Axes, scene: PlaneScene) -> list[str]:
    canvas.hulls(ax, scene, filled=True)
    return []


def _planes(ax: Axes, scene: PlaneScene) -> list[str]:
    width = 1.0 if len(scene.planes) <= 30 else 0.3
    canvas.segments(ax, (plane.line for plane in scene.planes), color=style.GREY, linewidth=width, zorder=2)
    return Names(ax, scene).planes(whole=True)


def _cells(ax: Axes, scene: PlaneScene) -> list[str]:
    canvas.cell_fills(ax, scene)
    canvas.edges(ax, scene, style.INK)
    canvas.means(ax, scene)
    names = Names(ax, scene)
    return [*names.planes(whole=False), *names.cells()]


def _regions(ax: Axes, scene: PlaneScene) -> list[str]:
    canvas.regions(ax, scene, scene.panels[0], 0.36)
    if all(cell.answer is not None for cell in canvas.convex_cells(scene)) and scene.cells:
        canvas.edges(ax, scene, "white")
    if len(scene.classes) > style.COLOURS:
        Names(ax, scene).regions(scene.panels[0], list(scene.classes))
    return []

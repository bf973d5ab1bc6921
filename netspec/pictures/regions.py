"""Decision regions, with the points, the cells, and each plane as the edge that it forms."""

from __future__ import annotations

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netspec.base.errors import counted
from netspec.model.readout import NO_CLASS
from netspec.pictures import canvas, style
from netspec.pictures.names import MOST_PLANES, Names
from netspec.pictures.scenes.parts import Panel, PlaneScene
from netspec.pictures.scenes.words import name


def draw(scene: PlaneScene) -> Figure:
    count = len(scene.panels)
    many = len(scene.classes) > canvas.MOST_LISTED
    edges = sum(len(plane.edges) > 0 for plane in scene.planes)
    if many:
        width = 12.0
    elif count > 1:
        width = 4.6
    elif 20 < edges <= MOST_PLANES:
        width = min(13.0, 8 + edges / 28)  # room for their names
    else:
        width = 8.0 if len(scene.classes) > style.COLOURS or edges > 6 else 7.0
    height = 2.4 if len(scene.frame.axes) == 1 else min(0.8 * width, 1.2 + width * (canvas.aspect(scene) or 1))
    figure, axes = style.panels(count, width, height)
    notes: list[str] = []
    for ax, panel in zip(axes, scene.panels, strict=True):
        notes = _panel(ax, scene, panel)
    present = {answer for panel in scene.panels for answer in panel.present}
    style.legend(axes[min(count, 3) - 1], [] if many else canvas.key(scene, present))
    if many:
        hatched = " Hatched: no class." if NO_CLASS in present else ""
        notes.append(f"{counted(len(scene.classes), 'class')}; the colours repeat.{hatched}")
    style.caption(figure, [*scene.notes, *notes])
    return figure


def _panel(ax: Axes, scene: PlaneScene, panel: Panel) -> list[str]:
    """Returns the notes that explain it."""
    canvas.set_frame(ax, scene)
    ax.set_title(name(panel.title))
    canvas.regions(ax, scene, panel)
    canvas.edges(ax, scene)
    canvas.points(ax, scene, panel)
    canvas.means(ax, scene)
    if len(canvas.convex_cells(scene)) <= len(scene.classes):  # over more cells, they are only clutter
        canvas.hulls(ax, scene)
    names = Names(ax, scene)
    if len(scene.classes) > style.COLOURS:
        names.regions(panel, list(scene.classes))
    if len(scene.classes) > canvas.MOST_LISTED:
        return []
    whole = canvas.has_whole_lines(scene)
    if whole:
        canvas.whole_lines(ax, scene)
    notes = [f"The cells are the Voronoi cells of the {'means' if scene.means else 'points'}."] if scene.voronoi else []
    return [*notes, *names.planes(whole), *names.cells()]

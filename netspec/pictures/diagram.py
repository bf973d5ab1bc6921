"""The network itself, as its layout has it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch

from netspec.pictures import style
from netspec.pictures.scenes.parts import Edge, Layout, Node
from netspec.pictures.scenes.words import name

_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 5}
_UNIT = "#eef3f8"
_MANY_EDGES = 300  # past so many, lines are drawn lighter


def draw(layout: Layout) -> Figure:
    (left, bottom), (right, top) = layout.box
    under = 0.25 + 0.17 * len(layout.notes)
    figure = Figure((right - left, top - bottom + under), facecolor="white")
    ax = figure.add_axes((0, 0, 1, 1))
    paint(ax, layout)
    ax.set_ylim(bottom - under, top)
    notes = "\n".join(layout.notes)
    ax.text((left + right) / 2, bottom - 0.1, notes, ha="center", va="top", fontsize=9, color=style.GREY)
    return figure


def paint(ax: Axes, layout: Layout, scale: float = 1, classes: Mapping[int, int] | None = None) -> None:
    """The axes are `scale` times the layout's size. A unit in `classes` gets the colour of its class."""
    ax.set(xlim=tuple(layout.box[:, 0]), ylim=tuple(layout.box[:, 1]), frame_on=False, xticks=[], yticks=[])
    _edges(ax, layout.edges, scale)
    for title in layout.titles:
        ax.text(title.x, title.y + 0.12, title.text, fontsize=12 * scale, weight="bold", **_CENTRED)
        if title.activation:
            ax.text(title.x, title.y - 0.1, title.activation, fontsize=9 * scale, color=style.GREY, **_CENTRED)
    for box in layout.boxes:
        corner = box.x - box.width / 2, box.y - box.height / 2
        look: dict[str, Any] = {"fc": _UNIT if box.first else "white", "ec": style.INK, "lw": scale, "zorder": 4}
        ax.add_artist(FancyBboxPatch(corner, box.width, box.height, "round,pad=0,rounding_size=0.12", **look))
        ax.text(box.x, box.y, "\n".join(box.lines), fontsize=10 * scale, linespacing=1.5, **_CENTRED)
    for node in layout.nodes:
        _node(ax, layout, node, scale, (classes or {}).get(node.signal))


def _node(ax: Axes, layout: Layout, node: Node, scale: float, position: int | None) -> None:
    x, y = node.x, node.y
    fill = "white" if node.bias is None else _UNIT if position is None else style.tint(position, 0.4)
    ink = style.GREY if node.signal < 0 else style.INK
    width = (1 if node.meaning is None else 2) * scale
    ax.add_artist(Circle((x, y), layout.radius, fc=fill, ec=ink, linewidth=width, zorder=4))
    beside = layout.radius + 0.08
    if node.bias is None and node.signal >= 0 and layout.names_beside:
        ax.text(x - beside, y, name(node.name), ha="right", va="center", fontsize=11 * scale)
    else:
        text = name(node.name, 8)
        ax.text(x, y, text, fontsize=min(11, 42 / max(1, len(text))) * scale, color=ink, **_CENTRED)
    if node.caption:
        ax.text(x, y - 0.37, node.caption, fontsize=9 * scale, bbox=style.BACKED | {"alpha": 0.85}, **_CENTRED)
    if node.meaning is not None and node.inner:
        ax.text(x, y + 0.36, f"↑ {name(node.meaning, 14)}", fontsize=10 * scale, bbox=style.BACKED, **_CENTRED)
    elif node.meaning is not None:
        ax.text(x + beside, y, f"→ {name(node.meaning)}", va="center", fontsize=11 * scale)


def _edges(ax: Axes, edges: tuple[Edge, ...], scale: float) -> None:
    plain = 1.2 if len(edges) <= _MANY_EDGES else 0.8
    groups: dict[tuple[int, str, bool], list[tuple[Any, float]]] = {}  # by depth, colour and dashes
    for edge in edges:
        if edge.weight is None:
            look, width = (1, "#c4c4c4", False), 4.0
        elif edge.source < 0:
            look, width = (1, "#a0a0a0", False), 0.8
        else:
            look = (2, style.POSITIVE, False) if edge.weight > 0 else (2, style.NEGATIVE, True)
            width = plain if edge.strength is None else plain * (0.4 + 1.6 * edge.strength)
        groups.setdefault(look, []).append((edge.route, width * scale))
        if edge.spot:
            ink = style.GREY if edge.source < 0 else look[1]
            ax.text(*edge.spot, edge.label, fontsize=9.5 * scale, color=ink, bbox=style.BACKED, **_CENTRED)
    for (depth, ink, dashed), lines in groups.items():
        routes, widths = zip(*lines, strict=True)
        dashes = (0, (4, 2)) if dashed else "-"
        collection = LineCollection(routes, color=ink, linewidths=np.array(widths), linestyle=dashes, zorder=depth)
        ax.add_collection(collection, autolim=False)

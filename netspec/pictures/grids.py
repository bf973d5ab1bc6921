"""Networks over bits: weights as bitmaps, and Karnaugh maps."""

from __future__ import annotations

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Floats, Ints
from netspec.pictures import style
from netspec.pictures.scenes.parts import BitmapScene, KarnaughScene
from netspec.pictures.scenes.words import bias_text, name, number

_ACROSS = 8


def _tiles(ax: Axes, values: Floats | Ints, **colours: Any) -> Any:
    mesh = ax.pcolormesh(values, edgecolors="#cccccc", linewidth=0.4 if values.size <= 256 else 0.0, **colours)
    ax.set(aspect="equal", ylim=(len(values), 0), xticks=[], yticks=[])
    return mesh


def bitmaps(scene: BitmapScene, fictive: bool) -> Figure:
    """The spec's pictures, and under them each first unit's weights in the same shape."""
    examples = scene.examples
    units = scene.filters
    examples_across = min(_ACROSS, max(len(units), len(examples), 3))
    units_across = min(examples_across, max(len(units), 3))
    example_width = 10 / max(examples_across, 5)
    width = example_width * examples_across
    unit_width = width / units_across
    aspect = min(2.0, scene.shape[0] / scene.shape[1])
    examples_down = ceil(len(examples) / examples_across)
    units_down = ceil(len(units) / units_across)
    heights = [
        examples_down * (example_width * aspect + 0.2) + 0.3,
        units_down * (0.85 * unit_width * aspect + 0.45) + 0.4,
    ]
    figure = style.new_figure(width, sum(heights), "constrained")
    figure.set_layout_engine("constrained", w_pad=0.08)
    parts: Any = figure.subfigures(2, height_ratios=heights) if examples else [figure]
    if examples:
        parts[0].suptitle(scene.examples_title)
    for n, example in enumerate(examples):
        ax = parts[0].add_subplot(examples_down, examples_across, n + 1)
        _tiles(ax, example.pixels, cmap="Greys", vmin=0, vmax=1.15 * scene.darkest)
        ax.set_title(name(example.title, 12), fontsize=10)
    parts[-1].suptitle(scene.filters_title)
    largest = max(np.abs(unit.weights).max() for unit in units) or 1
    axes = []
    for n, unit in enumerate(units):
        ax = parts[-1].add_subplot(units_down, units_across, n + 1)
        axes.append(ax)
        mesh = _tiles(ax, unit.weights, cmap="RdBu", vmin=-1.3 * largest, vmax=1.3 * largest)
        ax.set_title(name(unit.title, 14), fontsize=10)
        ax.set_xlabel(bias_text(unit.bias, fictive), fontsize=9, labelpad=2)
        _write_weights(ax, unit.weights, largest, unit_width)
    parts[-1].colorbar(mesh, ax=axes, fraction=0.03, pad=0.02, shrink=0.75).ax.set_ylim(-largest, largest)
    return figure


def _write_weights(ax: Axes, weights: Floats, largest: float, inches: float) -> None:
    """Write each weight on its pixel, if the panel is wide enough for that to be legible."""
    longest = max(len(number(weight)) for weight in weights.flat)
    size = min(10, 80 * inches / weights.shape[1] / (0.5 + longest))
    if size < 6:
        return
    for row, column in np.argwhere(weights):
        weight = weights[row, column]
        ink = "white" if abs(weight) > 0.7 * largest else style.INK
        ax.text(column + 0.5, row + 0.5, number(weight), ha="center", va="center", fontsize=size, color=ink)


def karnaugh(scene: KarnaughScene) -> Figure:
    bits = len(scene.free)
    cell = 0.6 if bits <= 4 else 0.36 if bits <= 6 else 0.2
    count, down, across = scene.tables.shape
    figure, axes = style.panels(count, 1.3 + cell * across, 1.3 + cell * down)
    labels = [name(label) for label in scene.classes]
    fills = [style.tint(n, 0.6 * n if scene.titles[0] else 0.45) for n in range(len(labels))]
    short = max(map(len, labels)) <= 2
    for ax, table, title in zip(axes, scene.tables, scene.titles, strict=True):
        _tiles(ax, table, cmap=ListedColormap([(0.87, 0.87, 0.87), *fills]), vmin=-1.5, vmax=len(labels) - 0.5)
        for (row, column), value in np.ndenumerate(table):
            text = "–" if value == NO_CLASS else labels[value] if short else str(value + 1)
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=4 + 16 * cell)
        sides = (ax.yaxis, scene.down, scene.down_codes), (ax.xaxis, scene.across, scene.across_codes)
        for axis, names, codes in sides:
            axis.set_ticks(np.arange(len(codes)) + 0.5, codes, fontsize=min(10, 4 + 16 * cell))
            axis.set_label_text(", ".join(name(text, 12) for text in names))
        ax.tick_params(length=0)
        ax.tick_params("x", rotation=90 if len(scene.across) > 3 else 0)
        ax.set_title(name(title))
    if not short:
        style.legend(axes[0], [(Patch(color=fills[n]), f"{n + 1}: {text}") for n, text in enumerate(labels[:32])])
    style.caption(figure, scene.notes)
    return figure

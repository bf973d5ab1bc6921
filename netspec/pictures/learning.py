"""A training: each pass's mistakes or loss, and the line as it moves."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from netspec.model.circuit import Circuit
from netspec.model.report import Report
from netspec.model.spec import Spec
from netspec.pictures import canvas, regression, scenes, style
from netspec.pictures.scenes.parts import PlaneScene, RegressionScene, Scene, Update
from netspec.pictures.scenes.words import bias_text, equation, name, number

_ACROSS = 4
_MOST_STATES = 12
_RING: dict[str, Any] = {"marker": "o", "linestyle": "", "mfc": "none", "mec": style.INK, "mew": 1.8, "zorder": 6}
_BEFORE: dict[str, Any] = {"color": style.GREY, "linestyle": "--", "linewidth": 1.1}


def draw(circuit: Circuit, spec: Spec | None, report: Report, states: Sequence[Update], fictive: bool) -> Figure:
    """`states` is empty for just the history."""
    final = scenes.scene(circuit, spec) if states else None
    if not isinstance(final, PlaneScene | RegressionScene):
        figure, (ax,) = style.panels(1, 6.5, 4)
        _history(ax, report)
        return figure

    def scene_after(update: Update) -> Scene:
        return scenes.scene(scenes.after(circuit, update), spec, box=final.frame.box)

    shown = _chosen(states, early=isinstance(final, RegressionScene))
    across = min(_ACROSS, len(shown))
    down = ceil(len(shown) / across)
    height = down * (0.9 + 2 * min(1, canvas.aspect(final) or 0.8))
    figure = style.new_figure(12, 2.2 + height, "constrained")
    grid = figure.add_gridspec(2, height_ratios=[2.2, height])
    top, bottom = map(figure.add_subfigure, (grid[0], grid[1]))
    _history(top.add_subplot(), report)
    present: set[int] = set()
    rows = spec.encoded(circuit.domain).rows if spec else None
    for n, update in enumerate(shown):
        ax = bottom.add_subplot(down, across, n + 1)
        before = scene_after(states[update.number - 1]) if update.number else None
        present |= _state(ax, scene_after(update), before, final)
        if update.row is not None and rows:
            x = rows.x[update.row]
            point = (x[0], rows.y[update.row, 0]) if isinstance(final, RegressionScene) else x
            ax.plot(*point, markersize=16, **_RING)
        ax.set_title(_title(update, fictive), fontsize=9.5)
        if n % across:
            ax.set(ylabel="", yticklabels=[])
        if n + across < len(shown):
            ax.set(xlabel="", xticklabels=[])
    entries = canvas.key(final, present) if isinstance(final, PlaneScene) else []
    if len(shown) > 1:
        entries.append((Line2D([], [], markersize=11, **_RING), "the row that\ncaused the update"))
        entries.append((Line2D([], [], **_BEFORE), "before the update"))
    style.legend(bottom.axes[across - 1], entries)
    notes = []
    if len(shown) < len(states):
        notes.append(f"{len(shown) - 1} of the {len(states) - 1:,} updates are drawn.")
    if len(circuit.targets) > 1:
        notes.append(f"The output {name(circuit.targets[0].name)} is drawn. Some updates change only other outputs.")
    if fictive and len(states[0].weights) == 1:
        notes.append("The threshold θ is the weight of a fictive input of −1.")
    style.caption(figure, notes)
    return figure


def _chosen(states: Sequence[Update], early: bool) -> Sequence[Update]:
    """With `early`, most are from the start, where a regression does most of its moving."""
    if len(states) <= _MOST_STATES:
        return states
    spare = len(states) - _MOST_STATES
    skipped = np.geomspace(1, spare + 1, _MOST_STATES) - 1 if early else np.linspace(0, spare, _MOST_STATES)
    return [states[n + round(more)] for n, more in enumerate(skipped.tolist())]


def _state(ax: Axes, scene: Scene, before: Scene | None, final: Scene) -> set[int]:
    """Draw one panel, and return the answers that occur in it."""
    if isinstance(scene, RegressionScene) and isinstance(final, RegressionScene):
        regression.curve(ax, scene, scene.fits[0])
        heights = np.append(final.fits[0].targets, 0)
        ax.set_ylim(heights.min() - 0.2 * (np.ptp(heights) or 1), heights.max() + 0.2 * (np.ptp(heights) or 1))
        if isinstance(before, RegressionScene) and (values := before.fits[0].values) is not None:
            ax.plot(scene.frame.box[:, 0], values[[0, -1]], **_BEFORE)
        return set()
    assert isinstance(scene, PlaneScene)
    panel = scene.panels[0]
    canvas.set_frame(ax, scene)
    canvas.regions(ax, scene, panel)
    canvas.points(ax, scene, panel, 0.75)
    if isinstance(before, PlaneScene):
        canvas.segments(ax, before.panels[0].borders, zorder=2.5, **_BEFORE)
    return set(panel.present)


def _title(update: Update, fictive: bool) -> str:
    lines = ["at the start"]
    if update.row is not None:
        lines = [f"after update {update.number:,}: pass {update.epoch:,}, row {update.row + 1:,}"]
    if len(update.weights) == 1:
        *weights, bias = update.weights[0].tolist()
        written = f"w = ({', '.join(map(number, weights))})" if len(weights) > 1 else equation("w", weights[0])
        lines.append(f"{written}, {bias_text(bias, fictive)}")
    return "\n".join(lines)


def _history(ax: Axes, report: Report) -> None:
    values = np.array(report.history, float)
    mistakes = report.method == "perceptron"
    values[~np.isfinite(values)] = np.nan
    dots: dict[str, Any] = {"marker": "o", "clip_on": False} if len(values) <= 40 else {}
    ax.plot(np.arange(1, len(values) + 1), values, color=style.colour(0), linewidth=1.8 if dots else 1.2, **dots)
    ax.set(xlabel="pass", ylabel="mistakes" if mistakes else "loss")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if not mistakes and values.min() > 0 and values.max() > 100 * values.min():
        ax.set_yscale("log")
        ax.yaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_formatter=NullFormatter())
    else:
        ax.set_ylim(0, max(1.1 * values.max(), 1) if mistakes else None)
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=mistakes, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#e5e5e5")

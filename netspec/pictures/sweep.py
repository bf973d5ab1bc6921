"""A sweep: how good a method's networks are, against their size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from netspec.pictures import style
from netspec.pictures.scenes import words

_CROWDED = 0.06  # points nearer than this share of the axes' width and height share one label


class Point(NamedTuple):
    weights: float
    score: float
    setting: str  # the value of the option that was varied


class Panel(NamedTuple):
    measure: str  # "accuracy", or the name of an error
    curves: Sequence[tuple[str, Sequence[Point]]]  # for each method, its name and points


def draw(panels: Sequence[Panel], caption: str) -> Figure:
    shown = panels[: words.MOST_PANELS]
    figure, axes = style.panels(len(shown), 7.5, 4.2, across=2)
    for ax, panel in zip(axes, shown, strict=True):
        _curves(ax, panel)
    lines = [caption]
    if len(shown) < len(panels):
        lines.append(f"Only the first {len(shown)} outputs are drawn.")
    style.caption(figure, lines)
    return style.finished(figure)


def _curves(ax: Axes, panel: Panel) -> None:
    entries = []
    for n, (name, points) in enumerate(panel.curves):
        by_size = sorted(points)
        sizes = [point.weights for point in by_size]
        values = [point.score for point in by_size]
        (line,) = ax.plot(sizes, values, color=style.colour(n), marker=style.marker(n), linewidth=1.6)
        entries.append((line, words.name(name, 40)))
    _size_axis(ax, [point.weights for _, points in panel.curves for point in points])
    ax.margins(0.08, 0.12)
    ax.set_ylabel(words.name(panel.measure, 50))
    if panel.measure == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set_yticks([tick for tick in ax.get_yticks() if ax.get_ylim()[0] <= tick <= min(1.0001, ax.get_ylim()[1])])
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e5e5e5")
    for n, (_, points) in enumerate(panel.curves):
        _label(ax, points, style.colour(n))
    style.legend(ax, entries)


def _size_axis(ax: Axes, sizes: Sequence[float]) -> None:
    """Logarithmic, if the sizes are far apart. A network that answers a constant has no weights."""
    ax.set_xlabel("non-zero weights")
    if not sizes or max(sizes) <= 10 * max(1, min(sizes)):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return
    if min(sizes) >= 1:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    else:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.xaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:,.0f}"), minor_formatter=NullFormatter())


def _label(ax: Axes, points: Sequence[Point], colour: str) -> None:
    """Write each point's setting above it."""
    ax.get_xlim()  # this settles the limits, which the transform needs
    to_axes = ax.transData + ax.transAxes.inverted()
    clusters: list[list[Point]] = []
    for point in points:
        for cluster in clusters:
            first, own = to_axes.transform([cluster[0][:2], point[:2]])
            if abs(first - own).max() < _CROWDED:
                cluster.append(point)
                break
        else:
            clusters.append([point])
    for cluster in clusters:
        text = ", ".join(point.setting for point in cluster)
        middle = sum(point.weights for point in cluster) / len(cluster)
        top = max(point.score for point in cluster)
        ax.annotate(text, (middle, top), (0, 7), textcoords="offset points", ha="center", fontsize=8.5, color=colour)

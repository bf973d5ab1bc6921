"""Which columns matter, as bars, and how the most important ones act, as curves."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from netspec.analysis.effects import Curve, value_text
from netspec.model.domain import Column
from netspec.numeric.exact import Floats
from netspec.pictures import style
from netspec.pictures.scenes.parts import ImportanceScene
from netspec.pictures.scenes.words import name

_LIGHT = "#e4e4e4"


def draw(scene: ImportanceScene) -> Figure:
    found = scene.effects
    curves = scene.curves
    answers = list(scene.answers)
    if not curves:
        figure = style.new_figure(7, 1.5)
        figure.text(0.5, 0.5, " ".join(scene.notes), ha="center")
        return figure
    down = 1 if len(curves) <= 2 else 2
    across = ceil(len(curves) / down)
    figure = style.new_figure(4 + 3.1 * across, 1.2 + 2.8 * down, "constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[4, 3.1 * across], squeeze=False)[0]
    left.suptitle("Which columns matter", fontsize=14, weight="bold")
    right.suptitle("How they act", fontsize=14, weight="bold")
    _bars(left.add_subplot(), scene)

    all_heights = np.concatenate([curve.means[:, answers] for curve in curves])
    for n, curve in enumerate(curves):
        position = found.ranking[n].position
        column = found.circuit.domain.columns[position]
        ax = right.add_subplot(down, across, n + 1)
        ax.set_title(name(column.name), fontsize=12)
        ax.spines[["top", "right"]].set_visible(False)
        if column.categories:
            _over_categories(ax, column, curve, answers)
        else:
            _along_numbers(ax, curve, answers, found.sample.x[:, position])
        heights = np.append(curve.means[:, answers], [0, 0.01]) if scene.own_scales else all_heights
        margin = 0.07 * (np.ptp(heights) or 1)
        ax.set_ylim(heights.min() - margin, heights.max() + margin)
        ax.grid(axis="y", color=_LIGHT)
        ax.set_axisbelow(True)
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        if found.circuit.classes:
            ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 6) + 0.0:g}%"))
        if n % across == 0:
            ax.set_ylabel(scene.height, fontsize=11)
    if len(answers) > 1:
        handles = [Line2D([], [], color=style.colour(n), marker=style.marker(n)) for n in range(len(answers))]
        legend = right.legend(
            handles, ["."] * len(answers), loc="outside lower center", ncols=across + 1, frameon=False
        )
        for text, label in zip(legend.get_texts(), scene.answer_names, strict=True):
            text.set_text(name(label))  # afterwards, or one that starts with an underscore is dropped
    style.caption(figure, scene.notes)
    return figure


def _bars(ax: Axes, scene: ImportanceScene) -> None:
    places = range(len(scene.names))
    bars = ax.barh(places, scene.losses, 0.65, color=style.GREY)
    ax.bar_label(bars, scene.texts, padding=3, fontsize=10)
    ax.set_yticks(places, [name(text, 22) for text in scene.names], fontsize=11)
    ax.set_ylim(max(len(places), 4) - 0.5, -0.5)
    ax.margins(x=0.22)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.set_xlabel(scene.measure, fontsize=11)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)


def _over_categories(ax: Axes, column: Column, curve: Curve, answers: list[int]) -> None:
    order = np.argsort(-curve.means[:, answers[0]], kind="stable")
    for n, answer in enumerate(answers):
        aside = 0.08 * (n - (len(answers) - 1) / 2)  # so that equal answers do not hide each other
        ax.plot(
            np.arange(len(order)) + aside,
            curve.means[order, answer],
            style.marker(n),
            color=style.colour(n),
            markersize=7,
        )
    names = [name(value_text(column, value), 20) for value in curve.values[order]]
    if len(names) * (max(map(len, names)) + 1) <= 30:
        ax.set_xticks(range(len(names)), names)
    else:
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", fontsize=8.5)
    ax.set_xlim(-0.6, len(names) - 0.4)
    ax.grid(axis="x", color=_LIGHT, linestyle=":")


def _along_numbers(ax: Axes, curve: Curve, answers: list[int], cells: Floats) -> None:
    known = ~np.isnan(curve.values)
    values = curve.values[known]
    few = len(values) <= 8
    for n, answer in enumerate(answers):
        marker = style.marker(n) if few or len(answers) > 1 else ""
        means = curve.means[known, answer]
        ax.plot(values, means, color=style.colour(n), linewidth=2.2, marker=marker, markevery=1 if few else 6, ms=5)
    cells = cells[~np.isnan(cells)]
    long_tail = False
    if len(cells):
        deciles = np.quantile(cells, np.linspace(0.1, 0.9, 9), method="nearest")
        ax.plot(deciles, np.full(9, 0.02), "|", color=style.GREY, transform=ax.get_xaxis_transform())
        long_tail = not few and values[0] >= 0 and 0 < deciles[7] < 0.08 * values[-1]
    if long_tail:
        # A long tail would squeeze most rows against the left edge. This scale is linear near 0.
        linear_up_to = 10 ** np.floor(np.log10(max(deciles[4], deciles[7] / 10, values[-1] / 1e4)))
        ax.set_xscale("symlog", linthresh=linear_up_to, linscale=0.5)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.set_xlabel("log scale", fontsize=9, color=style.GREY)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=bool((values % 1 == 0).all())))
    if not known.all():
        _gap(ax, curve.means[-1, answers])


def _gap(ax: Axes, means: Floats) -> None:
    """The answers at a gap, in a band at the right."""
    scale = ax.xaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_xlim()))
    ticks = [tick for tick in ax.get_xticks() if ax.get_xlim()[0] <= tick <= ax.get_xlim()[1]]
    band, middle, end = scale.inverted().transform(high + (high - low) * np.array([0.06, 0.16, 0.26]))
    left = ax.get_xlim()[0]
    ax.axvspan(band, end, color="#f2f2f2", zorder=0)
    for n, mean in enumerate(means):
        ax.plot(middle, mean, style.marker(n), color=style.colour(n), markersize=7)
    ax.set_xticks(ticks)
    ax.set_xlim(left, end)
    ax.text(middle, -0.035, "missing", transform=ax.get_xaxis_transform(), ha="center", va="top", fontsize=8.5)

"""Real outputs: a curve, a surface, or each answer against its target."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from netspec.pictures import style
from netspec.pictures.canvas import set_frame
from netspec.pictures.scenes.parts import Fit, RegressionScene
from netspec.pictures.scenes.words import name


def draw(scene: RegressionScene) -> Figure:
    width, height = (6.5, 4.8) if len(scene.fits) == 1 else (4.6, 3.8)
    figure, axes = style.panels(len(scene.fits), width, height)
    for ax, fit in zip(axes, scene.fits, strict=True):
        if fit.values is None:
            _answers_against_targets(ax, fit)
        elif len(scene.frame.axes) == 1:
            curve(ax, scene, fit)
            if len(scene.points):
                ax.legend(frameon=False)
        else:
            _surface(ax, scene, fit)
    style.caption(figure, scene.notes)
    return figure


def _dots(count: int) -> dict[str, Any]:
    return {"s": 45 if count <= 50 else 12, "edgecolors": style.INK, "linewidths": 0.4, "zorder": 3}


def curve(ax: Axes, scene: RegressionScene, fit: Fit) -> None:
    assert fit.values is not None
    left, right = scene.frame.box[:, 0]
    ax.plot(np.linspace(left, right, len(fit.values)), fit.values, color=style.colour(0), linewidth=2, label="network")
    if len(scene.points):
        ax.scatter(scene.points[:, 0], fit.targets, color=style.colour(1), label="targets", **_dots(len(scene.points)))
    ax.set(xlim=(left, right), xlabel=name(scene.frame.names[0], 40), ylabel=name(fit.title))
    ax.spines[["top", "right"]].set_visible(False)


def _surface(ax: Axes, scene: RegressionScene, fit: Fit) -> None:
    assert fit.values is not None
    x, y = np.linspace(scene.frame.box[0], scene.frame.box[1], len(fit.values)).T
    filled: Any = ax.contourf(x, y, np.ma.masked_invalid(fit.values), 14, cmap="viridis")
    if len(scene.points):
        across, up = scene.points.T
        ax.scatter(across, up, c=fit.targets, cmap="viridis", norm=filled.norm, **_dots(len(scene.points)))
    set_frame(ax, scene)
    ax.figure.colorbar(filled, ax=ax, label=name(fit.title))


def _answers_against_targets(ax: Axes, fit: Fit) -> None:
    wanted = fit.targets
    title = name(fit.title)
    ax.scatter(wanted, fit.answers, color=style.colour(0), **_dots(len(wanted)))
    ax.axline((wanted[0], wanted[0]), slope=1, color=style.GREY, linestyle="--", linewidth=1, label="no error")
    ax.set(xlabel=f"{title}: the target", ylabel=f"{title}: the network's answer")
    ax.legend(frameon=False, loc="upper left")
    ax.spines[["top", "right"]].set_visible(False)

"""Real outputs: a curve, a surface, or each answer against its target."""

from __future__ import annotations

import numpy as np

from netspec.pictures.scenes.parts import Fit, RegressionScene
from netspec.pictures.scenes.view import View
from netspec.pictures.scenes.words import MOST_PANELS

_CURVE_POINTS = 600


def regression_scene(view: View, sliced: bool, fine: bool) -> RegressionScene:
    targets = view.circuit.targets
    against = len(view.held) > 2 and bool(view.rows) and not sliced
    if against:
        values = None
    elif len(view.axes) == 1:
        values = view.values(np.linspace(view.box[0], view.box[1], _CURVE_POINTS))
    else:
        x, y = np.meshgrid(*np.linspace(view.box[0], view.box[1], 161 if fine else 81).T)
        values = view.values(np.column_stack([x.ravel(), y.ravel()])).reshape(*x.shape, -1)
    wanted = view.rows.y if view.rows else np.zeros((0, len(targets)))
    answers = view.engine.values(view.rows.x) if view.rows else wanted
    fits = (
        Fit(target.name, None if values is None else values[..., n], wanted[:, n], answers[:, n])
        for n, target in enumerate(targets[:MOST_PANELS])
    )
    notes = view.sample_notes() if against else view.notes()
    return RegressionScene(view.frame, view.points, view.sample, tuple(fits), (*notes, *view.output_notes()))

"""`polygon(...)` and `hull(...)` in a condition."""

from __future__ import annotations

import numpy as np

from netspec.base.errors import counted, nearest
from netspec.model.conditions import Condition, Hull, Polygon
from netspec.model.domain import Column, Domain
from netspec.read.language.points import gathered
from netspec.read.language.scope import Scope
from netspec.read.language.syntax import Call, Word

SHAPES = ("polygon", "hull")


def shape(scope: Scope, call: Call) -> Condition | None:
    """None has been reported."""
    report = scope.document.report
    positions = scope.domain.positions
    name = call.name.text
    axes: list[int] = []
    for argument in call.arguments:
        text = argument.text if isinstance(argument, Word) else ""
        if text not in positions:
            report("expected the name of an input here", argument.span, nearest(text, positions))
        elif scope.domain.columns[positions[text]].categories:
            report(f"{text} is a category, and not a number", argument.span, f"a {name} needs inputs that are numbers")
        elif positions[text] in axes:
            report(f"{text} is named twice", argument.span, "name each input once")
        else:
            axes.append(positions[text])
    if len(axes) < len(call.arguments):
        return None
    example = f"write {name}(x, y) {{(0, 0), (4, 0), (0, 4)}}"
    if name == "polygon" and len(axes) != 2:
        report(f"a polygon needs 2 inputs, not {len(axes)}", call.name.span, f"{example}, or use hull")
    elif not (call.sets and all(members.points for members in call.sets)):
        report(f"this {name} lacks its points", call.span, example)
    elif name == "hull" and len(call.sets) > 1:
        report("a hull has no holes", call.sets[1].span, "take another hull away with: and not hull(...)")
    else:
        return _shape(scope, call, axes)
    return None


def _shape(scope: Scope, call: Call, axes: list[int]) -> Condition:
    domain = Domain.of_columns(Column(scope.domain.columns[axis].name) for axis in axes)
    rings = []
    for members in call.sets:
        points = gathered(scope.document, members.points, domain)[1]
        if np.isnan(points).any():
            scope.document.report("a corner cannot have a missing value", members.span, "give it a number")
        far = np.flatnonzero(((points < -1) | (points > 2)).any(axis=0))
        scope.report_accidental_bit((axes[n] for n in far), "this shape reaches far beyond its values", call.span)
        if call.name.text == "hull":
            return Hull(tuple(axes), points)
        corners = len(np.unique(points, axis=0))
        if len(points) == len(members.points) and corners < 3:
            message = f"this ring has {counted(corners, 'corner')}"
            scope.document.report(message, members.span, "give a polygon, and each hole, at least 3")
        while len(points) > 1 and (points[0] == points[-1]).all():
            points = points[:-1]
        rings.append(points)
    return Polygon((axes[0], axes[1]), tuple(rings))

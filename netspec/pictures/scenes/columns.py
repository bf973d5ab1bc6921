"""Which columns matter, and how the most important ones act."""

from __future__ import annotations

import numpy as np

from netspec.analysis.effects import Curve, Effects, Measure, effects
from netspec.base.errors import counted, listing
from netspec.model.circuit import Circuit
from netspec.model.spec import Rows
from netspec.pictures.scenes.parts import ImportanceScene
from netspec.pictures.scenes.words import name

_MOST_BARS = 15
_MOST_CURVES = 6
_MOST_LINES = 6  # classes or outputs
_MEASURES: dict[Measure, str] = {
    "accuracy": "accuracy lost when shuffled\n(percentage points)",
    "log loss": "growth of the log loss\nwhen shuffled",
    "error": "growth of the RMS error\nwhen shuffled",
    "relative error": "growth of the RMS error when\nshuffled (standard deviations)",
}


def importance_scene(circuit: Circuit, rows: Rows) -> ImportanceScene:
    found = effects(circuit, rows)
    shown = found.ranking[:_MOST_BARS]
    curves = [found.curve(each.position) for each in shown[:_MOST_CURVES]]
    answers = _answers_to_draw(found, curves) if curves else []
    if len(circuit.targets) > 1:  # outputs share an axis only on a common scale
        centres = np.nanmean(found.rows.y, axis=0)
        curves = [curve._replace(means=(curve.means - centres) / found.scales) for curve in curves]
    unit = 100 if found.measure == "accuracy" else 1
    names = circuit.classes or [target.name for target in circuit.targets]
    nothing = "The network reads no column, so it gives every row the same answer."
    return ImportanceScene(
        measure=_MEASURES[found.measure],
        names=tuple(circuit.domain.columns[each.position].name for each in shown),
        losses=tuple(unit * max(float(each.loss), 0.0) for each in shown),
        texts=tuple(found.loss_text(each).replace("-", "−") for each in shown),
        curves=tuple(curves),
        answers=tuple(answers),
        answer_names=tuple(str(names[answer]) for answer in answers),
        height=_height_title(found),
        own_scales=_dominant_class(found) is not None,
        notes=tuple(_notes(found, curves, answers)) if curves else (nothing,),
        effects=found,
    )


def _dominant_class(found: Effects) -> int | None:
    """Of three or more classes, one that is so common that its curve would flatten those of the others."""
    if len(found.circuit.classes) < 3:
        return None
    counts = np.bincount(found.rows.y)
    return int(counts.argmax()) if counts.max() > 0.75 * counts.sum() else None


def _answers_to_draw(found: Effects, curves: list[Curve]) -> list[int]:
    """The second of two classes, or else the classes or outputs that move most."""
    if len(found.circuit.classes) == 2:
        return [1]
    movement = np.sum([np.ptp(curve.means, axis=0) for curve in curves], axis=0) / found.scales
    dominant = _dominant_class(found)
    moving = [n for n in np.argsort(-movement, kind="stable").tolist() if n != dominant]
    return sorted(moving[:_MOST_LINES])


def _height_title(found: Effects) -> str:
    circuit = found.circuit
    if circuit.classes:
        return f"probability of {name(circuit.classes[1], 16)}" if len(circuit.classes) == 2 else "probability"
    return name(circuit.targets[0].name) if len(circuit.targets) == 1 else "deviations from the mean"


def _notes(found: Effects, curves: list[Curve], answers: list[int]) -> list[str]:
    columns = found.circuit.domain.columns
    notes = [
        f"Measured on {counted(len(found.sample), 'row')}.",
        "A curve is the mean answer when every row is given that value in that column.",
    ]
    if any(not columns[each.position].categories for each in found.ranking[:_MOST_CURVES]):
        notes.append("Grey ticks mark the deciles.")
    if any(curve.partial for curve in curves):
        notes.append("Of many categories, the commonest are drawn.")
    if (dominant := _dominant_class(found)) is not None:
        label = name(found.circuit.classes[dominant])
        notes.append(f"The commonest class, {label}, is not drawn, and each panel has its own scale.")
    if len(found.circuit.classes) != 2 and len(found.scales) > len(answers) + (dominant is not None):
        noun = "class" if found.circuit.classes else "output"
        notes.append(f"Of {counted(len(found.scales), noun)}, the {len(answers)} that move most are drawn.")
    if len(found.ranking) > _MOST_BARS:
        notes.append(f"Not drawn: {counted(len(found.ranking) - _MOST_BARS, 'less important column')}.")
    if found.unused:
        notes.append(f"Not used: {listing((name(columns[n].name) for n in found.unused), 6)}.")
    return notes

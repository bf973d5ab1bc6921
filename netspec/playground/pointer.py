"""What it means to point at the picture: trying an input, and adding, moving or deleting a point there."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from netspec.live.edits import Editor, snapped
from netspec.numeric.exact import point_text, rounded, written
from netspec.playground.showing import Json, Shown
from netspec.read.source import Syntax

_MOST_SIGNALS = 5_000


def probed(shown: Shown, inputs: Sequence[float], view: Json) -> Json:
    """The answer for a value of each input, and the units that fire."""
    own = shown.circuit(view)
    engine = shown.probe(view)
    circuit = engine.circuit
    x = np.array([inputs], float)
    if circuit.targets:
        answer = None
        values = zip(circuit.targets, rounded(engine.values(x)[0], 4), strict=True)
        text = ", ".join(f"{target.name} = {'none' if np.isnan(value) else written(value)}" for target, value in values)
    else:
        answer = int(engine.classify(x)[0])
        text = circuit.readout.class_text(answer)
    firing: list[int] = []
    if circuit.starts == own.starts and circuit.starts[-1] <= _MOST_SIGNALS and circuit.domain.allows(x)[0]:
        signals = np.concatenate(engine.reference.signals(x), axis=1)[0]
        fires = signals > 0
        fires[: len(inputs)] &= [item.type == "bit" for item in circuit.inputs]
        if circuit.rule == "largest" and answer is not None:  # of the output units, only the winner counts as firing
            rivals = circuit.taps[circuit.votes == answer]
            fires[circuit.taps] = False
            if len(rivals):
                fires[rivals[signals[rivals].argmax()]] = True
        firing = np.flatnonzero(fires).tolist()
    point = own.domain.decode(x)[0] if own.has_words and own.domain.decodable else x[0]
    return {"answer": answer, "text": text, "point": point_text(point), "firing": firing}


def edited(text: str, syntax: Syntax, shown: Shown, edit: Json) -> str:
    """`values` has a number for some inputs, and `spans` the picture's width along those that were pointed at.

    The only real output may be among them, where it is the picture's height.
    """
    spec = shown.spec
    editor = Editor(text, syntax, spec)
    if edit["do"] == "delete":
        return editor.deleted(edit["row"])
    columns = {column.name: column for column in spec.domain.columns}
    spans = edit.get("spans", {})
    values = {
        name: snapped(value, spans[name], columns.get(name)) if name in spans else value
        for name, value in edit["values"].items()
    }
    output = values.pop(spec.outputs[0].name, None) if spec.outputs else None
    numbers = {name: value for name, value in values.items() if name in columns and not columns[name].categories}
    for item in shown.network.inputs:
        if item.category and values.get(item.name, 0) >= 0.5 and item.column in columns:
            numbers[item.column] = columns[item.column].categories.index(item.category[1])
    if edit["do"] == "move":
        return editor.moved(edit["row"], numbers, output)
    return editor.added(numbers, edit["target"] if output is None else written(output))

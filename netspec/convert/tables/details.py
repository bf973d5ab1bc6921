"""What a table does not show, such as the types of its labels. It goes into the file as JSON, out of the reader's way.

The details only fill in. Wherever the table itself says something, that counts, so that an edit takes effect.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from netspec.base.errors import NetspecError, Place
from netspec.convert.description import describe, describe_part, to_json
from netspec.convert.tables.wording import NO_CLASS_TEXT, declaration, declared_input, shown
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain, Input

_PIECE = 1000  # characters: TeX limits a line, and a spreadsheet a cell
_USUAL = {"picture": None, "label_column": None, "label_dtype": "object", "temperature": 1.0}


def detail_pieces(circuit: Circuit) -> list[str]:
    """In ASCII, with nothing that could end a comment."""
    text = to_json(_details(circuit)).replace("<", r"\u003c").replace(">", r"\u003e")
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]


def read_details(pieces: Sequence[str], place: Place) -> dict[str, Any]:
    try:
        details = json.loads("".join(pieces) or "{}")
    except (ValueError, RecursionError):
        details = None
    if not isinstance(details, dict):
        raise NetspecError("the details of this table are damaged", place, "copy them from a new export")
    return details


def widths(circuit: Circuit) -> list[int]:
    """The columns of each layer. Its connections do not tell how far back any columns of zeros go."""
    return [layer.weights.shape[1] for layer in circuit.layers]


def _details(circuit: Circuit) -> dict[str, Any]:
    described = describe(circuit)
    found = {key: described[key] for key in ("classes", "outputs") if described[key]}
    found |= {key: described[key] for key, usual in _USUAL.items() if described[key] != usual}
    if circuit.domain != Domain.of_inputs(circuit.inputs) or not all(map(_reads_back, circuit.inputs)):
        found["columns"] = described["columns"]
        found["inputs"] = [describe_part(item) for item in circuit.inputs if not _reads_back(item)]
    if widths(circuit) != [len(circuit.inputs), *map(len, circuit.layers[:-1])]:
        found["widths"] = widths(circuit)
    names = [*circuit.signal_names, *(layer.kind for layer in circuit.layers)]
    if changed := {shown(name): name for name in names if shown(name) != name}:
        found["names"] = changed
    answers = [*map(shown, circuit.classes or [item.name for item in circuit.bitwise.targets]), "", NO_CLASS_TEXT]
    if len(set(answers)) < len(answers) or (np.diff(circuit.taps) <= 0).any():
        found["taps"] = [circuit.signal_names[tap] for tap in circuit.taps.tolist()]
        found["votes"] = circuit.votes
    return found


def _reads_back(item: Input) -> bool:
    return declared_input(item.name, shown(declaration(item))) == item

"""The states of a training."""

from __future__ import annotations

from dataclasses import replace

from netspec.model.circuit import Circuit
from netspec.model.report import Trace
from netspec.pictures.scenes.parts import Update


def updates(trace: Trace) -> tuple[Update, ...]:
    """The start, and then each update with the row that caused it."""
    later = enumerate(zip(trace.weights[1:], trace.causes, strict=True), 1)
    start = Update(0, trace.weights[0], None, 0, None)
    return start, *(Update(number, weights, cause.row, cause.epoch, cause.step) for number, (weights, cause) in later)


def after(circuit: Circuit, update: Update) -> Circuit:
    """A trained circuit of one layer, as it was after this update."""
    (layer,) = circuit.layers
    earlier = replace(layer, weights=update.weights[:, :-1].copy(), bias=update.weights[:, -1].copy(), digits=None)
    return replace(circuit, layers=(earlier,))

"""Which units a diagram shows, and the wires between them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netspec.model.circuit import Circuit
from netspec.model.layer import Layer
from netspec.numeric.exact import Ints


class _Limits(NamedTuple):
    inputs: int
    units: int  # in a layer
    layers: int


# A small network is drawn in full. In a large one, whatever is past the tighter limits becomes a box.
_SMALL_UNITS = 72
_SMALL_WEIGHTS = 600
_FEW_INPUTS = 8
_MOST_INPUT_WEIGHTS = 150
_MOST_PIXEL_WEIGHTS = 40
_SMALL = _Limits(inputs=40, units=_SMALL_UNITS, layers=24)
_LARGE = _Limits(inputs=16, units=16, layers=7)


@dataclass(frozen=True)
class Column:
    signals: range
    layers: range  # none for the inputs, and several for the middle of a deep network
    boxed: bool

    @property
    def items(self) -> range:
        """What is drawn. A box goes by its first signal."""
        return self.signals[:1] if self.boxed else self.signals


class Wire(NamedTuple):
    source: int
    target: int
    weight: float | None  # None for a bundle to or from a box
    start: int  # the source's column


def columns_of(circuit: Circuit) -> list[Column]:
    inputs = len(circuit.inputs)
    small = circuit.units <= _SMALL_UNITS
    # Many inputs that feed many units each, as a bitmap's do, would only make a blot.
    most_weights = _MOST_PIXEL_WEIGHTS if circuit.picture else _MOST_INPUT_WEIGHTS
    blot = inputs > _FEW_INPUTS and circuit.layers[0].connections > most_weights
    boxed = blot or inputs > (_SMALL if small else _LARGE).inputs
    small = small and circuit.connections - (circuit.layers[0].connections if boxed else 0) <= _SMALL_WEIGHTS
    most = _SMALL if small else _LARGE
    count = len(circuit.layers)
    groups = [range(n, n + 1) for n in range(count)]
    if count > most.layers:
        groups[3:-2] = [range(3, count - 2)]
    columns = [Column(range(inputs), range(0), boxed)]
    for group in groups:
        signals = range(circuit.starts[group.start], circuit.starts[group.stop])
        columns.append(Column(signals, group, len(signals) > most.units or len(group) > 1))
    return columns


def _read(layer: Layer) -> Ints:
    """The columns in which the layer has weights."""
    return np.flatnonzero(layer.weights.any(axis=0) if layer.dense else abs(layer.weights).sum(axis=0))


def wires_into(circuit: Circuit, columns: list[Column], column: Column) -> list[Wire]:
    if column.boxed:
        first = column.signals.start
        reaching = (n for n in column.layers if circuit.first_source(n) < first)
        sources = np.concatenate([_read(circuit.layers[n]) + circuit.first_source(n) for n in reaching])
        sources = sources[sources < first]
        targets = np.full(len(sources), first)
        weights = np.zeros(len(sources))
    else:
        units, read, weights = circuit.layers[column.layers.start].entries()
        sources = read + circuit.first_source(column.layers.start)
        targets = units + column.signals.start
    firsts = np.array([each.signals.start for each in columns])
    starts = np.searchsorted(firsts, sources, side="right") - 1
    from_box = np.array([each.boxed for each in columns])[starts]
    sources = np.where(from_box, firsts[starts], sources)
    bundled = from_box | column.boxed
    distinct = np.unique(targets.astype(np.int64) * circuit.starts[-1] + sources, return_index=True)[1]
    return [
        Wire(int(sources[n]), int(targets[n]), None if bundled[n] else float(weights[n]), int(starts[n]))
        for n in distinct.tolist()
    ]

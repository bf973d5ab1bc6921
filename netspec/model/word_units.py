"""Words spelt out in ordinary units, for pictures and distances, which need each word as a number."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from netspec.model import words
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.readout import Output


def without_words(circuit: Circuit) -> Circuit:
    """With an int column or a real output for each word. Units of its own split and join them."""
    if not circuit.has_words:
        return circuit
    builder = Builder(Domain.of_columns(replace(column, width=0) for column in circuit.domain.columns))
    signals = {item.name: n for n, item in enumerate(builder.domain.inputs)}
    for place in reversed(range(max(circuit.domain.widths))):
        # A bit is 1 where the word, less its higher bits, rounds to at least that bit's worth.
        columns = [column for column in circuit.domain.columns if column.width > place]
        wiring = [(unit, signals[column.name], 1.0) for unit, column in enumerate(columns)]
        for unit, column in enumerate(columns):
            wiring += [(unit, signals[f"{column.name}[{n}]"], -(2.0**n)) for n in range(place + 1, column.width)]
        units, sources, own = zip(*wiring, strict=True)
        added = builder.connect("gate", "step", units, sources, own, [0.5 - 2.0**place] * len(columns))
        signals |= {f"{column.name}[{place}]": n for column, n in zip(columns, added.tolist(), strict=True)}
    taps = builder.include(circuit, np.array([signals[item.name] for item in circuit.inputs]))[circuit.taps]
    readout = replace(circuit.readout, taps=taps)
    if any(readout.widths):
        worth = words.joining(readout.widths)
        bits, outputs = np.nonzero(worth)
        # A sign unit puts out -1 where its bit is 0.
        is_sign = np.repeat([layer.activation == "sign" for layer in circuit.layers], np.diff(circuit.starts))
        halved = np.where(is_sign[circuit.taps - circuit.starts[0]] & readout.bits, 0.5, 1.0)
        weights = worth[bits, outputs] * halved[bits]
        taps = builder.connect("linear", "identity", outputs, taps[bits], weights, (1 - halved) @ worth)
        targets = tuple(Output(target.name) for target in readout.targets)
        readout = replace(readout, targets=targets, taps=taps, votes=np.arange(len(taps)))
    return builder.finish(readout)

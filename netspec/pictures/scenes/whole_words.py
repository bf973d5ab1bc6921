"""A picture of a network with words has the words along its axes, or else some of their bits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from netspec.base.errors import NetspecError
from netspec.model import words
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.readout import Output
from netspec.model.spec import Spec

Held = Mapping[str, float | str]


def as_numbers(circuit: Circuit, spec: Spec | None) -> tuple[Circuit, Spec | None]:
    """With an int column for each word and real outputs, which units of its own split and join."""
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
    if spec is None or spec.rules or spec.rows is None:  # the rows of a formula would cover the picture
        return builder.finish(readout), None
    return builder.finish(readout), Spec(builder.domain, spec.classes, readout.targets, spec.rows)


def held_bits(domain: Domain, at: Held) -> Held:
    """The values at which columns are held, with each word as its bits."""
    found: dict[str, float | str] = {}
    for name, value in at.items():
        width = domain.widths[domain.positions[name]] if name in domain.positions else 0
        if not width:
            found[name] = value
            continue
        number = float(value) if str(value).replace(".", "", 1).isdecimal() else -1
        if not 0 <= number < 2**width or number % 1:
            raise NetspecError(f"{name} must be held at a whole number in 0..{2**width - 1}")
        found |= {bit: int(number) >> place & 1 for place, bit in enumerate(words.bit_names(name, width))}
    return found

"""Any circuit with a last layer of linear units, which are its outputs or its scores."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

import numpy as np

from netspec.model.builder import Builder, read_out
from netspec.model.circuit import Circuit
from netspec.model.formulas import Sum, added
from netspec.model.layer import RESTING
from netspec.model.readout import NO_CLASS, Output
from netspec.model.unfolding import CONSTANT, ONE, add_sums, unit_sums


def with_scores(circuit: Circuit) -> Circuit:
    """The same answers, by the rule "largest" or "values". A bit becomes the number 0 or 1."""
    if circuit.taps_last_layer and circuit.layers[-1].activation == "identity":
        return circuit
    totals, votes = _scores(circuit)
    builder = Builder(circuit.domain)
    for layer in circuit.layers:
        builder.add(layer)
    # Half of a sign unit's -1 or 1, plus a half, would be counted in halves. A bit must come out as 0 or 1.
    signed = [place for place in np.flatnonzero(circuit.readout.bits).tolist() if CONSTANT in totals[place]]
    if signed:
        copies = add_sums(builder, "gate", "step", [{int(circuit.taps[place]): 1} for place in signed])
        for place, copy in zip(signed, copies.tolist(), strict=True):
            totals[place] = {copy: 1}
    taps = add_sums(builder, "linear", "identity", totals)
    targets = tuple(Output(target.name) for target in circuit.targets)
    rule = "values" if targets else "largest"
    readout = replace(circuit.readout, rule=rule, targets=targets, taps=taps, votes=np.array(votes))  # type: ignore[arg-type]
    return read_out(builder.finish(readout), readout)


def _scores(circuit: Circuit) -> tuple[list[Sum], list[int]]:
    taps = circuit.taps.tolist()
    votes = circuit.votes.tolist()
    positions = (np.searchsorted(circuit.starts, taps, "right") - 1).tolist()
    sums = {position: unit_sums(circuit, position) for position in set(positions)}
    net_inputs = [sums[position][tap - circuit.starts[position]] for tap, position in zip(taps, positions, strict=True)]
    layers = [circuit.layers[position] for position in positions]
    if circuit.rule == "binary":  # of equal scores the first wins, which settles a sum of 0
        strict = layers[0].strict[taps[0] - circuit.starts[positions[0]]]
        return ([{}, net_inputs[0]], [0, 1]) if strict else ([net_inputs[0], {}], [1, 0])

    signals: list[Sum] = []
    for place, (tap, layer) in enumerate(zip(taps, layers, strict=True)):
        is_bit = circuit.readout.bits[place] if circuit.targets else circuit.rule != "largest"
        if is_bit and RESTING[layer.activation]:
            signals.append({tap: Fraction(1, 2), CONSTANT: Fraction(1, 2)})
        else:
            signals.append(net_inputs[place] if layer.activation == "identity" else {tap: 1})
    if circuit.rule in ("largest", "values"):
        return signals, votes

    # A unit that fires scores 2, and no class 1. Under "only", no class also scores 3 or more if several fire.
    scores = [*(added([(2, signal)]) for signal in signals), ONE]
    if circuit.rule == "only":
        scores.append(added([*((2, signal) for signal in signals), (-1, ONE)]))
    return scores, votes + [NO_CLASS] * (len(scores) - len(votes))

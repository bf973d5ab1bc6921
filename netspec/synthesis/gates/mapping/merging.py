"""Merging a gate into the gates that read it."""

from __future__ import annotations

from math import gcd

from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.splitting import fitted
from netspec.synthesis.gates.building.wiring import literals_of
from netspec.synthesis.gates.netlist import Gate, Netlist, any_of
from netspec.synthesis.gates.one_gate.small import all_rows, lightest, threshold_gate, truth_of, variables

_MOST_TABULATED = 6  # inputs of a merged gate that is looked for by its truth table


def _span(weights: dict[int, int]) -> tuple[int, int]:
    lowest = sum(weight for weight in weights.values() if weight < 0)
    return lowest, sum(weights.values()) - lowest


def absorbed(reader: Gate, signal: int, inner: Gate) -> Gate | None:
    """One gate for the reader with the inner gate in place of this signal, where a rule gives one."""
    others = dict(reader.weights)
    weight = others.pop(signal, 0)
    threshold = reader.threshold
    if weight < 0:
        weight, threshold, inner = -weight, threshold - weight, ~inner
    inner_lowest, inner_highest = _span(inner.weights)
    if not inner_lowest < inner.threshold <= inner_highest:
        return Gate(others, threshold - weight * (inner.threshold <= inner_lowest))
    if inner.total == 1:
        scale, common, doubt = 1, 1, None
    else:
        # If the signal matters at only one sum of the others, those are scaled to outweigh it at every other sum.
        common = gcd(*others.values()) or 1
        lowest, highest = _span(others)
        doubts = range(-(-max(lowest, threshold - weight) // common), min(highest, threshold - 1) // common + 1)
        if not doubts:
            return Gate(others, threshold)
        if doubts[0] != doubts[-1]:
            return _beside(Gate(others, threshold), weight, inner)
        doubt = doubts[0]
        above = inner.threshold - inner_lowest if doubt * common < highest else 1
        below = inner_highest - inner.threshold + 1 if doubt * common > lowest else 1
        scale = max(above, below)
    weights = {source: own // common * scale for source, own in others.items()}
    for source, own in inner.weights.items():
        weights[source] = weights.get(source, 0) + own * (weight if doubt is None else 1)
    threshold = threshold + weight * inner_lowest if doubt is None else scale * doubt + inner.threshold
    return Gate({source: own for source, own in weights.items() if own}, threshold)


def _beside(rest: Gate, weight: int, inner: Gate) -> Gate | None:
    """An OR that is enough for its reader joins it, as does an AND that its reader needs."""
    lowest, highest = _span(rest.weights)
    needed = highest < rest.threshold
    if not needed and lowest + weight < rest.threshold:
        return None
    terms, threshold = literals_of(~inner if needed else inner)
    if terms[-1][1] < threshold:
        return None
    literals = [each for each, _ in terms]
    return ~any_of(literals, ~Gate(rest.weights, rest.threshold - weight)) if needed else any_of(literals, rest)


def _joined(reader: Gate, signal: int, inner: Gate, bounds: Bounds) -> Gate | None:
    sources = sorted((reader.weights.keys() | inner.weights.keys()) - {signal})
    if bounds.fanin is not None and len(sources) > bounds.fanin:
        return None
    found = absorbed(reader, signal, inner)
    if found is None and len(sources) <= _MOST_TABULATED:
        values = dict(zip(sources, variables(len(sources)), strict=True))
        every = all_rows(len(sources))
        values[signal] = truth_of(inner, values, every)
        found = threshold_gate(truth_of(reader, values, every), len(sources), bounds.weight)
        found = found and found.renumbered(sources)
    return found if found and bounds.fits(found := lightest(found, bounds.weight)) else None


def merged(net: Netlist, bounds: Bounds, widest: int | None = None) -> Netlist:
    """Without each hidden gate that all its readers can take in. No path gets longer, nor a gate past `widest`."""
    narrow = bounds._replace(fanin=min(widest, bounds.fanin or widest)) if widest else bounds
    gates = dict(enumerate(net.gates, net.inputs))
    readers: dict[int, set[int]] = {signal: set() for signal in range(net.inputs + len(gates))}
    for signal, gate in gates.items():
        for source in gate.weights:
            readers[source].add(signal)
    allowance = Allowance(2 + 1e-4 * len(gates))  # a long chain makes ever wider gates
    for signal in sorted(gates.keys() - net.taps.values()):
        inner = gates[signal]
        changed = {}
        for reader in sorted(readers[signal]):
            allowance.charge(3e-6 * (len(inner.weights) + len(gates[reader].weights)))
            if allowance.seconds < 0 or (found := _joined(gates[reader], signal, inner, narrow)) is None:
                break
            changed[reader] = found
        else:
            for reader, gate in (changed | {signal: Gate({}, 1)}).items():
                for source in gates[reader].weights:
                    readers[source].discard(reader)
                for source in gate.weights:
                    readers[source].add(reader)
                gates[reader] = gate
    # Fitting drops copies of gates. That adds up their weights, so on rare occasions it is no gain.
    new = fitted(Netlist(net.inputs, list(gates.values()), net.taps), bounds)
    return new if len(new.gates) <= len(net.gates) and new.depth <= net.depth else net

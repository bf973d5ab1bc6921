"""Simulated annealing on the wiring of a small circuit, whose value is known on every row.

A visit to a gate finds the rows on which it matters, and then tries other gates that agree with it there. The
outputs therefore never change. A gate goes when nothing reads it any more, and the energy leads that way: it is
lowest where a few gates have many readers and the others have few.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from netspec.numeric.exact import Floats, Ints
from netspec.numeric.jit import Kernel, helper
from netspec.synthesis.gates.annealing.fitting_kernel import (
    DIVISORS,
    WORK,
    Gates,
    Scratch,
    below,
    chance,
    evaluate,
    fit,
    helpful_literal,
    is_monotone,
    learn_wrong_row,
    write_fitted,
)

# The energy is 1 for each gate, and these.
_SHARING = 1.5  # the most that further readers add to a gate's
_WIRE = 0.03

_ATTEMPTS = 12  # in one visit
_ROUNDS = 40  # of one attempt: each adds a literal or a row of the sample
_SWAPS = 1  # literals that an attempt may give up once it is at the fan-in
_MOST_DROPPED = 0.7  # the share of a gate's literals that an attempt may start without
_EXPANDING = 0.3  # the chance that an attempt starts with the literals of a gate that it must do without
_SHUNNED = 0.3  # the share of its appeal that a gate with one reader loses
_SPLITTING = 0.2  # the chance that a visit offers a new gate
_CREDIT = 0.3  # what such a gate is granted beside its own energy, to get out of a local minimum
_SLACK = 0.02  # gates are offered until the count is this share above the best


class Wiring(NamedTuple):
    """The signals are the sources, which are given, and then the gates. The last is the slot for a candidate."""

    leaves: int  # the sources whose values are given; the others are gates that must stay as they are
    sources: int
    max_fanin: int
    max_weight: int
    needed: Ints  # for each signal, the rows on which it must keep its value
    readers: Ints  # how many it has, in the window and outside it
    prices: Floats  # 1, or 0 for an input or output of the whole circuit, which stays whatever happens
    levels: Ints
    deadlines: Ints  # the highest level that readers outside the window allow
    latest: Ints  # the same, with the readers inside it
    order: Ints  # of the gates that are alive, each after those that it reads
    later: Ints  # scratch, for the gates that the visited one leads to
    best: Ints  # for each gate of the best wiring so far: its signal, size, threshold, literals and weights


@helper
def _energy(wiring: Wiring, signal: Any) -> Any:
    readers = wiring.readers[signal]
    return wiring.prices[signal] * (1 + _SHARING * (1 - 1 / math.sqrt(readers))) if readers else 0.0


@helper
def _connect(gates: Gates, wiring: Wiring, scratch: Scratch, gate: Any, change: Any) -> Any:
    """Add or take away a gate's wires, and those of the gates that only it keeps alive. Returns the energy gained."""
    energy = 0.0
    scratch.stack[0] = gate
    depth = 1
    while depth:
        depth -= 1
        gate = scratch.stack[depth]
        for at in range(gates.sizes[gate]):
            signal = gates.literals[gate, at] >> 1
            energy += change * _WIRE - _energy(wiring, signal)
            wiring.readers[signal] += change
            energy += _energy(wiring, signal)
            if signal >= wiring.sources and wiring.readers[signal] == (change > 0):
                scratch.stack[depth] = signal
                depth += 1
    return energy


@helper
def _copy_gate(gates: Gates, source: Any, into: Any) -> None:
    gates.sizes[into] = gates.sizes[source]
    gates.thresholds[into] = gates.thresholds[source]
    for at in range(gates.sizes[source]):
        gates.literals[into, at] = gates.literals[source, at]
        gates.weights[into, at] = gates.weights[source, at]


@helper
def _survey(gates: Gates, wiring: Wiring, scratch: Scratch, alive: Any, gate: Any) -> Any:
    """Find where the gate matters, by flipping it, and what it may read. Returns how many gates it leads to."""
    values, shifts = gates.values, gates.shifts
    trial = len(shifts)
    count = 0
    for word in range(values.shape[1]):
        scratch.care[word] = 0
        values[trial + gate, word] = ~values[gate, word]
    for n in range(alive):
        other = wiring.order[n]
        level = 0
        follows = other == gate
        for at in range(gates.sizes[other]):
            signal = gates.literals[other, at] >> 1
            level = max(level, wiring.levels[signal])
            follows |= shifts[signal] != 0
        wiring.levels[other] = level + 1
        if follows:
            if other != gate:
                evaluate(gates, scratch, other, trial + other)
            shifts[other] = trial
            wiring.later[count] = other
            wiring.latest[other] = wiring.deadlines[other]
            count += 1
            for word in range(values.shape[1]):
                scratch.care[word] |= wiring.needed[other, word] & (values[other, word] ^ values[trial + other, word])
    for n in range(count - 1, 0, -1):
        other = wiring.later[n]
        for at in range(gates.sizes[other]):
            signal = gates.literals[other, at] >> 1
            wiring.latest[signal] = min(wiring.latest[signal], wiring.latest[other] - 1)
    divisors = 0
    for n in range(wiring.sources + alive):
        signal = n if n < wiring.sources else wiring.order[n - wiring.sources]
        if not shifts[signal] and wiring.levels[signal] < wiring.latest[gate]:
            scratch.divisors[divisors] = signal
            scratch.appeal[signal] = 1 - _SHUNNED * wiring.prices[signal] / max(1, wiring.readers[signal])
            divisors += 1
    scratch.state[DIVISORS] = divisors
    scratch.state[WORK] += 100 + 15 * alive
    return count


@helper
def _split_off(gates: Gates, wiring: Wiring, scratch: Scratch, gate: Any) -> Any:
    """Offer a new gate as a divisor: this one with some of its literals fixed. Returns its signal, or -1."""
    state = scratch.state
    new = wiring.sources
    while wiring.readers[new]:
        new += 1
    if new == len(gates.shifts) - 1 or wiring.levels[gate] >= wiring.latest[gate]:
        return -1
    size = 0
    gates.thresholds[new] = gates.thresholds[gate]
    fixed = below(state, gates.sizes[gate])
    for at in range(gates.sizes[gate]):
        if at == fixed or not below(state, 4):
            gates.thresholds[new] -= gates.weights[gate, at] * below(state, 2)
        else:
            gates.literals[new, size] = gates.literals[gate, at]
            gates.weights[new, size] = gates.weights[gate, at]
            size += 1
    gates.sizes[new] = size
    if size < 2:
        return -1
    evaluate(gates, scratch, new, new)
    scratch.divisors[state[DIVISORS]] = new
    scratch.appeal[new] = 1
    state[DIVISORS] += 1
    return new


@helper
def _start(gates: Gates, wiring: Wiring, scratch: Scratch, gate: Any, new: Any) -> tuple[Any, Any]:
    """Choose the literals that an attempt starts from. Returns their number, and a signal that it must do without."""
    state, chosen = scratch.state, scratch.chosen
    size = gates.sizes[gate]
    barred = gates.literals[gate, below(state, size)] if size else -2
    rival = gates.literals[gate, below(state, size)] if size else -2
    if size and scratch.appeal[rival >> 1] < scratch.appeal[barred >> 1]:
        barred = rival
    kept = 1 - chance(state) ** 2 * _MOST_DROPPED
    count = 0
    if new >= 0 and not wiring.readers[new]:
        chosen[0] = 2 * new
        count = 1
    for at in range(size):
        if gates.literals[gate, at] != barred and chance(state) < kept:
            chosen[count] = gates.literals[gate, at]
            count += 1
    if barred >> 1 >= wiring.sources and chance(state) < _EXPANDING:  # read what the barred gate reads
        for at in range(gates.sizes[barred >> 1]):
            literal = gates.literals[barred >> 1, at] ^ (barred & 1)
            is_new = True
            for n in range(count):
                is_new &= chosen[n] >> 1 != literal >> 1
            chosen[count] = literal
            count += is_new
    return count, barred >> 1


@helper
def _attempt(gates: Gates, wiring: Wiring, scratch: Scratch, gate: Any, new: Any) -> bool:
    """Look for another gate that agrees with this one wherever it matters, and leave it in the last slot."""
    slot = len(gates.shifts) - 1
    count, barred = _start(gates, wiring, scratch, gate, new)
    swaps = _SWAPS
    afresh = True
    for _ in range(_ROUNDS):
        threshold = fit(scratch, count, wiring.max_weight, afresh) if is_monotone(scratch, count) else 0
        afresh = True
        if threshold:
            write_fitted(gates, scratch, count, threshold, slot)
            if gates.sizes[slot] <= wiring.max_fanin:
                evaluate(gates, scratch, slot, slot)
                if not learn_wrong_row(gates, scratch, gate, slot, False):
                    return True
                afresh = False
                continue
        elif count < wiring.max_fanin:
            scratch.chosen[count] = helpful_literal(scratch, count, barred)
            if scratch.chosen[count] < 0:
                return False
            count += 1
            continue
        if count <= wiring.max_fanin:
            swaps -= 1
            if swaps < 0:
                return False
        count -= 1
        scratch.chosen[below(scratch.state, count + 1)] = scratch.chosen[count]
    return False


@helper
def _adopt(gates: Gates, wiring: Wiring, gate: Any, later: Any) -> None:
    """Give the gate the candidate's place. On the rows where the two differ, later gates take their trial values."""
    values = gates.values
    trial = len(gates.shifts)
    slot = trial - 1
    _copy_gate(gates, slot, gate)
    for word in range(values.shape[1]):
        values[slot, word] ^= values[gate, word]
    for n in range(later):
        other = wiring.later[n]
        for word in range(values.shape[1]):
            change = (values[other, word] ^ values[trial + other, word]) & values[slot, word]
            values[other, word] ^= change
            values[trial + other, word] ^= change


@helper
def _visit(gates: Gates, wiring: Wiring, scratch: Scratch, alive: Any, heat: float, may_grow: bool) -> Any:
    """Returns how many gates are alive afterwards."""
    state, values = scratch.state, gates.values
    slot = len(gates.shifts) - 1
    gate = wiring.order[below(state, alive)]
    later = _survey(gates, wiring, scratch, alive, gate)
    new = _split_off(gates, wiring, scratch, gate) if may_grow and chance(state) < _SPLITTING else -1
    constant = -1
    for fires in range(2):  # the sample starts with a row that each constant gets wrong
        for word in range(values.shape[1]):
            values[slot, word] = -fires
        if not learn_wrong_row(gates, scratch, gate, slot, True):
            constant = fires
            gates.sizes[slot] = 0
            gates.thresholds[slot] = 1 - fires
            break
    for _ in range(1 if constant >= 0 else _ATTEMPTS):
        if constant >= 0 or _attempt(gates, wiring, scratch, gate, new):
            unused = new >= 0 and not wiring.readers[new]
            energy = _connect(gates, wiring, scratch, slot, 1) + _connect(gates, wiring, scratch, gate, -1)
            if unused and wiring.readers[new]:
                energy -= 1 + _CREDIT  # the new gate is on trial
            if energy < -heat * math.log(chance(state) + 1e-12):
                _adopt(gates, wiring, gate, later)
                scratch.state[WORK] += later * values.shape[1] // 2
            else:
                _connect(gates, wiring, scratch, gate, 1)
                _connect(gates, wiring, scratch, slot, -1)

    count = 0
    for n in range(alive):
        other = wiring.order[n]
        if wiring.readers[other] and not gates.shifts[other]:
            wiring.order[count] = other
            count += 1
    if new >= 0 and wiring.readers[new]:
        wiring.order[count] = new
        count += 1
    for n in range(later):
        gates.shifts[wiring.later[n]] = 0
        wiring.order[count + n] = wiring.later[n]
    return count + later


@Kernel
def anneal(gates: Gates, wiring: Wiring, scratch: Scratch, alive: int, work: int, heat: float) -> int:
    """Returns how many gates the best wiring has. Of equals, the last counts, so that a circuit keeps drifting."""
    for gate in range(wiring.leaves, wiring.sources + alive):
        evaluate(gates, scratch, gate, gate)
    width = gates.literals.shape[1]
    fewest = 1 << 30
    best_alive = 0
    while True:
        cost = alive
        for signal in range(wiring.sources):
            cost += wiring.readers[signal] > 0 and wiring.prices[signal] > 0
        if cost <= fewest:
            fewest = cost
            best_alive = alive
            for n in range(alive):
                gate = wiring.order[n]
                wiring.best[n, 0] = gate
                wiring.best[n, 1] = gates.sizes[gate]
                wiring.best[n, 2] = gates.thresholds[gate]
                for at in range(gates.sizes[gate]):
                    wiring.best[n, 3 + at] = gates.literals[gate, at]
                    wiring.best[n, 3 + width + at] = gates.weights[gate, at]
        if scratch.state[WORK] >= work or not alive:
            return best_alive
        alive = _visit(gates, wiring, scratch, alive, heat, cost < fewest + 1 + _SLACK * alive)

"""Whether an output is a threshold function: its gate of least total weight, or a witness that it has none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from math import lcm
from typing import NamedTuple

import numpy as np

from netspec.base.errors import NetspecError
from netspec.base.lazy import has_library
from netspec.numeric.exact import Bools, Floats, Ints
from netspec.solve.hinge import Fit
from netspec.solve.inequalities import Allowance, Inequalities, OutOfTime, Share
from netspec.solve.integer import TOLERANCE, lightest_weights
from netspec.synthesis.gates.netlist import Gate
from netspec.synthesis.gates.one_gate.fitting import Goal
from netspec.synthesis.gates.one_gate.small import lightest
from netspec.synthesis.gates.tables import Table

_MOST_TRIED = 30_000  # weight vectors of one total that are quicker to try than scipy is to load
_MOST_SOLVED = 64  # inputs of an integer program


class Witness(NamedTuple):
    """Rows that are on and as many that are off, each with a multiple, whose sums are equal."""

    on: dict[int, int]
    off: dict[int, int]


# The total weight of an output's one gate and whether that is proved least, or why it takes more gates.
Verdict = tuple[int, bool] | Witness


def decide(table: Table, output: int, allowance: Allowance) -> tuple[Gate, bool] | Witness:
    """The gate comes with whether it is proved least. Only that proof draws on the allowance."""
    x = table.x
    goal = Goal(table.on[output], table.off[output])
    unlimited = Allowance()
    # With don't-cares, the lightest gate may read an input that it could do without.
    complete = table.is_complete(output)
    signals = table.supports[output] if complete else list(range(len(x)))
    found = goal.solve(x, signals, unlimited)
    if isinstance(found, Fit) and (witness := _two_sums(x, goal, goal.rows[np.argsort(-found.shortfalls)])):
        return witness
    while isinstance(found, Fit):
        solution = Inequalities(x[:, goal.rows].T.astype(float), goal.on[goal.rows].astype(np.int64), unlimited).solve()
        if solution.units is None:
            return _witness(goal.rows, solution.shares)
        every = range(len(x))
        if (gate := goal.rounded(goal.signed(x, every), solution.units[1].astype(float), every, unlimited)) is None:
            advice = "split the function into outputs that read one another"
            raise NetspecError("an output is one gate only with weights of more than 11 digits", help=advice)
        found = gate if goal.met_by(gate, x, unlimited) else found
    found = lightest(found)
    if found.total <= (len(signals) if complete else 1):
        return found, True
    with suppress(OutOfTime):
        return _least(x, signals, goal, found, allowance)
    return found, False


def _witness(rows: Ints, shares: Sequence[Share]) -> Witness:
    """From a contradiction among these rows. The rival of a row that is on is class 0."""
    scale = lcm(*(part.share.denominator for part in shares))
    witness = Witness({}, {})
    for row, rival, share in shares:
        side = witness.on if rival == 0 else witness.off
        side[int(rows[row])] = int(share * scale)
    return witness


def _two_sums(x: Bools, goal: Goal, rows: Ints) -> Witness | None:
    """Two rows that are on and two that are off, with equal sums, among the first of these rows."""
    keys = np.random.default_rng(0).integers(1 << 61, size=len(x), dtype=np.uint64)

    def pair_hashes(side: Ints) -> Ints:
        hashes = keys @ x[:, side]  # linear, so the hash of a sum is the sum of the hashes
        return np.asarray(np.add.outer(hashes, hashes).ravel())

    for most in (16, 200):
        on = rows[goal.on[rows]][:most]
        off = rows[goal.off[rows]][:most]
        _, on_places, off_places = np.intersect1d(pair_hashes(on), pair_hashes(off), return_indices=True)
        if len(on_places):
            on_pair = on[list(divmod(on_places[0], len(on)))]
            off_pair = off[list(divmod(off_places[0], len(off)))]
            if np.array_equal(x[:, on_pair].sum(axis=1), x[:, off_pair].sum(axis=1)):
                return Witness(dict(Counter(on_pair.tolist())), dict(Counter(off_pair.tolist())))
    return None


@cache
def _vectors(length: int, total: int) -> Floats:
    """All whole vectors whose sizes add up to the total."""
    if length == 0:
        return np.zeros((int(total == 0), 0))
    rests = ((first, _vectors(length - 1, total - abs(first))) for first in range(total, -total - 1, -1))
    return np.vstack([np.column_stack([np.full(len(rest), first), rest]) for first, rest in rests])


def gate_of(signals: Sequence[int], weights: Floats, threshold: float) -> Gate:
    return Gate({signal: int(w) for signal, w in zip(signals, weights, strict=True) if w}, int(threshold))


def _least(x: Bools, signals: Sequence[int], goal: Goal, known: Gate, allowance: Allowance) -> tuple[Gate, bool]:
    """The lightest gate found, and whether it is proved least. Small totals are simply tried in turn."""
    total = 1
    while total < known.total and len(signals) <= 8 and len(tried := _vectors(len(signals), total)) <= _MOST_TRIED:
        sums = x[:, goal.rows][list(signals)].T @ tried.T
        on = goal.on[goal.rows]
        lowest_on = sums[on].min(axis=0)
        fits = np.flatnonzero(lowest_on > sums[~on].max(axis=0))
        if not len(fits):
            total += 1
        elif goal.met_by(found := gate_of(signals, tried[fits[0]], lowest_on[fits[0]]), x, Allowance()):
            return found, True
    if total >= known.total or len(signals) > _MOST_SOLVED or not has_library("scipy"):
        return known, total >= known.total
    for whole in (False, True):  # the relaxation gathers the rows that matter, and is often whole as it stands
        while True:
            solved = lightest_weights(goal.signed(x, signals), known.total + 1, whole, allowance)
            if solved is None:
                return known, False
            if solved.total > known.total - 1 + TOLERANCE:
                return known, solved.optimal
            if solved.weights is None:
                break
            found = gate_of(signals, solved.weights[:-1], -solved.weights[-1])
            if goal.met_by(found, x, Allowance()):
                return found, solved.optimal
    return known, False

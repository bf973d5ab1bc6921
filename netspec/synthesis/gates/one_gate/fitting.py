"""Fitting one gate to a function of given signals. A fit in floats is rounded, and then checked on every row."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from netspec.numeric.exact import Bools, Floats, Ints
from netspec.solve.hinge import Fit, fit
from netspec.solve.inequalities import Allowance, OutOfTime
from netspec.synthesis.gates.netlist import NEVER, Columns, Gate
from netspec.synthesis.gates.tables import sample

# The largest weights to try in rounding: every whole number up to 32, and then four to each doubling.
_SCALES = np.concatenate([np.arange(1, 33), np.rint(32 * 2 ** (np.arange(1, 128) / 4))])


class Goal:
    """Rows on which a gate must fire, and rows on which it must not. Fits see only the `rows` met so far."""

    def __init__(self, on: Bools, off: Bools, first_rows: int = 128) -> None:
        self.on = on
        self.off = off
        self.rows: Ints = np.concatenate([sample(np.flatnonzero(side), first_rows) for side in (on, off)])

    @property
    def signs(self) -> Floats:
        return np.where(self.on[self.rows], 1.0, -1.0)

    def signed(self, columns: Columns, signals: Sequence[int]) -> Floats:
        """For each of `rows`, these signals and a 1, negated if the gate must not fire."""
        values = np.array([*(columns[signal][self.rows] for signal in signals), np.ones(len(self.rows), bool)])
        return np.asarray(np.ascontiguousarray(values.T) * self.signs[:, None])

    def met_by(self, gate: Gate, columns: Columns, allowance: Allowance) -> bool:
        """Whether the gate is right on every row. If not, some of the rows that it gets wrong join `rows`."""
        allowance.spend(2e-5 + (len(gate.weights) + 4) * (2e-6 + 2.5e-10 * len(self.on)))
        fires = gate.fires(columns)
        if len(wrong := np.flatnonzero(fires & self.off | ~fires & self.on)):
            self.rows = np.union1d(self.rows, sample(wrong, 32 + len(self.rows) // 8))
        return not len(wrong)

    def solve(self, columns: Columns, signals: Sequence[int], allowance: Allowance) -> Gate | Fit:
        """A gate that is right on every row, or else the nearest miss."""
        if not (self.on.any() and self.off.any()):
            return ~NEVER if self.on.any() else NEVER
        start = np.zeros(len(signals) + 1)
        while True:
            allowance.spend(5e-5 + len(signals) * (1e-6 + 8e-9 * len(self.rows)))
            signed = self.signed(columns, signals)
            found = fit(signed, start, allowance)
            gate = self.rounded(signed, found.weights, signals, allowance) if found.separates else None
            if gate is None:
                return found
            if self.met_by(gate, columns, allowance):
                return gate
            start = found.weights

    def rounded(self, signed: Floats, weights: Floats, signals: Sequence[int], allowance: Allowance) -> Gate | None:
        """The smallest multiple of the weights that still separates when rounded."""
        on = signed[:, -1] > 0
        unit = weights[:-1] / np.abs(weights[:-1]).max()
        for scales in np.split(_SCALES, [12, 48]):
            allowance.spend(6e-5 + len(scales) * len(signed) * (5e-9 + 1e-10 * len(signals)))
            wholes = np.rint(scales[:, None] * unit)
            sums = signed[:, :-1] @ wholes.T
            lowest_on = sums[on].min(axis=0)
            highest_off = -sums[~on].min(axis=0)
            if len(separating := np.flatnonzero(lowest_on > highest_off)):
                first = separating[0]
                kept = {signal: int(w) for signal, w in zip(signals, wholes[first], strict=True) if w}
                return Gate(kept, int(lowest_on[first] + highest_off[first] + 1) // 2)
        return None

    def lightened(self, gate: Gate, columns: Columns, allowance: Allowance) -> Gate:
        """A gate of no more weight, from as few of this one's signals as the allowance lets it find."""
        signals = list(gate.weights)
        with suppress(OutOfTime):
            for signal in sorted(signals, key=lambda s: (abs(gate.weights[s]), -s)):
                if signal in gate.weights and len(gate.weights) > 1:
                    found = self.solve(columns, [s for s in gate.weights if s != signal], allowance)
                    if isinstance(found, Gate) and found.total <= gate.total:
                        gate = found
        return gate

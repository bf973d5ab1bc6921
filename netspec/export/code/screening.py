"""A quick first pass over the rows of a check, which leaves only the close calls to the interpreter.

It computes with the plan's own numbers, so a plan that was lowered wrongly does not pass. It saves time by bounding
the rounding errors once for many rows, where the interpreter bounds them for each row and unit.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from netspec.export.code.interpreter import agree, features_of, safe_margins
from netspec.export.code.plan import Numbers, Plan, Step
from netspec.export.code.screening_kernels import settled_by_lead, settled_by_walking
from netspec.model.layer import RESTING
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Bools, Floats, Ints

_FEATURES_AT_ONCE = 1 << 16  # their rows share one set of error bounds
_SIGNALS_AT_ONCE = 1 << 18  # so that they stay in the processor's cache
_LEAST_ROWS = 64


def unsettled(plan: Plan, rows: Floats, expected: Numbers, tolerance: Floats) -> Ints:
    """The rows that need a closer look. Every other row gets its expected answer, in any order of summation."""
    settled = settled_by_walking(plan, rows, expected)
    if settled is not None:
        return np.flatnonzero(~settled)
    settled = settled_by_lead(plan, rows, expected)
    if settled is None:
        return _by_products(plan, rows, expected, tolerance)
    left = np.flatnonzero(~settled)
    return left[_by_products(plan, rows[left], expected[left], tolerance)]


def _by_products(plan: Plan, rows: Floats, expected: Numbers, tolerance: Floats) -> Ints:
    settled = np.zeros(len(rows), bool)
    if not plan.tree:  # code with a tree never runs the later steps, so they prove nothing about it
        screen = _Screen(plan, tolerance)
        count = max(_LEAST_ROWS, _FEATURES_AT_ONCE // max(plan.starts[0], rows.shape[1]))
        for start in range(0, len(rows), count):
            part = slice(start, start + count)
            settled[part] = screen.settled(rows[part], expected[part])
    return np.flatnonzero(~settled)


class _Screen:
    """Runs every step as a matrix product. Its arrays have a column for each row, which suits numpy's loops."""

    def __init__(self, plan: Plan, tolerance: Floats) -> None:
        self._plan = plan
        self._tolerance = tolerance
        self._weights = [step.weights.astype(plan.dtype) for step in plan.steps]
        self._biases = [step.bias.astype(plan.dtype)[:, None] for step in plan.steps]
        self._taps: Ints | slice = plan.readout.taps
        if plan.readout.rule == "largest":
            self._sort_scores_by_class()
        # The signals start with a row of ones, so that the first product adds its own bias.
        self._adds_bias = plan.steps[0].dense and plan.steps[0].first == 0
        if self._adds_bias:
            self._weights[0] = np.hstack([self._biases[0], self._weights[0]])
        self._block = max(_LEAST_ROWS, _SIGNALS_AT_ONCE // plan.starts[-1])

    def _sort_scores_by_class(self) -> None:
        plan = self._plan
        order = np.argsort(plan.readout.votes, kind="stable")
        self._classes, firsts = np.unique(plan.readout.votes[order], return_index=True)
        self._edges = [*firsts.tolist(), len(order)]
        self._taps = plan.readout.taps[order]
        if plan.taps_last_step and not plan.steps[-1].threshold:  # sorting the units saves copying their signals
            self._weights[-1] = self._weights[-1][order]
            self._biases[-1] = self._biases[-1][order]
            self._taps = slice(*plan.starts[-2:])

    def settled(self, rows: Floats, expected: Numbers) -> Bools:
        plan = self._plan
        features, allowed = features_of(plan, np.asfortranarray(rows))
        unit_margins, least_lead = safe_margins(plan, np.abs(features).max(axis=0))
        clear = np.ones(len(rows), bool)
        outputs = []
        for start in range(0, len(rows), self._block):
            part = slice(start, start + self._block)
            tapped = self._signals(features[part], unit_margins, clear[part])[self._taps]
            outputs.append(self._best_of_each_class(tapped) if plan.readout.rule == "largest" else tapped)
        right = self._right(np.hstack(outputs), expected, least_lead)
        refused = np.isnan(expected).all(axis=1) if plan.readout.targets else expected == NO_CLASS
        return np.where(allowed, clear & right, refused)

    def _signals(self, features: Numbers, unit_margins: list[Floats], clear: Bools) -> Numbers:
        """Also unsets `clear` for the rows on which rounding could switch a threshold unit."""
        plan = self._plan
        with_ones = np.empty((1 + plan.starts[-1], len(features)), plan.dtype)
        with_ones[0] = 1
        signals = with_ones[1:]
        signals[: plan.starts[0]] = features.T
        for position, (step, weights, margins) in enumerate(zip(plan.steps, self._weights, unit_margins, strict=True)):
            sums = signals[plan.starts[position] : plan.starts[position + 1]]
            if position == 0 and self._adds_bias:
                np.matmul(weights, with_ones[: weights.shape[1]], out=sums)
            else:
                np.add(weights @ signals[step.sources], self._biases[position], out=sums)
            if step.threshold and margins.any():
                clear &= (np.abs(sums) > np.where(margins == 0, -1, margins)[:, None]).all(axis=0)
            _activate(step, sums)
        return signals

    def _best_of_each_class(self, scores: Numbers) -> Numbers:
        if len(scores) == len(self._classes):
            return scores.copy()  # a view would keep all the signals alive
        return np.array([scores[first:last].max(axis=0) for first, last in pairwise(self._edges)])

    def _right(self, outputs: Numbers, expected: Numbers, least_lead: float) -> Bools:
        readout = self._plan.readout
        if readout.rule != "largest":
            answers = readout.answers(outputs.T.astype(np.float64) if readout.targets else outputs.T)
            return agree(answers, expected, self._tolerance)
        is_expected = self._classes[:, None] == expected
        own = np.where(is_expected, outputs, -np.inf).max(axis=0).astype(np.float64)
        rival = np.where(is_expected, -np.inf, outputs).max(axis=0)
        return np.asarray(own - rival > least_lead)


def _activate(step: Step, sums: Numbers) -> None:
    """In place, and with no tie allowance: a sum that is within its allowance is not clear anyway."""
    if step.threshold:
        fires = sums >= 0
        fires[step.strict] = sums[step.strict] > 0
        resting = int(RESTING[step.activation] * step.fired)
        sums[:] = fires
        sums *= step.fired - resting
        sums += resting
    elif step.activation == "qrelu":
        np.clip(sums // 2**step.shift, 0, step.top, out=sums)
    elif step.activation == "relu":
        np.maximum(sums, 0, out=sums)
    elif step.activation == "tanh":
        np.tanh(sums, out=sums)

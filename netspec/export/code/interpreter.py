"""Runs a plan in numpy, as the exported code would, and bounds the rounding errors of doing so."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netspec.export.code.plan import Numbers, Plan, Step, product
from netspec.export.code.trees import walked
from netspec.model.layer import RESTING, Matrix
from netspec.model.quantiser import quantised
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Bools, Floats, error_rate

# (signals, weights, bias) -> sums. Compilers and runtimes add a unit's terms in different orders.
Summation = Callable[[Numbers, Matrix, Numbers], Numbers]

# In units of the float type's epsilon. glibc documents 2 for its tanh, and fast approximations have a few more.
_TANH_ERROR = 8
SIGNALS_AT_ONCE = 1 << 20


def sum_by_library(signals: Numbers, weights: Matrix, bias: Numbers) -> Numbers:
    return np.asarray(product(signals, weights) + bias)


def sum_in_order(signals: Numbers, weights: Matrix, bias: Numbers) -> Numbers:
    """From the bias, one term at a time, as the C code does."""
    sums = np.tile(bias, (len(signals), 1))
    if isinstance(weights, np.ndarray):
        for column, values in zip(weights.T, signals.T, strict=True):
            sums += values[:, None] * column
        return sums
    counts = np.diff(weights.indptr)
    units = np.arange(len(bias))
    for term in range(counts.max()):
        units = units[counts[units] > term]
        at = weights.indptr[units] + term
        sums[:, units] += signals[:, weights.indices[at]] * weights.data[at]
    return sums


def sum_widely(signals: Numbers, weights: Matrix, bias: Numbers) -> Numbers:
    """With one rounding at the end, which fused multiply-adds come close to."""
    wider = np.longdouble if isinstance(weights, np.ndarray) else np.float64
    return sum_by_library(signals.astype(wider), weights, bias).astype(bias.dtype)


class Run(NamedTuple):
    answers: Numbers  # a class position for each row, or a column for each output
    signals: Numbers
    sums: list[Numbers]  # for each step


class Margins(NamedTuple):
    """How far from a tie a decision must be, for rounding not to change it. Each has a row for each row asked about."""

    units: list[Floats]  # for each step, the distance of each unit's sum from 0
    scores: Floats  # the winner's lead over every other class
    outputs: Floats  # the error of each output unit's signal, if no threshold unit has changed


def features_of(plan: Plan, rows: Floats) -> tuple[Numbers, Bools]:
    """The features, and which rows are within the limits."""
    limits = plan.limits
    encoding = plan.encoding
    # The quantiser takes a float32.
    x = rows if plan.precision == "int" else rows.astype(np.float32 if plan.integer else plan.dtype, copy=False)
    missing = np.isnan(x)
    present = (x >= limits.low) & (x <= limits.high)
    if limits.whole.any():
        present &= ~limits.whole | (x == np.rint(x))
    allowed = np.ones(len(x), bool)
    if not present.all():
        allowed &= (present | (missing & limits.gaps)).all(axis=1)
        x = np.where(present, x, encoding.fills)
    x = x.astype(np.float64 if plan.integer else plan.dtype, copy=False)
    parts = [
        x[:, encoding.numbers] - encoding.centres.astype(plan.dtype),
        quantised(x[:, encoding.levels].astype(np.float64), *encoding.quantisers),
        missing[:, encoding.gaps] * encoding.one,
        (x[:, encoding.matches] == encoding.codes) * encoding.one,
        encoding.table[encoding.offsets + x[:, encoding.lookups].astype(np.int64)],
    ]
    return np.hstack([part.astype(plan.dtype, copy=False) for part in parts]), allowed


def agree(answers: Numbers, expected: Numbers, tolerance: Floats) -> Bools:
    """For each row, whether it has the expected class, or all of its outputs are within the tolerance."""
    if answers.ndim == 1:
        return np.asarray(answers == expected)
    return np.asarray(np.isclose(answers, expected, rtol=0, atol=tolerance, equal_nan=True).all(axis=1))


class Interpreter:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._weights = [step.weights.astype(plan.dtype) for step in plan.steps]

    def run(self, rows: Floats, summation: Summation = sum_by_library) -> Run:
        plan = self.plan
        features, allowed = features_of(plan, rows)
        signals = np.empty((len(rows), plan.starts[-1]), plan.dtype)
        signals[:, : plan.starts[0]] = features
        every_sum = []
        for step, weights, start in zip(plan.steps, self._weights, plan.starts, strict=False):
            add_up = sum_by_library if step.always_exact else summation  # exact sums are the same in any order
            sums = add_up(signals[:, step.sources], weights, step.bias.astype(plan.dtype))
            signals[:, start : start + len(step)] = self._activated(step, sums, signals)
            every_sum.append(sums)
        answers = self._answers(signals)
        if plan.fixed:
            answers = answers * plan.fixed.scales + plan.fixed.offsets
        if plan.readout.targets:
            return Run(np.where(allowed[:, None], answers, np.nan), signals, every_sum)
        return Run(np.where(allowed, answers, NO_CLASS), signals, every_sum)

    def answers(self, rows: Floats) -> Numbers:
        """For any number of rows."""
        batches = 1 + len(rows) * self.plan.starts[-1] // SIGNALS_AT_ONCE
        with np.errstate(all="ignore"):
            return np.concatenate([self.run(part).answers for part in np.array_split(rows, batches)])

    def _answers(self, signals: Numbers) -> Numbers:
        plan = self.plan
        readout = plan.readout
        if plan.tree:
            totals = walked(plan.tree, signals[:, plan.starts[0] : plan.starts[1]] > 0)
            if plan.tree.constants is None:
                return totals
            return totals[:, None] if readout.targets else readout.votes[(totals > 0).astype(int)]
        tapped = signals[:, readout.taps]
        if plan.score_ties:
            lowest_winner = tapped.max(axis=1, keepdims=True) - self._allowance(plan.score_ties, signals)
            tapped = np.minimum(tapped, lowest_winner)
        return readout.answers(tapped.astype(np.float64) if readout.targets else tapped)

    def _activated(self, step: Step, sums: Numbers, signals: Numbers) -> Numbers:
        if step.threshold:
            allowance = self._allowance(step, signals)
            fires = sums >= -allowance
            if step.strict.any():
                fires = np.where(step.strict, sums > allowance, fires)
            return np.where(fires, np.int16(step.fired), np.int16(RESTING[step.activation] * step.fired))
        if step.activation == "qrelu":
            return np.asarray(np.clip(sums // 2**step.shift, 0, step.top))
        if step.activation == "relu":
            return np.asarray(np.maximum(sums, 0))
        return np.tanh(sums) if step.activation == "tanh" else sums

    def _allowance(self, step: Step, signals: Numbers) -> Numbers:
        dtype = self.plan.dtype
        if step.allowance is None:
            return np.zeros(1, dtype)
        sources = np.abs(signals[:, step.sources])
        sizes = sum_by_library(sources, step.magnitudes.astype(dtype), np.abs(step.bias).astype(dtype))
        allowance = sizes * dtype(step.allowance.rate) + step.allowance.floors.astype(dtype)
        return _unless_exact(step, sizes, allowance)

    def margins(self, run: Run) -> Margins:
        return margins(self.plan, np.abs(run.signals[:, : self.plan.starts[0]]))

    def certain(self, run: Run) -> Bools:
        """The rows whose every decision is too clear for rounding to change, in any order of summation."""
        plan = self.plan
        certain = np.ones(len(run.answers), bool)
        if plan.integer:
            return certain
        needed = self.margins(run)
        for step, sums, margin in zip(plan.steps, run.sums, needed.units, strict=True):
            if step.threshold and margin.any():
                certain &= ((np.abs(sums) > margin) | (margin == 0)).all(axis=1)
        if plan.readout.rule == "largest":
            scores = run.signals[:, plan.readout.taps].astype(np.float64)
            votes = plan.readout.votes
            is_rival = votes != votes[scores.argmax(axis=1), None]
            lead = scores.max(axis=1) - np.where(is_rival, scores, -np.inf).max(axis=1)
            certain &= (lead > needed.scores) | (needed.scores == 0)
        return certain


def margins(plan: Plan, feature_sizes: Numbers) -> Margins:
    """For rows whose features are no larger than these. It is a running error analysis, step by step."""
    count = len(feature_sizes)
    if plan.integer:
        units = [np.zeros((count, len(step))) for step in plan.steps]
        return Margins(units, np.zeros(count), np.zeros((count, len(plan.readout.taps))))
    info = np.finfo(plan.dtype)
    sizes = np.ones((count, plan.starts[-1]))  # threshold and tanh units keep the size 1
    sizes[:, : plan.starts[0]] = feature_sizes
    errors = np.zeros_like(sizes)
    units = []
    for step, start in zip(plan.steps, plan.starts, strict=False):
        if step.threshold and step.always_exact:
            units.append(np.broadcast_to(step.input_errors, (count, len(step))))
            continue
        size = _sizes(step, sizes)
        # A weight or a product below the smallest normal float may be flushed to 0, and lose all of itself.
        largest_source = sizes[:, step.sources].max(axis=1, keepdims=True)
        underflow = float(info.tiny) * ((step.fan_in + 1) * (1 + largest_source) + step.magnitudes.sum(axis=1))
        rounding = _unless_exact(step, size, error_rate(step.fan_in, plan.dtype) * size + underflow)
        error = rounding + step.input_errors
        if errors[:, step.sources].any():
            error += product(errors[:, step.sources], step.magnitudes)
        units.append(error + _allowance_bound(step, size))
        own = slice(start, start + len(step))
        if step.activation == "tanh":
            # Its slope is at most 1. netspec's own tanh reads a rounded sum too, so that error counts twice.
            errors[:, own] = 2 * error + _TANH_ERROR * float(info.eps)
        elif not step.threshold:
            errors[:, own] = error
            sizes[:, own] = size + error
    outputs = errors[:, plan.readout.taps]
    scores = 2 * outputs.max(axis=1)  # the winner and its rival can each be off
    if plan.score_ties:
        scores += _allowance_bound(plan.score_ties, _sizes(plan.score_ties, sizes))[:, 0]
    return Margins(units, scores, outputs)


def safe_margins(plan: Plan, feature_sizes: Numbers) -> tuple[list[Floats], float]:
    """For each step, how far from 0 each unit's computed sum must be for every order of summation to agree with it;
    and the same for the winner's lead. Two orders can err in opposite directions, so these are twice the `margins`.
    """
    needed = margins(plan, feature_sizes[None])
    units = [
        np.where(np.isinf(step.exact_below) & step.threshold, 0, 2 * margin[0])
        for step, margin in zip(plan.steps, needed.units, strict=True)
    ]
    return units, 2 * float(needed.scores[0])


def _unless_exact(step: Step, sizes: Numbers, errors: Numbers) -> Numbers:
    return np.where(sizes < step.exact_below, 0, errors) if step.exact_below.any() else errors


def _sizes(step: Step, signal_sizes: Floats) -> Floats:
    return sum_by_library(signal_sizes[:, step.sources], step.magnitudes, np.abs(step.bias))


def _allowance_bound(step: Step, sizes: Floats) -> Floats:
    if step.allowance is None:
        return np.zeros_like(sizes)
    allowance = step.allowance.rate * sizes + step.allowance.floors
    return _unless_exact(step, sizes, 1.01 * allowance)  # 1% covers the allowance's own rounding

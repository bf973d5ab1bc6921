"""A plan as calls of kernels on one table of bytes, with the narrowest types that are proved to hold every number."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from netspec.base.errors import NetspecError
from netspec.export.code.firmware.kernels import Kernel, Kind, axis, leaf_mark
from netspec.export.code.firmware.lowering import signal_range, sum_range
from netspec.export.code.firmware.prices import price
from netspec.export.code.firmware.tables import LONGEST_SKIP, Test, TreeWriter, gather_bytes, layer_bytes, packed
from netspec.export.code.firmware.terms import PACKED_SHIFT, TERMS, Terms
from netspec.export.code.plan import Plan, Step
from netspec.model.layer import QRELU_TOP
from netspec.numeric.exact import Floats, Ints

_MOST_COMBINATIONS = 256  # of the layers' kernels, that are all tried


class Call(NamedTuple):
    kernel: Kernel
    table: bytes
    source: int | None  # where its signals start in `s`, or None if it reads `q`
    start: int = 0  # where they start in `q`, in that case
    target: int = 0  # where its results go in `s`
    units: int = 0
    terms: int = 0
    shift: int = 0
    trees: tuple[list[Test], ...] = ()
    walk: Kernel | None = None  # that a `total` calls

    @property
    def kernels(self) -> list[Kernel]:
        return [self.walk, self.kernel] if self.walk else [self.kernel]


@dataclass(frozen=True)
class Layout:
    """`q` holds a number for each column, and `s` the signals. Sizes are in bytes."""

    plan: Plan
    input_size: int
    signal_size: int
    signals: int
    calls: tuple[Call, ...]

    @property
    def kernels(self) -> list[Kernel]:
        return list(dict.fromkeys(kernel for call in self.calls for kernel in call.kernels))

    @property
    def table(self) -> bytes:
        return b"".join(call.table for call in self.calls)


def refused_code(input_size: int) -> int:
    """In q[0], for a row outside the domain. The next number is for a gap."""
    return -(1 << 8 * input_size - 1)


def lay_out(plan: Plan) -> Layout:
    input_size = input_size_of(plan)
    ranges = _ranges(plan)
    stored = ranges[:, : plan.starts[-2]]
    for size in (1, 2, 4):
        if size >= input_size and _fits(stored, size):
            layouts = [_attempt(plan, ranges, input_size, size, direct) for direct in (True, False)]
            if found := [layout for layout in layouts if layout]:
                return min(found, key=lambda layout: _flash(layout.calls))
    raise NetspecError("this network is too large for the precision int8", help="use int or float32")


def _flash(calls: tuple[Call, ...]) -> int:
    """The header is the same for every target, so the one with the least flash decides."""
    kernels = {kernel for call in calls for kernel in call.kernels}
    return sum(len(call.table) for call in calls) + sum(price(kernel, "avr").flash for kernel in kernels)


def _fits(values: Floats | Ints, size: int) -> bool:
    return bool(values.min(initial=0) >= -(2 ** (8 * size - 1)) and values.max(initial=0) < 2 ** (8 * size - 1))


def input_size_of(plan: Plan) -> int:
    size = 1
    for column in plan.domain.columns:
        low, high = (column.quantiser.low, column.quantiser.high) if column.quantiser else column.bounds
        if high >= 2**15:
            raise NetspecError(f"{column.name} has too many categories for int8", help="use int or float32")
        if low <= refused_code(1) + column.gaps or high > 127:
            size = 2
    return size


def _ranges(plan: Plan) -> Floats:
    """Two rows, with the lowest and the highest value of each signal."""
    steps, lowest, highest, offsets = plan.encoding.quantisers
    bits = np.outer([0, plan.encoding.one], np.ones(len(plan.encoding) - len(steps)))
    ranges = np.hstack([np.array([lowest, highest]) / steps - offsets, bits])
    for step in plan.steps:
        ranges = np.hstack([ranges, signal_range(step, ranges)])
    return ranges


def _attempt(plan: Plan, ranges: Floats, input_size: int, size: int, direct: bool) -> Layout | None:
    """With `direct`, units read `q` itself. Otherwise a first call gathers the features into `s`."""
    encoding = plan.encoding
    features = len(encoding)
    if direct and (size != input_size or len(encoding.levels) < features or plan.limits.gaps[encoding.levels].any()):
        return None
    if not direct and max(features, len(plan.domain.columns)) >= 256 ** min(size, 2):
        return None
    skipped = features if direct else 0  # the signals that are not in `s`
    choices = [] if direct else [[_gather(plan, input_size, size)]]
    for position, step in enumerate(plan.steps):
        sums = sum_range(step, ranges)
        used = step.first + np.flatnonzero(step.weights.any(axis=0))
        used = used if len(used) else np.array([step.first])
        reads_q = direct and used[0] < features
        if reads_q and used[-1] >= features:
            return None
        places = encoding.levels[used] if reads_q else used - skipped
        first = 0 if plan.tree else int(places.min())
        weights = np.zeros((len(step), places.max() + 1 - first))
        weights[:, places - first] = step.weights[:, used - step.first]
        calls = _tree_calls if plan.tree else _layer_calls
        where = {"source": None if reads_q else first, "start": first, "target": plan.starts[position] - skipped}
        choices.append([call._replace(**where) for call in calls(plan, replace(step, weights=weights), sums, size)])  # type: ignore[arg-type]
        if not choices[-1]:
            return None
    return Layout(plan, input_size, size, plan.starts[-2] - skipped, _smallest(choices))


def _smallest(choices: list[list[Call]]) -> tuple[Call, ...]:
    """Layers that share a kernel pay for it once."""
    if prod(map(len, choices)) <= _MOST_COMBINATIONS:
        return min(product(*choices), key=_flash)
    chosen: tuple[Call, ...] = ()
    for calls in choices:
        chosen = min(((*chosen, call) for call in calls), key=_flash)
    return chosen


def _gather(plan: Plan, input_size: int, size: int) -> Call:
    encoding = plan.encoding
    gap = refused_code(input_size) + 1
    fills = []
    for position in encoding.levels.tolist():
        column = plan.domain.columns[position]
        assert column.quantiser
        # Without gaps, the code for one is a level like any other.
        fills.append((position, int(column.quantiser.levels([column.fill])[0]) if column.gaps else gap))
    codes = [(position, gap) for position in encoding.gaps.tolist()]
    codes += zip(encoding.matches.tolist(), map(int, encoding.codes), strict=True)
    table = gather_bytes(axis(size), encoding.one, fills, codes)
    return Call(Kernel("gather", axis(size)), table, None, units=len(encoding))


def _fitting_terms(step: Step, sums: Floats, size: int) -> Iterator[Terms]:
    for terms in TERMS:
        scale = 2**PACKED_SHIFT if terms.form == "packed" else 1
        if terms.signal != size or not _fits(step.weights * scale, terms.weight):
            continue
        # A sum of 3 bytes has 4 on other processors, so it must not wrap around for any `q` at all.
        largest = np.abs(step.weights).sum(axis=1) * 128 + np.abs(step.bias) if terms.total == 3 else np.abs(sums)
        if _fits(largest * scale, terms.total):
            yield terms


def _layer_calls(plan: Plan, step: Step, sums: Floats, size: int) -> Iterator[Call]:
    kind: Kind = "threshold" if step.threshold else "ramp"
    if step.activation == "identity":
        kind = "outputs" if plan.readout.targets else "winner"
    index = min(size, 2)
    if max(step.weights.shape) >= 256**index or (kind == "winner" and not _fits(plan.readout.votes, index)):
        return
    if (
        kind == "ramp"
        and size == 1
        and step.top != QRELU_TOP
        and sums.max() >= (min(step.top, QRELU_TOP) + 1) << step.shift
    ):
        return
    if kind == "ramp" and step.top >= 2 ** (8 * size - 1):
        step = replace(step, top=2 ** (8 * size - 1) - 1)  # which no signal passes, since they all fit
    for terms in _fitting_terms(step, sums, size):
        shift = step.shift + (PACKED_SHIFT if terms.form == "packed" else 0)
        if kind != "ramp" or shift < 16 * size:
            kernel = Kernel(kind, terms)
            count = np.count_nonzero(step.weights) if terms.form == "sparse" else step.weights.size
            table = layer_bytes(kernel, step, plan.readout.votes)
            yield Call(kernel, table, None, units=len(step), terms=int(count), shift=shift)


def _tree_calls(plan: Plan, planes: Step, sums: Floats, size: int) -> Iterator[Call]:
    tree = plan.tree
    assert tree is not None
    mark = leaf_mark(axis(size))
    if planes.weights.shape[1] >= mark or len(plan.readout.classes) >= mark or len(tree.roots) >= 2**16:
        return
    on_axes = (np.abs(planes.weights).sum(axis=1) <= 1).all()
    constant_size = 1 if tree.constants is None or _fits(tree.constants, 1) else 2
    fitting = {terms[:3]: terms for terms in reversed(list(_fitting_terms(planes, sums, size)))}  # the narrowest sums
    for terms in [axis(size)] if on_axes else fitting.values():
        writer = TreeWriter(terms, planes, tree, constant_size)
        written = list(map(writer.write, tree.roots))
        if size == 1 and any(each.longest_skip > LONGEST_SKIP or len(each.table) >= 2**16 for each in written):
            continue
        walk = Kernel("walk", terms)
        tests = tuple(each.tests for each in written)
        if tree.constants is None:
            yield Call(walk, written[0].table, None, trees=tests)
            continue
        parts = [packed(len(written), 2), packed(tree.start, 4)]
        parts += [packed(len(each.table), 2 * terms.counter) + each.table for each in written]
        total = Kernel("total", axis(size)._replace(weight=constant_size))
        yield Call(total, b"".join(parts), None, units=len(written), trees=tests, walk=walk)

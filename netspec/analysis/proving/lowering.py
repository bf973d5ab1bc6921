"""The nodes of formulas as sums: exactly, and as the arrays of floats that the kernels read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from math import gcd

import numpy as np

from netspec.analysis.proving.kernels import AND, LARGEST, LINEAR, OR, PLANE, RELU, TANH, Graph
from netspec.analysis.proving.pieces import Row
from netspec.model.formulas import Gate, Largest, Plane, Value
from netspec.numeric.exact import error_rate

_KINDS = {"identity": LINEAR, "relu": RELU, "tanh": TANH}


def exact_row(node: Plane | Gate | Value | Largest, numbers: Mapping[int, int], whole: Sequence[bool]) -> Row:
    """`numbers` has the program's number for each node of the formulas, and `whole` says which are whole numbers."""
    if isinstance(node, Gate):
        signs = [1 if term >= 0 else -1 for term in node.terms]
        needed = len(signs) if node.kind == "and" else 1
        sources = [numbers[max(term, ~term)] for term in node.terms]
        return Row(AND if node.kind == "and" else OR, sources, [*signs, signs.count(-1) - needed], whole=True)
    sources = [numbers[term] for term in node.terms]
    if isinstance(node, Largest):
        return Row(LARGEST, sources, [1] * len(sources) + [0])
    if isinstance(node, Value):
        return Row(_KINDS[node.activation], sources, node.numbers, node.divisor)
    if not all(whole[source] for source in sources):
        return Row(PLANE, sources, node.numbers, strict=node.strict)
    *weights, constant = node.numbers
    common = gcd(*weights)
    return Row(PLANE, sources, [*(w // common for w in weights), (constant - node.strict) // common], whole=True)


def float_graph(rows: Sequence[Row], whole: Sequence[bool]) -> Graph:
    """The same rows in floats, with a bound on the error of each sum."""
    weights: list[float] = []
    bias: list[float] = []
    gap = []
    lost_rows = []
    for row in rows:
        *numbers, constant = row.numbers
        divisor = row.divisor
        if row.kind == PLANE:  # only the sign of its sum counts
            divisor = max(*map(abs, numbers), abs(constant) >> 900)
        if max(map(abs, row.numbers)) >> 1000 > divisor:
            numbers, constant = [0] * len(numbers), 0  # too large for floats
            lost_rows.append(len(bias))
        weights += [number / divisor for number in numbers]
        # A sum of whole numbers is tested halfway between -1 and 0, so that rounding cannot matter.
        bias.append((2 * constant + row.whole) / (2 * divisor))
        gap.append(row.whole / (2 * divisor) * (1 - 1e-12))
    counts = np.array([len(row.sources) for row in rows], np.int64)
    source = np.fromiter(chain.from_iterable(row.sources for row in rows), np.int64, len(weights))
    reader = np.repeat(np.arange(len(rows)), counts)
    weight = np.array(weights, np.float64)
    rate = error_rate(0) + counts * (error_rate(1) - error_rate(0))
    # A number that is out of the range of floats has no bound on its error.
    lost = np.abs(weight) < 1e-290
    rate[reader[lost]] = rate[lost_rows] = np.inf
    weight[lost] = 1.0
    return Graph(
        kind=np.array([row.kind for row in rows], np.int64),
        start=np.append(0, counts.cumsum()),
        source=source,
        weight=weight,
        bias=np.array(bias, np.float64),
        gap=np.array(gap, np.float64),
        whole=np.array(whole, bool),
        rate=rate,
        reader_start=np.append(0, np.bincount(source, minlength=len(rows)).cumsum()),
        reader=reader[np.argsort(source, kind="stable")],
    )

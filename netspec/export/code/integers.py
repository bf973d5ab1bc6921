"""Lowering a circuit to integers, with weights as narrow as the given rows allow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netspec.base.errors import NetspecError
from netspec.export.code.around import points_around
from netspec.export.code.encoding import assemble
from netspec.export.code.narrowing import Narrower
from netspec.export.code.plan import Limits, Numbers, Plan, Step
from netspec.export.code.whole_weights import whole_scores, whole_thresholds
from netspec.model.circuit import Circuit
from netspec.model.layer import Layer, Matrix
from netspec.numeric.exact import SHORT, Floats, Wholes, written
from netspec.runtime.reference import Reference

PACKED_FROM = 200  # weights; with fewer, unpacking them takes more code than it saves
_INT32 = 2**31 - 1
_WIDTHS = (8, 16, 24, 32)
_PACKED_WIDTHS = (4, 5, 6, 7)


class Candidate(NamedTuple):
    plan: Plan
    weight_bits: int
    exact: bool  # whether it is the network's own function, or has rounded weights


def integer_limits(circuit: Circuit, rows: Floats) -> Limits:
    """Bounds on every column, which rule out overflow. The rows are in the domain, and must be whole."""
    domain = circuit.domain
    advice = "use int8, which takes fractions; or scale the inputs to whole numbers (millimetres for metres)"
    unfit = ((rows % 1 > 0) | (np.abs(rows) > _INT32)).any(axis=1)
    if unfit.any():
        point = domain.point_text(rows[unfit.argmax()])
        raise NetspecError(f"int needs whole 32-bit inputs, and {point} is not", help=advice)
    if not len(rows):
        raise NetspecError("no point to check is within the inputs' ranges", help="give --check DATA")
    fills = [column for column in domain.columns if column.gaps and not column.categories]
    for column in fills:
        if column.fill % 1 or abs(column.fill) > _INT32:
            fill = written(column.fill)
            problem = f"int needs whole 32-bit inputs, and a missing value in {column.name} counts as {fill}"
            raise NetspecError(problem, help=advice)

    # Columns with no declared range share one, which saves two tables. It reaches well beyond all the data.
    is_number = np.array([column.type != "category" for column in domain.columns])
    unranged = np.array([column.type in ("real", "int") and not column.range for column in domain.columns])
    values = np.append(rows[:, is_number], [column.fill for column in fills])
    values = values[~np.isnan(values)]
    shared = _range_around(values if len(values) else np.zeros(1))
    limits = _limits(circuit, unranged, shared)
    if len(far := _far_crossings(circuit, limits, unranged)):
        limits = _limits(circuit, unranged, _range_around(np.append(values, far)))
    return limits


def _range_around(values: Floats) -> tuple[float, float]:
    room = 4 * max(np.ptp(values), np.abs(values).max(), 32)
    return values.min() - room, values.max() + room


def _limits(circuit: Circuit, unranged: Numbers, shared: tuple[float, float]) -> Limits:
    domain = circuit.domain
    low = np.maximum(np.ceil(np.where(unranged, shared[0], domain.bounds[0])), -_INT32)
    high = np.minimum(np.floor(np.where(unranged, shared[1], domain.bounds[1])), _INT32)
    return Limits(low + 0.0, high + 0.0, np.ones(len(low), bool), domain.gaps)


def _input_ranges(circuit: Circuit, limits: Limits) -> tuple[Floats, Floats]:
    is_number = np.array([item.is_number for item in circuit.inputs])
    sources = circuit.domain.sources
    return np.where(is_number, limits.low[sources], 0), np.where(is_number, limits.high[sources], 1)


def _far_crossings(circuit: Circuit, limits: Limits, unranged: Numbers) -> Floats:
    """For each constructed plane that the limits leave out, such as `n > 5000000`, how far out it lies."""
    layer = circuit.layers[0]
    if layer.kind != "hyperplane":
        return np.zeros(0)
    low, high = _input_ranges(circuit, limits)
    is_free = unranged[circuit.domain.sources] & np.array([item.is_number for item in circuit.inputs])
    at_middle = np.abs(layer.weights @ ((low + high) / 2) + layer.bias)
    reach = abs(layer.weights) @ ((high - low) / 2)
    slopes = abs(layer.weights) @ is_free.astype(float)
    missed = (at_middle >= reach) & (slopes > 0)
    return np.asarray(np.minimum(at_middle[missed] / slopes[missed], _INT32))


def integer_plans(circuit: Circuit, limits: Limits, rows: Floats, answers: Numbers) -> Iterator[Candidate]:
    """The forms to try, narrowest first. Those whose sums could overflow 64 bits are left out."""
    exact = _exact(circuit)
    gains = _gains(circuit)
    for found in _rounded_forms(circuit, exact, rows, answers, gains):
        if (plan := _plan(found, limits)) and gains.max() > 1:
            yield Candidate(replace(plan, gains=gains), weight_bits([found.layers[0].weights / gains]), exact=False)
        elif plan:
            yield Candidate(plan, _weight_bits(found), exact=False)
    if exact and (plan := _plan(exact, limits)):
        yield Candidate(plan, _weight_bits(exact), exact=True)


def _gains(circuit: Circuit) -> Floats:
    """A column that seldom varies has large weights. Multiplying the column instead lets all weights be narrow."""
    layer = circuit.layers[0]
    if circuit.lone_winner_layer and circuit.domain.plain and layer.weights.size >= PACKED_FROM:
        spans = np.ptp(layer.weights, axis=0)
        usual = np.quantile(spans, 0.75)
        if spans.max() > 4 * usual > 0:
            return np.asarray(np.clip(np.ceil(spans / usual), 1, 127))
    return np.ones(len(circuit.inputs))


def _rounded_forms(
    circuit: Circuit, exact: Circuit | None, rows: Floats, answers: Numbers, gains: Floats
) -> Iterator[Circuit]:
    """Those that are narrower than the exact form. A constructed plane is never rounded, and nor is a real output."""
    has_planes = any(layer.kind == "hyperplane" for layer in circuit.layers)
    has_real_outputs = any(target.type == "real" for target in circuit.targets)
    exact_bits = _weight_bits(exact) if exact else np.inf
    if has_planes or has_real_outputs or exact_bits <= 8:
        return
    if not circuit.lone_winner_layer:
        sample = circuit.domain.encode(rows[:: 1 + len(rows) // 256])
        for bits in _WIDTHS:
            if bits < exact_bits and (found := _scaled(circuit, bits, sample)):
                yield found
        return
    scores = circuit.layers[0]
    inputs = circuit.domain.encode(rows) * gains
    others = circuit.domain.encode(points_around(circuit.domain, rows, seed=1)) * gains
    narrower = Narrower(inputs, answers.astype(np.int64), scores.weights / gains, scores.bias, circuit.votes, others)
    for bits in _PACKED_WIDTHS + _WIDTHS if scores.weights.size >= PACKED_FROM else _WIDTHS:
        if bits < exact_bits and (layer := _layer(scores, narrower.in_bits(bits) * np.append(gains, 1))):
            yield replace(circuit, layers=(layer,))


def _plan(circuit: Circuit, limits: Limits) -> Plan | None:
    """For a circuit with whole weights."""
    widest = _widest_sum(circuit, limits)
    if widest >= 2**63:
        return None
    steps = []
    for position, layer in enumerate(circuit.layers):
        first = circuit.first_source(position)
        exact_below = np.full(len(layer), np.inf)
        input_errors = np.zeros(len(layer))
        steps.append(Step(layer.activation, layer.weights, layer.bias, layer.strict, first, exact_below, input_errors))
    dtype = np.float64 if widest < 2**53 else np.int64  # both are exact here, and numpy multiplies floats faster
    return assemble(circuit, steps, limits, "int", dtype)


def _widest_sum(circuit: Circuit, limits: Limits) -> int:
    """A bound on every product and partial sum: the total of |weight| * the largest |signal|, plus |bias|."""
    sizes = np.ones(circuit.starts[-1])
    sizes[: len(circuit.inputs)] = np.abs(_input_ranges(circuit, limits)).max(axis=0)
    widest = 0.0
    for position, layer in enumerate(circuit.layers):
        start = circuit.starts[position]
        sources = np.maximum(sizes[circuit.first_source(position) : start], 1)
        sums = abs(layer.weights) @ sources + np.abs(layer.bias)
        if not layer.threshold:
            sizes[start : start + len(layer)] = sums
        widest = max(widest, sums.max())
    if circuit.targets and sizes[circuit.taps].max() > _INT32:  # too wide for the caller's array
        return 2**63
    return int(min(widest * (1 + 1e-9), 2**63))  # the factor covers the rounding of these float sums


def weight_bits(matrices: Iterable[Matrix]) -> int:
    """In two's complement."""
    largest = max(max(weights.max(), -1 - weights.min(), 0) for weights in matrices)
    return int(largest).bit_length() + 1


def _weight_bits(circuit: Circuit) -> int:
    return weight_bits(layer.weights for layer in circuit.layers)


def _layer(like: Layer, table: Wholes | Floats) -> Layer | None:
    """A layer with these whole weights and biases, or None if floats cannot hold them."""
    if np.abs(table).max() >= SHORT:
        return None
    floats = table.astype(np.float64)
    return Layer(like.kind, like.activation, floats[:, :-1].copy(), floats[:, -1].copy(), names=like.names)


def _exact(circuit: Circuit) -> Circuit | None:
    """The very same function on whole inputs, if whole weights of a usable size give it."""
    layers = []
    for layer in circuit.layers:
        if layer.threshold:
            whole = _exact_thresholds(layer)
        elif circuit.lone_winner_layer:
            whole = _layer(layer, whole_scores(layer))
        else:
            whole = layer if not layer.digits and _are_short_wholes(np.append(layer.stored, layer.bias)) else None
        if whole is None:
            return None
        layers.append(whole)
    return replace(circuit, layers=tuple(layers))


def _are_short_wholes(numbers: Floats) -> bool:
    return not (numbers % 1).any() and bool((np.abs(numbers) < SHORT).all())


def _exact_thresholds(layer: Layer) -> Layer | None:
    """A sparse layer stays sparse if its weights are whole already."""
    bias = np.where(layer.strict, np.ceil(layer.bias) - 1, np.floor(layer.bias))
    if not layer.dense and _are_short_wholes(np.append(layer.stored, bias)):
        return replace(layer, bias=bias, strict=np.zeros(len(layer), bool))
    return _layer(layer, whole_thresholds(layer))


def _scaled(circuit: Circuit, bits: int, sample: Floats) -> Circuit | None:
    """Each unit scaled to fill the width, and rounded. Units that may be compared share their scale."""
    largest_weight = 2 ** (bits - 1) - 1
    scales = np.ones(circuit.starts[-1])  # of each signal, against the circuit's own
    means = np.hstack(Reference(circuit).signals(sample)).mean(axis=0)
    layers = []
    for position, layer in enumerate(circuit.layers):
        start = circuit.starts[position]
        sources = slice(circuit.first_source(position), start)
        weights = layer.table()[:, :-1] / scales[sources]
        widest = np.abs(weights).max(axis=1) if layer.threshold else np.full(len(layer), np.abs(weights).max())
        factors = largest_weight / np.where(widest > 0, widest, 1)
        unrounded = weights * factors[:, None]
        rounded = np.rint(unrounded) + 0.0
        # The bias makes up for what the rounding takes from the average row.
        bias = layer.bias * factors + (unrounded - rounded) @ (means * scales)[sources]
        whole = _layer(layer, np.column_stack([rounded, np.floor(bias)]))
        if whole is None:
            return None
        layers.append(whole)
        if not layer.threshold:
            scales[start : start + len(layer)] = factors
    if circuit.rule != "values" and np.ptp(scales[circuit.taps]):
        return None
    return replace(circuit, layers=tuple(layers))

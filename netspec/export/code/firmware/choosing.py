"""The int8 plan of a network: the network itself if it is an integer one, else the narrowest rounding that is close."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netspec.base.errors import NetspecError, counted, listing
from netspec.export.code.around import POINTS, differing_note, points_around, whole_columns
from netspec.export.code.firmware.exact import NotWhole, exact_plan
from netspec.export.code.firmware.lowering import Shape
from netspec.export.code.firmware.rounding import WIDTHS, Sample, Widths, rounded_plan
from netspec.export.code.firmware.scores import with_scores
from netspec.export.code.firmware.stages import stages_of
from netspec.export.code.interpreter import SIGNALS_AT_ONCE, Interpreter
from netspec.export.code.plan import Checked, Limits, Numbers, Plan
from netspec.model.builder import read_out
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.readout import NO_CLASS, Output, Readout
from netspec.model.reasons import Reasons
from netspec.numeric.exact import Bools, Floats, rounded, written
from netspec.runtime.engine import Engine

# Shares of the points that get another class; or a root-mean-square error, as a share of the output's spread.
_CLOSE = 0.01
_USABLE = 0.05
_JUMPS = 0.0025  # the share of the largest errors that is left out of that mean
_MANY_ROWS = 100  # fewer do not show where the columns lie
_MOST_ROWS = 20_000  # that choose the widths
_ROUNDED = (
    "The network is rounded to integers. The header gives the range that each column is rounded within, "
    "and a value outside that range counts as the nearest end of it."
)
_INSTEAD = "use float32, or build an integer network with method auto(max_bytes = ...)"


def checked_int8(circuit: Circuit, rows: Floats, reasons: Reasons) -> Checked:
    """`rows` are in the domain."""
    shape = Shape.of(circuit)
    rows = rows[np.isfinite(np.nan_to_num(rows).astype(np.float32)).all(axis=1)]
    try:
        plan = exact_plan(shape)
    except NotWhole:
        return _rounded(circuit, shape, rows, reasons)
    return _exact(circuit, plan, rows)


def _as_float32(domain: Domain, rows: Floats) -> Floats:
    narrowed = rows.astype(np.float32).astype(np.float64)
    return narrowed[domain.allows(narrowed)]


def _scattered(domain: Domain, spans: Floats, whole: Bools, count: int) -> Floats:
    """Points spread evenly over a box."""
    random = np.random.default_rng(0)
    points = random.uniform(spans[0], spans[1] + whole, (count, len(whole)))
    points = np.clip(np.where(whole, np.floor(points), points), *domain.bounds)
    return np.where(domain.gaps & (random.random(points.shape) < 0.1), np.nan, points)


def _exact(circuit: Circuit, plan: Plan, rows: Floats) -> Checked:
    domain = circuit.domain
    spans = np.array(domain.bounds)
    for k, column in enumerate(plan.domain.columns):
        if own := column.quantiser:
            spans[:, k] = np.clip([own.edge(own.low - 2), own.edge(own.high + 2)], *column.bounds)
    points = _as_float32(domain, np.vstack([rows, _scattered(domain, spans, domain.whole, 1000)]))
    expected = Engine(circuit).answers(points)
    tolerance = 1e-9 * np.abs(expected).max(initial=0) if circuit.targets else 0  # netspec's own outputs are floats
    wrong = (np.abs(Interpreter(plan).answers(points) - expected) > tolerance).reshape(len(points), -1).any(axis=1)
    if wrong.any():
        point = domain.point_text(points[wrong.argmax()])
        raise NetspecError(f"in int8, the point {point} would get another answer", help="use float64")
    note = "It is an integer network, and nothing is rounded: every row of float32 values gets netspec's answer."
    notes = [note, f"Checked in int8 on {counted(len(points), 'point')}."]
    given = _Judge(Engine(circuit), rows[:: 1 + len(rows) // _MOST_ROWS])
    distance = given.distance(plan)
    if distance > 1e-9:
        notes += given.verdict(plan, "given rows, whose values have more digits than float32 holds")
    if distance > _CLOSE:
        advice = "subtract a constant from any column that is large beside its spread, such as a time or a position"
        raise NetspecError(f"the chip takes float32 values, which changes too many answers. {notes[-1]}", help=advice)
    return Checked(plan, notes, points)


def _sample(circuit: Circuit, rows: Floats, by_rules: bool) -> tuple[Sample, Floats]:
    """What the rounding is fitted to, and other points to judge it on."""
    domain = circuit.domain
    spans = np.array([np.fmin.reduce(rows, initial=np.inf), np.fmax.reduce(rows, initial=-np.inf)])
    layer = circuit.layers[0]
    units, inputs, weights = layer.entries()
    for n in np.flatnonzero(np.bincount(units)[units] == 1) if layer.threshold and len(units) else ():
        if domain.inputs[inputs[n]].is_number and inputs[n] not in domain.quantisers:  # both its sides need a level
            threshold = -layer.bias[units[n]] / weights[n]
            k = domain.sources[inputs[n]]
            room = (abs(threshold) or 1) / 8 * (not spans[0, k] < threshold < spans[1, k])
            spans[:, k] = min(spans[0, k], threshold - room), max(spans[1, k], threshold + room)
    for k, column in enumerate(domain.columns):
        if column.type in ("bit", "category") or (column.range and (by_rules or len(rows) < _MANY_ROWS)):
            spans[:, k] = column.bounds
        elif column.gaps:
            spans[:, k] = min(spans[0, k], column.fill), max(spans[1, k], column.fill)
    if unknown := [column.name for column, span in zip(domain.columns, spans.T, strict=True) if span[0] > span[1]]:
        problem = f"int8 needs to know how large {listing(unknown)} can be"
        raise NetspecError(problem, help="export from the spec, declare ranges in it, or give --check DATA")
    spans = np.clip(spans, *domain.bounds)

    count = max(200, min(POINTS, 16 * SIGNALS_AT_ONCE // circuit.starts[-1]))
    whole = whole_columns(domain, rows) if len(rows) else domain.whole
    if len(rows) < _MANY_ROWS:
        others = _scattered(domain, spans, domain.whole, 2 * count)
    else:
        others = points_around(domain, rows, 2 * count)
        if by_rules:  # they hold far from the data too
            others[::4] = _scattered(domain, spans, whole, len(others[::4]))
    fitted = np.vstack([rows[:: 1 + len(rows) // count], others[:count]])
    return Sample(fitted, spans, whole), _as_float32(domain, others[count:])


def _far_points(domain: Domain, sample: Sample) -> Floats:
    """Rows with one number well outside the data, which a network that rejects must still refuse."""
    random = np.random.default_rng(0)
    points = sample.rows[random.integers(len(sample.rows), size=500)]
    columns = random.integers(points.shape[1], size=len(points))
    low, high = sample.spans[:, columns]
    beyond = (high - low) * random.uniform(0.5, 10, len(points))
    far = np.where(random.random(len(points)) < 0.5, low - beyond, high + beyond)
    points[np.arange(len(points)), columns] = np.where(sample.whole[columns], np.rint(far), far)
    return _as_float32(domain, points)


class _Judge:
    """Compares plans with the network on some points."""

    def __init__(self, engine: Engine, points: Floats) -> None:
        self.points = points
        self.expected = engine.answers(points)
        self._is_real = ~engine.circuit.readout.bits if engine.circuit.targets else np.zeros(1, bool)

    def errors(self, plan: Plan) -> tuple[Bools, Floats]:
        """Which points get another class or bit; and for each point, the error of each real output."""
        errors = np.abs(Interpreter(plan).answers(self.points) - self.expected)
        errors = errors.reshape(len(errors), len(self._is_real))
        return ~(errors[:, ~self._is_real] < 0.5).all(axis=1), errors[:, self._is_real]

    def distance(self, plan: Plan) -> float:
        if not len(self.points):
            return 0.0
        differing, errors = self.errors(plan)
        expected: Numbers = self.expected.reshape(len(errors), -1)[:, self._is_real]
        spreads = expected.std(axis=0) + 1e-3 * np.abs(expected).max(axis=0) + 1e-300
        # Where an output jumps, as a tree's does, any rounding puts a few points on the other side.
        usual = np.sort(errors, axis=0)[: len(errors) - int(_JUMPS * len(errors))]
        shares = [differing.mean(), *np.sqrt((usual**2).mean(axis=0)) / spreads]
        return float(np.nan_to_num(np.max(shares), nan=np.inf))

    def verdict(self, plan: Plan, where: str) -> list[str]:
        if not len(self.points):
            return []
        differing, errors = self.errors(plan)
        notes = []
        if not self._is_real.all():
            notes.append(differing_note(differing, where))
        if self._is_real.any():
            rms = np.sqrt((errors**2).mean(axis=0)).max()
            worst = written(rounded(errors.max(keepdims=True) * 1.005, 3).item())  # never rounded down
            notes.append(
                f"On {len(errors):,} {where}, outputs are off by at most {worst} (RMS {written(float(f'{rms:.2g}'))})."
            )
        return notes


def _ruled(circuit: Circuit, reasons: Reasons, rows: Floats) -> Floats:
    """The rows to which a rule or a require applies."""
    taps = np.array([reason.signal for reason in reasons.rules + reasons.bans])
    if not len(taps):
        return rows[:0]
    targets = tuple(Output(str(n), "bit") for n in range(len(taps)))
    return rows[Engine(read_out(circuit, Readout("values", targets=targets, taps=taps))).values(rows).any(axis=1)]


def _narrowest(
    shape: Shape, sample: Sample, ladder: Sequence[Widths], kept: _Judge, judges: Sequence[tuple[_Judge, float]]
) -> Plan | Floats:
    """The first plan that is as close as each judge asks, or else the closest.

    Every point of `kept` must keep its answer. If no plan does that, the result is a point that is lost.
    """
    stages = stages_of(shape)
    best: Plan | None = None
    least = np.inf
    for widths in ladder:
        plan = rounded_plan(shape, stages, sample, widths)
        if (lost := kept.errors(plan)[0]).any():
            continue
        distance = max(judge.distance(plan) / allowed for judge, allowed in judges)
        if best is None or distance < 0.8 * least:  # wider types must earn their cost
            best, least = plan, distance
        if least <= 1:
            break
    return best or kept.points[lost.argmax()]


def _rounded(circuit: Circuit, shape: Shape, rows: Floats, reasons: Reasons) -> Checked:
    domain = circuit.domain
    engine = Engine(circuit)
    has_rules = bool(reasons.rules) or reasons.guarded
    sample, points = _sample(circuit, rows, has_rules)
    given = _Judge(engine, rows[:: 1 + len(rows) // _MOST_ROWS])
    around = _Judge(engine, points)
    far = _Judge(engine, _far_points(domain, sample) if NO_CLASS in circuit.votes else rows[:0])
    judges = [(given, _CLOSE if circuit.targets else _CLOSE / 2), (around, _CLOSE), (far, 2 * _CLOSE)]
    ruled = _Judge(engine, _ruled(circuit, reasons, rows))
    plan = _narrowest(shape, sample, WIDTHS[2:] if has_rules else WIDTHS, ruled, judges)
    if not isinstance(plan, Plan):
        raise NetspecError(f"in int8, the point {domain.point_text(plan)} would break a rule", help="use float32")
    notes = given.verdict(plan, "given rows") + around.verdict(plan, "points around them" if len(rows) else "points")
    notes += far.verdict(plan, "points far from them")
    if max(given.distance(plan), around.distance(plan)) > _USABLE:
        raise NetspecError(f"rounded to integers, this network changes too much. {' '.join(notes)}", help=_INSTEAD)
    if has_rules:
        notes.append("Its rules and requires are rounded too, so they are NOT kept exactly. For that, use float32.")
    return Checked(plan, [_ROUNDED, *notes], sample.rows)


def rescaled_int(circuit: Circuit, limits: Limits, rows: Floats) -> Plan | None:
    """For the precision int: a network of scores whose signals are scaled down as they go, as those of int8 are."""
    shape = Shape(with_scores(circuit), None)
    if max(-limits.low.min(), limits.high.max()) > 2**30 or not shape.fits:
        return None
    engine = Engine(circuit)
    sample, points = _sample(circuit, rows, by_rules=False)
    sample = sample._replace(spans=np.array([limits.low, limits.high]), only_whole=True)
    plan = _narrowest(shape, sample, WIDTHS[2:], _Judge(engine, rows), [(_Judge(engine, np.rint(points)), _CLOSE / 2)])
    return replace(plan, precision="int", domain=circuit.domain, limits=limits) if isinstance(plan, Plan) else None

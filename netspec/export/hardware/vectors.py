"""The rows of a test bench, and the answers that it expects."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from netspec.base.errors import counted
from netspec.export.code.interpreter import Interpreter, features_of
from netspec.export.code.plan import Numbers, Plan
from netspec.export.hardware.verilog_integers import gap_code
from netspec.export.hardware.verilog_text import Module, Port
from netspec.model.circuit import Circuit
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Floats, Ints
from netspec.runtime.engine import Engine

EVERY_ROW = 1 << 16  # the most rows of a domain that is tried in full
_MOST_GIVEN = 20_000
_RANDOM_ROWS = 1000
_BOUNDARIES = 150
_MOST_SINGLES = 128  # columns that are each moved alone, from the lowest row and from the highest
_MOST_CELLS = 1 << 22  # of the random rows, which are fewer if they are very wide


class Vectors(NamedTuple):
    """A number for each row: the bits of all those ports together, with the first port lowest."""

    inputs: list[int]
    outputs: list[int]
    notes: list[str]


class _Grid(NamedTuple):
    """The values of column k that the module can tell apart are starts[k] + n * steps[k], for n below counts[k]."""

    starts: Floats
    steps: Floats
    counts: Ints
    bounds: Floats  # two rows, which a level's edge may be outside
    gaps: Numbers  # the columns whose last value is a gap instead

    def rows(self, points: Ints) -> Floats:
        values = np.clip(self.starts + points * self.steps, *self.bounds)
        return np.where(self.gaps & (points == self.counts - 1), np.nan, values)


def gate_vectors(circuit: Circuit, module: Module, given: Floats | None) -> Vectors:
    """The circuit has no words, and the given rows are in its domain."""
    domain = circuit.domain
    engine = Engine(circuit, accelerate=False)
    count = len(domain.columns)
    grid = _Grid(np.zeros(count), np.ones(count), np.full(count, 2), domain.bounds, domain.gaps)
    rows, what = _rows(grid, engine.answers, np.zeros((0, count)) if given is None else _thinned(given))
    answers = engine.answers(rows)
    if circuit.classes:
        answers = answers[:, None] == np.arange(len(circuit.classes))
    notes = [f"The test bench expects netspec's answers on {what}."]
    return Vectors(_joined_bits(rows, module.inputs), _joined_bits(answers, module.outputs), notes)


def integer_vectors(circuit: Circuit, plan: Plan, module: Module, given: Floats | None) -> Vectors:
    """The same for a plan. A rounded network has the answers of its plan, which are those of its C."""
    engine = Engine(circuit, accelerate=False)
    interpreter = Interpreter(replace(plan, fixed=None))
    given = np.zeros((0, len(module.inputs))) if given is None else _thinned(given)
    with np.errstate(over="ignore"):
        given = given[features_of(plan, given)[1]]
    rows, what = _rows(_plan_grid(plan), interpreter.answers, given)
    if plan.precision == "int8":
        rows = rows.astype(np.float32).astype(np.float64)  # as the quantiser takes them
    answers = interpreter.answers(rows)
    exact = engine.answers(np.clip(rows, *circuit.domain.bounds))  # the float32 of a range's end may be beyond it
    if plan.fixed:
        exact = np.rint((exact - plan.fixed.offsets) / plan.fixed.scales)
    if differing := np.count_nonzero((answers != exact).reshape(len(rows), -1).any(axis=1)):
        note = f"The test bench expects the rounded network's answers on {what}; {differing:,} differ from netspec's."
    else:
        note = f"The test bench expects netspec's answers on {what}."

    inputs = _codes(plan, module.inputs, rows)
    outputs = np.column_stack([answers, np.ones(len(rows))]) if circuit.targets else answers[:, None]
    refused = _refused(plan, module.inputs, inputs[0])
    no_answer = np.full((len(refused), outputs.shape[1]), 0 if circuit.targets else NO_CLASS)
    notes = [note, f"It also tries {counted(len(refused), 'row')} that must get no answer."] if refused else [note]
    inputs = np.vstack([inputs, *refused])
    return Vectors(_joined(inputs, module.inputs), _joined(np.vstack([outputs, no_answer]), module.outputs), notes)


def _thinned(rows: Floats) -> Floats:
    """The rows of --check come last, so the last are all kept."""
    if len(rows) <= _MOST_GIVEN:
        return rows
    half = _MOST_GIVEN // 2
    return np.vstack([np.random.default_rng(0).permutation(rows[:-half])[:half], rows[-half:]])


def _plan_grid(plan: Plan) -> _Grid:
    limits = plan.limits
    columns = []
    for k, column in enumerate(plan.domain.columns):
        own = column.quantiser
        if own and not (limits.whole[k] and own.step < 1):
            columns.append((own.edge(own.low), own.step, own.high - own.low + 1))
        else:
            low, high = limits.low[k], limits.high[k]
            if own:
                low, high = np.clip([math.floor(own.edge(own.low)), math.ceil(own.edge(own.high))], low, high)
            columns.append((low, 1, high - low + 1))
    starts, steps, counts = np.array(columns, float).T
    return _Grid(starts, steps, counts.astype(np.int64) + limits.gaps, np.array([limits.low, limits.high]), limits.gaps)


def _rows(grid: _Grid, answers: Callable[[Floats], Numbers], given: Floats) -> tuple[Floats, str]:
    """The rows, and a phrase for them."""
    counts = grid.counts
    if (every := math.prod(counts.tolist())) <= EVERY_ROW:
        strides = np.cumprod(counts) // counts
        return grid.rows(np.arange(every)[:, None] // strides % counts), f"all {counted(every, 'row')}"
    random = np.random.default_rng(0)
    size = max(16, min(_RANDOM_ROWS, _MOST_CELLS // len(counts)))
    points = random.integers(counts, size=(size, len(counts)))
    # Half of the rows lean to one end, each by its own share: a wide AND fires on no evenly random row.
    leaning = random.random((size // 2, len(counts))) < random.random((size // 2, 1)) ** 0.5
    ends = (counts - 1) * random.integers(2, size=(size // 2, 1))
    points[: size // 2] = np.where(leaning, ends, points[: size // 2])
    moved = random.permutation(len(counts))[: min(_MOST_SINGLES, size), None] == np.arange(len(counts))
    corners = np.vstack([np.zeros(len(counts), bool), moved])
    points = np.vstack([corners * (counts - 1), ~corners * (counts - 1), points])
    points = np.vstack([points, _boundaries(points, lambda some: answers(grid.rows(some)), random)])
    made = grid.rows(np.unique(points, axis=0))
    what = f"{len(made):,} random and boundary rows"
    return np.vstack([given, made]), f"{counted(len(given), 'given row')} and {what}" if len(given) else what


def _boundaries(points: Ints, answers: Callable[[Ints], Numbers], random: np.random.Generator) -> Ints:
    """Pairs of neighbours with different answers, found by halving the way between two points."""

    def table(some: Ints) -> Numbers:
        return np.nan_to_num(answers(some)).reshape(len(some), -1)

    found = table(points)
    output = random.integers(found.shape[1], size=_BOUNDARIES)  # each pair differs in one chosen output
    starts = random.integers(len(points), size=_BOUNDARIES)
    at_starts = found[starts, output]
    differs = found[:, output] != at_starts
    ends = (differs * random.random(differs.shape)).argmax(axis=0)
    near, far = points[starts], points[ends]
    while len(apart := np.flatnonzero(np.abs(near - far).sum(axis=1) > 1)):
        middles = (near[apart] + far[apart] + random.integers(2, size=(len(apart), near.shape[1]))) // 2
        is_near = table(middles)[np.arange(len(apart)), output[apart]] == at_starts[apart]
        near[apart[is_near]] = middles[is_near]
        far[apart[~is_near]] = middles[~is_near]
    return np.vstack([near, far])


def _codes(plan: Plan, ports: Sequence[Port], rows: Floats) -> Floats:
    """What the ports hold for rows that are allowed."""
    quantisers = [column.quantiser for column in plan.domain.columns]
    codes = np.column_stack([own.levels(x) if own else x for own, x in zip(quantisers, rows.T, strict=True)])
    return np.where(np.isnan(rows), [gap_code(port, plan) for port in ports], codes)


def _refused(plan: Plan, ports: Sequence[Port], allowed: Floats) -> list[Floats]:
    """Copies of an allowed row of codes, each with one code that gets no answer."""
    changes = []
    if plan.precision == "int8":
        changes.append((0, gap_code(ports[0], plan) - 1))
    for k, port in enumerate(ports[:_MOST_SINGLES] if plan.precision == "int" else ()):
        lowest = -(1 << port.bits - 1) if port.signed else 0
        held = range(lowest + int(plan.limits.gaps[k]), lowest + (1 << port.bits))
        changes += [(k, code) for code in (int(plan.limits.low[k]) - 1, int(plan.limits.high[k]) + 1) if code in held]
    return [np.where(np.arange(len(ports)) == k, code, allowed) for k, code in changes]


def _joined(table: Numbers, ports: Sequence[Port]) -> list[int]:
    """From a column of whole numbers for each port."""
    numbers = table.astype(np.int64)
    return _as_numbers(np.hstack([numbers[:, [k]] >> np.arange(port.bits) & 1 == 1 for k, port in enumerate(ports)]))


def _joined_bits(table: Numbers, ports: Sequence[Port]) -> list[int]:
    """From a column for each input or output of the gates."""
    return _as_numbers(table[:, [place for port in ports for place in port.places]] > 0)


def _as_numbers(bits: Numbers) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits, axis=1, bitorder="little")]

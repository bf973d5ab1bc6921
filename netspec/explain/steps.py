"""A design, step by step, in a spec's own numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from netspec.analysis.effects import effects
from netspec.base.errors import counted, listing
from netspec.explain.columns import columns_step
from netspec.explain.formulas import number
from netspec.explain.guards import guard_steps, left_to
from netspec.explain.layers import meaning, net_inputs, unit_steps, weight_table
from netspec.explain.rules import Scores, rules_at, rules_step
from netspec.explain.step import MOST_LINES, Block, Line, Math, Step, first_lines
from netspec.explain.survey import coverage_step, hulls_step, separability_step
from netspec.explain.why import Why
from netspec.explain.working import Working
from netspec.export.tables.content import short_readout_note
from netspec.model.circuit import Circuit
from netspec.model.domain import Column
from netspec.model.readout import NO_CLASS, Output
from netspec.model.reasons import Reasons
from netspec.model.report import Report
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats, Wholes, rounded, written
from netspec.runtime.engine import Engine
from netspec.runtime.rounding import ExactSums

_MOST_PRODUCTS = 6  # that are written out in one unit's sum
_SUMS = "Each line works out one unit's sum. After an arrow comes the value that its activation makes of that sum."


def _learned(circuit: Circuit, report: Report) -> bool:
    """Whether `auto` made the network in its usual form. A table of a few rows gets a constructed one."""
    has_scores = any(layer.kind == "linear" for layer in circuit.layers)  # rules may have left nothing to learn
    return has_scores and report.method == "auto" and not str(report.facts.get("fit")).startswith("exact")


def design(spec: Spec | None, circuit: Circuit, report: Report, fictive: bool = False) -> list[Step]:
    """The steps that suit a network. A saved one has no spec, and only its rules can be told."""
    if circuit.has_words:
        steps = design(spec and spec.bitwise, circuit.bitwise, report, fictive)
        return steps and [_words_step(circuit), *steps]
    reasons = Reasons.of(report.reasons, circuit)
    steps = guard_steps(spec, reasons, report)
    if levels := [f"{c.name}: {c.quantiser.formula(c.name)}" for c in circuit.domain.columns if c.quantiser]:
        intro = "The units read each of these columns as a whole number, its level."
        steps.append(Step("Levels", intro, first_lines(levels, len(levels), "column")))
    if reasons.inner is not None and (behind := reasons.behind(circuit)):
        return steps + _design(spec and left_to(behind, spec), behind, report, fictive)
    return steps + _design(spec, circuit, report, fictive)


def _words_step(circuit: Circuit) -> Step:
    parts: list[Column | Output] = [*circuit.domain.columns, *circuit.targets]
    lines = [f"{part.name}: {part.name}[0] to {part.name}[{part.width - 1}]" for part in parts if part.width]
    intro = "The units read and give each of these words bit by bit. Bit n is worth 2 to the power n."
    return Step("Words", intro, first_lines(lines, len(lines), "word"))


def _design(spec: Spec | None, circuit: Circuit, report: Report, fictive: bool) -> list[Step]:
    if _learned(circuit, report):
        return _what_was_learned(circuit, spec.rows if spec else None)
    if spec is None:
        return []
    steps = _construction(spec, circuit, report, fictive)
    if report.method == "auto" and spec.rows:
        steps.insert(0, columns_step(effects(circuit, spec.rows)))
    return steps


def _what_was_learned(circuit: Circuit, rows: Rows | None) -> list[Step]:
    if rows is None:
        scores = Scores.of(circuit)
        return [rules_step(scores, None)] if scores.rules else []
    found = effects(circuit, rows)
    steps = [columns_step(found)]
    scores = Scores.of(circuit)
    if scores.rules:
        steps.append(rules_step(scores, found.sample.x))
    if len(circuit.layers) == 1 and scores.others:
        steps.append(net_inputs(Working(circuit, None), "auto"))
    sizes = (
        f"{layer.kind}: {counted(len(layer), layer.activation + ' unit')}, {counted(layer.connections, 'weight')}"
        for layer in circuit.layers
    )
    return [
        *steps,
        Step("The layers", "This is the size of each layer. To see every weight, use netspec export.", list(sizes)),
    ]


def _construction(spec: Spec, circuit: Circuit, report: Report, fictive: bool) -> list[Step]:
    """What can be said of the spec, and then how the network is built, in numbered steps."""
    analysis = [coverage_step(spec)] if spec.task == "rules" and spec.classes else []
    working = Working(circuit, spec, fictive)
    spec = spec.encoded(circuit.domain)
    if circuit.domain.quantisers:  # the hulls of the levels would say nothing true about the rows themselves
        spec = replace(spec, rows=None)
    if spec.rows is not None and spec.task != "reals":
        analysis.append(separability_step(spec))
    construction = []
    if spec.rows is not None and spec.classes and not report.history:
        construction.append(hulls_step(spec))
    construction += unit_steps(working, report.method)
    construction.append(weight_table(circuit, fictive))
    return analysis + (_numbered(construction) if len(construction) > 1 else construction)


def _numbered(steps: list[Step]) -> list[Step]:
    numbered = []
    major = minor = 0
    for step in steps:
        major, minor = (major, minor + 1) if step.minor else (major + 1, 0)
        label = f"{major}.{minor}" if minor else str(major)
        numbered.append(step._replace(title=f"Step {label}. {step.title}"))
    return numbered


def one_point(circuit: Circuit, point: Floats, report: Report, fictive: bool = False) -> Step:
    """What each unit does with one row of the circuit's columns; or each rule, in a network that has grown some."""
    engine = Engine(circuit)
    title = f"The input {circuit.domain.point_text(point)}"
    row = point[None]
    if not circuit.domain.allows(row)[0]:
        return Step(title, "It is not finite, or is outside a declared type or range, so it has no answer.", [])
    reasons = Reasons.of(report.reasons, circuit)
    behind = reasons.behind(circuit)
    scores = Scores.of(behind) if behind and _learned(behind, report) else None
    if scores and scores.rules:
        intro = ""
        lines: list[Block] = [*rules_at(scores, point)]
    else:
        intro = f"{_SUMS} {short_readout_note(circuit)}"
        signals, places = engine.reference.exact_signals(engine.reference.signals(circuit.domain.encode(row)))
        lines = [line for n in range(len(circuit.layers)) for line in _layer_at(circuit, n, signals, places, fictive)]
    if circuit.rule == "values":
        values = engine.values(row)[0]
        outputs = zip(circuit.targets, rounded(values, 12) if scores else values, strict=True)
        answer = ", ".join(f"{target.name} = {written(value)}" for target, value in outputs)
    else:
        found = int(engine.classify(row)[0])
        answer = circuit.readout.class_text(found)
        if scores and found == NO_CLASS and Engine(scores.circuit).classify(row)[0] == NO_CLASS:
            lines.append("the row is far from the data, so it gets no class")
        elif scores and found != NO_CLASS:
            shares = engine.probabilities(row)[0]
            likeliest = (f"{circuit.classes[n]} {shares[n]:.1%}" for n in np.argsort(-shares, kind="stable"))
            lines.append(f"probabilities: {listing(likeliest, 6)}")
    if reasons.guarded:
        lines.append(f"why: {Why(engine, reasons).texts(row)[0]}")
    return Step(title, intro, [*lines, f"answer: {answer}"])


def _layer_at(circuit: Circuit, position: int, signals: Wholes, places: int, fictive: bool) -> Iterator[Block]:
    """A line for each unit, given one row of exact signals as integers and their decimal places."""
    layer = circuit.layers[position]
    start = circuit.starts[position]
    sources = signals[:, circuit.first_source(position) : start]
    outputs = signals[0, start : start + len(layer)]
    units = np.arange(len(layer))
    if len(layer) > MOST_LINES:
        units = np.argsort(-outputs, kind="stable")[:8]
        yield f"{layer.kind}: the {len(units)} of its {len(layer):,} units that have the largest values"
    sums, net_places = ExactSums(layer).sums(sources, places, np.zeros_like(units), units)

    def text(digits: int, places: int) -> str:
        return number(Fraction(digits, 10**places))

    for unit, net_input in zip(units.tolist(), sums, strict=True):
        line = "{0}: "
        if len(layer.row(unit)[0]) <= _MOST_PRODUCTS:
            weights, bias = layer.exact(unit)
            terms = [f"({number(w)})({text(sources[0, column], places)})" for column, w in weights.items()]
            terms.append(f"({number(-bias)})(-1)" if fictive else f"({number(bias)})")
            line += " + ".join(terms) + " = "
        line += text(net_input, net_places)
        if layer.activation != "identity":
            line += f" -> {text(outputs[unit], places)}"
        yield Line(Math(line, [circuit.signal_names[start + unit]]), meaning(circuit, start + unit))

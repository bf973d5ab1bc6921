"""From a spec to a verified circuit: prepare its rows, build, verify, and answer what the method left open."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from netspec.analysis.verifying import analysed, verify, with_promises
from netspec.base import limits
from netspec.base.errors import NetspecError, listing
from netspec.model.circuit import Circuit
from netspec.model.complete_rows import complete, refuse_weights
from netspec.model.domain import Domain
from netspec.model.footprint import Footprint, Target
from netspec.model.report import Report, Trace
from netspec.model.spec import Method, Rows, Spec
from netspec.read.source import parse_method
from netspec.runtime.engine import Engine
from netspec.synthesis import methods
from netspec.synthesis.budget.limits import refuse_guards
from netspec.synthesis.built import Built
from netspec.synthesis.options import read_options, setting

if TYPE_CHECKING:
    from netspec.analysis.proving.definition import Definition, Side

GIVEN = "network"  # in place of a method's name, where the spec has its network already
_NO_ROW_LEFT = "no row is left to learn from, so there is no class where no rule holds"


class Compiled(NamedTuple):
    engine: Engine  # it holds the circuit, and verifying has warmed it
    report: Report
    spec: Spec  # with the rows that were verified
    trace: Trace | None


def compile_spec(spec: Spec, present: Circuit | None = None) -> Compiled:
    """Build anew, or go on training from the weights of the present circuit."""
    if spec.has_words:
        return _compile_words(spec, present)
    if _has_parts(spec):
        return _compile_in_parts(spec)
    if present is None:
        spec = prepared(spec)
    else:  # the circuit's own domain says which gaps are allowed
        refuse_weights(spec)
    spec = _tabulated(spec)
    built = _build(spec, present)
    engine = Engine(built.circuit)
    report = verify(spec, built, engine, chosen_method(spec).name)
    return Compiled(engine, analysed(spec, built, report), spec, built.trace)


def _compile_words(spec: Spec, present: Circuit | None) -> Compiled:
    """Methods and proofs see only bits. The expects and the claims are checked once the words are back."""
    in_bits = replace(spec.bitwise, expects=None, claims=spec.requires)
    compiled = compile_spec(in_bits, present and present.bitwise)
    engine = Engine(compiled.engine.circuit.with_words(spec.domain, spec.outputs))
    if (rows := compiled.spec.rows) is not None and compiled.spec.domain == in_bits.domain:
        spec = replace(spec, rows=spec.rows_in_words(rows))
    reasons = {name: value for name, value in compiled.report.reasons.items() if name != "usual"}  # those are of bits
    report = with_promises(spec, engine, replace(compiled.report, reasons=reasons))
    return Compiled(engine, report, spec, compiled.trace)


def _has_parts(spec: Spec) -> bool:
    """Whether the result is more than a method's circuit. Claims count columns, so they need those that it drops."""
    drops = bool(spec.claims) and (bool(spec.many_valued) or spec.domain.gaps.any()) and spec.rows is not None
    return spec.network is not None or spec.guarded or bool(drops and not takes_columns(spec))


def _compile_in_parts(spec: Spec) -> Compiled:
    """Learn or take the network that stands behind the rules and requires, and make one circuit of them all."""
    from netspec.synthesis.guards.joining import joined, settled_rows

    rows = spec.rows
    _check_parts(spec)
    answered, against = settled_rows(spec) if rows else (np.zeros(0, bool), np.zeros(0, bool))
    back, learned = _behind(spec, rows and rows[~answered & ~against])
    with_gaps = np.flatnonzero(np.isnan(rows.x[answered]).any(axis=0)).tolist() if rows else []
    built = joined(spec, back, with_gaps)
    engine = Engine(built.circuit)
    if rows and learned:  # a method that cannot take gaps has said which rows it left out
        spec = replace(spec, rows=rows[~engine.domain.unreadable(rows.x)])
    if spec.network is not None and not learned and not spec.from_data:  # it must meet the rows that a spec lists
        built = replace(built, most_wrong=0, outvoted=against if rows else None)
    report = replace(verify(spec, built, engine, chosen_method(spec).name), outvoted_rows=())
    if rows:
        facts = {"rows_answered_by_rules": int(np.count_nonzero(answered))} if spec.rules else {}
        report = replace(report, overruled_rows=tuple(rows.lines[against].tolist()), facts=report.facts | facts)
    if rows and spec.from_data:
        report = replace(report, notices=(*report.notices, *_classes_without_rows(spec, rows)))
    if rows and back is None:
        report = replace(report, notices=(*report.notices, _NO_ROW_LEFT))
    if learned:
        own = learned.report
        report = replace(
            report,
            ok=report.ok and own.ok,
            outvoted_rows=own.outvoted_rows,
            failures=(*own.failures, *report.failures),
            notices=(*report.notices, *own.notices),
            history=own.history,
            facts=own.facts | report.facts,
        )
    return Compiled(engine, analysed(spec, built, report), spec, learned.trace if learned else None)


def _classes_without_rows(spec: Spec, rows: Rows) -> list[str]:
    """A rule may add a class, but may also have a label mistyped."""
    if not spec.classes:
        return []
    labels = [str(spec.classes[position]) for position in np.unique(rows.y)]
    added = dict.fromkeys(str(spec.classes[position]) for position, _ in spec.rules)
    return [
        f"no row has the class {name}, so its rule adds a class; the rows have {listing(labels)}"
        for name in added
        if name not in labels
    ]


def _check_parts(spec: Spec) -> None:
    method = spec.method
    if spec.network is None:
        _method_module(spec)
        refuse_guards(spec)
    elif method is not None:
        if problems := methods.check_method(method):
            raise NetspecError(problems)
        if not methods.trains(method.name):
            advice = "leave the method out; or train the network further, with perceptron, linear or backprop"
            raise NetspecError(f"method {method.name} builds a network, and this spec has one", method.place, advice)
        if not spec.rows:
            advice = "leave the method out, or give rows: netspec train SPEC DATA"
            raise NetspecError("this spec has no rows to train its network on", method.place, advice)


def _behind(spec: Spec, rows: Rows | None) -> tuple[Circuit | None, Compiled | None]:
    """The network for the rows that rules and requires leave, and its own compile if it was learned."""
    from netspec.synthesis.guards import lessons

    if not rows or (spec.network is not None and spec.method is None):
        return spec.network, None
    if spec.network is not None:
        learned = compile_spec(lessons.further_lesson(spec, rows, spec.network), spec.network)
        return learned.engine.circuit, learned
    lesson = lessons.lesson(spec, rows, chosen_method(spec))
    if len(lesson.classes) == 1:
        return lessons.constant(lesson), None
    learned = compile_spec(lesson)
    return learned.engine.circuit, learned


def ruled(spec: Spec) -> Side | None:
    """The formulas or the network of a spec whose rules give every answer, without proofs. None for any other spec."""
    from netspec.analysis.proving.definition import Definition

    if definition := Definition.of(spec):
        return definition
    if not spec.rules or spec.rows is not None or spec.network is not None:
        return None
    spec = replace(spec, method=None, expects=None, claims=tuple(claim for claim in spec.claims if claim.required))
    return compile_spec(spec).engine.circuit


def defined(spec: Spec) -> Definition | None:
    """The spec's formulas, if its network would equal them. A comparison then need not build that network."""
    from netspec.analysis.proving.definition import Definition

    return Definition.of(spec) if chosen_method(spec).name == "gates" else None


def chosen_method(spec: Spec, options: Collection[str] = ()) -> Method:
    """The spec's own, or else the default for its task and for options of these names."""
    if spec.method is None and spec.network is not None:
        return Method(GIVEN)
    return spec.method or Method(methods.default(spec, options))


def with_method(spec: Spec, method: str | None, options: dict[str, Any], origin: str = "method") -> Spec:
    if method is None and not options:
        return spec
    settings = {name: setting(value) for name, value in options.items() if value is not None}
    given = chosen_method(spec, settings) if method is None else parse_method(method, origin)
    return replace(spec, method=Method(given.name, {**given.options, **settings}, given.place, given.places))


def takes_columns(spec: Spec) -> bool:
    entry = methods.METHODS.get(chosen_method(spec).name)
    return entry is None or entry.takes_columns  # an unknown method gets its own error later


def prepared(spec: Spec) -> Spec:
    """The spec without the rows and columns that its method cannot learn from."""
    return spec if takes_columns(spec) or _has_parts(spec) else complete(spec)


def trainer(circuit: Circuit, report: Report) -> Method:
    """The method that goes on training a network, with the options that it was trained with."""
    from netspec.synthesis.one_layer import perceptron

    if report.facts.get("rule") == "delta":
        return Method("linear", {"rate": setting(report.facts["rate"])})
    if report.method == "backprop" or not perceptron.can_resume(circuit):
        return Method("backprop")
    return Method("perceptron", {name: setting(v) for name, v in report.facts.items() if name in perceptron.REMEMBERED})


def _tabulated(spec: Spec) -> Spec:
    """Formulas on bits get a row for every combination of the inputs, if those are few. Other specs are unchanged."""
    if spec.task != "bits" or spec.rows is not None:
        return spec
    from netspec.synthesis.gates.building.formulas import truth
    from netspec.synthesis.gates.tables import every_row

    if any(low > high for low, high in (column.bounds for column in spec.domain.columns)):
        raise NetspecError("the range of a bit input holds neither 0 nor 1", help="leave the range out")
    method = chosen_method(spec)
    size = len(spec.inputs), len(spec.outputs)
    if method.name == "gates" and not limits.has_truth_table(*size):
        return spec
    _method_module(spec)
    advice = "use method gates, or list the rows that matter in a table"
    limits.check_truth_table(*size, f"training method {method.name} on every row", advice, method.place)
    x = every_row(len(spec.inputs)).T
    y = truth([condition for _, condition in sorted(spec.rules, key=lambda rule: rule[0])], len(spec.inputs)).T
    # A million rows of floats are a burden, which only the trainers need.
    number = np.uint8 if method.name == "gates" else np.float64
    rows = Rows(x.astype(number, "C"), y.astype(number, "C"), np.arange(len(x)))
    if any(column.range for column in spec.domain.columns):
        rows = rows[spec.domain.allows(rows.x)]
    return replace(spec, rows=rows)


def _method_module(spec: Spec) -> ModuleType:
    method = chosen_method(spec)
    if problems := methods.check_method(method):
        raise NetspecError(problems)
    if spec.task not in methods.METHODS[method.name].tasks:
        suitable = " or ".join(name for name, entry in methods.METHODS.items() if spec.task in entry.tasks)
        message = f"method {method.name} does not work on {methods.TASKS[spec.task][0]}"
        raise NetspecError(message, method.place, f"use {suitable}")
    return methods.module(method.name)


def _build(spec: Spec, present: Circuit | None) -> Built:
    method = chosen_method(spec)
    module = _method_module(spec)
    options = read_options(module.Options, method)[0]
    if present and not methods.trains(method.name):
        raise NetspecError(f"method {method.name} does not train", method.place, "use perceptron, linear or backprop")
    if takes_columns(spec) or spec.task == "rules":
        cost = [_footprint] if methods.METHODS[method.name].takes_cost else []
        return _closed(module.build(spec, options, *cost), spec.declared)
    # Any other method sees only inputs. The columns are put back afterwards.
    flat = spec.encoded()
    built: Built = module.resume(present.flat, flat, options) if present else module.build(flat, options)
    if spec.domain.plain:
        return built
    # A method may narrow the type of a number, as `gates` does.
    inputs = (new if old.is_number else old for old, new in zip(spec.inputs, built.circuit.inputs, strict=True))
    return replace(built, circuit=replace(built.circuit, domain=Domain.of_inputs(inputs, spec.domain.columns)))


def _footprint(circuit: Circuit, target: Target) -> Footprint:
    from netspec.export.code.firmware.cost import footprint

    return footprint(circuit, target)


def _closed(built: Built, declared: tuple[str, ...]) -> Built:
    """A method may leave room for new categories, but not in a column whose categories the spec lists."""
    if not declared:
        return built
    return replace(built, circuit=replace(built.circuit, domain=built.circuit.domain.closed(declared)))

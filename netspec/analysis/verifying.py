"""What a compile finds out about the circuit that it has built."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from netspec.base import limits
from netspec.base.errors import Located, Place, counted, listing
from netspec.model.circuit import Circuit
from netspec.model.conditions import Claim
from netspec.model.reasons import usual_values
from netspec.model.report import Report, unmet
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import point_text
from netspec.runtime.engine import Engine
from netspec.synthesis.built import Built

if TYPE_CHECKING:
    from netspec.analysis.proving.results import Result

_IF_EQUAL = ("gate_count", "threshold", "not_threshold")  # facts about the source, read off its network


def verify(spec: Spec, built: Built, engine: Engine, method: str) -> Report:
    """Run the finished network on every row and `expect`."""
    failures = []
    facts = dict(built.facts)
    wrong = outvoted = np.zeros(0, np.int64)
    if spec.rows is not None:
        marks = engine.mark(spec.rows)
        excused = np.zeros_like(marks.wrong) if built.outvoted is None else built.outvoted
        wrong = spec.rows.lines[marks.wrong]
        outvoted = spec.rows.lines[excused]
        count = int(np.count_nonzero(marks.wrong & ~excused))
        if built.most_wrong is not None and count > built.most_wrong:
            verdict = f"{counted(count, 'row')} of {len(spec.rows):,} {'is' if count == 1 else 'are'} wrong"
            failures.append(f"{verdict}. {built.advice}" if built.advice else verdict)
        if spec.task == "reals":
            facts["rms_error"] = marks.error
    if spec.expects is not None:
        failures += _failed_expects(engine, spec.expects)
    reasons = built.reasons
    if spec.rows and spec.from_data:
        reasons = replace(reasons, usual=usual_values(spec.domain, spec.rows.x))
    return Report(
        ok=not failures,
        method=method,
        rows=len(spec.rows or ()),
        wrong=len(wrong),
        wrong_rows=tuple(wrong.tolist()),
        outvoted_rows=tuple(outvoted.tolist()),
        expects=len(spec.expects or ()),
        failures=tuple(failures),
        notices=(*spec.notices, *built.notices),
        history=tuple(map(float, built.history)),
        facts=facts,
        spec_hash=spec.digest,
        reasons=reasons.saved(),
    )


def _failed_expects(engine: Engine, expects: Rows) -> list[str]:
    circuit = engine.circuit
    given = engine.answers(expects.x)

    def text(answer: Any) -> str:
        return point_text(answer) if circuit.targets else circuit.readout.class_text(int(answer))

    def failure(row: int) -> str:
        point = circuit.domain.point_text(expects.x[row])
        message = f"expected {point} to give {text(expects.y[row])}, but it gives {text(given[row])}"
        return Located.at(Place(expects.file, int(expects.lines[row])), message)

    return [failure(row) for row in np.flatnonzero(unmet(given, expects.y, circuit.targets)).tolist()]


def analysed(spec: Spec, built: Built, report: Report) -> Report:
    """The report, with the reason for a training that stalled, the rules that can never apply, and the proofs."""
    if built.stall:
        from netspec.analysis.convergence import diagnosis

        verdict, failure = diagnosis(spec.encoded(), built.circuit.rule, built.stall)
        facts = report.facts | {"separability": verdict}
        report = replace(report, ok=False, failures=(*report.failures, failure), facts=facts)
    if spec.task == "bits" and spec.rows is None:
        report = _compared_with_source(spec, built.circuit, report)
    if built.only_rules:
        from netspec.analysis.proving.rules import Rules

        rules = Rules(spec, 1500 + 3 * len(spec.rules))
        seen = Engine(built.circuit).classify(rules.likely_rows()).tolist() if spec.classes else []
        if idle := rules.never_winning(seen):
            names = [output.name for output in spec.outputs] or spec.classes
            fact = "never_1" if spec.outputs else "can_never_win"
            report = replace(report, facts=report.facts | {fact: listing(names[n] for n in idle)})
    if spec.rules and spec.requires:
        from netspec.analysis.proving.conflicts import conflicts

        notices, failures = conflicts(spec)
        report = replace(report, notices=(*report.notices, *notices), failures=(*report.failures, *failures))
        report = replace(report, ok=not report.failures)
    return _proved(spec, built.circuit, report) if spec.claims else report


def with_promises(spec: Spec, engine: Engine, report: Report) -> Report:
    """The report of a compile that left out the spec's expects and asserts, with those checked too."""
    if spec.expects is not None:
        failures = (*report.failures, *_failed_expects(engine, spec.expects))
        report = replace(report, ok=report.ok and not failures, failures=failures, expects=len(spec.expects))
    return _proved(spec, engine.circuit, report) if spec.claims else report


def _compared_with_source(spec: Spec, circuit: Circuit, report: Report) -> Report:
    """For formulas with too many rows to list. A proof that does not finish fails the compile, as a claim's does."""
    from netspec.analysis.proving.budget import Budget
    from netspec.analysis.proving.definition import Definition
    from netspec.analysis.proving.differences import changes
    from netspec.analysis.proving.results import contrast, point_words

    if (source := Definition.of(spec)) is None:
        return report
    columns = spec.domain.columns
    found = changes(columns, source, circuit, Budget(steps=limits.EQUIVALENCE_STEPS))
    if not found:
        free = sum(low < high for low, high in (column.bounds for column in columns))
        verdict, failures = f"proved equal to its source for all 2^{free} inputs", []
    elif (first := found[0]).point is None:
        verdict = f"the proof that it equals its source did not finish: {first.detail}"
        advice = "To go on with it, save the network and run: netspec diff NETWORK SOURCE --seconds 600"
        failures = [f"{verdict}. {advice}"]
    else:
        wanted, given = contrast(first.expected, first.answer)
        verdict = "it differs from its source"
        failures = [f"at {point_words(first.point)} the source gives {wanted}, but the network gives {given}"]
    facts = {name: fact for name, fact in report.facts.items() if not (failures and name in _IF_EQUAL)}
    facts["equivalence"] = verdict
    return replace(report, ok=report.ok and not failures, failures=(*report.failures, *failures), facts=facts)


def _proved(spec: Spec, circuit: Circuit, report: Report) -> Report:
    """A claim that is violated, or not settled in time, fails the compile."""
    from netspec.analysis.proving.claims import prove

    # A claim counts the spec's columns, and is proved on the network's own domain.
    own = {column.name: column for column in circuit.domain.columns}
    columns = [own.get(column.name, column) for column in spec.domain.columns]
    results = [prove(circuit, claim, columns=columns) for claim in spec.claims]

    def text(claim: Claim, result: Result) -> str:
        verdict = "empty" if result.empty else result.verdict
        message = f"{verdict}: {result.claim}\n{result.detail}"
        return Located.at(Place(claim.place.file, claim.place.line), message) if claim.place else message

    pairs = list(zip(spec.claims, results, strict=True))
    return replace(
        report,
        ok=report.ok and all(results),
        proved=tuple(result.claim for result in results if result),
        proofs=tuple(result.as_json() for result in results),
        failures=(*report.failures, *(text(claim, result) for claim, result in pairs if not result)),
        notices=(*report.notices, *(text(claim, result) for claim, result in pairs if result.empty)),
    )

"""Whether a network meets a spec: its rows, its rules and its promises."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netspec.analysis.proving.budget import Budget
from netspec.analysis.proving.claims import prove
from netspec.analysis.proving.definition import Side
from netspec.analysis.proving.differences import changes, joint_columns, with_labels_of
from netspec.analysis.proving.in_words import in_words
from netspec.analysis.proving.inquiry import moved
from netspec.analysis.proving.results import Given, Result, answer_words, contrast, named, point_words
from netspec.base.errors import NetspecError, counted, listing
from netspec.model.circuit import Circuit
from netspec.model.conditions import Answer, Claim, Logic, Signal, in_order
from netspec.model.domain import Column, Domain
from netspec.model.readout import NO_CLASS
from netspec.model.report import unmet
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Floats
from netspec.runtime.engine import Engine
from netspec.synthesis.guards.front import bans_of
from netspec.synthesis.guards.joining import settled_rows

_MOST_ROWS = 20  # that are named one by one


def against(circuit: Circuit, spec: Spec, model: Side | None, seconds: float) -> Result:
    """`model` is the spec's rules or their network, if they say all that there is to say."""
    if circuit.has_words or spec.has_words:
        parts = circuit.domain.columns, circuit.targets, spec.domain.columns, spec.outputs
        return in_words(against(circuit.bitwise, spec.bitwise, model and model.bitwise, seconds), *parts)
    name = spec.files[0] if spec.files else "the spec"
    try:
        circuit = _in_terms_of(circuit, spec)
    except NetspecError as error:
        return Result.of_all(
            name, [Result("the network must fit the spec", "violated", detail=error.problems[0].message)]
        )
    # Where the spec allows other categories, those that the network knows are among them.
    own = {column.name: column.categories for column in circuit.domain.columns}
    columns = [
        replace(column, categories=tuple(dict.fromkeys((*column.categories, *own.get(column.name, ())))))
        if column.others
        else column
        for column in spec.domain.columns
    ]
    results = []
    if spec.rows and not any(output.type == "real" for output in spec.outputs):
        overruled = settled_rows(spec)[1] if spec.guarded else np.zeros(len(spec.rows), bool)
        results += _rows(circuit, spec, spec.rows[~overruled], "row")
    if spec.expects is not None:
        results += _rows(circuit, spec, spec.expects, "test case")
    if model is not None:
        mistakes = map(_as_mistake, changes(columns, model, circuit, Budget(seconds)))
        wrong = list({str(mistake): mistake for mistake in mistakes}.values())  # one row may show several
        results += wrong or [Result("it follows the rules everywhere", "holds")]
    else:
        results += [prove(circuit, claim, seconds, columns) for claim in _rule_claims(spec)]
    for claim in spec.claims:
        read = {part.name for part in in_order([claim.premise, claim.conclusion]) if isinstance(part, Signal)}
        if lacking := read - {*circuit.signal_names, *(target.name for target in circuit.targets)}:
            results.append(
                Result(claim.text, "violated", detail=f"this network has no unit {listing(sorted(lacking))}")
            )
        else:
            results.append(prove(circuit, claim, seconds, columns))
    if not results:
        advice = "add an expect or an assert; netspec eval measures the error on rows"
        raise NetspecError(f"{name} has nothing that a network can get right or wrong", help=advice)
    return Result.of_all(name, results)


def _in_terms_of(circuit: Circuit, spec: Spec) -> Circuit:
    """The circuit with the spec's names, where one side has only the names that netspec makes up."""
    own = circuit.domain.columns
    wanted = spec.domain.columns
    if circuit.domain.plain and _match_by_position(_names(own), _names(wanted), "x"):
        columns = (replace(column, name=other.name) for column, other in zip(own, wanted, strict=True))
        circuit = replace(circuit, domain=Domain.of_columns(columns))
    if lacking := [name for name in circuit.domain.positions if name not in spec.domain.positions]:
        raise NetspecError(f"it reads {listing(lacking)}, and the spec has {listing(_names(wanted))}")
    joint_columns(wanted, circuit.domain.columns)
    if bool(circuit.targets) != bool(spec.outputs):
        has, wants = ("outputs", "classes") if circuit.targets else ("classes", "outputs")
        raise NetspecError(f"it has {has}, and the spec has {wants}")
    circuit = with_labels_of(circuit, spec.classes)
    outputs = [target.name for target in circuit.targets], [output.name for output in spec.outputs]
    if _match_by_position(*outputs, "y"):
        targets = tuple(replace(target, name=name) for target, name in zip(circuit.targets, outputs[1], strict=True))
        return replace(circuit, readout=replace(circuit.readout, targets=targets))
    if sorted(outputs[0]) != sorted(outputs[1]):
        raise NetspecError(f"it has the outputs {listing(outputs[0])}, and the spec has {listing(outputs[1])}")
    return circuit


def _names(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns]


def _match_by_position(own: list[str], wanted: list[str], letter: str) -> bool:
    made_up = [f"{letter}{n}" for n in range(1, len(own) + 1)]
    return len(own) == len(wanted) and made_up in (own, wanted) and not set(own) & set(wanted)


def _rows(circuit: Circuit, spec: Spec, rows: Rows, noun: str) -> list[Result]:
    given = Engine(circuit).answers(moved(rows.x, spec.domain, circuit.domain))
    if spec.outputs:
        names = [target.name for target in circuit.targets]
        given = given[:, [names.index(output.name) for output in spec.outputs]]
        wrong = np.flatnonzero(unmet(given, rows.y, spec.outputs))
    else:
        positions = {str(label): n for n, label in enumerate(spec.classes)}
        table = np.array([*(positions.get(str(label), len(positions)) for label in circuit.classes), NO_CLASS])
        wrong = np.flatnonzero(unmet(table[given], rows.y, ()))
    if not len(wrong):
        return [Result(f"{counted(len(rows), noun)}, none wrong", "holds")]

    def answer(value: Floats, owner: Circuit | Spec) -> Given:
        if not spec.outputs:
            return None if value == NO_CLASS else owner.classes[int(value)]
        known = {output.name: n for output, n in zip(spec.outputs, value.tolist(), strict=True) if not np.isnan(n)}
        return known or None

    results = []
    for row in wrong[:_MOST_ROWS].tolist():
        point = named(spec.domain.columns, rows.x[row])
        actual, expected = answer(given[row], circuit), answer(rows.y[row], spec)
        claim = f"{point_words(point)} -> {answer_words(expected)}"
        place = f"{rows.file}:{rows.lines[row]}" if rows.file else f"row {rows.lines[row]}"
        results.append(
            Result(claim, "violated", point, actual, expected, f"it gives {answer_words(actual)}", place=place)
        )
    if len(wrong) > _MOST_ROWS:
        results.append(Result(f"and {len(wrong) - _MOST_ROWS:,} more of the {counted(len(rows), noun)}", "violated"))
    return results


def _as_mistake(change: Result) -> Result:
    if change.point is None:
        return replace(change, claim="it follows the rules everywhere")
    expected, given = contrast(change.expected, change.answer)
    return replace(change, claim=f"the rules say {point_words(change.point)} -> {expected}", detail=f"it gives {given}")


def _rule_claims(spec: Spec) -> list[Claim]:
    """For rules that stand in front of data or a network: where each is the first to apply, its class is the answer."""
    claims = []
    earlier: list[Logic] = []
    bans = bans_of(spec)
    for n, (position, written) in enumerate(spec.rules):
        condition = Logic("and", (written, *(Logic("not", (ban.where,)) for ban in bans if position in ban.answers)))
        label = str(spec.classes[position])
        place = spec.rule_places[n] if spec.rule_places else None
        claims.append(Claim(f"the rule for {label}", Logic("and", (condition, *earlier)), Answer((label,)), place))
        earlier.append(Logic("not", (condition,)))
    return claims

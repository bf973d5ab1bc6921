"""Proving an `assert`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from netspec.analysis.proving.budget import Budget, Undecided
from netspec.analysis.proving.definition import Side
from netspec.analysis.proving.in_words import in_words
from netspec.analysis.proving.inquiry import Inquiry
from netspec.analysis.proving.lifting import Lifted
from netspec.analysis.proving.results import Result, answer_words, named, point_words
from netspec.analysis.proving.scene import Scene
from netspec.base.limits import PROOF_SECONDS
from netspec.base.progress import stage
from netspec.model.conditions import ALWAYS, Claim
from netspec.model.domain import Column, Domain


def prove(
    circuit: Side, claim: Claim, seconds: float = PROOF_SECONDS, columns: Sequence[Column] | None = None
) -> Result:
    """`columns` are those that the claim counts, with the domain to prove it on. By default they are the circuit's."""
    columns = circuit.domain.columns if columns is None else columns
    if circuit.has_words or any(column.width for column in columns):
        bits = Domain(tuple(columns)).bitwise.columns
        return in_words(prove(circuit.bitwise, claim, seconds, bits), columns, circuit.targets)
    conditions = claim.premise, claim.conclusion
    place = f"{claim.place.file}:{claim.place.line}" if claim.place and claim.place.line else ""

    def literals(scene: Scene, network: Lifted) -> list[int]:
        scene.translation.answers = network.answers
        scene.translation.signals = network.signals
        return scene.translation.literals(conditions)

    def violation(scene: Scene, networks: Sequence[Lifted]) -> list[int]:
        premise, conclusion = literals(scene, networks[0])
        if circuit.targets:  # outputs that are not there meet no promise
            conclusion = scene.formulas.gate("and", [conclusion, networks[0].inside])
        return [premise, ~conclusion]

    with stage("Proving"):
        try:
            inquiry = Inquiry(columns, [circuit], conditions, Budget(seconds))
            found = inquiry.find(violation)
        except Undecided as stop:
            return Result.unknown(claim.text, stop, place)
        if found:
            point = named(columns, found.row)
            detail = f"{point_words(point)} gives {answer_words(found.answers[0])}"
            return Result(claim.text, "violated", point, found.answers[0], detail=detail, place=place)
        with suppress(Undecided):
            if claim.premise is not ALWAYS and not inquiry.is_possible(lambda s, n: literals(s, n[0])[:1]):
                detail = "its condition can never hold, so it says nothing"
                return Result(claim.text, "holds", detail=detail, empty=True, place=place)
    return Result(claim.text, "holds", place=place)

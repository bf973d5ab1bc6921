"""Where two networks answer differently."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from netspec.analysis.proving.budget import Budget, Undecided
from netspec.analysis.proving.definition import Side
from netspec.analysis.proving.in_words import in_words
from netspec.analysis.proving.inquiry import Found, Inquiry
from netspec.analysis.proving.lifting import Lifted
from netspec.analysis.proving.results import Given, Result, answer_words, contrast, named, point_words
from netspec.analysis.proving.scene import Scene
from netspec.base.errors import NetspecError, listing, require
from netspec.base.progress import stage
from netspec.model.circuit import Circuit
from netspec.model.domain import Column
from netspec.model.formulas import FALSE, TRUE, added
from netspec.model.readout import Label
from netspec.numeric.exact import fraction, written

_TYPES = ("bit", "int", "real")  # each allows all that the one before does

_Changes = Iterator[tuple[int, str, Found]]  # each with its place in the list, and its wording


def differences(old: Side, new: Side, seconds: float, tolerance: float = 0.0) -> Result:
    """On every row that either network allows."""
    if old.has_words or new.has_words:
        parts = old.domain.columns, old.targets, new.domain.columns, new.targets
        return in_words(differences(old.bitwise, new.bitwise, seconds, tolerance), *parts)
    require(bool(old.targets) == bool(new.targets), "one of these networks has classes, and the other has outputs")
    require(tolerance >= 0, "the tolerance must be 0 or more")
    require(old.targets or not tolerance, "a tolerance is for real outputs, and these networks have classes")
    if isinstance(new, Circuit):
        new = with_labels_of(new, old.classes)
    columns = joint_columns(old.domain.columns, new.domain.columns)
    claim = "the two networks give the same answers" + (f", to within {written(tolerance)}" if tolerance else "")
    return Result.of_all(claim, changes(columns, old, new, Budget(seconds), tolerance) or [Result(claim, "holds")])


def with_labels_of(circuit: Circuit, labels: Sequence[Label]) -> Circuit:
    """The circuit, with its classes that are numbers written as these labels write them: 1 for 1.0."""
    texts = set(map(str, labels))

    def respelt(label: Label) -> Label:
        if isinstance(label, bool | str) or str(label) in texts:
            return label
        return next((other for other in labels if str(other) in (written(label), repr(float(label)))), label)

    classes = tuple(map(respelt, circuit.classes))
    if list(map(str, classes)) == list(map(str, circuit.classes)) or len(set(map(str, classes))) < len(classes):
        return circuit
    return replace(circuit, readout=replace(circuit.readout, classes=classes, label_dtype="object"))


def joint_columns(old: Sequence[Column], new: Sequence[Column]) -> list[Column]:
    """Columns that allow every row that either side does. They are matched by name."""
    joint = {column.name: column for column in old}
    if not joint.keys() & {column.name for column in new}:
        names = listing(joint), listing(column.name for column in new)
        raise NetspecError(f"these networks share no column: one has {names[0]}, and the other {names[1]}")
    for column in new:
        joint[column.name] = _widened(joint.get(column.name, column), column)
    return list(joint.values())


def _widened(one: Column, other: Column) -> Column:
    if (one.type == "category") != (other.type == "category"):
        raise NetspecError(f"the column {one.name} holds categories on one side, and numbers on the other")
    if one.unit != other.unit and one.unit and other.unit:
        raise NetspecError(f"the column {one.name} is in {one.unit} on one side, and in {other.unit} on the other")
    either = replace(one, gaps=one.gaps or other.gaps, fill=one.fill if one.gaps else other.fill)
    if one.type == "category":
        categories = tuple(dict.fromkeys((*one.categories, *other.categories)))
        return replace(either, categories=categories, others=one.others or other.others)
    if (one.type, one.range) == (other.type, other.range):
        return either
    ends = [column.bounds for column in (one, other) if column.range or column.type == "bit"]
    span = (min(ends[0][0], ends[1][0]), max(ends[0][1], ends[1][1])) if len(ends) == 2 else None
    return replace(either, type=max(one.type, other.type, key=_TYPES.index), range=span)


def changes(columns: Sequence[Column], old: Side, new: Side, budget: Budget, tolerance: float = 0.0) -> list[Result]:
    """A violated result for each change. If the search was cut short, an unknown one follows."""
    results: dict[float, Result] = {}  # by their place in the list
    with stage("Comparing"):
        try:
            inquiry = Inquiry(columns, [old, new], (), budget)
            for place, claim, found in _outputs(inquiry, old, new, tolerance) if old.targets else _classes(inquiry):
                point = named(columns, found.row)
                before, after = found.answers
                detail = f"at {point_words(point)}"
                if old.targets:
                    detail += ": {} becomes {}".format(*contrast(before, after)).replace("no class", "no answer")
                else:
                    detail += f": {answer_words(before)} becomes {answer_words(after)}"
                results[place] = Result(claim, "violated", point, after, before, detail)
        except Undecided as stop:
            results[math.inf] = Result.unknown(f"whether anything {'else ' if results else ''}changes", stop)
    return [results[place] for place in sorted(results)]


def _key(answer: Given) -> str | None:
    return None if answer is None else str(answer)


def _classes(inquiry: Inquiry) -> _Changes:
    seen: dict[str | None, list[str | None]] = {}  # the new answers that each old one is known to turn into

    def another_change(scene: Scene, networks: Sequence[Lifted]) -> list[int]:
        old, new = networks
        gate = scene.formulas.gate
        cases = [
            gate("and", [literal, *(~new.answers.get(other, FALSE) for other in (name, *seen.get(name, ())))])
            for name, literal in old.answers.items()
        ]
        # Where all the output units agree, so do the answers. Saying so leads the search straight to what was edited.
        focus = TRUE
        if old.in_turn and [name for name, _ in old.in_turn] == [name for name, _ in new.in_turn]:
            pairs = [(a, b) for (_, a), (_, b) in zip(old.in_turn, new.in_turn, strict=True)]
            focus = gate("or", [scene.formulas.xor([a, b]) for a, b in [*pairs, (old.inside, new.inside)]])
        return [focus, gate("or", cases)]

    while found := inquiry.find(another_change):
        before, after = found.answers
        seen.setdefault(_key(before), []).append(_key(after))
        yield sum(map(len, seen.values())), f"{answer_words(before)} -> {answer_words(after)}", found


def _outputs(inquiry: Inquiry, old: Side, new: Side, tolerance: float) -> _Changes:
    names = [target.name for target in old.targets]
    others = [target.name for target in new.targets]
    require(
        sorted(names) == sorted(others), f"one side has the outputs {listing(names)}, and the other {listing(others)}"
    )
    if found := inquiry.find(lambda scene, nets: [scene.formulas.xor([nets[0].inside, nets[1].inside])]):
        yield -1, "only one of them has an answer", found
    rooms = [fraction(tolerance) if target.type == "real" else Fraction(0) for target in old.targets]

    def differs(position: int, scene: Scene, networks: Sequence[Lifted]) -> list[int]:
        before, after = (network.signals[names[position]] for network in networks)
        excesses = (added([(sign, after), (-sign, before), (-rooms[position], {TRUE: 1})]) for sign in (1, -1))
        either = scene.formulas.gate("or", [scene.formulas.positive(excess, strict=True) for excess in excesses])
        return [either, *(network.inside for network in networks)]

    for n, found in inquiry.find_each([partial(differs, position) for position in range(len(names))]):
        yield n, f"{names[n]} changes" + (f" by more than {written(tolerance)}" if rooms[n] else ""), found

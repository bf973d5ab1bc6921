"""The rule and the output units of a table, and with them its circuit."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from netspec.base.errors import NetspecError, Place, nearest, require
from netspec.convert.description import items, joined_outputs, read_output, read_readout, split_outputs
from netspec.convert.tables.table import Table, Tap, add_units, domain_of, finish
from netspec.convert.tables.wording import NO_CLASS_TEXT, OLD_READOUT, OLD_READOUTS, READOUT, shown
from netspec.model.builder import Builder
from netspec.model.circuit import Circuit
from netspec.model.layer import RESTING
from netspec.model.readout import NO_CLASS, RULES, Label
from netspec.model.validation import fits_dtype


class Mark(NamedTuple):
    """What a document or a drawing says beside a unit: its class or output, and its place in the rule's order."""

    unit: str
    answer: str
    order: str
    place: Place


def circuit_of(table: Table) -> Circuit:
    table.inputs = [(table.true_name(name), text, place) for name, text, place in table.inputs]
    for unit in table.units if table.details.get("names") else ():
        unit.name = table.true_name(unit.name)
        unit.kind = table.true_name(unit.kind)
        unit.weights = [weight._replace(source=table.true_name(weight.source)) for weight in unit.weights]
    require(table.inputs, "this table has no inputs")
    require(table.rule, "this table does not state its readout", "copy that line from a new export")
    require(table.rule in RULES, f"there is no readout {table.rule}", nearest(table.rule, RULES))
    require(table.taps, "no unit of this table has a class or an output")
    builder = Builder(domain_of(table), "use a smaller table")
    signals = add_units(builder, table.units, table.details)
    taps = [table.true_name(tap.unit) for tap in table.taps]
    for name, tap in zip(taps, table.taps, strict=True):
        if name not in signals:
            raise NetspecError(f"there is no unit {name}", tap.place, nearest(name, signals))
    fields = {**table.details, "rule": table.rule, "classes": [], "outputs": []}
    votes = list(range(len(taps)))
    if table.rule == "values":
        fields["outputs"] = _outputs(table, taps)
    else:
        fields["classes"], votes = _classes(table)
    dtype = str(fields.get("label_dtype"))
    fields["label_dtype"] = dtype if fits_dtype(fields["classes"], dtype) else "object"
    readout = read_readout(fields, np.array([signals[name] for name in taps]), np.array(votes))
    return finish(builder, joined_outputs(readout, _recorded(table)), table.details)


def _recorded(table: Table) -> tuple[dict[str, Any], ...]:
    return items(table.details.get("outputs", ()), "the outputs", dict)


def _known(table: Table) -> list[Any]:
    """The recorded classes, or the names of the recorded outputs."""
    if table.rule == "values":
        return [read_output(item).name for item in split_outputs(_recorded(table))]
    return list(items(table.details.get("classes", ()), "the classes", str, int, float, bool))


def _outputs(table: Table, taps: list[str]) -> list[dict[str, Any]]:
    recorded = {shown(item.get("name")): item for item in split_outputs(_recorded(table))}
    thresholds = {unit.name for unit in table.units if unit.activation in RESTING}
    outputs = []
    for unit, tap in zip(taps, table.taps, strict=True):
        item = recorded.get(shown(tap.answer or ""), {"name": tap.answer or unit, "type": "bit"})
        outputs.append(item if unit in thresholds else {**item, "type": "real"})
    return outputs


def _classes(table: Table) -> tuple[list[Label], list[int]]:
    """A class that is new takes the position of one that the table no longer names."""
    classes: list[Label] = _known(table)
    if table.rule == "binary":
        require(table.first_class is not None, "the readout binary needs the class for a unit that does not fire")
        texts = [table.first_class or "", table.taps[0].answer or ""]
        if list(map(shown, texts)) != list(map(shown, classes)):
            by_text = {shown(label): label for label in classes}
            classes = [by_text.get(shown(text), _label(text, classes)) for text in texts]
        return classes, list(range(len(table.taps)))
    named = {shown(tap.answer): tap.answer for tap in table.taps if tap.answer is not None}
    known = set(map(shown, classes))
    unnamed = [position for position, label in enumerate(classes) if shown(label) not in named]
    for label in [_label(text, classes) for key, text in named.items() if key not in known]:
        if unnamed:
            classes[unnamed.pop(0)] = label
        else:
            classes.append(label)
    positions = {shown(label): position for position, label in enumerate(classes)}
    recorded = items(table.details.get("votes", ()), "the votes", int)
    votes = []
    for place, tap in enumerate(table.taps):
        # Two classes may be written alike, as 1 and "1" are. The record tells them apart.
        vote = recorded[place] if place < len(recorded) else len(classes)
        if tap.answer is None:
            vote = vote if 0 <= vote < len(classes) and classes[vote] == "" else NO_CLASS
        elif not 0 <= vote < len(classes) or shown(classes[vote]) != shown(tap.answer):
            vote = positions[shown(tap.answer)]
        if vote == NO_CLASS and table.rule != "largest":
            raise NetspecError(f"unit {tap.unit} stands for no class, which only the readout largest allows", tap.place)
        votes.append(vote)
    return classes, votes


def _label(text: str, others: Sequence[Label]) -> Label:
    """A whole number among whole numbers, and otherwise text."""
    among_wholes = others and all(type(label) is int for label in others)
    return int(text) if among_wholes and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text


def read_marks(table: Table, marks: list[Mark]) -> None:
    """Fill in the rule from the notes, and the output units from a mark for every unit."""
    note = next((note for note in table.notes if note.startswith((READOUT, OLD_READOUT))), "")
    stated = note.partition(":")[2].strip()
    sentences = [*RULES.items(), *OLD_READOUTS.items()]
    table.rule = next((rule for rule, text in sentences if stated.startswith(text)), stated.removesuffix("."))
    known = _known(table)
    recorded: dict[str, list[tuple[int, str | None]]] = {}
    units = items(table.details.get("taps", ()), "the taps", str)
    for place, (unit, vote) in enumerate(zip(units, items(table.details.get("votes", ()), "votes", int), strict=False)):
        vote = 1 if table.rule == "binary" else vote
        recorded.setdefault(shown(unit), []).append((place + 1, str(known[vote]) if 0 <= vote < len(known) else None))

    found: list[tuple[float, Tap]] = []
    for mark in marks:
        if mark.order and not re.fullmatch("[0-9]{1,9}", mark.order):
            raise NetspecError(f"the order of unit {mark.unit} is not a whole number", mark.place)
        readings: list[tuple[float, str | None]] = list(recorded.get(shown(mark.unit), ()))
        joined = ", ".join(NO_CLASS_TEXT if answer is None else answer for _, answer in readings)
        if not readings or shown(joined) != shown(mark.answer):
            answer = None if mark.answer == NO_CLASS_TEXT and table.rule == "largest" else mark.answer
            readings = [(readings[0][0] if readings else math.inf, answer)] if mark.answer else []
        if readings and mark.order:
            readings[0] = int(mark.order), readings[0][1]
        found += [(order, Tap(mark.unit, answer, mark.place)) for order, answer in readings]
    if table.rule not in ("first", "largest") or any(mark.order for mark in marks):
        found.sort(key=lambda item: item[0])
    table.taps = [tap for _, tap in found]
    if table.rule == "binary" and table.taps:
        table.first_class = _first_class(stated, table.taps[0])


def _first_class(note: str, tap: Tap) -> str:
    both = note.partition("The classes are ")[2]
    if not (match := re.fullmatch(rf"(.*) and \s*{re.escape(tap.answer or '')}\s*\.", both)):
        problem = f"the note on the readout does not have {tap.answer} as the second class"
        raise NetspecError(problem, tap.place, f"end that note with: The classes are ... and {tap.answer}.")
    return match[1]

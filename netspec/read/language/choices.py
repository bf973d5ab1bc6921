"""Conditions on what is no number: a category, the answer, or a gap."""

from __future__ import annotations

from collections.abc import Sequence

from netspec.base.errors import nearest
from netspec.model.conditions import Among, Answer, Condition, Missing
from netspec.model.readout import Label
from netspec.read.language.scope import Scope
from netspec.read.language.spelling import position_among, spelt
from netspec.read.language.sums import all_of, negated
from netspec.read.language.syntax import Expression, Operation, Word, unbracketed

_GAP_TESTS = ("is missing", "is not missing")
_DENIALS = ("!=", "≠", "not in", "is not missing")


def is_choice(scope: Scope, node: Operation) -> bool:
    """Whether this is for `choice` to read, since its words are categories or classes and have no value."""
    return node.operators[0] in _GAP_TESTS or _sides(scope, node) is not None


def _sides(scope: Scope, node: Operation) -> tuple[Word, Sequence[Expression]] | None:
    """The category input or the `answer` that is tested, and what it is tested for."""
    if node.operators in (("in",), ("not in",)):
        orders = [node.parts]
    elif node.operators in (("==",), ("!=",), ("≠",)):
        orders = [node.parts, node.parts[::-1]]
    else:
        return None
    for first, *rest in orders:
        subject = unbracketed(first)
        if not isinstance(subject, Word) or subject.kind == "number":
            continue
        position = scope.domain.positions.get(subject.text)
        is_category = position is not None and scope.domain.columns[position].type == "category"
        if is_category or scope.is_answer(subject) or (subject.text == "answer" and subject.text not in scope):
            return subject, rest
    return None


def choice(scope: Scope, node: Operation) -> Condition | None:
    denied = node.operators[0] in _DENIALS
    sides = _sides(scope, node)
    if sides is None:
        gap = _missing(scope, unbracketed(node.parts[0]))
        return negated(gap) if gap and denied else gap
    subject, options = sides
    if scope.is_answer(subject):
        answer = Answer(tuple(dict.fromkeys(_class(scope, option) for option in options)))
        return negated(answer) if denied else answer
    if subject.text not in scope.domain.positions:
        message, advice = scope.unknown(subject.text)
        scope.document.report(message, subject.span, advice)
        return None
    position = scope.domain.positions[subject.text]
    among = Among(position, tuple(dict.fromkeys(_category(scope, position, option) for option in options)))
    return without_gaps(scope, negated(among), [position]) if denied else among


def without_gaps(scope: Scope, condition: Condition, positions: Sequence[int]) -> Condition:
    """The condition, but not where one of these columns has a gap: no comparison holds there."""
    present = [negated(Missing(position)) for position in positions if scope.domain.columns[position].gaps]
    return all_of([condition, *present])


def _missing(scope: Scope, subject: Expression) -> Condition | None:
    positions = scope.domain.positions
    if isinstance(subject, Word) and scope.is_answer(subject):
        scope.document.report("only an input can be missing", subject.span, "for no class, write answer == none")
    elif isinstance(subject, Word) and subject.text in positions:
        return Missing(positions[subject.text])
    else:
        advice = nearest(subject.text if isinstance(subject, Word) else "", positions)
        scope.document.report("expected the name of an input here", subject.span, advice)
    return None


def _written(scope: Scope, node: Expression) -> str:
    """A class or a category as it stands there. A sign belongs to its number."""
    node = unbracketed(node)
    return node.text if isinstance(node, Word) else scope.document.text[slice(*node.span)]


def _position(node: Expression, labels: Sequence[Label]) -> int | None:
    node = unbracketed(node)
    if isinstance(node, Word):
        return position_among(node.text, labels)
    if isinstance(node, Operation) and node.operators in (("-",), ("+",)) and len(node.parts) == 1:
        number = node.parts[0]
        if isinstance(number, Word) and number.kind == "number":
            return position_among(node.operators[0] + number.text, labels)
    return None


def _advice(text: str, names: Sequence[str]) -> str:
    if text in names:
        return f"a name with spaces or punctuation needs quotes: {spelt(text)}"
    return nearest(text, names)


def _class(scope: Scope, node: Expression) -> str | None:
    position = _position(node, scope.classes)
    if position is not None:
        return str(scope.classes[position])
    text = _written(scope, node)
    if text != "none":
        advice = _advice(text, [*map(str, scope.classes), "none"])
        scope.document.report(f"there is no class {text}", node.span, advice)
    return None


def _category(scope: Scope, column_position: int, node: Expression) -> str:
    column = scope.domain.columns[column_position]
    position = _position(node, column.categories)
    if position is not None:
        return column.categories[position]
    text = _written(scope, node)
    advice = _advice(text, column.categories)
    if text == "missing":
        advice = f"write {spelt(column.name)} is missing"
    elif text in scope.domain.positions:
        advice = f"two inputs cannot be compared by category; {advice}"
    scope.document.report(f"{column.name} has no category {text}", node.span, advice)
    return column.categories[0]

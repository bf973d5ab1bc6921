"""Adding, moving and deleting a point in the text of a spec. All the rest of the text stays as it was typed."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from netspec.base.errors import NetspecError
from netspec.live.lists import Item, Lists, NsLists, YamlLists
from netspec.model.domain import Column
from netspec.model.spec import Spec
from netspec.numeric.exact import written
from netspec.read.language.document import NUMBER, Document
from netspec.read.language.points import span_of
from netspec.read.language.spelling import spelt
from netspec.read.language.syntax import Point, PointClass, Row, Word, stated_rows
from netspec.read.source import Syntax, statements_of

_STEPS = 40  # a dragged number has at least so many values across the picture


def can_edit(spec: Spec) -> bool:
    return bool(spec.rows) and not spec.from_data and spec.rows is not None and spec.rows.file == spec.files[0]


def snapped(value: float, span: float, column: Column | None = None) -> float:
    """A short number near the value, which the column allows. `span` is the picture's width along it."""
    places = 0 if column and column.type != "real" else math.ceil(-math.log10(span / _STEPS))
    low, high = column.bounds if column else (-math.inf, math.inf)
    return min(max(round(value, places), low), high) + 0.0


class Editor:
    """Each method returns the new text. A row is a position among the spec's rows."""

    def __init__(self, text: str, syntax: Syntax, spec: Spec) -> None:
        if not can_edit(spec):
            raise NetspecError("this spec lists no points of its own", help="edit its text, or its data file")
        self.spec = spec
        self.syntax = syntax
        self.document = Document(text, "<spec>")
        self.statements = statements_of(self.document, syntax)
        self.rows = stated_rows(self.statements)
        self.lists: Lists = (YamlLists if syntax == "yaml" else NsLists)(self.document)

    def moved(self, row: int, values: Mapping[str, float], target: float | None = None) -> str:
        """`values` has a number, or a category's position, for some columns, and `target` for the only output."""
        point, old_target = self.rows[row]
        assert self.spec.rows is not None
        changes = {}
        for name, value in values.items():
            position = self.spec.domain.positions[name]
            if value != self.spec.rows.x[row, position]:  # a `const` that is still right stays
                changes[span_of(self.document, point, position, name)] = _cell(
                    self.spec.domain.columns[position], value
                )
        if target is not None:
            changes[span_of(self.document, old_target, 0, self.spec.outputs[0].name)] = written(target)
        text = self.document.text
        for (start, end), number in sorted(changes.items(), reverse=True):
            text = text[:start] + number + text[end:]
        return self._checked(text, gone=int(bool(changes)), new=int(bool(changes)))

    def added(self, values: Mapping[str, float], target: str) -> str:
        """A point for a class, which may be a new one, or for a value of the only output.

        Columns that `values` leaves out are as in the last row.
        """
        assert self.spec.rows is not None
        last = dict(zip(self.spec.domain.positions, self.spec.rows.x[-1].tolist(), strict=True))
        point = self._point_text([(last | dict(values))[column.name] for column in self.spec.domain.columns])
        label = target if re.fullmatch(NUMBER, target) else self.lists.name(target)
        classes = [each for each in self.statements if isinstance(each, PointClass) and each.points]
        own = [each for each in classes if each.name.text == target]
        if own:
            text = self.lists.with_item(self.lists.item(own[-1].points[-1].span), point)
        elif classes:
            text = self.lists.with_class(classes[-1], label, point)
        else:
            text = self.lists.with_item(self._item(self.rows[-1]), self.lists.row(point, label), is_row=True)
        return self._checked(text, gone=0, new=1)

    def deleted(self, row: int) -> str:
        """A class goes with its last point."""
        stated = self.rows[row]
        owner = self._class_of(stated)
        item = self.lists.class_item(owner) if owner and len(owner.points) == 1 else self._item(stated)
        return self._checked(self.lists.without(item), gone=1, new=0)

    def _class_of(self, row: Row) -> PointClass | None:
        return next(
            (each for each in self.statements if isinstance(each, PointClass) and each.name is row.target), None
        )

    def _item(self, row: Row) -> Item:
        return self.lists.item(row.point.span if self._class_of(row) else (row.point.span[0], row.target.span[1]))

    def _point_text(self, values: Sequence[float]) -> str:
        if self.spec.picture and set(values) <= {0, 1}:
            pixels = "".join("#" if value else "." for value in values)
            return '"' + " ".join(re.findall("." * self.spec.picture[1], pixels)) + '"'
        return self.lists.point(list(map(_cell, self.spec.domain.columns, values)))

    def _checked(self, text: str, gone: int, new: int) -> str:
        """Refuse an edit that would touch other points too, as it would where YAML shares one through an alias."""
        before = list(map(_content, self.rows))
        try:
            after = list(map(_content, stated_rows(statements_of(Document(text, "<spec>"), self.syntax))))
        except NetspecError:
            after = None
        if after is None or len(after) != len(before) - gone + new or _in_common(before, after) < len(before) - gone:
            raise NetspecError(
                "the picture cannot make this change in a spec that is written this way", help="edit the text"
            )
        return text


def _cell(column: Column, value: float) -> str:
    return spelt(column.text(value)) if column.categories and value >= 0 else column.text(value)


def _content(row: Row) -> tuple[object, ...]:
    def part(node: Point | Word) -> object:
        return node.text if isinstance(node, Word) else (node.values, *(entry.value.text for entry in node.entries))

    return part(row.point), part(row.target)


def _in_common(before: list[tuple[object, ...]], after: list[tuple[object, ...]]) -> int:
    return (Counter(before) & Counter(after)).total()

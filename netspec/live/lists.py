"""Putting an item into a list in a spec's text, and taking one out, in the way that the list is laid out."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from netspec.read.language.document import Document
from netspec.read.language.spelling import spelt
from netspec.read.language.syntax import PointClass, Span

if TYPE_CHECKING:
    from netspec.read.language.yaml_nodes import Node

_WIDTH = 50  # characters of a line, which fit beside the picture


class Item(NamedTuple):
    start: int
    end: int
    lead: str = ""  # in a list without brackets: what stands before each item on its line, such as "  - "


class Lists(ABC):
    """The methods that change something return the new text."""

    def __init__(self, document: Document) -> None:
        self.text = document.text

    @abstractmethod
    def item(self, span: Span) -> Item:
        """The item of a list that holds this span."""

    @abstractmethod
    def class_item(self, statement: PointClass) -> Item:
        """The whole of a class."""

    @abstractmethod
    def with_class(self, after: PointClass, name: str, point: str) -> str: ...

    @abstractmethod
    def point(self, cells: list[str]) -> str: ...

    @abstractmethod
    def row(self, point: str, target: str) -> str: ...

    @abstractmethod
    def name(self, text: str) -> str: ...

    row_separator = ","

    def with_item(self, after: Item, new: str, is_row: bool = False) -> str:
        if after.lead:
            return self._inserted(self._line_end(after.end), f"\n{after.lead}{new}")
        line = self.text[self._line_start(after.end) : after.end]
        indentation = " " * (len(line) - len(line.lstrip()))
        separator = self.row_separator if is_row else ","
        alone = not self._before(after.start).strip()
        if not alone and len(line) + len(new) + 2 <= _WIDTH:
            return self._inserted(after.end, f"{separator or ' '} {new}")
        if line.lstrip()[0] not in '(["':  # the list opens on this line
            indentation += "  "
        return self._inserted(after.end, f"{separator}\n{indentation}{new}")

    def without(self, item: Item) -> str:
        start = self._line_start(item.start) if "-" in item.lead else item.start
        head = self.text[:start]
        tail = self.text[item.end :].lstrip(" \t")
        if tail.startswith(","):
            tail = tail[1:].lstrip(" \t")
        elif tail[:1] in "}]":
            head = re.sub(r",\s*\Z", "", head) if "#" not in head.rstrip().rpartition("\n")[2] else head
        if tail[:1] in "\n":  # the item ended its line, which goes too if it held nothing else
            head = head.rstrip(" \t")
            if head[-1:] in "\n":
                tail = tail[1:]
        return head + tail

    def _inserted(self, offset: int, new: str) -> str:
        return self.text[:offset] + new + self.text[offset:]

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        return (self.text + "\n").index("\n", offset)

    def _before(self, offset: int) -> str:
        """What stands before an offset, on its line."""
        return self.text[self._line_start(offset) : offset]


class NsLists(Lists):
    row_separator = ""

    def item(self, span: Span) -> Item:
        return Item(*span)

    def class_item(self, statement: PointClass) -> Item:
        start = statement.name.span[0]
        keyword = re.search(r"\bclass\s*\Z", self.text[:start])
        closing = re.compile(r"(?:\s|,|#.*)*\}").match(self.text, statement.points[-1].span[1])
        assert closing
        return Item(keyword.start() if keyword else start, closing.end())

    def with_class(self, after: PointClass, name: str, point: str) -> str:
        end = self.class_item(after).end
        if re.fullmatch(r"\s*(#.*)?", self.text[end : self._line_end(end)]):
            end = self._line_end(end)
        return self._inserted(end, f"\nclass {name} = {{{point}}}")

    def point(self, cells: list[str]) -> str:
        return f"({', '.join(cells)})"

    def row(self, point: str, target: str) -> str:
        return f"{point} -> {target}"

    def name(self, text: str) -> str:
        return spelt(text)


class YamlLists(Lists):
    def __init__(self, document: Document) -> None:
        from netspec.read.language.yaml_nodes import compose

        super().__init__(document)
        self.root = compose(document)

    def item(self, span: Span) -> Item:
        node = self._path(span)[-1]
        return self._item(node.span[0], node)

    def class_item(self, statement: PointClass) -> Item:
        *_, classes, key = self._path(statement.name.span)
        return self._item(key.span[0], classes.items[classes.items.index(key) + 1], in_block=self._is_block(classes))

    def with_class(self, after: PointClass, name: str, point: str) -> str:
        return self.with_item(self.class_item(after), f"{name}: [{point}]")

    def point(self, cells: list[str]) -> str:
        return f"[{', '.join(cells)}]"

    def row(self, point: str, target: str) -> str:
        return f"[{point}, {target}]"

    def name(self, text: str) -> str:
        return text if spelt(text) == text else json.dumps(text, ensure_ascii=False)

    def _item(self, start: int, last: Node, in_block: bool = False) -> Item:
        while self._is_block(last):  # its own span runs on to whatever comes next
            last = last.items[-1]
        lead = self._before(start)
        return Item(start, last.span[1], lead if in_block or re.fullmatch(r" *- +", lead) else "")

    def _is_block(self, node: Node) -> bool:
        return bool(node.items) and self.text[node.span[0]] not in "[{"

    def _path(self, span: Span) -> list[Node]:
        """The nodes that hold a span, from the root inwards."""
        path = [self.root]
        while inner := [node for node in path[-1].items if node.span[0] <= span[0] and span[1] <= node.span[1]]:
            path.append(inner[0])
        return path

"""The YAML syntax: text in, the same statements as .ns out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from netspec.base.errors import NetspecError, nearest
from netspec.read.language.document import NUMBER, Document, plain
from netspec.read.language.ns import parse_piece
from netspec.read.language.syntax import (
    CATEGORY,
    DATA_OPTIONS,
    Assertion,
    Data,
    Declaration,
    Declare,
    Entry,
    Listed,
    NetworkFile,
    Point,
    PointClass,
    ReadoutCall,
    Row,
    Rule,
    Statement,
    Word,
    as_float,
)
from netspec.read.language.yaml_nodes import QUOTE_BITMAP, Node, compose, unfolded

# The order of a file's keys means nothing, so they are read in this one: regions before their users.
KEYS = (
    *("const", "inputs", "units", "regions", "outputs", "classes", "scores", "table", "data", "network"),
    *("readout", "method", "expect", "assert", "require"),
)
# Keys that map names to expressions: the keyword of each in .ns, and an example.
DEFINITIONS = {
    "const": ("const", "ceiling: 120"),
    "units": ("unit", "H1: sign(x - 2)"),
    "regions": ("region", "near: x < 5"),
    "scores": ("score", "A: 2 * x + 1"),
}
_SQUARE = "write a point in square brackets: [4, 0]"
_OUTPUT_HEAD = r'\s*(\w+(?:\[[0-9]+\])?|"[^"]*")\s*(?::\s*(\w+(?:\[[^]]*\])?)\s*)?='  # of `y: bit = a xor b`
_TYPE_HEAD = r"\s*(\w+(?:\[[^]]*\])?)\s*=(?!=)"  # of `uint[9] = a + b`
_is_number = re.compile(NUMBER).fullmatch
_is_type = re.compile(r"(bit|int|real|uint)(\[.*)?").fullmatch
_is_bitmap = re.compile(r"[#.\s]*").fullmatch


def parse_yaml(document: Document) -> list[Statement]:
    return list(_Reader(document).statements(compose(document)))


def _is_empty(node: Node) -> bool:
    return node.kind == "plain" and node.text in ("", "~", "null")


def _is_text(node: Node) -> bool:
    return node.kind in ("plain", "quoted")


def _is_coordinate(node: Node) -> bool:
    return _is_text(node) and not _is_bitmap(node.text) and not node.text.lstrip().startswith("(")


def _one_or_many(node: Node) -> list[Node]:
    if node.kind == "list":
        return node.items
    return [] if _is_empty(node) else [node]


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document

    def statements(self, root: Node) -> Iterator[Statement]:
        for key, node in self.fields(root, KEYS, "classes: {A: [[0, 0]], B: [[1, 1]]}").values():
            if _is_empty(node):
                continue
            if key.text in ("inputs", "outputs"):
                yield from self.declarations(key, node)
            elif key.text in DEFINITIONS:
                keyword, example = DEFINITIONS[key.text]
                for name, value in self.listed_pairs(node, example):
                    yield self.rule(keyword, name, value)
            elif key.text in ("assert", "require"):
                yield from (self.assertion(key.text, item) for item in _one_or_many(node))
            elif key.text == "classes":
                for name, value in self.listed_pairs(node, "A: [[0, 0], [1, 1]]"):
                    yield self.class_(name, value)
            elif key.text == "data":
                yield self.data(node)
            elif key.text == "network":
                yield NetworkFile(self.word(node), node.span)
            elif key.text == "readout":
                yield ReadoutCall(self.piece(node, "method", "only"), node.span)
            elif key.text == "method":
                yield self.piece(node, "method", "compact(tolerance = auto)")
            else:
                yield Listed(key.text, self.rows(node), key.span)

    def expected(self, what: str, node: Node, example: str) -> NetspecError:
        return self.document.fatal(f"expected {what} here", node.span, f"write it like this: {example}")

    def word(self, node: Node) -> Word:
        if not _is_text(node):
            raise self.expected("a name or a number", node, "A")
        if _is_number(node.text):
            return Word(node.text, node.span, "number")
        return Word(node.text, node.span, "name" if node.kind == "plain" else "quoted")

    def pairs(self, node: Node, example: str) -> Iterator[tuple[Word, Node]]:
        if node.kind != "map":
            raise self.expected("keys with values", node, example)
        seen: dict[str, Word] = {}
        for key, value in zip(map(self.word, node.items[::2]), node.items[1::2], strict=True):
            first = seen.setdefault(key.text, key)
            if first is key:
                yield key, value
            else:
                message = f"the key {key.text} is here twice"
                self.document.report(message, key.span, "merge the two, or rename one", first.span)

    def listed_pairs(self, node: Node, example: str) -> Iterator[tuple[Word, Node]]:
        """Of a map, or of a list of maps, in which a key may come again."""
        is_list = node.kind == "list" and all(item.kind == "map" for item in node.items)
        for item in node.items if is_list else [node]:
            yield from self.pairs(item, example)

    def fields(self, node: Node, keys: tuple[str, ...], example: str) -> dict[str, tuple[Word, Node]]:
        """The entries of a map whose keys must be among `keys`, in the order of those."""
        found = {}
        for key, value in self.pairs(node, example):
            found[key.text] = key, value
            if key.text not in keys:
                self.document.report(f"there is no key {key.text}", key.span, nearest(key.text, keys))
        return {key: found[key] for key in keys if key in found}

    def piece(self, node: Node, start: str, example: str, head: str = "") -> Any:
        """Read a string in .ns syntax, by the rule `start`. The pattern `head` matches a beginning to pass over."""
        if not _is_text(node):
            raise self.expected("text", node, example)
        # A comment ends with its line in the file, though YAML may have joined the next line on.
        text = unfolded(self.document, node) if "#" in node.text else node.text
        passed = re.match(head, text)
        skip = passed.end() if passed else 0
        offsets = self.offsets(node, text)
        return parse_piece(self.document, text[skip:], start, lambda offset: offsets[skip + offset])

    def offsets(self, node: Node, text: str) -> list[int]:
        """Where each character of a node's text is in the file, and then where the text ends."""
        at, end = node.span
        if node.kind == "quoted":
            at += 1
        offsets = []
        for character in text:
            # Quoting and folding add characters to the file, so each is looked for a little way ahead.
            found = -1 if character.isspace() else self.document.text.find(character, at, min(end, at + 200))
            offsets.append(max(at, found))
            at = max(at, found + 1)
        return [*offsets, at]

    def rule(self, keyword: str, name: Word, node: Node, head: str = "") -> Rule:
        return Rule(keyword, name, self.piece(node, "condition", "x + y <= 1", head), name.span)

    def output(self, name: Word, node: Node, head: re.Match[str], type_group: int) -> Rule:
        """`head` matches what comes before the condition, and one of its groups may hold a type."""
        rule = self.rule("output", name, node, head.re.pattern)
        if not head[type_group]:
            return rule
        offsets = self.offsets(node, node.text)[head.start(type_group) :]
        typed = parse_piece(self.document, head[type_group], "type", offsets.__getitem__)
        return rule._replace(type=typed._replace(name=name))

    def assertion(self, keyword: str, node: Node) -> Assertion:
        condition = self.piece(node, "condition", "x < 1 implies answer == A")
        return Assertion(keyword, condition, condition.span, unfolded(self.document, node))

    def type(self, node: Node) -> Declaration:
        """Categories may be a list, or a set in braces, which YAML reads as a map with no values."""
        items = node.items if node.kind == "list" else node.items[::2]
        if items and (node.kind == "list" or not any(value.text or value.items for value in node.items[1::2])):
            word = Word(CATEGORY, node.span)
            return Declaration(word, word, categories=tuple(map(self.word, items)))
        typed: Declaration = self.piece(node, "type", "int in 0..9")
        return typed

    def declarations(self, key: Word, node: Node) -> Iterator[Statement]:
        declared: list[Declaration] = []
        for item in _one_or_many(node):
            if item.kind == "map":  # which is also how YAML reads an unquoted `b: bit` in a list
                for name, value in self.pairs(item, "x: real"):
                    if key.text == "outputs" and (head := re.match(_TYPE_HEAD, value.text)) and _is_type(head[1]):
                        yield self.output(name, value, head, 1)
                        continue
                    if key.text == "outputs" and not _is_type(value.text):
                        yield self.rule("output", name, value)
                        continue
                    *before, last = self.names(Node("plain", name.text, [], name.span))
                    typed = self.type(value)
                    declared += [*before, typed._replace(name=last.name, ranges=last.ranges + typed.ranges)]
            elif key.text == "outputs" and (head := re.match(_OUTPUT_HEAD, item.text)):
                yield self.output(Word(head[1].strip('"'), item.span), item, head, 2)
            elif item is node:  # one string, with no list around it
                declared += self.piece(item, "declarations", "x")
            else:
                declared += self.names(item)
        if declared:
            yield Declare(key.text, declared, key.span)

    def names(self, node: Node) -> list[Declaration]:
        """One item of a list. Where it can only be a name, that needs no second pair of quotes."""
        if _is_text(node) and not re.search(r"""^\s*['‘]|[:,"“]|\bin\s+\S*\d|\sor\s+missing\b""", node.text):
            return [Declaration(self.word(node))]
        declared: list[Declaration] = self.piece(node, "declarations", "[x, y]")
        return declared

    def class_(self, name: Word, node: Node) -> Statement:
        if _is_text(node) and not _is_bitmap(node.text):
            return self.rule("class", name, node)
        points = map(self.point, node.items if node.kind == "list" else [node])
        return PointClass(name, [point for point in points if point], name.span)

    def point(self, node: Node) -> Point | Word | None:
        """None, once reported, for what is neither a point nor a bitmap."""
        report = self.document.report
        if node.kind == "list" and node.items:
            texts = [plain(item.text) for item in node.items]
            if all(map(_is_number, texts)):
                return Point(tuple(map(as_float, texts)), node.span)
            return Point.of([Entry(None, self.coordinate(item)) for item in node.items], node.span)
        elif node.kind == "map" and node.items:
            entries = [Entry(name, self.coordinate(value)) for name, value in self.pairs(node, "{x: 4, y: 0}")]
            return Point.of(entries, node.span)
        elif re.fullmatch(r"\s*\(.*\)\s*", node.text):
            point: Point = self.piece(node, "point", "")
            return point
        elif node.text.startswith("("):
            message = "YAML splits a point in round brackets at its commas"
            raise self.document.fatal(message, node.span, _SQUARE)
        elif node.kind == "quoted":
            return Word(node.text, node.span, "quoted")
        elif node.kind == "plain" and _is_bitmap(node.text):
            report("expected a point, or a bitmap in quotes", node.span, QUOTE_BITMAP)
        else:
            report("expected a point here", node.span, f"{_SQUARE}, and a class's points as [[4, 0], [0, 4]]")
        return None

    def coordinate(self, node: Node) -> Word:
        if not _is_text(node):
            raise self.expected("a number", node, "[4, 0]")
        if _is_empty(node) and node.text:
            return Word("missing", node.span)
        return self.word(node._replace(text=plain(node.text)) if _is_number(plain(node.text)) else node)

    def rows(self, node: Node) -> list[Row]:
        items = _one_or_many(node)
        head = items[0] if items else node
        is_point = head.kind == "map" or (head.items and _is_coordinate(head.items[0]))
        if is_point or (head.text and _is_bitmap(head.text)):
            items = [node]  # one row, with no list around it
        return [row for row in map(self.row, items) if row]

    def row(self, node: Node) -> Row | None:
        if node.text.startswith("(") and ")" not in node.text:
            self.point(node)  # which explains that YAML has split it
        if "->" in plain(node.text):
            row: Row = self.piece(node, "row", "")
            return row
        if node.kind != "list" or len(node.items) != 2:
            advice = "a row is a point and its target: [[0, 1], A]"
            self.document.report("expected a row here", node.span, advice)
            return None
        first, second = node.items
        point = self.point(first)
        target = self.word(second) if _is_text(second) else self.point(second)
        return Row(point, target) if point and target else None

    def data(self, node: Node) -> Data:
        options: dict[str, list[Word]] = {key: [] for key in DATA_OPTIONS}
        if _is_text(node):
            return Data(self.word(node), options, node.span)
        example = "{file: rows.csv, label: species}"
        fields = self.fields(node, ("file", *DATA_OPTIONS), example)
        if "file" not in fields:
            raise self.expected("the key file", node, example)
        for key in fields.keys() & options.keys():
            options[key] = list(map(self.word, _one_or_many(fields[key][1])))
        return Data(self.word(fields["file"][1]), options, node.span)

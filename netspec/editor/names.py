"""The names of a spec that may be half typed: what each is, and where it is declared."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, cast

from netspec.base.errors import NetspecError
from netspec.editor.checking import Contents
from netspec.editor.parsing import BLANK
from netspec.model.domain import Column
from netspec.numeric.exact import written
from netspec.read.language.declarations import declared_inputs, declared_outputs, typed
from netspec.read.language.document import Document
from netspec.read.language.hooks import beside
from netspec.read.language.points import implied_inputs
from netspec.read.language.rules import read_constants
from netspec.read.language.spelling import spelt
from netspec.read.language.syntax import (
    Data,
    Declaration,
    Declare,
    NetworkFile,
    PointClass,
    ReadoutCall,
    Rule,
    Span,
    Statement,
    Word,
    stated_rows,
)

Kind = Literal[
    "input", "output", "const", "region", "unit", "class", "category", "column", "file", "folder",
    "keyword", "key", "type", "function", "method", "option", "value",
]  # fmt: skip

_SHOWN_CHARACTERS = 400  # of a definition


class Entry(NamedTuple):
    """A word that can be completed, explained or followed."""

    name: str
    kind: Kind
    code: str = ""  # its declaration; it may hold the user's text
    about: str = ""  # in Markdown; it never holds the user's text
    span: Span | None = None  # where it is declared in the spec
    file: str = ""  # or else the file that it comes from


def file_statement(statements: Sequence[Statement]) -> Data | NetworkFile | None:
    return next((each for each in statements if isinstance(each, Data | NetworkFile)), None)


def _readout_classes(statements: Sequence[Statement]) -> list[Word]:
    options = (option for each in statements if isinstance(each, ReadoutCall) for option in each.call.options)
    lists = (value for key, value in options if key.text == "classes" and isinstance(value, list))
    return [word for value in lists for word in value if isinstance(word, Word)]


class Names:
    """The language's own readers give the types and the values. Their problems are for the checker to report."""

    def __init__(self, document: Document, statements: Sequence[Statement], contents: Contents) -> None:
        self.document = Document(document.text, document.file)
        self.statements = statements
        source = file_statement(statements)
        self.file = beside(document.file, source.file.text) if source else ""
        self.columns: dict[str, Column] = {}
        self.categories: dict[str, list[Entry]] = {}  # of each input
        self.declarations: list[Entry] = []  # a class may be among them more than once

        rules = [each for each in statements if isinstance(each, Rule)]
        self.conditions = {rule.name.text for rule in rules if rule.keyword == "class"}  # classes that have one
        with suppress(NetspecError):
            read_constants(self.document, [rule for rule in rules if rule.keyword == "const"])
        self._add_inputs(contents)
        self._add_outputs()
        for statement in statements:
            if isinstance(statement, Rule):
                self._add_rule(statement)
            elif isinstance(statement, PointClass):
                self._add(statement.name, "class", f"class {spelt(statement.name.text)}")
        if not self.of("output"):
            targets = {row.target.text: row.target for row in stated_rows(statements)[::-1] if type(row.target) is Word}
            for target in sorted(targets.values(), key=lambda word: word.span):
                self._add(target, "class", f"class {spelt(target.text)}")
        # A readout's classes, and declared outputs, rename those of a network file.
        listed = _readout_classes(statements)
        for name in listed:
            self._add(name, "class", f"class {spelt(name.text)}")
        self._add_from_file("class", () if listed else contents.classes)
        self._add_from_file("output", () if listed or self.of("output") else contents.outputs)
        self._add_from_file("unit", contents.units)
        self._add_from_file("column", contents.header)

    def of(self, *kinds: Kind) -> list[Entry]:
        """The first declaration of each name. Of two with one name, that of the earlier kind hides the other."""
        found: dict[str, Entry] = {}
        for kind in kinds:
            for entry in self.declarations:
                if entry.kind == kind:
                    found.setdefault(entry.name, entry)
        return list(found.values())

    def _add(self, name: Word, kind: Kind, code: str) -> None:
        if name.text != BLANK:
            self.declarations.append(Entry(name.text, kind, code, span=name.span))

    def _add_from_file(self, kind: Kind, names: Iterable[str]) -> None:
        self.declarations += [Entry(name, kind, f"{kind} {spelt(name)}", file=self.file) for name in names]

    def _declared(self, keyword: str) -> list[Declaration]:
        found = (each for each in self.statements if isinstance(each, Declare) and each.keyword == keyword)
        return [item for each in found for item in typed(each.items) if item.name.text != BLANK]

    def _add_inputs(self, contents: Contents) -> None:
        items = self._declared("inputs")
        in_file = {column.name: column for column in contents.columns}
        with suppress(NetspecError):
            inputs = declared_inputs(self.document, items)
            for column, item in zip(inputs.domain.columns, inputs.items, strict=True):
                is_bare = not (item.type or item.ranges or item.gaps)
                self._add_input(in_file.get(column.name, column) if is_bare else column, item)
            if not (items or self.file):
                for column in implied_inputs(self.document, stated_rows(self.statements))[0].columns:
                    self._add_input(column)
        # With a data file, `inputs` picks the columns. With a network, it may just narrow some of them.
        if not items or (not contents.header and self.columns.keys() <= in_file.keys()):
            for name, column in in_file.items():
                if name not in self.columns:
                    self._add_input(column)
            self.columns = {name: self.columns[name] for name in in_file} | self.columns  # in the file's order

    def _add_input(self, column: Column, item: Declaration | None = None) -> None:
        code = f"inputs {spelt(column.name)}: {column.declaration}"[:_SHOWN_CHARACTERS]
        entry = Entry(column.name, "input", code, span=item.name.span if item else None, file=self.file)
        spans = {word.text: word.span for word in item.categories} if item else {}
        categories = [
            entry._replace(name=name, kind="category", span=spans.get(name))
            for name in column.categories
            if name != BLANK
        ]
        self.columns[column.name] = column
        self.categories[column.name] = categories
        self.declarations += [entry, *categories]

    def _add_outputs(self) -> None:
        has_formulas = any(isinstance(each, Rule) and each.keyword == "output" for each in self.statements)
        with suppress(NetspecError):
            outputs = declared_outputs(self.document, self._declared("outputs"), "bit" if has_formulas else "real")
            for output, span in outputs.items():
                self._add(Word(output.name, span), "output", f"outputs {spelt(output.name)}: {output.declaration}")

    def _add_rule(self, rule: Rule) -> None:
        body = self.document.text[slice(*rule.condition.span)]
        if BLANK in repr(rule.condition):
            body = "..."
        sizes = rule.type.shape if rule.type else ()
        width = f": uint[{sizes[0].text}]" if sizes else ""
        code = f"{rule.keyword} {spelt(rule.name.text)}{width} = {body[:_SHOWN_CHARACTERS]}"
        value = self.document.constants.get(rule.name.text) if rule.keyword == "const" else None
        if value is not None and written(float(value)) != body:
            code += f"  # {written(float(value))}"
        self._add(rule.name, "class" if rule.keyword == "score" else cast(Kind, rule.keyword), code)

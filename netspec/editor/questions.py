"""Completion, hover and go to definition, at one offset of one text."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Icon
from pygls.uris import from_fs_path

from netspec.editor.checking import Facts
from netspec.editor.choices import choices
from netspec.editor.names import Entry, Kind, Names, file_statement
from netspec.editor.spots import Spot
from netspec.editor.text import Text
from netspec.read.language.document import NUMBER
from netspec.read.language.spelling import quoted, spelt
from netspec.read.language.syntax import Span

_ICONS: dict[Kind, Icon] = {
    "input": Icon.Variable,
    "output": Icon.Variable,
    "unit": Icon.Variable,
    "const": Icon.Constant,
    "region": Icon.Struct,
    "class": Icon.Class,
    "category": Icon.EnumMember,
    "column": Icon.Field,
    "file": Icon.File,
    "folder": Icon.Folder,
    "keyword": Icon.Keyword,
    "key": Icon.Keyword,
    "type": Icon.TypeParameter,
    "function": Icon.Function,
    "method": Icon.Method,
    "option": Icon.Property,
    "value": Icon.Value,
}
_MOST_OFFERS = 300
_OWN_WORDS = ("keyword", "key", "type", "function", "method", "option", "value")  # they never take quotes


def completions(text: Text, spot: Spot, names: Names, markdown: bool) -> types.CompletionList:
    if not spot.quote and re.match(NUMBER, spot.word):  # a list that opened at each number would catch the Enter key
        return types.CompletionList(False, [])
    replaced = text.range(spot.span)
    entries = [entry for entry in choices(spot, names) if not (spot.quote and entry.kind in _OWN_WORDS)]
    too_many = len(entries) > _MOST_OFFERS
    if too_many:  # the editor asks again at the next letter
        entries = [entry for entry in entries if entry.name.startswith(spot.word)][:_MOST_OFFERS]
    items = [
        types.CompletionItem(
            label=entry.name,
            kind=_ICONS[entry.kind],
            detail=entry.code or None,
            documentation=_markup([], entry.about, markdown) if entry.about else None,
            sort_text=f"{position:06}",
            filter_text=spot.quote + entry.name,
            text_edit=types.TextEdit(replaced, _written(entry, spot)),
        )
        for position, entry in enumerate(entries)
    ]
    return types.CompletionList(too_many, items)


def _written(entry: Entry, spot: Spot) -> str:
    name = entry.name
    if entry.kind in _OWN_WORDS:
        return name
    if entry.kind in ("file", "folder") or spot.quote:
        written = quoted(name)
    elif entry.kind in ("class", "category") and re.fullmatch(NUMBER, name):
        written = name
    else:
        written = name if name.isidentifier() and not name.isascii() else spelt(name)
    return written.replace('"', spot.quotes)


def _meant(spot: Spot, names: Names) -> Entry | None:
    """What the word at the spot stands for."""
    if not spot.word:
        return None
    for entry in names.declarations:
        if entry.span and entry.span[0] <= spot.span[0] < entry.span[1] and entry.name == spot.word:
            return entry
    for entry in choices(spot, names):
        if entry.kind in _OWN_WORDS:
            if not spot.quote and entry.name.partition(" ")[0] == spot.word:
                return entry
        elif entry.name == spot.word:
            return entry
    # The name of an array, as in `inputs pixel: bit[5, 5]`, is not the name of any input.
    return next((entry for entry in names.declarations if entry.span == spot.span), None)


def hover(text: Text, offset: int, spot: Spot | None, names: Names, facts: Facts, markdown: bool) -> types.Hover | None:
    entry = _meant(spot, names) if spot else None
    if spot is None or entry is None:
        found = next(
            ((span, fact) for span, fact in facts.points + facts.verdicts if span[0] <= offset < span[1]), None
        )
        return types.Hover(_markup([("text", found[1])], "", markdown), text.range(found[0])) if found else None
    fact = ""
    if entry.kind == "class":
        fact = facts.classes.get(entry.name, "")
    elif entry.kind == "method" or (entry.kind in ("keyword", "key") and entry.name == "method"):
        fact = facts.summary
    elif entry.kind == "keyword" and entry.name in ("assert", "require"):
        fact = _verdict(facts, spot.span)
    blocks = [(language, code) for language, code in (("netspec", entry.code), ("text", fact)) if code]
    if not (blocks or entry.about):
        return None
    return types.Hover(_markup(blocks, entry.about, markdown), text.range(spot.span))


def _verdict(facts: Facts, keyword: Span) -> str:
    """The verdict on the assertion that follows a keyword."""
    return next((fact for span, fact in facts.verdicts if span[0] >= keyword[1]), "")


def _markup(blocks: Sequence[tuple[str, str]], about: str, markdown: bool) -> types.MarkupContent:
    """The user's text goes only into blocks of code, whose fences are longer than any run of backticks in it."""
    parts = [about] if about else []
    for language, code in blocks:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        parts.append(f"{fence}{language}\n{code}\n{fence}" if markdown else code)
    return types.MarkupContent(
        types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText, "\n\n".join(parts)
    )


def definition(text: Text, uri: str, offset: int, spot: Spot | None, names: Names) -> types.Location | None:
    source = file_statement(names.statements)
    if source and source.file.span[0] <= offset <= source.file.span[1]:
        return _start_of(names.file)
    entry = _meant(spot, names) if spot else None
    if entry is None:
        return None
    return types.Location(uri, text.range(entry.span)) if entry.span else _start_of(entry.file)


def _start_of(file: str) -> types.Location | None:
    return line_of(file, 1) if os.path.isfile(file) else None


def line_of(file: str, line: int) -> types.Location:
    """Of a file that is not the spec."""
    position = types.Position(max(line - 1, 0), 0)
    return types.Location(from_fs_path(os.path.abspath(file)) or "", types.Range(position, position))

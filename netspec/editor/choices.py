"""The words that can stand at a spot. Completion offers them all; hover and definition look for the one there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import Field, fields
from itertools import islice, pairwise
from typing import Any

from lark import Token

from netspec.editor import glossary
from netspec.editor.names import Entry, Kind, Names
from netspec.editor.parsing import Context, context, keywords, statement_keywords
from netspec.editor.spots import Spot
from netspec.model.readout import RULES
from netspec.numeric.exact import written
from netspec.read.language import readouts
from netspec.read.language.declarations import TYPES
from netspec.read.language.expressions import FUNCTIONS
from netspec.read.language.hooks import beside
from netspec.read.language.shapes import SHAPES
from netspec.read.language.spelling import unquoted
from netspec.read.language.syntax import DATA_OPTIONS
from netspec.read.language.units import ACTIVATIONS
from netspec.read.language.yaml_spec import KEYS
from netspec.synthesis import methods

_DATA_VALUES = {"header": ("true", "false"), "delimiter": ("tab", "space"), "decimal": ()}
_MOST_FILES = 1_000


def choices(spot: Spot, names: Names) -> list[Entry]:
    if spot.before is None:
        keys = KEYS if spot.keys == "spec" else ("file", *DATA_OPTIONS)
        return _entries(keys, "key", glossary.KEYWORDS | glossary.KEYS)
    if rest := _rest_of_keyword(spot.before):
        return rest
    known = context(spot.before)
    words = [word for name, word in keywords().items() if name in known.accepted and word not in statement_keywords()]
    # A statement may start a line even if the one before is unfinished. Later in a line it is allowed, but rare.
    on_new_line = spot.starts_line and not any(token.type == "LPAR" for token in known.pending)
    in_line = spot.word and not known.pending and "INPUTS" in known.accepted
    if (on_new_line or in_line) and not spot.in_yaml:
        words += statement_keywords()
    found = _names(known, names, spot) if known.pending else []
    return found + _entries(words, "keyword", glossary.KEYWORDS)


def _entries(words: Iterable[str], kind: Kind, about: Mapping[str, str]) -> list[Entry]:
    return [Entry(word, kind, about=about.get(word, "")) for word in words]


def _special(*words: str) -> list[Entry]:
    return _entries(words, "value", glossary.NAMES)


def _text(token: Token) -> str:
    return unquoted(token) if token.type == "STRING" else str(token)


def _rest_of_keyword(before: str) -> list[Entry]:
    """After the first word of one such as `or missing`."""
    first = re.search(r"\b(\w+)\s+$", before[-100:])
    longer = {name: word for name, word in keywords().items() if first and word.startswith(f"{first[1]} ")}
    if not (first and longer):
        return []
    accepted = context(before[: -len(first[0])]).accepted
    possible = (word for name, word in longer.items() if name in accepted)
    return [Entry(word.partition(" ")[2], "keyword", about=glossary.KEYWORDS.get(word, "")) for word in possible]


def _names(known: Context, names: Names, spot: Spot) -> list[Entry]:
    keyword, *rest = known.pending
    types = [token.type for token in rest]
    if keyword in ("data", "network"):
        if not rest:
            return _files(spot, names)
        return _data_values(rest[1], names) if rest[1:] else []
    if keyword in ("method", "readout"):
        return _call(known)
    if keyword in ("inputs", "outputs"):
        return _declaration(types, names)
    if keyword in ("table", "expect") or _is_set(known):
        return _in_rows(known, names)
    if not rest and keyword not in ("assert", "require"):  # the name that is being defined
        if keyword == "output":
            return names.of("output")
        return names.of("class") if keyword in ("class", "score") else []
    return _in_condition(known, names)


def _is_set(known: Context) -> bool:
    """Whether a list of points is open, and not one of categories."""
    types = [token.type for token in known.pending]
    return "LBRACE" in types and types[types.index("LBRACE") - 1] not in ("IN", "NOT_IN")


def _files(spot: Spot, names: Names) -> list[Entry]:
    folder = spot.word[: spot.word.rfind("/") + 1]
    found = []
    with suppress(OSError, ValueError), os.scandir(beside(names.document.file, folder)) as listed:
        for item in islice(listed, _MOST_FILES):
            if item.is_dir():
                found.append(Entry(f"{folder}{item.name}/", "folder"))
            elif item.path != names.document.file:
                found.append(Entry(folder + item.name, "file"))
    return sorted(entry for entry in found if not entry.name.startswith(".", len(folder)))


def _data_values(option: str, names: Names) -> list[Entry]:
    return _entries(_DATA_VALUES[option], "value", {}) if option in _DATA_VALUES else names.of("column")


def _declaration(types: list[str], names: Names) -> list[Entry]:
    if "LBRACE" in types:
        return []
    if types[-1:] == ["COLON"]:
        return _entries(TYPES, "type", glossary.TYPES)
    return names.of("const") if "IN" in types else names.of("column")


def _call(known: Context) -> list[Entry]:
    """A method or a readout, an option that is not yet set, or a value."""
    keyword, *rest = known.pending
    if not rest:
        if keyword == "readout":
            return [Entry(rule, "method", about=f"{about.capitalize()}.") for rule, about in RULES.items()]
        return [Entry(name, "method", about=_about_method(name)) for name in methods.METHODS]
    if keyword == "readout":
        about = glossary.READOUT_OPTIONS
        options = [Entry(name, "option", example, about.get(name, "")) for name, example in readouts.OPTIONS.items()]
        values = {}
    else:
        declared = fields(methods.module(rest[0]).Options) if rest[0] in methods.METHODS else ()
        options = list(map(_option, declared))
        values = {field.name: field.metadata["kind"].words for field in declared}
    given = [str(name) for name, sign in pairwise(known.tokens) if sign.type == "EQUAL"]
    if any(token.type == "EQUAL" for token in rest):
        about_option = next((option.about for option in options if option.name == given[-1]), "")
        return [Entry(word, "value", about=about_option) for word in values.get(given[-1], ())]
    return [option for option in options if option.name not in given]


def _about_method(name: str) -> str:
    tasks = ", ".join(methods.TASKS[task][0] for task in methods.METHODS[name].tasks)
    return f"{glossary.METHODS.get(name, '')}\n\nIt works on: {tasks}."


def _option(field: Field[Any]) -> Entry:
    about = f"{glossary.OPTIONS.get(field.name, '')}\n\nIt takes {field.metadata['kind'].description}."
    if field.default is None:
        return Entry(field.name, "option", about=f"{about} By default it is not set.")
    default = written(field.default) if isinstance(field.default, float) else str(field.default).lower()
    return Entry(field.name, "option", f"{field.name} = {default}", f"{about} The default is `{default}`.")


def _in_rows(known: Context, names: Names) -> list[Entry]:
    types = [token.type for token in known.pending]
    if types[-1] == "ARROW":
        if names.of("output"):
            return names.of("const")
        return names.of("class") + (_special("none") if known.pending[0] == "expect" else [])
    if "LPAR" not in types[types.index("LBRACE") if "LBRACE" in types else 0 :]:
        return []
    opening = max(n for n, token in enumerate(known.tokens) if token.type == "LPAR")
    point = known.tokens[opening + 1 :]
    if "ARROW" in types:
        return names.of("const") if types[-1] == "EQUAL" else names.of("output", "const")
    if types[-1] == "EQUAL":
        return _values_of(_text(point[-2]), names)
    position = sum(token.type == "COMMA" for token in point)
    in_order = list(names.columns)[position : position + 1]
    named = {_text(name) for name, sign in pairwise(point) if sign.type == "EQUAL"}
    values = _values_of(in_order[0], names) if in_order and not named else []
    return values + [entry for entry in names.of("input") if entry.name not in named]


def _values_of(name: str, names: Names) -> list[Entry]:
    column = names.columns.get(name)
    if column is None:
        return names.of("const")
    values = names.categories[name] if column.categories else names.of("const")
    allowed = {"missing": column.gaps, "another": column.others}
    return values + _special(*(word for word in allowed if allowed[word]))


def _in_condition(known: Context, names: Names) -> list[Entry]:
    keyword = known.pending[0]
    is_claim = keyword in ("assert", "require")
    if "NAME" not in known.accepted:
        return []
    subject = _subject(known.pending)
    if subject == "answer" and is_claim:
        return names.of("class") + _special("none")
    if categories := names.categories.get(subject):
        return categories
    if keyword == "const":
        return names.of("const") + _entries(FUNCTIONS, "function", glossary.FUNCTIONS)
    if known.pending[-1].type in ("LPAR", "COMMA") and any(token in SHAPES for token in known.pending[-4:]):
        return names.of("input")

    found = names.of("input", "const", "region", "unit", "output")
    # A class is a condition only if it was defined by one.
    taken = {entry.name for entry in found}
    found += [entry for entry in names.of("class") if entry.name in names.conditions - taken]
    if is_claim and names.of("class"):
        found += _special("answer")
    elif keyword == "class" and known.pending[-1].type == "EQUAL":
        found += _special("otherwise")
    functions = ACTIVATIONS if keyword == "unit" else (*FUNCTIONS, *SHAPES)
    return found + _entries(functions, "function", glossary.FUNCTIONS) + _special("true", "false")


def _subject(pending: list[Token]) -> str:
    """The name before the `==`, `!=` or `in {` that the cursor follows."""
    types = [token.type for token in pending]
    if "LBRACE" in types:
        return _text(pending[types.index("LBRACE") - 2])
    return _text(pending[-2]) if pending[-1] in ("==", "!=", "≠") else ""

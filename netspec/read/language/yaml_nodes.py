"""YAML as a tree of text with positions. Nothing is typed here, so `no` and `010` stay as written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from netspec.base import limits
from netspec.base.errors import NetspecError
from netspec.read.language import habits
from netspec.read.language.document import Document, plain
from netspec.read.language.syntax import Span

QUOTE_BITMAP = 'quote a bitmap, as in "..#.. #####": in YAML, a # after a space starts a comment'
_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "seq", "map"))}
_CHARACTERS_A_VALUE = 8  # so that aliases of one long text count for what they cost
_PLAIN_WORDS = {
    "did not find expected": "expected",
    "<document start>": "the end of the text",
    "<stream end>": "the end of the text",
    "end of stream": "end of the text",
    "node content": "a value",
    "flow node": "list or mapping",
    "flow sequence": "list",
    "scalar": "text",
}


class Node(NamedTuple):
    kind: str  # plain, quoted, list or map
    text: str
    items: list[Node]  # of a map, keys and values by turns
    span: Span


def compose(document: Document) -> Node:
    """The tree of a file that holds one YAML document."""
    text = plain(document.text)
    if control := re.search("[\0-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]", text):
        raise document.fatal("YAML does not allow this character", control.span(), "remove it")
    try:
        roots = [root for root in _roots(document, text) if root.kind != "plain" or root.text]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(document, error) from None
    if len(roots) > 1:
        raise document.fatal("this is a second YAML document", roots[1].span, "keep one network in a file")
    return roots[0] if roots else Node("map", "", [], (0, 0))


def events(text: str) -> Iterator[Any]:
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML has the fast one only if it was built with libyaml
    return iter(loader(text).get_event, None)


def unfolded(document: Document, node: Node) -> str:
    """The text of a node, with line breaks where YAML has joined its lines with spaces."""
    start, end = node.span
    source = plain(document.text[start:end])
    if "\n" not in source:
        return node.text
    # YAML keeps a line break that is followed by an empty line. The indentation stops `---` from ending the text.
    spaced_out = source.replace("\n", "\n\n ")
    try:
        return next(str(event.value) for event in events(spaced_out) if isinstance(event, yaml.ScalarEvent))
    except yaml.MarkedYAMLError:
        advice = "start it with |, and give each of its lines the same indentation"
        raise document.fatal("this text holds a # and runs over several lines", node.span, advice) from None


def _roots(document: Document, text: str) -> list[Node]:
    """Build from events: the library's own composer recurses, and would not count what aliases add."""
    items: list[Node] = []  # of the innermost list or map that is open
    none: list[Node] = []  # shared by all texts, to save memory
    opened: list[tuple[Any, list[Node], int]] = []  # for each open one: its event, its parent's items, and `size` then
    anchors: dict[str | None, tuple[Node, int]] = {}  # each anchored node, and its size
    size = 0  # the values so far
    aliased = 0  # how many of those came from aliases
    for event in events(text):
        span = (event.start_mark.index, event.end_mark.index)
        before = size
        if isinstance(event, yaml.ScalarEvent):
            node = Node("quoted" if event.style else "plain", event.value, none, span)
            size += 1 + len(event.value) // _CHARACTERS_A_VALUE
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event, items, size))
            items = []
            if len(opened) > limits.NESTING:
                raise document.too_deep(span)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            inner = items
            event, items, before = opened.pop()
            kind = "list" if isinstance(event, yaml.SequenceStartEvent) else "map"
            node = Node(kind, "", inner, (event.start_mark.index, span[1]))
            size += 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                advice = f"mark a finished value with &{event.anchor} first, or put this text in quotes"
                raise document.fatal("this alias has no anchor before it", span, advice)
            node, added = anchors[event.anchor]
            size += added
            aliased += added
            if aliased > limits.YAML_ALIAS_NODES:
                message = f"aliases add more than {limits.YAML_ALIAS_NODES:,} values to this spec"
                raise document.fatal(message, span, "write the values out, or keep them in a data file")
            items.append(node)
            continue
        else:
            continue
        if event.tag not in _TAGS:
            raise document.fatal("a spec has no use for YAML tags", node.span, "remove it; for !, write not")
        if event.anchor:
            anchors[event.anchor] = node, size - before
        items.append(node)
    return items


def _syntax_error(document: Document, error: yaml.MarkedYAMLError) -> NetspecError:
    marks = [mark.index for mark in (error.context_mark, error.problem_mark) if mark]
    at = min(marks[-1], len(document.text.rstrip()))
    line = document.place((at, at)).text
    advice = "check the indentation and the brackets; text with ': ', '[' or '{' in it may need quotes"
    if bitmap := re.compile(r"[\[,] *([#.]{2,})[\s,\]]").search(document.text, marks[0], at + 1):
        return document.fatal("this bitmap has no quotes", bitmap.span(1), QUOTE_BITMAP)
    if "nesting" in (error.problem or ""):  # libyaml looks ahead, so its own limit may come first
        return document.too_deep((at, at + 1))
    if "\t" in line:
        advice = "indent with spaces: YAML does not allow tabs there"
    elif "quoted scalar" in (error.context or ""):
        at = marks[0]
        advice = "close this quote; a backslash between double quotes is written twice"
    elif pasted := habits.pasted(line):
        advice = pasted
    elif re.search(r"(?m)^ *(%|//|/\*|;)", document.text[: at + 1]):
        advice = "a comment starts with #"
    words = f"{error.problem} {error.context or ''}".strip()
    for jargon, word in _PLAIN_WORDS.items():
        words = words.replace(jargon, word)
    return document.fatal(f"this is not valid YAML: {words}", (at, at + 1), advice)

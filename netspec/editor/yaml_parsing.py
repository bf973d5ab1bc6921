"""Half-typed YAML: the .ns text that would lead to the same spot, and the statements that can be saved."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import yaml

from netspec.base.errors import NetspecError
from netspec.editor.parsing import BLANK
from netspec.editor.spots import Spot, in_ns
from netspec.read.language.document import Document, plain
from netspec.read.language.syntax import DATA_OPTIONS, Statement
from netspec.read.language.yaml_nodes import events
from netspec.read.language.yaml_spec import DEFINITIONS, KEYS, parse_yaml

_TOP_KEY = re.compile(r"""(?m)^["']?(\w[\w.-]*)["']? *:""")
_CLOSERS = ("", "]", "}", "]]", "]}", '"', '"]')
_MOST_FAULTS = 5  # lines that are passed over under one key
_CURSOR = "\ue000"  # a character for private use, which YAML takes as part of any text


def looks_like_spec(text: str) -> bool:
    """Other tools' files may have a key or two in common with a spec, such as `inputs` or `data`."""
    keys = _TOP_KEY.findall(text)
    return 2 * sum(key in KEYS for key in keys) > len(keys)


def statements(document: Document) -> list[Statement]:
    with suppress(NetspecError):
        return parse_yaml(Document(document.text, document.file))
    text = document.text
    starts = [match.start() for match in _TOP_KEY.finditer(text)]
    return [each for start, end in pairwise([*starts, len(text)]) for each in _saved(text[start:end].rstrip(), start)]


def _saved(entry: str, start: int) -> list[Statement]:
    """What one key holds, with its brackets closed, or else without its broken lines. Offsets stay as they are."""
    lines = entry.split("\n")
    for _ in range(_MOST_FAULTS):
        faults = []
        for closer in _CLOSERS:
            try:
                return parse_yaml(Document(" " * (start - 1) + "\n" * min(start, 1) + "\n".join(lines) + closer, ""))
            except NetspecError as error:
                faults.append(error.problems[-1].place)
        broken = (faults[0].line if faults[0] else 1) - 1 - min(start, 1)
        lines[broken] = " " * len(lines[broken])
    return []


@dataclass
class _Level:
    """A list or a mapping that is open."""

    is_map: bool
    count: int = 0  # of its items so far; in a mapping, keys and values by turns
    key: str = ""  # the latest
    starts_with_point: bool = False

    @property
    def at_key(self) -> bool:
        return self.is_map and self.count % 2 == 0

    def add(self, text: str | None) -> None:
        """An item has ended. None stands for a list or a mapping."""
        if self.at_key:
            self.key = text or ""
        if self.count == 0:
            self.starts_with_point = text is None or bool(re.fullmatch(r"[#.\s]+|\(.*\)", text))
        self.count += 1


def _path(text: str) -> tuple[list[_Level], yaml.ScalarEvent] | None:
    """The text that holds the cursor, and what is open around it."""
    levels: list[_Level] = []
    with suppress(yaml.YAMLError, UnicodeError):
        for event in events(text):
            if isinstance(event, yaml.ScalarEvent) and _CURSOR in event.value:
                return levels, event
            if isinstance(event, yaml.CollectionStartEvent):
                levels.append(_Level(isinstance(event, yaml.MappingStartEvent)))
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                levels.pop()
            if levels and isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
                levels[-1].add(getattr(event, "value", None))
    return None


def spot(text: str, offset: int) -> Spot | None:
    """None in a comment, and where the text before the cursor is no YAML."""
    line_start = text.rfind("\n", 0, offset) + 1
    line = text[line_start:offset]
    if re.fullmatch(r"\w*", line):
        top = in_ns(text, offset)
        return top and top._replace(before=None, keys="spec")
    start = max((match.start() for match in _TOP_KEY.finditer(text, 0, offset)), default=0)
    before = plain(text[start:offset]) + _CURSOR
    found = next(filter(None, (_path(before + ending) for ending in ("", ":", '"', "'"))), None)
    if found is None or not found[0]:
        return None
    levels, event = found
    typed = event.value.partition(_CURSOR)[0]
    quote = event.style if event.style in ('"', "'") else ""
    rest = re.match(f"[^{quote}\n]*" if quote else r"[^\n]*", text[offset:])
    assert rest
    lead, is_one_word = _lead(levels, typed)

    keys = [level.key for level in levels if level.is_map and not level.at_key]
    if keys == ["data"] and not quote and (levels[-1].at_key or line.strip() == typed.strip()):
        key = in_ns(text, offset)
        return key and key._replace(before=None, keys="data")
    if lead is None or (is_one_word and len(typed) > len(line)):  # YAML may have joined two lines
        return None
    if is_one_word:
        tail = rest[0] if quote else re.split(r"[,\]}]|:(?!\S)| #", rest[0])[0].rstrip()
        end = offset + len(tail)
        if quote and text.startswith(quote, end):
            end += 1
        return Spot(lead, (offset - len(typed) - len(quote), end), typed + tail, quote, in_yaml=True)
    inner = in_ns(lead + typed + rest[0], len(lead + typed))
    if inner is None:
        return None
    shift = offset - len(lead + typed)
    span = (inner.span[0] + shift, inner.span[1] + shift)
    return inner._replace(span=span, in_yaml=True, quotes="'" if quote == '"' else '"')


def _lead(levels: list[_Level], typed: str) -> tuple[str | None, bool]:
    """The .ns text that would stand before the text at the cursor; and whether all of that text is one name."""
    top, *inner = levels
    section = top.key
    named = next((level for level in inner if level.is_map), None)  # of `name: value`
    at_value = named is not None and not named.at_key
    if section in ("method", "readout", "assert", "require"):
        return f"{section} ", False
    if section in ("data", "network"):
        is_option = named is not None and named.key in DATA_OPTIONS
        return (f'data "" {named.key} ' if named and is_option else f"{section} "), True
    if section in ("table", "expect"):
        return _row_lead(inner, typed)
    if section in ("inputs", "outputs") and named and at_value:
        if inner[-1] is not named:  # a list of categories
            return f"{section} {BLANK}: {{", True
        is_formula = section == "outputs" and not re.fullmatch(r"\w*", typed)
        return (f"output {BLANK} = " if is_formula else f"{section} {BLANK}: "), False
    if section in ("inputs", "outputs"):
        return ("output " if "=" in typed else f"{section} "), False
    keyword = "class" if section == "classes" else DEFINITIONS.get(section, ("",))[0]
    if not keyword:
        return None, False
    if named is None or not at_value:
        return f"{keyword} ", True
    if inner[-1] is named:
        return f"{keyword} {BLANK} = ", False
    return _point_lead(inner[-1]), True


def _row_lead(inner: list[_Level], typed: str) -> tuple[str, bool]:
    if not inner or "->" in typed or typed.startswith("("):
        return "expect ", False
    level = inner[-1]
    if not level.is_map and level.count == 1 and level.starts_with_point:
        return "expect (0) -> ", True
    if len(inner) > 1 and inner[-2].count == 1 and inner[-2].starts_with_point and level.is_map and level.at_key:
        return "expect (0) -> (", True
    return _point_lead(level), True


def _point_lead(level: _Level) -> str:
    if not level.is_map:
        return "expect (" + "0, " * level.count
    key = level.key.replace("\\", "\\\\").replace('"', '\\"')
    return f"expect ({BLANK} = 0, " if level.at_key else f'expect ("{key}" = '

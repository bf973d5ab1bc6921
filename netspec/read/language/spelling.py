"""Between names and the words of a spec: how to write a name, and which label a word means."""

from __future__ import annotations

import re
from collections.abc import Sequence

from netspec.model.readout import Label

# Without quotes, each of these means something else somewhere.
_RESERVED = {"not", "true", "false", "otherwise", "answer", "none", "missing", "another"}


def spelt(name: str) -> str:
    """The name as a spec has it, in quotes if it needs them."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in _RESERVED:
        return name
    return quoted(name)


def quoted(name: str) -> str:
    escaped = name.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\u{{{ord(c):x}}}" for c in escaped) + '"'


def unquoted(string: str) -> str:
    """What a pair of quotes holds. Any other backslash stays, as in a Windows path."""
    escape = rf"\\(?:([\\{string[0]}])|u\{{((?:10|[0-9a-fA-F])?[0-9a-fA-F]{{1,4}})\}})"
    return re.sub(escape, lambda match: match[1] or chr(int(match[2], 16)), string[1:-1])


def position_among(text: str, labels: Sequence[Label]) -> int | None:
    """Of the class or the category that is written so; or else of the one that is the same number, as 1.0 is 1."""
    for position, label in enumerate(labels):
        if str(label) == text:
            return position
    from netspec.read.tables.inputs import positions_among

    position = positions_among([text], labels)[0]
    return None if position < 0 else position

"""Finding the grammar, and keeping its parse tables between runs."""

from __future__ import annotations

import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import lark

from netspec.base.files import cache_folder, shipped_folder

STARTS = ["spec", "declarations", "type", "condition", "method", "row", "point"]


def grammar_file() -> Path:
    return shipped_folder("grammars") / "netspec.lark"


def load_parser(builder: object) -> lark.Lark:
    """An LALR parser that hands each rule's parts to the builder's method of that name."""
    grammar = grammar_file().read_text("utf-8")

    # The tables are a pickle, so they must not sit where another user could write them.
    home = cache_folder()
    version = zlib.crc32(f"{grammar}{STARTS}{lark.__version__}{sys.version_info[:2]}".encode())
    cached = home / f"parser-{version:08x}"
    # Lark writes in place, so a new cache gets a private name until it is whole.
    target = cached if os.path.exists(cached) else home / f"draft-{os.urandom(6).hex()}"
    with suppress(OSError):
        home.mkdir(0o700, parents=True, exist_ok=True)
    parser = lark.Lark(
        grammar, parser="lalr", start=STARTS, keep_all_tokens=True, transformer=builder, cache=str(target)
    )
    with suppress(OSError):
        target.replace(cached)
    return parser

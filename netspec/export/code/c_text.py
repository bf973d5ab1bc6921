"""Small pieces of C's syntax."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from netspec.model.footprint import TARGETS, Footprint, Target

TEST_VECTORS = 4
_LINE_WIDTH = 110
_AVR_FLASH = 32_768
_AVR_RAM = 2048


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def block(head: str, *body: str) -> list[str]:
    return [f"{head} {{".lstrip(), *indented(body), "}"]


def count_up(counter: str, count: int) -> str:
    return f"for ({counter} = 0; {counter} < {count}; {counter}++)"


def plus(offset: int, index: str) -> str:
    return f"{offset} + {index}" if offset else index


def array(declaration: str, texts: Sequence[str]) -> list[str]:
    per_line = max(1, _LINE_WIDTH // (2 + max(map(len, texts))))
    rows = (", ".join(texts[n : n + per_line]) + "," for n in range(0, len(texts), per_line))
    return [f"{declaration} = {{", *indented(rows), "};"]


def float32_literal(value: float) -> str:
    return f"{np.float32(value)!s}f"


def prefixed(text: str, prefix: str) -> str:
    """For netspec's own text only, where `$` is the header's prefix, and `@` the same in capitals."""
    return text.replace("$", prefix).replace("@", prefix.upper())


def size_notes(tables: int, footprint: Footprint, target: Target, how: str) -> list[str]:
    """`how` is "at most" or "about"."""
    flash, ram, cycles = footprint
    costs = f"{flash:,} bytes of flash, {ram:,} bytes of RAM, all on the stack, and {cycles:,} cycles"
    notes = [f"Its weights and other tables take {tables:,} bytes.", f"On {TARGETS[target]}, it takes {how} {costs}."]
    if target == "avr" and (flash > _AVR_FLASH or ram > _AVR_RAM):
        notes.append(f"That does not fit the chip, which has {_AVR_FLASH:,} bytes of flash and {_AVR_RAM:,} of RAM.")
    return notes

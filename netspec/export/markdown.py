"""The weight table as Markdown."""

from __future__ import annotations

from collections.abc import Iterator
from typing import BinaryIO

from netspec.export.escape import markdown
from netspec.export.formats import Options, write_lines
from netspec.export.tables import notes, sections
from netspec.network import Circuit


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    write_lines(file, _lines(circuit))
    return ()


def _lines(circuit: Circuit) -> Iterator[str]:
    yield "# Weight table\n"
    yield from (f"- {markdown(note)}" for note in notes(circuit))
    for section in sections(circuit, markdown, str):
        yield f"\n## {section.title}\n"
        if section.lead:
            yield f"{section.lead}\n"
        yield f"| {' | '.join(section.headings)} |"
        yield "|" + "".join("--:|" if heading == "bias" else "---|" for heading in section.headings)
        yield from (f"| {' | '.join(map(' '.join, row))} |" for row in section.rows)

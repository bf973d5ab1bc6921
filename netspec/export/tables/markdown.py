"""The weight table as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from netspec.convert.tables.details import detail_pieces
from netspec.convert.tables.wording import DETAILS
from netspec.export.escape import markdown
from netspec.export.tables.content import NUMBER_HEADINGS, Section, notes, sections
from netspec.export.writing import Options, write_lines
from netspec.model.circuit import Circuit


def write(circuit: Circuit, file: BinaryIO, options: Options) -> tuple[str, ...]:
    remarks = [*notes(circuit, options.fictive), *options.provenance.sentences]
    write_lines(file, document("Weight table", remarks, sections(circuit, markdown, str, options.fictive)))
    write_lines(file, ["", *(f"<!-- {DETAILS}{piece} -->" for piece in detail_pieces(circuit))])
    return ()


def document(title: str, remarks: Iterable[str], tables: Iterable[Section]) -> Iterator[str]:
    yield f"# {title}\n"
    yield from (f"- {markdown(remark)}" for remark in remarks)
    for section in tables:
        yield f"\n## {section.title}\n"
        if section.lead:
            yield f"{section.lead}\n"
        yield from table(section.headings, section.rows)


def table(headings: list[str], rows: Iterable[list[Sequence[str]]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield "|" + "".join("--:|" if heading in NUMBER_HEADINGS else "---|" for heading in headings)
    yield from (f"| {' | '.join(map(' '.join, row))} |" for row in rows)

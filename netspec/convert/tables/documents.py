"""The weight table in Markdown or LaTeX. Both have notes, a table of the inputs, and a table for each layer."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from netspec.base.errors import NetspecError, Place, counted
from netspec.convert.tables.answers import Mark, circuit_of, read_marks
from netspec.convert.tables.details import read_details
from netspec.convert.tables.table import CONSTANTS, Table, Unit, Weight, flag, number
from netspec.convert.tables.wording import DETAILS, LATEX
from netspec.model.circuit import Circuit

_LAYER = re.compile(r"Layer ([0-9]{1,9}):(.*)")
_NAMED_WEIGHT = re.compile(r"\s*(.*?)\s*:\s*([^\s:,]+)\s*(?:,|$)")
_FROM_LATEX = {spelling: character for character, spelling in LATEX.items()}
_LATEX_SPELLING = re.compile("|".join([r"\{\[\}U\+(10[0-9A-F]{4}|[0-9A-F]{4,5})\{\]\}", *map(re.escape, _FROM_LATEX)]))
_LATEX_NUMBER = re.compile(r"\$([-+0-9. ]+)(?:\\times ?10\^\{([-+]?[0-9]+)\})?\$")


@dataclass
class _Section:
    title: str
    place: Place
    prose: list[str] = field(default_factory=list)
    rows: list[tuple[list[str], Place]] = field(default_factory=list)  # the first has the headings


def read_markdown(text: str, file: str) -> Circuit:
    sections = [_Section("", Place(file))]
    pieces = []
    for line, place in _lines(text, file):
        if line.startswith(f"<!-- {DETAILS}"):
            pieces.append(line.removeprefix(f"<!-- {DETAILS}").removesuffix(" -->"))
        elif line.startswith("#"):
            sections.append(_Section(_from_markdown(line.lstrip("#")), place))
        elif not line.startswith("|"):
            sections[-1].prose.append(_from_markdown(re.sub(r"^[-*] ", "", line)))
        elif line.strip("|-: "):
            sections[-1].rows.append((list(map(_from_markdown, _cells(line[1:], "|"))), place))
    return _circuit(sections, pieces, file)


def read_latex(text: str, file: str) -> Circuit:
    sections = [_Section("", Place(file))]
    pieces = []
    in_table = False
    for line, place in _lines(text, file):
        if line.startswith(f"% {DETAILS}"):
            pieces.append(place.text.lstrip().removeprefix(f"% {DETAILS}"))
            continue
        line = _cells(f"{line}%", "%")[0].strip()
        if title := re.fullmatch(r"\\(?:sub)?section\*?\{(.*)\}", line):
            sections.append(_Section(_from_latex(title[1]), place))
        elif edge := re.search(r"\\(begin|end)\{(tabular|longtable)\}", line):
            in_table = edge[1] == "begin"
        elif not in_table:
            sections[-1].prose.append(_from_latex(re.split(r"\\par\b", line)[0]))
        elif row := re.sub(r"\\(hline|endhead|endfoot|(top|mid|bottom)rule)\b", "", line).strip():
            cells = _cells(row.removesuffix("\\\\") + " &", "&")
            _add_latex_row(sections[-1], list(map(_from_latex, cells)), place)
    return _circuit(sections, pieces, file)


def _add_latex_row(section: _Section, cells: list[str], place: Place) -> None:
    """A long list of weights goes on in rows that have no name."""
    if cells[0] or len(section.rows) < 2 or len(cells) != len(section.rows[-1][0]):
        section.rows.append((cells, place))
        return
    earlier = section.rows[-1][0]
    earlier[:] = [f"{start} {rest}".strip() for start, rest in zip(earlier, cells, strict=True)]


def _lines(text: str, file: str) -> Iterator[tuple[str, Place]]:
    for count, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield line.strip(), Place(file, count, text=line)


def _cells(line: str, mark: str) -> list[str]:
    """The texts that each end with the mark, or with the line. A backslash takes the next character for itself."""
    cells = [""]
    for part in re.split(rf"(\\.|[{mark}])", line):
        if part == mark:
            cells.append("")
        else:
            cells[-1] += part
    return cells if cells[-1].strip() else cells[:-1]


def _from_markdown(text: str) -> str:
    return re.sub(r"\\([^\w\s]|_)|&#?\w+;", lambda match: match[1] or html.unescape(match[0]), text).strip()


def _from_latex(text: str) -> str:
    text = text.replace(r"\allowbreak", "")
    # A dollar sign in a name has a backslash before it, so it cannot end a number.
    text = _LATEX_NUMBER.sub(lambda match: match[1].replace(" ", "") + (f"e{match[2]}" if match[2] else ""), text)
    return _LATEX_SPELLING.sub(
        lambda match: chr(int(match[1], 16)) if match[1] else _FROM_LATEX[match[0]], text
    ).strip()


def _circuit(sections: list[_Section], pieces: list[str], file: str) -> Circuit:
    table = Table(details=read_details(pieces, Place(file)))
    marks = []
    before: list[str] = []
    for section in sections:
        table.notes += section.prose
        if section.title == "Inputs":
            table.inputs = [(row["input"], row["type"], place) for row, place in _records(section, "input", "type")]
            before = [name for name, _, _ in table.inputs]
        elif layer := _LAYER.fullmatch(section.title):
            if not (activation := re.search(r"Activation: (\w+)", " ".join(section.prose))):
                raise NetspecError("this layer has no activation", section.place, "add a line: Activation: sign.")
            names = []
            earlier = {*(name for name, _, _ in table.inputs), *(unit.name for unit in table.units)}
            for row, place in _records(section, "unit", "weights", _constant_heading(section)):
                strict = flag(row.get("strict", ""), place)
                unit = Unit(row["unit"], int(layer[1]), layer[2].strip(), activation[1], strict, place)
                for heading in row.keys() & CONSTANTS:
                    unit.set_constant(heading, number(row[heading], place), place)
                unit.weights = _weights(row["weights"], before, earlier, place)
                table.units.append(unit)
                names.append(unit.name)
                marks.append(Mark(unit.name, row.get("class", row.get("output", "")), row.get("order", ""), place))
            before = names
        elif section.rows and "weights" in section.rows[0][0]:
            raise NetspecError("cannot tell which layer this is", section.place, "title it as in: Layer 2: and")
    if not table.inputs or not table.units:
        advice = "netspec reads the tables that it wrote, with the sections Inputs, Layer 1 and so on"
        raise NetspecError("this is not a weight table", Place(file), advice)
    read_marks(table, marks)
    return circuit_of(table)


def _constant_heading(section: _Section) -> str:
    return "threshold" if section.rows and "threshold" in section.rows[0][0] else "bias"


def _records(section: _Section, *needed: str) -> Iterator[tuple[dict[str, str], Place]]:
    headings = section.rows[0][0] if section.rows else []
    if missing := [heading for heading in needed if heading not in headings]:
        raise NetspecError(f"this section needs a table with the column {missing[0]}", section.place)
    for cells, place in section.rows[1:]:
        if len(cells) != len(headings):
            raise NetspecError(f"this row has {counted(len(cells), 'cell')}, and its table has {len(headings)}", place)
        yield dict(zip(headings, cells, strict=True)), place


def _weights(text: str, before: list[str], earlier: set[str], place: Place) -> list[Weight]:
    """From `(1, -1)` over the layer before, or from `H3: 1, H7: -1`."""
    if text.startswith("(") and text.endswith(")") and ":" not in text:
        values = text[1:-1].split(",")
        if len(values) != len(before):
            problem = f"this unit has {counted(len(values), 'weight')} for {counted(len(before), 'signal')}"
            raise NetspecError(problem, place, "give one for each, or name them, as in H1: 1, H3: -1")
        return [Weight(source, number(value, place), place) for source, value in zip(before, values, strict=True)]
    weights = []
    start = 0
    while start < len(text):
        if not (first := _NAMED_WEIGHT.match(text, start)):
            raise NetspecError("cannot read these weights", place, "write (1, -1), or name them: H1: 1, H3: -1")
        source, match = first[1], first
        # A name may itself look like a weight and a comma, so it goes on until it is one that is known.
        while source not in earlier and (longer := _NAMED_WEIGHT.match(text, match.end())):
            source, match = text[first.start(1) : longer.end(1)], longer
        if source not in earlier:
            source, match = first[1], first
        weights.append(Weight(source, number(match[2], place), place))
        start = match.end()
        if source not in earlier:  # the error for it comes with the circuit
            break
    return weights

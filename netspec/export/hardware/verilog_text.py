"""Small pieces of Verilog's syntax, and the module that both of its printers fill."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from netspec.export.hardware.names import Names, for_verilog, identifier

_LINE_WIDTH = 110
_MOST_TERMS = 64  # within one pair of brackets, since tools recurse for each term


def bits_for(low: int, high: int) -> int:
    """In two's complement."""
    return max(~low, high, 0).bit_length() + 1


def signed(value: int, bits: int = 1) -> str:
    """A literal of at least so many bits. Its digits always fit as a positive number, so any context can extend it."""
    return f"{'-' if value < 0 else ''}{max(bits, abs(value).bit_length() + 1)}'sd{abs(value)}"


def joined(operator: str, terms: Sequence[str]) -> str:
    """For an operator whose terms can be grouped in any way."""
    if len(terms) > _MOST_TERMS:
        starts = range(0, len(terms), _MOST_TERMS)
        return joined(operator, [f"({joined(operator, terms[n : n + _MOST_TERMS])})" for n in starts])
    return f" {operator} ".join(terms)


def total(terms: Sequence[str]) -> str:
    """The sum of some terms, each of which may start with a minus sign."""
    return joined("+", terms).replace(" + -", " - ")


def statement(text: str, depth: int = 1) -> list[str]:
    """Indented lines, broken before an operator or after a comma. No name holds a space."""
    lines = []
    line = " " * (4 * depth - 1)
    for part in re.split(r" (?=(?:[-+]|>=|&&) )|(?<=,) (?=\w)", text):
        if len(line) + len(part) > _LINE_WIDTH and line.strip():
            lines.append(line)
            line = " " * (4 * depth + 3)
        line += f" {part}"
    return [*lines, line]


class Port(NamedTuple):
    """`places` is for a port of gates: the input or output that each bit is, from the lowest."""

    name: str
    bits: int = 1
    signed: bool = False
    lowest: int | None = None  # the index of a bus's lowest bit
    comment: str = ""
    places: Sequence[int] = ()

    @property
    def declaration(self) -> str:
        span = "" if self.lowest is None else f"[{self.lowest + self.bits - 1}:{self.lowest}] "
        return f"wire {'signed ' if self.signed else ''}{span}{identifier(self.name)}"

    def bit(self, place: int) -> str:
        return identifier(self.name) + ("" if self.lowest is None else f"[{self.lowest + place}]")


@dataclass
class Module:
    """Its `steps` are in one block, which a simulator runs once for each row.

    As wires, they would each run again whenever a source glitched, which takes exponential time in a deep network.
    """

    names: Names = field(default_factory=lambda: Names(for_verilog))
    inputs: list[Port] = field(default_factory=list)
    outputs: list[Port] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)  # to the outputs
    manual: list[str] = field(default_factory=list)  # paragraphs of netspec's own text, for the opening comment
    legend: list[str] = field(default_factory=list)  # lines after those, in which users' text is quoted
    notes: list[str] = field(default_factory=list)  # for the user

    def lines(self, name: str) -> list[str]:
        ports = [*(("input ", port) for port in self.inputs), *(("output", port) for port in self.outputs)]
        lines = [f"module {identifier(name)} ("]
        for count, (direction, port) in enumerate(ports, 1):
            line = f"    {direction} {port.declaration}{',' if count < len(ports) else ''}"
            lines.append(f"{line}  // {port.comment}" if port.comment else line)
        block = ["    always @* begin", *self.steps, "    end", ""] if self.steps else []
        return [*lines, ");", *self.declarations, "", *block, *self.assignments, "endmodule"]

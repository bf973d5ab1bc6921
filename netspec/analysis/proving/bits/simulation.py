"""Running a graph on many rows at once. The values of a signal are the bits of one integer, a bit for each row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from netspec.analysis.proving.bits.graph import Gate, Graph

_MOST_BITS = 1 << 28  # of all signals on one block of rows
_SHRINKINGS = 12

Row = frozenset[int]  # the positions of the inputs that are 1


class Block(NamedTuple):
    inputs: list[int]
    rows: int

    @classmethod
    def of(cls, rows: Sequence[Row], inputs: int) -> Block:
        values = [0] * inputs
        for number, row in enumerate(rows):
            for position in row:
                values[position] |= 1 << number
        return cls(values, len(rows))

    def row(self, among: int) -> Row:
        """The first of the rows whose bits are set."""
        first = among & -among
        return frozenset(position for position, value in enumerate(self.inputs) if value & first)

    def followed_by(self, other: Block) -> Block:
        inputs = [mine | its << self.rows for mine, its in zip(self.inputs, other.inputs, strict=True)]
        return Block(inputs, self.rows + other.rows)


def value_of(gate: Gate, values: Sequence[int] | Mapping[int, int]) -> int:
    """`values` has one for each literal."""
    shape, terms = gate
    if shape.is_and:
        value = values[1]
        for term in terms:
            value &= values[term]
        return value
    made = [0, values[1]]
    for term, low, high in shape.steps or ():
        made.append(made[low] | values[terms[term]] & made[high])
    return made[-1]


def counting_rows(inputs: int) -> list[int]:
    """The values of so many inputs on all their combinations."""
    values: list[int] = []
    for digit in range(inputs):
        rows = 1 << digit
        values = [*(value | value << rows for value in values), (1 << rows) - 1 << rows]
    return values


class Cone:
    """The part of a graph that some goals read."""

    def __init__(self, graph: Graph, goals: Sequence[int]) -> None:
        self.graph = graph
        self.nodes = graph.under(goals)
        self.support = graph.support(self.nodes)
        self.gates = [(node, graph.gates[node]) for node in self.nodes[len(self.support) :]]
        self._operations = sum(3 + 2 * len(gate.shape.steps or ()) for _, gate in self.gates)
        self.block_rows = 1 << min(17, max(8, (_MOST_BITS // (1 + len(self.nodes))).bit_length() - 1))

    def work(self, rows: int) -> int:
        """For so many rows, in about nanoseconds."""
        return self._operations * (60 + rows // 30)

    def values(self, block: Block) -> list[int]:
        """For each literal. Those of nodes outside the cone mean nothing."""
        every = (1 << block.rows) - 1
        values = [0, every] * len(self.graph)
        for position in self.support:
            values[2 * position + 2 : 2 * position + 4] = block.inputs[position], every ^ block.inputs[position]
        for node, gate in self.gates:
            values[2 * node] = value = value_of(gate, values)
            values[2 * node + 1] = every ^ value
        return values

    def every_row(self) -> Iterator[Block]:
        """All combinations of the inputs that the cone reads, with the others 0."""
        inner = self.support[: self.block_rows.bit_length() - 1]
        outer = self.support[len(inner) :]
        inputs = [0] * self.graph.inputs
        for position, value in zip(inner, counting_rows(len(inner)), strict=True):
            inputs[position] = value
        rows = 1 << len(inner)
        for number in range(1 << len(outer)):
            for digit, position in enumerate(outer):
                inputs[position] = (1 << rows) - 1 if number >> digit & 1 else 0
            yield Block(inputs.copy(), rows)

    def shrunk(self, row: Row, goal: int) -> Row:
        """A row where the goal still holds, with fewer inputs that are 1."""
        row = row.intersection(self.support)
        for _ in range(_SHRINKINGS):
            ones = sorted(row)
            alone = self._holds_without(row, {position: 1 << n for n, position in enumerate(ones)}, goal)
            if not (spare := [position for n, position in enumerate(ones) if alone >> n & 1]):
                break
            # Row n lacks the first n + 1 of the inputs that could each be spared alone.
            together = self._holds_without(row, {position: -1 << n for n, position in enumerate(spare)}, goal)
            row = row.difference(spare[: together.bit_length()])
        return row

    def _holds_without(self, row: Row, cleared: dict[int, int], goal: int) -> int:
        """The goal on copies of a row. `cleared` has, for some inputs, the copies in which that input is 0."""
        every = (1 << len(cleared)) - 1
        inputs = [every & ~cleared.get(position, 0) if position in row else 0 for position in range(self.graph.inputs)]
        return self.values(Block(inputs, len(cleared)))[goal]


def _sparse(random: Random, rows: int, halvings: int) -> int:
    """Each bit is 1 with a chance of 2 ** -halvings."""
    value = -1
    for _ in range(halvings):
        value &= random.getrandbits(rows)
    return value


def random_rows(random: Random, inputs: int, rows: int) -> Block:
    """Half are even tosses. The others have mostly 0 or mostly 1, which reaches the ends of long ANDs and ORs."""
    part = rows // 32
    values = []
    for _ in range(inputs):
        value = random.getrandbits(rows - 16 * part)
        for halvings in range(2, 10):
            value = value << part | _sparse(random, part, halvings)
            value = value << part | _sparse(random, part, halvings) ^ (1 << part) - 1
        values.append(value)
    return Block(values, rows)


def rows_near(random: Random, rows: Sequence[Row], inputs: int, each: int) -> Block:
    """Each of these rows, and then copies of it in which an input or two are changed."""
    copies = [(1 << each) - 1 << each * n for n in range(len(rows))]
    firsts = sum(1 << each * n for n in range(len(rows)))
    values = [_sparse(random, each * len(rows), max(1, inputs.bit_length() - 1)) & ~firsts for _ in range(inputs)]
    for row, mask in zip(rows, copies, strict=True):
        for position in row:
            values[position] ^= mask
    return Block(values, each * len(rows))

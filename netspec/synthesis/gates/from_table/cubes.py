"""A small AND-OR cover with cubes shared between outputs: expand, drop, reduce and again, as Espresso does.

A *cube* is an AND of literals, with the outputs that it feeds. A *cover* is a list of cubes whose ORs give the outputs.

A cube is an integer whose bits each restrict it: bit 2n + v says that input n is v, and the bits after the inputs'
say which outputs it does not feed. So the least cube that holds two others is their AND.
A set of rows is an integer too, with a bit for each row.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from operator import or_

import numpy as np

from netspec.base.progress import stage
from netspec.numeric.exact import Bools
from netspec.solve.inequalities import Allowance
from netspec.synthesis.gates.tables import packed

_CHUNK = 12  # bits of a cube whose rows are remembered together
_TRIES = 24  # other cubes that one tries to grow over


def set_bits(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class Tally:
    """How many cubes cover each row, in binary: a set of rows for each digit."""

    def __init__(self) -> None:
        self.digits = [0]

    def add(self, rows: int) -> None:
        for n, digit in enumerate(self.digits):
            self.digits[n] = digit ^ rows
            rows &= digit  # the carry
            if not rows:
                return
        self.digits.append(rows)

    def remove(self, rows: int) -> None:
        for n, digit in enumerate(self.digits):
            self.digits[n] = digit ^ rows
            if not (rows := rows & self.digits[n]):
                return

    def once(self, rows: int) -> int:
        """Those of the rows that are covered exactly once."""
        rows &= self.digits[0]
        for digit in self.digits[1:]:
            rows ^= rows & digit
        return rows


class Cubes:
    """Work is charged to the allowance but never cut short, so that there is always a cover."""

    def __init__(self, x: Bools, on: Sequence[int], off: Sequence[int], allowance: Allowance) -> None:
        self.x = x
        self.on = on
        self.off = off
        self.allowance = allowance
        self.literals = [packed(column == value) for column in x for value in (False, True)]
        self.first_output = len(self.literals)
        self.inputs = (1 << self.first_output) - 1  # the mask of a cube's input bits
        self.outputs = ((1 << len(on)) - 1) << self.first_output
        self.operation_seconds = 4e-7 + 3.5e-11 * x.shape[1]  # one operation on a set of rows
        remember = lru_cache((1 << 28) // max(x.shape[1], 1 << 14))
        self._part = remember(self._rows_of_part)
        self.off_rows = remember(self._off_rows)
        chunk = (1 << _CHUNK) - 1
        self._chunks = [(chunk << start) & self.inputs for start in range(0, self.first_output, _CHUNK)]

    def _rows_of_part(self, bits: int) -> int:
        if not bits:
            return self.literals[0] | self.literals[1]
        lowest = bits & -bits
        return self._part(bits ^ lowest) & self.literals[lowest.bit_length() - 1]

    def _off_rows(self, unfed: int) -> int:
        """The rows that a cube must avoid, given its outputs' bits."""
        return reduce(or_, (self.off[n] for n in self.fed(unfed)), 0)

    def output_bit(self, output: int) -> int:
        return 1 << (self.first_output + output)

    def fed(self, cube: int) -> Iterator[int]:
        """The outputs that a cube feeds."""
        return set_bits((self.outputs & ~cube) >> self.first_output)

    def rows(self, cube: int) -> int:
        self.allowance.seconds -= self.operation_seconds * (2 + len(self._chunks))
        rows = self._part(cube & self._chunks[0])
        for chunk in self._chunks[1:]:
            if cube & chunk:
                rows &= self._part(cube & chunk)
        return rows

    def allowed(self, cube: int) -> bool:
        return not self.rows(cube) & self.off_rows(cube & self.outputs)

    def _feeding_all(self, cube: int) -> int:
        """The cube, feeding every output that it can."""
        rows = self.rows(cube)
        self.allowance.charge(self.operation_seconds * len(self.on))
        return (cube & self.inputs) | sum(1 << n for n, off in enumerate(self.off, self.first_output) if rows & off)

    def _widest(self, cube: int, order: Sequence[int]) -> int:
        """The cube without each of these literals that it can do without."""
        for bit in order:
            if self.allowed(cube ^ (1 << bit)):
                cube ^= 1 << bit
        return cube

    def _prime_around(self, row: int, fed: Sequence[int]) -> int:
        """A cube that holds this row, feeds these outputs, and can grow no further."""
        bits = [2 * n + value for n, value in enumerate(self.x[:, row].tolist())]
        unfed = self.outputs ^ sum(self.output_bit(n) for n in fed)
        cube = sum(1 << bit for bit in bits) | unfed
        return self._feeding_all(self._widest(cube, bits[::-1]))

    def first(self, most: float, together: bool = False) -> list[int] | None:
        """Prime cubes around rows not yet covered, for one output or all the row's. None if over `most`."""
        cover = []
        left = list(self.on)
        with stage("Covering the table", len(left) * self.x.shape[1]) as progress:
            for output in range(len(left)):
                while left[output]:
                    row = left[output].bit_length() - 1
                    progress.done = (output + 1) * self.x.shape[1] - row
                    fed = [n for n, rows in enumerate(left) if rows >> row & 1] if together else [output]
                    cube = self._prime_around(row, fed)
                    cover.append(cube)
                    rows = self.rows(cube)
                    for n in self.fed(cube):
                        left[n] ^= left[n] & rows
                    if len(cover) > most:
                        return None
        return cover

    def improved(self, cover: list[int]) -> list[int]:
        best = cover = self.trimmed(cover)
        rng = np.random.default_rng(0)
        stalled = 0
        while stalled < 3 and self.allowance.seconds > 0 and len(cover) > 1:
            reduced = self.trimmed([cover[n] for n in rng.permutation(len(cover))], shrink=True)
            cover = self.trimmed(self._expanded(reduced))
            stalled += 1
            if len(cover) < len(best):
                best = cover
                stalled = 0
        return best

    def _expanded(self, cover: list[int]) -> list[int]:
        """Each cube grown to hold as many others as it can."""
        cover = sorted(cover, key=int.bit_count)
        size = (self.first_output + len(self.on) + 63) // 64 * 8

        def words(cube: int) -> np.ndarray:
            return np.frombuffer(cube.to_bytes(size, "little"), np.uint64)

        table = np.array(list(map(words, cover)))
        waiting = np.ones(len(cover), bool)  # not yet within a grown cube
        grown = []
        for n, cube in enumerate(cover):
            if waiting[n] and self.allowance.seconds > 0:
                self.allowance.charge(1e-4 + 4e-8 * table.size)
                droppable = [bit for bit in set_bits(cube & self.inputs) if self.allowed(cube ^ (1 << bit))]
                fixed = words(self._feeding_all(cube) & ~sum(1 << bit for bit in droppable))
                others = np.flatnonzero(waiting & (table & fixed == fixed).all(axis=1))
                distances = np.bitwise_count(words(cube) & ~table[others]).sum(axis=1)
                for other in others[np.argsort(distances, kind="stable")[:_TRIES]].tolist():
                    if cube & ~cover[other] and self.allowed(cube & cover[other]):
                        cube &= cover[other]
                # Growing towards the cubes that are near lets the next reduction shrink those.
                near = table[np.argsort(np.bitwise_count(words(cube) & ~table).sum(axis=1), kind="stable")[:12]]
                held = np.unpackbits(near.view(np.uint8), axis=1, bitorder="little").sum(axis=0)
                rarest_first = sorted((bit for bit in droppable if cube >> bit & 1), key=held.item)
                cube = self._feeding_all(self._widest(cube, rarest_first))
                grown.append(cube)
                waiting &= (words(cube) & ~table).any(axis=1)
            elif waiting[n]:
                grown.append(cube)
        return grown

    def tallies(self, cover: Sequence[int]) -> list[Tally]:
        tallies = [Tally() for _ in self.on]
        for cube in cover:
            rows = self.rows(cube)
            for n in self.fed(cube):
                tallies[n].add(rows & self.on[n])
        return tallies

    def trimmed(self, cover: list[int], shrink: bool = False, disconnect: bool = False) -> list[int]:
        """Without spare cubes.

        `disconnect` drops spare connections to outputs. `shrink` also cuts each cube down to what it alone covers.
        """
        tallies = self.tallies(cover)
        kept = []
        for cube in cover if shrink else sorted(cover, key=lambda cube: -(cube & self.inputs).bit_count()):
            rows = self.rows(cube)
            alone = {n: tallies[n].once(rows) for n in self.fed(cube)}
            operations = 16 * len(alone) + (self.first_output if shrink else 0)
            self.allowance.charge(self.operation_seconds * operations)
            needed = reduce(or_, alone.values(), 0)
            smaller = cube
            if shrink or disconnect or not needed:
                smaller |= sum(self.output_bit(n) for n, own in alone.items() if not own)
            if shrink and needed:
                free = (bit for bit in range(self.first_output) if not cube >> (bit & ~1) & 3)
                smaller |= sum(1 << bit for bit in free if not needed & self.literals[bit ^ 1])
            if smaller != cube:
                lost = rows ^ self.rows(smaller)
                for n in alone:
                    tallies[n].remove((rows if smaller & self.output_bit(n) else lost) & self.on[n])
            if needed:
                kept.append(smaller)
        return kept

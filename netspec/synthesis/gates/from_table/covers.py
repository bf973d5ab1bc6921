"""Two levels: each output, or its complement, as an OR of gates. They start as cubes, and then merge."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from heapq import nsmallest

import numpy as np

from netspec.solve.inequalities import Allowance, OutOfTime
from netspec.synthesis.gates.from_table.cubes import Cubes, set_bits
from netspec.synthesis.gates.netlist import NEVER, Gate, Netlist, all_of, any_of, literal
from netspec.synthesis.gates.one_gate.fitting import Goal
from netspec.synthesis.gates.tables import Table, packed, unpacked

_PARTNERS = 6  # merges that a gate tries in vain before it is left alone


@dataclass(eq=False)
class _Term:
    gate: Gate
    cube: int  # the least that holds all of those merged, which also says what it feeds


def most_cubes(table: Table, known: Netlist | None) -> float:
    """The size of a cover that has a chance against a known netlist, and is found within seconds."""
    return min(4 * len(known.gates), (1 << 30) // table.rows) if known else np.inf


class Cover:
    """The smallest cover found for some outputs. `cubes` is None if it would take more than `most`."""

    def __init__(self, table: Table, outputs: Sequence[int], most: float, allowance: Allowance) -> None:
        self.table = table
        self.outputs = outputs
        on, off = ([packed(side[n]) for n in outputs] for side in (table.on, table.off))
        self.space = Cubes(table.x, tuple(on), tuple(off), allowance)
        self.flipped = [False] * len(outputs)  # whether the cover is of an output's complement
        self.cubes = self.space.first(most)
        if self.cubes is not None:
            self.cubes = self.space.improved(self.cubes)
            self._try(self.space, self.flipped, together=len(outputs) > 1)
        flipped = []
        for on_rows, off_rows in zip(on, off, strict=True):
            if allowance.seconds <= 0:
                return
            plain = Cubes(table.x, [on_rows], [off_rows], allowance).first(most)
            fewer = most if plain is None else len(plain) - 1
            flipped.append(Cubes(table.x, [off_rows], [on_rows], allowance).first(fewer) is not None)
        if any(flipped):
            for n in np.flatnonzero(flipped):
                on[n], off[n] = off[n], on[n]
            self._try(Cubes(table.x, on, off, allowance), flipped)

    def _try(self, space: Cubes, flipped: list[bool], together: bool = False) -> None:
        most = np.inf if self.cubes is None else len(self.cubes)
        start = space.first(4 * most, together) if space.allowance.seconds > 0 else None
        if start is not None and len(cubes := space.improved(start)) < most:
            self.space = space
            self.flipped = flipped
            self.cubes = cubes

    def netlist(self, allowance: Allowance) -> Netlist:
        """The allowance is for merging."""
        assert self.cubes is not None
        space = self.space
        terms = [_Term(all_of(_literals(cube, space)), cube) for cube in space.trimmed(self.cubes, disconnect=True)]
        with suppress(OutOfTime):
            self._merge(terms, allowance)
        net = Netlist(len(self.table.x))
        signals = {t: t.gate if t.gate.total == 1 else literal(net.add(t.gate)) for t in terms}
        readers = Counter(term for term in terms for _ in space.fed(term.cube))
        for n, output in enumerate(self.outputs):
            own = [term for term in terms if not term.cube & space.output_bit(n)]
            # The output's gate can take in one term that nothing else reads.
            private = (term for term in own if readers[term] == 1 and term.gate.total != 1)
            inner = min(private, key=lambda term: term.gate.total, default=None)
            gate = any_of((signals[term] for term in own if term is not inner), inner.gate if inner else NEVER)
            net.taps[output] = net.add(~gate if self.flipped[n] else gate)
        return net.swept()

    def _merge(self, terms: list[_Term], allowance: Allowance) -> None:
        """Replace two terms by one gate that fires wherever only they did, for as long as that works."""
        space = self.space
        table = self.table
        allowance.spend(len(terms) * (1e-4 + 2e-9 * table.rows))
        rows = {term: space.rows(term.cube) for term in terms}
        tallies = space.tallies([term.cube for term in terms])

        def count(term: _Term, present: bool) -> None:
            for n in space.fed(term.cube):
                (tallies[n].add if present else tallies[n].remove)(rows[term] & space.on[n])

        def merged(term: _Term, other: _Term) -> bool:
            cube = term.cube & other.cube
            both = rows[term] | rows[other]
            needed = 0
            count(other, False)
            count(term, False)
            for n in space.fed(cube):
                allowance.charge(20 * space.operation_seconds)
                uncovered = both & space.on[n]
                for digit in tallies[n].digits:
                    uncovered ^= uncovered & digit
                needed |= uncovered
            off_rows = space.off_rows(cube & space.outputs)
            found = None
            if not needed & off_rows:
                # Outside the cube that holds both, that cube's own literals keep the gate at rest.
                inside = np.flatnonzero(unpacked(space.rows(cube), table.rows))
                free = [n for n in range(len(table.x)) if not (cube >> (2 * n)) & 0b11]
                allowance.charge(1e-4 + 1e-9 * table.rows + 5e-8 * len(inside))
                goal = Goal(unpacked(needed, table.rows)[inside], unpacked(off_rows, table.rows)[inside], 32)
                found = goal.solve(table.x.take(inside, axis=1), free, allowance)
            if isinstance(found, Gate):
                term.gate = all_of(_literals(cube, space), found)
                term.cube = cube
                rows[term] = packed(term.gate.fires(table.x))
                terms.remove(other)
            else:
                count(other, True)
            count(term, True)
            return isinstance(found, Gate)

        for partners in (1, _PARTNERS):  # the likeliest merges first, in case the allowance runs out
            for term in list(terms):
                while term in terms:
                    allowance.spend(4e-7 * len(terms))
                    near = nsmallest(partners + 1, terms, key=lambda other: _distance(term, other, space))
                    if not any(merged(term, other) for other in near if other is not term):
                        break


def _literals(cube: int, space: Cubes) -> list[Gate]:
    return [literal(bit // 2, bool(bit % 2)) for bit in set_bits(cube & space.inputs)]


def _distance(term: _Term, other: _Term, space: Cubes) -> int:
    apart = term.cube ^ other.cube
    return apart.bit_count() + 3 * (apart & space.outputs).bit_count()

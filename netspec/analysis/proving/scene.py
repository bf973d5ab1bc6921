"""The setting of a question: the columns as variables, and the networks and conditions as formulas on them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from netspec.analysis.proving.budget import Budget
from netspec.analysis.proving.definition import Side
from netspec.analysis.proving.lifting import Lifted, lift
from netspec.model.circuit import Circuit
from netspec.model.conditions import Among, Condition, Missing
from netspec.model.domain import UNKNOWN, Column, Input, bit_input
from netspec.model.formulas import FALSE, TRUE, Formulas, Sum, added, variable
from netspec.model.unfolding import unfolded
from netspec.numeric.exact import Floats, fraction
from netspec.synthesis.guards.domains import reading
from netspec.synthesis.regions.translation import Translation


class Scene:
    """Each number and each gap is a variable, and so is each category that something reads."""

    def __init__(
        self,
        columns: Sequence[Column],
        circuits: Sequence[Side] = (),
        conditions: Iterable[Condition] = (),
        extra: Sequence[Input] = (),
    ) -> None:
        """`extra` variables come after those of the columns."""
        read = [item for circuit in circuits for item in circuit.inputs]
        columns = [replace(column, quantiser=None) for column in columns]  # conditions read the numbers themselves
        by_name = {column.name: column for column in columns}
        floored = {}  # real columns that a circuit takes only as whole numbers
        for own in (column for circuit in circuits for column in circuit.domain.columns):
            wide = by_name[own.name]
            if own.type == "category" and not own.others and (wide.others or wide.categories != own.categories):
                read += [bit_input(own, category, set()) for category in own.categories]
            elif own.type != "real" and wide.type == "real":
                floored[own.name] = Input(f"floor of {own.name}", "int")
        self.domain = reading(columns, conditions, read)
        inputs = self.domain.inputs
        self.inputs = (*inputs, *floored.values(), *extra)
        self.formulas = Formulas(len(self.inputs))
        self.translation = Translation(self.domain, self.formulas)
        self._nodes = {_meaning(item): variable(n) for n, item in enumerate(inputs)}
        self._own: list[list[int]] = [[] for _ in columns]  # the positions of each column's variables
        for n, position in enumerate(self.domain.sources.tolist()):
            self._own[position].append(n)
        self._floors = {name: variable(len(inputs) + n) for n, name in enumerate(floored)}
        # For each variable but the extra ones, the position of its column.
        self.sources = np.array([*self.domain.sources, *(self.domain.positions[name] for name in floored)], np.int64)
        self._facts: list[int] = []
        for name, floor in self._floors.items():
            rest = {self._nodes[name, None, None]: 1, floor: -1}
            ends = self.formulas.positive(rest, False), ~self.formulas.positive({**rest, TRUE: -1}, False)
            self._facts.append(self.formulas.gate("and", ends))

    def lift(self, circuit: Side, budget: Budget) -> Lifted:
        """The circuit's columns must be among those of the scene, by name."""
        if isinstance(circuit, Circuit):
            circuit = unfolded(circuit, qrelu=True)
        inputs: list[Sum] = []
        for item in circuit.inputs:
            own: Sum = {self._nodes[_meaning(item)]: 1} if _meaning(item) in self._nodes else {}
            column = circuit.domain.columns[circuit.domain.positions[item.column]]
            if item.is_number and column.gaps and (None, None, item.column) in self._nodes:
                # at a gap, the variable has the scene's fill
                shift = fraction(column.fill) - fraction(self.domain.columns[self.domain.positions[item.column]].fill)
                own = added([(1, own), (shift, {self._nodes[None, None, item.column]: 1})])
            inputs.append(own)
        if isinstance(circuit, Circuit):
            lifted = lift(circuit, self.formulas, inputs, budget)
        else:
            lifted = circuit.lifted(self.formulas, inputs)
        self._facts += lifted.facts
        gate = self.formulas.gate
        inside = gate("and", map(self._allowed_by, circuit.domain.columns))
        answers = {name: gate("and", [literal, inside]) for name, literal in lifted.answers.items()}
        if answers:
            answers[None] = gate("or", [lifted.answers[None], ~inside])
        return lifted._replace(answers=answers, inside=inside)

    def _allowed_by(self, own: Column) -> int:
        """Where a circuit's column, which may be narrower than the scene's, allows the row."""
        formulas = self.formulas
        position = self.domain.positions[own.name]
        wide = self.domain.columns[position]
        if own == wide:
            return TRUE
        (missing,) = self.translation.literals([Missing(position)])
        limits = []
        if own.type != "category":
            number = self._nodes[own.name, None, None]
            for sign, end, wide_end in zip((1, -1), own.bounds, wide.bounds, strict=True):
                if sign * end > sign * wide_end:
                    limits.append(formulas.positive({number: sign, TRUE: -sign * fraction(end)}, False))
            if own.type != "real" and wide.type == "real":
                limits.append(~formulas.positive({number: 1, self._floors[own.name]: -1}, True))
        elif not own.others and (wide.others or wide.categories != own.categories):
            shared = tuple(category for category in own.categories if category in wide.categories)
            limits = self.translation.literals([Among(position, shared)])
        present = formulas.gate("and", [~missing, *limits])
        return formulas.gate("or", [present, missing]) if own.gaps else present

    def with_facts(self, goals: Sequence[int]) -> list[int]:
        """The goals, and what the encoding says of the variables that they read."""
        formulas = self.formulas
        facts = []
        read = set() if self.domain.plain else set(formulas.under([*goals, *self._facts]))
        for position, column in enumerate(self.domain.columns):
            low, high = column.bounds
            if low > high:
                return [FALSE]
            own = [variable(n) for n in self._own[position] if variable(n) in read]
            if column.type == "category" and own:
                facts.append(formulas.half(own, [-1] * len(own) + [1]))
                if len(own) == len(column.categories) + column.gaps and not column.others:
                    facts.append(formulas.half(own, [1] * len(own) + [-1]))
            elif len(own) == 2:
                number, gap = own
                distance: Sum = {number: 1, TRUE: -fraction(column.fill)}
                filled = formulas.gate("and", [formulas.positive(distance, False), ~formulas.positive(distance, True)])
                facts.append(formulas.gate("or", [~formulas.half([gap], [2, -1]), filled]))
        return [literal for literal in dict.fromkeys([*self._facts, *goals, *facts]) if literal != TRUE]

    def row(self, point: Mapping[int, float | Fraction]) -> list[float | Fraction]:
        """A value for each column, from those of some variables, by position. Others get as near 0 as they may."""
        row: list[float | Fraction] = []
        for position, column in enumerate(self.domain.columns):
            own = [n for n in self._own[position] if n in point]
            codes = self.domain.codes
            low, high = column.bounds
            if any(self.inputs[n].gap is not None and point[n] for n in own):
                row.append(np.nan)
            elif column.type != "category":
                row.append(next((point[n] for n in own if self.inputs[n].is_number), min(max(0.0, low), high)))
            elif chosen := [n for n in own if point[n]]:
                row.append(float(codes[chosen[0]]))
            else:
                excluded = set(codes[own].tolist())
                spare = (code for code in range(len(column.categories)) if code not in excluded)
                row.append(next(spare, UNKNOWN if column.others else np.nan))
        return row

    def points(self, rows: Floats, positions: Sequence[int]) -> Floats:
        """The values of these variables in each row."""
        inputs = self.domain.encode(rows)
        floored = [self._nodes[name, None, None] - variable(0) for name in self._floors]
        return np.hstack([inputs, np.floor(inputs[:, floored])])[:, positions]


def _meaning(item: Input) -> tuple[object, ...]:
    return item.name if item.is_number else None, item.category, item.gap

"""Questions about networks, whose answers are rows that the reference evaluator has confirmed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from netspec.analysis.proving.bits.question import as_gates, is_about_bits
from netspec.analysis.proving.bits.search import TURNS_WITHOUT_SOLVER, Findings, Search
from netspec.analysis.proving.budget import Budget, Undecided
from netspec.analysis.proving.definition import Definition, Side
from netspec.analysis.proving.lifting import Lifted
from netspec.analysis.proving.pieces import to_float
from netspec.analysis.proving.prover import Question
from netspec.analysis.proving.results import Given
from netspec.analysis.proving.rounding import roundest
from netspec.analysis.proving.scene import Scene
from netspec.base.lazy import cached_property
from netspec.model.circuit import Circuit
from netspec.model.conditions import Condition
from netspec.model.domain import UNKNOWN, Column, Domain
from netspec.model.formulas import FALSE, TRUE, Formulas, Sum
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Floats
from netspec.runtime.engine import Engine
from netspec.solve.sat import has_solver

Goals = Callable[[Scene, Sequence[Lifted]], Sequence[int]]  # literals that are all to hold

_MOST_WEIGHTS = 3_000_000
_NOT_ALLOWED = -2.0  # as the code of a category


class Found(NamedTuple):
    row: Floats
    answers: list[Given]  # of each network


class Inquiry:
    def __init__(
        self, columns: Sequence[Column], circuits: Sequence[Side], conditions: Sequence[Condition], budget: Budget
    ) -> None:
        """Each circuit's columns are among these, by name. It has no answer where it does not allow their values."""
        if any(isinstance(circuit, Circuit) and circuit.connections > _MOST_WEIGHTS for circuit in circuits):
            raise Undecided(f"the prover takes networks of up to {_MOST_WEIGHTS:,} weights")
        self._budget = budget
        self._circuits = circuits
        self._conditions = conditions
        self._is_about_bits = is_about_bits(columns, circuits)
        self._observed: dict[bytes, list[tuple[Lifted, Given]]] = {}  # by row
        self.scene = Scene(columns, circuits, conditions)
        self._lifted = [self.scene.lift(circuit, budget) for circuit in circuits]

    @cached_property
    def _runners(self) -> list[Engine | Definition]:
        return [Engine(side, accelerate=False) if isinstance(side, Circuit) else side for side in self._circuits]

    def is_possible(self, goals: Goals) -> bool:
        if self._is_about_bits:
            return self.find(goals) is not None
        return Question(self.scene, goals(self.scene, self._lifted)).find(self._budget, decimals=False) is not None

    def find(self, goals: Goals) -> Found | None:
        """A round row where the goals hold, or None if it is proved that there is none."""
        return next((found for _, found in self.find_each([goals])), None)

    def find_each(self, several: Sequence[Goals]) -> Iterator[tuple[int, Found]]:
        """The same for each of several, with its position, and in any order. Those with no row are left out."""
        if self._is_about_bits:
            yield from self._on_bits(several)
            return
        for position, goals in enumerate(several):
            if found := self._by_bounds(goals, self._budget):
                yield position, found

    def _by_bounds(self, goals: Goals, budget: Budget) -> Found | None:
        question = Question(self.scene, goals(self.scene, self._lifted))
        if (point := question.find(budget)) is None:
            return None
        row = np.array(question.row(point), np.float64)
        return self._confirmed([roundest(self.scene.domain, row, question.columns, question.holds_at), row], goals)

    def _on_bits(self, several: Sequence[Goals]) -> Iterator[tuple[int, Found]]:
        graph, literals = as_gates(self.scene, [goals(self.scene, self._lifted) for goals in several], self._budget)
        search = Search(graph, literals, self._budget)

        def confirmed(findings: Findings) -> Iterator[tuple[int, Found]]:
            for position, ones in findings:
                row = np.array(self.scene.row(dict.fromkeys(ones, 1.0)), np.float64)
                yield position, self._confirmed([row], several[position])

        # Linear programs settle at once some questions about long sums that SAT never would, so they get a turn.
        if self._budget.is_timed and (graph.has_large_gates or not has_solver()):
            yield from confirmed(search.findings(1 if has_solver() else TURNS_WITHOUT_SOLVER))
            turn = self._budget.part(0.5 if has_solver() else 1)
            with suppress(Undecided):
                while search.open:
                    if found := self._by_bounds(several[search.open[0]], turn):
                        yield search.open[0], found
                    del search.open[0]
        yield from confirmed(search.findings())

    def _confirmed(self, rows: Sequence[Floats], goals: Goals) -> Found:
        """Ask the same of what the reference evaluator makes of these rows, and give the first that passes."""
        domain = self.scene.domain
        for row in rows:
            if (key := row.tobytes()) not in self._observed:
                self._observed[key] = [_observe(runner, domain, row) for runner in self._runners]
            observed, answers = zip(*self._observed[key], strict=True)
            scene = Scene(domain.columns, (), self._conditions)
            if domain.allows(row[None])[0] and Question(scene, goals(scene, observed)).holds_at(row):
                return Found(row, list(answers))
        raise Undecided("a point was found within rounding of a violation, and the network does not confirm it")


def moved(rows: Floats, old: Domain, new: Domain) -> Floats:
    """The same rows for another domain, whose columns are among the old one's."""
    moved = rows[:, [old.positions[column.name] for column in new.columns]].astype(np.float64)
    for n, column in enumerate(new.columns):
        before = old.columns[old.positions[column.name]].categories
        if column.type == "category" and before != column.categories:
            other = UNKNOWN if column.others else _NOT_ALLOWED
            codes = {name: code for code, name in enumerate(column.categories)}
            table = np.array([*(codes.get(name, other) for name in before), other])
            known = ~np.isnan(moved[:, n])
            moved[known, n] = table[moved[known, n].astype(np.int64)]
    return moved


def _observe(runner: Engine | Definition, domain: Domain, row: Floats) -> tuple[Lifted, Given]:
    """A network at one row, as constants."""
    circuit = runner.circuit if isinstance(runner, Engine) else runner
    own = moved(row[None], domain, circuit.domain)
    units = circuit.signal_names if isinstance(circuit, Circuit) else ()
    names = (*units, *(target.name for target in circuit.targets))
    if not circuit.domain.allows(own)[0]:
        return Lifted({None: TRUE}, {name: {} for name in names}, inside=FALSE), None
    if isinstance(runner, Definition):
        lifted = runner.lifted(Formulas(0), [{TRUE: int(bit)} for bit in own[0]])
        return lifted, {name: float(value.get(TRUE, 0)) for name, value in lifted.signals.items()}
    exact, places = runner.reference.exact_signals(runner.reference.signals(circuit.domain.encode(own)))
    values = exact[0].tolist()
    for target, tap in zip(circuit.targets, runner.circuit.taps.tolist(), strict=False):
        values.append(max(values[tap], 0) if target.type == "bit" else values[tap])
    scale = 10**places
    signals: dict[str, Sum] = {name: {TRUE: Fraction(value, scale)} for name, value in zip(names, values, strict=True)}
    if circuit.targets:
        outputs = [to_float(Fraction(value, scale)) for value in values[-len(circuit.targets) :]]
        return Lifted({}, signals), {target.name: value for target, value in zip(circuit.targets, outputs, strict=True)}
    position = int(runner.classify(own)[0])
    label = None if position == NO_CLASS else circuit.classes[position]
    return Lifted({None if label is None else str(label): TRUE}, signals), label

"""How far a row can move before its class changes.

The row and the distance are variables too, so that one program serves all the rows of a class. Each search either
finds another class within some reach, as near as it can, or proves that there is none.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from netspec.analysis.proving.budget import Budget, Undecided
from netspec.analysis.proving.program import Point, Values
from netspec.analysis.proving.prover import Question, first_case
from netspec.analysis.proving.scene import Scene
from netspec.analysis.proving.search import Search
from netspec.base.errors import NetspecError, require
from netspec.base.limits import RADIUS_SECONDS
from netspec.base.progress import stage
from netspec.model.circuit import Circuit
from netspec.model.domain import Input
from netspec.model.formulas import FALSE, variable
from netspec.model.readout import NO_CLASS
from netspec.model.word_units import without_words
from netspec.numeric.exact import Floats
from netspec.runtime.engine import Engine

NORMS = ("linf", "l2")

_SHORT_BY = 0.004  # the most by which a radius falls short of a point that has another class
_TANGENT_STEP = 0.87  # from one tangent of a square to the next, which loses up to 0.5% of it
_FARTHEST = 1e300


def radii(engine: Engine, rows: Floats, norm: str = "linf", seconds: float = RADIUS_SECONDS) -> Floats:
    """Infinite if the class never changes, and NaN for a row outside the domain."""
    circuit = engine.circuit
    require(not circuit.targets, "this network has outputs, not classes, so it has no radius")
    if norm not in NORMS:
        raise NetspecError(f"there is no norm {norm}", help="use linf or l2")
    measurer = _Measurer(without_words(circuit), norm)
    answers = engine.classify(rows)
    found = np.full(len(rows), np.nan)
    known: dict[bytes, float] = {}
    with stage("Measuring radii", len(rows)) as progress, np.errstate(all="ignore"):
        for n in np.flatnonzero(circuit.domain.allows(rows)).tolist():
            row = np.asarray(rows[n], np.float64)
            if (key := row.tobytes()) not in known:
                known[key] = measurer.radius(row, int(answers[n]), seconds)
            found[n] = known[key]
            progress.done = n
    return found


class _Measurer:
    def __init__(self, circuit: Circuit, norm: str) -> None:
        self._circuit = circuit
        self._has_tanh = any(layer.activation == "tanh" for layer in circuit.layers)
        self._order = 2 if norm == "l2" else math.inf
        columns = circuit.domain.columns
        # Categories and gaps have no distance, and stay as they are.
        numbers = [item.name for item in circuit.inputs if item.is_number]
        extra = [Input("distance"), *(Input(f"{role} {name}") for name in numbers for role in ("centre", "share"))]
        self._scene = scene = Scene(columns, [circuit], extra=extra)
        self._lifted = scene.lift(circuit, Budget())
        self._distance = len(scene.inputs) - len(extra)
        positions = {item.name: n for n, item in enumerate(scene.domain.inputs) if item.is_number}
        read = set(scene.formulas.under(self._lifted.answers.values()))
        # For the position of each number that matters, that of its centre. Its share of a squared distance is next.
        centres = {positions[name]: self._distance + 1 + 2 * n for n, name in enumerate(numbers)}
        self._centres = {number: centre for number, centre in centres.items() if variable(number) in read}
        self._ball = list(self._within_distance(norm))
        self._questions: dict[int, Question] = {}
        self._recent: list[float] = []

    def _within_distance(self, norm: str) -> Iterator[int]:
        """Planes that hold wherever the row is within the distance r of the centre, and hardly anywhere else.

        For l2, each difference d has a share t of r, with t r >= d² replaced by its tangents, t >= 2 a d - a² r.
        """
        formulas = self._scene.formulas
        distance = variable(self._distance)
        slopes = []
        if norm == "l2" and len(self._centres) > 1:
            count = math.ceil(math.log(0.05 / math.sqrt(len(self._centres))) / math.log(_TANGENT_STEP))
            slopes = [Fraction(f"{_TANGENT_STEP**n:.3g}") for n in range(count + 1)]
            yield formulas.positive({distance: 1, **{variable(n + 1): -1 for n in self._centres.values()}}, False)
        for number, centre in self._centres.items():
            share = variable(centre + 1)
            if slopes:
                yield formulas.positive({share: 1}, False)
            for sign in (1, -1):
                yield formulas.positive({distance: 1, variable(number): -sign, variable(centre): sign}, False)
                for a in slopes:
                    away = {variable(number): -2 * a * sign, variable(centre): 2 * a * sign}
                    yield formulas.positive({share: 1, distance: a * a, **away}, False)

    def radius(self, row: Floats, answer: int, seconds: float) -> float:
        own = self._lifted.answers[None if answer == NO_CLASS else str(self._circuit.classes[answer])]
        if ~own == FALSE or not self._centres:
            return math.inf
        if answer not in self._questions:
            self._questions[answer] = Question(self._scene, [*self._ball, ~own])
        question = self._questions[answer]
        bounds = self._bounds(question, row)
        size = max(np.abs(row[np.isfinite(row)]).max(initial=0), 1e-290)
        reach = 2 * float(np.median(self._recent[-9:])) if self._recent else 0.1 * max(size, 1)
        budget = Budget(seconds)
        safe = 0.0  # it is proved that no other class is this near
        unsafe = math.inf  # another class is this near, or a search for one was given up
        for attempt in range(200):
            try:
                nearest = self._nearest(question, bounds, reach, Budget(seconds / 4, within=budget))
            except Undecided:
                if budget.is_spent:
                    break
                unsafe = reach
                reach = math.sqrt(safe * unsafe) if safe else unsafe / 20
            else:
                if nearest is None:
                    safe = reach
                else:
                    unsafe = min(nearest, reach)
                reach = unsafe * (1 - _SHORT_BY)
                if unsafe == math.inf:
                    reach = 4 * safe if safe < 1e4 * max(size, 1) else math.inf
                elif attempt % 6 == 5 or self._has_tanh:  # or a search that gains little each time could take long
                    reach = min(reach, (safe + unsafe) / 2)
            if safe >= unsafe * (1 - _SHORT_BY) or unsafe < 1e-12 * size:
                break
        if 0 < safe < math.inf:
            self._recent.append(safe)
        return _rounded_down(safe)

    def _bounds(self, question: Question, row: Floats) -> dict[int, tuple[float, float]]:
        """For the variables that the row fixes."""
        domain = self._scene.domain
        inputs = domain.encode(row[None])[0].tolist()
        gaps = np.isnan(row[domain.sources])
        fixed = {centre: inputs[number] for number, centre in self._centres.items()}
        fixed |= {n: inputs[n] for n, item in enumerate(domain.inputs) if not item.is_number or gaps[n]}
        return {node: (fixed[n], fixed[n]) for node, n in enumerate(question.program.positions) if n in fixed}

    def _nearest(
        self, question: Question, bounds: dict[int, tuple[float, float]], reach: float, budget: Budget
    ) -> float | None:
        """The distance to some point of another class within reach, or None if there is none."""
        program = question.program
        distance = program.positions.index(self._distance)
        if self._has_tanh:  # only halving boxes bounds it closely
            point = question.find(budget, decimals=False, bounds={**bounds, distance: (min(reach, _FARTHEST), reach)})
            return None if point is None else float(min(point[distance], _FARTHEST))
        if (case := first_case(program, question.goals, {**bounds, distance: (0, reach)})) is None:
            return None
        ball = set(map(program.literal, self._ball))
        others = [goal for goal in question.goals if goal not in ball]
        nodes = {position: node for node, position in enumerate(program.positions)}
        pairs = [(nodes[number], nodes[centre]) for number, centre in self._centres.items()]

        def close_enough(point: Point, values: Values) -> bool:
            """Meeting every tangent exactly would take many more rounds."""
            length = np.linalg.norm([float(point[number] - point[centre]) for number, centre in pairs], self._order)
            return bool(length <= point[distance] * (1 + _SHORT_BY)) and all(map(values.holds, others))

        scales = program.scales(case)
        search = Search(
            program,
            question.goals,
            case,
            scales,
            budget,
            decimals=False,
            boxed=True,
            lowest=distance,
            close_enough=close_enough,
        )
        point = search.finish()
        return None if point is None else float(min(point[distance], _FARTHEST))


def _rounded_down(value: float) -> float:
    """To four digits."""
    if value in (0, math.inf):
        return value
    places = 3 - math.floor(math.log10(value))
    return float(Fraction(math.floor(Fraction(value) * Fraction(10) ** places)) / Fraction(10) ** places)

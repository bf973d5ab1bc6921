"""What every search of auto starts and ends with: a table and its teacher, and what to tell the user about them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from netspec.model.domain import Column, Domain
from netspec.model.spec import Rows, Spec
from netspec.numeric.exact import Ints
from netspec.numeric.scaling import Scaling, standard_scaling
from netspec.synthesis.auto.features import candidates
from netspec.synthesis.auto.leaks import leak_notices, telling_variables
from netspec.synthesis.auto.order import shuffled
from netspec.synthesis.auto.sparse import Stop
from netspec.synthesis.auto.table import LABELS, VALUES, Coding, Table, wrapped
from netspec.synthesis.auto.teacher import Search, Teacher, teach
from netspec.synthesis.magnitudes import narrow_column_notices

_TEACHER_ROWS = 40_000  # the most that the families are tried on, in a large table
_LARGE = 60_000  # rows; no network of the students' size could memorise more


class Wishes(NamedTuple):
    """The options that steer a search."""

    effort: float
    shrink: float
    reject: float
    seed: int


@dataclass(frozen=True)
class Study:
    coding: Coding
    goal: Scaling | None  # of real outputs
    order: Ints  # the position of each of the table's rows among those given
    table: Table
    search: Search  # its own table is a sample, if the rows are many
    teacher: Teacher

    @classmethod
    def of(
        cls, spec: Spec, rows: Rows, coding: Coding, wishes: Wishes, random: np.random.Generator, anywhere: bool = False
    ) -> Study:
        """`anywhere` is as for `teach`."""
        goal = standard_scaling(rows.y) if spec.outputs else None
        large = len(rows) > _LARGE
        order = shuffled(rows.x, None if goal else rows.y, random, mind_copies=not large)
        table = _table(rows, order, coding, goal, len(spec.classes))
        sample = table.part(slice(_TEACHER_ROWS)) if large else table
        features = candidates(table, coding.coded)
        effort, shrink, _, seed = wishes
        flagged = coding.flagged.tolist()
        search = Search(sample, coding.coded, flagged, features, effort, shrink, seed, Stop())
        return cls(coding, goal, order, table, search, teach(search, anywhere))

    @property
    def large(self) -> bool:
        return len(self.table) > _LARGE

    def estimates(self, error: float, loss: float) -> dict[str, Any]:
        """Facts for the report, from the share of new rows to be wrong, or their standardised squared error."""
        if self.goal:
            variance = np.square(self.goal.scale).mean()
            return {"expected_rms_error": float(np.sqrt(loss * variance)), "baseline_rms_error": float(variance**0.5)}
        table = self.table
        commonest = np.bincount(table.labels, table.weights).max() / table.weights.sum(dtype=np.float64)
        return {"expected_accuracy": round(1 - error, 4), "baseline_accuracy": round(float(commonest), 4)}

    def notices(self, spec: Spec) -> tuple[str, ...]:
        coding = self.coding
        named = replace(spec, domain=Domain.of_columns(Column(name) for name in coding.domain.positions))
        narrow = narrow_column_notices(named, coding.scaling, "it is not used")
        columns = [*range(len(coding.domain.columns)), *coding.flagged.tolist()]  # of each variable
        telling = [columns[n] for n in telling_variables(self.search.table, coding.coded)]
        return (*narrow, *leak_notices(coding.domain, telling))


def _table(rows: Rows, order: Ints, coding: Coding, goal: Scaling | None, classes: int) -> Table:
    assert rows.weights is not None
    weights = (rows.weights[order] / rows.weights.mean()).astype(np.float32)
    order = wrapped(order)
    y = np.array(goal.apply(rows.y[order]).T if goal else rows.y[None, order], np.float32, order="C")
    scores = len(y) if goal else classes if classes > 2 else 1
    return Table(coding.variables(rows.x, order), y, weights, VALUES if goal else LABELS, scores)

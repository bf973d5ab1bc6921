"""What a compile found, and the one way in which answers are marked."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.base import markup
from netspec.base.errors import counted, listing
from netspec.model.facts import fact_lines
from netspec.model.readout import Output
from netspec.model.spec import Rows
from netspec.numeric.exact import Bools, Floats, negated

_ROWS_AT_ONCE = 1 << 16  # a truth table's answers would not fit in memory as floats
_SHOWN_STEPS = 200  # of a trace, in a notebook


class Cause(NamedTuple):
    """What led to an update."""

    step: int  # the position of its line in the trace's table
    epoch: int  # the pass, from 1
    row: int  # the position among the spec's rows


@dataclass(frozen=True)
class Trace:
    """The table of a training, step by step. `weights` has each unit's weights and bias after each update."""

    conventions: tuple[str, ...]
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    weights: tuple[Floats, ...]
    causes: tuple[Cause, ...] = ()  # one for each update, so for each of `weights` but the first
    fictive_conventions: tuple[str, ...] = ()  # for `shown`; empty if the table has a fictive input already

    def shown(self, *, fictive: bool) -> Trace:
        """With `fictive`, each input of the table ends with -1, and each unit's weights with its threshold."""
        if not (fictive and self.fictive_conventions):
            return self
        rows = []
        for epoch, row, point, *middle, weights, biases in self.rows:
            units = zip(weights[1:-1].split(") ("), biases.strip("()").split(", "), strict=True)
            longer = " ".join(f"({unit}, {negated(bias)})" for unit, bias in units)
            rows.append((epoch, row, f"{point[:-1]}, -1)", *middle, longer))
        conventions = self.fictive_conventions
        return replace(
            self, conventions=conventions, columns=self.columns[:-1], rows=tuple(rows), fictive_conventions=()
        )

    def _repr_html_(self) -> str:
        rows: list[Sequence[str]] = [self.columns, *self.rows[:_SHOWN_STEPS]]
        if len(self.rows) > _SHOWN_STEPS:
            rows.append([f"... and {counted(len(self.rows) - _SHOWN_STEPS, 'more step')}"])
        lines = [*self.conventions, "Each update is in bold."]
        updates = {cause.step + 1 for cause in self.causes}
        return markup.output(*map(markup.paragraph, lines), markup.table(rows, bold=updates))


@dataclass(frozen=True)
class Report:
    """Plain values only: a report is saved with its network, as JSON."""

    ok: bool | None = None  # every `expect` holds, and the method kept its promise; None if nothing was checked
    method: str = ""
    rows: int = 0  # checked against the finished network
    wrong: int = 0  # of those, the ones with a wrong class or bit, outvoted ones included
    wrong_rows: tuple[int, ...] = ()  # lines of the file, or positions in the array
    outvoted_rows: tuple[int, ...] = ()  # most rows at the same point have another label
    overruled_rows: tuple[int, ...] = ()  # their label is against a rule or a `require`
    expects: int = 0
    failures: tuple[str, ...] = ()  # why `ok` is false
    notices: tuple[str, ...] = ()
    history: tuple[float, ...] = ()  # for each pass of a training: its mistakes, or its loss
    facts: dict[str, Any] = field(default_factory=dict)  # what the method adds, such as its form
    proved: tuple[str, ...] = ()  # the text of each `assert` and `require` that holds on the whole domain
    proofs: tuple[dict[str, Any], ...] = ()  # the result for each of them, proved or not
    spec_hash: str = ""  # the SHA-256 of the spec's own text, in hex
    reasons: dict[str, Any] = field(default_factory=dict)  # what explains single answers: see reasons.py

    def _repr_html_(self) -> str:
        facts = {
            "method": self.method,
            "rows": self.rows and f"{self.rows:,} checked",
            "wrong": self.wrong and f"{counted(self.wrong, 'row')}: {listing(self.wrong_rows)}",
            "outvoted rows": listing(self.outvoted_rows),
            "overruled rows": listing(self.overruled_rows),
            "test cases (expect)": self.expects,
        }
        rows = [[name, str(value)] for name, value in facts.items() if value]
        rows += [list(line) for line in fact_lines(self.facts)]
        rows += [["empty" if proof["empty"] else proof["verdict"], proof["claim"]] for proof in self.proofs]
        verdict = {True: "ok", False: "failed", None: "unchecked"}[self.ok]
        return markup.output(
            markup.badge(verdict, self.ok),
            markup.table(rows, headed=False),
            *map(markup.preformatted, self.failures),
            *(markup.paragraph(f"Note: {notice}") for notice in self.notices),
        )


UNCHECKED = "nothing was checked: this network was not built from a spec"


class Marks(NamedTuple):
    """How a network did on some rows. A real output is never right or wrong: it has an error."""

    wrong: Bools  # for each row, whether its class or one of its bits is wrong
    error: float  # the root mean square, over all the real outputs

    @property
    def count(self) -> int:  # type: ignore[override]
        return int(np.count_nonzero(self.wrong))


def mark(answer: Callable[[Floats], NDArray[Any]], rows: Rows, targets: Sequence[Output]) -> Marks:
    """`answer` gives class positions or, if there are targets, a column for each."""
    if not targets:
        return Marks(wrong_rows(answer(rows.x), rows.y, targets), 0.0)
    real = np.array([target.type == "real" for target in targets])
    wrong = np.zeros(len(rows), bool)
    differences = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        given = answer(rows.x[part])
        wrong[part] = wrong_rows(given, rows.y[part], targets)
        differences.append(given[:, real] - rows.y[part][:, real])
    return Marks(wrong, root_mean_square(np.concatenate(differences)) if differences else 0.0)


def wrong_rows(given: NDArray[Any], wanted: NDArray[Any], targets: Sequence[Output]) -> Bools:
    """Which rows have a wrong class, bit or word. No answer is wrong, and a wanted NaN is "don't care"."""
    if not targets:
        return np.asarray(given != wanted)
    bits = np.array([target.type != "real" for target in targets])
    return np.asarray(((given != wanted) & ~np.isnan(wanted) & bits).any(axis=1))


def root_mean_square(differences: Floats) -> float:
    """Of those that are known: a row with no answer, or with no target, has a difference of NaN."""
    known = np.abs(differences[~np.isnan(differences)])
    largest = float(known.max(initial=0))
    if largest in (0, math.inf):
        return largest
    return largest * math.sqrt(np.square(known / largest).mean())  # scaled, since the squares could overflow


def unmet(given: NDArray[Any], wanted: NDArray[Any], targets: Sequence[Output]) -> Bools:
    """Which expected answers are not given. A real output must be met to 6 digits of its largest expected value."""
    if not targets:
        return np.asarray(given != wanted)
    room = 1e-6 * np.nan_to_num(np.abs(wanted)).max(axis=0, initial=0) + 1e-12
    room[[bool(target.width) for target in targets]] = 0
    return np.asarray(~((np.abs(given - wanted) <= room) | np.isnan(wanted)).all(axis=1))

"""What stands in front of a learned or given network, and what was left to that network."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from netspec.base.errors import counted, listing
from netspec.explain.step import Step
from netspec.model.circuit import Circuit
from netspec.model.reasons import Reasons
from netspec.model.report import Report
from netspec.model.spec import Spec
from netspec.synthesis.guards.joining import class_positions, settled_rows
from netspec.synthesis.guards.lessons import further_lesson

_MOST_RULES = 30


def guard_steps(spec: Spec | None, reasons: Reasons, report: Report) -> list[Step]:
    steps = []
    if reasons.rules and reasons.inner:
        sources = [f": {place.text.strip()}" if place.text else "" for place in (spec.rule_places if spec else ())]
        lines = [rule.text + (sources[n] if sources else "") for n, rule in enumerate(reasons.rules[:_MOST_RULES])]
        if len(reasons.rules) > _MOST_RULES:
            lines.append(f"... and {counted(len(reasons.rules) - _MOST_RULES, 'more rule')}")
        intro = "The first of these that holds gives the class. The network below answers everywhere else."
        steps.append(Step("Rules that come first", intro, lines))
    if reasons.bans:
        intro = "Where one of these applies, only the answers that it allows can win."
        steps.append(Step("Requires", intro, list(dict.fromkeys(ban.text for ban in reasons.bans))))
    if against := report.overruled_rows:
        intro = "A rule or a require contradicts the labels of these rows, so nothing was learned from them."
        steps.append(Step("Overruled rows", intro, [f"{counted(len(against), 'row')}, on lines {listing(against)}"]))
    return steps


def left_to(behind: Circuit, spec: Spec) -> Spec:
    """The plain spec of the rows that the network behind answers."""
    if spec.rows:
        answered, against = settled_rows(spec)
        left = ~answered & ~against
        if spec.classes:
            left &= np.isin(spec.rows.y, class_positions(spec, behind))
        if left.any():
            # A network that was given was not constructed from these rows.
            return replace(further_lesson(spec, spec.rows[left], behind), network=spec.network and behind)
    return replace(spec, rules=(), claims=(), rows=None, expects=None, classes=behind.classes, network=behind)

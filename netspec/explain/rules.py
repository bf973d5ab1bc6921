"""The rules of a network that `method auto` learned, read back from its weights in the user's own terms.

A rule is a signal that is 0 or 1 and that a score reads: an AND unit, a threshold, or the bit of a category or a gap.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from netspec.base.errors import counted
from netspec.explain.step import Step
from netspec.model.circuit import Circuit
from netspec.model.domain import UNKNOWN, Column
from netspec.model.readout import NO_CLASS
from netspec.numeric.exact import Bools, Floats, rounded, written
from netspec.runtime.reference import Reference

_MOST_RULES = 60
_NEEDS_QUOTES = re.compile(r'\b(and|or|nor|is)\b|^(not|neither|none of) |^missing$|[,:"()]|^\s|\s$|^$')
_TERMS = {"ramp": "ramp", "perceptron": "hidden unit"}


class Rule(NamedTuple):
    signal: int
    condition: str
    weights: Floats  # what it adds to each score


class _Test(NamedTuple):
    """A signal that is 1 where a column is above a threshold, has a category, or with neither has a gap."""

    position: int
    above: float | None = None
    code: float | None = None


@dataclass(frozen=True, eq=False)
class Scores:
    """The first linear layer, which has a score for each class or output, as rules and other terms."""

    circuit: Circuit
    layer: int
    rules: list[Rule]  # the largest weight first
    others: Counter[str]  # how many terms of each other kind add to the scores

    @classmethod
    def of(cls, circuit: Circuit) -> Scores:
        position = [layer.kind for layer in circuit.layers].index("linear")
        layer = circuit.layers[position]
        units, columns, weights = layer.entries()
        signals, which = np.unique(circuit.first_source(position) + columns, return_inverse=True)
        table = np.zeros((len(signals), len(layer)))
        table[which, units] = weights
        rules: dict[str, Rule] = {}
        others: Counter[str] = Counter()
        for signal, own in zip(signals.tolist(), table, strict=True):
            if condition := _condition(circuit, signal):
                if condition in rules:  # two units that mean the same are one rule
                    rules[condition] = Rule(signal, condition, rounded(rules[condition].weights + own, 13))
                else:
                    rules[condition] = Rule(signal, condition, own)
            elif signal < len(circuit.inputs):
                others["linear term"] += 1
            else:
                others[_TERMS.get(circuit.layers[_layer_of(circuit, signal)].kind, "other unit")] += 1
        acting = (rule for rule in rules.values() if rule.weights.any())
        return cls(circuit, position, sorted(acting, key=lambda rule: -np.abs(rule.weights).max()), others)

    @property
    def names(self) -> list[str]:
        return [_quoted(str(name)) for name in self.circuit.classes or [each.name for each in self.circuit.targets]]

    @property
    def starts(self) -> Floats:
        return self.circuit.layers[self.layer].bias

    @property
    def shown(self) -> range:
        """The scores, but for the first of two classes if that is always 0."""
        layer = self.circuit.layers[self.layer]
        constant = len(self.circuit.classes) == 2 and not layer.bias[0] and not len(layer.row(0)[0])
        return range(1 if constant else 0, len(layer))

    @property
    def remembered(self) -> int:
        """How many rows the network holds."""
        direct = self.circuit.taps[0] < self.circuit.starts[self.layer + 1]
        return 0 if direct else int(np.count_nonzero(self.circuit.votes != NO_CLASS))

    def line(self, rule: Rule) -> str:
        names = self.names
        adds = (f"{names[n]} {_signed(rule.weights[n])}" for n in np.flatnonzero(rule.weights))
        return f"if {rule.condition}: {', '.join(adds)}"


def rules_step(scores: Scores, x: Floats | None) -> Step:
    """With rows, each rule is followed by the share of them for which it holds."""
    shown = scores.rules[:_MOST_RULES]
    lines = [scores.line(rule) for rule in shown]
    if x is not None:
        shares = _signals(scores.circuit, x)[:, [rule.signal for rule in shown]].mean(axis=0)
        lines = [f"{line}  ({_share(share)} of rows)" for line, share in zip(lines, shares, strict=True)]
    if len(scores.rules) > len(shown):
        lines.append(f"... and {counted(len(scores.rules) - len(shown), 'weaker rule')}")
    names = scores.names
    starts = ", ".join(f"{names[n]} {_signed(scores.starts[n])}" for n in scores.shown)
    return Step("Rules", _how_they_add(scores), [f"start: {starts}", *lines])


def _how_they_add(scores: Scores) -> str:
    circuit = scores.circuit
    total = "output" if circuit.targets else "score"
    sentences = [f"Each {total} begins at its start value, and every rule that holds adds its number to it."]
    sentences.append("The rules with the largest numbers are listed first.")
    if scores.others:
        terms = _joined([counted(count, kind) for kind, count in scores.others.items()], "and")
        sentences.append(f"The rules are only a part of the {total}, which also has {terms}.")
    elif not scores.remembered:
        sentences.append("Nothing else is added.")
    if scores.remembered:
        rows = counted(scores.remembered, "remembered row")
        sentences.append(f"The network also holds {rows}. Each class gains more, the nearer one of its own rows is.")
        sentences.append("The class with the highest score then wins.")
    elif scores.shown.start:
        sentences.append(f"The answer is {scores.names[1]} if the score is above 0, and else {scores.names[0]}.")
    elif circuit.classes:
        sentences.append("The class with the highest score wins.")
    if NO_CLASS in circuit.votes:
        sentences.append("A row that is far from the data gets no class.")
    return " ".join(sentences)


def rules_at(scores: Scores, point: Floats) -> list[str]:
    """The rules that hold for one row, and the sum that makes each score."""
    circuit = scores.circuit
    signals = _signals(circuit, point[None])[0]
    fired = [rule for rule in scores.rules if signals[rule.signal]]
    lines = [f"rules that hold: {len(fired):,} of {len(scores.rules):,}"]
    lines += [f"  {scores.line(rule)}" for rule in fired[:_MOST_RULES]]
    if len(fired) > _MOST_RULES:
        lines.append(f"  ... and {counted(len(fired) - _MOST_RULES, 'weaker rule')}")
    names = scores.names
    for n in scores.shown:
        from_rules = sum(rule.weights[n] for rule in fired)
        total = signals[circuit.starts[scores.layer] + n]
        parts = {"start": scores.starts[n], "rules": from_rules}
        if scores.others:
            rest = total - scores.starts[n] - from_rules
            is_rounding = abs(rest) < 1e-12 * (abs(scores.starts[n]) + sum(abs(rule.weights[n]) for rule in fired))
            parts["other terms"] = 0.0 if is_rounding else rest
        terms = ", ".join(f"{name} {value + 0.0:+.6g}" for name, value in parts.items())
        lines.append(f"{names[n]}: {terms}, in all {total + 0.0:+.6g}")
    if scores.remembered:
        lines.append("each class then gains from the nearest of its remembered rows")
    return lines


def _signals(circuit: Circuit, x: Floats) -> Floats:
    return np.hstack(Reference(circuit).signals(circuit.domain.encode(x)))


def _layer_of(circuit: Circuit, signal: int) -> int:
    return int(np.searchsorted(circuit.starts, signal, "right")) - 1


def _test(circuit: Circuit, signal: int) -> _Test | None:
    domain = circuit.domain
    if signal < len(circuit.inputs):
        item = circuit.inputs[signal]
        if item.is_number:
            return None
        return _Test(int(domain.sources[signal]), code=float(domain.codes[signal]) if item.category else None)
    position = _layer_of(circuit, signal)
    layer = circuit.layers[position]
    unit = signal - circuit.starts[position]
    columns, weights = layer.row(unit)
    if layer.activation != "step" or not layer.strict[unit] or weights.tolist() != [1]:
        return None
    source = circuit.first_source(position) + int(columns[0])
    if source >= len(circuit.inputs) or not circuit.inputs[source].is_number or source in domain.quantisers:
        return None
    return _Test(int(domain.sources[source]), above=-float(layer.bias[unit]))


def _condition(circuit: Circuit, signal: int) -> str | None:
    """Where a signal is 1, if it is a rule."""
    if test := _test(circuit, signal):
        return _conjunction(circuit, [(test, 1.0)], -0.5)
    position = _layer_of(circuit, signal)
    if position < 0 or circuit.layers[position].kind != "and":
        return None
    layer = circuit.layers[position]
    unit = signal - circuit.starts[position]
    terms = []
    for column, weight in zip(*layer.row(unit), strict=True):
        if not (test := _test(circuit, circuit.first_source(position) + int(column))):
            return None
        terms.append((test, float(weight)))
    return _conjunction(circuit, terms, float(layer.bias[unit]))


def _conjunction(circuit: Circuit, terms: list[tuple[_Test, float]], bias: float) -> str | None:
    """Where the weighted tests and the bias add up to more than 0, if that takes the most that each column can give."""
    conditions = []
    best = bias
    least_drop = np.inf
    for position, group in groupby(sorted(terms, key=lambda term: term[0].position), lambda term: term[0].position):
        column = circuit.domain.columns[position]
        own = list(group)
        cases = _cases(column, [test for test, _ in own])
        sums = np.sum([weight * _passes(column, test, cases) for test, weight in own], axis=0)
        allowed = sums == sums.max()
        best += sums.max()
        if not allowed.all():
            least_drop = min(least_drop, sums.max() - sums[~allowed].max())
            describe = _category_text if column.categories else _number_text
            conditions.append(describe(column, cases, allowed))
    return " and ".join(conditions) if 0 < best < least_drop else None


def _cases(column: Column, tests: list[_Test]) -> Floats:
    """A value for each case that the tests tell apart: a category, or the upper end of an interval; and a gap."""
    if column.categories:
        cases = [*sorted({test.code for test in tests if test.code is not None}), UNKNOWN]
    else:
        cases = [*sorted({test.above for test in tests if test.above is not None}), np.inf]
    return np.array([*cases, np.nan] if column.gaps else cases, np.float64)


def _passes(column: Column, test: _Test, values: Floats) -> Bools:
    if test.above is not None:
        return np.where(np.isnan(values), column.fill, values) > test.above
    return np.isnan(values) if test.code is None else np.asarray(values == test.code)


def _category_text(column: Column, cases: Floats, allowed: Bools) -> str:
    excludes = bool(allowed[cases == UNKNOWN][0])
    listed = cases[allowed != excludes]
    texts = ["missing" if np.isnan(code) else _quoted(column.text(code)) for code in listed]
    if not excludes:
        text = _joined(texts, "or")
    elif len(texts) == 1:
        text = f"not {texts[0]}"
    else:
        text = f"neither {_joined(texts, 'nor')}"
    return f"{_quoted(column.name)} is {text}"


def _number_text(column: Column, cases: Floats, allowed: Bools) -> str:
    name = _quoted(column.name)
    known = ~np.isnan(cases)
    if allowed[known].all():
        return f"{name} is not missing"
    if not allowed[known].any():
        return f"{name} is missing"
    edges = np.append(-np.inf, cases[known])
    changes = np.flatnonzero(np.diff(allowed[known], prepend=False, append=False))
    texts = []
    for low, high in edges[changes].reshape(-1, 2).tolist():
        if low == -np.inf:
            texts.append(f"{name} <= {written(high)}")
        elif high == np.inf:
            texts.append(f"{name} > {written(low)}")
        else:
            texts.append(f"{written(low)} < {name} <= {written(high)}")
    if allowed[~known].any():
        texts.append("missing")
    return texts[0] if len(texts) == 1 else f"({' or '.join(texts)})"


def _quoted(text: str) -> str:
    """In quotes, if it could be taken for the words of a rule."""
    return json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text


def _joined(texts: list[str], word: str) -> str:
    return texts[0] if len(texts) == 1 else f"{', '.join(texts[:-1])} {word} {texts[-1]}"


def _signed(value: float) -> str:
    return written(value) if value < 0 else f"+{written(value)}"


def _share(share: float) -> str:
    if share < 0.01:
        return "under 1%"
    return "over 99%" if share > 0.99 else f"{share:.0%}"

"""Whether one layer can tell the classes apart, with a witness that can be checked by hand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations
from math import lcm
from typing import Literal, NamedTuple

import numpy as np

from netspec.base.errors import listing
from netspec.model.readout import Label
from netspec.model.spec import Spec
from netspec.numeric.exact import Floats, Ints, linear_text, wholes, written
from netspec.numeric.scaling import standard_scaling
from netspec.solve.inequalities import Allowance, Inequalities, Solution


class Term(NamedTuple):
    """A row's part in a witness."""

    share: Fraction
    point: tuple[float, ...]
    label: Label
    rival: Label


@dataclass(frozen=True)
class Separability:
    """`planes` has weights and then a bias for each class, in exact fractions.

    strong: each class's plane is positive on its own rows, and negative on all others.
    linear: on each row, its own class's plane is strictly the largest. `enclosed` classes have no plane alone.
    none: the `terms` of each of two classes, as a weighted mean, give the same `point`. Where no two hulls meet
    there is no point, and the terms' inequalities (own unit > rival's) add up to 0 > 0.
    """

    verdict: Literal["strong", "linear", "none"]
    inputs: tuple[str, ...]
    planes: dict[Label, tuple[Fraction, ...]] = field(default_factory=dict)
    enclosed: tuple[Label, ...] = ()
    point: tuple[Fraction, ...] | None = None
    terms: tuple[Term, ...] = ()
    exact: bool = True  # false for terms in hundreds of dimensions, which hold to rounding only

    def __str__(self) -> str:
        return f"{self.verdict}: {self.text}"

    @property
    def text(self) -> str:
        return "\n  ".join([self.headline, *self.witness])

    @property
    def headline(self) -> str:
        if self.verdict == "strong":
            return "linearly separable, since a plane separates each class from all the rest"
        if self.verdict == "linear":
            return (
                "linearly separable, since one layer gets every row right if its largest unit gives the class, "
                f"but no plane separates {listing(self.enclosed)} from the rest"
            )
        if self.point is None:
            return "not linearly separable, since no weights get all these rows right, though no two convex hulls meet"
        pair = " and ".join(map(str, dict.fromkeys(term.label for term in self.terms)))
        return (
            f"not linearly separable, since the convex hulls of {pair} share the point {_short_point(self.point)}, "
            "which is a weighted mean of the points of each"
        )

    @property
    def witness(self) -> list[str]:
        if self.planes:
            pattern = "{}: {} > 0" if self.verdict == "strong" else "{}: its unit computes {}"
            return [pattern.format(label, linear_text(plane, self.inputs)) for label, plane in self.planes.items()]
        if self.point is None:
            lines = [f"{_short(t.share)} x ({t.label} > {t.rival} at {_short_point(t.point)})" for t in self.terms]
            return [*lines, "these add up to 0 > 0, whatever the weights, so they cannot all hold"]
        lines = []
        for label in dict.fromkeys(term.label for term in self.terms):
            own = [term for term in self.terms if term.label == label]
            parts = [f"{_short(term.share)} {_short_point(term.point)}" for term in own[:8]]
            if len(own) > len(parts):
                parts.append("...")
            lines.append(f"{label}: {' + '.join(parts)}")
        return lines


def _short(value: Fraction) -> str:
    return str(value) if value.denominator < 10**6 else f"{float(value):.6g}..."


def _short_point(point: Sequence[float | Fraction]) -> str:
    texts = []
    for value in point[:12]:
        is_long = isinstance(value, Fraction) and 10**17 % value.denominator != 0
        texts.append(_short(Fraction(value)) if is_long else written(value))
    if len(point) > len(texts):
        texts.append("...")
    return f"({', '.join(texts)})"


def separability(
    x: Floats, y: Ints, classes: Sequence[Label], inputs: Iterable[str], allowance: Allowance
) -> Separability:
    """Raises OutOfTime if the allowance runs out."""
    present = np.flatnonzero(np.bincount(y))
    y = np.searchsorted(present, y)
    labels = [classes[n] for n in present.tolist()]
    names = tuple(inputs)

    def solve(rows: Ints | slice, groups: Ints) -> Solution:
        return Inequalities(x[rows], groups.astype(np.int64), allowance).solve()

    def refuted(solution: Solution, rows: Ints, compared: Sequence[int]) -> Separability:
        """From the contradiction that `solve` found for these rows and classes."""
        total = Fraction(sum(part.share for part in solution.shares))
        if len(compared) == 2:  # each class has half of the total, and its shares should add up to 1
            total /= 2
        terms = tuple(
            Term(share / total, tuple(x[rows[row]].tolist()), labels[y[rows[row]]], labels[compared[rival]])
            for row, rival, share in sorted(solution.shares, key=lambda part: part.rival, reverse=True)
        )
        point = _weighted_mean([term for term in terms if term.label == terms[0].label]) if len(compared) == 2 else None
        return Separability("none", names, point=point, terms=terms, exact=solution.exact)

    if len(labels) == 1:
        always_positive = (Fraction(0),) * len(names) + (Fraction(1),)
        return Separability("strong", names, {labels[0]: always_positive})
    if len(labels) == 2:
        if (both := solve(slice(None), y)).units is None:
            return refuted(both, np.arange(len(x)), (0, 1))
        return Separability("strong", names, {labels[0]: tuple(-both.units[1]), labels[1]: tuple(both.units[1])})

    # Two hulls that meet are the plainest witness, and the nearest classes are the likeliest to.
    allowance.spend(3e-9 * x.size)
    members = [np.flatnonzero(y == n) for n in range(len(labels))]
    for pair in _nearest_first(np.array([x[rows].mean(axis=0) for rows in members])):
        rows = np.concatenate([members[n] for n in pair])
        if (both := solve(rows, y[rows] == pair[1])).units is None:
            return refuted(both, rows, pair)
    alone = {label: solve(slice(None), y == n).units for n, label in enumerate(labels)}
    planes = {label: tuple(units[1]) for label, units in alone.items() if units is not None}
    enclosed = tuple(label for label in labels if label not in planes)
    if not enclosed:
        return Separability("strong", names, planes)
    if (together := solve(slice(None), y)).units is None:
        return refuted(together, np.arange(len(x)), range(len(labels)))
    return Separability("linear", names, dict(zip(labels, map(tuple, together.units), strict=True)), enclosed)


def _nearest_first(points: Floats) -> list[tuple[int, int]]:
    """Every pair of the points, by their distance on standardised columns."""
    z = standard_scaling(points).apply(points)
    return sorted(combinations(range(len(z)), 2), key=lambda pair: np.square(z[pair[0]] - z[pair[1]]).sum())


def _weighted_mean(terms: Sequence[Term]) -> tuple[Fraction, ...]:
    """Exactly, for terms whose shares add up to 1."""
    denominator = lcm(*(term.share.denominator for term in terms))
    points, places = wholes(np.array([term.point for term in terms]))
    sums = np.array([int(term.share * denominator) for term in terms], object) @ points
    return tuple(Fraction(total, denominator * 10**places) for total in sums)


def verdicts(spec: Spec, allowance: Allowance) -> dict[str, Separability]:
    """For the spec's classes (under the name ""), or for each of its bit outputs."""
    assert spec.rows is not None
    x, y = spec.rows.x, spec.rows.y
    names = [item.name for item in spec.inputs]
    if spec.classes:
        return {"": separability(x, y, spec.classes, names, allowance)}
    return {
        output.name: separability(x[stated], column[stated].astype(np.int64), (0, 1), names, allowance)
        for output, column in zip(spec.outputs, y.T, strict=True)
        if (stated := ~np.isnan(column)).any()
    }

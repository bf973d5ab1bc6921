"""A cover as a formula: flat, or with common factors taken out, as in a(b + c) + d."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cache, reduce
from operator import and_
from typing import Literal

from netspec.base.progress import stage
from netspec.model.conditions import Bit, Condition, Logic
from netspec.synthesis.gates.from_table.covers import Cover
from netspec.synthesis.gates.from_table.cubes import set_bits

_Sum = frozenset[int]  # cubes, with only their inputs' bits


def formulas(cover: Cover, factored: bool) -> dict[int, Condition]:
    """For each of the cover's outputs. Equal parts are one node."""
    assert cover.cubes is not None
    space = cover.space
    cubes = space.trimmed(cover.cubes, disconnect=True)

    @cache
    def node(operator: Literal["and", "or"], *terms: Condition) -> Condition:
        return terms[0] if len(terms) == 1 else Logic(operator, terms)

    @cache
    def literal(bit: int) -> Condition:
        return Bit(bit // 2) if bit % 2 else Logic("not", (literal(bit + 1),))

    @cache
    def formula(left: _Sum) -> Condition:
        if common := reduce(and_, left) if left else 0:
            rest = [formula(_over(left, common))] if len(left) > 1 else []
            return node("and", *map(literal, set_bits(common)), *rest)
        if 0 in left:
            return node("and")
        terms = []
        while factored and (bit := _commonest(left)):
            inner = _over(left, bit)
            inner = _over(inner, reduce(and_, inner))
            outer = _quotient(left, inner)
            terms.append(node("and", formula(outer), formula(inner)))
            left -= {first | second for first in outer for second in inner}
        return node("or", *terms, *(formula(frozenset([cube])) for cube in sorted(left)))

    roots = {}
    with stage("Factoring the cover"):
        for n, output in enumerate(cover.outputs):
            found = formula(frozenset(cube & space.inputs for cube in cubes if not cube & space.output_bit(n)))
            roots[output] = Logic("not", (found,)) if cover.flipped[n] else found
    return roots


def _over(cubes: Iterable[int], factor: int) -> _Sum:
    """The cubes that have this factor, without it."""
    return frozenset(cube ^ factor for cube in cubes if cube & factor == factor)


def _quotient(cubes: _Sum, divisor: _Sum) -> _Sum:
    """The cubes whose product with each cube of the divisor is among these."""
    found = _over(cubes, min(divisor))
    return frozenset(own for own in found if all(not own & other and own | other in cubes for other in divisor))


def _commonest(cubes: _Sum) -> int:
    """The literal that most cubes have, or 0 if no two share one."""
    counts = Counter(bit for cube in sorted(cubes) for bit in set_bits(cube))
    return next((1 << bit for bit, count in counts.most_common(1) if count > 1), 0)

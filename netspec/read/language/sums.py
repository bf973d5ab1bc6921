"""Sums with exact coefficients, `abs`, `min` and `max` among their terms, and their comparisons with 0."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import prod

from netspec.model.conditions import ALWAYS, NEVER, Bit, Condition, HalfSpace, Logic, Ramp, Term
from netspec.model.formulas import collected

ONE = -1  # the term whose coefficient is the constant
_FEW_PLANES = 16  # a comparison may always become so many, as abs(x) + abs(y) + abs(z) <= 1 becomes 8


@dataclass(frozen=True, eq=False)
class Maximum:
    """The largest of some sums. It is a term only until it is compared, and then becomes planes or ramps."""

    options: tuple[Linear, ...]
    ramps: Linear  # the same number, with no Maximum in it
    planes: int  # that a comparison of it would take
    size: int  # the sums that were written inside it


Linear = dict[Term | Maximum, Fraction]  # coefficients, none of them zero


def constant(value: Fraction) -> Linear:
    return {ONE: value} if value else {}


def of_bits(total: Mapping[Condition, int], divisor: int = 1) -> Linear:
    """A sum of conditions, in which ALWAYS has the constant."""
    terms = (ONE if term is ALWAYS else term.input if isinstance(term, Bit) else term for term in total)
    return collected([(term, Fraction(value, divisor)) for term, value in zip(terms, total.values(), strict=True)])


def is_constant(total: Linear) -> bool:
    return total.keys() <= {ONE}


def added(parts: Iterable[tuple[Fraction | int, Linear]]) -> Linear:
    return collected([(term, factor * coefficient) for factor, part in parts for term, coefficient in part.items()])


def opposite(total: Linear) -> Linear:
    return added([(-1, total)])


def absolute(total: Linear) -> Linear:
    return _maximum([opposite(total), total], 1 + _size(total))


def maximum(options: Sequence[Linear]) -> Linear:
    return _maximum(options, sum(map(_size, options)))


def minimum(options: Sequence[Linear]) -> Linear:
    return opposite(maximum(list(map(opposite, options))))


def _maximum(options: Sequence[Linear], size: int) -> Linear:
    rivals = list(map(_in_ramps, options))
    while len(rivals) > 1:  # in pairs, so that the depth grows as the logarithm
        winners = [_larger(first, second) for first, second in zip(rivals[::2], rivals[1::2], strict=False)]
        rivals = winners + rivals[2 * len(winners) :]
    if not any(isinstance(term, Ramp) for term in rivals[0]):
        return rivals[0]
    return {Maximum(tuple(options), rivals[0], sum(map(_planes, options)), size): Fraction(1)}


def _larger(first: Linear, second: Linear) -> Linear:
    lead = added([(1, second), (-1, first)])
    if is_constant(lead):
        return second if lead.get(ONE, 0) > 0 else first
    return added([(1, first), (1, {Ramp(*split(lead)): Fraction(1)})])


def _maxima(total: Linear) -> list[Maximum]:
    return [term for term in total if isinstance(term, Maximum)]


def _planes(total: Linear) -> int:
    return prod(term.planes for term in _maxima(total))


def _size(total: Linear) -> int:
    return sum(term.size for term in _maxima(total)) or 1


def _in_ramps(total: Linear) -> Linear:
    return added(
        (factor, term.ramps if isinstance(term, Maximum) else {term: Fraction(1)}) for term, factor in total.items()
    )


def split(total: Linear) -> tuple[dict[Term, Fraction], Fraction]:
    """A sum's coefficients, with the columns first and in order; and its constant."""
    if _maxima(total):
        total = _in_ramps(total)
    columns = sorted(term for term in total if isinstance(term, int) and term != ONE)
    others = [term for term in total if not isinstance(term, int | Maximum)]
    terms: list[Term] = [*columns, *others]
    return {term: total[term] for term in terms}, total.get(ONE, Fraction(0))


def columns_in_maxima(total: Linear) -> set[int]:
    """The columns that a sum reads, if `abs`, `min` or `max` is in it; and else none."""
    found: set[int] = set()
    seen: set[Maximum] = set()
    pending = [total] if _maxima(total) else []
    while pending:
        for term in pending.pop():
            if isinstance(term, int):
                found.add(term)
            elif isinstance(term, Maximum) and term not in seen:
                seen.add(term)
                pending += term.options
    return found - {ONE}


def negated(term: Condition) -> Condition:
    return term.terms[0] if isinstance(term, Logic) and term.operator == "not" else Logic("not", (term,))


def all_of(terms: Sequence[Condition]) -> Condition:
    return terms[0] if len(terms) == 1 else Logic("and", tuple(terms))


def compared(operator: str, difference: Linear) -> Condition:
    """The condition `difference <operator> 0`."""
    if operator == "==":
        return Logic("and", (compared(">=", difference), compared("<=", difference)))
    if operator == "!=":
        return Logic("or", (compared(">", difference), compared("<", difference)))
    total = difference if ">" in operator else opposite(difference)
    if _planes(total) > max(_FEW_PLANES, 2 * _size(total)):
        total = _in_ramps(total)
    return _positive(total, strict="=" not in operator)


def _positive(total: Linear, strict: bool) -> Condition:
    """A sum that adds a maximum is positive if it is with any option. One that subtracts it needs every option."""
    if maxima := _maxima(total):
        first = maxima[0]
        rest = {term: factor for term, factor in total.items() if term is not first}
        cases = [_positive(added([(1, rest), (total[first], option)]), strict) for option in first.options]
        return Logic("or" if total[first] > 0 else "and", tuple(cases))
    coefficients, offset = split(total)
    if coefficients:
        return HalfSpace(coefficients, offset, strict)
    return ALWAYS if offset > 0 or (offset == 0 and not strict) else NEVER

"""Conditions on bits that are made only once each, and the adders that are built from them."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from math import gcd

from netspec.model.conditions import ALWAYS, NEVER, Condition, HalfSpace, Logic

# A whole number: the coefficient of each condition, which is 1 where it holds. That of ALWAYS is the constant.
Sum = dict[Condition, int]
_Literal = tuple[Condition, bool]  # a condition that is no `not`, and whether it holds

_MOST_IMPLIED = 32  # literals that are remembered for an AND


def collected(terms: Iterable[tuple[Condition, int]]) -> Sum:
    total: Sum = {}
    for term, coefficient in terms:
        total[term] = total.get(term, 0) + coefficient
    return {term: coefficient for term, coefficient in total.items() if coefficient and term is not NEVER}


def varying(total: Sum) -> Sum:
    return {term: coefficient for term, coefficient in total.items() if term is not ALWAYS}


def extremes(total: Sum) -> tuple[int, int]:
    """Bounds on the value. They are reached if the terms are independent."""
    constant = total.get(ALWAYS, 0)
    coefficients = varying(total).values()
    return constant + sum(c for c in coefficients if c < 0), constant + sum(c for c in coefficients if c > 0)


def _literal(node: Condition) -> _Literal:
    holds = True
    while isinstance(node, Logic) and node.operator == "not":
        node = node.terms[0]
        holds = not holds
    return node, holds


class Adders:
    """Asked twice for the same condition, it gives the same node. So equal parts of a spec share their gates."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Condition] = {}
        self._depths: dict[Condition, int] = {}
        self._implied: dict[Condition, frozenset[_Literal]] = {}

    def _depth(self, node: Condition) -> int:
        return self._depths.get(_literal(node)[0], 0)

    def _once(self, key: Hashable, node: Condition, terms: Iterable[Condition]) -> Condition:
        if key not in self._made:
            self._made[key] = node
            self._depths[node] = 1 + max(map(self._depth, terms))
        return self._made[key]

    def _implications(self, node: Condition) -> frozenset[_Literal]:
        return self._implied.get(node) or frozenset([_literal(node)])

    def negation(self, node: Condition) -> Condition:
        inner, holds = _literal(node)
        if inner in (ALWAYS, NEVER):
            return NEVER if (inner is ALWAYS) == holds else ALWAYS
        return self._made.setdefault(("not", inner), Logic("not", (inner,))) if holds else inner

    def all_of(self, terms: Iterable[Condition]) -> Condition:
        kept = tuple(term for term in dict.fromkeys(terms) if term is not ALWAYS)
        implied = frozenset().union(*map(self._implications, kept))
        if NEVER in kept or any((inner, not holds) in implied for inner, holds in implied):
            return NEVER
        if len(kept) < 2:
            return kept[0] if kept else ALWAYS
        node = self._once(("and", frozenset(kept)), Logic("and", kept), kept)
        if len(implied) <= _MOST_IMPLIED:
            self._implied[node] = implied | {(node, True)}
        return node

    def any_of(self, terms: Iterable[Condition]) -> Condition:
        kept = tuple(term for term in dict.fromkeys(terms) if term is not NEVER)
        if ALWAYS in kept:
            return ALWAYS
        if len(kept) < 2:
            return kept[0] if kept else NEVER
        return self._once(("or", frozenset(kept)), Logic("or", kept), kept)

    def shared(self, node: Condition) -> Condition:
        """The one node for a `not`, an `and` or an `or` that was made elsewhere."""
        if not isinstance(node, Logic) or node.operator == "xor":
            return node
        if node.operator == "not":
            return self.negation(node.terms[0])
        return self.all_of(node.terms) if node.operator == "and" else self.any_of(node.terms)

    def not_negative(self, total: Sum) -> Condition:
        """One threshold gate."""
        terms: list[tuple[Condition, int]] = []
        for term, coefficient in total.items():
            inner, holds = _literal(term)
            terms += [(inner, coefficient)] if holds else [(ALWAYS, coefficient), (inner, -coefficient)]
        total = collected(terms)
        low, high = extremes(total)
        if low >= 0 or high < 0:
            return ALWAYS if low >= 0 else NEVER
        common = gcd(*varying(total).values())
        weights = {term: coefficient // common for term, coefficient in varying(total).items()}
        constant = total.get(ALWAYS, 0) // common
        if high < common:  # every term must be at its best
            return self.all_of(term if weight > 0 else self.negation(term) for term, weight in weights.items())
        opposite = (frozenset((term, -weight) for term, weight in weights.items()), -constant - 1)
        if opposite in self._made:
            return self.negation(self._made[opposite])
        node = HalfSpace({term: Fraction(weight) for term, weight in weights.items()}, Fraction(constant))
        return self._once((frozenset(weights.items()), constant), node, weights)

    def adder(self, bits: Sequence[Condition]) -> tuple[Condition, Condition]:
        """The sum and the carry of two or three bits: two gates."""
        ones = [(bit, 1) for bit in bits]
        carry = self.not_negative(collected([*ones, (ALWAYS, -2)]))
        return self.not_negative(collected([*ones, (carry, -2), (ALWAYS, -1)])), carry

    def added(self, columns: Sequence[Sequence[Condition]], constant: int, overflows: bool) -> list[Condition]:
        """A bit for each column, of the constant plus the bits in the columns. A bit in column n is worth 2^n."""
        result = []
        carries: list[Condition] = []
        for place, column in enumerate(columns):
            bits = [*self._merged(column), *(carry for carry in carries if carry is not NEVER)]
            one = bool(constant >> place & 1)
            is_top = place == len(columns) - 1
            if is_top and not overflows:  # so at most one of them is set
                bit = ALWAYS if one else self.any_of(bits)
            elif is_top and len(bits) > 3:  # with no carries to find, parity takes fewer gates than adders
                bit = self._once(("xor", tuple(bits)), Logic("xor", tuple(bits)), bits)
                bit = self.negation(bit) if one else bit
            else:
                bit, carries = self._compressed(bits, one)
            result.append(bit)
        return result

    def _compressed(self, bits: list[Condition], one: bool) -> tuple[Condition, list[Condition]]:
        """The lowest bit of a column's count, and its carries. The bits that arrive first are added first."""
        waiting = [(self._depth(bit), n, bit) for n, bit in enumerate(bits)]
        heapq.heapify(waiting)
        carries: list[Condition] = []
        while len(waiting) > 1:
            # A full adder takes two bits away. So an even number needs a half adder, which has room for the 1.
            taken = [heapq.heappop(waiting)[2] for _ in range(2 + len(waiting) % 2)]
            if one and len(taken) == 2:
                taken.append(ALWAYS)
                one = False
            total, carry = self.adder(taken)
            carries.append(carry)
            heapq.heappush(waiting, (self._depth(total), len(bits) + len(carries), total))
        last = waiting[0][2] if waiting else NEVER
        return (self.negation(last), [*carries, last]) if one else (last, carries)

    def _merged(self, column: Sequence[Condition]) -> Sequence[Condition]:
        """Bits that are never set together, as the choices of a multiplexer are, need an OR and no adder."""
        implied = {literal for bit in column for literal in self._implications(bit)}
        if not any((inner, not holds) in implied for inner, holds in implied):
            return column
        groups: list[list[Condition]] = []
        for bit in column:
            denied = {(inner, not holds) for inner, holds in self._implications(bit)}
            for group in groups:
                if all(denied & self._implications(other) for other in group):
                    group.append(bit)
                    break
            else:
                groups.append([bit])
        return [self.any_of(group) for group in groups]

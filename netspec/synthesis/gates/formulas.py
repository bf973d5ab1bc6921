"""Conditions on bit inputs: their truth tables, and gates that follow their structure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from math import ceil, floor, gcd, lcm
from operator import and_, or_, xor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.base.errors import NetspecError
from netspec.model.conditions import (
    Bit,
    Condition,
    HalfSpace,
    Hull,
    Logic,
    Missing,
    Part,
    Polygon,
    Ramp,
    Term,
    in_order,
    parts_of,
)
from netspec.numeric.exact import Bools
from netspec.synthesis.gates.counting import parity
from netspec.synthesis.gates.netlist import NEVER, Gate, Netlist, all_of, any_of, literal
from netspec.synthesis.gates.tables import every_row, packed, unpacked

_MOST_ABSORBED = 64  # total weight of a gate that its reader takes in; weights multiply along a chain
_MOST_WEIGHT = 10**12


def _with_uses(roots: Sequence[Condition]) -> tuple[list[Part], Counter[Part]]:
    """Each node once, after its terms; and how often each is used."""
    order = in_order(roots)
    return order, Counter([*roots, *(term for node in order for term in parts_of(node))])


def _whole_gate(node: HalfSpace, literals: Mapping[Part, Gate]) -> Gate:
    """`literals` has one for each condition that the sum counts."""
    coefficients: dict[int, Fraction] = {}
    constant = node.constant
    for term, factor in node.coefficients.items():
        ((signal, sign),) = [(term, 1)] if isinstance(term, int) else literals[term].weights.items()
        coefficients[signal] = coefficients.get(signal, 0) + sign * factor
        if sign < 0:
            constant += factor
    scale = lcm(*(value.denominator for value in coefficients.values()))
    common = gcd(*(int(value * scale) for value in coefficients.values())) or 1
    bound = -constant * scale / common
    weights = {n: int(value * scale) // common for n, value in coefficients.items() if value}
    return Gate(weights, floor(bound) + 1 if node.strict else ceil(bound))


class _Numbers(NamedTuple):
    """A number for each row of the table, with an axis for each input. An axis that it does not read has length 1."""

    wholes: NDArray[Any]
    divisor: int = 1
    largest: int = 1  # no whole is larger in magnitude


def _sum(node: HalfSpace | Ramp, terms: Sequence[_Numbers], inputs: int) -> _Numbers:
    factors = [factor / term.divisor for factor, term in zip(node.coefficients.values(), terms, strict=True)]
    divisor = lcm(node.constant.denominator, *(factor.denominator for factor in factors))
    weights = [int(factor * divisor) for factor in factors]
    constant = int(node.constant * divisor)
    largest = abs(constant) + sum(abs(weight) * term.largest for weight, term in zip(weights, terms, strict=True))
    kind = np.int64 if largest < 2**62 else object
    total = np.full((1,) * inputs, constant, kind)
    for weight, term in zip(weights, terms, strict=True):
        total = total + term.wholes.astype(kind) * weight
    return _Numbers(total, divisor, max(largest, 1))


def truth(roots: Sequence[Condition], inputs: int) -> Bools:
    """Each condition's exact value on every row of the full table."""
    order, uses = _with_uses(roots)
    bits = [packed(column) for column in every_row(inputs)]
    every = (1 << (1 << inputs)) - 1
    shape = (2,) * inputs
    values: dict[Part, Any] = {}  # a condition's packed bits, or a ramp's numbers

    def numbers(term: Term) -> _Numbers:
        if isinstance(term, int):
            return _Numbers(np.arange(2).reshape([2 if axis == term else 1 for axis in range(inputs)]))
        if isinstance(term, Ramp):
            return values[term]  # type: ignore[no-any-return]
        return _Numbers(unpacked(values[term], 1 << inputs).reshape(shape).astype(np.int64))

    for node in order:
        terms = [values[term] for term in parts_of(node)]
        match node:
            case Bit():
                values[node] = bits[node.input]
            case Ramp():
                total = _sum(node, list(map(numbers, node.coefficients)), inputs)
                values[node] = total._replace(wholes=np.maximum(total.wholes, 0))
            case HalfSpace():
                total = _sum(node, list(map(numbers, node.coefficients)), inputs)
                values[node] = packed(np.broadcast_to(total.wholes >= int(node.strict), shape).ravel())
            case Logic(operator="and"):
                values[node] = reduce(and_, terms, every)
            case Logic(operator="or"):
                values[node] = reduce(or_, terms, 0)
            case Logic(operator="not"):
                values[node] = every ^ terms[0]
            case Logic():
                values[node] = reduce(xor, terms, 0)
            case Missing():
                values[node] = 0
            case Polygon() | Hull():
                advice = "write it with comparisons, or declare its inputs as reals"
                raise NetspecError("a polygon or a hull has no truth table", help=advice)
        for term in parts_of(node):
            uses[term] -= 1
            if not uses[term]:
                del values[term]
    return np.array([unpacked(values[root], 1 << inputs) for root in roots])


def structure(roots: dict[int, Condition], inputs: int) -> Netlist | None:
    """About a gate for each operator. None if a comparison has ramps, or weights too long for floats."""
    order, uses = _with_uses(list(roots.values()))
    net = Netlist(inputs)
    gates: dict[Part, Gate] = {}

    def placed(gate: Gate) -> Gate:
        """A literal for the gate, which is added unless it is a literal already."""
        is_literal = gate.total == 1 and gate.threshold == max(0, *gate.weights.values())
        return gate if is_literal else literal(net.add(gate))

    outputs = set(roots.values())
    made: dict[Part, int] = {}
    for node in order:
        terms = [gates[term] for term in parts_of(node)]
        match node:
            case Bit():
                gate = literal(node.input)
            case HalfSpace():
                gate = _whole_gate(node, {term: placed(gates[term]) for term in parts_of(node)})
                if gate.total > _MOST_WEIGHT:
                    return None
                gate = Gate(gate.weights, max(-gate.total, min(gate.total + 1, gate.threshold)))
            case Logic(operator="not"):
                gate = ~terms[0]
            case Logic(operator="xor"):
                signed = [next(iter(placed(term).weights.items())) for term in terms]
                occurrences = Counter(signal for signal, _ in signed)
                gate = parity(net, [signal for signal, count in occurrences.items() if count % 2])
                negations = sum(sign < 0 for _, sign in signed)
                if negations % 2:
                    gate = ~gate
            case Logic():
                join, empty = (all_of, ~NEVER) if node.operator == "and" else (any_of, NEVER)
                inner = next((term for term in terms if 1 < term.total <= _MOST_ABSORBED), empty)
                gate = join([placed(term) for term in terms if term is not inner], inner)
            case Missing():
                gate = NEVER
            case _:
                return None
        if node in outputs:
            made[node] = net.add(gate)
            gate = literal(made[node])
        gates[node] = placed(gate) if uses[node] > 1 else gate
    net.taps = {n: made[root] for n, root in roots.items()}
    return net.swept()

"""Conditions on bit inputs: their truth tables, and gates that follow their structure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from math import gcd, lcm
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
from netspec.synthesis.gates.bounds import UNBOUNDED, Bounds
from netspec.synthesis.gates.building.sums import binary, odd
from netspec.synthesis.gates.building.wiring import Wiring, at_least, summed
from netspec.synthesis.gates.from_table.counting import parity
from netspec.synthesis.gates.netlist import ALWAYS, NEVER, Gate, Netlist, all_of, any_of, literal
from netspec.synthesis.gates.tables import every_row, packed, unpacked

_MOST_ABSORBED = 64  # total weight of a gate that its reader takes in; weights multiply along a chain


def _with_uses(roots: Sequence[Condition]) -> tuple[list[Part], Counter[Part]]:
    """Each node once, after its terms; and how often each is used."""
    order = in_order(roots)
    return order, Counter([*roots, *(term for node in order for term in parts_of(node))])


def _no_shapes() -> NetspecError:
    advice = "write it with comparisons, or declare its inputs as reals"
    return NetspecError("a polygon or a hull has no truth table", help=advice)


def _whole_gate(terms: Sequence[tuple[Gate, Fraction]], constant: Fraction, strict: bool) -> Gate:
    """Whether a sum of literals, with the constant, is at least 0 or above it."""
    scale = lcm(constant.denominator, *(factor.denominator for _, factor in terms))
    weights, threshold = summed(((each, int(factor * scale)) for each, factor in terms), strict - int(constant * scale))
    common = gcd(*weights.values()) or 1
    gate = Gate({signal: weight // common for signal, weight in weights.items()}, -(-threshold // common))
    return Gate(gate.weights, max(-gate.total, min(gate.total + 1, gate.threshold)))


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
                raise _no_shapes()
        for term in parts_of(node):
            uses[term] -= 1
            if not uses[term]:
                del values[term]
    return np.array([unpacked(values[root], 1 << inputs) for root in roots])


def structure(roots: dict[int, Condition], inputs: int, bounds: Bounds = UNBOUNDED, fast: bool = False) -> Netlist:
    """About a gate for each operator. The bounds shape parities and sums, but other gates are yet to be split."""
    order, uses = _with_uses(list(roots.values()))
    wiring = Wiring(inputs, bounds, fast)
    gates: dict[Part, Gate] = {}
    numbers: dict[Part, list[tuple[Gate, Fraction]]] = {}  # each ramp's digits, with their values

    def placed(gate: Gate) -> Gate:
        """A literal for the gate, which is added unless it is a literal already."""
        is_literal = gate.total == 1 and gate.threshold == max(0, *gate.weights.values())
        return gate if is_literal else literal(wiring.add(gate))

    def terms_of(node: HalfSpace | Ramp) -> Iterator[tuple[Gate, Fraction]]:
        for term, factor in node.coefficients.items():
            if isinstance(term, Ramp):
                yield from ((digit, factor * value) for digit, value in numbers[term])
            else:
                yield literal(term) if isinstance(term, int) else placed(gates[term]), factor

    outputs = set(roots.values())
    made: dict[Part, int] = {}
    for node in order:
        match node:
            case Bit():
                gate = literal(node.input)
            case Ramp():
                numbers[node] = _ramp(wiring, list(terms_of(node)), node.constant)
                continue
            case HalfSpace():
                gate = _whole_gate(list(terms_of(node)), node.constant, node.strict)
            case Logic(operator="not"):
                gate = ~gates[node.terms[0]]
            case Logic(operator="xor"):
                gate = _xor(wiring, [placed(gates[term]) for term in node.terms])
            case Logic():
                terms = [gates[term] for term in node.terms]
                join, empty = (all_of, ALWAYS) if node.operator == "and" else (any_of, NEVER)
                inner = next((term for term in terms if 1 < term.total <= _MOST_ABSORBED), empty)
                if bounds != UNBOUNDED:  # gates are merged later, where they fit
                    inner = empty
                gate = join([placed(term) for term in terms if term is not inner], inner)
            case Missing():
                gate = NEVER
            case _:
                raise _no_shapes()
        if node in outputs:
            made[node] = wiring.add(gate)
            gate = literal(made[node])
        gates[node] = placed(gate) if uses[node] > 1 else gate
    wiring.net.taps = {n: made[root] for n, root in roots.items()}
    return wiring.net.swept()


def _xor(wiring: Wiring, literals: list[Gate]) -> Gate:
    signed = [next(iter(each.weights.items())) for each in literals]
    signals = [signal for signal, count in Counter(signal for signal, _ in signed).items() if count % 2]
    if wiring.bounds == UNBOUNDED:
        gate = parity(wiring.add, signals)
    else:
        gate = wiring.opened(odd(wiring, [literal(signal) for signal in signals]))
    return ~gate if sum(sign < 0 for _, sign in signed) % 2 else gate


def _ramp(wiring: Wiring, terms: list[tuple[Gate, Fraction]], constant: Fraction) -> list[tuple[Gate, Fraction]]:
    """The binary digits of a sum, each with its value. They are all 0 where the sum is negative."""
    scale = lcm(constant.denominator, *(factor.denominator for _, factor in terms))
    total = summed(((each, int(factor * scale)) for each, factor in terms), int(-constant * scale))
    places = (total.total + abs(total.threshold)).bit_length()
    digits = binary(wiring, Gate(total.weights, total.threshold - (1 << places)))
    # With 2^places added, the next digit says that the sum is not negative.
    sign = digits[places] if len(digits) > places else NEVER
    kept = (wiring.placed(at_least(2, [digit, sign])) for digit in digits[:places])
    return [(digit, Fraction(1 << place, scale)) for place, digit in enumerate(kept)]

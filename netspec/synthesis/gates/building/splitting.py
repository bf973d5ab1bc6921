"""Splitting a gate that is too wide or too heavy into gates that fit, with the same function."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise

from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.sums import Queue, best_counter, counter, every_of, few_of
from netspec.synthesis.gates.building.wiring import Wiring, at_least, literals_of, substituted, summed
from netspec.synthesis.gates.netlist import ALWAYS, NEVER, Gate, Netlist, all_of, any_of, literal

_FEW = 10  # terms that are left of a sum when every way of finishing it is tried
_MOST_STEPPED = 130  # terms of a gate that is built by cases, which recurses
_MOST_BLOCK = 8  # terms in one step of that


class _TooMany(Exception):
    """A way of splitting has taken more gates than one that is known."""


def fitted(net: Netlist, bounds: Bounds, fast: bool = False) -> Netlist:
    """Within the fan-in, which is 2 or more, and the weight. Each small gate has its lightest weights."""
    wiring = Wiring(net.inputs, bounds, fast)
    literals = included(wiring, net, wiring.inputs)
    return wiring.finished({output: literals[tap] for output, tap in net.taps.items()})


def included(wiring: Wiring, net: Netlist, inputs: list[Gate]) -> list[Gate]:
    """Add a netlist that reads these literals. Returns a literal for each of its signals."""
    literals = list(inputs)
    for gate in net.gates:
        literals.append(wiring.placed(split(wiring, substituted(gate, literals))))
    return literals


def split(wiring: Wiring, gate: Gate) -> Gate:
    """Add what gates it takes, and return the last one unadded."""
    gate = wiring.light(gate)
    # Literals that decide the gate alone come off first: it is their OR, or their AND, with what is left.
    peeled = []
    while not wiring.bounds.fits(gate):
        terms, threshold = literals_of(gate)
        slack = gate.total - threshold
        if enough := [each for each, weight in terms if weight >= threshold]:
            peeled.append((True, enough))
            gate = wiring.light(summed(terms[len(enough) :], threshold))
        elif needed := [each for each, weight in terms if weight > slack]:
            peeled.append((False, needed))
            rest = terms[len(needed) :]
            gate = wiring.light(summed(rest, sum(weight for _, weight in rest) - slack))
        else:
            gate = _by_recipe(wiring, terms, threshold)
    for is_or, literals in reversed(peeled):
        joined = wiring.light(any_of(literals, gate) if is_or else all_of(literals, gate))
        if not wiring.bounds.fits(joined):
            literals += [wiring.placed(gate)] if gate.weights else []
            joined = few_of(wiring, 1, literals) if is_or else every_of(wiring, literals)
        gate = wiring.light(joined)
    return gate


def _by_recipe(wiring: Wiring, terms: list[tuple[Gate, int]], threshold: int) -> Gate:
    terms = sorted(terms, key=lambda term: (-term[1], -wiring.arrival(term[0])))
    levels = [wiring.arrival(each) for each, _ in terms]
    earliest = min(levels)
    shape = tuple((weight, level - earliest) for (_, weight), level in zip(terms, levels, strict=True))
    *hidden, last = _recipe(shape, threshold, wiring.bounds._replace(depth=None), wiring.fast).gates
    literals = included(wiring, Netlist(len(terms), hidden), [each for each, _ in terms])
    return wiring.light(substituted(last, literals))


@lru_cache(1 << 12)
def _recipe(shape: tuple[tuple[int, int], ...], threshold: int, bounds: Bounds, fast: bool) -> Netlist:
    """The best way for terms of these weights, which fall, and levels. Its last gate is the answer."""
    gate = Gate({n: weight for n, (weight, _) in enumerate(shape)}, threshold)
    found: list[tuple[int, int, Netlist]] = []

    def ways() -> Iterator[Callable[[Wiring, Gate], Gate]]:
        yield _by_columns
        if gate.heaviest == 1 and min(threshold, len(shape) + 1 - threshold) < (bounds.fanin or 0):
            yield _by_tree
        if len(shape) <= _MOST_STEPPED:
            most = (4 if fast else 2) * len(found[0][2].gates) + 4
            yield partial(_by_cases, block=min(_MOST_BLOCK, (bounds.fanin or len(shape)) - 1), most=most)
            yield partial(_by_cases, block=1, most=most)

    for way in ways():
        wiring = Wiring(len(shape), bounds, fast)
        wiring.levels = [level for _, level in shape]
        with suppress(_TooMany):
            last = wiring.light(way(wiring, gate))
            wiring.net.taps[0] = wiring.add(last)
            net = wiring.net.swept()
            found.append((len(net.gates), wiring.arrival(last), net))
    return min(found, key=lambda each: (each[1], each[0]) if fast else each[:2])[2]


def _by_tree(wiring: Wiring, gate: Gate) -> Gate:
    """For a few of many literals, or all but a few."""
    negated = 2 * gate.threshold > gate.total + 1
    terms, needed = literals_of(~gate if negated else gate)
    found = few_of(wiring, needed, [each for each, _ in terms])
    return ~found if negated else found


def _by_columns(wiring: Wiring, gate: Gate) -> Gate:
    """Add up the lowest binary digits of the weights, keep only the carries, halve the sum, and so on."""
    bounds = wiring.bounds
    fanin = bounds.fanin or gate.total
    terms, threshold = literals_of(gate)
    while True:
        ones = Queue(wiring, (each for each, weight in terms if weight % 2))
        terms = [(each, weight - weight % 2) for each, weight in terms if weight > 1]
        size = best_counter(bounds, len(ones))
        if len(ones) > fanin or (size > 5 and not wiring.fast):
            left = len(ones) + len(terms)
            while len(ones) > fanin or (min(size, len(ones)) > 5 and not wiring.fast):
                low, *carries = counter(wiring, ones.take(size))
                ones.extend([low])
                terms += [(carry, 2 << n) for n, carry in enumerate(carries)]
                if len(ones) + len(terms) <= max(_FEW, bounds.fanin or 0) < left:
                    break
            terms += [(each, 1) for each in ones.take(len(ones))]
        else:
            # The carries are in unary. An odd threshold is made even by adding 1 to both sides.
            group = ones.take(len(ones))
            counts = range(2 - threshold % 2, len(group) + 1, 2)
            terms = [(each, weight // 2) for each, weight in terms]
            terms += [(wiring.placed(at_least(count, group)), 1) for count in counts]
            threshold = (threshold + 1) // 2
        rest = summed(terms, threshold)
        if len(rest.weights) <= fanin and bounds.fits(light := wiring.light(rest)):
            return light
        if len(rest.weights) < min(_FEW, len(gate.weights)):
            return split(wiring, rest)
        terms, threshold = literals_of(rest)


def _by_cases(wiring: Wiring, gate: Gate, block: int, most: int) -> Gate:
    """A gate reads a block of the heaviest terms, and whether the others make up each amount that those may lack.

    Only one amount is in doubt when two words are compared, which gives a chain.
    """
    weights = list(gate.weights.values())
    totals = list(accumulate(reversed(weights), initial=0))[::-1]
    spare = len(weights)  # signal numbers from here on stand for gates that are yet to be made

    @cache
    def sums(start: int, stop: int) -> list[int]:
        if start == stop:
            return [0]
        return sorted({value + more for value in sums(start + 1, stop) for more in (0, weights[start])})

    def step(start: int, stop: int, threshold: int) -> tuple[Gate, list[int]]:
        """The gate, and the amounts that its spare signals stand for."""
        values = sums(start, stop)
        amounts: dict[int, Gate] = {}
        terms = [(literal(n), weights[n]) for n in range(start, stop)]
        for value, higher in pairwise([*values, values[-1] + 1]):
            amount = threshold - value
            if 0 < amount <= totals[stop]:
                if spare - stop <= _FEW:  # amounts with no sum between them are the same question
                    amount = sums(stop, spare)[bisect_left(sums(stop, spare), amount)]
                enough = amounts.setdefault(amount, literal(spare + len(amounts)))
            else:
                enough = ALWAYS if amount <= 0 else NEVER
            terms.append((enough, higher - value))
        return summed(terms, values[-1] + 1), list(amounts)

    @cache
    def made(start: int, threshold: int) -> Gate:
        if len(wiring.net.gates) > most or made.cache_info().misses > 4 * most:
            raise _TooMany
        whole = Gate({n: weights[n] for n in range(start, spare)}, threshold)
        if spare - start <= (wiring.bounds.fanin or spare) and wiring.bounds.fits(whole := wiring.light(whole)):
            return whole
        for stop in range(min(start + block, spare - 1), start, -1):
            top, amounts = step(start, stop, threshold)
            narrow = len(amounts) <= stop - start + 1 and len(top.weights) <= (wiring.bounds.fanin or spare)
            if narrow and wiring.bounds.fits(wiring.light(top)):
                break
        rests = [wiring.placed(made(stop, amount)) for amount in amounts]
        if wiring.bounds.fanin == 2 and len(rests) == 2:  # the larger amount implies the smaller
            return at_least(1, [rests[0], wiring.placed(at_least(2, [literal(start), rests[1]]))])
        return substituted(wiring.light(top), [*map(literal, range(spare)), *rests])

    found = made(0, gate.threshold)
    if not all(map(wiring.bounds.fits, [*wiring.net.gates, wiring.light(found)])):
        raise _TooMany  # two amounts were the same gate, whose weights then added up
    return found

"""Counting and adding literals with gates that fit. The signals that arrive first are taken first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from itertools import count

from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.wiring import Wiring, at_least, literals_of, summed
from netspec.synthesis.gates.netlist import ALWAYS, NEVER, Gate


class Queue:
    """Literals, earliest first."""

    def __init__(self, wiring: Wiring, literals: Iterable[Gate]) -> None:
        self._wiring = wiring
        self._heap: list[tuple[int, int, Gate]] = []
        self._ticket = count()
        self.extend(literals)

    def __len__(self) -> int:
        return len(self._heap)

    def extend(self, literals: Iterable[Gate]) -> None:
        for each in literals:
            heappush(self._heap, (self._wiring.arrival(each), next(self._ticket), each))

    def take(self, most: int) -> list[Gate]:
        return [heappop(self._heap)[2] for _ in range(min(most, len(self)))]


def tree(
    wiring: Wiring, literals: Iterable[Gate], width: int, reduced: Callable[[list[Gate]], list[Gate]]
) -> list[Gate]:
    """No more than `width` literals, by reducing groups. Only the first group is short, so the tree is low."""
    queue = Queue(wiring, literals)
    group = (len(queue) - 2) % max(1, width - 1) + 2
    while len(queue) > width:
        queue.extend(reduced(queue.take(group)))
        group = width
    return queue.take(width)


def few_of(wiring: Wiring, needed: int, literals: Sequence[Gate]) -> Gate:
    """At least so many of the literals, where that is less than the fan-in: an OR, if one is enough."""

    def counted(group: list[Gate]) -> list[Gate]:
        return group if len(group) <= needed else [wiring.placed(at_least(n + 1, group)) for n in range(needed)]

    return at_least(needed, tree(wiring, literals, wiring.bounds.fanin or len(literals), counted))


def every_of(wiring: Wiring, literals: Sequence[Gate]) -> Gate:
    return ~few_of(wiring, 1, [~each for each in literals])


def counter_size(bounds: Bounds, most: int) -> int:
    """The most literals, up to `most`, that are counted with one gate for each binary digit."""
    size = most if bounds.weight is None else min(most, (1 << bounds.weight.bit_length()) - 1)
    if bounds.fanin is not None:
        size = min(size, bounds.fanin)
        while size + size.bit_length() - 1 > bounds.fanin:
            size -= 1
    return size


def best_counter(bounds: Bounds, most: int) -> int:
    """How many of so many literals to count at once, for the fewest gates for each literal that is saved."""
    largest = counter_size(bounds, most)
    if largest <= 4:
        return 3
    full = (1 << (largest + 1).bit_length() - 1) - 1  # it uses every value of its digits
    return max(full, largest, key=lambda size: size / size.bit_length())


def counter(wiring: Wiring, literals: Sequence[Gate]) -> list[Gate]:
    """The binary digits of the count, lowest first. It takes three literals, or as many as `counter_size` allows."""
    if counter_size(wiring.bounds, len(literals)) == len(literals):
        terms = [(each, 1) for each in literals]
        for digit in reversed(range(len(literals).bit_length())):
            terms.append((wiring.placed(summed(terms, 1 << digit)), -(1 << digit)))
        return [each for each, _ in reversed(terms[len(literals) :])]
    if len(literals) == 2:
        both = wiring.placed(at_least(2, literals))
        return [wiring.placed(at_least(2, [wiring.placed(at_least(1, literals)), ~both])), both]
    a, b, c = literals
    if wiring.bounds.fanin == 2:
        half, first_carry = counter(wiring, [a, b])
        low, second_carry = counter(wiring, [half, c])
        return [low, wiring.placed(at_least(1, [first_carry, second_carry]))]
    carry = wiring.placed(at_least(2, literals))
    return [wiring.placed(at_least(2, [~carry, c, wiring.placed(at_least(2, [a, b, ~c]))])), carry]


def odd(wiring: Wiring, literals: Sequence[Gate]) -> Gate:
    """A literal for the parity."""
    bounds = wiring.bounds
    counted = counter_size(bounds, len(literals))

    def parity(group: list[Gate]) -> list[Gate]:
        if len(group) <= (min(counted, 3) if wiring.fast else max(counted, 3)):
            return counter(wiring, group)[:1]
        # Two levels: each even count takes 2 off the sum, or else the counts add and subtract 1 in turn.
        if bounds.weight != 1 and len(group) * 3 // 2 <= (bounds.fanin or 2 * len(group)):
            evens = [(wiring.placed(at_least(n, group)), -2) for n in range(2, len(group) + 1, 2)]
            return [wiring.placed(summed([*((each, 1) for each in group), *evens], 1))]
        counts = [(wiring.placed(at_least(n + 1, group)), (-1) ** n) for n in range(len(group))]
        return [wiring.placed(summed(counts, 1))]

    width = counted if counted > 1 and not wiring.fast else min(bounds.fanin or len(literals), 256)
    return parity(tree(wiring, literals, width, parity))[0] if literals else NEVER


def binary(wiring: Wiring, total: Gate) -> list[Gate]:
    """The binary digits, lowest first, of a gate's sum less its threshold, which must never be negative."""
    terms, threshold = literals_of(total)
    terms.append((ALWAYS, -threshold))
    places = sum(weight for _, weight in terms).bit_length()
    columns = [Queue(wiring, (each for each, weight in terms if weight >> n & 1)) for n in range(places)]
    for place, column in enumerate(columns):
        while len(column) > 1:
            group = column.take(best_counter(wiring.bounds, len(column)))
            for higher, digit in zip(columns[place:], counter(wiring, group), strict=False):
                higher.extend([digit])
    return [column.take(1)[0] if column else NEVER for column in columns]

"""Exact arithmetic on words, lowered to conditions on their bits.

A number stays a weighted sum of bits for as long as it can, so adding and subtracting build nothing. Adders are made
where its own bits are needed: for an output, or for a factor of a product.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import gcd

from netspec.base import limits
from netspec.base.errors import NetspecError
from netspec.model.adders import Adders, Sum, collected, extremes, varying
from netspec.model.conditions import ALWAYS, NEVER, Condition

_HEAVIEST = 1 << 24  # total weight of one comparison: up to here, float32 adds without error
_LINK = 1 << 20  # each link of a chained comparison takes the digits below this
_MOST_CARRIES = 4  # from one link to the next. A sum that needs more is added up first


def combined(*parts: tuple[int, Sum]) -> Sum:
    return collected((term, factor * coefficient) for factor, part in parts for term, coefficient in part.items())


def from_bits(bits: Sequence[Condition], signed: bool = False) -> Sum:
    """With `signed`, they are in two's complement."""
    worth = [1 << place for place in range(len(bits))]
    if signed:
        worth[-1] = -worth[-1]
    return collected(zip(bits, worth, strict=True))


def _width(low: int, high: int) -> int:
    """The bits that hold every number of a range: in two's complement, if it starts below 0."""
    return high.bit_length() if low >= 0 else 1 + max(~low, high).bit_length()


def _is_word(total: Sum) -> bool:
    """Whether, apart from its constant, it has at most one term for each power of two."""
    sizes = [abs(coefficient) for coefficient in varying(total).values()]
    return len(set(sizes)) == len(sizes) and all(size.bit_count() == 1 for size in sizes)


def _digits(coefficient: int) -> Iterator[tuple[int, int]]:
    """The place and sign of powers of two that add up to it. 255 is 256 - 1, which takes fewer adders."""
    size = abs(coefficient)
    sign = 1 if coefficient > 0 else -1
    changes = (3 * size ^ size) >> 1  # the places of the non-adjacent form, which has the fewest digits
    plus, minus = (3 * size >> 1) & changes, (size >> 1) & changes
    if changes.bit_count() >= size.bit_count():
        plus, minus = size, 0
    for places, own_sign in ((plus, sign), (minus, -sign)):
        while places:
            yield (places & -places).bit_length() - 1, own_sign
            places &= places - 1


class Arithmetic(Adders):
    def __init__(self, for_proof: bool = False) -> None:
        """A proof gains nothing from few gates, and is easiest with the adders that a circuit would have."""
        super().__init__()
        self.for_proof = for_proof
        # Sums that have adders, by their first term: each as it was asked for, and as it was built.
        self._built: dict[Condition, list[tuple[Sum, Sum]]] = {}

    def bits(self, total: Sum, width: int) -> list[Condition]:
        """The low bits of a number, in two's complement."""
        reduced = self._reduced(total)
        if len(varying(total)) > _width(*extremes(total)):
            known = self._built.setdefault(next(iter(varying(total))), [])
            if all(total != earlier for earlier, _ in known):
                known.append((total, reduced))
        return self._added_up(reduced, extremes(total), width)

    def word(self, total: Sum) -> Sum:
        """The same number, with at most one term for each power of two."""
        if _is_word(total):
            return total
        low, high = extremes(total)
        return from_bits(self.bits(total, _width(low, high)), low < 0)

    def _added_up(self, total: Sum, bounds: tuple[int, int], width: int) -> list[Condition]:
        needed = _width(*bounds)
        columns: list[list[Condition]] = [[] for _ in range(min(width, needed))]
        constant = total.get(ALWAYS, 0)
        overflows = width < needed or constant < 0
        for term, coefficient in varying(total).items():
            for place, sign in _digits(coefficient):
                overflows |= sign < 0
                if place < len(columns):
                    columns[place].append(term if sign > 0 else self.negation(term))
                    constant -= (sign < 0) << place  # -x is (not x) - 1
        bits = self.added(columns, constant, overflows)
        return bits + [bits[-1] if bounds[0] < 0 else NEVER] * (width - len(bits))

    def _reduced(self, total: Sum) -> Sum:
        """The same number, from the bits of sums that are built already. In 3 * (a + b), the sum comes first."""
        common = gcd(*varying(total).values()) or 1
        inner = {term: coefficient // common for term, coefficient in varying(total).items()}
        if common.bit_count() > 1 and not _is_word(inner):
            return combined((common, self.word(inner)), (total.get(ALWAYS, 0), {ALWAYS: 1}))
        return self._reusing(total)

    def _reusing(self, total: Sum) -> Sum:
        known = [pair for term in total for pair in self._built.get(term, ())]
        for earlier, built in sorted(known, key=lambda pair: -len(pair[0])):
            first, coefficient = next(iter(varying(earlier).items()))
            times = total.get(first, 0) // coefficient
            if times and all(total.get(term) == times * own for term, own in earlier.items()):
                low, high = extremes(earlier)
                bits = from_bits(self._added_up(built, (low, high), _width(low, high)), low < 0)
                if earlier == total:
                    return built
                total = combined((1, total), (-times, earlier), (times, bits))
        return total

    def product(self, left: Sum, right: Sum) -> Sum:
        """An AND for each pair of bits."""
        if varying(left) and varying(right):
            left, right = self._factor(left), self._factor(right)
        sizes = len(varying(left)), len(varying(right))
        if sizes[0] * sizes[1] > limits.PRODUCT_PAIRS:
            message = (
                f"this multiplies {sizes[0]:,} bits by {sizes[1]:,}, and the limit is {limits.PRODUCT_PAIRS:,} pairs"
            )
            raise NetspecError(message, help="use narrower words, or keep the low bits of a factor in an output first")
        return collected((self.all_of([a, b]), m * n) for a, m in left.items() for b, n in right.items())

    def _factor(self, total: Sum) -> Sum:
        if len(total) == 2 and ALWAYS in total and not sum(total.values()):  # such as 1 - s
            (term,) = varying(total)
            return {self.negation(term): total[ALWAYS]}
        return total if len(total) == 1 else self.word(total)

    def chosen(self, condition: Condition, first: Sum, second: Sum, bounds: tuple[int, int]) -> Sum:
        """The first number where the condition holds, and else the second. The result must be within the bounds."""
        width = _width(*bounds)
        pairs = zip(self.bits(first, width), self.bits(second, width), strict=True)
        otherwise = self.negation(condition)
        bits = [self.any_of([self.all_of([condition, a]), self.all_of([otherwise, b])]) for a, b in pairs]
        return from_bits(bits, bounds[0] < 0)

    def extreme(self, first: Sum, second: Sum, largest: bool) -> Sum:
        pick = max if largest else min
        low, high = map(pick, extremes(first), extremes(second))
        less = self.compared("<", first, second)
        return self.chosen(self.negation(less) if largest else less, first, second, (low, high))

    def absolute(self, total: Sum) -> Sum:
        low, high = extremes(total)
        if low >= 0:
            return total
        return self.chosen(self.compared("<", total, {}), combined((-1, total)), total, (0, max(-low, high)))

    def compared(self, operator: str, left: Sum, right: Sum) -> Condition:
        """`operator` is one of == != < <= > >=."""
        if self.for_proof:  # a count of bits is left as the one gate that a circuit would have
            left, right = (self.word(side) if len(set(varying(side).values())) > 1 else side for side in (left, right))
        if operator in ("==", "!="):
            equal = self._equal(left, right)
            return equal if operator == "==" else self.negation(equal)
        larger, smaller = (left, right) if ">" in operator else (right, left)
        return self._at_least_zero(combined((1, larger), (-1, smaller), (-("=" not in operator), {ALWAYS: 1})))

    def _equal(self, left: Sum, right: Sum) -> Condition:
        difference = combined((1, left), (-1, right))
        if _is_word(difference):  # at most one pattern of its bits gives 0
            wanted = -extremes(difference)[0]
            terms = varying(difference)
            if wanted < 0 or wanted & ~sum(map(abs, terms.values())):
                return NEVER
            return self.all_of(t if bool(wanted & abs(c)) == (c > 0) else self.negation(t) for t, c in terms.items())
        if self.for_proof and _is_word(left) and _is_word(right):
            ends = [*extremes(left), *extremes(right)]
            width = _width(min(ends), max(ends))
            pairs = zip(self.bits(left, width), self.bits(right, width), strict=True)
            return self.all_of(self.negation(self.adder(pair)[0]) for pair in pairs)
        if not _can_chain(self._reusing(difference)):
            return self._equal(self.word(difference), {})
        return self.all_of([self._at_least_zero(difference), self._at_least_zero(combined((-1, difference)))])

    def _at_least_zero(self, total: Sum) -> Condition:
        total = self._reusing(total)
        if not _can_chain(total):
            low, high = extremes(total)
            return ALWAYS if low >= 0 else self.negation(self.bits(total, _width(low, high))[-1])
        while _is_heavy(total):
            # total = high * LINK + low, which is at least 0 just where high + floor(low / LINK) is.
            high_part, low_part = _split(total)
            least, most = (end // _LINK for end in extremes(low_part))
            steps = range(least + 1, most + 1)
            carries = [(self.not_negative(combined((1, low_part), (-n * _LINK, {ALWAYS: 1}))), 1) for n in steps]
            total = collected([*high_part.items(), *carries, (ALWAYS, least)])
        return self.not_negative(total)


def _is_heavy(total: Sum) -> bool:
    weights = varying(total).values()
    return sum(map(abs, weights)) > _HEAVIEST // 2 * gcd(*weights)  # the threshold may be as large again


def _split(total: Sum) -> tuple[Sum, Sum]:
    high = {term: abs(c) // _LINK * (1 if c > 0 else -1) for term, c in total.items()}
    return collected(high.items()), combined((1, total), (-_LINK, high))


def _can_chain(total: Sum) -> bool:
    """Whether it is light enough for one gate, or else needs few carries between links."""
    while _is_heavy(total):
        total, low = _split(varying(total))
        if sum(map(abs, low.values())) > _MOST_CARRIES * _LINK:
            return False
    return True

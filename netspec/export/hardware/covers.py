"""Threshold gates as the sums of products that BLIF has."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

MOST_CUBES = 1024
_NARROW = 12  # inputs; the cover of such a gate has at most 924 cubes

Cover = tuple[str, ...]  # the lines after a .names
Literal = tuple[str, bool]  # a signal's name, and whether it counts when it is 1, rather than 0


class Node(NamedTuple):
    sources: Sequence[str]
    name: str
    cover: Cover


def constant(weights: Sequence[int], threshold: int) -> bool | None:
    """The gate's value, if it has only one."""
    least = _on_literals(weights, threshold)
    return True if least <= 0 else False if least > sum(map(abs, weights)) else None


def _on_literals(weights: Sequence[int], threshold: int) -> int:
    """The threshold, once each source with a negative weight is inverted, and its weight made positive."""
    return threshold - sum(weight for weight in weights if weight < 0)


@lru_cache(4096)
def cover_of(weights: tuple[int, ...], threshold: int) -> Cover | None:
    """All the prime cubes of a gate that is not constant, or None if they are too many.

    A wide gate lists where it is 0 if that is shorter, so that an OR takes one line.
    """
    ones = _cubes(weights, threshold, "1")
    if len(weights) <= _NARROW:
        return ones
    zeros = _cubes([-weight for weight in weights], 1 - threshold, "0")
    return min(filter(None, (ones, zeros)), key=len, default=None)


def _cubes(weights: Sequence[int], threshold: int, value: str) -> Cover | None:
    """Sources are taken heaviest first, so a set that has just reached the threshold has none to spare."""
    order = sorted(range(len(weights)), key=lambda n: -abs(weights[n]))
    sizes = [abs(weights[n]) for n in order]
    remaining = list(accumulate(reversed(sizes), initial=0))[::-1]
    cube = ["-"] * len(weights)
    cubes: list[str] = []
    taken: list[int] = []
    missing = _on_literals(weights, threshold)
    place = 0
    while len(cubes) <= MOST_CUBES:
        if 0 < missing <= remaining[place]:
            taken.append(place)
            cube[order[place]] = "1" if weights[order[place]] > 0 else "0"
            missing -= sizes[place]
            if missing <= 0:
                cubes.append(f"{''.join(cube)} {value}")
        elif taken:
            place = taken.pop()
            cube[order[place]] = "-"
            missing += sizes[place]
        else:
            return tuple(cubes)
        place += 1
    return None


def by_adders(sources: Sequence[str], weights: Sequence[int], threshold: int, fresh: Callable[[], str]) -> list[Node]:
    """Nodes of at most three sources, of which the last is a gate that is not constant. `fresh` gives their names.

    Each 1 in a weight's binary digits puts its source in that column. Adders reduce each column to one bit, which
    is compared with the threshold's. So there are about two nodes for each such digit.
    """
    nodes: list[Node] = []

    def node(literals: Sequence[Literal], *cubes: str) -> Literal:
        flips = [{} if plain else {"0": "1", "1": "0"} for _, plain in literals]
        lines = ("".join(flip.get(cell, cell) for cell, flip in zip(cube, flips, strict=True)) for cube in cubes)
        nodes.append(Node([name for name, _ in literals], fresh(), tuple(f"{line} 1" for line in lines)))
        return nodes[-1].name, True

    least = _on_literals(weights, threshold)
    columns: defaultdict[int, deque[Literal]] = defaultdict(deque)
    for source, weight in zip(sources, weights, strict=True):
        for place, digit in enumerate(reversed(f"{min(abs(weight), least):b}")):
            if digit == "1":
                columns[place].append((source, weight > 0))

    enough: Literal | bool = True  # whether the digits so far are at least the threshold's
    place = 0
    while columns:
        bits = columns.pop(place, deque())
        while len(bits) > 1:
            terms = [bits.popleft() for _ in range(min(3, len(bits)))]
            is_full = len(terms) == 3
            bits.append(node(terms, "100", "010", "001", "111") if is_full else node(terms, "10", "01"))
            columns[place + 1].append(node(terms, "11-", "1-1", "-11") if is_full else node(terms, "11"))
        is_needed = bool(least >> place & 1)
        if not bits:
            enough = False if is_needed else enough
        elif isinstance(enough, bool):
            enough = bits[0] if enough == is_needed else enough
        else:
            enough = node([bits[0], enough], "11") if is_needed else node([bits[0], enough], "1-", "-1")
        place += 1
    assert not isinstance(enough, bool)
    if not nodes or enough != (nodes[-1].name, True):
        node([enough], "1")
    return nodes

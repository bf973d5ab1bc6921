"""Where the units of a diagram go, and the way that each wire takes.

A wire that skips a column passes it in a *lane*, which is ordered and placed among the units like one of them.
Wires of one sign from one source share their lanes, and branch off where they end.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from netspec.numeric.exact import Floats
from netspec.pictures.scenes.ordering import LEVEL, depths, untangled
from netspec.pictures.scenes.wiring import Column, Wire

RADIUS = 0.24  # of a node
BOX_WIDTH = 1.44
BOX_HEIGHT = 1.1
ALONG = np.linspace(0, 1, 25)  # the points of a route from one column to the next
_LANE = 0.2  # from one lane to the next
_CAPTION = 0.25  # the room for a line of text under or over a node
_STEEPEST = 1.6  # a steeper wire would graze the next unit of its column


class Places(NamedTuple):
    xs: list[float]  # of each column
    ys: list[dict[Hashable, float]]  # for each column, the height of each signal and lane


def _lane(wire: Wire) -> Hashable:
    return wire.source, wire.weight and wire.weight > 0


def _stops(wire: Wire, end: int) -> list[Hashable]:
    """What a wire passes in each column, from its source to its target."""
    return [wire.source, *[_lane(wire)] * (end - wire.start - 1), wire.target]


def placed(
    columns: list[Column],
    wires: list[list[Wire]],
    labels: list[int],
    titled: Collection[int],
    captioned: Collection[int],
) -> Places:
    """`wires` and `labels` have those that end in each column, and how many are written.

    The signals in `titled` have a text above them, and those in `captioned` below.
    A fictive input goes at the bottom of its column.
    """
    items: list[dict[Hashable, int]] = [{signal: n for n, signal in enumerate(column.items)} for column in columns]
    hops: list[dict[tuple[int, int], float]] = [{} for _ in columns[1:]]
    fictive = {wire.start: wire.source for own in wires for wire in own if wire.source < 0}
    for end, own in enumerate(wires):
        for wire in own:
            if wire.source >= 0:
                stops = _stops(wire, end)
                path = [items[n].setdefault(stop, len(items[n])) for n, stop in enumerate(stops, wire.start)]
                for n, hop in enumerate(pairwise(path)):
                    hops[wire.start + n][hop] = LEVEL if 0 < n < len(path) - 2 else 1.0
    links = [np.zeros((len(left), len(right))) for left, right in pairwise(items)]
    for matrix, pulls in zip(links, hops, strict=True):
        if pulls:
            matrix[tuple(np.array(list(pulls)).T)] = list(pulls.values())

    orders = untangled(links)
    links = [matrix[left][:, right] for matrix, (left, right) in zip(links, pairwise(orders), strict=True)]
    keys = [[listed[n] for n in order] for listed, order in zip(map(list, items), orders, strict=True)]
    offsets = [_offsets(column, own, titled, captioned) for column, own in zip(columns, keys, strict=True)]
    tallest = max(own[-1] for own in offsets)
    for n, column in enumerate(columns):
        if len(keys[n]) == len(column.items) > 1:  # without lanes, a short column spreads out so that its wires do
            pitch = min(max(tallest / (len(keys[n]) + 0.5), 0.95 if tallest < 7 else 0), 3.0)
            offsets[n] = offsets[n] * max(1, pitch * (len(keys[n]) - 1) / offsets[n][-1])
    ys = [dict(zip(own, (-down).tolist(), strict=True)) for own, down in zip(keys, depths(links, offsets), strict=True)]
    for n, signal in fictive.items():
        ys[n][signal] = min(ys[n].values()) - (1.15 if columns[n].boxed else 0.95)

    rises = [0.0] * len(columns)  # the greatest into each column
    for end, own in enumerate(wires):
        for wire in own:
            for n, (left, right) in enumerate(pairwise(_stops(wire, end)), wire.start + 1):
                rises[n] = max(rises[n], abs(ys[n][right] - ys[n - 1][left]))
    xs = [0.0]
    for end in range(1, len(columns)):
        least = 2.3 if len(columns) <= 5 or columns[end].boxed or columns[end - 1].boxed else 1.7
        xs.append(xs[-1] + max(least + 0.05 * labels[end], rises[end] / _STEEPEST))
    return Places(xs, ys)


def _offsets(column: Column, keys: list[Hashable], titled: Collection[int], captioned: Collection[int]) -> Floats:
    """How far below the first item each one must be at least."""
    above = []
    below = []
    for key in keys:
        if isinstance(key, tuple):
            up = down = _LANE / 2
        elif column.boxed:
            up = down = BOX_HEIGHT / 2 + 0.1
        else:
            up = RADIUS + 0.03 + _CAPTION * (key in titled)
            down = RADIUS + (_CAPTION if key in captioned else 0.03)
        above.append(up)
        below.append(down)
    return np.append(0, np.cumsum(np.add(below[:-1], above[1:])))


def routes(places: Places, wires: list[Wire], end: int) -> list[Floats]:
    """Of the wires that end in one column. The last points of each are those of `ALONG`, from the column before."""
    # A wire is straight at a unit, and level where it passes a column.
    level_start = _eased(ALONG)
    level_end = 1 - _eased(1 - ALONG)
    inner = ((ALONG - 0.15) / 0.7).clip(0, 1)
    shapes = {(False, False): ALONG, (True, False): level_start, (False, True): level_end}
    shapes[True, True] = inner * inner * (3 - 2 * inner)
    across = [left + ALONG * (right - left) for left, right in pairwise(places.xs[: end + 1])]
    found = []
    for wire in wires:
        heights = [places.ys[n][stop] for n, stop in enumerate(_stops(wire, end), wire.start)]
        last = len(heights) - 2
        route = np.empty((last + 1, len(ALONG), 2))
        route[:, :, 0] = across[wire.start :]
        for n, (left, right) in enumerate(pairwise(heights)):
            route[n, :, 1] = left + (right - left) * shapes[n > 0, n < last]
        found.append(route.reshape(-1, 2))
    return found


def _eased(shares: Floats) -> Floats:
    """From 0 to 1: level at first, then a bend, and then straight."""
    past = ((shares - 0.15) / 0.85).clip(0, 1)
    bend = 0.4
    return np.asarray(np.where(past < bend, past * past / (2 * bend), past - bend / 2) / (1 - bend / 2))


def label_spots(hops: Floats, texts: list[str], others: Floats) -> list[tuple[float, float] | None]:
    """A point on each labelled wire that is clear of other labels, then of other wires, and then just past its middle.

    `hops` has the wires from one column to the next, and `others` the heights of wires that only pass there.
    """
    spots: list[tuple[float, float] | None] = [None] * len(texts)
    written = [n for n, text in enumerate(texts) if text]
    if not written:
        return spots
    across = hops[0, :, 0]
    usable = (across - across[0] >= 0.62) & (across[-1] - across >= 0.62)
    xs = across[usable]
    ys = hops[written][:, usable, 1]
    apart = np.abs(ys[:, None] - np.concatenate([hops[:, :, 1], others])[:, usable])
    apart[np.arange(len(written)), written] = np.inf
    room = 2 * apart.min(axis=1).clip(0, 0.2) - 0.02 * np.abs(ALONG[usable] - 0.6)
    widths = np.array([0.1 + 0.09 * len(texts[n]) for n in written])
    clear = np.full(ys.shape, 1.1)  # the distance to the nearest label, where 1 is just touching
    for own, n in enumerate(written):
        best = (room[own] + 3 * clear[own]).argmax()
        spots[n] = float(xs[best]), float(ys[own, best])
        sideways = np.abs(xs - xs[best]) / ((widths + widths[own]) / 2)[:, None]
        np.minimum(clear, np.maximum(sideways, np.abs(ys - ys[own, best]) / 0.19), out=clear)
    return spots

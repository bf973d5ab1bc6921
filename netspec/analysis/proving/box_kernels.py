"""The loop that halves boxes of the variables, and rules them out by linear bounds."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from netspec.analysis.proving.kernels import (
    PLANE,
    RELU,
    TANH,
    TINY,
    Graph,
    activate,
    narrow,
    shortfall,
    sum_bounds,
    values_from,
    visit,
)
from netspec.analysis.proving.line_kernels import bound_by_line, line
from netspec.numeric import jit

OPEN, FOUND, STUCK = range(3)


class Work(NamedTuple):
    """The arrays of one thread."""

    size: Any  # of each node's terms
    scale: Any  # of each variable, and of each other node's sum
    value: Any  # of each node, at the point that was last tried
    error: Any
    margin: Any
    slopes: Any  # on each node, of the last line
    leaning: Any  # for each ramp, each variable's share in the range of its sum
    blame: Any  # each variable's part in what stays undecided
    pull: Any  # for each variable, the direction in which the goals come nearer
    queue: Any
    waiting: Any  # all true, so that the queue takes nothing


@jit.helper
def _clip(graph: Graph, variables: int, low: Any, high: Any, slopes: Any, highest: float) -> None:
    """Cut off the parts of the box where a linear function, whose highest value is given, is below 0."""
    for n in range(variables):
        if slopes[n] != 0:
            reach = highest / abs(slopes[n]) * (1 + 1e-9) + 1e-15 * max(-low[n], high[n]) + TINY
            if slopes[n] > 0:
                narrow(graph.whole[n], low, high, n, high[n] - reach, math.inf)
            else:
                narrow(graph.whole[n], low, high, n, -math.inf, low[n] + reach)


@jit.helper
def _is_bent(graph: Graph, sum_low: Any, sum_high: Any, node: int) -> bool:
    return graph.kind[node] == TANH or (graph.kind[node] == RELU and sum_low[node] < 0 < sum_high[node])  # type: ignore[no-any-return]


@jit.helper
def _assign_blame(graph: Graph, variables: int, state: Any, plane: int, highest: float, work: Work) -> None:
    """Share out what keeps a plane's line from ruling the box out: the room between each ramp's two lines."""
    low, high, sum_low, sum_high = state[0], state[1], state[2], state[3]
    slopes = work.slopes
    room = 0.0
    for node in range(variables, plane):
        if slopes[node] != 0 and _is_bent(graph, sum_low, sum_high, node):
            between = line(graph, sum_low, sum_high, node, True)[1] - line(graph, sum_low, sum_high, node, False)[1]
            slopes[node] = abs(slopes[node]) * between
            room += slopes[node]
        else:
            slopes[node] = 0.0
    swing = TINY
    for n in range(variables):
        swing += abs(slopes[n]) * (high[n] - low[n])
    asserted = low[plane] == high[plane]
    if highest >= swing and room == 0:
        return  # it holds throughout
    # The plane that is nearest to ruling the box out counts most.
    weight = 1 / (highest + 0.05 * (swing + room))
    for n in range(variables):
        share = 0.2 * abs(slopes[n]) * (high[n] - low[n])
        for node in range(variables, plane):
            share += slopes[node] * work.leaning[n, node]
        if room > 0 or not asserted:  # a plain plane that must hold is seen to by clipping
            work.blame[n] += weight * share
        if asserted and room > 0:
            work.pull[n] += weight * slopes[n]


@jit.helper
def _bound_node(graph: Graph, variables: int, state: Any, node: int, work: Work) -> None:
    """Narrow the sum of a ramp or a plane from the sides that matter."""
    low, high, sum_low, sum_high = state[0], state[1], state[2], state[3]
    is_plane = graph.kind[node] == PLANE
    asserted = is_plane and low[node] == high[node]
    leaning = work.leaning[:, node]
    for n in range(variables):
        leaning[n] = 0.0
    total = TINY
    first = low[node] == 1 if asserted else sum_high[node] < -sum_low[node]
    for turn in range(1 if asserted else 2):
        if not (is_plane or _is_bent(graph, sum_low, sum_high, node)):
            return
        upper = first != (turn == 1)
        highest = bound_by_line(graph, variables, low, high, sum_low, sum_high, work.size, node, upper, work.slopes)
        for n in range(variables):
            leaning[n] += abs(work.slopes[n]) * (high[n] - low[n])
            total += abs(work.slopes[n]) * (high[n] - low[n])
        if is_plane and highest >= 0:
            _assign_blame(graph, variables, state, node, highest, work)
            if asserted:
                _clip(graph, variables, low, high, work.slopes, highest)
    for n in range(variables):
        leaning[n] /= total


@jit.helper
def _bound_box(graph: Graph, variables: int, state: Any, work: Work) -> bool:
    """Narrow a state whose box has shrunk. Returns False if no point is left."""
    low, high, sum_low, sum_high = state[0], state[1], state[2], state[3]
    for n in range(variables):
        work.blame[n] = work.pull[n] = 0.0
    for node in range(variables, len(low)):
        kind = graph.kind[node]
        if kind == RELU and not _is_bent(graph, sum_low, sum_high, node):
            continue
        sum_bounds(graph, low, high, sum_low, sum_high, node)
        if RELU <= kind <= PLANE:
            _bound_node(graph, variables, state, node, work)
        if activate(graph, low, high, sum_low, sum_high, node) < 0:
            return False
    for node in range(len(low) - 1, variables - 1, -1):
        if graph.kind[node] > PLANE and not visit(graph, low, high, sum_low, sum_high, work.queue, work.waiting, node):
            return False
    return True


@jit.Kernel
def explore(
    graph: Graph, variables: int, goals: Any, stack: Any, misses: Any, most: int, work: Work
) -> tuple[int, int]:
    """Search depth first from the state at the bottom of the stack, for up to `most` boxes.

    Returns how it ended, and how many states are left on the stack. `misses` has, for each of those, how far the point
    that was tried in its parent was from an answer.
    """
    value = work.value
    left = 1
    for _ in range(most):
        if not left:
            break
        state = stack[left - 1]
        if not _bound_box(graph, variables, state, work):
            left -= 1
            continue
        low, high = state[0], state[1]
        halved = -1
        for n in range(variables):
            middle = low[n] / 2 + high[n] / 2
            width = high[n] - low[n]
            value[n] = middle + 0.49 * width * (int(work.pull[n] > 0) - int(work.pull[n] < 0))
            if graph.whole[n]:
                value[n] = math.floor(value[n] + 0.5)
            work.blame[n] += 1e-9 * width / work.scale[n]
            if width > 1e-13 * abs(middle) + TINY and (halved < 0 or work.blame[n] > work.blame[halved]):
                halved = n
        values_from(graph, variables, False, work.scale, value, work.error, work.margin)
        miss = shortfall(goals, work.margin)
        if halved < 0 or left == len(stack):
            return STUCK, left
        other = stack[left]
        for part in range(4):
            for node in range(len(low)):
                other[part, node] = state[part, node]
        middle = low[halved] / 2 + high[halved] / 2
        below = float(math.floor(middle)) if graph.whole[halved] else middle
        lower, upper = (other, state) if value[halved] <= below else (state, other)
        lower[1, halved] = below
        upper[0, halved] = below + 1 if graph.whole[halved] else below
        misses[left - 1] = misses[left] = miss
        left += 1
        if miss == 0:
            return FOUND, left
    return OPEN, left

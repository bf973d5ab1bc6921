"""Gates that read the inputs and all earlier gates. Each hidden one brings an output nearer to being one gate."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Floats
from netspec.solve.hinge import Fit, fit
from netspec.solve.inequalities import Allowance, OutOfTime
from netspec.synthesis.gates.netlist import Gate, Netlist, all_of, literal
from netspec.synthesis.gates.one_gate.fitting import Goal
from netspec.synthesis.gates.tables import Table

_MOST_READ = 100  # gates that a new one may read: the latest
_STARTS = 10  # gates from which hill climbing looks for a hidden gate
_STEPS = 12  # of each climb
_FINALISTS = 5  # gates whose loss is found by a full fit


def cascade(table: Table, start: Netlist, most: int, seed: int, allowance: Allowance) -> Netlist:
    """Adds outputs to the netlist, easiest first, until the allowance runs out or it has `most` gates."""
    net = start.copy()
    columns = start.columns(table.x)
    rng = np.random.default_rng(seed)
    goals = {n: Goal(table.on[n], table.off[n]) for n in range(len(table.on)) if n not in net.taps}

    def add(gate: Gate) -> int:
        columns.append(gate.fires(columns))
        return net.add(gate)

    def readable(inputs: Sequence[int]) -> list[int]:
        return [*inputs, *range(net.inputs, len(columns))[-_MOST_READ:]]

    def finish(output: int, inputs: Sequence[int]) -> Fit | None:
        """Add the output's gate if one is enough, and else return the nearest miss."""
        found = goals[output].solve(columns, readable(inputs), allowance)
        if isinstance(found, Fit):
            return found
        net.taps[output] = add(found)
        del goals[output]
        return None

    with suppress(OutOfTime):
        while goals and len(net.gates) < most:
            misses = {n: finish(n, range(net.inputs)) for n in list(goals)}
            if len(misses) > len(goals):
                continue
            # Later seeds stray further from the easiest output.
            randomness = 0.5 * min(seed, 2)
            losses = {n: miss.loss * 2 ** len(table.supports[n]) for n, miss in misses.items() if miss}
            output = min(losses, key=lambda n: losses[n] * np.exp(randomness * rng.normal()))
            goal = goals[output]
            inputs = table.supports[output]
            while len(net.gates) < most and (miss := finish(output, inputs)):
                signals = readable(inputs)
                hidden = _hidden(goal.signed(columns, signals), miss, len(inputs), rng, allowance)
                add(hidden.renumbered(signals))
    return net.swept()


def products(table: Table, start: Netlist, allowance: Allowance) -> Netlist:
    """Adds the outputs that are one gate given the ANDs of two inputs, and each other: a multiplier's, say."""
    net = start.copy()
    left = [n for n in range(len(table.on)) if n not in start.taps]
    with suppress(OutOfTime):
        allowance.spend(net.inputs**2 * (1e-4 + 1e-9 * table.rows))
        for pair in combinations(range(net.inputs), 2):
            net.add(all_of(map(literal, pair)))
        columns = net.columns(table.x)
        goals = {n: Goal(table.on[n], table.off[n], 3 * len(net.gates)) for n in left}
        misses = 0
        while misses < len(left):
            output = left.pop(0)
            if isinstance(found := goals[output].solve(columns, range(len(columns)), allowance), Gate):
                net.taps[output] = net.add(found)
                misses = 0
                columns.append(found.fires(columns))
            else:
                left.append(output)
                misses += 1
    return net.swept()


def _hidden(signed: Floats, miss: Fit, inputs: int, rng: np.random.Generator, allowance: Allowance) -> Gate:
    """The gate found that lowers the loss most. A Newton step's gain guides the search, and true fits pick."""
    signs = signed[:, -1]
    values = (signed * signs[:, None]).astype(np.float32)
    count, width = values.shape
    # Rows that are right by a margin still count a little, since a new gate may spoil them.
    row_weights = np.where(miss.shortfalls > 0, 1.0, rng.choice([0.02, 0.1, 0.3]))
    cholesky = np.linalg.cholesky((values.T * row_weights) @ values + 1e-3 * np.eye(width))
    probes = np.vstack(
        [miss.shortfalls * signs, row_weights, np.linalg.solve(cholesky, values.T * row_weights)]
    ).astype(np.float32)
    allowance.spend(5e-4 + 5e-10 * count * width**2)

    def gains(sums: Floats) -> Floats:
        """For each column of sums: its gate's correlation with the shortfalls, squared, over its new variance."""
        allowance.spend(4e-5 + sums.size * (1.5e-9 + 4e-11 * width))
        probed = probes @ (sums >= 0).astype(np.float32)
        unexplained = np.maximum(probed[1] - np.square(probed[2:]).sum(axis=0), 0)  # by the present signals
        return np.asarray(probed[0] ** 2 / (unexplained + 0.02))

    # A move changes one weight by 1, either alone or with the bias against it.
    identity = np.eye(width, dtype=np.float32)
    moves = np.vstack([identity, identity[:-1] - identity[-1]])
    moves = np.vstack([moves, -moves])
    shifts = values @ moves.T
    starts = _starts(values, miss, inputs, rng)
    scores = gains(values @ starts.T)
    ranked = np.argsort(-scores, kind="stable")
    ranked = ranked[np.append(True, np.diff(scores[ranked]) < 0)]
    found = {}
    for n in ranked[:_STARTS]:
        weights = starts[n]
        score = scores[n]
        refined = False
        for _ in range(_STEPS):
            tried = gains((values @ weights)[:, None] + shifts)
            if tried.max() > score * 1.001:
                weights = weights + moves[tried.argmax()]
                score = tried.max()
            elif refined:
                break
            else:  # the same gate, with room for half steps
                weights = 2 * weights + identity[-1]
                refined = True
        found[float(score)] = weights

    def loss(weights: Floats) -> float:
        wider = np.column_stack([signed, (values @ weights >= 0) * signs])
        return fit(wider, np.append(miss.weights, 0), allowance).loss

    finalists = (found[score] for score in sorted(found, reverse=True)[:_FINALISTS])
    *weights, bias = min(finalists, key=loss).astype(np.int64).tolist()
    common = int(np.gcd.reduce(weights)) or 1
    return Gate({n: weight // common for n, weight in enumerate(weights) if weight}, -(bias // common))


def _starts(values: NDArray[np.float32], miss: Fit, inputs: int, rng: np.random.Generator, count: int = 240) -> Floats:
    """Weights and a bias: cubes and balls around rows that are wrong, and counts of the inputs."""
    width = values.shape[1] - 1
    chances = miss.shortfalls**2 + 1e-12
    centres = values[rng.choice(len(values), count, p=chances / chances.sum()), :-1]
    reads = rng.random((count, width)) < rng.uniform(0.15, 1.1, (count, 1))
    reads[:, inputs:] &= rng.random((count, width - inputs)) < rng.choice([0, 2 / (width - inputs + 1)], (count, 1))
    weights = (2 * centres - 1) * reads
    slack = rng.choice([0, 0, 1, 2], count)
    weights[:12] = np.arange(width) < inputs
    slack[:12] = 0
    return np.column_stack([weights, slack - (weights * centres).sum(axis=1)]).astype(np.float32)

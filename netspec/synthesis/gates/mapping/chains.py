"""Carry look-ahead for any chain of threshold gates.

A gate only rises with a signal of positive weight, and so does a run of such gates. A run is therefore known by its
values for a carry of 0 and of 1, which can be worked out before the carry arrives. Its value is the majority of
those two and the carry. Runs are joined in pairs, or as many as fit, as in a parallel prefix adder.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from netspec.synthesis.gates.bounds import Bounds
from netspec.synthesis.gates.building.splitting import split
from netspec.synthesis.gates.building.wiring import Wiring, summed
from netspec.synthesis.gates.mapping.merging import absorbed
from netspec.synthesis.gates.netlist import ALWAYS, NEVER, Gate, literal

_CARRY = -1  # stands for the signal before a run
_MOST_LINKS = 64  # in one run


class _Run(NamedTuple):
    links: tuple[Gate, ...]  # each reads the one before as the carry
    low: Gate  # the value for a carry of 0
    high: Gate  # and of 1
    carry: Gate  # the literal that the first link reads
    level: int  # of the latest signal that the links read, the carry aside


class Chain(NamedTuple):
    """Runs, first to last, whose levels fall. The first needs no carry."""

    runs: tuple[_Run, ...]
    negated: bool  # the runs give the negation of the last gate


class LookAhead:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        # Joining two runs takes three signals. With a fan-in of 2, that gate is split.
        self.bounds = Bounds(3) if wiring.bounds.fanin == 2 else wiring.bounds

    def started(self, gate: Gate) -> Chain:
        return Chain((_Run((gate,), gate, gate, NEVER, self.wiring.arrival(gate)),), False)

    def extended(self, chain: Chain, carry: Gate, gate: Gate) -> Chain:
        """The chain so far ends in the literal `carry`, which the gate reads."""
        carry = ~carry if chain.negated else carry
        ((signal, sign),) = carry.weights.items()
        negated = gate.weights[signal] * sign < 0
        gate = ~gate if negated else gate
        others = {source: weight for source, weight in gate.weights.items() if source != signal}
        weight = abs(gate.weights[signal])
        threshold = gate.threshold + weight * (sign < 0)
        link = Gate(others | {_CARRY: weight}, threshold)
        low = self.wiring.light(Gate(others, threshold))
        high = self.wiring.light(Gate(others, threshold - weight))
        run = _Run((link,), low, high, carry, self.wiring.arrival(Gate(others, 0)))
        return Chain(self._pushed(chain.runs, run), negated)

    def ways(self, chain: Chain) -> Iterator[Gate]:
        """Gates for the end of the chain, which look ever further back."""
        *earlier, run = chain.runs
        while earlier:
            if (gate := self._through(run, run.carry)) is None:
                gate = self._through(self._placed(run), run.carry)
            if gate is not None:
                yield split(self.wiring, ~gate if chain.negated else gate)
            before = earlier.pop()
            joined = self._joined(before, run) or self._joined(before, self._placed(run))
            joined = joined or self._joined(self._placed(before), self._placed(run))
            if joined is None:
                return
            run = joined
        yield split(self.wiring, ~run.low if chain.negated else run.low)

    def _pushed(self, runs: tuple[_Run, ...], run: _Run) -> tuple[_Run, ...]:
        while runs and runs[-1].level <= run.level:
            last = runs[-1]
            if joined := self._joined(last, run):
                runs, run = runs[:-1], joined
            elif (placed := self._placed(last)).level > last.level:
                runs = self._pushed(runs[:-1], placed)
            else:
                break
        return (*runs, run)

    def _through(self, run: _Run, carry: Gate) -> Gate | None:
        """The run's value for this carry, if it is one gate that fits."""
        gate = carry
        for link in run.links:
            if (found := absorbed(link, _CARRY, gate)) is None or len(found.weights) > (self.bounds.fanin or 256):
                return None
            gate = self.wiring.light(found)
        return gate if self.bounds.fits(gate) else None

    def _joined(self, before: _Run, run: _Run) -> _Run | None:
        if len(before.links) + len(run.links) > _MOST_LINKS or (low := self._through(run, before.low)) is None:
            return None
        if (high := low if before.low == before.high else self._through(run, before.high)) is None:
            return None
        return _Run(before.links + run.links, low, high, before.carry, max(before.level, run.level))

    def _placed(self, run: _Run) -> _Run:
        """The same run as one link, which reads a gate for each of its two values."""
        wiring = self.wiring
        low, high = (wiring.placed(split(wiring, gate)) for gate in (run.low, run.high))
        # Where `low` fires, so does `high`. An OR and an AND are then enough for a fan-in of 2.
        weight = 2 if wiring.bounds.fanin == 2 and low != NEVER and high != ALWAYS else 1
        link = summed([(low, weight), (high, 1), (literal(_CARRY), 1)], 2)
        return _Run((link,), low, high, run.carry, max(wiring.arrival(low), wiring.arrival(high)))

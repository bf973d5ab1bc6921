"""The limits that hardware puts on a network of gates."""

from __future__ import annotations

from typing import NamedTuple

from netspec.synthesis.gates.netlist import Gate, Netlist

MOST_TOTAL = 10**12  # of any gate's weights, so that floats hold its sums exactly


class Bounds(NamedTuple):
    """None is no limit. `weight` is on the size of each weight, and not on the threshold."""

    fanin: int | None = None
    weight: int | None = None
    depth: int | None = None

    def fits(self, gate: Gate) -> bool:
        narrow = self.fanin is None or len(gate.weights) <= self.fanin
        return narrow and (self.weight is None or gate.heaviest <= self.weight) and gate.total <= MOST_TOTAL

    def hold(self, net: Netlist) -> bool:
        return all(map(self.fits, net.gates)) and (self.depth is None or net.depth <= self.depth)


UNBOUNDED = Bounds()

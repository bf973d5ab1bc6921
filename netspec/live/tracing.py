"""The trace of a training, where it is small enough to draw."""

from __future__ import annotations

from collections.abc import Callable

from netspec import pictures
from netspec.model.report import Trace
from netspec.network import Network

_MOST_STEPS = 5_000  # of a training that is worth tracing for its picture


def small_trace(network: Network, again: Callable[..., Network]) -> Trace | None:
    """The trace for a picture. Only a finished training tells whether one is small, so it is run a second time."""
    report = network.report
    small = 0 < report.rows * len(report.history) <= _MOST_STEPS and pictures.can_follow(network.circuit)
    if network.trace or not small or report.method not in ("perceptron", "linear"):
        return network.trace
    traced = again(trace=True)
    # A trace is exact. Where the first run was in floats, the two may have gone different ways.
    return traced.trace if report.method == "linear" or traced.report.history == report.history else None

"""The columns that decide each row's answer: those whose usual values, put in its place, would change it most."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.analysis.effects import read_columns
from netspec.model.circuit import Circuit
from netspec.model.readout import NO_CLASS
from netspec.model.reasons import USUAL_SHARES
from netspec.model.unfolding import unfolded
from netspec.numeric.exact import Floats
from netspec.pictures.window import window
from netspec.runtime.engine import Engine

_MOST_NAMED = 3
_LEAST_SHARE = 0.25  # of the largest effect, for another column to be named
_MOST_TAPS = 100  # whose scores are compared; past this, only the class is, which is much faster
_MANY_COLUMNS = 64  # past this, each gets two trial values and not four
_CELLS_AT_ONCE = 1 << 21

_Loss = Callable[[Floats], Floats]  # for each changed row, how much of the original answer is lost


class Deciding:
    def __init__(self, engine: Engine, usual: Sequence[Sequence[float | None]]) -> None:
        self.engine = engine
        circuit = engine.circuit
        domain = circuit.domain
        self._positions = read_columns(circuit)
        values = np.array(usual, np.float64) if usual else _spread_values(circuit)
        values = np.where(domain.whole, np.rint(values), values).clip(*domain.bounds)
        if len(self._positions) > _MANY_COLUMNS:
            values = values[[0, -1]]
        # A gap that the network does not take is no trial value.
        self._trials = [values[domain.gaps[n] | ~np.isnan(values[:, n]), n] for n in self._positions]
        self._names = [domain.columns[n].name for n in self._positions]

    def texts(self, x: Floats) -> NDArray[Any]:
        """For rows of the domain: up to three names, the weightiest first."""
        step = max(1, _CELLS_AT_ONCE // (x.shape[1] + min(len(self.engine.circuit.taps), _MOST_TAPS)))
        return np.concatenate([self._texts(x[start : start + step]) for start in range(0, len(x), step)])

    def _texts(self, x: Floats) -> NDArray[Any]:
        if not self._positions:
            return np.full(len(x), "no column matters", object)
        with np.errstate(all="ignore"):
            effects = np.nan_to_num(self._effects(x))
        order = np.argsort(-effects, axis=1, kind="stable")[:, :_MOST_NAMED]
        sizes = np.take_along_axis(effects, order, axis=1)
        order[sizes <= 0] = -1
        order[sizes < _LEAST_SHARE * sizes[:, :1]] = -1
        keys = (order + 1) @ (len(self._names) + 1) ** np.arange(order.shape[1], dtype=np.int64)
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        texts = [", ".join(self._names[n] for n in row if n >= 0) for row in order[first].tolist()]
        return np.array([text or "no single column" for text in texts], object)[which]

    def _effects(self, x: Floats) -> Floats:
        """For each row and column, the mean loss over the column's trial values."""
        loss = self._loss(x)
        effects = np.zeros((len(x), len(self._positions)))
        changed = x.copy()
        for n, (position, trials) in enumerate(zip(self._positions, self._trials, strict=True)):
            for value, count in zip(*np.unique(trials, return_counts=True), strict=True):
                changed[:, position] = value
                effects[:, n] += loss(changed) * (count / len(trials))
            changed[:, position] = x[:, position]
        return effects

    def _loss(self, x: Floats) -> _Loss:
        """How far the outputs move; how much of its lead the class loses; or without scores, whether it changes."""
        engine = self.engine
        circuit = engine.circuit
        if circuit.targets:
            values = engine.values(x)
            return lambda changed: np.abs(engine.values(changed) - values).sum(axis=1)
        answers = engine.classify(x)
        if circuit.rule != "largest" or len(circuit.taps) > _MOST_TAPS:
            return lambda changed: (engine.classify(changed) != answers).astype(np.float64)
        own = circuit.votes == answers[:, None]
        # A unit that refuses rows is so steep that it would drown the classes.
        rivals = ~own & (circuit.votes != NO_CLASS)

        def lead(rows: Floats) -> Floats:
            scores = engine.outputs(rows)
            best = np.where(own, scores, -np.inf).max(axis=1)
            return np.asarray(best - np.where(rivals, scores, -np.inf).max(axis=1))

        before = lead(x)

        def loss(changed: Floats) -> Floats:
            # A share that levels off, so that a rival which wins by far does not hide one that just wins.
            after = lead(changed)
            return np.asarray(np.maximum(np.nan_to_num((before - after) / (before + np.abs(after))), 0))

        return loss


def _spread_values(circuit: Circuit) -> Floats:
    """Rows of trial values for a network that has seen no table: across the span in which it does something."""
    domain = circuit.domain
    shares = USUAL_SHARES[:, None]
    values: Floats = np.floor(
        shares * [2**column.width if column.width else len(column.categories) for column in domain.columns]
    )
    numbers = np.flatnonzero([item.is_number for item in domain.inputs])
    low, high = window(unfolded(circuit), None, domain.quantisers)[:, numbers]
    values[:, domain.sources[numbers]] = low + shares * (high - low)
    return values

"""A network of ReLU units on features, held as a list of its connections. Every family is one of these."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Bools, Ints
from netspec.synthesis.auto import sparse_kernels
from netspec.synthesis.auto.features import CLIPPED, EQUALS, FORM, HIGH, LOW, OPEN
from netspec.synthesis.auto.sparse_kernels import LEARNS, PENALTY, VALUE, Indices
from netspec.synthesis.auto.table import BATCH, Singles, Table

_NEGLIGIBLE = 1e-3  # a weight, on signals whose size is about 1
_WORK_AT_ONCE = 10_000_000  # connections times steps: about a tenth of a second, after which Ctrl-C is heard
_NOISES = np.random.default_rng(0).standard_normal(8192, np.float32)  # windows on these cost less than new ones


class Stopped(Exception):
    """Another thread was interrupted, or has failed."""


class Stop(threading.Event):
    """Set when a fit is interrupted. A job that is sent to another process gets a new one: joblib stops that job."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()


class Settings(NamedTuple):
    """For one stretch of training, in the order that the kernel reads them."""

    rate: float  # Adam's, at its peak
    lasso: float  # the penalty on a small weight's size
    ridge: float  # the penalty on half its square
    concavity: float  # the lasso is divided by 1 + concavity * size, so that it spares large weights
    decay: float  # each step takes this share of every weight, times the rate
    noise: float  # added to each number, in deviations


@dataclass(frozen=True)
class SparseNet:
    """Signals are numbered: the features, the rules, the other hidden units, and then the scores.

    A rule is a ReLU unit with fixed weights that make it the AND of some conditions. Connections are sorted by
    the unit that they lead to, and units count from the first rule.
    """

    features: Singles
    units: Ints
    sources: Indices
    state: Singles  # see sparse_kernels
    rules: int
    hidden: int  # rules included
    scores: int
    age: int = 0  # steps of training so far

    @classmethod
    def of(
        cls, features: Singles, units: Ints, sources: Ints, values: NDArray[Any], rules: int, hidden: int, scores: int
    ) -> SparseNet:
        """`values` has a weight for each connection, in any order, and then a bias for each unit."""
        order = np.argsort(units, kind="stable")
        units = units[order]
        state = np.zeros((LEARNS + 1, len(values)), np.float32)
        state[VALUE] = np.append(values[order], values[len(order) :])
        state[LEARNS] = np.append(units, np.arange(hidden + scores)) >= rules
        state[PENALTY, : len(units)] = units >= rules
        return cls(features, units, sources[order].astype(np.int32), state, rules, hidden, scores)

    @property
    def weights(self) -> Singles:
        return self.state[VALUE, : len(self.units)]

    @property
    def bias(self) -> Singles:
        return self.state[VALUE, len(self.units) :]

    @property
    def size(self) -> int:
        """About the number of weights and biases in its circuit, where each knot and threshold takes two."""
        form = self.features[:, FORM]
        ends = np.count_nonzero(np.abs(self.features[form == CLIPPED][:, [LOW, HIGH]]) < OPEN / 2)
        return int(self.state.shape[1] + 2 * ends + np.count_nonzero(form > EQUALS))

    def _wiring(self) -> tuple[Singles, Indices, Indices]:
        starts = self.units.searchsorted(np.arange(self.hidden + self.scores + 1)).astype(np.int32)
        return self.features, starts, self.sources

    def _signals(self) -> Singles:
        return _vectors(len(self.features) + self.hidden + self.scores)

    def add_scores(self, x: Singles, first: int, out: Singles, share: float = 1.0) -> Singles:
        """Add a share of its scores to `out`, which has a column for each row from `first` on."""
        values = self.state[VALUE]
        sparse_kernels.add_scores(x, first, *self._wiring(), values, self.hidden, self._signals(), float(share), out)
        return out

    def answer(self, table: Table, rows: range | None = None) -> Singles:
        """A row for each score."""
        rows = range(len(table)) if rows is None else rows
        return self.add_scores(table.x, rows.start, np.zeros((self.scores, len(rows)), np.float32))

    def trained(self, lesson: Lesson, steps: int, settings: Settings) -> SparseNet:
        """The network after so many more steps, without the connections that these have made negligible."""
        net = replace(self, state=self.state.copy())
        take_steps = net.stepper(lesson, steps, settings)
        chunk = 1 + _WORK_AT_ONCE // (self.state.shape[1] + len(self.features))
        for begin in range(0, steps, chunk):
            take_steps(begin, min(steps, begin + chunk))
        return replace(net, age=self.age + steps).pruned()

    def stepper(self, lesson: Lesson, steps: int, settings: Settings) -> Callable[[int, int], None]:
        """A function that takes some of a training's steps, from one number up to another. It changes `state`."""
        table = lesson.table
        data = table.x, table.y, lesson.weights, table.targets, lesson.origin, lesson.span
        own = *self._wiring(), self.state, self.rules, self.hidden, np.array(settings, np.float32), self.age
        errors = _vectors(self.hidden + self.scores + 1)
        scratch = _NOISES, self._signals(), errors, np.zeros(self.state.shape[1], np.float32)

        def take_steps(begin: int, end: int) -> None:
            if lesson.stop.is_set():
                raise Stopped
            sparse_kernels.train(*data, *own, begin, end, steps, *scratch)

        return take_steps

    def pruned(self) -> SparseNet:
        inputs = len(self.features)
        count = self.hidden + self.scores
        kept = np.abs(self.weights) > _NEGLIGIBLE
        bias = self.bias.copy()
        used = np.zeros(inputs + count, bool)
        for _ in range(3):  # a change passes through at most this many layers
            # A hidden unit with no sources is a constant, which joins the biases of its readers.
            constant = np.zeros(inputs + count, bool)
            constant[inputs : inputs + self.hidden] = np.bincount(self.units[kept], minlength=count)[: self.hidden] == 0
            if len(folded := np.flatnonzero(kept & constant[self.sources])):
                amounts = self.weights[folded] * np.maximum(bias[self.sources[folded] - inputs], 0)
                bias += np.bincount(self.units[folded], amounts, count).astype(np.float32)
                kept[folded] = False
            used = self._read(kept)
            if not len(folded) and used[inputs + self.units[kept]].all():
                break
            kept &= used[inputs + self.units]
        used = self._read(kept)
        live = used[inputs:]
        state = self.state.compress(np.append(kept, live), axis=1)
        state[VALUE, np.count_nonzero(kept) :] = bias[live]
        return replace(
            self,
            features=self.features[used[:inputs]],
            units=(np.cumsum(live) - 1)[self.units[kept]],
            sources=(np.cumsum(used, dtype=np.int32) - 1)[self.sources[kept]],
            state=state,
            rules=int(np.count_nonzero(live[: self.rules])),
            hidden=int(np.count_nonzero(live)) - self.scores,
        )

    def _read(self, kept: Bools) -> Bools:
        """The signals that these connections read, and the scores."""
        used = np.zeros(len(self.features) + self.hidden + self.scores, bool)
        used[self.sources[kept]] = True
        used[-self.scores :] = True
        return used


def feature_values(features: Singles, table: Table) -> Singles:
    """A row for each feature."""
    each = np.arange(len(features))
    values = np.append(np.ones(len(features)), np.zeros(len(features)))
    return SparseNet.of(features, each, each, values, 0, 0, len(features)).answer(table)


class Lesson:
    """A table to train on, but for some consecutive rows that are held aside."""

    def __init__(self, table: Table, aside: range, stop: threading.Event) -> None:
        self.table = table
        self.aside = aside
        self.stop = stop
        self.rows = len(table) - len(aside)
        # Batches may overlap the rows held aside, which weigh nothing, so that every other row is met as often.
        self.origin = aside.stop - (BATCH - 1) + BATCH * len(table)
        self.span = min(len(table), self.rows + BATCH - 1)
        weights = table.weights * np.float32(self.span / self.rows / BATCH)
        weights[aside.start : aside.stop] = 0
        self.weights = np.append(weights, weights.take(np.arange(BATCH), mode="wrap"))


def _vectors(count: int) -> Singles:
    """Room for so many signals, each starting on a cache line."""
    room = np.empty(count * BATCH + 16, np.float32)
    skip = -room.__array_interface__["data"][0] % 64 // 4
    return room[skip : skip + count * BATCH].reshape(count, BATCH)

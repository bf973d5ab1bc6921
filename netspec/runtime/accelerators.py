"""Chooses a circuit's accelerators, sets one up once the work so far repays it, and keeps it tuned to the rows."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from netspec.base.lazy import cached_property
from netspec.model.circuit import Circuit
from netspec.model.layer import Layer
from netspec.numeric import jit
from netspec.numeric.exact import Floats, Ints
from netspec.runtime.layout import RowSource

if TYPE_CHECKING:
    from netspec.runtime.scores import Scores
    from netspec.runtime.sparse import Sparse

_SAMPLE = 2048  # the most rows of a batch that an accelerator is tuned to
_GLANCE = 64  # rows
_SMALL_BATCH = 256
_FEW_TIES = 32
_MANY_TIES = 2000
_STREAMING_BATCH = 50_000


class Accelerator(Protocol):
    """Immutable, so that threads can share one. It is tuned to a sample, and right for any rows."""

    step: int  # rows to give a thread at a time
    takes_columns: bool  # it applies the domain and the encoding itself; else it takes the inputs

    def classify(self, x: NDArray[Any], answers: Ints) -> Ints | None:
        """Fill in the answers for rows of any numeric type, and return any that are left to the reference."""

    def suits(self, sample: Floats) -> bool:
        """Whether it is well tuned for rows like these."""


# (a sample of the rows, how many have come so far) -> an accelerator
Tuner = Callable[[Floats, int], Accelerator]


def _unread_weights(layer: Layer) -> int:
    """Of a dense threshold layer, the reference leaves out the columns that have no connection."""
    return max(0, layer.weights.size - len(layer) * layer.connections) if layer.dense and layer.threshold else 0


def _loading_seconds() -> float:
    """About what it costs to load numba, or else the first accelerator's code, which may also need compiling."""
    if not jit.loaded():
        return jit.LOAD_SECONDS
    return 0 if any(f"{__package__}.{name}" in sys.modules for name in ("winner", "sparse", "scores")) else 0.03


class Accelerators:
    """Each `for_` method takes the next batch of rows. It gives None while the reference is the better choice."""

    def __init__(self, circuit: Circuit, enabled: bool) -> None:
        self._circuit = circuit
        self._enabled = enabled
        # Guesses at costs, which choose a path and never an answer.
        stored = sum(layer.weights.size * (1 if layer.dense else 10) for layer in circuit.layers)
        unread = sum(map(_unread_weights, circuit.layers[1:]))
        self._row_seconds = 2e-10 * (stored - unread) + 8e-9 * circuit.starts[-1]
        self._setup_seconds = 1e-3 + 2e-8 * stored
        self._spent = 0.0
        self._accelerator: Accelerator | None = None
        self._runner: Sparse | None = None
        self._rows_seen = 0
        self._retune_at = 0
        self._long_ties = 0
        self._recent: list[Floats] = []  # samples of the latest batches

    @cached_property
    def _tuner(self) -> Tuner | None:
        with jit.loading:
            if not jit.enabled():
                return None
            import numpy.ma  # noqa: F401  (or a median would import it later, when a fork does not wait)

            from netspec.runtime import walk, winner
        return winner.tuner(self._circuit) or walk.tuner(self._circuit) or self._sparse_tuner

    def for_short_ties(self, left: int, rows: int) -> Accelerator | None:
        """For so many rows that `for_classes` has left of a batch. A few are not worth loading another kernel for."""
        return self._whole_winner if left > max(_FEW_TIES, rows // 1000) else None

    def for_long_ties(self, left: int, rows: int) -> Accelerator | None:
        """The same for those that are still left. Most networks leave the odd row, so this waits for more."""
        if left <= max(_FEW_TIES, rows // 1000):
            return None
        self._long_ties += left
        return self._long_winner if self._long_ties >= _MANY_TIES else None

    @cached_property
    def _whole_winner(self) -> Accelerator | None:
        with jit.loading:
            from netspec.runtime import whole_winner
        return whole_winner.of(self._circuit)

    @cached_property
    def _long_winner(self) -> Accelerator | None:
        with jit.loading:
            from netspec.runtime import long_winner
        return long_winner.of(self._circuit)

    @cached_property
    def _sparse_tuner(self) -> Callable[[Floats, int], Sparse] | None:
        with jit.loading:
            if not jit.enabled():
                return None
            from netspec.runtime import sparse
        return partial(sparse.Sparse, self._circuit) if sparse.can_run(self._circuit) else None

    def for_outputs(self, x: RowSource) -> Sparse | None:
        """The accelerator for the output units' signals, once it is worth setting up."""
        if not (self._enabled and len(x)):
            return None
        if self._runner is None:
            self._rows_seen += len(x)
            if self._worth_accelerating(len(x)) and self._sparse_tuner:
                self._remember(x)
                if len(sample := self._sample()):
                    with np.errstate(all="ignore"):
                        self._runner = self._sparse_tuner(sample, self._rows_seen)
        return self._runner

    def for_probabilities(self, x: RowSource) -> Scores | Sparse | None:
        """The same for probabilities."""
        if self._enabled and len(x) and self._circuit.lone_winner_layer:
            if not self._worth_accelerating(len(x)):
                return None
            if self._scores:
                return self._scores
        return self.for_outputs(x)

    @cached_property
    def _scores(self) -> Scores | None:
        with jit.loading:
            if not jit.enabled():
                return None
            from netspec.runtime import scores
        return scores.of(self._circuit)

    def _sample(self) -> Floats:
        return self._finite_inputs(np.concatenate(self._recent))

    def _finite_inputs(self, rows: NDArray[Any]) -> Floats:
        inputs = self._circuit.domain.encode(np.asarray(rows, np.float64))
        return inputs[np.isfinite(inputs).all(axis=1)]

    def for_classes(self, x: RowSource) -> Accelerator | None:
        if not self._enabled:
            return None
        self._rows_seen += len(x)
        current = self._accelerator
        if not len(x) or (current is None and not (self._worth_accelerating(len(x)) and self._tuner)):
            return None
        large = len(x) >= 8 * _SAMPLE
        due = self._rows_seen >= self._retune_at
        if large and current and not due:  # a glance at a few rows saves much of a small network's time
            few = self._finite_inputs(x[:: len(x) // _GLANCE])
            if len(few) and current.suits(few):
                return current
        if large or due or len(self._recent) < 256:
            self._remember(x)
        if not (large or due):
            return current
        sample = self._sample()
        if len(sample) and self._tuner and (due or current is None or not current.suits(sample)):
            with np.errstate(all="ignore"):
                current = self._accelerator = self._tuner(sample, self._rows_seen)
            # Tuning again at each eightfold growth costs little, and lets a long stream earn a fine index.
            self._retune_at = max(256, 8 * self._rows_seen)
        return current

    def _worth_accelerating(self, rows: int) -> bool:
        """Whether the reference will by now have cost as much as setting up an accelerator."""
        self._spent += 3e-5 * len(self._circuit.layers) + rows * self._row_seconds
        price = self._setup_seconds + _loading_seconds()
        streaming = min(rows, self._rows_seen - rows) >= _STREAMING_BATCH  # a second large batch foretells more
        return self._spent >= price or streaming

    def _remember(self, x: RowSource) -> None:
        """Keep a sample of a batch. Small batches add to the earlier samples, and a larger one replaces them."""
        wanted = max(32, min(_SAMPLE, 4 * _SAMPLE // len(self._circuit.domain.inputs)))
        picked = np.array(x[:: 1 + len(x) // wanted], np.float64)
        earlier = self._recent if len(x) <= _SMALL_BATCH else []
        self._recent = [*earlier, picked]

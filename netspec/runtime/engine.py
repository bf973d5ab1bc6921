"""Runs a circuit on any number of rows: by an accelerator if there is one, and by the reference for the rest."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base.lazy import cached_property
from netspec.base.progress import stage
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.model.layer import Layer
from netspec.model.readout import NO_CLASS, Readout
from netspec.model.report import Marks, mark
from netspec.model.spec import Rows
from netspec.numeric import jit
from netspec.numeric.exact import Floats, Ints
from netspec.runtime.accelerators import Accelerator, Accelerators
from netspec.runtime.domain_check import DomainCheck
from netspec.runtime.layout import RowSource
from netspec.runtime.reference import Reference

_SIGNALS_AT_ONCE = 1 << 18  # so that working memory does not grow with the rows
_ENCODED_AT_ONCE = 1 << 17  # so that they stay in the processor's cache
_BITS_AT_ONCE = 1 << 22  # of words that are split
_VECTOR = 64  # the most rows that the accelerators take at a time
_NONE_LEFT = np.zeros(0, np.int64)


def _in_parts(work: Callable[[slice], Ints | None], count: int, step: int) -> Ints:
    """Run `work` on all cores, and gather the rows that it leaves."""
    unsure = []

    def one_part(part: slice) -> None:
        if (left := work(part)) is not None:
            unsure.append(left + part.start)

    if count > step:  # equal parts, and as many for each thread
        parts = jit.CORES * math.ceil(count / (step * jit.CORES))
        step = min(step, _VECTOR * math.ceil(count / (parts * _VECTOR)))
    jit.spread(one_part, count, step, "Running the network")
    return np.concatenate(unsure) if unsure else _NONE_LEFT


class _Picked:
    """Some of the rows. They are gathered part by part, so that all threads share that work."""

    def __init__(self, x: RowSource, rows: Ints) -> None:
        self._x = x
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, part: Any, /) -> NDArray[Any]:
        rows = self._rows[part]
        if isinstance(self._x, np.ndarray) and self._x.flags.c_contiguous:
            return np.asarray(self._x.take(rows, axis=0))  # several times quicker than indexing
        return self._x[rows]


class Engine:
    """Takes rows of the circuit's columns. One outside its domain gets NO_CLASS, or NaN for its outputs."""

    def __init__(self, circuit: Circuit, accelerate: bool = True) -> None:
        self.circuit = circuit
        self.accelerate = accelerate
        self.reference = Reference(circuit)
        self.domain = circuit.domain
        self.has_probabilities = circuit.has_scores  # other than 0 and 1
        self._step = max(1, _SIGNALS_AT_ONCE // circuit.starts[-1])
        self.accelerators = Accelerators(circuit, accelerate)
        self._of_bits = Engine(circuit.bitwise, accelerate) if circuit.has_words else None  # accelerators take no words

    def answers(self, x: NDArray[Any]) -> NDArray[Any]:
        """Class positions, or the outputs of a circuit that has no classes."""
        return self.values(x) if self.circuit.targets else self.classify(x)

    def mark(self, rows: Rows) -> Marks:
        return mark(self.answers, rows, self.circuit.targets)

    def classify(self, x: RowSource) -> Ints:
        if self._of_bits:
            return self._by_bits(self._of_bits.classify, x)
        answers = np.empty(len(x), np.int64)
        accelerator = self.accelerators.for_classes(x)
        if accelerator is None:
            return self._by_reference(self.reference.classify, x, answers, NO_CLASS)

        left = self._accelerated(accelerator, x, answers)
        for for_ties in (self.accelerators.for_short_ties, self.accelerators.for_long_ties):
            if accelerator := for_ties(len(left), len(x)):
                settled = np.empty(len(left), np.int64)
                still_left = self._accelerated(accelerator, _Picked(x, left), settled)
                answers[left] = settled
                left = left[still_left]
        return self._redo(left, self.reference.classify, x, answers, NO_CLASS)

    def _accelerated(self, accelerator: Accelerator, x: RowSource, answers: Ints) -> Ints:
        """Fill in the answers, and return the rows that are left."""

        def work(part: slice) -> Ints | None:
            if accelerator.takes_columns or not self._domain_check:
                return accelerator.classify(x[part], answers[part])
            rows = np.ascontiguousarray(x[part], np.float64)
            left = accelerator.classify(self.domain.encode(rows), answers[part])
            self._domain_check.refuse(rows, answers[part])
            return left

        step = accelerator.step
        if not (self.domain.plain or accelerator.takes_columns):
            step = min(step, max(64, _ENCODED_AT_ONCE // len(self.domain.inputs)))
        return _in_parts(work, len(x), step)

    def _by_bits(self, answer: Callable[[Floats], NDArray[Any]], x: RowSource) -> NDArray[Any]:
        parts = np.array_split(x[:], 1 + len(x) * self.circuit.starts[0] // _BITS_AT_ONCE)
        return np.concatenate([answer(words.unpacked(part, self.domain.widths)) for part in parts])

    def _redo(
        self, rows: Ints, evaluate: Callable[[Floats], NDArray[Any]], x: RowSource, out: NDArray[Any], blank: float
    ) -> NDArray[Any]:
        """Have the reference evaluate the rows that an accelerator left."""
        if len(rows):
            out[rows] = self._by_reference(evaluate, x[rows], out[rows], blank)
        return out

    def _from_outputs(
        self, finish: Callable[[Floats], Floats], evaluate: Callable[[Floats], Floats], x: RowSource, width: int
    ) -> Floats:
        """`finish` takes the output units' signals. `evaluate` gives the same from inputs, by the reference."""
        out = np.empty((len(x), width))
        runner = self.accelerators.for_outputs(x)
        if runner is None:
            return self._by_reference(evaluate, x, out, np.nan)

        def work(part: slice) -> Ints | None:
            outputs, unsure = runner.outputs(x[part])
            out[part] = finish(outputs)
            return unsure

        return self._redo(_in_parts(work, len(x), runner.step), evaluate, x, out, np.nan)

    def outputs(self, x: RowSource) -> Floats:
        """The signals of the output units."""
        if self._of_bits:
            return self._by_bits(self._of_bits.outputs, x)
        return self._from_outputs(np.asarray, self.reference.outputs, x, len(self.circuit.taps))

    def values(self, x: RowSource) -> Floats:
        """A column for each of the circuit's targets, with bits as 0 and 1."""
        if bits := self._of_bits:
            return self._by_bits(lambda rows: self.circuit.readout.answers(bits.outputs(rows)), x)
        return self.circuit.readout.answers(self.outputs(x))

    def probabilities(self, x: RowSource) -> Floats:
        """A column for each class: the softmax of its best score. With no scores, all goes to the answer."""
        circuit = self.circuit
        if self._of_bits:
            return self._by_bits(self._of_bits.probabilities, x)
        if not circuit.has_scores:
            return circuit.readout.certainties(self.classify(x))
        if circuit.votes.min() == NO_CLASS:
            return self._from_outputs(circuit.readout.probabilities, self._softmax, x, len(circuit.classes))
        out = np.empty((len(x), len(circuit.classes)))
        runner = (self._of_scores or self).accelerators.for_probabilities(x)
        if runner is None:
            return self._by_reference(self._softmax, x, out, np.nan)
        left = _in_parts(lambda part: runner.probabilities(x[part], out[part]), len(x), runner.softmax_step)
        return self._redo(left, self._softmax, x, out, np.nan)

    @cached_property
    def _of_scores(self) -> Engine | None:
        """For a lone threshold unit: the engine of its classes' scores, which are 0 and its net input."""
        circuit = self.circuit
        if circuit.rule != "binary":
            return None
        own = circuit.layers[0].table(circuit.taps - circuit.starts[0])
        table = np.vstack([np.zeros_like(own), own])
        layer = Layer("linear", "identity", table[:, :-1].copy(), table[:, -1].copy())
        readout = Readout("largest", circuit.classes, temperature=circuit.readout.temperature)
        return Engine(Circuit(self.domain, (layer,), readout), self.accelerate)

    def _softmax(self, inputs: Floats) -> Floats:
        circuit = self.circuit
        if circuit.rule == "binary":
            with np.errstate(all="ignore"):
                scores = self.reference.net_inputs(0, [inputs])[:, circuit.taps - circuit.starts[0]]
        else:
            scores = self.reference.outputs(inputs)
        shares = circuit.readout.probabilities(scores)
        if (overflowed := np.isnan(shares[:, 0])).any():
            shares[overflowed] = circuit.readout.certainties(self.reference.classify(inputs[overflowed]))
        return shares

    def _by_reference(
        self, evaluate: Callable[[Floats], NDArray[Any]], x: RowSource, out: NDArray[Any], blank: float
    ) -> NDArray[Any]:
        with stage("Running the network", len(x)) as progress:  # on one thread, since BLAS has its own
            for start in range(0, len(x), self._step):
                progress.done = start
                part = slice(start, start + self._step)
                rows = np.asarray(x[part], np.float64)
                allowed = self.domain.allows(rows)
                if np.count_nonzero(allowed) == len(rows):
                    out[part] = evaluate(self.domain.encode(rows))
                else:
                    out[part] = blank
                    out[part][allowed] = evaluate(self.domain.encode(rows[allowed]))
        return out

    @cached_property
    def _domain_check(self) -> DomainCheck | None:
        """None where only NaN and infinity are outside the domain: an accelerator refuses those by itself."""
        return DomainCheck(self.domain) if self.domain.restricted or not self.domain.plain else None

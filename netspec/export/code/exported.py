"""Answering as an exported file would, so that it can be evaluated like a network."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.export.code.checking import checked_plan
from netspec.export.code.interpreter import Interpreter
from netspec.export.code.words import in_bits
from netspec.export.writing import Options
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.runtime.engine import Engine


class ExportedEngine(Engine):
    """Only `answers` is the exported C's own."""

    def __init__(self, circuit: Circuit, options: Options) -> None:
        super().__init__(circuit)
        self.has_probabilities = False
        self._interpreter = Interpreter(checked_plan(*in_bits(circuit, options), walks=True).plan)

    def answers(self, x: NDArray[Any]) -> NDArray[Any]:
        circuit = self.circuit
        if not circuit.has_words:
            return self._interpreter.answers(np.asarray(x, np.float64))
        answers = self._interpreter.answers(words.unpacked(x, circuit.domain.widths))
        return words.packed(answers, circuit.readout.widths) if circuit.targets else answers

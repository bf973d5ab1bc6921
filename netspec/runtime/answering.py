"""The half of `Network` that answers rows: from arrays and frames, through the engine, to labels."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netspec.base.errors import NetspecError, counted
from netspec.base.lazy import cached_property
from netspec.model.circuit import Circuit
from netspec.model.domain import UNKNOWN, Domain
from netspec.model.readout import NO_CLASS
from netspec.model.report import Report
from netspec.model.validation import label_array
from netspec.numeric import jit
from netspec.numeric.exact import Floats, Ints
from netspec.runtime.engine import Engine
from netspec.runtime.layout import RowSource


class Answering:
    circuit: Circuit
    report: Report

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.circuit)

    def predict(self, X: Any) -> NDArray[Any]:
        """A label for each row, None being "no class"; or the outputs, a column for each if there are several."""
        readout = self.circuit.readout
        if readout.targets:
            values = self.engine.values(self._readable_rows(X))
            if readout.bits.all() and not np.isnan(values).any():
                values = values.astype(np.int64)
            return values[:, 0] if len(readout.targets) == 1 else values
        positions, complete = self._positions(X)
        return positions if complete and self._numbered else self._labels[complete].take(positions)

    def predict_index(self, X: Any) -> Ints:
        """A position in `classes` for each row, or -1 for "no class"."""
        self._need_classes()
        return self._positions(X)[0]

    def predict_proba(self, X: Any) -> Floats:
        """A column for each class: softmax probabilities, or 0 and 1 from a network of threshold layers."""
        self._need_classes()
        return self._shares(X)

    def outputs(self, X: Any) -> Floats:
        """The signals of the output units, which are the last layer unless connections skip."""
        return self.engine.outputs(self._readable_rows(X))

    def _need_classes(self) -> None:
        if self.circuit.targets:
            raise NetspecError("this network has outputs, not classes", help="use predict")

    @cached_property
    def _column_rows(self) -> Callable[[Any, Domain], RowSource]:
        """The reader of arrays and frames. It loads on first use, since compiling a spec does not need it."""
        with jit.loading:
            from netspec.read.tables.arrays import column_rows

        return column_rows

    def _column_matrix(self, X: Any, domain: Domain) -> NDArray[Any]:
        return self._column_rows(X, domain)[:]

    def _positions(self, X: Any) -> tuple[Ints, bool]:
        """The answers, and whether every row has one. Only if not are the rows searched for gaps."""
        x = self._rows(X)
        positions = self.engine.classify(x)
        complete = not len(x) or bool((positions[0] if len(x) == 1 else positions.min()) != NO_CLASS)
        if not complete:
            self._refuse_unreadable(x[:])
        return positions, complete

    def _shares(self, X: Any) -> Floats:
        """The probabilities. Only if some row has none are the rows searched for gaps."""
        x = self._rows(X)
        shares = self.engine.probabilities(x)
        if np.isnan(shares[:, 0]).any():
            self._refuse_unreadable(x[:])
        return shares

    def _rows(self, X: Any) -> RowSource:
        x = self._column_rows(X, self.circuit.domain)
        for position in self._open_columns:
            if count := int(np.count_nonzero(x[:][:, position] == UNKNOWN)):
                name = self.circuit.domain.columns[position].name
                message = f"column {name} has a new category in {counted(count, 'row')}, read as none of the known ones"
                warnings.warn(message, UserWarning, stacklevel=4)
        return x

    @cached_property
    def _open_columns(self) -> list[int]:
        return [position for position, column in enumerate(self.circuit.domain.columns) if column.others]

    def _readable_rows(self, X: Any) -> NDArray[Any]:
        x = self._rows(X)[:]
        self._refuse_unreadable(x)
        return x

    def _refuse_unreadable(self, x: NDArray[Any]) -> None:
        domain = self.circuit.domain
        if (unreadable := domain.unreadable(x)).any():
            row = int(unreadable.argmax())
            position = int(domain.unreadable_cells(x[row : row + 1]).argmax())
            column, value = self.circuit.domain.columns[position], float(x[row, position])
            message = f"row {row} (counting from 0) has {column.fault(value)} in column {column.name}"
            advice = "such a row has no answer: fill it in or leave it out"
            if self.report.method == "auto" and np.isnan(value):
                advice += "; or fit with gaps=True, which allows a missing value in any column"
            raise NetspecError(message, help=advice)

    @cached_property
    def _numbered(self) -> bool:
        """Whether each class's label is its own position."""
        return self.circuit.readout.label_dtype == "int64" and self.circuit.classes == tuple(
            range(len(self.circuit.classes))
        )

    @cached_property
    def _labels(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """With None for "no class", and in their own type."""
        return np.array([*self.circuit.classes, None], object), label_array(
            self.circuit.classes, self.circuit.readout.label_dtype
        )

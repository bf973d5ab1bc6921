"""Putting a circuit together, layer by layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netspec.base.errors import require
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.layer import Activation, Digits, Layer, Matrix, check_size, matrix_of
from netspec.model.readout import Readout
from netspec.numeric.exact import Bools, Ints, decimal_wholes, fraction

_MOST_DENSE = 1 << 16  # weights; a layer up to this size is dense, however few of them are used


class Builder:
    """Each method that adds units returns their signal numbers, for later layers and the readout to use."""

    def __init__(self, domain: Domain, advice: str = "") -> None:
        """`advice` is for a circuit that grows past the limits."""
        self.domain = domain
        self.layers: list[Layer] = []
        self.signals = len(domain.inputs)
        self._stored = 0
        self._advice = advice

    @property
    def inputs(self) -> Ints:
        return np.arange(len(self.domain.inputs))

    def add(self, layer: Layer) -> Ints:
        """A finished layer, whose columns are the signals just before it."""
        self._check_room(len(layer), layer.stored.size)
        self.layers.append(layer)
        self._stored += layer.stored.size
        self.signals += len(layer)
        return np.arange(self.signals - len(layer), self.signals)

    def connect(
        self,
        kind: str,
        activation: Activation,
        units: ArrayLike,
        sources: ArrayLike,
        weights: Sequence[float | Fraction] | NDArray[Any],
        bias: Sequence[float | Fraction] | NDArray[Any],
        *,
        strict: Bools | None = None,
        names: tuple[str, ...] | None = None,
        first: int | None = None,
    ) -> Ints:
        """A layer from its connections: `units[n]` of this layer reads the signal `sources[n]` with `weights[n]`.

        A number is a float, or a Fraction whose decimal ends. The layer's columns reach back to the earliest
        source, or to the signal `first`, and always cover the whole layer before.
        """
        units = np.asarray(units, np.int64)
        sources = np.asarray(sources, np.int64)
        previous = self.signals - len(self.layers[-1]) if self.layers else 0
        first = int(sources.min(initial=previous if first is None else min(first, previous)))
        shape = len(bias), self.signals - first
        rest = {"strict": np.zeros(len(bias), bool) if strict is None else strict, "names": names}
        values, constants = np.asarray(weights), np.asarray(bias)
        if object in (values.dtype, constants.dtype):
            self._check_room(shape[0], shape[0] * shape[1])
            digits = _digits(units, sources - first, values, constants, shape)
            return self.add(Layer.exactly(kind, activation, digits, **rest))
        self._check_room(shape[0], len(values))
        matrix = _matrix(units, sources - first, values, shape)
        return self.add(Layer(kind, activation, matrix, constants.astype(np.float64), **rest))  # type: ignore[arg-type]

    def logic(self, kind: str, count: int, units: Ints, sources: Ints, sides: Ints, first: int | None = None) -> Ints:
        """So many "and" or "or" units on `sign` units. A side is +1 for "fires", and -1 for "does not"."""
        fan_in = np.bincount(units, minlength=count)
        bias = 0.5 - fan_in if kind == "and" else fan_in - 1.5
        return self.connect(kind, "sign", units, sources, sides, bias, first=first)

    def include(self, circuit: Circuit, sources: Ints) -> Ints:
        """Another circuit's layers, reading these signals as its inputs. Returns the new number of each signal.

        `sources` may go on to the units of its first layers, if those are here already.
        """
        require(len(sources) in circuit.starts, "a circuit needs one signal for each of its inputs")
        require(len(set(sources.tolist())) == len(sources), "one signal cannot be two inputs of a circuit")
        numbers = sources
        for position in range(circuit.starts.index(len(sources)), len(circuit.layers)):
            layer = circuit.layers[position]
            added = self.side_by_side([(layer, numbers[circuit.first_source(position) :])])
            numbers = np.append(numbers, added)
        return numbers

    def side_by_side(self, parts: Sequence[tuple[Layer, Ints]]) -> Ints:
        """One layer with the units of several that are alike. Each comes with the signal for each of its columns."""
        wiring = []
        earlier = 0
        for layer, signals in parts:
            units, columns, weights = layer.entries()
            bias = layer.bias
            if layer.digits:
                scales = np.array([Fraction(1, 10 ** int(places)) for places in layer.digits.places])
                weights = layer.digits.wholes[units, columns] * scales[units]
                bias = layer.digits.wholes[:, -1] * scales
            wiring.append((units + earlier, signals[columns], weights, bias, layer.strict))
            earlier += len(layer)
        units, sources, weights, bias, strict = map(np.concatenate, zip(*wiring, strict=True))
        names = tuple(name for layer, _ in parts for name in layer.names or ())
        kind, activation = parts[0][0].kind, parts[0][0].activation
        return self.connect(kind, activation, units, sources, weights, bias, strict=strict, names=names or None)

    def finish(self, readout: Readout, picture: tuple[int, int] | None = None) -> Circuit:
        return Circuit(self.domain, tuple(self.layers), readout, picture)

    def _check_room(self, units: int, weights: int) -> None:
        check_size(self.signals - len(self.domain.inputs) + units, self._stored + weights, self._advice)


def read_out(circuit: Circuit, readout: Readout) -> Circuit:
    """The circuit with another readout, and with only the units that this needs."""
    needed = circuit.feeding(readout.taps)
    builder = Builder(circuit.domain)
    numbers = np.arange(circuit.starts[-1])
    for position, layer in enumerate(circuit.layers):
        start = circuit.starts[position]
        if len(kept := np.flatnonzero(needed[start : start + len(layer)])):
            part = layer.take(kept), numbers[circuit.first_source(position) :]
            numbers[start + kept] = builder.side_by_side([part])
    return builder.finish(replace(readout, taps=numbers[readout.taps]), circuit.picture)


def _matrix(units: Ints, columns: Ints, values: NDArray[Any], shape: tuple[int, int]) -> Matrix:
    """Dense while small or well filled, else sparse. Connections that repeat add up."""
    dense = shape[0] * shape[1] <= max(_MOST_DENSE, 4 * len(values))
    return matrix_of(units, columns, values.astype(np.float64), shape, dense)


def _digits(units: Ints, columns: Ints, values: NDArray[Any], bias: NDArray[Any], shape: tuple[int, int]) -> Digits:
    def exact(number: float | Fraction) -> Fraction:
        return number if isinstance(number, Fraction) else fraction(number)

    rows = [{shape[1]: exact(constant)} for constant in bias]
    for unit, column, value in zip(units.tolist(), columns.tolist(), values, strict=True):
        rows[unit][column] = rows[unit].get(column, 0) + exact(value)
    wholes = np.zeros((shape[0], shape[1] + 1), object)
    places = np.zeros(shape[0], np.int64)
    for unit, row in enumerate(rows):
        numbers, places[unit] = decimal_wholes(row.values())
        wholes[unit, list(row)] = np.array(numbers, object)
    return Digits(wholes, places)

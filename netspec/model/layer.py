"""A layer of units, and its exact numbers."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from netspec.base import limits
from netspec.base.errors import NetspecError
from netspec.base.lazy import cached_property, has_library
from netspec.model.frozen import Frozen, freeze
from netspec.numeric.exact import (
    SHORT,
    Bools,
    Floats,
    Ints,
    Wholes,
    fraction,
    powers_of_ten,
    wholes,
    written,
    written_whole,
)

Matrix = Any  # a dense array, or a scipy.sparse.csr_array: scipy loads only when one is needed
_MOST_WITHOUT_SCIPY = 1 << 22  # weights of a dense array that stands in for a sparse one

Activation = Literal["sign", "step", "identity", "relu", "tanh", "qrelu"]
QRELU_TOP = 127  # a qrelu unit puts out floor(w·x + b), limited to 0..127, so that it fits an int8_t
# A threshold unit fires, putting out 1, when w·x + b is at least 0 (above 0, if strict). Else it puts out:
RESTING = {"sign": -1.0, "step": 0.0}


def matrix_of(units: Ints, columns: Ints, values: Floats, shape: tuple[int, int], dense: bool) -> Matrix:
    """Connections that repeat add up. Where there is no scipy, as in a browser, a modest matrix is dense anyway."""
    if dense or (shape[0] * shape[1] <= _MOST_WITHOUT_SCIPY and not has_library("scipy")):
        weights = np.zeros(shape)
        np.add.at(weights, (units, columns), values)
        return weights
    from scipy.sparse import csr_array

    return csr_array((values, (units, columns)), shape)


@dataclass(frozen=True, eq=False)
class Digits(Frozen):
    """A dense layer's numbers in full. Row u is unit u's weights and then its bias, times 10**places[u]."""

    wholes: Wholes
    places: Ints

    def __post_init__(self) -> None:
        freeze(self.wholes, self.places)

    @cached_property
    def floats(self) -> Floats:
        """The nearest floats."""
        try:
            return np.asarray(self.wholes / powers_of_ten(self.places)[:, None], np.float64)
        except OverflowError:
            raise NetspecError("a weight is too large for a float", help="rescale the columns") from None

    def levelled(self, units: Ints | slice = slice(None)) -> Wholes:
        """Units' numbers, all with the most places that any unit has."""
        return np.asarray(self.wholes[units] * powers_of_ten(self.places.max() - self.places[units])[:, None])


@dataclass(frozen=True, eq=False)
class Layer(Frozen):
    """Units of one kind. `weights` has a row for each unit.

    Its k columns are the k signals just before the layer. That is the previous layer, or more where
    connections skip. Each float means its shortest decimal, unless `digits` holds longer ones.
    """

    kind: str
    activation: Activation
    weights: Matrix
    bias: Floats
    strict: Bools = field(default_factory=lambda: np.zeros(0, bool))  # left out: no unit is strict
    digits: Digits | None = None
    names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if not len(self.strict):
            object.__setattr__(self, "strict", np.zeros(len(self), bool))
        # The runtime keeps what it derives from a layer, so the layer must not change under it.
        weights = self.weights
        freeze(self.bias, self.strict, *([weights] if self.dense else [weights.data, weights.indices, weights.indptr]))

    @classmethod
    def exactly(cls, kind: str, activation: Activation, digits: Digits, **rest: Any) -> Layer:
        """A layer of exact decimals, which keeps its digits only if floats would lose some."""
        floats = digits.floats
        short = digits.places.max() < 300 and (np.abs(floats) < SHORT * 0.1 ** digits.places[:, None]).all()
        weights, bias = floats[:, :-1].copy(), floats[:, -1].copy()
        return cls(kind, activation, weights, bias, digits=None if short else digits, **rest)

    def __len__(self) -> int:
        return len(self.bias)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Layer)
            and (self.kind, self.activation) == (other.kind, other.activation)
            and self.weights.shape == other.weights.shape
            and np.array_equal(self.strict, other.strict)
            and all(self.exact(unit) == other.exact(unit) for unit in range(len(self)))
        )

    @property
    def dense(self) -> bool:
        return isinstance(self.weights, np.ndarray)

    @property
    def threshold(self) -> bool:
        return self.activation in RESTING

    @property
    def discrete(self) -> bool:
        """Whether its units put out small whole numbers."""
        return self.threshold or self.activation == "qrelu"

    @cached_property
    def binary_places(self) -> int | None:
        """The least n for which every weight and bias is a multiple of 2**-n, if the floats are those very numbers."""
        numbers = np.append(self.stored[self.stored != 0], self.bias)
        largest = np.abs(numbers).max()
        for places in range(0 if self.digits else 17):
            if largest >= 1e16 / 10**places:  # a shorter decimal may round to the same float
                break
            if not (np.ldexp(numbers, places) % 1).any():
                return places
        return None

    @property
    def connections(self) -> int:
        return int(np.count_nonzero(self.stored))

    @property
    def stored(self) -> Floats:
        """The weights that are held, flat: all of a dense layer's, or the entries of a sparse one."""
        return np.ravel(self.weights if self.dense else self.weights.data)

    def take(self, units: Ints) -> Layer:
        """A layer of just these units."""
        digits = self.digits and Digits(self.digits.wholes[units], self.digits.places[units])
        names = self.names and tuple(self.names[unit] for unit in units)
        return Layer(
            self.kind, self.activation, self.weights[units], self.bias[units], self.strict[units], digits, names
        )

    def table(self, units: Ints | slice = slice(None)) -> Floats:
        """For each of these units, a dense row of its weights and then its bias."""
        weights = self.weights[units]
        return np.column_stack([weights if self.dense else weights.toarray(), self.bias[units]])

    def whole_table(self, units: Ints | slice = slice(None)) -> tuple[Wholes, int]:
        """The same exactly, as integers and their decimal places."""
        return (
            (self.digits.levelled(units), int(self.digits.places.max())) if self.digits else wholes(self.table(units))
        )

    def row(self, unit: int) -> tuple[Ints, Floats]:
        """The columns in which a unit has weights, and those weights."""
        if not self.dense:
            span = slice(*self.weights.indptr[unit : unit + 2])
            return self.weights.indices[span].astype(np.int64), self.weights.data[span]
        columns = np.flatnonzero(self.digits.wholes[unit, :-1] if self.digits else self.weights[unit])
        return columns, self.weights[unit, columns]

    def entries(self) -> tuple[Ints, Ints, Floats]:
        """The unit, column and float of each connection, row by row."""
        if self.dense:
            units, columns = np.nonzero(self.digits.wholes[:, :-1] if self.digits else self.weights)
            return units, columns, self.weights[units, columns]
        cells = self.weights.tocoo(copy=True)
        cells.sum_duplicates()
        cells.eliminate_zeros()
        return cells.row.astype(np.int64), cells.col.astype(np.int64), cells.data

    def exact(self, unit: int) -> tuple[dict[int, Fraction], Fraction]:
        """A unit's weights by column, and its bias."""
        columns, weights = self.row(unit)
        if self.digits:
            scale = 10 ** int(self.digits.places[unit])
            values = [Fraction(n, scale) for n in self.digits.wholes[unit, [*columns, -1]]]
        else:
            values = [fraction(v) for v in (*weights, self.bias[unit])]
        return dict(zip(columns.tolist(), values[:-1], strict=True)), values[-1]

    def written(self, unit: int) -> tuple[dict[int, str], str]:
        """As `exact`, in decimal digits."""
        columns, weights = self.row(unit)
        if self.digits:
            places = int(self.digits.places[unit])
            texts = [written_whole(n, places) for n in self.digits.wholes[unit, [*columns, -1]]]
        else:
            texts = [written(v) for v in (*weights.tolist(), self.bias[unit])]
        return dict(zip(columns.tolist(), texts[:-1], strict=True)), texts[-1]


def check_size(units: int, weights: int, advice: str) -> None:
    """Refuse a network past the limits, before it is built."""
    for count, most, noun in ((units, limits.UNITS, "units"), (weights, limits.WEIGHTS, "weights")):
        if count > most:
            raise NetspecError(f"this network needs {count:,} {noun}, and the limit is {most:,}", help=advice)

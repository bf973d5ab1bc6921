"""The plan: a circuit lowered to the arrays and operations of one number type.

Every decision about an export is made when its plan is built. `interpreter.py` runs a plan, so that it can be
checked, and each language's printer only prints it. A plan takes a row of columns through four stages:

1. `Limits`: a row that breaks them gets no answer.
2. `Encoding`: the columns become *features*, which are the first signals.
3. `Step`: each layer's units add their signals to the same numbered sequence.
4. The readout turns the output units' signals into the answer.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.base.lazy import cached_property
from netspec.model.domain import Domain
from netspec.model.layer import QRELU_TOP, RESTING, Activation, Matrix, matrix_of
from netspec.model.readout import Readout
from netspec.numeric.exact import Bools, Floats, Ints

Numbers = NDArray[Any]


@dataclass(frozen=True)
class Limits:
    """What each column may hold."""

    low: Floats
    high: Floats
    whole: Bools
    gaps: Bools


@dataclass(frozen=True)
class Encoding:
    """Five kinds of feature, in this order. Each kind has an array with the column that each feature reads.

    A gap is first replaced by its column's fill. In a column of categories, that is -1, the unknown category.
    """

    fills: Floats  # for each column
    numbers: Ints  # the value minus a centre
    centres: Floats
    levels: Ints  # the level of the value
    quantisers: Floats  # four rows, with the `Quantiser.constants` of each level
    gaps: Ints  # 1 if the value is missing, else 0
    matches: Ints  # 1 if the value equals a code, else 0
    codes: Floats
    lookups: Ints  # table[offset + value]: what a category adds to one unit's sum
    offsets: Ints
    table: Floats
    one: int = 1  # what stands for the 1 of a gap or a match

    def __len__(self) -> int:
        return sum(map(len, (self.numbers, self.levels, self.gaps, self.matches, self.lookups)))


@dataclass(frozen=True)
class Allowance:
    """How near to a tie a float sum must be to count as one.

    A sum that is exactly 0 in decimals comes out a little to either side in floats. The allowance is a bound on
    that error, so that a round number on a boundary keeps netspec's answer. It depends on the sum's *size*,
    which is the total of the magnitudes of its terms and its bias:

        0 if size < step.exact_below, else rate * size + floor
    """

    rate: float
    floors: Floats  # for each unit


@dataclass(frozen=True)
class Step:
    """A layer. A threshold unit fires if its sum is at least -allowance; a strict one, if it is above +allowance."""

    activation: Activation
    weights: Matrix  # a row for each unit, and a column for each signal from `first` up to this step's own
    bias: Floats
    strict: Bools
    first: int
    exact_below: Floats  # for each unit, the size below which its arithmetic is exact: perhaps 0, or infinity
    input_errors: Floats  # for each unit, an error that its sum has at any size, from the rounding of the row
    allowance: Allowance | None = None
    scales: Floats | float = 1.0  # for each unit, netspec's own sum is at most this times the sum here
    shift: int = 0  # a qrelu unit puts out floor(sum / 2**shift), limited to 0..top
    top: int = QRELU_TOP
    fired: int = 1  # a threshold unit's signal is multiplied by this

    def __len__(self) -> int:
        return len(self.bias)

    @property
    def threshold(self) -> bool:
        return self.activation in RESTING

    @property
    def dense(self) -> bool:
        return isinstance(self.weights, np.ndarray)

    @property
    def sources(self) -> slice:
        return slice(self.first, self.first + self.weights.shape[1])

    @cached_property
    def magnitudes(self) -> Matrix:
        return abs(self.weights)

    @cached_property
    def fan_in(self) -> int:
        """The most terms that any unit adds up. Adding a zero rounds nothing, so zeros do not count."""
        counts = np.count_nonzero(self.weights, axis=1) if self.dense else np.diff(self.weights.indptr)
        return int(counts.max())

    @cached_property
    def always_exact(self) -> bool:
        return bool(np.isinf(self.exact_below).all())


@dataclass(frozen=True)
class Tree:
    """Walks over the first step's units, in place of the later steps. `runtime/branching.py` defines the nodes.

    A leaf holds a class, or the position of a constant. The constants of all the walks and `start` add up to the one
    output, or to the lead of the second vote over the first.
    """

    nodes: NDArray[np.int32]
    roots: tuple[int, ...]
    constants: Ints | None = None
    start: int = 0


class Fixed(NamedTuple):
    """Outputs in fixed point: each whole number stands for itself times its scale, plus its offset."""

    scales: Floats
    offsets: Floats


@dataclass(frozen=True)
class Plan:
    """With `score_ties`, the winner is the first unit whose score is within an allowance of the largest score.

    That step has one unit, which is not a signal: only its size and its allowance are computed.
    """

    precision: str
    dtype: type[Any]  # in which numpy gets the same results as the exported code
    domain: Domain  # for the names
    limits: Limits
    encoding: Encoding
    steps: tuple[Step, ...]
    readout: Readout  # its taps count the plan's signals
    score_ties: Step | None = None
    tree: Tree | None = None
    gains: Floats | None = None  # for each column, a whole factor of all its weights, which C applies to the column
    fixed: Fixed | None = None  # at the precision int8

    @property
    def integer(self) -> bool:
        return self.precision in ("int", "int8")

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """The number of each step's first signal, and last the number of signals."""
        return tuple(accumulate(map(len, self.steps), initial=len(self.encoding)))

    @property
    def taps_last_step(self) -> bool:
        return np.array_equal(self.readout.taps, np.arange(*self.starts[-2:]))

    @property
    def features_are_columns(self) -> bool:
        """Whether the encoding does nothing."""
        encoding = self.encoding
        in_order = np.array_equal(encoding.numbers, np.arange(len(self.domain.columns)))
        return self.domain.plain and in_order and not encoding.centres.any()

    @cached_property
    def row_cost(self) -> int:
        """A measure of the work for one row, by which the checks bound their own."""
        weights = sum(step.weights.size * (1 if step.dense else 10) for step in self.steps)
        return int(weights + 50 * self.starts[-1])


class Checked(NamedTuple):
    """A plan that has passed its check."""

    plan: Plan
    notes: list[str]  # the sentences to tell the user
    examples: Floats  # rows of the domain on which it agrees with netspec


class Entries(NamedTuple):
    """A matrix as a list of its weights, ordered by unit."""

    units: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, weights: Matrix) -> Entries:
        if isinstance(weights, np.ndarray):
            units, columns = np.nonzero(weights)
            return cls(units, columns, weights[units, columns])
        units = np.repeat(np.arange(weights.shape[0]), np.diff(weights.indptr))
        return cls(units, weights.indices.astype(np.int64), weights.data)

    def matrix(self, shape: tuple[int, int], dense: bool) -> Matrix:
        return matrix_of(self.units, self.columns, self.values, shape, dense)


def product(signals: Numbers, weights: Matrix) -> Numbers:
    """For each row of signals, each unit's weighted sum."""
    return np.asarray((weights @ signals.T).T)

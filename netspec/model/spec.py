"""What a network must do: the value that every reader makes and every method takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from netspec.base.errors import Place
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.model.conditions import Claim, Condition
from netspec.model.domain import Domain, Input
from netspec.model.frozen import Frozen, freeze
from netspec.model.readout import Label, Output, Readout, Rule, bitwise_outputs
from netspec.numeric.exact import Floats, Ints

Setting = Decimal | bool | str | tuple["Setting", ...]
Task = Literal["points", "data", "rules", "bits", "reals"]


@dataclass(frozen=True)
class Method:
    """A method and its options, as they were given. `places` has the position of each option."""

    name: str
    options: Mapping[str, Setting] = field(default_factory=dict)
    place: Place | None = field(default=None, compare=False)
    places: Mapping[str, Place] = field(default_factory=dict, compare=False)


@dataclass(frozen=True, eq=False)
class Rows(Frozen):
    """Examples, in the order given.

    `x` has a float for each column of the spec's domain.
    With classes, `y` has a class position for each row (an `expect` may have NO_CLASS).
    With outputs, `y` has a column of floats for each, where NaN is "don't care".
    `lines` has each row's line in `file`; with no file, it is the row's position in the caller's array.
    """

    x: Floats
    y: NDArray[Any]
    lines: Ints
    file: str = ""
    weights: Floats | None = None  # how much each row counts, from 0 up; None where all count the same
    groups: Ints | None = None  # rows with one number stay together when rows are divided into folds

    def __post_init__(self) -> None:
        freeze(self.x, self.y, self.lines, *(part for part in (self.weights, self.groups) if part is not None))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: NDArray[Any] | slice) -> Rows:
        weights = None if self.weights is None else self.weights[which]
        groups = None if self.groups is None else self.groups[which]
        return Rows(self.x[which], self.y[which], self.lines[which], self.file, weights, groups)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Rows)
            and np.array_equal(self.x, other.x, equal_nan=True)
            and np.array_equal(self.y, other.y, equal_nan=True)
        )


@dataclass(frozen=True)
class Spec:
    """Either `classes` or `outputs` is filled, and at least one of `rows`, `rules` and `network`.

    Rules for classes stand in front of the rows of a data table, or of the network. Rules and claims count the
    columns and outputs of `bitwise`, in which a word is its bits.
    """

    domain: Domain
    classes: tuple[Label, ...] = ()
    outputs: tuple[Output, ...] = ()
    rows: Rows | None = None
    # (position of a class or an output, its condition). Of the classes, the first that holds wins.
    rules: tuple[tuple[int, Condition], ...] = ()
    rule_places: tuple[Place, ...] = field(default=(), compare=False)  # of each rule, if it comes from text
    network: Circuit | None = None  # read from a file, or written by hand
    claims: tuple[Claim, ...] = ()
    expects: Rows | None = None
    method: Method | None = None
    picture: tuple[int, int] | None = None  # rows and columns, when the inputs are one bitmap
    from_data: bool = False  # the rows are a data table, where one point may carry two labels
    label: str | None = None  # the column that the classes came from
    many_valued: tuple[str, ...] = ()  # text columns with too many categories to give each an input of its own
    declared: tuple[str, ...] = ()  # text columns whose categories the spec lists, so that no other is allowed
    label_dtype: str = "object"  # numpy's name for the type in which labels are handed back
    notices: tuple[str, ...] = field(default=(), compare=False)
    files: tuple[str, ...] = field(default=(), compare=False)  # all that were read; the spec's own is first
    digest: str = field(default="", compare=False)  # the SHA-256 of the spec's own text, in hex
    kind: str = field(default="", compare=False)  # "BLIF", "PLA" or "GeoJSON", if it was read from such a file
    weight: str | None = field(default=None, compare=False)  # the column of a file that the rows' weights came from

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.domain.inputs

    @property
    def has_rules_in_front(self) -> bool:
        return bool(self.rules) and (self.network is not None or (self.rows is not None and not self.outputs))

    @property
    def requires(self) -> tuple[Claim, ...]:
        return tuple(claim for claim in self.claims if claim.required)

    @property
    def guarded(self) -> bool:
        """Whether anything overrules the network that is learned or given, or the spec's own rules."""
        return self.has_rules_in_front or bool(self.requires)

    @property
    def task(self) -> Task:
        """What the method has to do. Where rules stand in front of rows or a network, that is the task of those."""
        only_bits = all(column.type == "bit" and not column.gaps for column in self.domain.bitwise.columns)
        if self.rules and not self.has_rules_in_front and (self.classes or not only_bits):
            return "rules"
        if self.outputs:
            return "bits" if all(output.type != "real" for output in self.outputs) else "reals"
        return "data" if self.from_data else "points"

    @property
    def has_words(self) -> bool:
        return any(self.domain.widths) or any(output.width for output in self.outputs)

    @property
    def bitwise(self) -> Spec:
        """The same spec with a column or an output for each bit of a word."""
        if not self.has_words:
            return self

        def in_bits(rows: Rows | None) -> Rows | None:
            if rows is None:
                return None
            y = words.unpacked(rows.y, [output.width for output in self.outputs]) if self.outputs else rows.y
            return replace(rows, x=words.unpacked(rows.x, self.domain.widths), y=y)

        spec = replace(self, domain=self.domain.bitwise, outputs=bitwise_outputs(self.outputs))
        network = self.network and self.network.bitwise
        return replace(spec, rows=in_bits(self.rows), expects=in_bits(self.expects), network=network)

    def rows_in_words(self, rows: Rows) -> Rows:
        """Rows of `bitwise`, as this spec has them."""
        y = words.packed(rows.y, [output.width for output in self.outputs]) if self.outputs else rows.y
        return replace(rows, x=words.packed(rows.x, self.domain.widths), y=y)

    def option_place(self, name: str) -> Place | None:
        return self.method.places.get(name, self.method.place) if self.method else None

    def encoded(self, domain: Domain | None = None) -> Spec:
        """The same spec with a column for each input: those of its own domain, or of a network's."""
        domain = domain or self.domain
        if domain.plain:
            return self
        rows, expects = (part and replace(part, x=domain.encode(part.x)) for part in (self.rows, self.expects))
        return replace(self, domain=domain.flat, rows=rows, expects=expects)

    def readout(self, rule: Rule, **rest: Any) -> Readout:
        """For a circuit that answers with this spec's classes or outputs."""
        return Readout(rule, self.classes, self.outputs, label=self.label, label_dtype=self.label_dtype, **rest)

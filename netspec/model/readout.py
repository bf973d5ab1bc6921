"""How the signals of a circuit's output units become an answer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from netspec.base.lazy import cached_property
from netspec.model import words
from netspec.model.columns import Column
from netspec.model.frozen import Frozen, freeze
from netspec.numeric.exact import Bools, Floats, Ints

NO_CLASS = -1

Label = str | int | float | bool
Rule = Literal["largest", "first", "only", "binary", "values"]
RULES: dict[Rule, str] = {
    "largest": "the output unit with the largest value gives the class; in a tie, the first of them wins",
    "first": "the first output unit that fires gives the class; if none does, there is no class",
    "only": "the one output unit that fires gives the class; if none or several do, there is no class",
    "binary": "the answer is the second class if the output unit fires, and otherwise the first class",
    "values": "each output is read from its own unit",
}


@dataclass(frozen=True)
class Output:
    name: str
    type: Literal["real", "bit", "uint"] = "real"
    width: int = 0  # of a uint, which has a tap for each bit, from the lowest

    @property
    def column(self) -> Column:
        """The values that it may have."""
        return Column.word(self.name, self.width) if self.type == "uint" else Column(self.name, self.type)

    @property
    def declaration(self) -> str:
        return self.column.declaration


def bitwise_outputs(outputs: Iterable[Output]) -> tuple[Output, ...]:
    """With an output for each bit of a word, in the word's place."""
    found: list[Output] = []
    for output in outputs:
        found += [Output(name, "bit") for name in words.bit_names(output.name, output.width)] or [output]
    return tuple(found)


def with_words(outputs: Iterable[Output], widths: Mapping[str, int]) -> tuple[Output, ...]:
    """The reverse of `bitwise_outputs`, for words of these names and widths. Bits that are out of order stay bits."""
    outputs = tuple(outputs)
    firsts = {output.name: position for position, output in enumerate(outputs)}
    owners: dict[str, Output] = {}
    for name, width in widths.items():
        word = Output(name, "uint", width)
        bits = bitwise_outputs([word])
        first = firsts.get(bits[0].name, 0)
        if outputs[first : first + width] == bits:
            owners |= {bit.name: word for bit in bits}
    return tuple(dict.fromkeys(owners.get(output.name, output) for output in outputs))


@dataclass(frozen=True, eq=False)
class Readout(Frozen):
    """`taps` has the signal numbers of the output units, and `votes` the class position that each stands for.

    Left out, the taps are the last layer, and each votes for its own position. With the rule "values", the taps
    are the `targets` in order, and a word has one for each bit. The rules "first", "only" and "binary" read threshold
    units. Under "largest", a unit may vote for NO_CLASS, which is how a network refuses rows that are far from its
    data.
    """

    rule: Rule
    classes: tuple[Label, ...] = ()
    targets: tuple[Output, ...] = ()
    taps: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    votes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    label: str | None = None  # the column that the classes came from
    label_dtype: str = "object"  # numpy's name for the type in which labels are handed back
    temperature: float = 1.0  # scores are divided by this before they become probabilities

    def __post_init__(self) -> None:
        if not len(self.votes):
            object.__setattr__(self, "votes", np.arange(len(self.taps)))
        freeze(self.taps, self.votes)

    def __eq__(self, other: object) -> bool:
        plain = ("rule", "classes", "targets", "label", "label_dtype", "temperature")
        return (
            isinstance(other, Readout)
            and all(getattr(self, name) == getattr(other, name) for name in plain)
            and np.array_equal(self.taps, other.taps)
            and np.array_equal(self.votes, other.votes)
        )

    @cached_property
    def bits(self) -> Bools:
        """Which of the taps are bits. Without words, there is a tap for each target."""
        return np.array([target.type == "bit" for target in self.bitwise.targets], bool)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """For each target, its number of bits if it is a word, and else 0."""
        return tuple(target.width for target in self.targets)

    @cached_property
    def bitwise(self) -> Readout:
        """With a target for each tap."""
        return replace(self, targets=bitwise_outputs(self.targets)) if any(self.widths) else self

    def answers(self, signals: Floats) -> NDArray[Any]:
        """Class positions or outputs, from a column of signals for each tap. The signals are taken as exact."""
        if self.rule == "values":
            values = np.maximum(signals, np.where(self.bits, 0, -np.inf).astype(signals.dtype))
            return words.packed(values, self.widths) if any(self.widths) else values
        if self.rule == "largest":
            return np.asarray(self.votes[signals.argmax(axis=1)])
        fired = signals > 0
        if self.rule == "binary":
            return fired[:, 0].astype(np.int64)
        answered = fired.any(axis=1) if self.rule == "first" else fired.sum(axis=1) == 1
        return np.where(answered, self.votes[fired.argmax(axis=1)], NO_CLASS)

    def class_scores(self, scores: Floats) -> Floats:
        """A row for each class, with its best score on each example; given a column of scores for each tap."""
        if self.rule == "binary":
            return np.array([np.zeros(len(scores)), scores[:, 0]])
        if np.array_equal(self.votes, np.arange(len(self.classes))):
            return np.array(scores.T, order="C")
        own = (scores.T[self.votes == position] for position in range(len(self.classes)))
        return np.array([rows.max(axis=0, initial=-np.inf) for rows in own])

    def probabilities(self, scores: Floats) -> Floats:
        """The softmax of the class scores, with a column for each class. NaN for no class, or on overflow."""
        best = self.class_scores(scores)  # numpy reduces a few long rows faster than many short ones
        with np.errstate(all="ignore"):
            odds = np.exp((best - best.max(axis=0)) / self.temperature)
            shares: Floats = (odds / odds.sum(axis=0)).T
        if not np.isfinite(scores).all():
            shares[~np.isfinite(scores).all(axis=1)] = np.nan
        if self.votes.min() == NO_CLASS:
            shares[self.answers(scores) == NO_CLASS] = np.nan
        return shares

    def certainties(self, answers: Ints) -> Floats:
        """Probabilities of 1 for each row's answer and 0 for the other classes; NaN where there is no class."""
        count = len(self.classes)
        if len(answers) > count:  # looking rows up is quicker, once the table is the smaller
            table = np.vstack([np.eye(count), np.full(count, np.nan)])  # NO_CLASS is the last row
            return table.take(answers, axis=0)
        return np.where(answers[:, None] == NO_CLASS, np.nan, answers[:, None] == np.arange(count))

    def meaning(self, tap: int) -> str:
        """The class or output of the tap at this place in the order."""
        if self.rule == "values":
            return self.bitwise.targets[tap].name
        return self.class_text(1 if self.rule == "binary" else self.votes[tap])

    def class_text(self, position: int) -> str:
        return "no class" if position == NO_CLASS else str(self.classes[position])

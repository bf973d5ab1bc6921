"""The names that an expression may use, and advice for one that it may not."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from netspec.base.errors import nearest
from netspec.base.lazy import cached_property
from netspec.model.arithmetic import Arithmetic
from netspec.model.conditions import ALWAYS, NEVER, Bit, Condition, HalfSpace, Signal
from netspec.model.domain import Domain
from netspec.model.readout import Label
from netspec.model.words import word_and_bit
from netspec.read.language import habits
from netspec.read.language.document import Document
from netspec.read.language.spelling import spelt
from netspec.read.language.sums import Linear, added, constant, of_bits
from netspec.read.language.syntax import Span, Word

LINEAR = "a rule may add inputs, and multiply or divide them by numbers"
_TRUTHS = {"true": ALWAYS, "false": NEVER}


@dataclass
class Scope:
    """An input hides any other name. The domain has a column for each bit of a word."""

    document: Document
    domain: Domain = field(default_factory=Domain)
    named: dict[str, Condition] = field(default_factory=dict)  # regions, and classes and outputs with conditions
    signals: Mapping[str, bool] = field(default_factory=dict)  # outputs and units, and whether each is a condition too
    classes: Sequence[Label] = ()  # that `answer` may be; with none, it may not be used
    in_claim: bool = False
    # Names that exist but cannot be used here, each with its message and its advice.
    barred: dict[str, tuple[str, str]] = field(default_factory=dict)
    untyped: set[str] = field(default_factory=set)  # inputs with no type of their own, which may take a later one's
    bit_signals: set[str] = field(default_factory=set)  # those of the signals that are 0 or 1
    has_words: bool = False  # so that bits may be multiplied, and are compared and added as a circuit does

    def __post_init__(self) -> None:
        self.constants = self.document.constants
        self.bits = {n: Bit(n) for n, column in enumerate(self.domain.columns) if column.type == "bit"}
        self._signals: dict[str, Signal] = {}
        self._firing: dict[str, Condition] = {}

    @cached_property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(for_proof=self.in_claim)

    def __contains__(self, name: str) -> bool:
        return any(name in names for names in (self.domain.positions, self.constants, self.named, self.signals))

    def signal(self, name: str) -> Signal:
        """One node for each name, so that its terms in a sum add up."""
        return self._signals.setdefault(name, Signal(name))

    def fires(self, name: str) -> Condition:
        return self._firing.setdefault(name, HalfSpace({self.signal(name): Fraction(1)}, Fraction(0), strict=True))

    def word_bits(self, name: str) -> list[str]:
        """The names a[0], a[1]... of a word's bits. Bits that a BLIF file or a truth table names so make a word too."""
        names: list[str] = []
        while self._is_bit(bit := f"{name}[{len(names)}]"):
            names.append(bit)
        return [] if name in self else names

    def _is_bit(self, name: str) -> bool:
        if name in self.domain.positions:
            return self.domain.positions[name] in self.bits
        return name in self.named or name in self.bit_signals

    def _word(self, bits: list[str]) -> Linear:
        self.has_words = True
        parts: list[tuple[int, Linear]] = []
        for place, bit in enumerate(bits):
            position = self.domain.positions.get(bit)
            condition = self.bits[position] if position is not None else self.named.get(bit) or self.fires(bit)
            parts.append((1 << place, {} if condition is NEVER else of_bits({condition: 1})))
        return added(parts)

    def is_answer(self, word: Word) -> bool:
        """Where an input is named so too, a claim reaches that input through quotes."""
        return bool(self.classes) and word.text == "answer" and (word.kind == "name" or word.text not in self)

    def value(self, word: Word) -> Linear | Condition | None:
        """What a name stands for. None has been reported."""
        name = word.text
        if self.is_answer(word):
            example = spelt(str(self.classes[0]))
            message = "answer is a class, and not a number or a condition"
            advice = f"compare it with one class by == or !=, or with several by in: answer == {example}"
        elif name in self.domain.positions:
            position = self.domain.positions[name]
            if not (categories := self.domain.columns[position].categories):
                return {position: Fraction(1)}
            message = f"{name} is a category, and not a number or a condition"
            advice = f"compare it with one category by == or !=: {spelt(name)} == {spelt(categories[0])}"
            if name in self.untyped:
                advice += f"; or, since a type covers the names before it too, write {spelt(name)}: real"
        elif name in self.constants:
            number = self.constants[name]
            return None if number is None else constant(number)
        elif name in self.named:
            return self.named[name]
        elif name in self.signals:
            return {self.signal(name): Fraction(1)}
        elif (bits := self.word_bits(name)) and f"{name}[{len(bits)}]" not in self.barred:
            return self._word(bits)
        elif name in _TRUTHS:
            return _TRUTHS[name]
        else:
            message, advice = self.unknown(name)
        self.document.report(message, word.span, advice)
        return None

    def unknown(self, name: str) -> tuple[str, str]:
        """The message and the advice for a name that stands for nothing."""
        if name in self.barred:
            return self.barred[name]
        if later := self.barred.get(f"{name}[{len(self.word_bits(name))}]"):
            return later
        if name == "otherwise":
            return "otherwise must be the whole condition of a class", "write class c = otherwise"
        if name == "answer":
            return "only assert and require can speak of the answer", "write a condition on the inputs here"
        kinds = "input, output or unit" if self.signals else "input, region, class or output"
        return f"there is no {kinds} named {name}", self._advice_for(name)

    def _advice_for(self, unknown: str) -> str:
        columns = self.domain.columns
        names = [*self.domain.positions, *self.constants, *self.named, *self.signals]
        names = list(dict.fromkeys((word_and_bit(name) or (name, 0))[0] for name in names))
        if unknown in names:
            return f"its bits make a word only if they start at {unknown}[0]; name each bit instead"
        if unknown.lower() in _TRUTHS:
            return f"write {unknown.lower()}"
        if unknown.endswith(("²", "³")) and unknown[:-1] in self.domain.positions:
            return f"a power is not linear: {LINEAR}"
        if owner := next((column.name for column in columns if unknown in column.categories), None):
            return f"it is a category, so write {spelt(owner)} == {spelt(unknown)}"
        if whole := next((name for name in names if unknown in habits.pieces(name)), None):
            return f"a name with spaces or punctuation needs quotes: {spelt(whole)}"
        if self.in_claim:
            return nearest(unknown, [*names, "answer"] if self.classes else names)
        if unknown.lower() not in map(str.lower, names) and (advice := habits.last_class(unknown)):
            return advice
        return nearest(unknown, [*names, "otherwise"])

    def report_accidental_bit(self, positions: Iterable[int], consequence: str, span: Span) -> None:
        names = (self.domain.columns[position].name for position in positions if position in self.bits)
        if name := next((name for name in names if name in self.untyped), None):
            advice = f"a type covers the names before it too, so give {name} its own, as in {name}: real"
            self.document.report(f"{name} is a bit, so {consequence}", span, advice)

"""The network as plain arrays: what every method makes, and the runtime and the exporters take.

Signals are numbered in one sequence: the inputs, then each layer's units in turn.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from netspec.base.lazy import cached_property
from netspec.model.domain import Domain, Input
from netspec.model.frozen import Frozen
from netspec.model.layer import Layer
from netspec.model.readout import Label, Output, Readout, Rule
from netspec.model.validation import check_layers, check_readout
from netspec.numeric.exact import Bools, Ints

PREFIXES = {"hyperplane": "H", "and": "A", "or": "O", "perceptron": "P", "linear": "L"}


@dataclass(frozen=True)
class Circuit(Frozen):
    """A row of the domain is encoded, passes through the layers, and is read out. Every circuit is validated."""

    domain: Domain
    layers: tuple[Layer, ...]
    readout: Readout
    picture: tuple[int, int] | None = None  # rows and columns, when the inputs are one bitmap

    def __post_init__(self) -> None:
        check_layers(self.domain, self.layers, self.picture)
        if not len(self.taps):
            object.__setattr__(self, "readout", replace(self.readout, taps=np.arange(*self.starts[-2:])))
        check_readout(self.readout, self.layers, self.starts, lambda signal: self.signal_names[signal])

    @property
    def inputs(self) -> tuple[Input, ...]:
        return self.domain.inputs

    @property
    def rule(self) -> Rule:
        return self.readout.rule

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.readout.classes

    @property
    def targets(self) -> tuple[Output, ...]:
        return self.readout.targets

    @property
    def taps(self) -> Ints:
        return self.readout.taps

    @property
    def votes(self) -> Ints:
        return self.readout.votes

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """The number of each layer's first signal, and last the number of signals."""
        return tuple(accumulate(map(len, self.layers), initial=len(self.inputs)))

    def first_source(self, layer: int) -> int:
        """The signal that a layer's first column reads."""
        return int(self.starts[layer] - self.layers[layer].weights.shape[1])

    def feeding(self, signals: Ints) -> Bools:
        """Which signals are among these, or lead to one of them by a chain of weights."""
        needed = np.zeros(self.starts[-1], bool)
        needed[signals] = True
        for position in reversed(range(len(self.layers))):
            units, columns, _ = self.layers[position].entries()
            used = needed[self.starts[position] + units]
            needed[self.first_source(position) + columns[used]] = True
        return needed

    @property
    def units(self) -> int:
        return self.starts[-1] - self.starts[0]

    @property
    def connections(self) -> int:
        return sum(layer.connections for layer in self.layers)

    @property
    def taps_last_layer(self) -> bool:
        """Whether the output units are just the last layer, in order."""
        return np.array_equal(self.taps, np.arange(*self.starts[-2:]))

    @property
    def lone_winner_layer(self) -> bool:
        """Whether this is one dense layer of linear units, of which the largest wins."""
        layer = self.layers[0]
        linear = layer.activation == "identity" and layer.dense
        return self.rule == "largest" and len(self.layers) == 1 and linear and self.taps_last_layer

    @property
    def has_scores(self) -> bool:
        """Whether its probabilities can be other than 0 and 1."""
        return self.rule == "largest" or (self.rule == "binary" and len(self.layers) == 1)

    @property
    def flat(self) -> Circuit:
        """The same circuit, for rows that are encoded already."""
        return self if self.domain.plain else replace(self, domain=self.domain.flat)

    @property
    def has_words(self) -> bool:
        return any(self.domain.widths) or any(self.readout.widths)

    @property
    def bitwise(self) -> Circuit:
        """The same circuit, with a column or an output for each bit of a word."""
        return self._in_bits if self.has_words else self

    @cached_property
    def _in_bits(self) -> Circuit:
        return replace(self, domain=self.domain.bitwise, readout=self.readout.bitwise)

    def with_words(self, domain: Domain, outputs: tuple[Output, ...]) -> Circuit:
        """The reverse of `bitwise`, with the words of this domain and these outputs."""
        readout = replace(self.readout, targets=outputs) if any(output.width for output in outputs) else self.readout
        return replace(self, domain=self.domain.with_words(domain), readout=readout)

    @cached_property
    def signal_names(self) -> tuple[str, ...]:
        """A distinct name for each signal: x1, x2, H1, H2, A1, ..."""
        names = dict.fromkeys(item.name for item in self.inputs)
        chosen = {name for layer in self.layers for name in layer.names or ()}
        counts: dict[str, int] = {}
        for layer in self.layers:
            prefix = PREFIXES.get(layer.kind, layer.kind[:1].upper())
            for unit in range(len(layer)):
                counts[prefix] = counts.get(prefix, 0) + 1
                name = layer.names[unit] if layer.names else f"{prefix}{counts[prefix]}"
                while name in chosen and not layer.names:  # H1' would look like a copy of the user's own H1
                    counts[prefix] += 1
                    name = f"{prefix}{counts[prefix]}"
                while name in names:
                    name += "'"
                names[name] = None
        return tuple(names)

    def meaning(self, signal: int) -> str | None:
        """The class or the outputs that a unit stands for, if it is an output unit."""
        places = np.flatnonzero(self.taps == signal).tolist()
        return ", ".join(map(self.readout.meaning, places)) if places else None

    @cached_property
    def meanings(self) -> dict[int, str]:
        """The same for every output unit, by signal number."""
        found: dict[int, list[str]] = {}
        for place, tap in enumerate(self.taps.tolist()):
            found.setdefault(tap, []).append(self.readout.meaning(place))
        return {tap: ", ".join(texts) for tap, texts in found.items()}

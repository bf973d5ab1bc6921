"""A picture of a network with words has the words along its axes, or else some of their bits."""

from __future__ import annotations

from collections.abc import Mapping

from netspec.base.errors import NetspecError
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.model.domain import Domain
from netspec.model.spec import Spec
from netspec.model.word_units import without_words

Held = Mapping[str, float | str]


def as_numbers(circuit: Circuit, spec: Spec | None) -> tuple[Circuit, Spec | None]:
    circuit = without_words(circuit)
    if spec is None or spec.rules or spec.rows is None:  # the rows of a formula would cover the picture
        return circuit, None
    return circuit, Spec(circuit.domain, spec.classes, circuit.targets, spec.rows)


def held_bits(domain: Domain, at: Held) -> Held:
    """The values at which columns are held, with each word as its bits."""
    found: dict[str, float | str] = {}
    for name, value in at.items():
        width = domain.widths[domain.positions[name]] if name in domain.positions else 0
        if not width:
            found[name] = value
            continue
        number = float(value) if str(value).replace(".", "", 1).isdecimal() else -1
        if not 0 <= number < 2**width or number % 1:
            raise NetspecError(f"{name} must be held at a whole number in 0..{2**width - 1}")
        found |= {bit: int(number) >> place & 1 for place, bit in enumerate(words.bit_names(name, width))}
    return found

"""Networks with words. The plan is made for their bits, and each language splits and joins the words around it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from netspec.base.errors import NetspecError
from netspec.export.writing import Options
from netspec.model import words
from netspec.model.circuit import Circuit
from netspec.model.domain import Column
from netspec.model.readout import Output

# For each precision: the type that holds a word, and its most bits.
_HOLDERS = {"float64": ("float64", 53), "float32": ("float32", 24), "int": ("int32_t", 31), "int8": ("float", 24)}
_RANDOM_ROWS = 256


def check_widths(circuit: Circuit, precision: str) -> None:
    holder, most = _HOLDERS[precision]
    parts: list[Column | Output] = [*circuit.domain.columns, *circuit.targets]
    widest = max(parts, key=lambda part: part.width)
    if widest.width > most:
        suitable = " or ".join(name for name, (_, bits) in _HOLDERS.items() if bits >= widest.width)
        message = f"{widest.name} has {widest.width} bits, and the precision {precision} passes a word as {holder}"
        raise NetspecError(f"{message}, which holds only {most} exactly", help=f"use the precision {suitable}")


def in_bits(circuit: Circuit, options: Options, any_width: bool = False) -> tuple[Circuit, Options]:
    """With no rows to check, a network that reads only bits is checked on random ones."""
    if not circuit.has_words:
        return circuit, options
    if not any_width:
        check_widths(circuit, options.precision)
    domain = circuit.domain.bitwise
    rows = None if options.check is None else words.unpacked(options.check, circuit.domain.widths)
    if rows is None and all(column.type == "bit" for column in domain.columns):
        rows = np.random.default_rng(0).integers(0, 2, (_RANDOM_ROWS, len(domain.columns))).astype(np.float64)
    return circuit.bitwise, replace(options, check=rows)

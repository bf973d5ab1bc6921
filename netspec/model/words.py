"""Words: whole numbers from 0 to 2^n - 1 that a network reads and gives bit by bit, the lowest bit first."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from netspec.numeric.exact import Bools, Floats, Ints

WIDEST = 53  # a row holds floats, so a wider word has a column or an output for each bit

_BIT_NAME = re.compile(r"(?s)(.+)\[(0|[1-9][0-9]{0,8})\]")


def bit_names(word: str, width: int) -> list[str]:
    return [f"{word}[{n}]" for n in range(width)]


def word_and_bit(name: str) -> tuple[str, int] | None:
    """("a", 3) for the name a[3]."""
    match = _BIT_NAME.fullmatch(name)
    return (match[1], int(match[2])) if match else None


def buses(names: Iterable[str]) -> dict[str, list[int]]:
    """For each complete run of names a[0], a[1]..., in any order: their positions, from the lowest bit."""
    found: dict[str, dict[int, int]] = {}
    for position, name in enumerate(names):
        if parts := word_and_bit(name):
            found.setdefault(parts[0], {})[parts[1]] = position
    complete = {word: bits for word, bits in found.items() if max(bits) == len(bits) - 1}
    return {word: [bits[n] for n in range(len(bits))] for word, bits in complete.items()}


def joined(values: Mapping[str, Any], is_word: Callable[[str, int], bool]) -> dict[str, Any]:
    """Values by name, with one whole number for each run of bits that is a word, given its name and width."""
    found = dict(values)
    names = list(values)
    owners: dict[str, str] = {}
    for word, positions in buses(names).items():
        bits = [values[names[position]] for position in positions]
        if word not in values and is_word(word, len(bits)) and all(bit in (0, 1) for bit in bits):
            found[word] = sum(int(bit) << place for place, bit in enumerate(bits))
            owners |= {names[position]: word for position in positions}
    return {name: found[name] for name in (owners.get(name, name) for name in names)}


def bits_of(values: NDArray[Any], places: NDArray[Any]) -> Floats:
    """The bit of each value at its place."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.floor(np.ldexp(values, -places, dtype=np.float64)) % 2)


def unpacked(rows: NDArray[Any], widths: Sequence[int]) -> Floats:
    """With a column for each bit of a word. A width of 0 marks a column that is no word, and stays as it is.

    The bits of a value that its word cannot hold are -1, which no domain allows. Those of NaN are NaN.
    """
    counts = np.maximum(widths, 1)
    firsts = np.cumsum(counts) - counts
    result = np.empty((len(rows), counts.sum()))
    result[:, firsts] = rows
    for position in np.flatnonzero(widths).tolist():
        width = widths[position]
        values = np.asarray(rows[:, position], np.float64)
        fits = (values >= 0) & (values < 2.0**width) & (values == np.rint(values))
        octets = np.where(fits, values, 0).astype("<u8").view(np.uint8).reshape(-1, 8)
        bits = result[:, firsts[position] : firsts[position] + width]
        bits[:] = np.unpackbits(octets, axis=1, count=width, bitorder="little")
        bits[~fits] = np.where(np.isnan(values[~fits, None]), np.nan, -1)
    return result


def packed(bits: NDArray[Any], widths: Sequence[int]) -> Floats:
    """The reverse of `unpacked`."""
    counts = np.maximum(widths, 1)
    worth = np.concatenate([2.0 ** np.arange(count) for count in counts])
    return np.asarray(np.add.reduceat(bits * worth, np.cumsum(counts) - counts, axis=1))


class Splitting(NamedTuple):
    """`unpacked` for a graph of tensors. With v = x[source] * scale, a bit is floor(v) - 2 * floor(v / 2).

    The lowest bit takes v for floor(v), and the highest subtracts nothing. So a value that its word cannot hold
    gives a bit that is neither 0 nor 1, and no answer. Any other column is both, and passes unchanged.
    """

    sources: Ints
    scales: Floats
    lowest: Bools
    highest: Bools

    @classmethod
    def of(cls, widths: Sequence[int]) -> Splitting:
        counts = np.maximum(widths, 1)
        sources = np.repeat(np.arange(len(counts)), counts)
        places = np.concatenate([np.arange(count) for count in counts])
        return cls(sources, 0.5**places, places == 0, places == counts[sources] - 1)


def joining(widths: Sequence[int]) -> Floats:
    """The matrix that turns a row of output bits into a row of outputs."""
    return packed(np.eye(int(np.maximum(widths, 1).sum())), widths)

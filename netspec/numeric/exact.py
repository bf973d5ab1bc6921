"""Exact decimals. A float always means its shortest decimal: 0.1 is one tenth."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Wholes = NDArray[Any]  # Python integers, of any size

SHORT = 1e15  # a float tells all whole numbers below this apart, wherever the decimal point is put
LONG = 99  # in place of a count of decimal places: too many to be of use
_MOST_PLACES = 22  # the last power of ten that a float holds exactly


def fraction(value: float) -> Fraction:
    return Fraction(Decimal(repr(float(value))))


def error_rate(terms: int, dtype: type[np.floating] = np.float64) -> float:
    """A sum of products is off by at most this times the sum of their magnitudes.

    It holds in any order of summation, with or without fused multiply-add. The standard bound for a dot product
    of n terms is n u / (1 - n u), where u is half of eps. Here 0.55 in place of 0.5 covers the denominator while
    n u < 0.09, and 8 more terms cover each float's distance from its decimal and the rounding of the bound itself.
    """
    return 0.55 * (terms + 8) * float(np.finfo(dtype).eps)


def row_places(values: Floats) -> Ints:
    """For each row, the decimal places that make all of it short whole numbers, or LONG."""
    places = np.full(len(values), LONG)
    rows = np.arange(len(values))
    for count in range(_MOST_PLACES + 1):
        shifted = np.rint(values * 10.0**count)
        short = (np.abs(shifted) < SHORT).all(axis=1)
        done = short & (shifted / 10.0**count == values).all(axis=1)
        places[rows[done]] = count
        undecided = short & ~done
        rows = rows[undecided]
        values = values[undecided]
        if not len(rows):
            break
    return places


def short_wholes(values: Floats) -> tuple[Floats, int] | None:
    """The values times the least power of ten that makes them whole, if all of them then are short."""
    flat = values.reshape(1, -1)
    # A sample settles most long data at once.
    if row_places(flat[:, :64])[0] == LONG or (places := int(row_places(flat)[0])) == LONG:
        return None
    return np.rint(values * 10.0**places), places


def wholes(values: Floats) -> tuple[Wholes, int]:
    """Integers n and a count of places p with values = n / 10**p, exactly."""
    if short := short_wholes(values):
        return short[0].astype(np.int64).astype(object), short[1]
    digits = []
    places = []
    for text in map(repr, values.ravel().tolist()):
        mantissa, _, exponent = text.partition("e")
        head, _, tail = mantissa.partition(".")
        digits.append(int(head + tail))
        places.append(len(tail) - int(exponent or 0))
    most = max(0, *places)
    scaled = np.array(digits, dtype=object) * powers_of_ten(most - np.array(places))
    return scaled.reshape(values.shape), most


def powers_of_ten(exponents: Ints) -> Wholes:
    return np.array([10**n for n in range(int(exponents.max(initial=0)) + 1)], dtype=object)[exponents]


def decimal_wholes(values: Iterable[Fraction]) -> tuple[list[int], int]:
    """As `wholes`, for fractions whose decimals end."""
    every = list(values)
    common = lcm(*(value.denominator for value in every))
    places = next(count for count in range(common.bit_length()) if 10**count % common == 0)
    return [value.numerator * (10**places // value.denominator) for value in every], places


def written(value: float | Fraction) -> str:
    """Every digit of a decimal, with an exponent only in place of a long run of zeros."""
    if isinstance(value, Fraction):
        (digits,), places = decimal_wholes([value])
        return written_whole(digits, places)
    return repr(float(value) + 0.0).removesuffix(".0")


def written_whole(digits: int, places: int) -> str:
    """As `written`, for digits / 10**places."""
    text = str(abs(digits)).rjust(places + 1, "0")
    point = len(text) - places
    sign = "-" if digits < 0 else ""
    plain = sign + f"{text[:point]}.{text[point:]}".rstrip("0").rstrip(".")
    return f"{Decimal(plain):e}" if plain.lstrip("-").startswith("0.000000") else plain


def negated(digits: str) -> str:
    """The negative of a number that `written` gave."""
    if digits == "0":
        return digits
    return digits[1:] if digits.startswith("-") else f"-{digits}"


def point_text(point: Iterable[float | Fraction]) -> str:
    return f"({', '.join(map(written, point))})"


def linear_text(numbers: Sequence[float | Fraction], names: Sequence[str], shown: Callable[[str], str] = str) -> str:
    """`2 x - y + 1`, from coefficients and then a constant."""
    text = ""
    for value, name in zip(numbers, [*names, ""], strict=True):
        if not value:
            continue
        term = name if name and abs(value) == 1 else f"{shown(written(value).lstrip('-'))} {name}".rstrip()
        if text:
            text += f" - {term}" if value < 0 else f" + {term}"
        else:
            text = f"-{term}" if value < 0 else term
    return text or "0"


def rounded(values: Floats, digits: int) -> Floats:
    """Each value to so many significant digits."""
    return np.array([float(f"{v:.{digits - 1}e}") for v in values.ravel().tolist()]).reshape(values.shape)

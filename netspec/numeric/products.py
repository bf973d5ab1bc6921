"""Exact products of matrices of long whole numbers, at the speed of floats."""

from __future__ import annotations

import numpy as np

from netspec.numeric.exact import Floats, Wholes


def whole_product(left: Wholes, right: Wholes) -> Wholes:
    """`left @ right`. Each number is cut into pieces so short that floats multiply and add them without rounding."""
    # A sum of n products of two pieces is at most n * 2**(2 * bits), which must not pass 2**53.
    bits = (53 - len(right).bit_length()) // 2
    lefts = _pieces(left, bits)
    rights = _pieces(right, bits)
    if min(len(lefts), len(rights)) >= 1024:  # the sum for one power could overflow 64 bits
        return np.asarray(left @ right)
    product = np.zeros((len(left), right.shape[1]), object)
    for power in reversed(range(len(lefts) + len(rights) - 1)):
        total = np.zeros(product.shape, np.int64)
        for place, piece in enumerate(lefts):
            if 0 <= power - place < len(rights):
                total += (piece @ rights[power - place]).astype(np.int64)
        product = (product << bits) + total.astype(object)
    return product


def _pieces(numbers: Wholes, bits: int) -> list[Floats]:
    """The digits in base 2**bits, lowest first. The last one carries the sign."""
    longest = max(int(numbers.max(initial=0)), -int(numbers.min(initial=0))).bit_length()
    pieces = []
    for _ in range((longest - 1) // bits):
        pieces.append((numbers & ((1 << bits) - 1)).astype(np.float64))
        numbers = numbers >> bits
    return [*pieces, numbers.astype(np.float64)]

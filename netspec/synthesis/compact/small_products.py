"""Matrix products for the inner loops of training, cut into pieces that BLAS computes on the calling thread.

Training makes thousands of products of well under a millisecond. Each one that BLAS shares among its threads waits
for them all, and on a busy machine that wait is many times longer than the product.
"""

from __future__ import annotations

import numpy as np

from netspec.synthesis.compact.points import Singles

_MOST_TERMS = (1 << 19) - 1  # multiplications, up to which OpenBLAS keeps to one thread
_LEAST_ROWS = 8  # thinner pieces waste more time than they save


def product(left: Singles, right: Singles, out: Singles | None = None) -> Singles:
    """`left @ right`."""
    piece = _MOST_TERMS // right.size // _LEAST_ROWS * _LEAST_ROWS
    if not 0 < piece < len(left):
        return np.matmul(left, right, out=out)
    if out is None:
        out = np.empty((len(left), right.shape[1]), np.float32)
    pieces = len(left) // piece
    cut = pieces * piece
    np.matmul(left[:cut].reshape(pieces, piece, -1), right, out=out[:cut].reshape(pieces, piece, -1))
    np.matmul(left[cut:], right, out=out[cut:])
    return out

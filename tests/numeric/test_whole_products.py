import random

import numpy as np
import pytest

from netspec.numeric.products import whole_product


@pytest.mark.parametrize("bits", [0, 1, 24, 25, 26, 48, 50, 64, 300])
@pytest.mark.parametrize("terms", [1, 7, 31])
def test_a_product_of_long_numbers_is_exact(bits, terms):
    rng = random.Random(bits)
    top = 2**bits - 1
    rows = [[rng.randint(-top, top) for _ in range(terms)] for _ in range(3)] + [[top] * terms, [-top] * terms]
    matrix = np.array(rows, dtype=object)
    expected = [[sum(a * b for a, b in zip(left, right, strict=True)) for right in rows] for left in rows]
    assert whole_product(matrix, matrix.T).tolist() == expected

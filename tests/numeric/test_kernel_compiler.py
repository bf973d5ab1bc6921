"""Compiled kernels against the same functions run as Python."""

import itertools

import numpy as np
import pytest

from netspec.numeric import jit
from netspec.numeric.jit import Kernel, helper, signed, unsigned

pytestmark = pytest.mark.skipif(not jit.enabled(), reason="numba does not compile here")


@Kernel
def _extremes(x, n, out):
    for row in range(len(x)):
        a, b, c = x[row, 0], x[row, 1], x[row, 2]
        out[row, 0] = min(a, b, c)
        out[row, 1] = max(a, b, c)
        out[row, 2] = max(n[row], a)
        out[row, 3] = min(n[row], -1) + max(unsigned(row), unsigned(7))
        out[row, 4] = int(n[row] / 4) + int(a > b) + signed(n[row]) * 2**33
        out[row, 5] = max((n[row], n[0]))


def test_min_max_and_casts_agree_with_python_on_nan_and_on_both_zeros():
    x = np.array(list(itertools.product([np.nan, -0.0, 0.0, -2.5, np.inf], repeat=3)))
    n = np.random.default_rng(0).integers(-9, 10, len(x), np.int32)
    compiled, plain = np.empty((2, len(x), 6))
    _extremes(x, n, compiled)
    _extremes.plain(x, n, plain)
    assert list(map(repr, compiled.ravel())) == list(map(repr, plain.ravel()))


@helper
def _scaled(value, factor=3, offset=0):
    return value * factor + offset


@Kernel
def _calls(whole, real):
    def twice(value):
        return value + value

    return _scaled(whole), _scaled(real, offset=1), _scaled(offset=whole, value=2, factor=5), twice(real)


def test_a_helper_takes_defaults_keywords_and_several_types():
    answers = _calls(2**60 + 1, 0.25)
    assert answers == (3 * 2**60 + 3, 1.75, 2**60 + 11, 0.5)


@jit.reordering_helper
def _loose(a, b):
    return (a + b) - a


@helper
def _strict(a, b):
    return (a + b) - a


@jit.reordering_kernel
def _both(a, b):
    return _loose(a, b), _strict(a, b)


def test_only_a_reordering_helper_is_reordered():
    assert _both(1e20, 1.0) == (1.0, 0.0)


@helper
def _refuse(value):
    if value < 0:
        raise ValueError("negative")
    return value


@Kernel
def _checked(value):
    return _refuse(value) + 1


def test_an_error_in_a_helper_reaches_the_caller():
    assert _checked(1) == 2
    with pytest.raises(ValueError, match="negative"):
        _checked(-1)

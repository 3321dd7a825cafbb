"""The vector functions against the scalar library's."""

import mpmath
import numba
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from forehear.core import simd
from forehear.core.simd import WIDTH, view

RNG = np.random.default_rng(0)


def on_lanes(function, values):
    @numba.njit
    def apply(array):
        for i in range(len(array) // WIDTH):
            view(array)[i] = function(view(array)[i])

    array = np.resize(np.asarray(values, dtype=float), simd.padded(len(values)))
    apply(array)
    return array[: len(values)]


def test_log2():
    x = np.r_[2 ** RNG.uniform(-1020, 1020, 5000), 1 + RNG.normal(0, 1e-9, 99), 2 / 3, 1, 1.5]
    assert_allclose(on_lanes(simd.log2, x), np.log2(x), rtol=1e-14)


def test_exp2():
    x = np.r_[RNG.uniform(-1000, 1000, 5000), -0.5, 0, 0.5]
    assert_allclose(on_lanes(simd.exp2, x), np.exp2(x), rtol=1e-14)
    assert_array_equal(on_lanes(simd.exp2, [-1001, -1e200]), 0)


def test_student_height():
    dofs = 10 ** RNG.uniform(-12, 14, 300)
    with mpmath.workdps(40):
        exact = [float(mpmath.beta(dof / 2, 0.5) ** -2) for dof in dofs]
    assert_allclose(on_lanes(simd.student_height, dofs), exact, rtol=1e-14)

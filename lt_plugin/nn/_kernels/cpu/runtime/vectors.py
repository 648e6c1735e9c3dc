"""Small operations on vectors in flat arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lt_plugin.nn._kernels.cpu.runtime.jit import helper
from lt_plugin.nn._kernels.cpu.runtime.simd import (
    LANES,
    at_least,
    at_most,
    element,
    load,
    low_bits_as_exponent,
    negated_where_negative,
    store,
    total,
    zeros,
)

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


# tanh x ≈ x·P(x²) / Q(x²): a minimax fit, within 3e-8 before rounding. tanh 9 is 1 in float32.
_P = (1.0, 1.338398033e-1, 3.498996153e-3, 2.066126400e-5, 1.341982424e-8)
_Q = (1.0, 4.671730181e-1, 2.589020665e-2, 3.291038505e-4, 7.804730253e-7)
# σ(x) = ½ + ½·tanh(x / 2), with the halves folded into the coefficients.
_HALVED_P = tuple(p / 4 ** (k + 1) for k, p in enumerate(_P))
_HALVED_Q = tuple(q / 4**k for k, q in enumerate(_Q))


@helper
def _odd_fraction(x: Any, p: tuple, q: tuple) -> tuple[Any, Any]:
    z = x * x
    numerator = (((p[4] * z + p[3]) * z + p[2]) * z + p[1]) * z + p[0]
    return numerator * x, (((q[4] * z + q[3]) * z + q[2]) * z + q[1]) * z + q[0]


@helper
def tanh_fraction(x: Any) -> tuple[Any, Any]:
    """A numerator and a denominator, for a caller that shares one division among several."""
    return _odd_fraction(at_most(at_least(x, -9.0), 9.0), _P, _Q)


@helper
def tanh(x: Any) -> Any:
    numerator, denominator = tanh_fraction(x)
    return numerator / denominator


@helper
def sigmoid(x: Any) -> Any:
    numerator, denominator = _odd_fraction(at_most(at_least(x, -18.0), 18.0), _HALVED_P, _HALVED_Q)
    return numerator / denominator + 0.5


@helper
def exp(x: Any) -> Any:
    """For |x| ≤ 87: 2ⁿ·eʳ, with a minimax polynomial for r = x − n·ln 2."""
    rounder = 1.5 * 2**23 + 127  # Adding it leaves n + 127, the exponent of 2ⁿ, in the low bits.
    rounded = x * 1.442695041 + rounder
    n = rounded - rounder
    r = x - n * 0.693359375 + n * 2.12194440e-4  # ln 2 in two parts, the first exact.
    tail = (((1.381446647e-3 * r + 8.368780820e-3) * r + 4.166839425e-2) * r + 1.666652010e-1) * r
    return (((tail + 4.999999341e-1) * r + 1.0) * r + 1.0) * low_bits_as_exponent(rounded)


@helper
def gelu(x: Any) -> tuple[Any, Any]:
    """x·Φ(x) and its slope. Φ is formula 26.2.17 of Abramowitz and Stegun, within 8e-8."""
    size = at_most(negated_where_negative(x, x), 13.0)
    density = 0.3989422804 * exp(-0.5 * size * size)
    t = 1.0 / (1.0 + 0.2316419 * size)
    series = (((1.330274429 * t - 1.821255978) * t + 1.781477937) * t - 0.356563782) * t
    phi = 0.5 + negated_where_negative(0.5 - density * t * (series + 0.319381530), x)
    return x * phi, phi + x * density


@helper
def add(array: Floats, at: int, value: Any) -> None:
    store(array, at, load(array, at) + value)


@helper
def copy(to: Floats, to_at: int, source: Floats, at: int, size: int) -> None:
    for j in range(0, size, LANES):
        store(to, to_at + j, load(source, at + j))


@helper
def add_scaled(to: Floats, to_at: int, scale: float, source: Floats, at: int, size: int) -> None:
    for j in range(0, size, LANES):
        add(to, to_at + j, scale * load(source, at + j))


@helper
def clear(array: Floats, at: int, size: int) -> None:
    for j in range(0, size, LANES):
        store(array, at + j, zeros())


@helper
def dot(a: Floats, a_at: int, b: Floats, b_at: int, size: int) -> float:
    sums = zeros()
    for j in range(0, size, LANES):
        sums += load(a, a_at + j) * load(b, b_at + j)
    return total(sums)


@helper
def is_zero(array: Floats, at: int, size: int) -> bool:
    for j in range(size):  # noqa: SIM110 (Numba has no generator expressions)
        if element(array, at + j) != 0:
            return False
    return True

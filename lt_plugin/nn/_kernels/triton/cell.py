# mypy: ignore-errors
"""The element-wise half of the Tree-LSTM cell, on blocks of any shape."""

import triton
import triton.language as tl


@triton.jit
def sigmoid(x):
    small = tl.exp(-tl.abs(x))
    return tl.where(x >= 0, 1.0, small) / (1.0 + small)


@triton.jit
def tanh(x):
    small = tl.exp(-2.0 * tl.abs(x))
    return tl.where(x >= 0, 1.0 - small, small - 1.0) / (1.0 + small)


@triton.jit
def read(pointers, mask):
    return tl.load(pointers, mask=mask, other=0.0)


@triton.jit
def add(pointers, values, mask):
    """Not atomic: no other program of the launch may touch these places."""
    tl.store(pointers, read(pointers, mask) + values, mask=mask)


@triton.jit
def _gate(left, right, bias, at, mask):
    return read(left + at, mask) + read(right + at, mask) + read(bias + at, mask)


@triton.jit
def compose(left, right, bias, c_left, c_right, mask, D: tl.constexpr):
    """h and c, then the gates. `left` and `right` point to the children's shares of gate i."""
    i = sigmoid(_gate(left, right, bias, 0, mask))
    f_left = sigmoid(_gate(left, right, bias, D, mask))
    f_right = sigmoid(_gate(left, right, bias, 2 * D, mask))
    u = tanh(_gate(left, right, bias, 3 * D, mask))
    o = sigmoid(_gate(left, right, bias, 4 * D, mask))
    c = c_left * f_left + c_right * f_right + u * i
    return o * tanh(c), c, i, f_left, f_right, u, o


@triton.jit
def compose_backward(dh, dc, c, i, f_left, f_right, u, o, c_left, c_right):
    """The gradients of the children's c, then those of the five gates before their activations."""
    tanh_c = tanh(c)
    dc += dh * o * (1.0 - tanh_c * tanh_c)
    return (
        dc * f_left,
        dc * f_right,
        dc * u * i * (1.0 - i),
        dc * c_left * f_left * (1.0 - f_left),
        dc * c_right * f_right * (1.0 - f_right),
        dc * i * (1.0 - u * u),
        dh * tanh_c * o * (1.0 - o),
    )


@triton.jit
def add_gates(pointers, i, f_left, f_right, u, o, mask, D: tl.constexpr):
    add(pointers, i, mask)
    add(pointers + D, f_left, mask)
    add(pointers + 2 * D, f_right, mask)
    add(pointers + 3 * D, u, mask)
    add(pointers + 4 * D, o, mask)

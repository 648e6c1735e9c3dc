"""The element-wise half of the Tree-LSTM cell. Here `d` is the padded size.

A child's share of the gates is interleaved: one SIMD vector of each of the five gates, then the
next of each. So a loop over the vectors reads memory in order, which the processor prefetches.
"""

from typing import Any, NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.runtime.jit import helper
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, at_most, load, store, total, zeros
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, add, exp, sigmoid, tanh, tanh_fraction

# `compose` writes these vectors: a state, then what its backward pass needs.
H, C, GATE_I, GATE_LEFT, GATE_RIGHT, GATE_U, GATE_O, TANH_C = range(8)
WORK = 8
# Where each gate lies in a run of five interleaved vectors.
IN, FORGET_LEFT, FORGET_RIGHT, UPDATE, OUT = range(0, 5 * LANES, LANES)
# The largest share of a gate whose exponentials neither overflow nor vanish in float32.
LARGEST_EXPONENT = 43


class Children(NamedTuple):
    """The offsets of two states, and of their shares U_L·hL + b and U_R·hR of the gates."""

    left: int
    right: int
    left_gates: int
    right_gates: int


@helper
def leaf(memory: Floats, gates: int, state: int, d: int) -> None:
    """Writes a word's state, and replaces its gates i, u and o by their activations."""
    for j in range(0, d, LANES):
        i = sigmoid(load(memory, gates + j))
        u = tanh(load(memory, gates + d + j))
        o = sigmoid(load(memory, gates + 2 * d + j))
        store(memory, gates + j, i)
        store(memory, gates + d + j, u)
        store(memory, gates + 2 * d + j, o)
        store(memory, state + j, o * tanh(u * i))
        store(memory, state + d + j, u * i)


@helper
def leaf_backward(memory: Floats, grad: Floats, gates: int, state: int, d: int) -> None:
    for j in range(0, d, LANES):
        i, u = load(memory, gates + j), load(memory, gates + d + j)
        o, tanh_c = load(memory, gates + 2 * d + j), tanh(u * i)
        dh = load(grad, state + j)
        dc = load(grad, state + d + j) + dh * o * (1.0 - tanh_c * tanh_c)
        store(grad, gates + j, dc * u * i * (1.0 - i))
        store(grad, gates + d + j, dc * i * (1.0 - u * u))
        store(grad, gates + 2 * d + j, dh * tanh_c * o * (1.0 - o))


@helper
def _gate(memory: Floats, children: Children, j: int, gate: int) -> Any:
    at = 5 * j + gate
    return load(memory, children.left_gates + at) + load(memory, children.right_gates + at)


@helper
def _store_gates(
    memory: Floats, children: Children, gates: tuple, j: int, work: Floats, at: int, d: int
) -> None:
    """Writes the activated `gates` i, fL, fR and u, and the c that they give."""
    i, f_left, f_right, u = gates
    c = u * i + load(memory, children.left + d + j) * f_left
    c += load(memory, children.right + d + j) * f_right
    for place, value in enumerate((c, i, f_left, f_right, u)):
        store(work, at + (C + place) * d + j, value)


@helper
def compose(memory: Floats, children: Children, work: Floats, at: int, d: int) -> None:
    """Writes the `WORK` vectors of the children's parent into `work`, from `at`."""
    # Short loops with independent iterations keep the pipelines fuller than one long loop.
    for j in range(0, d, LANES):
        gates = (
            sigmoid(_gate(memory, children, j, IN)),
            sigmoid(_gate(memory, children, j, FORGET_LEFT)),
            sigmoid(_gate(memory, children, j, FORGET_RIGHT)),
            tanh(_gate(memory, children, j, UPDATE)),
        )
        _store_gates(memory, children, gates, j, work, at, d)
    for j in range(0, d, LANES):
        o, tanh_c = sigmoid(_gate(memory, children, j, OUT)), tanh(load(work, at + C * d + j))
        store(work, at + H * d + j, o * tanh_c)
        store(work, at + GATE_O * d + j, o)
        store(work, at + TANH_C * d + j, tanh_c)


@helper
def exponentiate(memory: Floats, gates: int, d: int) -> None:
    """Prepares one child's share x of the gates for `compose_exponentials`: e⁻ˣ, or for u e⁻²ˣ."""
    for j in range(gates, gates + 5 * d, 5 * LANES):
        for gate in range(0, 5 * LANES, LANES):
            scale = np.float32(-2 if gate == UPDATE else -1)
            store(memory, j + gate, exp(scale * load(memory, j + gate)))


@helper
def _inverse_gate(memory: Floats, children: Children, j: int, gate: int) -> Any:
    """1 / σ(x + y) = 1 + e⁻ˣe⁻ʸ. The cap keeps a product of four within float32."""
    at = 5 * j + gate
    product = load(memory, children.left_gates + at) * load(memory, children.right_gates + at)
    return at_most(1.0 + product, 1e9)


@helper
def _inverse_gates(memory: Floats, children: Children, j: int) -> tuple[Any, Any, Any, Any]:
    return (
        _inverse_gate(memory, children, j, IN),
        _inverse_gate(memory, children, j, FORGET_LEFT),
        _inverse_gate(memory, children, j, FORGET_RIGHT),
        _inverse_gate(memory, children, j, UPDATE),
    )


@helper
def compose_exponentials(memory: Floats, children: Children, work: Floats, at: int, d: int) -> None:
    """A faster `compose`, for children that have many parents.

    Divisions are the slowest part, so the gates share them: 1 / a = b / ab. The gate u is
    tanh(x + y) = 2σ(2x + 2y) − 1.
    """
    for j in range(0, d, LANES):
        i, f_left, f_right, u = _inverse_gates(memory, children, j)
        shared = 1.0 / ((i * u) * (f_left * f_right))
        new, kept = shared * (f_left * f_right), shared * (i * u)
        gates = new * u, kept * f_right, kept * f_left, 2.0 * (new * i) - 1.0
        _store_gates(memory, children, gates, j, work, at, d)
    for j in range(0, d, LANES):
        numerator, denominator = tanh_fraction(load(work, at + C * d + j))
        o = _inverse_gate(memory, children, j, OUT)
        shared = 1.0 / (denominator * o)
        store(work, at + H * d + j, shared * numerator)
        store(work, at + GATE_O * d + j, shared * denominator)
        store(work, at + TANH_C * d + j, shared * numerator * o)


@helper
def measure_exponentials(
    memory: Floats, children: Children, query: Floats, work: Floats, d: int
) -> tuple[float, float]:
    """h·query and h·h for the h of `compose_exponentials`, in less time than writing it takes."""
    for j in range(0, d, LANES):
        i, f_left, f_right, u = _inverse_gates(memory, children, j)
        kept = load(memory, children.left + d + j) * f_right
        kept += load(memory, children.right + d + j) * f_left
        new, forgotten = i * u, f_left * f_right
        store(work, j, ((2.0 - u) * forgotten + kept * new) / (new * forgotten))
    along, square = zeros(), zeros()
    for j in range(0, d, LANES):
        numerator, denominator = tanh_fraction(load(work, j))
        h = numerator / (denominator * _inverse_gate(memory, children, j, OUT))
        along += h * load(query, j)
        square += h * h
    return total(along), total(square)


@helper
def compose_backward(
    memory: Floats, grad: Floats, children: Children, work: Floats, at: int, d: int
) -> None:
    """Passes a parent's gradient to its children. In `work`, it has replaced the parent's state."""
    left, right, left_gates, right_gates = children
    for j in range(0, d, LANES):
        i, u = load(work, at + GATE_I * d + j), load(work, at + GATE_U * d + j)
        o, tanh_c = load(work, at + GATE_O * d + j), load(work, at + TANH_C * d + j)
        f_left, f_right = load(work, at + GATE_LEFT * d + j), load(work, at + GATE_RIGHT * d + j)
        dh = load(work, at + H * d + j)
        dc = load(work, at + C * d + j) + dh * o * (1.0 - tanh_c * tanh_c)
        add(grad, left + d + j, dc * f_left)
        add(grad, right + d + j, dc * f_right)
        gates = (
            dc * i * u * (1.0 - i),
            dc * f_left * load(memory, left + d + j) * (1.0 - f_left),
            dc * f_right * load(memory, right + d + j) * (1.0 - f_right),
            dc * i * (1.0 - u * u),
            dh * o * tanh_c * (1.0 - o),
        )
        for gate in range(5):
            add(grad, left_gates + 5 * j + gate * LANES, gates[gate])
            add(grad, right_gates + 5 * j + gate * LANES, gates[gate])

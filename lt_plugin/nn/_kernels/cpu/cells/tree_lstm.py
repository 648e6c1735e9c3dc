"""The element-wise half of the Tree-LSTM cell. Here `d` is the padded size."""

from typing import NamedTuple

from lt_plugin.nn._kernels.cpu.runtime.jit import helper
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, load, store
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, add, exp, sigmoid, tanh

# `compose` writes these vectors: a state, then what its backward pass needs.
H, C, GATE_I, GATE_LEFT, GATE_RIGHT, GATE_U, GATE_O, TANH_C = range(8)
WORK = 8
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
def compose(memory: Floats, children: Children, work: Floats, at: int, d: int) -> None:
    """Writes the `WORK` vectors of the children's parent into `work`, from `at`."""
    left, right, left_gates, right_gates = children
    # Short loops with independent iterations keep the pipelines fuller than one long loop.
    gates = at + GATE_I * d
    for j in range(0, 3 * d, LANES):
        store(
            work, gates + j, sigmoid(load(memory, left_gates + j) + load(memory, right_gates + j))
        )
    for j in range(3 * d, 4 * d, LANES):
        store(work, gates + j, tanh(load(memory, left_gates + j) + load(memory, right_gates + j)))
    for j in range(4 * d, 5 * d, LANES):
        store(
            work, gates + j, sigmoid(load(memory, left_gates + j) + load(memory, right_gates + j))
        )
    _state_from_gates(memory, left, right, work, at, d)


@helper
def exponentiate(memory: Floats, gates: int, d: int) -> None:
    """Prepares one child's share x of the gates for `compose_exponentials`: e⁻ˣ, or for u e⁻²ˣ."""
    for gate in range(5):
        scale = -2.0 if GATE_I + gate == GATE_U else -1.0
        for j in range(gates + gate * d, gates + (gate + 1) * d, LANES):
            store(memory, j, exp(scale * load(memory, j)))


@helper
def compose_exponentials(memory: Floats, children: Children, work: Floats, at: int, d: int) -> None:
    """`compose` in half the time, for children that have many parents.

    σ(x + y) = 1 / (1 + e⁻ˣe⁻ʸ) and tanh(x + y) = 2σ(2x + 2y) − 1, so a gate takes one division.
    """
    left, right, left_gates, right_gates = children
    gates = at + GATE_I * d
    for j in range(0, 5 * d, LANES):
        product = load(memory, left_gates + j) * load(memory, right_gates + j)
        store(work, gates + j, 1.0 / (1.0 + product))
    for j in range(at + GATE_U * d, at + (GATE_U + 1) * d, LANES):
        store(work, j, 2.0 * load(work, j) - 1.0)
    _state_from_gates(memory, left, right, work, at, d)


@helper
def _state_from_gates(memory: Floats, left: int, right: int, work: Floats, at: int, d: int) -> None:
    for j in range(0, d, LANES):
        c = load(work, at + GATE_U * d + j) * load(work, at + GATE_I * d + j)
        c += load(memory, left + d + j) * load(work, at + GATE_LEFT * d + j)
        c += load(memory, right + d + j) * load(work, at + GATE_RIGHT * d + j)
        tanh_c = tanh(c)
        store(work, at + C * d + j, c)
        store(work, at + TANH_C * d + j, tanh_c)
        store(work, at + H * d + j, load(work, at + GATE_O * d + j) * tanh_c)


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
            add(grad, left_gates + gate * d + j, gates[gate])
            add(grad, right_gates + gate * d + j, gates[gate])

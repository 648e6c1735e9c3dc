"""The element-wise half of `torch.nn.LSTMCell`. Here `d` is the padded size.

A state is h and c. Its gates i, f, g and o follow it.
"""

from lt_plugin.nn._kernels.cpu.runtime.jit import helper
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, load, store
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, add, sigmoid, tanh


@helper
def lstm_step(memory: Floats, before: int, state: int, d: int) -> None:
    """Writes the state that follows `before`, and replaces its gates by their activations."""
    for j in range(0, d, LANES):
        at = state + 2 * d + j
        i, f = sigmoid(load(memory, at)), sigmoid(load(memory, at + d))
        g, o = tanh(load(memory, at + 2 * d)), sigmoid(load(memory, at + 3 * d))
        c = f * load(memory, before + d + j) + i * g
        for place, value in enumerate((o * tanh(c), c, i, f, g, o)):
            store(memory, state + place * d + j, value)


@helper
def lstm_step_backward(memory: Floats, grad: Floats, before: int, state: int, d: int) -> None:
    """Passes a state's gradient to its gates, and to the c of `before`."""
    for j in range(0, d, LANES):
        at = state + 2 * d + j
        i, f = load(memory, at), load(memory, at + d)
        g, o = load(memory, at + 2 * d), load(memory, at + 3 * d)
        dh, tanh_c = load(grad, state + j), tanh(load(memory, state + d + j))
        dc = load(grad, state + d + j) + dh * o * (1.0 - tanh_c * tanh_c)
        add(grad, before + d + j, dc * f)
        store(grad, at, dc * g * i * (1.0 - i))
        store(grad, at + d, dc * load(memory, before + d + j) * f * (1.0 - f))
        store(grad, at + 2 * d, dc * i * (1.0 - g * g))
        store(grad, at + 3 * d, dh * tanh_c * o * (1.0 - o))

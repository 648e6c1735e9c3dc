"""The gated cell. Here `d` is the padded size.

`Weights.vector` begins with LayerNorm's gain and bias, then 1 / size for each lane that is not
padding. The first two maps are W1 and W2.
"""

import math

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.runtime.affine import project, project_backward, weight_gradient
from lt_plugin.nn._kernels.cpu.runtime.function import Map, pad
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, load, store, total, zeros
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers, add, gelu, sigmoid
from lt_plugin.nn.cells.gated import GatedCell

W1, W2 = range(2)
GAIN, BIAS, MEAN, EPSILON = range(4)
VECTORS = 4  # In `Weights.vector`.
# Where a parent keeps each of its vectors. The caller writes its children's states at CHILDREN.
STATE, NORMED, CHILDREN, SLOPES, HIDDEN, GATES, SCALE = 0, 1, 2, 4, 8, 12, 16
PARENT = 17


def maps(cell: GatedCell) -> list[Map]:
    d = cell.hidden_dim
    return [
        Map(pad(linear.weight.view(4 * d, -1, d)).flatten(1), linear.bias, d)
        for linear in (cell.W1, cell.W2)
    ]


def vector(cell: GatedCell) -> Tensor:
    constants = (torch.full_like(cell.norm.bias, x) for x in (1 / cell.hidden_dim, cell.norm.eps))
    return pad(torch.stack([cell.norm.weight, cell.norm.bias, *constants])).flatten()


@kernel
def compose(weights: Weights, memory: Floats, parents: Integers) -> None:
    """Completes the `parents`, whose CHILDREN are written."""
    d = weights.d
    project(weights.maps[W1], memory, parents + CHILDREN * d, parents + SLOPES * d)
    for at in parents:
        for j in range(at, at + 4 * d, LANES):
            value, slope = gelu(load(memory, j + SLOPES * d))
            store(memory, j + HIDDEN * d, value)
            store(memory, j + SLOPES * d, slope)
    project(weights.maps[W2], memory, parents + HIDDEN * d, parents + GATES * d)
    for at in parents:
        _mix_and_normalise(weights.vector, memory, at, d)


@helper
def _mix_and_normalise(vector: Floats, memory: Floats, at: int, d: int) -> None:
    gates, children, normed = at + GATES * d, at + CHILDREN * d, at + NORMED * d
    for j in range(gates, gates + 3 * d, LANES):
        store(memory, j, sigmoid(load(memory, j)))
    sums = zeros()
    for j in range(0, d, LANES):
        mixed = load(memory, gates + j) * load(memory, children + j)
        mixed += load(memory, gates + d + j) * load(memory, children + d + j)
        mixed += load(memory, gates + 2 * d + j) * load(memory, gates + 3 * d + j)
        store(memory, normed + j, mixed)
        sums += mixed * load(vector, MEAN * d + j)
    mean, sums = total(sums), zeros()
    for j in range(0, d, LANES):
        centred = load(memory, normed + j) - mean
        sums += centred * centred * load(vector, MEAN * d + j)
    scale = memory[at + SCALE * d] = 1 / math.sqrt(total(sums) + vector[EPSILON * d])
    for j in range(0, d, LANES):
        x = (load(memory, normed + j) - mean) * scale
        store(memory, normed + j, x)
        store(memory, at + j, x * load(vector, GAIN * d + j) + load(vector, BIAS * d + j))


@kernel
def compose_backward(
    weights: Weights, memory: Floats, grad: Floats, parents: Integers, out: Gradients
) -> None:
    """From the gradients of the `parents`' states to those of their CHILDREN."""
    d = weights.d
    for at in parents:
        _mix_and_normalise_backward(weights.vector, memory, grad, at, d, out.vector)
    project_backward(weights.maps[W2], grad, parents + HIDDEN * d, parents + GATES * d)
    for at in parents:
        for j in range(at, at + 4 * d, LANES):
            store(grad, j + SLOPES * d, load(grad, j + HIDDEN * d) * load(memory, j + SLOPES * d))
    project_backward(weights.maps[W1], grad, parents + CHILDREN * d, parents + SLOPES * d)


@helper
def _mix_and_normalise_backward(
    vector: Floats, memory: Floats, grad: Floats, at: int, d: int, grad_vector: Floats
) -> None:
    gates, children, normed = at + GATES * d, at + CHILDREN * d, at + NORMED * d
    sums, sums_along_x = zeros(), zeros()
    for j in range(0, d, LANES):
        g, x = load(grad, at + j), load(memory, normed + j)
        add(grad_vector, GAIN * d + j, g * x)
        add(grad_vector, BIAS * d + j, g)
        g = g * load(vector, GAIN * d + j) * load(vector, MEAN * d + j)
        sums += g
        sums_along_x += g * x
    mean, along_x, scale = total(sums), total(sums_along_x), memory[at + SCALE * d]
    size = np.float32(1) / vector[MEAN * d]
    for j in range(0, d, LANES):
        through_moments = (mean + along_x * load(memory, normed + j)) * load(vector, MEAN * d + j)
        g = scale * (load(grad, at + j) * load(vector, GAIN * d + j) - size * through_moments)
        for part, source in enumerate((children, children + d, gates + 3 * d)):
            gate = load(memory, gates + part * d + j)
            store(grad, source + j, g * gate)
            store(grad, gates + part * d + j, g * load(memory, source + j) * gate * (1.0 - gate))


@kernel
def weight_gradients(
    weights: Weights, memory: Floats, grad: Floats, parents: Integers, out: Gradients
) -> None:
    """Once `compose_backward` has seen all the `parents`."""
    d = weights.d
    for index, x, y in ((W1, CHILDREN, SLOPES), (W2, HIDDEN, GATES)):
        xs, ys = parents + x * d, parents + y * d
        weight_gradient(weights.maps[index], memory, grad, xs, ys, out.maps[index])

"""The Tree-LSTM's weights as maps, and its leaves.

A group's memory begins with each word's embedding and its three gates.
"""

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import leaf, leaf_backward
from lt_plugin.nn._kernels.cpu.runtime.affine import project, project_backward, weight_gradient
from lt_plugin.nn._kernels.cpu.runtime.function import Map
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Group, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import kernel
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers, copy
from lt_plugin.nn.cells import TreeLstmCell

LEAF, LEFT, RIGHT = range(3)


def maps(cell: TreeLstmCell) -> list[Map]:
    """The maps `LEAF`, `LEFT` and `RIGHT`, which come first. `LEFT` carries the bias."""
    u_left, u_right = cell.U.chunk(2, 1)
    return [leaf_map(cell), gate_map(u_left, cell.b), gate_map(u_right, None)]


def leaf_map(cell: TreeLstmCell) -> Map:
    weight, bias = cell.leaf_weights()
    return Map(weight, bias, cell.hidden_dim)


def gate_map(weight: Tensor, bias: Tensor | None) -> Map:
    """The map to the five gates, interleaved as `compose` reads them."""

    def interleaved(rows: Tensor) -> Tensor:
        gates = F.pad(rows.view(5, len(rows) // 5, -1), (0, 0, 0, -len(rows) // 5 % LANES))
        return gates.view(5, -1, LANES, gates.size(2)).transpose(0, 1).flatten(0, 2)

    weight = interleaved(weight.contiguous())
    return Map(weight, None if bias is None else interleaved(bias)[:, 0], len(weight))


def word_size(weights: Weights, words: Floats) -> int:
    """The memory that a word takes before it has a state."""
    return words.shape[1] + 3 * weights.d


@kernel
def leaves(weights: Weights, group: Group, words: Floats, memory: Floats, states: Integers) -> None:
    """Writes the state of each of the group's words at `states`."""
    size = words.shape[1]
    embeddings = np.arange(len(states)) * (size + 3 * weights.d)
    for word in range(len(states)):
        copy(memory, embeddings[word], words[group.words[word]], 0, size)
    project(weights.maps[LEAF], memory, embeddings, embeddings + size)
    for word in range(len(states)):
        leaf(memory, embeddings[word] + size, states[word], weights.d)


@kernel
def leaves_backward(
    weights: Weights, group: Group, memory: Floats, grad: Floats, states: Integers, out: Gradients
) -> None:
    size = out.words.shape[1]
    embeddings = np.arange(len(states)) * (size + 3 * weights.d)
    gates = embeddings + size
    for word in range(len(states)):
        leaf_backward(memory, grad, gates[word], states[word], weights.d)
    project_backward(weights.maps[LEAF], grad, embeddings, gates)
    weight_gradient(weights.maps[LEAF], memory, grad, embeddings, gates, out.maps[LEAF])
    for word in range(len(states)):
        copy(out.words[group.words[word]], 0, grad, embeddings[word], size)

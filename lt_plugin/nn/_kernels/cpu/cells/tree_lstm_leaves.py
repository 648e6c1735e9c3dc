"""The Tree-LSTM's weights as maps, and its leaves.

A group's memory begins with each word's embedding and its three gates.
"""

from typing import Any

import numpy as np

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import leaf, leaf_backward
from lt_plugin.nn._kernels.cpu.runtime.affine import project, project_backward, weight_gradient
from lt_plugin.nn._kernels.cpu.runtime.function import Map
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Group, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import kernel
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers, copy

LEAF, LEFT, RIGHT = range(3)


def maps(cell: Any) -> list[Map]:
    """The maps `LEAF`, `LEFT` and `RIGHT`, which come first. `LEFT` carries the bias."""
    d, (u_left, u_right) = cell.hidden_dim, cell.U.chunk(2, 1)
    weight, bias = cell.leaf_weights()
    return [Map(weight, bias, d), Map(u_left, cell.b, d), Map(u_right, None, d)]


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

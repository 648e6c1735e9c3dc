"""The ST-Gumbel kernels. `weights.vector` is q / √d.

A node holds its state, and its shares of a parent's gates as a left and as a right child. A pair
is composed once, and keeps the cell's `WORK` vectors. In the backward pass, the same place in
`grad` holds the gradient of its score: for the left state, the right state and the gates.
"""

import math

import numpy as np

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import WORK, Children, compose, compose_backward
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import LEFT, RIGHT, leaves, leaves_backward
from lt_plugin.nn._kernels.cpu.parsers.merges import (
    NODES,
    PAIRS,
    Noise,
    Search,
    begin,
    gap_of,
    merge,
    pair_at,
    record,
    write_spans,
)
from lt_plugin.nn._kernels.cpu.runtime.affine import (
    project,
    project_backward,
    scratch,
    weight_gradient,
)
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Group, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers, add_scaled, clear, copy, dot

NODE_SIZE, PAIR_SIZE = 12, 9  # In vectors. The pairs lie before the nodes.


@helper
def _children(search: Search, number: int, d: int) -> Children:
    pair = search.pairs[number]
    left, right = search.nodes[pair.left].state, search.nodes[pair.right].state
    return Children(left, right, left + 2 * d, right + 7 * d)


@helper
def _work(search: Search, pair: int, d: int) -> int:
    return search.nodes[0].state - (len(search.pairs) - pair) * PAIR_SIZE * d


@kernel
def _on_side(search: Search, numbers: Integers, side: int, d: int) -> tuple[Integers, Integers]:
    """The states of some nodes, and their shares of the gates as a child on `side`."""
    states = search.nodes[0].state + numbers * NODE_SIZE * d
    return states, states + (2 if side == LEFT else 7) * d


@helper
def _score_row(search: Search, hypothesis: int, noise: Noise, row: int, scores: Floats) -> int:
    """Writes the scores of a hypothesis's pairs, with their noise. Returns the best."""
    pairs, best = len(scores), 0
    for k in range(pairs):
        scores[k] = search.pairs[pair_at(search, hypothesis, k)].score
        if len(noise.values):
            scores[k] += noise.values[noise.starts[pairs] + row * pairs + k]
        if scores[k] > scores[best]:
            best = k
    return best


@kernel
def forward(
    weights: Weights,
    group: Group,
    words: Floats,
    memory: Floats,
    search: Search,
    noise: Noise,
    roots: Floats,
    nodes: Floats,
    spans: Integers,
) -> None:
    d, lengths, made = weights.d, group.lengths, search.made
    scores = np.empty(lengths[0], np.float32)
    begin(search, lengths, NODE_SIZE * d)
    leaves(weights, group, words, memory, _on_side(search, np.arange(made[NODES]), LEFT, d)[0])
    projected = composed = 0
    for pairs in range(lengths[0] - 1, 0, -1):
        for side in range(LEFT, RIGHT + 1):
            new = np.arange(projected, made[NODES])
            project(weights.maps[side], memory, *_on_side(search, new, side, d))
        for pair in range(composed, made[PAIRS]):
            at = _work(search, pair, d)
            compose(memory, _children(search, pair, d), memory, at, d)
            search.pairs[pair].score = dot(memory, at, weights.vector, 0, d)
        projected, composed = made[NODES], made[PAIRS]
        record(search, pairs + 1)
        for sentence, row in enumerate(group.rows):
            if lengths[sentence] > pairs:
                previous = search.beams[pairs, sentence, 0]
                best = _score_row(search, previous, noise, row, scores[:pairs])
                number = merge(search, previous, pairs, best, NODE_SIZE * d)
                search.beams[pairs - 1, sentence, 0] = number
                node = search.hypotheses[number].node
                at = _work(search, search.nodes[node].pair, d)
                copy(memory, search.nodes[node].state, memory, at, 2 * d)
                if nodes.shape[1]:
                    copy(nodes[row, gap_of(search, node)], 0, memory, at, d)
    record(search, 1)
    for sentence, row in enumerate(group.rows):
        last = search.beams[0, sentence, 0]
        copy(roots[row], 0, memory, search.nodes[search.hypotheses[last].node].state, d)
        write_spans(search, last, spans[row])


@kernel
def _score_directions(weights: Weights, memory: Floats, grad: Floats, search: Search) -> None:
    """Writes the gradient of each pair's score."""
    d = weights.d
    # Two states and their gates, as `compose_backward` wants them, apart from the real ones.
    apart, children = np.empty((2, 14 * d), np.float32), Children(0, 2 * d, 4 * d, 9 * d)
    work, places = scratch(WORK * d), np.empty(search.made[PAIRS], np.int64)
    for pair in range(len(places)):
        real, places[pair] = _children(search, pair, d), _work(search, pair, d)
        copy(apart[0], d, memory, real.left + d, d)
        copy(apart[0], 3 * d, memory, real.right + d, d)
        copy(work, 0, weights.vector, 0, d)
        clear(work, d, d)
        copy(work, 2 * d, memory, places[pair] + 2 * d, (WORK - 2) * d)
        clear(apart[1], 0, 14 * d)
        compose_backward(apart[0], apart[1], children, work, 0, d)
        copy(grad, places[pair], apart[1], 0, PAIR_SIZE * d)
        search.pairs[pair].grad = 0
    project_backward(weights.maps[LEFT], grad, places, places + 4 * d)
    project_backward(weights.maps[RIGHT], grad, places + 2 * d, places + 4 * d)


@helper
def _choice_backward(
    memory: Floats,
    grad: Floats,
    search: Search,
    number: int,
    p: Floats,
    gains: Floats,
    temperature: float,
    d: int,
) -> None:
    """Passes on the gradient of the scores `p` from which hypothesis `number` was chosen."""
    after = search.hypotheses[number]
    top, passed, weight, mean_gain = p[after.chosen], 0.0, 0.0, 0.0
    for k in range(len(p)):
        pair = pair_at(search, after.previous, k)
        left, right, _, _ = _children(search, pair, d)
        node = left if k < after.chosen else right
        node = search.nodes[after.node].state if k == after.chosen else node
        passed -= dot(grad, node, memory, right, 2 * d)
        gains[k] = dot(grad, node, memory, _work(search, pair, d), 2 * d) + passed
        passed += dot(grad, node, memory, left, 2 * d)
        p[k] = math.exp((p[k] - top) / temperature)
        weight += p[k]
        mean_gain += p[k] * gains[k]
    for k in range(len(p)):
        pair = pair_at(search, after.previous, k)
        left, right, _, _ = _children(search, pair, d)
        scale = p[k] / weight * (gains[k] - mean_gain / weight) / temperature
        search.pairs[pair].grad += scale
        add_scaled(grad, left, scale, grad, _work(search, pair, d), 2 * d)
        add_scaled(grad, right, scale, grad, _work(search, pair, d) + 2 * d, 2 * d)


@kernel
def backward(
    weights: Weights,
    group: Group,
    memory: Floats,
    grad: Floats,
    search: Search,
    noise: Noise,
    temperature: float,
    grad_roots: Floats,
    grad_nodes: Floats,
    out: Gradients,
) -> None:
    d, lengths, work = weights.d, group.lengths, scratch(WORK * weights.d)
    scores, gains = np.empty(lengths[0], np.float32), np.empty(lengths[0])
    merged = np.empty((RIGHT + 1, len(lengths)), np.int64)
    _score_directions(weights, memory, grad, search)
    for sentence, row in enumerate(group.rows):
        root = search.hypotheses[search.beams[0, sentence, 0]].node
        copy(grad, search.nodes[root].state, grad_roots[row], 0, d)
    for pairs in range(1, lengths[0]):
        working = search.history[pairs, NODES] - search.history[pairs + 1, NODES]
        for sentence, row in enumerate(group.rows[:working]):
            number = search.beams[pairs - 1, sentence, 0]
            _score_row(search, search.hypotheses[number].previous, noise, row, scores[:pairs])
            _choice_backward(memory, grad, search, number, scores[:pairs], gains, temperature, d)
            node = search.hypotheses[number].node
            pair = search.nodes[node].pair
            copy(work, 0, grad, search.nodes[node].state, 2 * d)
            copy(work, 2 * d, memory, _work(search, pair, d) + 2 * d, (WORK - 2) * d)
            if grad_nodes.shape[1]:
                add_scaled(work, 0, 1.0, grad_nodes[row, gap_of(search, node)], 0, d)
            compose_backward(memory, grad, _children(search, pair, d), work, 0, d)
            merged[LEFT, sentence] = search.pairs[pair].left
            merged[RIGHT, sentence] = search.pairs[pair].right
        for side in range(LEFT, RIGHT + 1):
            states, gates = _on_side(search, merged[side, :working], side, d)
            project_backward(weights.maps[side], grad, states, gates)
    for pair in range(search.made[PAIRS]):  # The scores' share of the weights' gradients.
        scale, at, children = (
            search.pairs[pair].grad,
            _work(search, pair, d),
            _children(search, pair, d),
        )
        add_scaled(out.vector, 0, scale, memory, at, d)
        add_scaled(grad, children.left_gates, scale, grad, at + 4 * d, 5 * d)
        add_scaled(grad, children.right_gates, scale, grad, at + 4 * d, 5 * d)
    for side in range(LEFT, RIGHT + 1):
        states, gates = _on_side(search, np.arange(search.made[NODES]), side, d)
        weight_gradient(weights.maps[side], memory, grad, states, gates, out.maps[side])
    states, _ = _on_side(search, np.arange(len(group.words)), LEFT, d)
    leaves_backward(weights, group, memory, grad, states, out)

"""The BSSR kernels.

A softmax over two actions depends only on the difference of their logits, so `weights.vector` is
A[SHIFT] - A[REDUCE], followed by a[SHIFT] - a[REDUCE]. The backward pass takes the steps in
reverse, and skips whatever no hypothesis of the final beam descends from.
"""

import math
from typing import Any

import numpy as np

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import WORK, compose, compose_backward
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import LEFT, RIGHT, leaves, leaves_backward
from lt_plugin.nn._kernels.cpu.parsers.bssr_search import (
    FRONT,
    NODES,
    ROLES,
    SECOND,
    TOP,
    Search,
    children,
    frontier,
    listed,
    new_node,
    parent,
    request,
)
from lt_plugin.nn._kernels.cpu.runtime.affine import (
    project,
    project_backward,
    scratch,
    weight_gradient,
)
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Group, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.ranking import Ranking, rank
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, load, total, zeros
from lt_plugin.nn._kernels.cpu.runtime.vectors import (
    Floats,
    Integers,
    add,
    add_scaled,
    clear,
    copy,
    is_zero,
    tanh,
)

NODE_SIZE = 15  # Vectors in a node's state and all its projections.


@helper
def _terms(search: Search, hypothesis: int) -> tuple[int, int, int]:
    """The offsets of the three terms of r."""
    top, second, front = frontier(search, hypothesis)
    nodes = search.nodes
    return (
        nodes[top].projection[TOP],
        nodes[second].projection[SECOND],
        nodes[front].projection[FRONT],
    )


@helper
def _tanh_r(memory: Floats, terms: tuple[int, int, int], j: int) -> Any:
    return tanh(
        load(memory, terms[0] + j) + load(memory, terms[1] + j) + load(memory, terms[2] + j)
    )


@helper
def _is_forced(search: Search, hypothesis: int) -> bool:
    """Whether only one action is legal."""
    _, second, front = frontier(search, hypothesis)
    return not (second and front)


@helper
def _rank_actions(
    search: Search,
    weights: Weights,
    memory: Floats,
    beam: range,
    renormalize: bool,
    ranking: Ranking,
) -> int:
    """Ranks a beam's legal actions, as 2 × hypothesis + 1 for REDUCE. Returns how many stay."""
    count = 0
    for number in beam:
        hypothesis = search.hypotheses[number]
        _, second, front = frontier(search, number)
        if renormalize and _is_forced(search, number):
            hypothesis.p_shift = front != 0
            count = rank(ranking, count, hypothesis.score, 2 * number + (front == 0))
            continue
        terms, sums = _terms(search, number), zeros()
        for j in range(0, weights.d, LANES):
            sums += load(weights.vector, j) * _tanh_r(memory, terms, j)
        logit = total(sums) + weights.vector[weights.d]
        odds = math.exp(-abs(logit))
        log_p_likelier, zero = -math.log1p(odds), np.float32(0)
        hypothesis.p_shift = (1 if logit > 0 else odds) / (1 + odds)
        if front:
            score = hypothesis.score + (log_p_likelier + min(logit, zero))
            count = rank(ranking, count, score, 2 * number)
        if second:
            score = hypothesis.score + (log_p_likelier + min(-logit, zero))
            count = rank(ranking, count, score, 2 * number + 1)
    return count


@helper
def _extend(
    search: Search, weights: Weights, number: int, action: int, score: float, length: int
) -> None:
    """Writes hypothesis `number`, the result of `action`."""
    previous, new = action >> 1, search.hypotheses[number]
    top, second, front = frontier(search, previous)
    new.previous, new.score = previous, score
    if action & 1:
        new.top, new.front = parent(search, weights, second, top), front
        new.below = search.hypotheses[search.hypotheses[previous].below].below
    else:
        new.top, new.below = front, previous
        new.front = front + 1 if search.nodes[front].end < length else 0


@helper
def _begin(search: Search, lengths: Integers, memory: Floats, d: int) -> None:
    """Makes the missing node, the words' nodes and each sentence's first hypothesis."""
    clear(memory, search.nodes[new_node(search, 0, 0, 0, 0, d)].state, 2 * d)
    for number in range(len(lengths) + 1):
        hypothesis = search.hypotheses[number]
        hypothesis.top, hypothesis.below, hypothesis.previous, hypothesis.score = 0, 0, 0, 0
        search.beams[0, number] = number + 1
    for sentence in range(len(lengths)):
        search.hypotheses[sentence + 1].front = search.made[NODES]
        for start in range(lengths[sentence]):
            new_node(search, 0, 0, start, start + 1, d)


@kernel
def _word_states(search: Search, group: Group, d: int) -> Integers:
    return search.nodes[1].state + np.arange(len(group.words)) * 2 * d


@helper
def _write_spans(search: Search, hypothesis: int, spans: Integers) -> None:
    while hypothesis:
        node = search.nodes[search.hypotheses[hypothesis].top]
        if node.left:
            gap = search.nodes[node.left].end - 1
            spans[gap, 0], spans[gap, 1] = node.start, node.end
        hypothesis = search.hypotheses[hypothesis].previous


@helper
def _constituents(search: Search, hypothesis: int, states: Integers) -> None:
    """Writes, for each gap, the state of the finished hypothesis's node that splits there."""
    while hypothesis:
        node = search.nodes[search.hypotheses[hypothesis].top]
        if node.left:
            states[search.nodes[node.left].end - 1] = node.state
        hypothesis = search.hypotheses[hypothesis].previous


@helper
def _beam(search: Search, step: int, sentence: int) -> range:
    """The hypotheses of a sentence after `step` actions."""
    return range(search.beams[step, sentence], search.beams[step, sentence + 1])


@kernel
def forward(
    weights: Weights,
    group: Group,
    words: Floats,
    memory: Floats,
    search: Search,
    renormalize: bool,
    roots: Floats,
    nodes: Floats,
    scores: Floats,
    spans: Integers,
) -> None:
    """Searches, and writes the final beams to the group's rows of the last four."""
    d, lengths, beams, made = weights.d, group.lengths, search.beams, search.made
    ranking = Ranking(np.empty(scores.shape[1], np.float32), np.empty(scores.shape[1], np.int64))
    work = scratch(WORK * d)
    _begin(search, lengths, memory, d)
    leaves(weights, group, words, memory, _word_states(search, group, d))
    working = len(lengths)
    for step in range(len(search.history)):
        before = search.history[step]
        for counter in range(len(made)):
            before[counter] = made[counter]
        while working and 2 * lengths[working - 1] - 1 == step:
            working -= 1
        if not working:
            break
        for number in range(beams[step, 0], beams[step, working]):
            if not (renormalize and _is_forced(search, number)):
                for role, node in enumerate(frontier(search, number)):
                    request(search, weights, node, TOP + role)
        for role in range(TOP, ROLES):
            project(weights.maps[role], memory, *listed(search, role, before[role], made[role]))

        number = beams[step + 1, 0] = beams[step, -1]
        for sentence in range(len(lengths)):
            if sentence < working:
                beam = _beam(search, step, sentence)
                count = _rank_actions(search, weights, memory, beam, renormalize, ranking)
                for place in range(count):
                    action, score = ranking.items[place], ranking.scores[place]
                    _extend(search, weights, number, action, score, lengths[sentence])
                    number += 1
            beams[step + 1, sentence + 1] = number

        for role in range(LEFT, RIGHT + 1):
            project(weights.maps[role], memory, *listed(search, role, before[role], made[role]))
        for node in range(before[NODES], made[NODES]):
            compose(memory, children(search, node), work, 0, d)
            copy(memory, search.nodes[node].state, work, 0, 2 * d)

    states = np.empty(nodes.shape[1], np.int64)
    for sentence, row in enumerate(group.rows):
        if len(states):
            _constituents(search, beams[2 * lengths[sentence] - 1, sentence], states)
            for gap in range(lengths[sentence] - 1):
                copy(nodes[row, gap], 0, memory, states[gap], d)
        for place, number in enumerate(_beam(search, 2 * lengths[sentence] - 1, sentence)):
            hypothesis = search.hypotheses[number]
            copy(roots[row, place], 0, memory, search.nodes[hypothesis.top].state, d)
            scores[row, place] = hypothesis.score
            if place < spans.shape[1]:
                _write_spans(search, number, spans[row, place])


@helper
def _scorer_backward(
    weights: Weights, memory: Floats, grad: Floats, terms: tuple, grad_logit: float, out: Floats
) -> None:
    out[weights.d] += grad_logit
    for j in range(0, weights.d, LANES):
        tanh_r = _tanh_r(memory, terms, j)
        add(out, j, grad_logit * tanh_r)
        grad_r = grad_logit * load(weights.vector, j) * (1.0 - tanh_r * tanh_r)
        for term in terms:
            add(grad, term + j, grad_r)


@kernel
def backward(
    weights: Weights,
    group: Group,
    memory: Floats,
    grad: Floats,
    search: Search,
    grad_roots: Floats,
    grad_nodes: Floats,
    grad_scores: Floats,
    out: Gradients,
) -> None:
    d, hypotheses, beams = weights.d, search.hypotheses, search.beams
    work = scratch(WORK * d)
    grad_score, grad_logit = np.zeros(beams[-1, -1]), np.zeros(beams[-1, -1])
    states = np.empty(grad_nodes.shape[1], np.int64)
    for sentence, row in enumerate(group.rows):
        for place, number in enumerate(_beam(search, 2 * group.lengths[sentence] - 1, sentence)):
            copy(grad, search.nodes[hypotheses[number].top].state, grad_roots[row, place], 0, d)
            grad_score[number] = grad_scores[row, place]
        if len(states):
            _constituents(search, beams[2 * group.lengths[sentence] - 1, sentence], states)
            for gap in range(group.lengths[sentence] - 1):
                add_scaled(grad, states[gap], 1.0, grad_nodes[row, gap], 0, d)

    for step in range(len(search.history) - 2, -1, -1):
        before, after = search.history[step], search.history[step + 1]
        for node in range(before[NODES], after[NODES]):
            if not is_zero(grad, search.nodes[node].state, 2 * d):
                compose(memory, children(search, node), work, 0, d)
                copy(work, 0, grad, search.nodes[node].state, 2 * d)
                compose_backward(memory, grad, children(search, node), work, 0, d)
        for number in range(beams[step + 1, 0], beams[step + 1, -1]):
            previous = hypotheses[number].previous
            shifted = hypotheses[number].top == hypotheses[previous].front
            grad_score[previous] += grad_score[number]
            grad_logit[previous] += grad_score[number] * (shifted - hypotheses[previous].p_shift)
        for number in range(beams[step, 0], beams[step, -1]):
            if grad_logit[number] != 0:
                terms = _terms(search, number)
                _scorer_backward(weights, memory, grad, terms, grad_logit[number], out.vector)
        for role in range(LEFT, ROLES):
            xs, ys = listed(search, role, before[role], after[role])
            project_backward(weights.maps[role], grad, xs, ys)

    for role in range(LEFT, ROLES):
        xs, ys = listed(search, role, 0, search.made[role])
        weight_gradient(weights.maps[role], memory, grad, xs, ys, out.maps[role])
    leaves_backward(weights, group, memory, grad, _word_states(search, group, d), out)

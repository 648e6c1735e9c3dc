"""The beam tree kernels, with the gated cell.

A node's two terms of the scorer lie just before its state. The scorer's map and its v follow the
cell's in `Weights`. Hypotheses share equal nodes and pairs, so each is computed once, and the
backward pass skips whatever no hypothesis of the final beam descends from.
"""

import math

import numpy as np

from lt_plugin.nn._kernels.cpu.cells import gated
from lt_plugin.nn._kernels.cpu.parsers.merges import (
    HYPOTHESES,
    MEMORY,
    NODES,
    NONE,
    PAIRS,
    Noise,
    Search,
    beam,
    begin,
    gap_of,
    merge,
    pair_at,
    record,
    write_spans,
)
from lt_plugin.nn._kernels.cpu.runtime.affine import project, project_backward, weight_gradient
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Group, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.ranking import Ranking, rank
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, at_least, load, store, total, zeros
from lt_plugin.nn._kernels.cpu.runtime.vectors import (
    Floats,
    Integers,
    add,
    add_scaled,
    copy,
    exp,
    gelu,
    is_zero,
)

TERMS = gated.W2 + 1


@kernel
def _states(search: Search, first: int, end: int) -> Integers:
    states = np.empty(end - first, np.int64)
    for k in range(len(states)):
        states[k] = search.nodes[first + k].state
    return states


@helper
def _terms(search: Search, number: int, size: int) -> tuple[int, int]:
    """The offsets of a pair's two terms, each of `size` numbers."""
    pair = search.pairs[number]
    return search.nodes[pair.left].state - 2 * size, search.nodes[pair.right].state - size


@helper
def _score(weights: Weights, memory: Floats, search: Search, pair: int) -> None:
    size, v, sums = weights.maps[TERMS].outputs // 2, gated.VECTORS * weights.d, zeros()
    left, right = _terms(search, pair, size)
    for j in range(0, size, LANES):
        value, _ = gelu(load(memory, left + j) + load(memory, right + j))
        sums += value * load(weights.vector, v + j)
    search.pairs[pair].score = total(sums)


@helper
def _score_backward(
    weights: Weights, memory: Floats, grad: Floats, search: Search, pair: int, out: Floats
) -> None:
    size, v = weights.maps[TERMS].outputs // 2, gated.VECTORS * weights.d
    (left, right), scale = _terms(search, pair, size), search.pairs[pair].grad
    for j in range(0, size, LANES):
        value, slope = gelu(load(memory, left + j) + load(memory, right + j))
        add(out, v + j, scale * value)
        add(grad, left + j, scale * slope * load(weights.vector, v + j))
        add(grad, right + j, scale * slope * load(weights.vector, v + j))


@helper
def _softmax(search: Search, hypothesis: int, pairs: int, log_p: Floats, p: Floats) -> None:
    """Over a hypothesis's pairs. Both arrays have room for a whole vector more."""
    top = -math.inf
    for k in range(pairs):
        log_p[k] = search.pairs[pair_at(search, hypothesis, k)].score
        top = max(top, log_p[k])
    for k in range(0, pairs, LANES):
        store(p, k, exp(at_least(load(log_p, k) - top, -87.0)))
    weight = 0.0
    for k in range(pairs):
        weight += p[k]
    log_weight = top + math.log(weight)
    for k in range(0, pairs, LANES):
        store(p, k, load(p, k) / weight)
        store(log_p, k, load(log_p, k) - log_weight)


@helper
def _rank_merges(
    search: Search,
    hypotheses: range,
    pairs: int,
    noise: Floats,
    room: Floats,
    own: Ranking,
    ranking: Ranking,
) -> int:
    """Ranks the merges of a beam, as place × pairs + column. Returns how many stay.

    `noise` is the sentence's at this step, or empty. `room[place]` is left with the log p.
    """
    count, places = 0, len(own.scores)
    for place, number in enumerate(hypotheses):
        log_p, kept, at = room[place], 0, place * (pairs + places)
        _softmax(search, number, pairs, log_p, room[places])
        for k in range(pairs):
            kept = rank(own, kept, log_p[k] + noise[at + k] if len(noise) else log_p[k], k)
        for k in range(kept):
            key = np.float32(search.hypotheses[number].score + log_p[own.items[k]])
            key = key + noise[at + pairs + k] if len(noise) else key
            count = rank(ranking, count, key, place * pairs + own.items[k])
    return count


@helper
def _final_order(search: Search, sentence: int, ranking: Ranking) -> int:
    """Ranks the final beam by score alone. Returns its size."""
    count = 0
    for number in beam(search, 0, sentence):
        count = rank(ranking, count, np.float32(search.hypotheses[number].score), number)
    return count


@kernel
def _new_ranking(places: int) -> Ranking:
    return Ranking(np.empty(places, np.float32), np.empty(places, np.int64))


@kernel
def forward(
    weights: Weights,
    group: Group,
    leaves: Floats,
    memory: Floats,
    search: Search,
    noise: Noise,
    roots: Floats,
    nodes: Floats,
    scores: Floats,
    spans: Integers,
) -> None:
    d, lengths, made, places = weights.d, group.lengths, search.made, scores.shape[1]
    terms = weights.maps[TERMS].outputs
    own, ranking = _new_ranking(places), _new_ranking(places)
    room = np.zeros((places + 1, lengths[0] + LANES), np.float32)
    made[MEMORY] = terms
    begin(search, lengths, d + terms)
    for word in range(made[NODES]):
        copy(memory, search.nodes[word].state, leaves[group.words[word]], 0, d)
    new, scored = _states(search, 0, made[NODES]), 0
    for pairs in range(lengths[0] - 1, 0, -1):
        project(weights.maps[TERMS], memory, new, new - terms)
        for pair in range(scored, made[PAIRS]):
            _score(weights, memory, search, pair)
        scored = made[PAIRS]
        record(search, pairs + 1)
        for sentence, row in enumerate(group.rows):
            if lengths[sentence] <= pairs:
                break
            size = places * (pairs + places) if len(noise.values) else 0
            at = noise.starts[pairs] + row * size if size else 0
            old = beam(search, pairs, sentence)
            count = _rank_merges(
                search, old, pairs, noise.values[at : at + size], room, own, ranking
            )
            search.beams[pairs - 1, sentence, 0] = made[HYPOTHESES]
            for item in ranking.items[:count]:
                place, chosen = divmod(item, pairs)
                number = merge(search, old.start + place, pairs, chosen, gated.PARENT * d + terms)
                score = search.hypotheses[old.start + place].score + room[place, chosen]
                search.hypotheses[number].score = np.float32(score)
            search.beams[pairs - 1, sentence, 1] = made[HYPOTHESES]
        first = search.history[pairs + 1, NODES]
        new = _states(search, first, made[NODES])
        for k, state in enumerate(new):
            children, to = search.pairs[search.nodes[first + k].pair], state + gated.CHILDREN * d
            copy(memory, to, memory, search.nodes[children.left].state, d)
            copy(memory, to + d, memory, search.nodes[children.right].state, d)
        gated.compose(weights, memory, new)
    record(search, 1)

    for sentence, row in enumerate(group.rows):
        for place in range(_final_order(search, sentence, ranking)):
            hypothesis = search.hypotheses[ranking.items[place]]
            copy(roots[row, place], 0, memory, search.nodes[hypothesis.node].state, d)
            scores[row, place] = hypothesis.score
            if place < spans.shape[1]:
                write_spans(search, ranking.items[place], spans[row, place])
        best = search.hypotheses[ranking.items[0]]
        while nodes.shape[1] and best.previous != NONE:
            copy(nodes[row, gap_of(search, best.node)], 0, memory, search.nodes[best.node].state, d)
            best = search.hypotheses[best.previous]


@kernel
def _choices_backward(search: Search, lengths: Integers) -> None:
    """From the gradients of the final hypotheses' scores to those of the pairs' scores."""
    log_p, p = np.zeros((2, lengths[0] + LANES), np.float32)
    for pair in range(search.made[PAIRS]):
        search.pairs[pair].grad = 0
    for sentence, length in enumerate(lengths):
        for pairs in range(1, length):
            for number in beam(search, pairs - 1, sentence):
                child = search.hypotheses[number]
                search.hypotheses[child.previous].grad += child.grad
                search.pairs[pair_at(search, child.previous, child.chosen)].grad += child.grad
            for number in beam(search, pairs, sentence):
                scale = search.hypotheses[number].grad
                if scale != 0:
                    _softmax(search, number, pairs, log_p, p)
                    for k in range(pairs):
                        search.pairs[pair_at(search, number, k)].grad -= scale * p[k]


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
    d, terms, ranking = weights.d, weights.maps[TERMS].outputs, _new_ranking(grad_scores.shape[1])
    for number in range(search.made[HYPOTHESES]):
        search.hypotheses[number].grad = 0
    for sentence, row in enumerate(group.rows):
        for place in range(_final_order(search, sentence, ranking)):
            last = search.hypotheses[ranking.items[place]]
            add_scaled(grad, search.nodes[last.node].state, 1.0, grad_roots[row, place], 0, d)
            last.grad = grad_scores[row, place]
        best = search.hypotheses[ranking.items[0]]
        while grad_nodes.shape[1] and best.previous != NONE:
            given = grad_nodes[row, gap_of(search, best.node)]
            add_scaled(grad, search.nodes[best.node].state, 1.0, given, 0, d)
            best = search.hypotheses[best.previous]

    _choices_backward(search, group.lengths)
    for pair in range(search.made[PAIRS]):
        if search.pairs[pair].grad != 0:
            _score_backward(weights, memory, grad, search, pair, out.vector)
    states = _states(search, 0, search.made[NODES])
    project_backward(weights.maps[TERMS], grad, states, states - terms)
    weight_gradient(weights.maps[TERMS], memory, grad, states, states - terms, out.maps[TERMS])

    numbers, count = np.empty(len(states), np.int64), 0  # Of the parents that have a gradient.
    for pairs in range(1, group.lengths[0]):
        first = count
        for number in range(search.history[pairs + 1, NODES], search.history[pairs, NODES]):
            if not is_zero(grad, states[number], d):
                numbers[count] = number
                count += 1
        gated.compose_backward(weights, memory, grad, states[numbers[first:count]], out)
        for number in numbers[first:count]:
            children, at = (
                search.pairs[search.nodes[number].pair],
                states[number] + gated.CHILDREN * d,
            )
            add_scaled(grad, states[children.left], 1.0, grad, at, d)
            add_scaled(grad, states[children.right], 1.0, grad, at + d, d)
    gated.weight_gradients(weights, memory, grad, states[numbers[:count]], out)
    for word in range(len(group.words)):
        copy(out.words[group.words[word]], 0, grad, states[word], d)

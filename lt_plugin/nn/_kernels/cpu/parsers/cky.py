"""The CKY kernels.

A cell holds h, c and its shares of a parent's gates as a left and as a right child. The backward
pass recomputes the candidates. `weights.vector` is the query of `CosineScorer`.
"""

import math
from typing import NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import (
    WORK,
    Children,
    compose,
    compose_backward,
    compose_exponentials,
    exponentiate,
)
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import LEFT, RIGHT, leaves, leaves_backward
from lt_plugin.nn._kernels.cpu.runtime.affine import project, project_backward, weight_gradient
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Group, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, load, store
from lt_plugin.nn._kernels.cpu.runtime.vectors import (
    Floats,
    Integers,
    add_scaled,
    clear,
    copy,
    dot,
    is_zero,
)

CELL = 12  # Vectors in a cell.
_EPSILON = 1e-8


class Chart(NamedTuple):
    """Where a group's cells are: by width, then by sentence, then by start.

    `first[width, sentence]` is the number of the cell that starts the sentence. With
    `exponentials`, cells hold their shares of the gates as `exponentiate` leaves them.
    """

    first: Integers
    left_widths: Integers
    base: int
    d: int
    exponentials: bool


class Candidates(NamedTuple):
    """Room for the splits of one span. A gain is the gradient of a candidate's weight."""

    work: Floats
    score: Floats
    norm: Floats
    probability: Floats
    gain: Floats


@kernel
def new_chart(lengths: Integers, base: int, d: int, exponentials: bool) -> Chart:
    first = np.zeros((lengths[0] + 1, len(lengths)), np.int64)
    cells = 0
    for width in range(1, lengths[0] + 1):
        for sentence in range(len(lengths)):
            first[width, sentence] = cells
            cells += max(lengths[sentence] - width + 1, 0)
    return Chart(first, np.zeros(cells, np.int64), base, d, exponentials)


@kernel
def _new_candidates(length: int, d: int) -> Candidates:
    work, numbers = np.empty(length * WORK * d, np.float32), np.empty((4, length), np.float32)
    return Candidates(work, numbers[0], numbers[1], numbers[2], numbers[3])


@helper
def _state(chart: Chart, sentence: int, start: int, width: int) -> int:
    return chart.base + (chart.first[width, sentence] + start) * CELL * chart.d


@helper
def _children(chart: Chart, sentence: int, start: int, width: int, left_width: int) -> Children:
    left = _state(chart, sentence, start, left_width)
    right = _state(chart, sentence, start + left_width, width - left_width)
    return Children(left, right, left + 2 * chart.d, right + 7 * chart.d)


@kernel
def _cells_on_side(
    chart: Chart, lengths: Integers, side: int, narrowest: int, widest: int
) -> tuple[Integers, Integers]:
    """The states and gates of the cells that can be a child on `side`.

    A span at its sentence's end is never a left child, nor one at its start a right child.
    """
    states = np.empty((widest - narrowest + 1) * lengths.sum(), np.int64)
    count = 0
    for width in range(narrowest, widest + 1):
        for sentence in range(len(lengths)):
            for start in range(lengths[sentence] - width):
                states[count] = _state(chart, sentence, start + (side == RIGHT), width)
                count += 1
    return states[:count], states[:count] + (2 if side == LEFT else 7) * chart.d


@helper
def _score_splits(
    memory: Floats, query: Floats, chart: Chart, span: tuple[int, int, int], splits: Candidates
) -> int:
    """Composes and scores the splits of `span` (sentence, start, width). Returns the best."""
    sentence, start, width = span
    d, best = chart.d, 0
    for k in range(width - 1):
        at = k * WORK * d
        children = _children(chart, sentence, start, width, k + 1)
        if chart.exponentials:
            compose_exponentials(memory, children, splits.work, at, d)
        else:
            compose(memory, children, splits.work, at, d)
        splits.norm[k] = math.sqrt(dot(splits.work, at, splits.work, at, d))
        splits.score[k] = dot(splits.work, at, query, 0, d) / max(splits.norm[k], _EPSILON)
        if splits.score[k] > splits.score[best]:
            best = k
    return best


@helper
def _softmax(splits: Candidates, count: int, best: int) -> None:
    total = 0.0
    for k in range(count):
        splits.probability[k] = math.exp(splits.score[k] - splits.score[best])
        total += splits.probability[k]
    for k in range(count):
        splits.probability[k] /= total


@helper
def _span_at(chart: Chart, sentence: int, length: int, gap: int) -> tuple[int, int]:
    """The start and end of the best tree's constituent that splits before word `gap`."""
    start, end = 0, length
    for _ in range(length):
        split = start + chart.left_widths[chart.first[end - start, sentence] + start]
        if split == gap:
            break
        start, end = (split, end) if gap > split else (start, split)
    return start, end


@kernel
def forward(
    weights: Weights,
    group: Group,
    words: Floats,
    memory: Floats,
    chart: Chart,
    soft: bool,
    roots: Floats,
    nodes: Floats,
    spans: Integers,
) -> None:
    """Fills the chart, and the group's rows of `roots`, `nodes` and `spans`."""
    d, lengths = weights.d, group.lengths
    splits = _new_candidates(lengths[0], d)
    leaves(weights, group, words, memory, chart.base + np.arange(len(group.words)) * CELL * d)
    for width in range(2, lengths[0] + 1):
        for side in range(LEFT, RIGHT + 1):
            states, gates = _cells_on_side(chart, lengths, side, width - 1, width - 1)
            project(weights.maps[side], memory, states, gates)
            if chart.exponentials:
                for at in gates:
                    exponentiate(memory, at, d)
        for sentence in range(len(lengths)):
            for start in range(lengths[sentence] - width + 1):
                best = _score_splits(
                    memory, weights.vector, chart, (sentence, start, width), splits
                )
                chart.left_widths[chart.first[width, sentence] + start] = best + 1
                state = _state(chart, sentence, start, width)
                if soft or math.isnan(splits.score[best]):  # NaN must not pass for a choice.
                    _softmax(splits, width - 1, best)
                    clear(memory, state, 2 * d)
                    for k in range(width - 1):
                        weight = splits.probability[k]
                        add_scaled(memory, state, weight, splits.work, k * WORK * d, 2 * d)
                else:
                    copy(memory, state, splits.work, best * WORK * d, 2 * d)
    for sentence, row in enumerate(group.rows):
        copy(roots[row], 0, memory, _state(chart, sentence, 0, lengths[sentence]), d)
        for gap in range(lengths[sentence] - 1):
            start, end = _span_at(chart, sentence, lengths[sentence], gap + 1)
            spans[row, gap, 0], spans[row, gap, 1] = start, end
            if nodes.shape[1]:
                copy(nodes[row, gap], 0, memory, _state(chart, sentence, start, end - start), d)


@helper
def _span_backward(
    memory: Floats,
    grad: Floats,
    query: Floats,
    grad_query: Floats,
    chart: Chart,
    span: tuple[int, int, int],
    soft: bool,
    splits: Candidates,
) -> None:
    sentence, start, width = span
    d, work, gain = chart.d, splits.work, splits.gain
    state = _state(chart, sentence, start, width)
    if is_zero(grad, state, 2 * d):
        return
    _softmax(splits, width - 1, _score_splits(memory, query, chart, span, splits))
    winner = chart.left_widths[chart.first[width, sentence] + start] - 1
    # Gains are measured from the winner's, so that they do not cancel in a sharp softmax.
    winner_gain, mean_gain = dot(grad, state, work, winner * WORK * d, 2 * d), 0.0
    for k in range(width - 1):
        gain[k] = dot(grad, state, work, k * WORK * d, 2 * d) - winner_gain
        mean_gain += splits.probability[k] * gain[k]
    for k in range(width - 1):
        at = k * WORK * d
        weight = splits.probability[k] if soft else np.float32(k == winner)
        norm = max(splits.norm[k], _EPSILON)
        along_query = np.float32(splits.probability[k] * (gain[k] - mean_gain) / norm)
        if weight == 0 and along_query == 0:
            continue
        along_h = np.float32(along_query * splits.score[k] / norm if norm > _EPSILON else 0)
        add_scaled(grad_query, 0, along_query, work, at, d)
        for j in range(0, d, LANES):
            through_score = along_query * load(query, j) - along_h * load(work, at + j)
            store(work, at + j, weight * load(grad, state + j) + through_score)
            store(work, at + d + j, weight * load(grad, state + d + j))
        compose_backward(memory, grad, _children(chart, sentence, start, width, k + 1), work, at, d)


@kernel
def backward(
    weights: Weights,
    group: Group,
    memory: Floats,
    grad: Floats,
    chart: Chart,
    soft: bool,
    grad_roots: Floats,
    grad_nodes: Floats,
    out: Gradients,
) -> None:
    d, lengths = weights.d, group.lengths
    splits = _new_candidates(lengths[0], d)
    for sentence, row in enumerate(group.rows):
        copy(grad, _state(chart, sentence, 0, lengths[sentence]), grad_roots[row], 0, d)
        for gap in range(min(lengths[sentence] - 1, grad_nodes.shape[1])):
            start, end = _span_at(chart, sentence, lengths[sentence], gap + 1)
            state = _state(chart, sentence, start, end - start)
            add_scaled(grad, state, 1.0, grad_nodes[row, gap], 0, d)
    for width in range(lengths[0], 1, -1):
        for sentence in range(len(lengths)):
            for start in range(lengths[sentence] - width + 1):
                span = (sentence, start, width)
                _span_backward(memory, grad, weights.vector, out.vector, chart, span, soft, splits)
        for side in range(LEFT, RIGHT + 1):
            states, gates = _cells_on_side(chart, lengths, side, width - 1, width - 1)
            project_backward(weights.maps[side], grad, states, gates)
    for side in range(LEFT, RIGHT + 1):
        states, gates = _cells_on_side(chart, lengths, side, 1, lengths[0])
        weight_gradient(weights.maps[side], memory, grad, states, gates, out.maps[side])
    states = chart.base + np.arange(len(group.words)) * CELL * d
    leaves_backward(weights, group, memory, grad, states, out)

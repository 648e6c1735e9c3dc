"""The CKY kernels.

A cell holds h, c and its shares of a parent's gates as a left and as a right child. The backward
pass recomputes the candidates. `weights.vector` is the query of `CosineScorer`.

A long sentence's chart does not fit in the cache. So splits are scored ahead, for up to `BAND`
widths at a time, and a child that has been fetched serves many parents.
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
    measure_exponentials,
)
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import LEFT, RIGHT, leaves_backward
from lt_plugin.nn._kernels.cpu.runtime.affine import (
    project,
    project_backward,
    scratch,
    weight_gradient,
)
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
BAND = 16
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


class Part(NamedTuple):
    """One of the `total` parts into which threads divide the spans of each width."""

    number: int
    total: int


WHOLE = Part(0, 1)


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
def leaf_states(chart: Chart, words: int) -> Integers:
    return chart.base + np.arange(words) * CELL * chart.d


@kernel
def _new_candidates(length: int, kept: int, d: int) -> Candidates:
    """With work vectors for `kept` candidates at a time."""
    work, numbers = scratch(kept * WORK * d), np.empty((4, length), np.float32)
    return Candidates(work, numbers[0], numbers[1], numbers[2], numbers[3])


@helper
def _state(chart: Chart, sentence: int, start: int, width: int) -> int:
    first = chart.first[np.uint64(width), np.uint64(sentence)]  # No test for a negative index.
    return chart.base + (first + start) * (CELL * chart.d)


@helper
def _children(chart: Chart, sentence: int, start: int, width: int, left_width: int) -> Children:
    left = _state(chart, sentence, start, left_width)
    right = _state(chart, sentence, start + left_width, width - left_width)
    return Children(left, right, left + 2 * chart.d, right + 7 * chart.d)


@helper
def _starts(length: int, width: int, part: Part) -> range:
    """Where the part's spans of a width start. A start stays in one part for a whole band."""
    share = -(-(length - width // BAND * BAND + 1) // part.total)
    return range(part.number * share, min((part.number + 1) * share, length - width + 1))


@kernel
def _cells_on_side(
    chart: Chart, lengths: Integers, side: int, narrowest: int, widest: int, part: Part
) -> tuple[Integers, Integers]:
    """The states and gates of the cells that can be a child on `side`.

    A span at its sentence's end is never a left child, nor one at its start a right child.
    """
    states = np.empty((widest - narrowest + 1) * lengths.sum(), np.int64)
    count = 0
    for width in range(narrowest, widest + 1):
        for sentence, length in enumerate(lengths):
            for start in _starts(length, width, part):
                if start != (length - width if side == LEFT else 0):
                    states[count] = _state(chart, sentence, start, width)
                    count += 1
    return states[:count], states[:count] + (2 if side == LEFT else 7) * chart.d


@helper
def _compose(memory: Floats, chart: Chart, children: Children, work: Floats, at: int) -> None:
    if chart.exponentials:
        compose_exponentials(memory, children, work, at, chart.d)
    else:
        compose(memory, children, work, at, chart.d)


@helper
def _score(memory: Floats, chart: Chart, children: Children, query: Floats, work: Floats) -> float:
    """The score of the children's parent, which is not kept."""
    if chart.exponentials:
        along, square = measure_exponentials(memory, children, query, work, chart.d)
    else:
        compose(memory, children, work, 0, chart.d)
        along, square = dot(work, 0, query, 0, chart.d), dot(work, 0, work, 0, chart.d)
    return along / max(math.sqrt(square), np.float32(_EPSILON))


@helper
def _best(scores: Floats, count: int) -> int:
    best = 0
    for k in range(count):
        if scores[k] > scores[best]:
            best = k
    return best


@helper
def _softmax(scores: Floats, count: int, best: int, probability: Floats) -> None:
    total = 0.0
    for k in range(count):
        probability[k] = math.exp(scores[k] - scores[best])
        total += probability[k]
    for k in range(count):
        probability[k] /= total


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


@helper
def _score_ahead(
    memory: Floats,
    query: Floats,
    chart: Chart,
    sentence: int,
    length: int,
    width: int,
    part: Part,
    scores: Floats,
    work: Floats,
) -> None:
    """Scores the splits into children narrower than `width`, for that width and the next few.

    It covers `size` widths: the largest power of two that divides `width`, up to `BAND`. As in a
    Fenwick tree, earlier calls have scored the splits whose children are narrower than `since`.
    """
    size = min(width & -width, BAND)
    since = 0 if size == BAND else width - size
    starts, band = _starts(length, width, part), width // BAND * BAND
    for split in range(starts.start + 1, starts.stop + width - 1):
        for start in range(max(starts.start, split - width + 1), min(starts.stop, split)):
            left, found = split - start, scores[chart.first[1, sentence] + start]
            first = max(start + width, split + since if left < since else 0)
            for end in range(first, min(start + width + size, split + width, length + 1)):
                children = _children(chart, sentence, start, end - start, left)
                score = _score(memory, chart, children, query, work)
                found[np.uint64(end - start - band), np.uint64(left - 1)] = score


@helper
def _fill_cell(
    memory: Floats,
    chart: Chart,
    span: tuple[int, int, int],
    soft: bool,
    scores: Floats,
    splits: Candidates,
) -> None:
    """Writes the state of `span` (sentence, start, width), from the `scores` of its splits."""
    sentence, start, width = span
    d, work = chart.d, splits.work
    best, state = _best(scores, width - 1), _state(chart, sentence, start, width)
    chart.left_widths[chart.first[width, sentence] + start] = best + 1
    mixes = soft or math.isnan(scores[best])  # NaN must not pass for a choice.
    if mixes:
        _softmax(scores, width - 1, best, splits.probability)
    clear(memory, state, 2 * d)
    for k in range(width - 1) if mixes else range(best, best + 1):
        weight = splits.probability[k] if mixes else np.float32(1)
        if weight != 0:
            _compose(memory, chart, _children(chart, sentence, start, width, k + 1), work, 0)
            add_scaled(memory, state, weight, work, 0, 2 * d)


@kernel
def fill(
    weights: Weights,
    lengths: Integers,
    memory: Floats,
    chart: Chart,
    soft: bool,
    scores: Floats,
    narrowest: int,
    widest: int,
    part: Part,
) -> None:
    """Fills a part's cells of some widths, of which 1 is that of the leaves, already written.

    `scores` (words, `BAND`, splits) has a row for each span of the present band.
    """
    query, splits = weights.vector, _new_candidates(lengths[0], 1, weights.d)
    for width in range(narrowest, widest + 1):
        for sentence, length in enumerate(lengths):
            _score_ahead(memory, query, chart, sentence, length, width, part, scores, splits.work)
            for start in _starts(length, width, part) if width > 1 else range(0):
                found = scores[chart.first[1, sentence] + start, width % BAND]
                _fill_cell(memory, chart, (sentence, start, width), soft, found, splits)
        for side in range(LEFT, RIGHT + 1):
            states, gates = _cells_on_side(chart, lengths, side, width, width, part)
            project(weights.maps[side], memory, states, gates)
            if chart.exponentials:
                for at in gates:
                    exponentiate(memory, at, weights.d)


@kernel
def read_trees(
    group: Group, memory: Floats, chart: Chart, roots: Floats, nodes: Floats, spans: Integers
) -> None:
    """Writes the group's rows of `roots`, `nodes` and `spans`, from a full chart."""
    d, lengths = chart.d, group.lengths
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
    for k in range(width - 1):
        at = k * WORK * d
        _compose(memory, chart, _children(chart, sentence, start, width, k + 1), work, at)
        splits.norm[k] = math.sqrt(dot(work, at, work, at, d))
        splits.score[k] = dot(work, at, query, 0, d) / max(splits.norm[k], _EPSILON)
    _softmax(splits.score, width - 1, _best(splits.score, width - 1), splits.probability)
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
    splits = _new_candidates(lengths[0], lengths[0], d)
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
            states, gates = _cells_on_side(chart, lengths, side, width - 1, width - 1, WHOLE)
            project_backward(weights.maps[side], grad, states, gates)
    for side in range(LEFT, RIGHT + 1):
        states, gates = _cells_on_side(chart, lengths, side, 1, lengths[0], WHOLE)
        weight_gradient(weights.maps[side], memory, grad, states, gates, out.maps[side])
    leaves_backward(weights, group, memory, grad, leaf_states(chart, len(group.words)), out)

"""The inside-outside algorithm, for a few sentences at a time so that their charts stay in cache.

The chart holds probabilities, and each cell has a power of two as its scale. What float32 loses
to underflow is less than `FLOOR`, which is added to every inside probability, so the result is an
upper bound. The outside pass finds the share of it that is due to the floor, which bounds its
relative error.
"""

import math
from typing import NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.runtime.affine import Affine, project
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.simd import LANES, element, load, load_wide, store, total
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers, clear, copy, dot

FLOOR = 1e-30
BLOCK = 2 * LANES  # Rows are padded to a multiple of this.
_HALVINGS = np.append(0.5 ** np.arange(126), 0).astype(np.float32)


class Grammar(NamedTuple):
    """The rules among `d` nonterminals, as the map from children to parents and its transpose."""

    up: Affine
    down: Affine
    root: Floats
    d: int


class Chart(NamedTuple):
    """A batch's charts. The packed words come first, and then the wider spans by start and width.

    That keeps a sentence's cells together in memory, as those of `ChartIndex` are not.

    # Attributes

    memory :
        Four tables with a row a cell. `inside`, at 0, has each nonterminal's inside probability.
        `as_child` has two for each parent: P(the span | it is that parent's left, or right, child).
        `outside` and `as_child_grad` are the gradients of log P with respect to those.
    pairs :
        For each word, the cell of the span of two words that it starts.
    scales, sum_scales, factors :
        The exponent of a cell's rows; that of its sum over splits; and the factor, potential
        included, that turns the sum into the row of `inside`.
    """

    memory: Floats
    as_child: int
    outside: int
    as_child_grad: int
    pairs: Integers
    potentials: np.ndarray
    scales: Integers
    sum_scales: Integers
    factors: Floats


class Results(NamedTuple):
    """Each cell's marginal. Each sentence's log P, and a bound on the error of that."""

    marginals: Floats
    log_probs: np.ndarray
    errors: np.ndarray


class _Terms(NamedTuple):
    """A sum of weighted products of two rows: each term's weight and the rows' offsets."""

    weights: Floats
    first: Integers
    second: Integers


@kernel
def inside_outside(
    grammar: Grammar,
    chart: Chart,
    starts: Integers,
    lengths: Integers,
    rows: Integers,
    out: Results,
) -> None:
    """Fills the charts of the sentences `rows`, longest first, given `as_child` of their words."""
    longest, d = lengths[rows[0]], grammar.d
    offsets = np.empty((2, longest), np.int64)
    terms = _Terms(np.empty(longest, np.float32), offsets[0], offsets[1])
    for width in range(2, longest + 1):
        for row in rows:
            for word in range(starts[row], starts[row] + lengths[row] - width + 1):
                _join(chart, d, word, width, terms)
        cells = _children(chart, starts, lengths, rows, width)
        project(grammar.up, chart.memory, cells * d, chart.as_child + cells * 2 * d)

    for width in range(longest, 0, -1):
        for row in rows:
            start, end = starts[row], starts[row] + lengths[row]
            for word in range(start, end - width + 1):
                _collect(chart, d, word, width, word - start, end - word - width, terms)
        if width > 1:
            cells = _children(chart, starts, lengths, rows, width)
            grads = chart.as_child_grad + cells * 2 * d
            project(grammar.down, chart.memory, grads, chart.outside + cells * d)
            for row in rows:
                if lengths[row] == width:
                    _finish_root(grammar, chart, _cell(chart, starts[row], width), row, out)
                for word in range(starts[row], starts[row] + lengths[row] - width + 1):
                    _finish_outside(chart, d, _cell(chart, word, width), row, out)


@helper
def _cell(chart: Chart, word: int, width: int) -> int:
    return word if width == 1 else element(chart.pairs, word) + width - 2


@kernel
def _children(
    chart: Chart, starts: Integers, lengths: Integers, rows: Integers, width: int
) -> Integers:
    """The cells of `width` words that are not a whole sentence."""
    cells, count = np.empty(len(rows) * lengths[rows[0]], np.int64), 0
    for row in rows:
        if lengths[row] > width:
            for word in range(starts[row], starts[row] + lengths[row] - width + 1):
                cells[count] = _cell(chart, word, width)
                count += 1
    return cells[:count]


@helper
def _join(chart: Chart, d: int, word: int, width: int, terms: _Terms) -> None:
    """Sums over a span's splits, to give its row of `inside` and its scales."""
    cell, largest = _cell(chart, word, width), -(1 << 62)
    for split in range(1, width):
        left, right = _cell(chart, word, split), _cell(chart, word + split, width - split)
        largest = max(largest, element(chart.scales, left) + element(chart.scales, right))
    for split in range(1, width):
        left, right = _cell(chart, word, split), _cell(chart, word + split, width - split)
        terms.weights[split - 1] = _weight(chart, largest, left, right)
        terms.first[split - 1] = chart.as_child + left * 2 * d
        terms.second[split - 1] = chart.as_child + right * 2 * d + d
    _sum_products(chart.memory, cell * d, d, terms, width - 1, FLOOR)
    potential = chart.potentials[cell] / math.log(2)
    shift = math.ceil(math.log2(_sum(chart.memory, cell * d, d)) + potential)
    chart.sum_scales[cell], chart.scales[cell] = largest, largest + shift
    chart.factors[cell] = np.exp2(potential - shift)
    _scale(chart.memory, cell * d, d, chart.factors[cell])


@helper
def _collect(
    chart: Chart, d: int, word: int, width: int, before: int, after: int, terms: _Terms
) -> None:
    """Sums over a span's parents, to give its row of `as_child_grad`.

    Its sentence has `before` words before it, and `after` words after it.
    """
    cell = _cell(chart, word, width)
    for side in range(2):
        siblings = before if side else after
        for k in range(siblings):
            parent = _cell(chart, word - k - 1 if side else word, width + k + 1)
            sibling = _cell(chart, word - k - 1 if side else word + width, k + 1)
            terms.weights[k] = _weight(chart, element(chart.sum_scales, parent), cell, sibling)
            terms.first[k] = chart.outside + parent * d
            terms.second[k] = chart.as_child + (2 * sibling + 1 - side) * d
        to = chart.as_child_grad + (2 * cell + side) * d
        _sum_products(chart.memory, to, d, terms, siblings, 0.0)


@helper
def _finish_root(grammar: Grammar, chart: Chart, cell: int, row: int, out: Results) -> None:
    """Sets a sentence's log P, and the outside row of its widest span."""
    d = grammar.d
    probability = dot(chart.memory, cell * d, grammar.root, 0, d) + FLOOR
    out.log_probs[row] = math.log(probability) + chart.scales[cell] * math.log(2)
    out.errors[row] = FLOOR / probability
    copy(chart.memory, chart.outside + cell * d, grammar.root, 0, d)
    _scale(chart.memory, chart.outside + cell * d, d, 1 / probability)


@helper
def _finish_outside(chart: Chart, d: int, cell: int, row: int, out: Results) -> None:
    """Sets a span's marginal, and rescales its outside row to be the gradient of its sum."""
    at = chart.outside + cell * d
    out.marginals[cell] = dot(chart.memory, cell * d, chart.memory, at, d)
    _scale(chart.memory, at, d, chart.factors[cell])
    out.errors[row] += FLOOR * _sum(chart.memory, at, d)


@helper
def _weight(chart: Chart, scale: int, left: int, right: int) -> float:
    """The factor that brings the product of two cells' rows to `scale`."""
    below = scale - element(chart.scales, left) - element(chart.scales, right)
    # Unsigned, so that the scales that a NaN leaves cannot reach outside the table.
    return _HALVINGS[min(np.uint64(below), np.uint64(len(_HALVINGS) - 1))]


@helper
def _sum_products(memory: Floats, to: int, d: int, terms: _Terms, count: int, start: float) -> None:
    """Writes `start` plus the first `count` terms at `to`."""
    clear(memory, to, BLOCK)
    initial = load_wide(memory, to) + start
    for j in range(0, d, BLOCK):
        sums = initial
        for k in range(count):
            a, b = element(terms.first, k) + j, element(terms.second, k) + j
            sums += element(terms.weights, k) * load_wide(memory, a) * load_wide(memory, b)
        store(memory, to + j, sums)


@helper
def _sum(memory: Floats, at: int, d: int) -> float:
    sums = load(memory, at)
    for j in range(LANES, d, LANES):
        sums += load(memory, at + j)
    return total(sums)


@helper
def _scale(memory: Floats, at: int, d: int, factor: float) -> None:
    for j in range(0, d, LANES):
        store(memory, at + j, factor * load(memory, at + j))

"""The sums over splits of the inside-outside algorithm, for the spans of one width."""

from typing import NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers


class Chart(NamedTuple):
    """For each cell and parent, P(the span | it is that parent's left or right child).

    That is `rows` (cells, 2, N) times e to the cell's entry in `scales`. The other fields are
    `ChartIndex`'s.
    """

    rows: Floats
    scales: Floats
    narrower: Integers
    rank: Integers
    first_words: Integers


@helper
def _children(chart: Chart, span: int, width: int, split: int) -> tuple[int, int, float]:
    """The left and the right cell, and the scale of their product."""
    left = chart.narrower[split] + span
    right = chart.narrower[width - split] + chart.rank[chart.first_words[span] + split]
    return left, right, chart.scales[left] + chart.scales[right]


@kernel
def join(chart: Chart, width: int, inside: Floats) -> None:
    """Adds the spans' inside probabilities to `inside` (spans, N), and sets their scales."""
    for span in range(len(inside)):
        row, largest = inside[span], _children(chart, span, width, 1)[2]
        for split in range(2, width):
            largest = max(largest, _children(chart, span, width, split)[2])
        chart.scales[chart.narrower[width] + span] = largest
        for split in range(1, width):
            left, right, scale = _children(chart, span, width, split)
            weight = np.exp(scale - largest)
            _add_product(row, weight, chart.rows[left, 0], chart.rows[right, 1])


@kernel
def spread(chart: Chart, width: int, outside: Floats, grad: Floats) -> None:
    """Adds to the gradient of `chart.rows`, given that of the spans' scaled inside rows."""
    for span in range(len(outside)):
        row, own_scale = outside[span], chart.scales[chart.narrower[width] + span]
        for split in range(1, width):
            left, right, scale = _children(chart, span, width, split)
            weight = np.exp(scale - own_scale)
            _add_product(grad[left, 0], weight, row, chart.rows[right, 1])
            _add_product(grad[right, 1], weight, row, chart.rows[left, 0])


@helper
def _add_product(to: Floats, weight: float, a: Floats, b: Floats) -> None:
    for k in range(len(to)):
        to[k] += weight * a[k] * b[k]

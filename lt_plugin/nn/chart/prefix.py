"""The probability that a grammar's sentence starts with given words (Jelinek and Lafferty 1991)."""

import torch
from torch import Tensor

from lt_plugin.nn.chart.inside import log_matmul
from lt_plugin.nn.layout import ChartIndex, Sentences

_NEWTON_STEPS = 60  # Each gains at least one bit.


def prefixes(
    sentences: Sentences, index: ChartIndex, words: Tensor, children: Tensor, root: Tensor
) -> Tensor:
    """For each cell, log P(a sentence starts with the span's words), in float64.

    The arguments are those of `inside`. Derivations that never end are left out, so that the
    probabilities of all sentences sum to 1. It takes O(n²N² + n³N) time, as `inside` does.
    """
    # In float32 the rules can sum to a little over 1, which leaves `_finite_share` no solution.
    words, (left, right), root = words.double(), children.double().softmax(-1), root.double().exp()
    sizes = [len(left), words.size(1)]
    finite = _finite_share(left, right)
    # A prefix may end in the left child, and then the right child is anything finite.
    left_corner = (right @ finite)[:, None] * left
    from_spans, from_words = left_corner.split(sizes, 1)
    chains = torch.linalg.inv(torch.eye(sizes[0]).to(left) - from_spans).clamp(min=0)
    # These take a span's probabilities by symbol to those by parent and, last, that from S.
    ends = torch.cat([right, root[None] / (root @ finite)])
    ends_of_spans = ends[:, : sizes[0]] @ chains
    ends_of_words = ends[:, sizes[0] :] + ends_of_spans @ from_words
    left_of_spans, left_of_words = left.split(sizes, 1)
    right_of_spans, right_of_words = right.split(sizes, 1)

    # For each parent: the span is its left child, is its right child, or starts its right child.
    as_left, as_right = words.new_empty(2, index.cells, sizes[0])
    as_start = words.new_empty(index.cells, sizes[0] + 1)
    cells = index.of_width(1)
    as_left[cells] = log_matmul(words, left_of_words.T)
    as_right[cells] = log_matmul(words, right_of_words.T)
    as_start[cells] = log_matmul(words, ends_of_words.T)
    for width in range(2, sentences.longest + 1):
        cells, (first, second) = index.of_width(width), index.children(width)
        before = as_left[first]  # shape: (spans, splits, N)
        whole = (before + as_right[second]).logsumexp(1)
        started = (before + as_start[second, :-1]).logsumexp(1)
        as_left[cells] = log_matmul(whole, left_of_spans.T)
        as_right[cells] = log_matmul(whole, right_of_spans.T)
        as_start[cells] = log_matmul(started, ends_of_spans.T)
    return as_start[:, -1]


def _finite_share(left: Tensor, right: Tensor) -> Tensor:
    """For each symbol, the probability that its derivation ends.

    That is the least solution of z = (left·z)(right·z), which Newton's method finds from zero.
    """
    size = len(left)
    shares = torch.cat([left.new_zeros(size), left.new_ones(left.size(1) - size)])
    for _ in range(_NEWTON_STEPS):
        of_left, of_right = left @ shares, right @ shares
        missing = of_left * of_right - shares[:size]
        if missing.max() < 1e-14:
            break
        slopes = of_right[:, None] * left[:, :size] + of_left[:, None] * right[:, :size]
        shares[:size] += torch.linalg.solve(torch.eye(size).to(left) - slopes, missing)
    return shares

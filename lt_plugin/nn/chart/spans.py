"""A distribution over binary trees in which a tree's log-score is the sum of its spans' scores.

Scores and marginals are (batch, longest, longest + 1), with a span's at `[row, start, end]`.
Every span counts, single words and the whole sentence too. A score of -inf forbids its span.
Entries that are no span of the row's first `lengths[row]` words are ignored.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lt_plugin.nn.backend import Call, Operation, numba_kernel
from lt_plugin.nn.layout import ChartIndex, Sentences
from lt_plugin.nn.layout.autograd import eager, first_order
from lt_plugin.nn.selection import precise

# Stands for -inf, which would make NaN of the gradient of a sum of forbidden splits.
_FORBIDDEN = -1e30


def log_partition(scores: Tensor, lengths: Sequence[int], backend: str = "auto") -> Tensor:
    """The log of the sum over all trees of e to the tree's score, (batch,). It has a gradient.

    >>> log_partition(torch.zeros(1, 4, 5), [4], "portable").exp().round()  # five trees
    tensor([5.])
    """
    return _LogPartition.apply(precise(scores), lengths, backend)


def marginals(scores: Tensor, lengths: Sequence[int], backend: str = "auto") -> Tensor:
    """The probability that each span is in the tree, and zero for entries that are no span."""
    return _run(SUM, scores, lengths, backend)[1]


def best_tree(scores: Tensor, lengths: Sequence[int], backend: str = "auto") -> Tensor:
    """The tree with the largest score, laid out like `Parse.spans`. Ties branch to the right.

    >>> scores = torch.zeros(1, 3, 4)
    >>> scores[0, 0, 2] = 1
    >>> best_tree(scores, [3], "portable").tolist()
    [[[0, 2], [0, 3]]]
    """
    return _run(BEST, scores, lengths, backend)


def crossing(brackets: Tensor) -> Tensor:
    """For each span, whether it crosses one of those that are true in `brackets`.

    Forbidding these leaves the trees that agree with a flat or partial tree.

    >>> brackets = torch.zeros(1, 3, 4, dtype=torch.bool)
    >>> brackets[0, 0, 2] = True
    >>> crossing(brackets).nonzero().tolist()
    [[0, 1, 3]]
    """
    longest = brackets.size(1)
    place = torch.arange(longest + 1, device=brackets.device)
    start, end = place[:-1, None], place[None, :]
    furthest_end = (brackets * end).amax(2)  # of the brackets that start at each place
    earliest_start = torch.where(brackets, start, longest).amin(1)  # of those that end there
    # Running extremes over the places strictly inside a span, shifted to leave out its end.
    inner = end > start
    ends = (torch.nn.functional.pad(furthest_end, (0, 1))[:, None] * inner).cummax(2).values
    starts = torch.where(inner, earliest_start[:, None], longest).cummin(2).values
    return ((ends.roll(1, 2) > end) | (starts.roll(1, 2) < start)) & inner


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, lengths: Sequence[int], backend: str) -> Tensor:
        total, found = _run(SUM, scores, lengths, backend)
        ctx.save_for_backward(found, scores)
        return total

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad[:, None, None] * ctx.saved_tensors[0], None, None


@eager
def _run(operation: Operation, scores: Tensor, lengths: Sequence[int], backend: str) -> Any:
    if scores.dim() != 3 or scores.size(2) != scores.size(1) + 1:
        raise ValueError(f"scores must be (batch, longest, longest + 1), not {tuple(scores.shape)}")
    batch, longest, _ = scores.shape
    if not batch or len(lengths) != batch or not all(0 < n <= longest for n in lengths):
        raise ValueError(f"lengths must be {batch} integers from 1 to {longest}")
    scores = precise(scores.detach()).clamp(min=_FORBIDDEN)
    return operation(Call(backend, scores.device, scores.dtype), scores, lengths)


def _cells(scores: Tensor, lengths: Sequence[int]) -> tuple[Sentences, ChartIndex, tuple]:
    """The packed chart, and where each of its cells is in `scores`."""
    sentences = Sentences(lengths, scores.device)
    index = ChartIndex(sentences)
    sentence, start, end = index.coordinates()
    return sentences, index, (sentences.tensor(sentences.rows)[sentence], start, end)


def _inside_outside(scores: Tensor, lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
    sentences, index, places = _cells(scores, lengths)
    inside, widths = scores[places], range(2, sentences.longest + 1)
    for width in widths:
        left, right = index.children(width)
        inside[index.of_width(width)] += (inside[left] + inside[right]).logsumexp(-1)
    tops = index.cell(sentences.starts, sentences.sizes)
    found = torch.zeros_like(inside).index_fill_(0, tops, 1)
    for width in reversed(widths):  # A span shares its probability among its splits.
        left, right = index.children(width)
        shares = found[index.of_width(width), None] * (inside[left] + inside[right]).softmax(-1)
        found[left] += shares
        found[right] += shares
    return sentences.restore(inside[tops]), torch.zeros_like(scores).index_put_(places, found)


def _best_tree(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    sentences, index, places = _cells(scores, lengths)
    best = scores[places]
    left_widths = torch.zeros_like(best, dtype=torch.long)
    for width in range(2, sentences.longest + 1):
        left, right = index.children(width)
        total, split = (best[left] + best[right]).max(-1)
        best[index.of_width(width)] += total
        left_widths[index.of_width(width)] = split + 1
    spans = index.spans(left_widths).masked_fill(~sentences.gap_mask()[..., None], -1)
    padding = 0, 0, 0, scores.size(1) - sentences.longest
    return torch.nn.functional.pad(sentences.restore(spans), padding, value=-1)


SUM = Operation("span marginals", _inside_outside, numba_kernel("span_sum"))
BEST = Operation("best tree", _best_tree, numba_kernel("span_best"))

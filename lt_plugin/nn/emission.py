"""A softmax over a whole vocabulary, of which only a batch's words are needed."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from lt_plugin.nn.layout.autograd import first_order
from lt_plugin.nn.selection import precise

# Terms this far below the largest add nothing, and would be denormal numbers, which are slow.
_NEGLIGIBLE = -60


def emission(symbols: Tensor, word_vectors: Tensor, words: Tensor) -> Tensor:
    """log P(word | symbol), (words, symbols), where the scores are products of their vectors.

    >>> emission(torch.ones(1, 2), torch.eye(2), torch.tensor([1])).exp()
    tensor([[0.5000]])
    """
    # Unlike indexing, `index_select` has a gradient that repeats on several threads.
    scores = precise(word_vectors.index_select(0, words) @ symbols.T)
    return scores - _LogNormalizer.apply(symbols, word_vectors)


class _LogNormalizer(torch.autograd.Function):
    """The log-sum-exp of each symbol's scores. The backward pass has only matrix products."""

    @staticmethod
    def forward(ctx: FunctionCtx, symbols: Tensor, word_vectors: Tensor) -> Tensor:
        scores = precise(symbols @ word_vectors.T)
        largest = scores.amax(-1, keepdim=True)
        terms = scores.sub_(largest).clamp_(min=_NEGLIGIBLE).exp_()
        sums = terms.sum(-1, keepdim=True)
        ctx.save_for_backward(symbols, word_vectors, terms, sums)
        return (sums.log() + largest)[:, 0]

    @staticmethod
    @first_order
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None]:
        symbols, word_vectors, terms, sums = ctx.saved_tensors
        weights = grad[:, None] / sums
        of_vectors = terms.T @ (symbols * weights) if ctx.needs_input_grad[1] else None
        return (terms @ precise(word_vectors)) * weights, of_vectors

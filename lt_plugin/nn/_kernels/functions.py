"""The kernels as differentiable torch functions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional as F

from lt_plugin.nn._kernels import batch
from lt_plugin.nn._kernels.affine import pack, unpack
from lt_plugin.nn._kernels.cell import LARGEST_EXPONENT
from lt_plugin.nn._kernels.group import Weights
from lt_plugin.nn._kernels.parsers import BssrParser, CkyParser, Parser
from lt_plugin.nn._kernels.simd import padded
from lt_plugin.nn.cell import TreeLstmCell

if TYPE_CHECKING:
    from lt_plugin.nn.bssr import ActionScorer

_graph_is_retained = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", lambda: True)


def fused_cky(
    lengths: Sequence[int], words: Tensor, cell: TreeLstmCell, query: Tensor, soft: bool
) -> tuple[Tensor, Tensor]:
    """The vectors and spans of packed sentences."""
    with torch.no_grad():  # |h| < 1, so this bounds either child's share of any gate.
        largest = (cell.U.abs().view(len(cell.b), 2, -1).sum(2).amax(1) + cell.b.abs()).max()
    parser = CkyParser(soft, exponentials=largest.item() <= LARGEST_EXPONENT)
    vectors, spans = _apply(parser, lengths, words, cell, _pad(query))
    return vectors, spans


def fused_bssr(
    lengths: Sequence[int],
    words: Tensor,
    cell: TreeLstmCell,
    scorer: "ActionScorer",
    places: int,
    trees: int,
    renormalize: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The roots, scores and spans of the final beams of packed sentences."""
    logit = torch.cat([_pad(scorer.A[0] - scorer.A[1]), scorer.a[:1] - scorer.a[1:]])
    maps = scorer.W_s1, None, scorer.W_s2, None, scorer.W_q, None
    parser = BssrParser(places, trees, renormalize)
    roots, scores, spans = _apply(parser, lengths, words, cell, logit, *maps)
    return roots, scores, spans


def _apply(
    parser: Parser,
    lengths: Sequence[int],
    words: Tensor,
    cell: TreeLstmCell,
    scorer: Tensor,
    *scorer_maps: Tensor | None,
) -> list[Tensor]:
    u_left, u_right = cell.U.chunk(2, 1)
    tensors = _pad(words), scorer, *cell.leaf_weights(), u_left, cell.b, u_right, None, *scorer_maps
    keep = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)
    roots, *others = _Parse.apply(parser, lengths, cell.hidden_dim, keep, *tensors)
    return [roots[..., : cell.hidden_dim], *others]


def _pad(tensor: Tensor) -> Tensor:
    return F.pad(tensor, (0, padded(tensor.size(-1)) - tensor.size(-1)))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _Parse(torch.autograd.Function):
    """Takes the words, the scorer's vector, then a weight and a bias (or None) for each map."""

    @staticmethod
    def forward(
        ctx: Any,
        parser: Parser,
        lengths: Sequence[int],
        d: int,
        keep: bool,
        words: Tensor,
        scorer: Tensor,
        *maps: Any,
    ) -> tuple[Tensor, ...]:
        packed = (
            pack(weight.detach().numpy(), None if bias is None else _array(bias), d, keep)
            for weight, bias in zip(maps[::2], maps[1::2], strict=True)
        )
        weights = Weights(tuple(packed), _array(scorer), padded(d))
        arrays, shares = batch.forward(
            parser,
            weights,
            np.array(lengths, np.int64),
            _array(words),
            torch.get_num_threads(),
            keep,
        )
        outputs = tuple(map(torch.from_numpy, arrays))
        if keep:
            ctx.parser, ctx.weights, ctx.shares = parser, weights, shares
            ctx.d, ctx.words = d, words.shape
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.shares is None:
            raise RuntimeError("to go backward through an encoder twice, set retain_graph=True")
        arrays = tuple(map(_array, grads[:-1]))
        out = batch.backward(ctx.parser, ctx.weights, ctx.shares, arrays, ctx.words)
        if not _graph_is_retained():  # The caller may hold on to the loss, and with it `ctx`.
            ctx.shares = None
        found = [out.words, out.scorer]
        for gradient, affine in zip(out.maps, ctx.weights.maps, strict=True):
            found += unpack(gradient, affine, ctx.d)
        wanted = zip((None,) * 4 + tuple(found), ctx.needs_input_grad, strict=True)
        return tuple(torch.from_numpy(array) if needed else None for array, needed in wanted)

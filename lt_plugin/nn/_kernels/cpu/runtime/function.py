"""A parser's kernels as one differentiable torch function."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.nn._kernels.cpu.runtime import batch
from lt_plugin.nn._kernels.cpu.runtime.affine import pack, unpack
from lt_plugin.nn._kernels.cpu.runtime.group import Parser, Weights
from lt_plugin.nn._kernels.cpu.runtime.simd import padded
from lt_plugin.nn.layout.autograd import eager, first_order

_graph_is_retained = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", lambda: True)


class Map(NamedTuple):
    """An affine map whose outputs are parts of `size` numbers. Each part gets its own padding."""

    weight: Tensor
    bias: Tensor | None
    size: int


def run_parser(
    parser: Parser,
    lengths: Sequence[int],
    words: Tensor,
    maps: Sequence[Map],
    vector: Tensor,
    workers: int | None = None,
) -> tuple[Tensor, ...]:
    """The parser's outputs. The first map's size is d, to which their vectors are cut.

    The sentences are divided among `workers` threads, by default all of torch's.
    """
    tensors = pad(words), vector, *(tensor for map in maps for tensor in map[:2])
    keep = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)
    sizes = [map.size for map in maps]
    settings = parser, np.array(lengths, np.int64), sizes, workers or torch.get_num_threads(), keep
    roots, nodes, *others = _Parse.apply(settings, *tensors)
    return roots[..., : sizes[0]], nodes[..., : sizes[0]], *others


def pad(tensor: Tensor) -> Tensor:
    """`tensor` with zeros to whole SIMD vectors on its last axis."""
    return F.pad(tensor, (0, padded(tensor.size(-1)) - tensor.size(-1)))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


class _Parse(torch.autograd.Function):
    """Takes its settings, the words, `Weights.vector`, then each map's weight and bias."""

    @staticmethod
    def forward(
        ctx: Any, settings: tuple, words: Tensor, vector: Tensor, *maps: Any
    ) -> tuple[Tensor, ...]:
        parser, lengths, sizes, workers, keep = settings
        packed = (
            pack(weight.detach().numpy(), None if bias is None else _array(bias), size, keep)
            for weight, bias, size in zip(maps[::2], maps[1::2], sizes, strict=True)
        )
        weights = Weights(tuple(packed), _array(vector), padded(sizes[0]))
        arrays, shares = batch.forward(parser, weights, lengths, _array(words), workers, keep)
        outputs = tuple(map(torch.from_numpy, arrays))
        if keep:
            ctx.parser, ctx.weights, ctx.shares = parser, weights, shares
            ctx.sizes, ctx.words = sizes, words.shape
            ctx.save_for_backward(outputs[0])  # For `first_order`.
        return outputs

    @staticmethod
    @eager
    @first_order
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.shares is None:
            raise RuntimeError("to go backward through an encoder twice, set retain_graph=True")
        arrays = tuple(map(_array, grads[:-1]))
        out = batch.backward(ctx.parser, ctx.weights, ctx.shares, arrays, ctx.words)
        if not _graph_is_retained():  # The caller may hold on to the loss, and with it `ctx`.
            ctx.shares = None
        found = [out.words, out.vector]
        for gradient, affine, size in zip(out.maps, ctx.weights.maps, ctx.sizes, strict=True):
            found += unpack(gradient, affine, size)
        wanted = zip((None, *found), ctx.needs_input_grad, strict=True)
        return tuple(torch.from_numpy(array) if needed else None for array, needed in wanted)

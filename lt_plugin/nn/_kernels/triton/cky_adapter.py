"""`cky.fill_chart` on the Triton kernels."""

from typing import Any

import torch
import triton
from torch import Tensor

from lt_plugin.nn._kernels.triton import cky, runtime
from lt_plugin.nn.cells.tree_lstm import TreeLstmCell
from lt_plugin.nn.layout import ChartIndex, Sentences
from lt_plugin.nn.layout.autograd import eager, first_order


def run(
    sentences: Sentences, words: Tensor, cell: TreeLstmCell, query: Tensor, soft: bool, nodes: bool
) -> tuple[Tensor, Tensor, Tensor | None]:
    index = ChartIndex(sentences)
    with runtime.on_device(words.device):
        leaves = cell.leaves(words.index_select(0, index.first_words).float())
        both_sides = torch.cat(cell.U.chunk(2, 1))
        picked, spans = _Chart.apply(
            sentences, index, soft, nodes, leaves, both_sides, cell.b, query
        )
    return picked[:, 0], spans, picked[:, 1:] if nodes else None


def _constants(d: int, soft: bool) -> dict[str, Any]:
    block = max(32, triton.next_power_of_2(d))
    return {"SOFT": soft, "D": d, "BLOCK": block, "num_warps": max(1, block // 128)}


class _Chart(torch.autograd.Function):
    """Gives each sentence's root and, after it, its nodes. Then the spans."""

    @staticmethod
    def forward(
        ctx: Any,
        sentences: Sentences,
        index: ChartIndex,
        soft: bool,
        nodes: bool,
        leaves: Tensor,
        both_sides: Tensor,
        bias: Tensor,
        query: Tensor,
    ) -> tuple[Tensor, Tensor]:
        d, gaps = len(query), sentences.longest - 1
        hs, cs, shares = (runtime.empty(leaves, index.cells, size) for size in (d, d, 10 * d))
        hs[: len(leaves)], cs[: len(leaves)] = leaves.chunk(2, 1)
        tops = runtime.empty(leaves, index.cells)
        left_widths = runtime.zeros(leaves, index.cells, dtype=torch.int32)
        chart = (
            *(hs, cs, shares, runtime.dense(bias), runtime.dense(query)),
            *(index.narrower, index.rank, index.first_words, tops, left_widths),
        )
        constants, transposed = _constants(d, soft), both_sides.T
        for width in range(2, sentences.longest + 1):
            newest, cells = index.of_width(width - 1), index.of_width(width)
            torch.mm(hs[newest], transposed, out=shares[newest])
            runtime.launch(cky.fill_width, cells.stop - cells.start, *chart, width, **constants)

        spans = runtime.empty(leaves, len(sentences), gaps, 2, dtype=torch.long)
        if gaps:
            layout = index.narrower, index.rank, sentences.starts, sentences.sizes
            runtime.launch(
                cky.write_spans,
                len(spans),
                spans,
                left_widths,
                *layout,
                gaps,
                BLOCK=32,
                num_warps=1,
            )
        wanted = index.cell(sentences.starts, sentences.sizes)[:, None]
        if nodes:
            wanted = torch.cat([wanted, index.cells_of(spans)], 1)
        picked = hs[wanted]
        ctx.index, ctx.longest, ctx.constants = index, sentences.longest, constants
        ctx.save_for_backward(picked, wanted, both_sides, *chart)
        return picked, spans

    @staticmethod
    @eager
    @first_order
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        _, wanted, both_sides, *chart = ctx.saved_tensors
        index, hs = ctx.index, chart[0]
        d = hs.size(1)
        grads = [runtime.zeros(hs, len(hs), size) for size in (d, 2 * d, 10 * d, d)]
        grad_hs, grad_cs, grad_shares, grad_queries = grads
        # At most two terms that are not zero meet in a row, so their order cannot matter.
        grad_hs.index_add_(0, wanted.flatten(), grad.flatten(0, 1))
        with runtime.on_device(hs.device):
            for width in range(ctx.longest, 1, -1):
                done, cells = index.of_width(width - 1), index.of_width(width)
                spans = cells.stop - cells.start
                runtime.launch(cky.width_backward, spans, *chart, *grads, width, **ctx.constants)
                grad_hs[done].addmm_(grad_shares[done], both_sides)
            words = index.of_width(1)
            grad_leaves = torch.cat([grad_hs[words], grad_cs[words, :d] + grad_cs[words, d:]], 1)
            weights = grad_shares.T @ hs, grad_shares[:, : 5 * d].sum(0), grad_queries.sum(0)
        return None, None, None, None, grad_leaves, *weights

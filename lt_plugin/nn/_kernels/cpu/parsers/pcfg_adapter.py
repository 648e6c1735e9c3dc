"""`pcfg.inside` on the CPU kernels: probabilities, with one logarithmic scale a span."""

from typing import Any

import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.parsers import pcfg
from lt_plugin.nn._kernels.cpu.runtime.denormals import flush_denormals
from lt_plugin.nn.layout import ChartIndex, Sentences
from lt_plugin.nn.layout.autograd import eager, first_order

_TINY = torch.finfo(torch.float32).tiny


def run(
    sentences: Sentences,
    index: ChartIndex,
    words: Tensor,
    children: Tensor,
    root: Tensor,
    potentials: Tensor | None,
    probe: Tensor | None,
) -> Tensor:
    size, several = children.size(2), sentences.longer_than(1)
    tops = index.cell(sentences.starts, sentences.sizes)
    scale = words.detach().amax(-1, keepdim=True)
    of_words = (words - scale).exp() @ children[size:].flatten(1)
    found, scales = _Inside.apply(
        index,
        sentences.longest,
        tops[:several],
        scale[:, 0],
        of_words,
        children[:size],
        potentials,
        probe,
    )
    of_spans = (found @ root[:size].exp() + _TINY).log() + scales
    return torch.cat([of_spans, (words[tops[several:]] + root[size:]).logsumexp(-1)])


class _Inside(torch.autograd.Function):
    """From the words' rows of the chart to the inside rows and scales of the cells `tops`."""

    @staticmethod
    @flush_denormals()
    def forward(
        ctx: Any,
        index: ChartIndex,
        longest: int,
        tops: Tensor,
        word_scales: Tensor,
        of_words: Tensor,
        children: Tensor,
        potentials: Tensor | None,
        probe: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        size, words = len(children), index.of_width(1)
        inside, scales = children.new_zeros(index.cells, size), children.new_empty(index.cells)
        chart = children.new_empty(index.cells, 2 * size)
        chart[words], scales[words] = of_words, word_scales
        arrays = _arrays(chart, scales, index)
        for width in range(2, longest + 1):
            cells = index.of_width(width)
            rows = inside[cells]
            pcfg.join(arrays, width, rows.numpy())
            largest = rows.amax(-1, keepdim=True).clamp_(min=_TINY)
            scales[cells] += largest[:, 0].log()
            if potentials is not None:
                scales[cells] += potentials[cells]
            torch.mm(rows.div_(largest), children.flatten(1), out=chart[cells])
        ctx.index, ctx.longest, ctx.potentials = index, longest, potentials
        ctx.save_for_backward(tops, inside, chart, scales, children, of_words)
        ctx.mark_non_differentiable(top_scales := scales[tops])
        return inside[tops], top_scales

    @staticmethod
    @eager
    @first_order
    @flush_denormals()
    def backward(ctx: Any, grad_tops: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        tops, inside, chart, scales, children, _ = ctx.saved_tensors
        index, size = ctx.index, len(children)
        outside, grad = torch.zeros_like(inside), torch.zeros_like(chart)
        outside[tops], scales = grad_tops, scales.clone()
        arrays, totals = _arrays(chart, scales, index), grad.view(-1, 2, size).numpy()
        for width in range(ctx.longest, 1, -1):
            cells = index.of_width(width)
            rows = outside[cells].addmm_(grad[cells], children.flatten(1).T)
            if ctx.potentials is not None:
                scales[cells] -= ctx.potentials[cells]
            pcfg.spread(arrays, width, rows.numpy(), totals)
        words = index.of_width(1).stop
        for_rules, for_potentials, for_probe = ctx.needs_input_grad[-3:]
        of_rules = (inside[words:].T @ grad[words:]).view_as(children) if for_rules else None
        posteriors = inside[words:] * outside[words:] if for_probe else None
        marginals = (inside * outside).sum(-1) if for_potentials else None
        return None, None, None, None, grad[:words], of_rules, marginals, posteriors


def _arrays(chart: Tensor, scales: Tensor, index: ChartIndex) -> pcfg.Chart:
    tensors = chart.view(len(chart), 2, -1), scales, index.narrower, index.rank, index.first_words
    return pcfg.Chart(*(tensor.numpy() for tensor in tensors))

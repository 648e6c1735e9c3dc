"""The grammar's `inside` on the CPU kernels."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from lt_plugin.nn._kernels.cpu.parsers import pcfg
from lt_plugin.nn._kernels.cpu.runtime import threads
from lt_plugin.nn._kernels.cpu.runtime.affine import pack
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.denormals import flush_denormals
from lt_plugin.nn.chart.inside import inside
from lt_plugin.nn.layout import ChartIndex, Sentences
from lt_plugin.nn.layout.autograd import eager, first_order

_TOLERANCE = 1e-5  # Of a sentence's log P.
_GROUP_CELLS = 400  # Enough to give each matrix product some rows; few enough to stay in the cache.


def run(
    sentences: Sentences,
    index: ChartIndex,
    words: Tensor,
    children: Tensor,
    root: Tensor,
    potentials: Tensor | None,
    probe: Tensor | None,
) -> Tensor:
    """Sentences that are too unlikely for float32 take the portable path, in float64."""
    log_probs, errors = _Inside.apply(sentences, index, words, children, root, potentials, probe)
    redo = (errors > _TOLERANCE).tolist()
    if not any(redo):
        return log_probs
    few = Sentences([n * k for n, k in zip(sentences.lengths, redo, strict=True)], words.device)
    few_index, rows = ChartIndex(few), torch.tensor(few.rows)
    sentence, start, end = few_index.coordinates()
    cells = index.cell(sentences.starts[rows[sentence]] + start, end - start)
    exact = inside(
        few,
        few_index,
        words.index_select(0, cells[: few.words]).double(),
        children.double(),
        root.double(),
        *(
            None if table is None else table.index_select(0, cells[few.words :] - len(words))
            for table in (potentials, probe)
        ),
    )
    return log_probs.index_copy(0, rows, exact.float())


class _Inside(torch.autograd.Function):
    """Each sentence's log P, and a bound on its error. The outside pass runs here too."""

    @staticmethod
    @flush_denormals()
    def forward(
        ctx: Any,
        sentences: Sentences,
        index: ChartIndex,
        words: Tensor,
        children: Tensor,
        root: Tensor,
        potentials: Tensor | None,
        probe: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        size = children.size(1)
        extra = -size % pcfg.BLOCK
        d, rules = size + extra, pad(children.exp(), (0, 0, 0, extra)).flatten(0, 1)
        of_spans = pad(rules[:, :size], (0, extra)).numpy()
        up, down = (pack(matrix, None, d, backward=False) for matrix in (of_spans, of_spans.T))
        grammar = pcfg.Grammar(up, down, pad(root[:size].exp(), (0, extra)).numpy(), d)

        ctx.arena, cells = Arena(), _cells(sentences, index)
        chart = _new_chart(cells, d, ctx.arena)
        if potentials is not None:
            chart.potentials[len(words) :] = potentials.detach().numpy()[cells.wider]
        packed = words.index_select(0, index.rank)
        word_scales = packed.amax(-1, keepdim=True)
        leaves = (packed - word_scales).exp_()
        torch.mm(leaves, rules[:, size:].T, out=_tables(chart)[1][: len(words)])

        starts, lengths = sentences.starts.numpy(), sentences.sizes.numpy()
        out = pcfg.Results(np.empty(index.cells, np.float32), *np.zeros((2, len(sentences))))

        def parse(groups: list[np.ndarray]) -> None:
            for rows in groups:
                pcfg.inside_outside(grammar, chart, starts, lengths, rows, out)

        groups, workers = _groups(lengths), torch.get_num_threads()
        threads.run(parse, [groups[k::workers] for k in range(min(workers, len(groups)))])
        owners, several = cells.owners[: len(words)], sentences.longer_than(1)
        log_probs = torch.from_numpy(out.log_probs + np.bincount(owners, word_scales[:, 0].numpy()))
        if several < len(sentences):  # The sentences of one word are the last.
            lone = ctx.lone = packed[starts[several] :] + root[size:]
            log_probs[several:] = lone.logsumexp(-1)
        ctx.tops = torch.from_numpy(cells.pairs[starts[:several]] + lengths[:several] - 2)
        ctx.cells, ctx.first_words = cells, index.first_words
        ctx.chart, ctx.marginals, ctx.rules, ctx.leaves = chart, out.marginals, rules, leaves
        ctx.save_for_backward(words, children, root)
        ctx.mark_non_differentiable(errors := torch.from_numpy(out.errors))
        return log_probs.float(), errors

    @staticmethod
    @eager
    @first_order
    @flush_denormals()
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        """Each gradient is an expected count, weighted by its sentence's `grad`."""
        words, children, root = ctx.saved_tensors
        size, d, several = children.size(1), len(ctx.rules) // 2, len(ctx.tops)
        inside, _, outside, as_child_grad = _tables(ctx.chart)
        weights = grad[torch.from_numpy(ctx.cells.owners), None]
        narrow, wide = slice(len(words)), slice(len(words), None)
        leaves = ctx.leaves * weights[narrow]
        factors = torch.from_numpy(ctx.chart.factors)[:, None]

        def posteriors(cells: Tensor | slice) -> Tensor:
            return (inside[cells] / factors[cells] * outside[cells] * weights[cells])[:, :size]

        def in_index_order(values: Tensor) -> Tensor:
            return torch.empty_like(values).index_copy_(
                0, torch.from_numpy(ctx.cells.wider), values
            )

        of_words = (as_child_grad[narrow] @ ctx.rules[:, size:]).mul_(leaves)
        of_root = pad(posteriors(ctx.tops).sum(0), (0, words.size(1)))
        if several < len(grad):
            of_lone_words = ctx.lone.softmax(-1) * grad[several:, None]
            of_words[-len(of_lone_words) :], of_root[size:] = of_lone_words, of_lone_words.sum(0)
        of_words = of_words.index_select(0, ctx.first_words)
        of_children = of_potentials = of_probe = None
        for_children, _, for_potentials, for_probe = ctx.needs_input_grad[3:]
        if for_children:
            spans = inside[wide, :size] * weights[wide]
            sums = [as_child_grad[wide].T @ spans, as_child_grad[narrow].T @ leaves]
            of_children = (torch.cat(sums, 1) * ctx.rules).view(2, d, -1)[:, :size]
        if for_potentials:
            of_potentials = in_index_order(torch.from_numpy(ctx.marginals)[wide] * weights[wide, 0])
        if for_probe:
            of_probe = in_index_order(posteriors(wide))
        return None, None, of_words, of_children, of_root, of_potentials, of_probe


class _Cells(NamedTuple):
    """The kernel's numbering of cells.

    `pairs` is as in `pcfg.Chart`, and `owners` has each cell's sentence. `wider` gives the place
    of each span of several words among those of `ChartIndex`.
    """

    pairs: np.ndarray
    owners: np.ndarray
    wider: np.ndarray


def _cells(sentences: Sentences, index: ChartIndex) -> _Cells:
    sentence, position = sentences.coordinates
    counts = sentences.sizes.numpy()[sentence] - position - 1  # Of the wider spans at each word.
    before, first_word = counts.cumsum() - counts, np.arange(len(counts)).repeat(counts)
    widths = np.arange(len(first_word)) - before[first_word] + 2
    wider = index.narrower.numpy()[widths] + index.rank.numpy()[first_word] - len(counts)
    return _Cells(before + len(counts), np.concatenate([sentence, sentence[first_word]]), wider)


def _new_chart(cells: _Cells, d: int, arena: Arena) -> pcfg.Chart:
    count = len(cells.owners)
    table = count * d
    return pcfg.Chart(
        memory=arena.borrow(6 * table)[: 6 * table],
        as_child=table,
        outside=3 * table,
        as_child_grad=4 * table,
        pairs=cells.pairs,
        potentials=np.zeros(count),
        scales=np.zeros(count, np.int64),
        sum_scales=np.zeros(count, np.int64),
        factors=np.empty(count, np.float32),
    )


def _tables(chart: pcfg.Chart) -> list[Tensor]:
    """`inside`, `as_child`, `outside` and `as_child_grad`, each with a row a cell."""
    tables = np.split(chart.memory, [chart.as_child, chart.outside, chart.as_child_grad])
    return [torch.from_numpy(table).view(len(chart.scales), -1) for table in tables]


def _groups(lengths: np.ndarray) -> list[np.ndarray]:
    """Runs of sentences with about `_GROUP_CELLS` cells in all."""
    numbers = (lengths * (lengths + 1) // 2).cumsum() // _GROUP_CELLS
    return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(numbers)) + 1)

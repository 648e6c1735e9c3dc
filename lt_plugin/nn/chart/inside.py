"""The inside algorithm of a grammar whose two children are independent given their parent."""

from functools import partial

import torch
from torch import Tensor

from lt_plugin.nn.layout import ChartIndex, Sentences, Table
from lt_plugin.nn.selection import precise


def inside(
    sentences: Sentences,
    index: ChartIndex,
    words: Tensor,
    children: Tensor,
    root: Tensor,
    potentials: Tensor | None,
    probe: Tensor | None,
) -> Tensor:
    """log P of each sentence. `children` and `root` are as in `Rules`.

    # Parameters

    words : `(words, M)`
        log P(word | preterminal), in the order of the cells.
    probe : `(wider cells, N)`
        Zeros that are added to the log inside probabilities. The gradient of log P there is each
        symbol's posterior on each span, as it is for `words`.
    """
    sizes = [children.size(2), words.size(1)]
    for_spans, for_words = children.split(sizes)
    root_of_spans, root_of_words = root.split(sizes)
    widths = range(1, sentences.longest + 1)
    counts = [(cells := index.of_width(width)).stop - cells.start for width in widths[1:]]
    probes = () if probe is None or not counts else probe.split(counts)
    # Two rows a span: for each parent, log P(the span | it is that parent's left or right child).
    chart = Table(2 * index.cells, words.new_empty(0, sizes[0]))
    log_inside, totals = words, []  # shape: (spans of this width, symbols)
    for width in widths:
        if width > 1:
            splits = partial(index.child_rows, width)
            log_inside, _ = chart.reduce(splits, _sum_splits, chart.values[:0])
            log_inside = log_inside + probes[width - 2] if probes else log_inside
            if potentials is not None:
                log_inside = log_inside + potentials[index.of_width(width), None]
        rules, top = (for_words, root_of_words) if width == 1 else (for_spans, root_of_spans)
        whole = slice(sentences.longer_than(width), sentences.longer_than(width - 1))
        if whole.start < whole.stop:
            totals.append((log_inside[index.rank[sentences.starts[whole]]] + top).logsumexp(-1))
        if width < sentences.longest:
            chart.append(_log_matmul(log_inside, rules.flatten(1)))
    return torch.cat(totals[::-1])


def _sum_splits(splits: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
    return splits.logsumexp(1), splits.new_empty(0)


def _log_matmul(log_rows: Tensor, matrix: Tensor) -> Tensor:
    """log(exp(`log_rows`)·`matrix`), with one scale a row. A probability never reaches zero."""
    scale = log_rows.detach().amax(-1, keepdim=True)
    product = precise((log_rows - scale).exp() @ matrix)
    return (product + torch.finfo(product.dtype).tiny).log() + scale

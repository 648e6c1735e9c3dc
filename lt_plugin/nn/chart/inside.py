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
    """log P of each sentence, under a grammar of N nonterminals and then M preterminals.

    # Parameters

    words : `(words, M)`
        log P(word | preterminal), in the order of the cells.
    children : `(2, N, N + M)`
        log P(symbol | parent), as the left and as the right child.
    root : `(N + M,)`
        log P(symbol | S).
    potentials : `(wider cells,)`
        Added to the log-score of each tree that has the span. The gradient is its marginal.
    probe : `(wider cells, N)`
        Zeros that are added to the log inside probabilities. The gradient of log P there is each
        symbol's posterior on each span, as it is for `words`.
    """
    sizes = [children.size(1), words.size(1)]
    for_spans, for_words = children.exp().flatten(0, 1).T.split(sizes)
    root_of_spans, root_of_words = root.split(sizes)
    widths = range(1, sentences.longest + 1)
    counts = [(cells := index.of_width(width)).stop - cells.start for width in widths[1:]]
    terms = [None if potentials is None else potentials[:, None], probe]
    terms_by_width = [term.split(counts) for term in terms if term is not None and counts]
    # Two rows a span: for each parent, log P(the span | it is that parent's left or right child).
    chart = Table(2 * index.cells, words.new_empty(0, sizes[0]))
    log_inside, totals = words, []  # shape: (spans of this width, symbols)
    for width in widths:
        if width > 1:
            splits = partial(index.child_rows, width)
            log_inside, _ = chart.reduce(splits, _sum_splits, chart.values[:0])
            log_inside = sum((term[width - 2] for term in terms_by_width), log_inside)
        rules, top = (for_words, root_of_words) if width == 1 else (for_spans, root_of_spans)
        whole = slice(sentences.longer_than(width), sentences.longer_than(width - 1))
        if whole.start < whole.stop:
            totals.append((log_inside[index.rank[sentences.starts[whole]]] + top).logsumexp(-1))
        if width < sentences.longest:
            chart.append(log_matmul(log_inside, rules))
    return torch.cat(totals[::-1])


def _sum_splits(splits: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
    return splits.logsumexp(1), splits.new_empty(0)


def log_matmul(log_rows: Tensor, matrix: Tensor) -> Tensor:
    """log(exp(`log_rows`)·`matrix`), with one scale a row. A probability never reaches zero."""
    scale = log_rows.detach().amax(-1, keepdim=True)
    product = precise((log_rows - scale).exp() @ matrix)
    return (product + torch.finfo(product.dtype).tiny).log() + scale

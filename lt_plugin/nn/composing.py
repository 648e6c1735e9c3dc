"""Composing along trees that are already chosen."""

import torch
from torch import Tensor

from lt_plugin.nn.cells import Cell, on_rows
from lt_plugin.nn.layout.sentences import Sentences
from lt_plugin.nn.layout.table import Table
from lt_plugin.nn.parse import Parse


def compose_along(
    sentences: Sentences, words: Tensor, cell: Cell, spans: Tensor, nodes: bool = False
) -> Parse:
    """The result of `TreeEncoder.parse_packed` for a parser that has picked `spans`."""
    start, end = spans.unbind(-1)
    # Narrow spans first, so that children come before their parents.
    gaps = (end - start).masked_fill(~sentences.gap_mask(), sentences.longest + 1).argsort(1)
    lefts = sentences.starts[:, None] + start.gather(1, gaps)
    rights = sentences.starts[:, None] + gaps + 1

    states = Table(2 * sentences.words, cell.leaves(words))
    widest = torch.arange(sentences.words, device=words.device)  # The node at each start.
    made = torch.zeros_like(gaps)  # The node of each step.
    for step in range(sentences.longest - 1):
        working = sentences.longer_than(step + 1)
        left, right = lefts[:working, step], rights[:working, step]
        children = states.read(widest[torch.stack([left, right])])
        widest[left] = new = torch.arange(states.size, states.size + working, device=words.device)
        if nodes:
            made[:working, step] = new
        states.append(cell(*children.unbind()))
    parse = Parse(cell.output(states.read(widest[sentences.starts])), spans, sentences.lengths)
    if nodes:
        parse.nodes = on_rows(cell.output, states.read(made.scatter(1, gaps, made)))
    return parse

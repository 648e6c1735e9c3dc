"""The records of easy-first searches: nodes, pairs of them, and rows of pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.runtime.jit import helper
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers

NONE = -1
# The words come first. `pair` is the one that was merged into it.
NODE = np.dtype([(name, np.int64) for name in ("state", "start", "end", "pair", "newest")])
# `newest` and `sibling` list the pairs that have one right node. `parent` is NONE until a merge.
PAIR = np.dtype(
    [
        *((name, np.int64) for name in ("left", "right", "sibling", "parent")),
        ("score", np.float64),
        ("grad", np.float64),
    ]
)
# A row of adjacent pairs, which starts at `row` in `Search.rows`. It came from the hypothesis
# `previous` by merging the pair in column `chosen`.
HYPOTHESIS = np.dtype(
    [
        *((name, np.int64) for name in ("row", "previous", "chosen", "node")),
        ("score", np.float64),
        ("grad", np.float64),
    ]
)
NODES, PAIRS, HYPOTHESES, ROWS, MEMORY = range(5)


class Search(NamedTuple):
    """All that a search makes, in the order of making, so that it can be run backwards.

    `made` counts the nodes, pairs, hypotheses, entries of rows and floats of memory. Step k merges
    in rows of k pairs, from the longest down, and `history[k]` is `made` after it.
    `beams[k, sentence]` is the first and the end of the hypotheses that have k pairs.
    """

    nodes: np.ndarray
    pairs: np.ndarray
    hypotheses: np.ndarray
    rows: np.ndarray
    made: Integers
    history: Integers
    beams: Integers


class Noise(NamedTuple):
    """Gumbel noise, or no `values`. Step k has a block from `starts[k]`, with a row a sentence."""

    values: Floats
    starts: Integers


def flat_noise(steps: Sequence[Tensor] | None) -> Noise:
    if not steps:
        return Noise(np.empty(0, np.float32), np.empty(0, np.int64))
    sizes = [0, *(step.numel() for step in reversed(steps))]
    values = torch.cat([step.flatten() for step in reversed(steps)]).numpy()
    return Noise(values, np.cumsum([0, *sizes]))


def new_search(lengths: Integers, places: int, base: int) -> Search:
    words, merges = lengths.sum(), places * (lengths - 1).sum()
    made = np.zeros(MEMORY + 1, np.int64)
    made[MEMORY] = base
    return Search(
        np.empty(words + merges, NODE),
        np.empty(words + 2 * merges, PAIR),
        np.empty(len(lengths) + merges, HYPOTHESIS),
        np.empty(words + places * (lengths * (lengths - 1) // 2).sum(), np.int32),
        made,
        np.zeros((lengths[0] + 1, len(made)), np.int64),
        np.zeros((lengths[0], len(lengths), 2), np.int64),
    )


@helper
def take(search: Search, kind: int, count: int) -> int:
    """The first of `count` new things of one of the kinds that `made` counts."""
    search.made[kind] += count
    return search.made[kind] - count


@helper
def record(search: Search, step: int) -> None:
    for kind in range(len(search.made)):
        search.history[step, kind] = search.made[kind]


@helper
def begin(search: Search, lengths: Integers, node_size: int) -> None:
    """Makes the words' nodes and pairs, and each sentence's first hypothesis."""
    for sentence, length in enumerate(lengths):
        number = _new_hypothesis(search, length - 1, NONE, NONE)
        hypothesis = search.hypotheses[number]
        hypothesis.score = 0
        beam = search.beams[length - 1, sentence]
        beam[0], beam[1] = number, number + 1
        for start in range(length):
            word = hypothesis.node = _new_node(search, start, start + 1, NONE, node_size)
            if start:
                search.rows[hypothesis.row + start - 1] = _pair(search, word - 1, word)


@helper
def pair_at(search: Search, hypothesis: int, column: int) -> int:
    return search.rows[search.hypotheses[hypothesis].row + column]


@helper
def merge(search: Search, previous: int, pairs: int, chosen: int, node_size: int) -> int:
    """A new hypothesis, from one with `pairs` pairs. Equal nodes and pairs are made once."""
    merged = pair_at(search, previous, chosen)
    pair = search.pairs[merged]
    if pair.parent == NONE:
        start, end = search.nodes[pair.left].start, search.nodes[pair.right].end
        pair.parent = _new_node(search, start, end, merged, node_size)
    number = _new_hypothesis(search, pairs - 1, previous, chosen)
    search.hypotheses[number].node = pair.parent
    old, new, rows = search.hypotheses[previous].row, search.hypotheses[number].row, search.rows
    for column in range(pairs - 1):
        rows[new + column] = rows[old + column + (column >= chosen)]
    if chosen > 0:
        rows[new + chosen - 1] = _pair(
            search, search.pairs[rows[new + chosen - 1]].left, pair.parent
        )
    if chosen < pairs - 1:
        rows[new + chosen] = _pair(search, pair.parent, search.pairs[rows[new + chosen]].right)
    return number


@helper
def beam(search: Search, pairs: int, sentence: int) -> range:
    """The sentence's hypotheses that have so many pairs."""
    return range(search.beams[pairs, sentence, 0], search.beams[pairs, sentence, 1])


@helper
def gap_of(search: Search, node: int) -> int:
    """The gap that a node closed."""
    return search.nodes[search.pairs[search.nodes[node].pair].left].end - 1


@helper
def write_spans(search: Search, hypothesis: int, spans: Integers) -> None:
    while search.hypotheses[hypothesis].previous != NONE:
        node = search.hypotheses[hypothesis].node
        gap = gap_of(search, node)
        spans[gap, 0], spans[gap, 1] = search.nodes[node].start, search.nodes[node].end
        hypothesis = search.hypotheses[hypothesis].previous


@helper
def _new_node(search: Search, start: int, end: int, pair: int, size: int) -> int:
    number = take(search, NODES, 1)
    node = search.nodes[number]
    node.state, node.start, node.end = take(search, MEMORY, size), start, end
    node.pair, node.newest = pair, NONE
    return number


@helper
def _pair(search: Search, left: int, right: int) -> int:
    number = search.nodes[right].newest
    while number != NONE and search.pairs[number].left != left:
        number = search.pairs[number].sibling
    if number == NONE:
        number = take(search, PAIRS, 1)
        pair = search.pairs[number]
        pair.left, pair.right, pair.parent = left, right, NONE
        pair.sibling, search.nodes[right].newest = search.nodes[right].newest, number
    return number


@helper
def _new_hypothesis(search: Search, pairs: int, previous: int, chosen: int) -> int:
    number = take(search, HYPOTHESES, 1)
    hypothesis = search.hypotheses[number]
    hypothesis.row, hypothesis.previous = take(search, ROWS, pairs), previous
    hypothesis.chosen = chosen
    return number

"""Packed forests: a sentence's many trees with each shared span stored once, and their batches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from torch import Tensor

from lt_plugin.nn.layout.sentences import Sentences
from lt_plugin.trees import Tree

Span = tuple[int, int]

BEFORE, AFTER, FIRST_WORD = range(3)
"""Nodes are numbered: the two paddings of a list of children, the words, and then the phrases."""


class PackedForest(NamedTuple):
    """A sentence's phrases, and each way to make one from its children, as arrays on the host.

    # Attributes

    phrases : `(phrases, 3)`
        Each one's start, end and height, narrowest first. A word has height 0.
    windows : `(windows, 4)`
        For each child in each derivation, the nodes of its parent, its left neighbour, itself and
        its right neighbour.
    best : `(words - 1,)`
        For each gap between two words, the phrase of the best tree that splits there.
    """

    phrases: np.ndarray
    windows: np.ndarray
    best: np.ndarray

    @property
    def length(self) -> int:
        return len(self.best) + 1

    @classmethod
    def around(cls, tree: Tree, spans: Iterable[Span] = ()) -> "PackedForest":
        """The forest that holds `tree`, of any branching, and the other trees that `spans` allow.

        Besides its children in `tree`, a phrase can be made from any two adjacent phrases or
        words. Spans that are part of no whole tree are dropped.

        >>> forest = PackedForest.around(Tree("abcd", [(0, 2), (0, 3)]), [(1, 3), (2, 4)])
        >>> forest.phrases[:, :2].tolist()
        [[0, 2], [1, 3], [2, 4], [0, 3], [0, 4]]
        """
        children = _children(tree)
        derivations = _derivations(len(tree), children, spans)
        words = [(start, start + 1) for start in range(len(tree))]
        nodes = {span: node for node, span in enumerate([*words, *derivations], FIRST_WORD)}
        heights = dict.fromkeys(words, 0)
        windows: list[tuple[int, ...]] = []
        for span, ways in derivations.items():
            heights[span] = 1 + max(heights[child] for way in ways for child in way)
            for way in ways:
                padded = [BEFORE, *(nodes[child] for child in way), AFTER]
                windows += [(nodes[span], *padded[k : k + 3]) for k in range(len(way))]
        best = [0] * (len(tree) - 1)
        for span, way in children.items():
            for start, _ in way[1:]:
                best[start - 1] = nodes[span] - FIRST_WORD - len(tree)
        kind = np.min_scalar_type(FIRST_WORD + len(nodes))  # A corpus's forests stay in memory.
        phrases = np.array([(*span, heights[span]) for span in derivations], kind).reshape(-1, 3)
        return cls(phrases, np.array(windows, kind).reshape(-1, 4), np.array(best, kind))


def _children(tree: Tree) -> dict[Span, list[Span]]:
    """The phrases and words directly under each of the tree's phrases."""
    children: dict[Span, list[Span]] = {}
    widest_end = list(range(1, len(tree) + 1))
    for start, end in reversed(tree.spans):
        bounds = [start]
        while bounds[-1] < end:
            bounds.append(widest_end[bounds[-1]])
        children[start, end] = list(pairwise(bounds))
        widest_end[start] = end
    return children


def _derivations(
    length: int, children: dict[Span, list[Span]], spans: Iterable[Span]
) -> dict[Span, list[list[Span]]]:
    """The lists of children of each span that is part of a whole tree, narrowest span first."""
    ends = defaultdict(set, {start: {start + 1} for start in range(length)})
    starts = defaultdict(set, {start + 1: {start} for start in range(length)})
    found = {}
    for start, end in sorted({*children, *spans}, key=lambda span: (span[1] - span[0], span)):
        splits = sorted(ends[start] & starts[end])
        ways = [[(start, split), (split, end)] for split in splits]
        if len(children.get((start, end), ())) > 2:
            ways.append(children[start, end])
        if ways:
            found[start, end] = ways
            ends[start].add(end)
            starts[end].add(start)
    used = {(0, length)}
    for span in reversed(found):
        if span in used:
            used.update(child for way in found[span] for child in way)
    return {span: ways for span, ways in found.items() if span in used}


class Level(NamedTuple):
    """All the phrases of one height in a batch.

    # Attributes

    windows : `(windows, 3)`
        For each of a window's three nodes, 3 × the node + its place in the window.
    parents : `(windows,)`
        Each window's phrase, counted from the level's first.
    """

    phrases: int
    windows: Tensor
    parents: Tensor


class ForestIndex:
    """A batch's forests on the device, with the nodes numbered level by level.

    # Attributes

    levels :
        Lowest first, so children come before their parents.
    roots : `(sentences,)`
    best : `(sentences, longest - 1)`
        The nodes of each best tree, gap by gap.
    spans : `(sentences, longest - 1, 2)`
        Their starts and ends.
    """

    def __init__(self, sentences: Sentences, forests: Sequence[PackedForest]) -> None:
        phrases, windows, best = (
            np.concatenate(part, dtype=np.int64) for part in zip(*forests, strict=True)
        )
        lengths = np.array(sentences.lengths)
        counts = np.array([len(forest.phrases) for forest in forests])
        first_word, first_phrase = lengths.cumsum() - lengths, counts.cumsum() - counts
        heights, lowest = phrases[:, 2], FIRST_WORD + sentences.words
        phrase_nodes = lowest + heights.argsort(kind="stable").argsort()
        # The batch's nodes, in the order of: paddings, all words, each sentence's phrases.
        renumbered = np.concatenate([np.arange(lowest), phrase_nodes])

        def in_batch(nodes: np.ndarray, sentence: np.ndarray) -> np.ndarray:
            as_word = first_word[sentence]
            as_phrase = sentences.words + first_phrase[sentence] - lengths[sentence]
            offsets = np.where(nodes < FIRST_WORD + lengths[sentence], as_word, as_phrase)
            return renumbered[nodes + offsets * (nodes >= FIRST_WORD)]

        numbers = np.arange(len(forests))
        windows = in_batch(windows, numbers.repeat([len(f.windows) for f in forests])[:, None])
        windows = windows[windows[:, 0].argsort(kind="stable")]
        sizes = np.bincount(heights)[1:]
        level_starts = lowest + sizes.cumsum() - sizes
        window_counts = np.diff(windows[:, 0].searchsorted(level_starts), append=len(windows))

        gaps = np.arange(1, sentences.longest) < lengths[:, None]
        best += first_phrase.repeat(lengths - 1)
        by_gap = np.full((3, *gaps.shape), FIRST_WORD)
        by_gap[:, gaps] = phrase_nodes[best], phrases[best, 0], phrases[best, 1]

        rows, parents, self.roots, self.best, spans = sentences.tensors(
            (3 * windows[:, 1:] + np.arange(3)).ravel(),
            windows[:, 0] - level_starts.repeat(window_counts),
            in_batch(FIRST_WORD + lengths + counts - 1, numbers),
            by_gap[0].ravel(),
            np.stack(list(by_gap[1:]), -1).ravel(),
        )
        self.best, self.spans = self.best.view(gaps.shape), spans.view(*gaps.shape, 2)
        self.nodes = lowest + len(phrases)
        cuts = pairwise([0, *window_counts.cumsum().tolist()])
        self.levels = [
            Level(size, rows[3 * first : 3 * last].view(-1, 3), parents[first:last])
            for size, (first, last) in zip(sizes.tolist(), cuts, strict=True)
        ]

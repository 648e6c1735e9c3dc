"""The rows of nodes of easy-first parsers, as indices."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from lt_plugin.nn.layout.sentences import Sentences


class Merges:
    """Rows of nodes, in which adjacent pairs are merged until one node is left.

    Nodes are numbers: first the packed words, then those that each step makes, one for each of a
    sentence's `places`. Parsers keep their vectors in tables in that order. A sentence joins when
    the longer ones are down to its length, so no row has padding.

    `score` gives a number to each pair in a tensor (2, ...) of left and right nodes. A merge
    changes two pairs, and only those are scored again.

    >>> merges = Merges(Sentences([3], torch.device("cpu")), score=lambda pairs: pairs.sum(0))
    >>> for scores in merges.steps():
    ...     print(scores.tolist(), merges.merge(scores.argmax(-1)).flatten().tolist())
    [[[1, 3]]] [1, 2]
    [[[3]]] [0, 3]
    >>> merges.spans().tolist()
    [[[[0, 3], [1, 3]]]]

    # Attributes

    rows : `(working sentences, places, nodes)`
    by_gap : `(working sentences, places, longest - 1)`
        The node that closed each gap between two words, or 0.
    """

    def __init__(
        self, sentences: Sentences, score: Callable[[Tensor], Tensor], places: int = 1
    ) -> None:
        self._sentences, self._score, self._places = sentences, score, places
        self._size = sentences.words
        self.capacity = self._size + places * (sentences.words - len(sentences))
        self._start, self._end = sentences.sizes.new_zeros(2, self.capacity)
        self._start[: self._size] = sentences.positions
        self._end[: self._size] = sentences.positions + 1
        self._columns = torch.arange(sentences.longest + 1, device=sentences.device)
        self.rows = self._columns.new_zeros(0, places, sentences.longest)
        self.by_gap = self.rows[..., 1:]

    def steps(self) -> Iterator[Tensor]:
        """The scores (working sentences, places, pairs) before each step, which calls `merge`."""
        self._scores = None
        for size in range(self._sentences.longest, 1, -1):
            joined = self._join(size)
            if joined is not None:
                scores = self._score(_pairs(joined)).expand(-1, self._places, -1)
                self._scores = scores if self._scores is None else torch.cat([self._scores, scores])
            assert self._scores is not None
            yield self._scores
            if size > 2:
                self._scores = self._rescore(self._scores)
        self._join(1)

    def merge(self, chosen: Tensor, source: Tensor | None = None) -> Tensor:
        """Merges pair `chosen` (sentences, places), and returns its nodes (2, sentences, places).

        With `source`, each place first takes over the row of the place named there.
        """
        if source is not None and self._scores is not None:
            self.rows, self.by_gap, self._scores = (
                values.gather(1, source[..., None].expand_as(values))
                for values in (self.rows, self.by_gap, self._scores)
            )
        self._chosen = chosen[..., None]
        children = self.rows.gather(2, self._chosen + self._columns[:2]).movedim(2, 0)
        made = slice(self._size, self._size + chosen.numel())
        self._start[made] = self._start[children[0]].flatten()
        self._end[made] = self._end[children[1]].flatten()
        new = torch.arange(made.start, made.stop, device=chosen.device).view_as(self._chosen)
        self._size = made.stop
        self.by_gap = self.by_gap.scatter(2, self._start[children[1]][..., None] - 1, new)
        self.rows = self._without_chosen(self.rows).scatter(2, self._chosen, new)
        return children

    def words_in(self, nodes: Tensor) -> Tensor:
        """How many words each of `nodes` covers."""
        return self._end[nodes] - self._start[nodes]

    def spans(self) -> Tensor:
        """(sentences, places, longest - 1, 2): the finished trees, as `Parse.spans`."""
        return torch.stack([self._start[self.by_gap], self._end[self.by_gap]], -1)

    def _join(self, size: int) -> Tensor | None:
        """Adds the sentences of `size` words, if any, and returns their words (count, 1, size)."""
        joining = slice(len(self.rows), self._sentences.longer_than(size - 1))
        if joining.start == joining.stop:
            return None
        words = self._sentences.starts[joining, None, None] + self._columns[:size]
        self.rows = torch.cat([self.rows, words.expand(-1, self._places, -1)])
        open_gaps = self.by_gap.new_zeros(len(words), *self.by_gap.shape[1:])
        self.by_gap = torch.cat([self.by_gap, open_gaps])
        return words

    def _rescore(self, scores: Tensor) -> Tensor:
        """The scores after a merge. At a row's end, one of the two new scores goes unused."""
        around = (self._chosen - 1 + self._columns[:3]).clamp(0, self.rows.size(2) - 1)
        before, after = self._score(_pairs(self.rows.gather(2, around))).chunk(2, -1)
        column = self._columns[: scores.size(2) - 1]
        scores = torch.where(column == self._chosen, after, self._without_chosen(scores))
        return torch.where(column == self._chosen - 1, before, scores)

    def _without_chosen(self, values: Tensor) -> Tensor:
        column = self._columns[: values.size(2) - 1]
        return torch.where(column < self._chosen, values[..., :-1], values[..., 1:])


def _pairs(rows: Tensor) -> Tensor:
    return torch.stack([rows[..., :-1], rows[..., 1:]])

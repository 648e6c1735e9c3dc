"""The sentences that a parser is induced from, and what their punctuation says about them."""

from collections.abc import Mapping, Sequence

import numpy as np

from lt_plugin.pipeline.span_tables import SpanTables
from lt_plugin.text.guides import branching_direction, guide_table
from lt_plugin.text.marks import Unmarked
from lt_plugin.trees import Tree, find_pieces


class Text:
    """Sentences as tokens and as words, which are the tokens without punctuation.

    Each has at least one word. `direction` is the way that the language branches, `"right"` or
    `"left"`. By default it is found from these sentences.
    """

    def __init__(self, sentences: Sequence[Sequence[str]], direction: str | None = None) -> None:
        self.sentences = sentences
        self.pieces = [find_pieces(tokens, pairs=True) for tokens in sentences]
        self.unmarked = list(map(Unmarked, sentences))
        self.words = [[each.tokens[k] for k in each.places] for each in self.unmarked]
        self.lengths = list(map(len, self.words))
        self.direction = direction or branching_direction(self.words)

    def guide(self, weights: Mapping[str, float]) -> SpanTables:
        """Each sentence's `guide_table`."""
        tables = (guide_table(found, weights, self.direction).ravel() for found in self.pieces)
        return SpanTables(self.lengths, np.concatenate(list(tables), dtype=np.float32))

    def dangling(self, ids: Sequence[Sequence[int]]) -> SpanTables:
        """How surely each span ends in a word that ends no phrase, such as `the` or `of`.

        That is the log of how many times more rarely than the average word it ends a piece between
        two marks, and 0 if it does so no more rarely. If the language branches left, it is the same
        for a span's first word. `ids` numbers the words of each sentence.
        """
        right, counts = self.direction == "right", np.bincount(np.concatenate(ids))
        rows = zip(ids, self.pieces, strict=True)
        edges = [row[b - 1 if right else a] for row, found in rows for a, b in found.pieces]
        seen, expected = (
            np.bincount(edges, minlength=len(counts)),
            counts * len(edges) / sum(counts),
        )
        rarity = np.log((expected + 1) / (seen + 1)).clip(min=0)
        tables = SpanTables(self.lengths)
        for row, words in enumerate(ids):
            tables[row][:, 1:] = rarity[words] if right else rarity[words][:, None]
            tables[row][:] = np.triu(tables[row], 2)
        return tables

    def sure_trees(self, tables: SpanTables, least: float) -> list[Tree]:
        """The best tree under each table, with only the spans whose number is over `least`."""
        trees = []
        for row, spans in enumerate(tables.best_trees()):
            sure = (self.unmarked[row].of_tokens(s) for s in spans if tables[row][s] > least)
            trees.append(Tree(self.sentences[row], sure))
        return trees

    def trees(self, tables: SpanTables) -> list[Tree]:
        """The best tree under each table, with the punctuation put back."""
        return list(map(Unmarked.tree, self.unmarked, tables.best_trees()))

"""Looking words up in a vocabulary."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lt_plugin.pipeline.unknown_words import UNKNOWN, UnknownWords
from lt_plugin.text.sentence import Sentence


class WordIds:
    """Gives each token its place in `vocabulary`, as AllenNLP's `single_id` indexer does.

    Place 0 is padding, and place 1 is for unknown words.

    >>> ids = WordIds(["", "?", "a", "hen"], lowercase=True)
    >>> ids([Sentence.from_words(["A", "red", "hen"]), Sentence.from_words(["hen"])]).tolist()
    [[2, 1, 3], [3, 0, 0]]
    """

    def __init__(self, vocabulary: Sequence[str], lowercase: bool = False) -> None:
        self.vocabulary, self.lowercase = list(vocabulary), lowercase
        self._ids = {word: place for place, word in enumerate(vocabulary)}
        self._unknown_words = UnknownWords()

    def __call__(self, sentences: Sequence[Sentence]) -> Tensor:
        """The ids (sentences, longest), on the CPU."""
        ids = padded([self.of([token.text for token in each.tokens]) for each in sentences])
        self._unknown_words.count({"words": {"tokens": ids}})
        return ids

    def of(self, words: Sequence[str]) -> list[int]:
        return [self._ids.get(word.lower() if self.lowercase else word, UNKNOWN) for word in words]

    def report(self) -> None:
        """Warns once, if most of the words since the last report were unknown."""
        self._unknown_words.report()


def padded(rows: Sequence[Sequence[int]], least_width: int = 0) -> Tensor:
    """The rows as one tensor, with zeros after the shorter ones."""
    table = np.zeros((len(rows), max(least_width, *map(len, rows))), np.int64)
    for place, row in zip(table, rows, strict=True):
        place[: len(row)] = row
    return torch.from_numpy(table)

"""Defines `Segmenter`, which finds a text's words and sentences, and the one that goes by rules."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from more_itertools import split_before

from lt_plugin.text.sentence import spelling
from lt_plugin.text.sentence_ends import Placed, sentences
from lt_plugin.text.words import Tokenizer
from lt_plugin.trees import Span

# What goes to the tokenizer at a time. Dashes end a piece as spaces do.
_PIECE = re.compile(r"—+|--+|(?:(?!--)[^\s—])+")


class Segments(NamedTuple):
    """Each word's start and end in a text, and the `starts` of those that open a sentence."""

    words: list[Span]
    starts: set[int]

    def sentences(self) -> list[list[Span]]:
        return list(split_before(self.words, lambda word: word[0] in self.starts))

    def with_words(self, whole: Iterable[Span]) -> "Segments":
        """The same, but that each of these spans is one word.

        >>> Segments([(0, 3), (3, 4), (5, 8)], {0, 5}).with_words([(2, 6)])
        Segments(words=[(0, 2), (2, 6), (6, 8)], starts={0})
        """
        words, starts = self
        for start, end in whole:
            before = [(a, min(b, start)) for a, b in words if a < start]
            after = [(max(a, end), b) for a, b in words if b > end]
            words = [*before, (start, end), *after]
            starts = {place for place in starts if not start < place < end}
        return Segments(words, starts)


class Segmenter(Protocol):
    def segment(self, texts: Sequence[str]) -> list[Segments]:
        """The words and sentences of each text, in which single spaces are the only white space."""
        ...

    def is_compound(self, first: str, second: str) -> bool:
        """Whether a hyphen at a line's end belongs between these, as in `well-known`."""
        ...


class RuleSegmenter(Segmenter):
    """Finds words by a tokenizer, and sentences by their stops. It knows no words of a language."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer

    def segment(self, texts: Sequence[str]) -> list[Segments]:
        return list(map(self._segments, texts))

    def is_compound(self, first: str, second: str) -> bool:
        return True

    def _segments(self, text: str) -> Segments:
        words: list[Placed[Span]] = []
        end = 0
        for piece in _PIECE.findall(text):
            for word in map(spelling, self.tokenizer.tokenize(piece)):
                start = text.index(word, end)
                words.append(Placed(word, " " in text[end:start], (start, start + len(word))))
                end = start + len(word)
        starts = {first.source[0] for first, *_ in sentences(words)}
        return Segments([word.source for word in words], starts)

"""Defines `Written`: a sentence as it was written, with the place of each of its tokens."""

from collections.abc import Iterable, Sequence

from lt_plugin.trees.annotation import Span
from lt_plugin.trees.spacing import joined


class Written(str):
    """A sentence's text, as a string that also knows its tokens.

    >>> sentence = Written("It isn't.", ["It", "is", "n't", "."], [(0, 2), (3, 5), (5, 8), (8, 9)])
    >>> sentence.text_of((1, 3))
    "isn't"

    # Attributes

    tokens :
        As a parser takes them. One that a line's end broke in two is whole here.
    offsets :
        Each token's start and end in the sentence, as in a slice.
    start :
        Where the sentence starts in the string that it came from.
    """

    tokens: list[str]
    offsets: list[Span]
    start: int

    def __new__(
        cls, text: str, tokens: Iterable[str] = (), offsets: Iterable[Span] = (), start: int = 0
    ) -> "Written":
        self = super().__new__(cls, text)
        self.tokens, self.offsets, self.start = list(tokens), list(offsets), start
        return self

    @classmethod
    def from_tokens(cls, tokens: Sequence[str]) -> "Written":
        """For a sentence of which only the tokens are known. Its text is those, `joined`."""
        text, offsets, end = joined(tokens), [], 0
        for token in tokens:
            start = text.index(token, end)
            offsets.append((start, end := start + len(token)))
        return cls(text, tokens, offsets)

    @property
    def char_span(self) -> Span:
        """The sentence's start and end in the string that it came from."""
        return self.start, self.start + len(self)

    def characters(self, span: Span) -> Span:
        """The start and end, in the sentence, of a span of its tokens."""
        return self.offsets[span[0]][0], self.offsets[span[1] - 1][1]

    def text_of(self, span: Span) -> str:
        """A span of tokens, as it was written."""
        return self[slice(*self.characters(span))]

"""Splits a sentence's words into an encoder's pieces, and the pieces into windows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor

from lt_plugin.errors import SettingError
from lt_plugin.trees.brackets import unescape

MOST_PIECES = 64
"""The encoder reads only so many pieces of one word."""

# Thai, Lao, Tibetan, Myanmar, Khmer, Chinese and Japanese, with their full-width forms. Stored
# parsers have learnt from text that was joined by just these ranges.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
_JOINS_PREVIOUS = re.compile(rf"[{_UNSPACED}].*|[-/,.;:!?%)\]}}”’]+|n't|'(s|m|d|re|ve|ll)", re.I)
_JOINS_NEXT = re.compile(rf".*[{_UNSPACED}]|[-/(\[{{“‘¿¡]")


def as_written(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The text with spaces where people write them, and each word's start and end in it.

    >>> as_written(["Dogs", "(", "all", ")", "bark", "."])[0]
    'Dogs (all) bark.'
    >>> as_written(["犬", "が", "走る"])
    ('犬が走る', [(0, 1), (1, 2), (2, 4)])
    """
    text, places, words = "", [], list(map(unescape, words))
    for previous, word in zip(["(", *words], words, strict=False):
        if not (_JOINS_NEXT.fullmatch(previous) or _JOINS_PREVIOUS.fullmatch(word)):
            text += " "
        start, text = len(text), text + word
        places.append((start, len(text)))
    return text, places


class Piece(NamedTuple):
    """A piece's number in the vocabulary, and the words that it shares a character with."""

    id: int
    words: range


class Window(NamedTuple):
    """As many of a sentence's pieces as the encoder reads at once.

    # Attributes

    shares : `(words, pieces)`
        Whether each piece belongs to each word of the sentence.
    """

    ids: list[int]
    shares: Tensor


class Splitter:
    """Gives every word at least one piece, and at most `MOST_PIECES`.

    A word that the tokenizer deletes, such as a control character, gets the unknown piece.

    # Parameters

    window :
        The most pieces that the encoder reads at once, its special pieces included.
    """

    def __init__(self, tokenizer: Tokenizer, window: int) -> None:
        # Some versions of tokenizers lose pieces when they make the windows themselves.
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self._unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", "") or "<unk>")
        example = tokenizer.encode("a")
        own = [k for k, sequence in enumerate(example.sequence_ids) if sequence is not None]
        self._before, self._after = example.ids[: own[0]], example.ids[own[-1] + 1 :]
        self._size, self._overlap = window - len(self._before) - len(self._after), window // 4

    def windows(self, words: Sequence[str]) -> list[Window]:
        """The sentence's pieces, in windows of which each repeats the end of the one before."""
        pieces, windows = self._pieces(words)[0], []
        for start in range(0, max(1, len(pieces) - self._overlap), self._size - self._overlap):
            own = pieces[start : start + self._size]
            ids = [*self._before, *(piece.id for piece in own), *self._after]
            shares = torch.zeros(len(words), len(ids), dtype=torch.bool)
            places = [(w, k) for k, piece in enumerate(own, len(self._before)) for w in piece.words]
            shares[[w for w, _ in places], [k for _, k in places]] = True
            windows.append(Window(ids, shares))
        return windows

    def of_text(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """A short text's pieces, as many as fit one window, and each one's start and end in it."""
        encoded = self.tokenizer.encode(text, add_special_tokens=False)
        ids = [*self._before, *encoded.ids[: self._size], *self._after]
        before, after = ([(0, 0)] * len(specials) for specials in (self._before, self._after))
        return ids, [*before, *encoded.offsets[: self._size], *after]

    def unread(self, words: Sequence[str]) -> set[int]:
        """The places of the words that have an unknown piece, or too many pieces."""
        pieces, too_long = self._pieces(words)
        return too_long.union(*(piece.words for piece in pieces if piece.id == self._unknown))

    def _pieces(self, words: Sequence[str]) -> tuple[list[Piece], set[int]]:
        """The pieces that are read, and the places of the words that have more."""
        text, places = as_written(words)
        starts, ends = zip(*places, strict=True)
        encoded = self.tokenizer.encode(text, add_special_tokens=False)
        pieces, counts = [], [0] * len(words)
        for id, (start, end) in zip(encoded.ids, encoded.offsets, strict=True):
            first = bisect_right(ends, start)
            own = range(first, bisect_left(starts, end) if start < end else first)
            if not own or any(counts[k] < MOST_PIECES for k in own):
                pieces.append(Piece(id, own))
            for k in own:
                counts[k] += 1
        for k in (k for k, count in enumerate(counts) if not count):
            if self._unknown is None:
                raise SettingError(f"the encoder has no piece for the word {words[k]!r}")
            place = sum(piece.words.start <= k for piece in pieces)
            pieces.insert(place, Piece(self._unknown, range(k, k + 1)))
        return pieces, {k for k, count in enumerate(counts) if count > MOST_PIECES}

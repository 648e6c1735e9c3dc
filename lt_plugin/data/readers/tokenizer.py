"""Tokens like those of SNLI's parses."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import spacy
from allennlp.data import Token, Tokenizer
from spacy.lang.char_classes import HYPHENS

# spaCy takes quadratic time over a long run of punctuation.
_LONGEST_TO_SPLIT = 200
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class RespelledToken(Token):
    """A token with straight quotes, as the corpora have, that keeps the user's `spelling`."""

    __slots__ = ["spelling"]

    def __init__(self, spelling: str) -> None:
        super().__init__(spelling.translate(_STRAIGHT_QUOTES))
        self.spelling = spelling


@Tokenizer.register("nli")
class NliTokenizer(Tokenizer):
    """spaCy's English rules, which need no model, with hyphenated words left whole.

    Equal tokens are one shared object, which must not be changed.

    >>> NliTokenizer().tokenize("A T-shirt isn't (very) warm.")
    [A, T-shirt, is, n't, (, very, ), warm, .]
    """

    def tokenize(self, text: str) -> list[Token]:
        return [token for chunk in text.split() for token in _split(chunk)]

    def _to_params(self) -> dict[str, Any]:
        return {"type": "nli"}


def shared_tokens(words: Iterable[str]) -> list[Token]:
    """One `Token` for each spelling, which takes a third of the memory of one for each word."""
    return [_token(word) for word in words][:]  # A copy has no spare capacity.


def spelling(token: Token) -> str:
    """The token as the user wrote it."""
    return token.spelling if isinstance(token, RespelledToken) else token.ensure_text()


@lru_cache(maxsize=1 << 18)
def _token(word: str) -> Token:
    return Token(word) if word == word.translate(_STRAIGHT_QUOTES) else RespelledToken(word)


@lru_cache(maxsize=1 << 18)
def _split(chunk: str) -> list[Token]:
    if len(chunk) > _LONGEST_TO_SPLIT:
        return [Token(chunk)]
    pieces = _spacy_tokenizer()(chunk.translate(_STRAIGHT_QUOTES))
    return shared_tokens(chunk[piece.idx : piece.idx + len(piece)] for piece in pieces)


@cache
def _spacy_tokenizer() -> Any:
    english: Any = spacy.blank("en")
    infixes = [rule for rule in english.Defaults.infixes if HYPHENS not in rule]
    english.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer
    return english.tokenizer

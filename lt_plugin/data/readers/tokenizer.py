"""Tokens like those of SNLI's parses."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import spacy
from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, Tokenizer
from spacy.lang.char_classes import HYPHENS

from lt_plugin.trees.brackets import unescape

# spaCy's rules take quadratic time over a long run of punctuation.
_LONGEST_TO_SPLIT = 200
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class RespelledToken(Token):
    """A token that is looked up as the corpora spell it, and keeps the user's `spelling`."""

    __slots__ = ["spelling"]

    def __init__(self, spelling: str, text: str | None = None) -> None:
        super().__init__((text or spelling).translate(_STRAIGHT_QUOTES))
        self.spelling = spelling


@Tokenizer.register("nli")
class NliTokenizer(Tokenizer):
    """spaCy's rules, which need no model. In English, hyphenated words are left whole.

    `language` is one of spaCy's codes. Equal tokens are one shared object, which must not be
    changed.

    >>> NliTokenizer().tokenize("A T-shirt isn't (very) warm.")
    [A, T-shirt, is, n't, (, very, ), warm, .]
    """

    language = "en"

    def __init__(self, language: str = "en") -> None:
        self.language = language

    def tokenize(self, text: str) -> list[Token]:
        return [token for chunk in text.split() for token in _split(chunk, self.language)]

    def _to_params(self) -> dict[str, Any]:
        return {"type": "nli"} | ({} if self.language == "en" else {"language": self.language})


def shared_tokens(words: Iterable[str]) -> list[Token]:
    """One `Token` for each spelling, which takes a third of the memory of one for each word."""
    return [_token(word) for word in words][:]  # A copy has no spare capacity.


def given_tokens(words: Iterable[str]) -> list[Token]:
    """Words that are already split. A treebank's `-LRB-` and the like are looked up unescaped."""
    return [_token(w) if unescape(w) == w else RespelledToken(w, unescape(w)) for w in words]


def spelling(token: Token) -> str:
    """The token as the user wrote it."""
    return token.spelling if isinstance(token, RespelledToken) else token.ensure_text()


@lru_cache(maxsize=1 << 18)
def _token(word: str) -> Token:
    return Token(word) if word == word.translate(_STRAIGHT_QUOTES) else RespelledToken(word)


@lru_cache(maxsize=1 << 18)
def _split(chunk: str, language: str) -> list[Token]:
    tokenizer = _spacy_tokenizer(language)
    if len(chunk) > _LONGEST_TO_SPLIT and isinstance(tokenizer, spacy.tokenizer.Tokenizer):
        return [Token(chunk)]
    pieces = tokenizer(chunk.translate(_STRAIGHT_QUOTES))
    return shared_tokens(chunk[piece.idx : piece.idx + len(piece)] for piece in pieces)


@cache
def _spacy_tokenizer(language: str) -> Any:
    try:
        rules: Any = spacy.blank(language)
    except ImportError as error:
        raise ConfigurationError(f"cannot tokenize the language {language!r}: {error}") from error
    if language == "en":
        infixes = [rule for rule in rules.Defaults.infixes if HYPHENS not in rule]
        rules.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer
    return rules.tokenizer

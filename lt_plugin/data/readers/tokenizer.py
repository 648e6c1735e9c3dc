"""The `nli` tokenizer, and AllenNLP's tokens for words that are already split."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from allennlp.data import Token, Tokenizer

from lt_plugin.pipeline import sentence
from lt_plugin.pipeline.words import STRAIGHT_QUOTES, WordTokenizer


class RespelledToken(Token):
    """A token that is looked up as the corpora spell it, and keeps the user's `spelling`."""

    __slots__ = ["spelling"]

    def __init__(self, spelling: str, text: str | None = None) -> None:
        super().__init__((text or spelling).translate(STRAIGHT_QUOTES))
        self.spelling = spelling


@lru_cache(maxsize=1 << 18)
def shared_token(spelling: str, text: str | None = None) -> Token:
    """One `Token` for each spelling, which takes a third of the memory of one for each word."""
    token = RespelledToken(spelling, text)
    return Token(spelling) if token.text == spelling else token


class Sentence(sentence.Sentence):
    """A sentence of AllenNLP's `Token`s, as a `TextField` needs."""

    __slots__ = ()
    token: Any = staticmethod(shared_token)


@Tokenizer.register("nli")
class NliTokenizer(WordTokenizer, Tokenizer):
    """A `WordTokenizer` that gives AllenNLP's tokens."""

    token = staticmethod(shared_token)

    def _to_params(self) -> dict[str, Any]:
        return {"type": "nli"} | ({} if self.language == "en" else {"language": self.language})


def shared_tokens(words: Iterable[str]) -> list[Token]:
    return list(map(shared_token, words))


def given_tokens(words: Iterable[str]) -> list[Token]:
    return Sentence.from_words(words).tokens

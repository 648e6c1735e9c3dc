"""Pairs each word, as the user set it apart, with the model's tokens in it."""

from collections.abc import Sequence
from typing import NamedTuple

from lt_plugin.files.row import PlainText, Row
from lt_plugin.text.inputs import Input
from lt_plugin.text.sentence import Sentence, Token, spelling
from lt_plugin.text.sentence_ends import Placed, sentences
from lt_plugin.text.words import Tokenizer, prose_tokenizer
from lt_plugin.trees.brackets import unescape


class UserWord(NamedTuple):
    text: str
    tokens: Sequence[Token]


def word_of(reader: Input, row: Row, text: str, split: bool) -> UserWord:
    """One of the user's words. It is a single token, unless the tokenizer is to `split` it."""
    if split:
        plain = row._replace(fields=PlainText())
        return UserWord(text, reader.plain_sentence(plain, unescape(text)).tokens)
    return UserWord(text, Sentence.from_words([text]).tokens)


def words_of(reader: Input, row: Row, sentence: Sentence, split: bool) -> list[UserWord]:
    """Each token of the sentence as a word. With `split`, the tokenizer goes over each again."""
    if split:
        return [word_of(reader, row, text, split) for text in sentence.words]
    return [UserWord(spelling(token), [token]) for token in sentence.tokens]


def sentence_of(words: Sequence[UserWord]) -> Sentence:
    return Sentence([token for word in words for token in word.tokens])


def sentence_starts(words: Sequence[str], tokenizer: Tokenizer) -> list[int]:
    """The places of the words that start a sentence, but for the first.

    >>> from lt_plugin.text.words import WordTokenizer
    >>> sentence_starts("Dr. No ran. 'Why?' he said.".split(), WordTokenizer())
    [3]
    """
    tokenize = prose_tokenizer(tokenizer).tokenize
    tokens = (
        Placed(spelling(token), k == 0, place)
        for place, word in enumerate(words)
        for k, token in enumerate(tokenize(word))
    )
    return [first.source for first, *_ in sentences(tokens) if first.spaced][1:]

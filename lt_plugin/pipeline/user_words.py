"""Words as the user set them apart, each with the model's tokens in it."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from lt_plugin.files.row import PlainText, Row
from lt_plugin.pipeline.inputs import Input
from lt_plugin.pipeline.sentence import Sentence, spelling
from lt_plugin.trees import FINAL_MARKS
from lt_plugin.trees.brackets import unescape

_CLOSING, _OPENING_QUOTE = ("Pe", "Pf"), "Pi"  # Unicode's categories. German closes with the last.


class Word(NamedTuple):
    text: str
    tokens: list[Any]


def word_of(reader: Input, row: Row, text: str, split: bool) -> Word:
    """One of the user's words. It is a single token, unless the tokenizer is to `split` it."""
    if split:
        plain = row._replace(fields=PlainText())
        return Word(text, reader.plain_sentence(plain, unescape(text)).tokens)
    return Word(text, Sentence.from_words([text]).tokens)


def words_of(reader: Input, row: Row, sentence: Sentence, split: bool) -> list[Word]:
    """Each token of the sentence as a word. With `split`, the tokenizer goes over each again."""
    if split:
        return [word_of(reader, row, text, split) for text in sentence.words]
    return [Word(spelling(token), [token]) for token in sentence.tokens]


def sentence_of(words: Sequence[Word]) -> Sentence:
    return Sentence([token for word in words for token in word.tokens])


def sentence_starts(words: Sequence[Word]) -> Iterator[int]:
    """The places of the words that start a new sentence. None depends on a later word.

    A sentence ends at a final mark, with the quotes and brackets that close after it. After
    those, a word in lower case continues it.

    >>> from lt_plugin.pipeline.words import WordTokenizer
    >>> text = "Dr. No ran. 'Why?' he said. ( Go . ) Stop"
    >>> words = [Word(word, WordTokenizer().tokenize(word)) for word in text.split()]
    >>> [words[k].text for k in sentence_starts(words)]
    ["'Why?'", '(', 'Stop']
    """
    ended = closed = False
    for place, word in enumerate(words):
        trails = all(c in FINAL_MARKS or unicodedata.category(c) in _CLOSING for c in word.text)
        if ended and not trails and not (closed and word.text[0].islower()):
            ended = False
            yield place
        for token in word.tokens:
            if not (closed := all(map(_may_close, token.text))):
                ended = token.text in FINAL_MARKS


def _may_close(character: str) -> bool:
    return character in "'\"" or unicodedata.category(character) in (*_CLOSING, _OPENING_QUOTE)

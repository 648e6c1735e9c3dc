"""Where sentences end. Prose, tables of words and spaCy's documents are all split here."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import regex
from more_itertools import peekable

from lt_plugin.text.scripts import WITHOUT_STOPS, is_stop

T = TypeVar("T")

_GREEK = regex.compile(r"\p{Greek}{2}")
_FEWEST_WORDS_WITHOUT_STOP = 4


@dataclass(slots=True)
class Placed(Generic[T]):
    """A token as it stands in a text, whether a space comes before it, and where it is from."""

    text: str
    spaced: bool
    source: T


def sentences(tokens: Iterable[Placed[T]]) -> Iterator[list[Placed[T]]]:
    """Cuts after each stop, and after the quotes and brackets that close there.

    A word in lower case continues a sentence that has capitals. Thai and Lao have no stops, and
    end a sentence at a space.

    >>> text = 'It rained . " Why ? " he said . ( Go . ) Stop'.split()
    >>> tokens = [Placed(token, True, None) for token in text]
    >>> [" ".join(token.text for token in found) for found in sentences(tokens)]
    ['It rained .', '" Why ? " he said .', '( Go . )', 'Stop']
    """
    ahead = peekable(tokens)
    sentence: list[Placed[T]] = []
    ended = has_capitals = False
    for token in ahead:
        # Unicode writes the Greek question mark as a semicolon.
        asks = token.text == ";" and bool(sentence and _GREEK.match(sentence[-1].text))
        stop = asks or is_stop(token.text)
        if ended and not stop and not _closes(token, sentence, ahead.peek(None)):
            starts, ended = not (has_capitals and _lacks_capital(token.text)), False
        else:
            starts = token.spaced and _ends_at_space(sentence, token)
        if starts:
            yield sentence
            sentence, has_capitals = [], False
        ended = ended or (stop and bool(sentence))
        has_capitals = has_capitals or token.text != token.text.lower()
        sentence.append(token)
    if sentence:
        yield sentence


def _lacks_capital(word: str) -> bool:
    """Whether it would be written otherwise at a sentence's start. In Georgian, no word is."""
    return word[0].islower() and word[0] != word[0].title()


def _closes(token: Placed, sentence: list[Placed], following: Placed | None) -> bool:
    """Whether a token after a stop is a mark of the sentence before, and not of the next."""
    kind = unicodedata.category(token.text[0])
    touches_next = following is not None and not following.spaced and following.text[0].isalnum()
    if token.spaced:  # As in French, or in tokenised text.
        is_open = token.text == '"' and sum(each.text == '"' for each in sentence) % 2
        return bool(is_open or kind in ("Pe", "Pf")) and not touches_next
    # German closes with the quote that Chinese opens with.
    return kind[0] == "P" and kind != "Ps" and not (kind == "Pi" and touches_next)


def _ends_at_space(sentence: list[Placed], token: Placed) -> bool:
    if token.text.isascii() or len(sentence) < _FEWEST_WORDS_WITHOUT_STOP or sentence[-1].spaced:
        return False
    return all(WITHOUT_STOPS.match(each.text) for each in (sentence[-1], token))

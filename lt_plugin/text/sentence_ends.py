"""Where sentences end. Prose, tables of words and spaCy's documents are all split here."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import regex
from more_itertools import peekable

from lt_plugin.text.scripts import is_stop

T = TypeVar("T")

_WITHOUT_STOPS = regex.compile(r"[\p{Thai}\p{Lao}]")
_FEWEST_WORDS_WITHOUT_STOP = 4


@dataclass(slots=True)
class Written(Generic[T]):
    """A token as it stands in a text, whether a space comes before it, and where it is from."""

    text: str
    spaced: bool
    source: T


def sentences(tokens: Iterable[Written[T]]) -> Iterator[list[Written[T]]]:
    """Cuts after each stop, and after the quotes and brackets that close there.

    A word in lower case continues a sentence that has capitals. Thai and Lao have no stops, and
    end a sentence at a space.

    >>> text = 'It rained . " Why ? " he said . ( Go . ) Stop'.split()
    >>> tokens = [Written(token, True, None) for token in text]
    >>> [" ".join(token.text for token in found) for found in sentences(tokens)]
    ['It rained .', '" Why ? " he said .', '( Go . )', 'Stop']
    """
    ahead = peekable(tokens)
    sentence: list[Written[T]] = []
    ended = has_capitals = False
    for token in ahead:
        stop = is_stop(token.text)
        if ended and not stop and not _closes(token, sentence, ahead.peek(None)):
            starts, ended = not (has_capitals and token.text[0].islower()), False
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


def _closes(token: Written, sentence: list[Written], following: Written | None) -> bool:
    """Whether a token after a stop is a mark of the sentence before, and not of the next."""
    kind = unicodedata.category(token.text[0])
    touches_next = following is not None and not following.spaced and following.text[0].isalnum()
    if token.spaced:  # As in French, or in tokenised text.
        is_open = token.text == '"' and sum(each.text == '"' for each in sentence) % 2
        return bool(is_open or kind in ("Pe", "Pf")) and not touches_next
    # German closes with the quote that Chinese opens with.
    return kind[0] == "P" and kind != "Ps" and not (kind == "Pi" and touches_next)


def _ends_at_space(sentence: list[Written], token: Written) -> bool:
    if token.text.isascii() or len(sentence) < _FEWEST_WORDS_WITHOUT_STOP or sentence[-1].spaced:
        return False
    return all(_WITHOUT_STOPS.match(each.text) for each in (sentence[-1], token))

"""Turns a segmenter's probabilities into words and sentences, within what Unicode makes certain."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import regex

from lt_plugin.nn.segmenter import ENDS_SENTENCE, ENDS_WORD, INSIDE
from lt_plugin.text.scripts import INVISIBLE
from lt_plugin.text.segments import Segments
from lt_plugin.trees import Span
from lt_plugin.trees.spacing import UNSPACED_LETTER

_SURE, _VERY_SURE = 0.9, 0.99

# Each pattern matches the character before a boundary.
_LETTER, _ALPHANUMERIC = r"[\p{L}\p{M}]", r"[\p{L}\p{M}\p{N}]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}\ufe0f]"
_HYPHENS = "[-‐‑־]"
_APART = r"[\p{Ps}\p{Pe}—…]"
_STOP = r"[\p{Terminal_Punctuation}--\p{ASCII}]"
_ALWAYS_CUT = regex.compile(
    rf"""(?V1xs)
      . (?=[ ]) (?<!{_ALPHANUMERIC}) | . (?=[ ] (?!{_ALPHANUMERIC}))  # A word may hold a space.
    | {_PICTURE} | . (?={_PICTURE} | [\[\]]) | [\[\]]
    | {_ALPHANUMERIC} (?={_APART} | -- | [,;:!?] (?:[ ]|$))
    | (?:{_APART} | (?<=-)-) (?={_ALPHANUMERIC})
    | {_LETTER} (?={_STOP}) | {_STOP} (?={_LETTER})
    """
)
_NEVER_CUT = regex.compile(r"\d(?=\d)|[ ]")
_WITHIN_A_WORD = regex.compile(
    r"(?V1)[\p{Latin}\p{Cyrillic}](?=['’]?\p{L})|(?<=\p{L})['’](?=\p{L})"
)
_IN_A_RUN = regex.compile(rf"(?V1)[{_LETTER}--{UNSPACED_LETTER}](?={_HYPHENS}?\p{{L}})|{_HYPHENS}")
_BEFORE_SPACE = regex.compile(r".(?=[ ])")
_HYPHEN = regex.compile(rf"(?<={_LETTER}){_HYPHENS}(?=\p{{L}})")
_FULL_STOP = regex.compile(r"(?<=\w)\.(?=[ ]\p{Lu})")
_GRAPHEME = regex.compile(r"\X")
_NEVER_ENDS = regex.compile(
    r"""(?V1xs) . (?=[\p{Pe}\p{Terminal_Punctuation}] | [\p{Quotation_Mark}--\p{Ps}] (?:[ ]|$))"""
)


class Boundaries(NamedTuple):
    """For each character of a text, whether a word ends with it, and whether a sentence does."""

    text: str
    cuts: np.ndarray
    ends: np.ndarray

    @classmethod
    def predicted(
        cls, text: str, probabilities: np.ndarray, by_rules: np.ndarray, is_familiar: bool = True
    ) -> "Boundaries":
        """From the probabilities of each character's classes, (characters, 3).

        Languages differ in what they cut within a run of letters, and the network may not know this
        one. So there it departs from the classes `by_rules` only if it is sure, and only if the
        text's alphabet `is_familiar`.
        """
        chances, needed = 1 - probabilities[:, INSIDE], np.full(len(text), 0.5)
        needed[_places(_WITHIN_A_WORD, text)] = _SURE
        for hyphen in _places(_HYPHEN, text):
            # Some treebanks split `well-known` in three. A cut on one side is rarer: `dit-il`.
            sides = slice(hyphen - 1, hyphen + 1)
            weaker = chances[sides].min()
            needed[sides] = _SURE if weaker < 0.5 or weaker > _VERY_SURE else np.inf
        if not is_familiar:
            needed[_places(_IN_A_RUN, text)] = np.inf
            needed[_places(_BEFORE_SPACE, text)] = -np.inf
        cuts = chances > np.where(by_rules == INSIDE, needed, needed.clip(max=0.5))
        cuts[_places(_ALWAYS_CUT, text)] = True
        cuts[_places(_NEVER_CUT, text)] = False
        if not text.isascii():  # A letter keeps its accents, and an emoji its parts.
            is_last = np.zeros_like(cuts)
            is_last[np.cumsum(list(map(len, _GRAPHEME.findall(text)))) - 1] = True
            cuts &= is_last
        ends = cuts & (probabilities[:, ENDS_SENTENCE] > probabilities[:, ENDS_WORD])
        ends &= probabilities[:, ENDS_SENTENCE] > probabilities[:, INSIDE]
        for stop in _places(_FULL_STOP, text):  # One that is no part of its word ends a sentence.
            ends[stop] |= cuts[stop - 1] and cuts[stop] and by_rules[stop] == ENDS_SENTENCE
        ends[_places(_NEVER_ENDS, text)] = False
        return cls(text, cuts, ends)

    def take(self, classes: np.ndarray, spans: Iterable[Span]) -> None:
        """Within these spans of the text, goes by the characters' given classes."""
        for start, end in spans:
            self.cuts[start:end] = classes[start:end] != INSIDE
            self.ends[start:end] = classes[start:end] == ENDS_SENTENCE

    def segments(self, written: str) -> Segments:
        """The segments of the text as it was `written`, where an invisible mark ends a word too."""
        places = np.delete(np.arange(len(written)), _places(INVISIBLE, written))
        is_last = self.cuts | (np.diff(places, append=len(written) + 1) > 1)
        found, first, opens = Segments([], set()), 0, True
        for last in is_last.nonzero()[0].tolist():
            run = self.text[first : last + 1]
            if word := run.strip():
                start = int(places[first + run.index(word)])
                found.words.append((start, start + len(word)))
                if opens:
                    found.starts.add(start)
                opens = self.ends[last]
            first = last + 1
        return found


def classes_of(text: str, segments: Segments) -> np.ndarray:
    """Each character's class."""
    classes = np.full(len(text), INSIDE)
    classes[[end - 1 for _, end in segments.words]] = ENDS_WORD
    classes[[words[-1][1] - 1 for words in segments.sentences()]] = ENDS_SENTENCE
    return classes


def _places(pattern: regex.Pattern, text: str) -> list[int]:
    return [found.start() for found in pattern.finditer(text)]

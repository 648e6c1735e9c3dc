"""Looks up in Unicode's own data where words end, and which marks end a sentence."""

from collections.abc import Iterator

import regex

from lt_plugin.trees.spacing import UNSPACED_LETTER, is_unspaced

STOP = r"\p{Sentence_Terminal}[\p{Tibetan}&&\p{Terminal_Punctuation}]"
"""The marks that end a sentence, for a character class."""

EMOJI = regex.compile(r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X")
"""One picture, which may take several characters, such as a flag."""

INVISIBLE = regex.compile(r"[\p{Bidi_Control}\p{Line_Break=ZW}]")
"""A direction mark or a zero-width space, which is no part of a word."""

WITHOUT_STOPS = regex.compile(r"[\p{Thai}\p{Lao}]")
"""A letter of a script that ends its sentences with a space alone."""

ENDS_IN_STOP = regex.compile(rf"(?V1r)[{STOP}]\W*$")
_STOPS = regex.compile(rf"[{STOP}]+", regex.V1)
_MARK = r"[\p{Terminal_Punctuation}--\p{ASCII}]"
_CUT = regex.compile(
    rf"""(?V1x)
    ( {UNSPACED_LETTER} [{UNSPACED_LETTER}\p{{M}}\u0f0b]*  # Tibetan parts syllables by a dot.
    | {EMOJI.pattern}
    | (?<!\d) {_MARK} | {_MARK} (?!\d)
    | (?<=[\p{{Ll}}\p{{Lo}}--\p{{Latin}}] \p{{M}}*) \. (?![\w.])  # spaCy knows only some letters.
    )"""
)


def is_stop(token: str) -> bool:
    """Whether the token is made of marks that end a sentence. An ellipsis ends none.

    >>> [token for token in ["?!", "।", "։", "...", ",", "Dr."] if is_stop(token)]
    ['?!', '।', '։']
    """
    return bool(_STOPS.fullmatch(token)) and ".." not in token


def cut(run: str) -> Iterator[str]:
    """Cuts a run of characters without spaces where its script has a stop or a word's end.

    Scripts without spaces are split by ICU's dictionaries. Latin text is left whole.

    >>> list(cut("小猫在屋顶上。Dr.No"))[-3:]
    ['上', '。', 'Dr.No']
    """
    for visible in INVISIBLE.split(run):
        for part in filter(None, _CUT.split(visible)):
            yield from _dictionary_words(part) if is_unspaced(part) else [part]


def _dictionary_words(text: str) -> list[str]:
    from icu4py.breakers import WordBreaker  # Its data is large, and most text needs none.

    words: list[str] = []
    for part in WordBreaker(text, "und"):
        if words and not any(map(str.isalnum, part)):
            words[-1] += part
        else:
            words.append(part)
    return words

"""What Unicode's own data says about writing: where words end, and which marks end a sentence."""

from collections.abc import Iterator

import regex

UNSPACED = r"\p{Line_Break=Complex_Context}\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Tibetan}"
"""The scripts that put no space between words, for a character class."""

STOP = r"\p{Sentence_Terminal}[\p{Tibetan}&&\p{Terminal_Punctuation}]"
"""The marks that end a sentence, for a character class."""

_UNSPACED_LETTER = rf"[[{UNSPACED}]&&[\p{{L}}\p{{M}}\p{{Nl}}]]"
_HAS_UNSPACED = regex.compile(_UNSPACED_LETTER, regex.V1)
_STOPS = regex.compile(rf"[{STOP}]+", regex.V1)
# Direction marks and zero-width spaces are no part of a word.
_INVISIBLE = regex.compile(r"[\p{Bidi_Control}\p{Line_Break=ZW}]")
_MARK = r"[\p{Terminal_Punctuation}--\p{ASCII}]"
_CUT = regex.compile(
    rf"""(?V1x)
    ( {_UNSPACED_LETTER} [{_UNSPACED_LETTER}\p{{M}}\u0f0b]*  # Tibetan parts syllables by a dot.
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


def is_unspaced(text: str) -> bool:
    """Whether the text has a letter of a script that puts no space between words."""
    return not text.isascii() and bool(_HAS_UNSPACED.search(text))


def cut(run: str) -> Iterator[str]:
    """Cuts a run of characters without spaces where its script has a stop or a word's end.

    Scripts without spaces are split by ICU's dictionaries. Latin text is left whole.

    >>> list(cut("小猫在屋顶上。Dr.No"))[-3:]
    ['上', '。', 'Dr.No']
    """
    for visible in _INVISIBLE.split(run):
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

"""Which scripts put no space between words, by Unicode's own data."""

from collections.abc import Sequence
from itertools import pairwise

import regex

_UNSPACED = r"\p{Line_Break=Complex_Context}\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Tibetan}"
UNSPACED_LETTER = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{M}}\p{{Nl}}]]"

_HAS_UNSPACED = regex.compile(UNSPACED_LETTER, regex.V1)


def is_unspaced(text: str) -> bool:
    """Whether the text has a letter of a script that puts no space between words."""
    return not text.isascii() and bool(_HAS_UNSPACED.search(text))


def joined(words: Sequence[str]) -> str:
    """The words with spaces between, but for two of a script that has none.

    >>> joined(["在", "屋顶", "上", "in", "Paris"])
    '在屋顶上 in Paris'
    """
    gaps = ("" if is_unspaced(a[-1:]) and is_unspaced(b[:1]) else " " for a, b in pairwise(words))
    return "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=True))

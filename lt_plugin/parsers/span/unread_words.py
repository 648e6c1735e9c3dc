"""Counts the words that an encoder cannot read, and tells the user."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable

from lt_plugin.parsers.span.encoder.pieces import MOST_PIECES

logger = logging.getLogger(__name__)

_MUCH = 0.1  # Of all words.


class UnreadWords:
    def __init__(self) -> None:
        self._words = self._reported = 0
        self._by_script: Counter[str] = Counter()

    def add(self, unread: Iterable[str], words: int) -> None:
        """Counts a sentence of so many words."""
        self._words += words
        self._by_script.update(map(_script, unread))

    def report(self) -> None:
        """Says how many there were, and again whenever that has doubled."""
        unread = self._by_script.total()
        if not unread or unread < 2 * self._reported:
            return
        self._reported = unread
        scripts = [s for s, n in self._by_script.items() if s and n >= _MUCH * self._words]
        cause = f"they have a character that it never saw, or over {MOST_PIECES} pieces"
        if scripts:
            cause = (
                f"much of the text is in a script that it cannot read ({', '.join(scripts)}), so "
                "those trees are not to be trusted"
            )
        logger.warning(
            "The encoder does not know %d of the %d words so far: %s. "
            "`parse --least-certain-first` shows where",
            unread,
            self._words,
            cause,
        )


def _script(word: str) -> str:
    """The first word of its first letter's name in Unicode, unless it is ASCII.

    >>> _script("ꀊꀋ"), _script("base64")
    ('YI', '')
    """
    letter = next((each for each in word if each.isalpha() and not each.isascii()), None)
    return unicodedata.name(letter, "").partition(" ")[0] if letter else ""

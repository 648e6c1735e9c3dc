"""Puts written text on one line for a tokenizer, and finds the tokens again in what was written."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Sequence

import regex

from lt_plugin.text.scripts import INVISIBLE
from lt_plugin.text.segments import Segmenter
from lt_plugin.trees import Span
from lt_plugin.trees.brackets import escape, unescape
from lt_plugin.trees.spacing import is_unspaced
from lt_plugin.trees.written import Written

_SOFT_HYPHEN = "\xad"
_SPACE = r"[\s\x1c-\x1f]"
_ODD_SPACE = regex.compile(rf"{_SPACE}{{2,}}|(?! ){_SPACE}")
_ODD_SPACE_OR_BREAK = regex.compile(
    rf"(?<=[\p{{L}}\p{{M}}])(?P<hyphen>[-‐\xad])[ \t]*[\r\n]{_SPACE}*(?=\w)"
    rf"|\xad|{_ODD_SPACE.pattern}"
)
_WORD_BEFORE, _WORD_AFTER = regex.compile(r"(?r)[\w-]+"), regex.compile(r"[\w-]+")
_GAP = regex.compile(rf"(?: |{INVISIBLE.pattern})*")


class Unwrapped:
    """`text` is what was `written`, with single spaces and composed accents.

    With `is_compound`, which `Segmenter` describes, it also mends words that a line's end broke.

    >>> line = Unwrapped("a compli-\\ncated  map", lambda first, second: False)
    >>> line.text, line.sentence([(2, 13), (14, 17)]).offsets
    ('a complicated map', [(0, 13), (15, 18)])
    """

    def __init__(self, written: str, is_compound: Callable[[str, str], bool] | None = None) -> None:
        self.written, self._is_compound = written, is_compound
        self._parts: list[str] = []
        # For each character of `text`, its start and end in what was written.
        self._starts: list[int] = []
        self._ends: list[int] = []
        done = 0
        for odd in (_ODD_SPACE_OR_BREAK if is_compound else _ODD_SPACE).finditer(written):
            self._copy(done, odd.start())
            self._add(self._replacement(odd), odd.start(), odd.start() + 1)
            done = odd.end()
        self._copy(done, len(written))
        self.text = "".join(self._parts)

    def sentence(self, words: Sequence[Span], shift: int = 0) -> Written:
        """The sentence with these words of `text`. `shift` is added to its `start`."""
        start, end = self._starts[words[0][0]], self._ends[words[-1][1] - 1]
        offsets = [(self._starts[a] - start, self._ends[b - 1] - start) for a, b in words]
        tokens = [self.text[a:b] for a, b in words]
        return Written(self.written[start:end], tokens, offsets, shift + start)

    def span_of(self, start: int, end: int) -> Span:
        """Where a span of what was written is in `text`."""
        return bisect_left(self._starts, start), bisect_left(self._starts, end)

    def _replacement(self, odd: regex.Match) -> str:
        before, after = (
            self.written[odd.start() - 1 : odd.start()],
            self.written[odd.end() : odd.end() + 1],
        )
        if odd[0][0] == _SOFT_HYPHEN:
            return ""
        if self._is_compound and odd["hyphen"]:
            first = _WORD_BEFORE.match(self.written, 0, odd.start())
            second = _WORD_AFTER.match(self.written, odd.end())
            assert first and second
            is_one_word = first[0].isalpha() and second[0].isalpha() and not after.isupper()
            return "" if is_one_word and not self._is_compound(first[0], second[0]) else odd[0][0]
        is_break = "\n" in odd[0] or "\r" in odd[0]
        return "" if is_break and _has_no_spaces(before) and _has_no_spaces(after) else " "

    def _copy(self, start: int, end: int) -> None:
        if unicodedata.is_normalized("NFC", part := self.written[start:end]):
            self._parts.append(part)
            self._starts += range(start, end)
            self._ends += range(start + 1, end + 1)
            return
        for letter in regex.finditer(r" |\X", self.written, pos=start, endpos=end):
            self._add(unicodedata.normalize("NFC", letter[0]), *letter.span())

    def _add(self, part: str, start: int, end: int) -> None:
        self._parts.append(part)
        self._starts += [start] * len(part)
        self._ends += [end] * len(part)


def segmented(texts: Sequence[str], segmenter: Segmenter) -> list[Written | None]:
    """Each whole text as one sentence, with the segmenter's words, unless it has none."""
    lines = [Unwrapped(text, segmenter.is_compound) for text in texts]
    found = zip(lines, segmenter.segment([line.text for line in lines]), strict=True)
    return [line.sentence(words) if words else None for line, (words, _) in found]


def aligned(text: str, tokens: Sequence[str]) -> Written | None:
    """The text with the place of each token, unless the tokens do not spell it.

    >>> aligned(" Go  (now).", ["Go", "-LRB-", "now", "-RRB-", "."]).offsets
    [(0, 2), (4, 5), (5, 8), (8, 9), (9, 10)]
    """
    line, words, end = Unwrapped(text), [], 0
    for token in tokens:
        if not line.text.startswith(token, end):
            end = _GAP.match(line.text, end).end()  # type: ignore[union-attr]
        forms = (spell(token) for spell in (str, unescape, escape))
        if not (form := next((each for each in forms if line.text.startswith(each, end)), "")):
            return None
        words.append((end, end := end + len(form)))
    if not (words and _GAP.fullmatch(line.text, end)):
        return None
    sentence = line.sentence(words)
    sentence.tokens = list(tokens)
    return sentence


def on_one_line(text: str, tokens: Sequence[str]) -> str:
    """Written text with single spaces. Its sentence's `tokens` say which broken words to mend."""
    if "\n" not in text:
        return " ".join(text.split())
    return Unwrapped(text, lambda first, second: all(first + second not in t for t in tokens)).text


def _has_no_spaces(character: str) -> bool:
    """Whether it is a letter or mark of a script that breaks its lines with no space."""
    is_wide = bool(character) and unicodedata.east_asian_width(character) in "WF"
    return (is_wide and not character.isalpha()) or is_unspaced(character)

"""Finds a text's paragraphs: which of its line breaks only wrap a long line."""

from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import regex
from more_itertools import split_at

from lt_plugin.text.scripts import ENDS_IN_STOP, STOP, WITHOUT_STOPS
from lt_plugin.trees import Span
from lt_plugin.trees.spacing import is_unspaced

LIST_MARKER = regex.compile(
    r"\s*([-–*+•‣◦·]|\(?(\d{1,3}(\.\d+)*|[ivx]+|[IVX]+|[a-zA-Z])[.)])(?=\s+\S)"
)
"""What opens an item of a list, such as a bullet or `2.`, as its first group."""

_NARROW, _WIDEST = 30, 200
_MANY = 3
_LINE = regex.compile(r"([^\n\r\v\f\x85\u2028\u2029]*)(?:\r\n|.|\Z)", regex.S)
_STOP = regex.compile(rf"(?V1)[{STOP}]")
_MAY_BE_TITLE = regex.compile(r"(?r)\b\p{Lu}\p{Ll}{0,2}\.$")  # As in `Mr.`


def paragraph_spans(text: str) -> Iterator[Span]:
    """The start and end of each of a string's paragraphs, headings and list items."""
    for block in split_at(_LINE.finditer(text), lambda line: not line[1].strip()):
        start = None
        for line, wraps in zip(block, wrapped_lines([line[1] for line in block]), strict=True):
            start = line.start() if start is None else start
            if not wraps:
                yield start, line.end(1)
                start = None


class _Break(NamedTuple):
    """What shows at the end of a line.

    # Attributes

    is_open :
        The line ends in no stop.
    is_full :
        The next word would not have fitted on it.
    """

    line: str
    following: str
    is_open: bool
    is_full: bool

    @property
    def is_forced(self) -> bool:
        """Whether the line ran out of room in mid-sentence."""
        return self.is_full and (self.is_open or bool(_MAY_BE_TITLE.search(self.line)))

    @property
    def goes_on_in_lower_case(self) -> bool:
        return self.is_open and self.following.lstrip()[0].islower()

    @property
    def is_in_a_sentence(self) -> bool:
        """Whether a capital stands before it, and lower case and a stop come after."""
        has_capital = self.line != self.line.lower()
        return self.goes_on_in_lower_case and has_capital and bool(_STOP.search(self.following))


def wrapped_lines(lines: Sequence[str]) -> list[bool]:
    """For each line of a block that has no blank ones, whether the next line continues it.

    Titles, list items, messages and short lines of dialogue stand apart.

    >>> wrapped_lines(["Tides", "The ferry leaves the harbour at", "six. Bring:", "- a map"])
    [False, True, False, False]
    """
    lines = [line.rstrip() for line in lines]
    if len(lines) < 2:
        return [False] * len(lines)
    is_open = [not ENDS_IN_STOP.search(line) for line in lines[:-1]]
    width = max(_usual_width(lines), _usual_width(list(compress(lines, is_open))))
    wraps: list[bool] = []
    breaks, in_list = [], False
    for (line, following), opens in zip(pairwise(lines), is_open, strict=True):
        if not (wraps and wraps[-1]):
            in_list = bool(LIST_MARKER.match(line))
        each = _Break(line, following, opens, _is_full(line, following, width))
        if LIST_MARKER.match(following) and (in_list or not each.is_forced or line.endswith(":")):
            wraps.append(False)
        else:
            wraps.append(each.is_full or each.goes_on_in_lower_case)
            breaks.append(each)
    return [*wraps, False] if _is_wrapped(breaks, width) else [False] * len(lines)


def _is_wrapped(breaks: Sequence[_Break], width: int) -> bool:
    """Whether most lines that stop in mid-sentence had to, and other signs agree."""
    wraps = [each for each in breaks if each.is_forced or each.is_in_a_sentence]
    # The first line may be a title.
    others = [b for b in breaks[1:] if b.is_open and not (b.is_forced or b.is_in_a_sentence)]
    if len(wraps) <= len(others) or width > _WIDEST:
        return False
    text = "".join(each.line + each.following for each in wraps)
    has_stop = bool(_STOP.search(text) or WITHOUT_STOPS.search(text))
    if not has_stop:  # These are messages or captions, unless they are wide and have commas.
        return width >= 2 * _NARROW and "," in text
    is_wide = width >= _NARROW or is_unspaced(text)
    return is_wide or len(wraps) >= _MANY or any(each.is_in_a_sentence for each in wraps)


def _usual_width(lines: Sequence[str]) -> int:
    """The length of the long lines, but for the longest tenth."""
    return sorted(map(len, lines))[len(lines) * 9 // 10] if lines else 0


def _is_full(line: str, following: str, width: int) -> bool:
    """Wide lines get some slack, as text that was set in type is not wrapped by a count."""
    word = following.split(maxsplit=1)[0]
    needed = len(line) + 1 + (1 if is_unspaced(word) else len(word))
    return needed > width - 0.3 * max(0, width - _NARROW)

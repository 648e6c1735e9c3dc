"""Joins a treebank's sentences into paragraphs whose words and sentences are known."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from lt_plugin.files.row import TAGS, WRITTEN, Row
from lt_plugin.text.scripts import INVISIBLE
from lt_plugin.text.segments import Segments

_CHARACTERS_IN_A_PARAGRAPH = 300
# Thai is the one language here that ends its sentences with no mark.
_LACKS_MARK = regex.compile(r"(?V1r)[[\p{L}\p{M}\p{N}]--\p{Thai}]$")
_NO_SPACE_AFTER = tuple("。！？")


class Token(NamedTuple):
    """A word as it is written, what follows it (a space or nothing), and its universal tag."""

    text: str
    space: str = " "
    tag: str | None = None


class Paragraph(NamedTuple):
    text: str
    segments: Segments


def tokens_of(row: Row) -> list[Token]:
    """The tokens of a sentence of CoNLL-U. A contraction is whole, unless its words spell it."""
    if WRITTEN not in row.checked():
        raise row.error("a segmenter learns from CoNLL-U, which says where the spaces are")
    text = row.fields[WRITTEN]
    return [
        Token(form, " " * (text[end : end + 1] == " "), tag)
        for (start, end), tag in dict(zip(text.offsets, row.fields[TAGS], strict=True)).items()
        if (form := INVISIBLE.sub("", text[start:end]).strip())
    ]


def paragraphs(sentences: Iterable[Sequence[Token]]) -> Iterator[Paragraph]:
    """Joins neighbours. A sentence without a final mark, such as a title, ends its paragraph."""
    text, segments = "", Segments([], set())
    for tokens in sentences:
        if text and not text.rstrip("」』”").endswith(_NO_SPACE_AFTER):
            text += " "
        segments.starts.add(len(text))
        for token in tokens:
            segments.words.append((len(text), len(text) + len(token.text)))
            text += token.text + token.space
        text = text.rstrip()
        if len(text) > _CHARACTERS_IN_A_PARAGRAPH or _LACKS_MARK.search(text):
            yield Paragraph(text, segments)
            text, segments = "", Segments([], set())
    if text:
        yield Paragraph(text, segments)


def agreement(found: Segments, true: Segments) -> dict[str, tuple[int, int]]:
    """For words and for sentences, twice the number that are right, and the number on both sides.

    F1 is the sum of the first over that of the second. Both ends of a right one are right.
    """
    counts = {}
    whole = ({(words[0][0], words[-1][1]) for words in s.sentences()} for s in (found, true))
    for name, (ours, theirs) in (
        ("words", (set(found.words), set(true.words))),
        ("sentences", whole),
    ):
        counts[name] = 2 * len(ours & theirs), len(ours) + len(theirs)
    return counts

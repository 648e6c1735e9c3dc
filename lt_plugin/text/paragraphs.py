"""Splits paragraphs into sentences that know where they were written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from more_itertools import constrained_batches

from lt_plugin.text.segments import Segmenter, Segments
from lt_plugin.text.unwrapped import Unwrapped
from lt_plugin.text.wrapping import LIST_MARKER, paragraph_spans
from lt_plugin.trees import Span
from lt_plugin.trees.written import Written

T = TypeVar("T")

_CHARACTERS_AT_A_TIME = 6000
_CONTEXT = 100  # A sentence's end is trusted only if so many characters after it were seen too.


@dataclass(frozen=True, eq=False)
class Paragraph(Generic[T]):
    """Text in which a line break is only a wrap.

    # Attributes

    source :
        Where it is from, for the caller.
    start :
        Its place in the string that it is from.
    words :
        Spans of it that are one word each, such as Markdown's inline code.
    """

    text: str
    source: T
    start: int = 0
    words: Sequence[Span] = ()

    def part(self, start: int, end: int) -> "Paragraph[T]":
        words = [(a - start, b - start) for a, b in self.words if start <= a and b <= end]
        return replace(self, text=self.text[start:end], start=self.start + start, words=words)


def paragraphs_in(text: str, source: T) -> Iterator[Paragraph[T]]:
    return (Paragraph(text[start:end], source, start) for start, end in paragraph_spans(text))


def sentences_of(
    paragraphs: Iterable[Paragraph[T]], segmenter: Segmenter
) -> Iterator[tuple[Paragraph[T], Written]]:
    """Each sentence, with its paragraph. Short paragraphs go together, and a long one in parts."""
    for batch in constrained_batches(
        paragraphs, _CHARACTERS_AT_A_TIME, get_len=lambda each: len(each.text), strict=False
    ):
        found = _split(batch, segmenter) if len(batch) > 1 else [_in_parts(batch[0], segmenter)]
        for paragraph, sentences in zip(batch, found, strict=True):
            yield from ((paragraph, sentence) for sentence in sentences)


def _in_parts(paragraph: Paragraph, segmenter: Segmenter) -> Iterator[Written]:
    """Each part starts at the first sentence of which the part before was not yet sure."""
    start, size = 0, _CHARACTERS_AT_A_TIME
    while start + size < len(paragraph.text):
        (found,) = _split([paragraph.part(start, start + size)], segmenter)
        last = paragraph.start + start + size - _CONTEXT
        if sure := [sentence for sentence in found[:-1] if sentence.char_span[1] < last]:
            yield from sure
            start, size = found[len(sure)].start - paragraph.start, _CHARACTERS_AT_A_TIME
        else:
            size *= 4
    yield from _split([paragraph.part(start, len(paragraph.text))], segmenter)[0]


def _split(paragraphs: Sequence[Paragraph], segmenter: Segmenter) -> list[list[Written]]:
    lines = [Unwrapped(paragraph.text, segmenter.is_compound) for paragraph in paragraphs]
    segments = segmenter.segment([line.text for line in lines])
    return [
        [
            line.sentence(words, paragraph.start)
            for words in _mended(own, paragraph, line).sentences()
        ]
        for paragraph, line, own in zip(paragraphs, lines, segments, strict=True)
    ]


def _mended(segments: Segments, paragraph: Paragraph, line: Unwrapped) -> Segments:
    """Keeps the paragraph's `words` whole. A list's marker is a word too, and ends no sentence."""
    segments = segments.with_words(line.span_of(*span) for span in paragraph.words)
    if marker := LIST_MARKER.match(line.text):
        segments = segments.with_words([marker.span(1)])
        segments.starts.discard(marker.end() + 1)
    return segments

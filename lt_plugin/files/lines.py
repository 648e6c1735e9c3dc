"""From a file, however it is packed and encoded, to numbered lines of text."""

import codecs
import io
import logging
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import charset_normalizer

from lt_plugin.files.corpora import Source
from lt_plugin.files.errors import InputError
from lt_plugin.files.unpacking import BUFFER, UNPACKING_ERRORS, open_bytes, unpacking_error

logger = logging.getLogger(__name__)

MAX_LINE_BYTES = 1 << 20
SAMPLE = 32
UNICODE = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32")
ENCODINGS = (*UNICODE, "cp1252")
# The decoder works a block ahead, so it marks a bad byte, and the error waits for that byte's line.
UNDECODED = "\udc80"
codecs.register_error("lt_plugin.mark", lambda error: (UNDECODED, error.end))  # type: ignore


class Line(NamedTuple):
    """Text with its line end, or the reason why the line cannot be read."""

    number: int
    text: str
    error: str | None = None

    @property
    def is_blank(self) -> bool:
        return not self.error and not self.text.lstrip("\ufeff").strip()


def read_lines(
    source: Source, max_bytes: int = MAX_LINE_BYTES, encoding: str | None = None
) -> Iterator[Line]:
    return whole_lines(read_pieces(source, encoding), max_bytes)


def whole_lines(pieces: Iterable[Line], max_bytes: int) -> Iterator[Line]:
    """Joins pieces into lines, with composed accents. A line over the limit is never held."""
    parts: list[str] = []
    size, error, number = 0, None, 0
    for number, text, problem in pieces:
        if size <= max_bytes:
            size += len(text) if text.isascii() else len(text.encode(errors="replace"))
            parts.append(text)
            error = error or problem
            if size > max_bytes:
                parts.clear()
                yield Line(number, "", f"the line is longer than max_line_bytes, {max_bytes}")
        if text.endswith("\n"):
            if parts:
                yield _line(number, parts, error)
            parts, size, error = [], 0, None
    if parts:
        yield _line(number, parts, error)


def _line(number: int, parts: list[str], error: str | None) -> Line:
    # Files that were joined with `cat` have a byte order mark at each seam.
    return Line(number, unicodedata.normalize("NFC", "".join(parts).lstrip("\ufeff")), error)


def look_ahead(lines: Iterator[Line], size: int) -> tuple[list[Line], Iterator[Line]]:
    """The next `size` lines that are not blank, and all the lines, none of them used up."""
    seen: list[Line] = []
    sample: list[Line] = []
    try:
        for line in islice(lines, 1000 * size):
            seen.append(line)
            sample += [] if line.is_blank else [line]
            if len(sample) == size:
                break
    except InputError as error:  # The file breaks off, but its lines so far come first.
        if not sample:
            raise
        lines = _raising(error)
    return sample, chain(seen, lines)


def _raising(error: InputError) -> Iterator[Line]:
    yield from ()
    raise error


def read_pieces(
    source: Source, encoding: str | None = None, among: Sequence[str] = ENCODINGS
) -> Iterator[Line]:
    """Lines, long ones in several pieces, in `encoding` or else in the likeliest `among`."""
    with open_bytes(source) as stream:
        yield from decode(str(source), stream, encoding, among)


def decode(
    file: str, stream: Any, encoding: str | None, among: Sequence[str] = ENCODINGS
) -> Iterator[Line]:
    number = 1
    try:
        encoding = encoding or _encoding(file, stream.peek(BUFFER), among)
        text_file = io.TextIOWrapper(stream, encoding, "lt_plugin.mark")
        while text := text_file.readline(1 << 16):
            error = None
            if UNDECODED in text:
                error = f"the line is not {encoding.upper().replace('_', '-')}; set `encoding`"
            elif "\0" in text:
                error = "the line holds a NUL byte; if this is a text file, set `encoding`"
            yield Line(number, text, error)
            number += text.endswith("\n")
    except (UnicodeError, LookupError) as problem:
        raise InputError(file, number, f"cannot use this `encoding` ({problem})") from problem
    except UNPACKING_ERRORS as problem:
        raise unpacking_error(file, number, problem) from problem


def _encoding(file: str, start: bytes, among: Sequence[str]) -> str:
    if len(start) >= 4096:  # The file may go on, so end on a whole character.
        ends = range((len(start) - 1) // 4 * 4, 0, -4)
        start = start[: next((end for end in ends if start[end] & 0xC0 != 0x80), None)]
    # The library ranks by how tidy the text looks, and UTF-8 with a few symbols can look worse
    # than its own garbled reading. So it is asked for every reading, and UTF-8 text goes first.
    readings = charset_normalizer.from_bytes(
        start, cp_isolation=[*among], threshold=math.inf, preemptive_behaviour=False
    )
    best = readings.best()
    is_utf8 = any(r.encoding == "utf_8" and "\0" not in str(r) for r in readings)
    encoding = (
        "utf_8" if is_utf8 or not best or (best.chaos >= 0.2 and not best.bom) else best.encoding
    )
    if encoding == "cp1252":
        logger.warning("%s is read as Windows-1252. If it is not, set `encoding`", file)
    return encoding

"""From a file, however it is packed and encoded, to numbered lines of text."""

import codecs
import gzip
import io
import re
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from lt_plugin.data.errors import InputError
from lt_plugin.data.sources.corpora import Source, only_member

MAX_LINE_BYTES = 1 << 20
_PIECE = 1 << 16
_UNDECODED = re.compile("[\udc80-\udcff]")
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class Line(NamedTuple):
    """Text with its line end, or the reason why the line cannot be read."""

    number: int
    text: str
    error: str | None = None


def read_lines(
    source: Source, max_bytes: int = MAX_LINE_BYTES, encoding: str | None = None
) -> Iterator[Line]:
    return whole_lines(read_pieces(source, encoding), max_bytes)


def whole_lines(pieces: Iterable[Line], max_bytes: int) -> Iterator[Line]:
    """Joins pieces into lines, with composed accents. A line over the limit is never held."""
    parts: list[str] = []
    size, error, number = 0, None, 0
    too_long = f"the line is longer than max_line_bytes, {max_bytes}"
    for number, text, problem in pieces:
        if size <= max_bytes:
            size += len(text) if text.isascii() else len(text.encode(errors="replace"))
            parts.append(text)
            error = error or problem
            if size > max_bytes:
                parts.clear()
                yield Line(number, "", too_long)
        if text.endswith("\n"):
            if parts:
                yield _line(number, parts, error)
            parts, size, error = [], 0, None
    if parts:
        yield _line(number, parts, error)


def _line(number: int, parts: list[str], error: str | None) -> Line:
    # Files that were joined with `cat` have a byte order mark at each seam.
    return Line(number, unicodedata.normalize("NFC", "".join(parts).lstrip("\ufeff")), error)


def read_pieces(source: Source, encoding: str | None = None) -> Iterator[Line]:
    """Lines, long ones in several pieces, from UTF-8, UTF-16 or Windows-1252."""
    number, utf8 = 1, None
    try:
        with ExitStack() as stack:
            stream = _open_bytes(source, stack)
            start = stream.peek(4)[:4]
            known = encoding or _wide_encoding(start)
            errors = "strict" if known else "surrogateescape"
            file = io.TextIOWrapper(stream, known or "utf-8", errors)
            stack.callback(file.detach)
            while text := file.readline(_PIECE):
                error = None
                if not known and not text.isascii():
                    # The first text beyond ASCII tells UTF-8 from Windows-1252.
                    valid = not _UNDECODED.search(text)
                    utf8 = (valid or start.startswith(codecs.BOM_UTF8)) if utf8 is None else utf8
                    text, error = _repair(text, valid, utf8)
                if "\0" in text:
                    error = "the line holds a NUL byte, so this is not a text file"
                yield Line(number, text, error)
                number += text.endswith("\n")
    except EOFError as error:
        raise InputError(str(source), number, "the compressed file is cut off") from error
    except (zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        cause = f"the compressed file is cut off or damaged ({error})"
        raise InputError(str(source), number, cause) from error
    except (UnicodeError, LookupError) as error:
        raise InputError(str(source), number, f"cannot decode the text ({error})") from error
    except OSError as error:
        raise InputError(str(source), None, error.strerror or str(error)) from error


def _repair(text: str, valid: bool, utf8: bool) -> tuple[str, str | None]:
    if valid:
        return text, None
    raw = text.encode(errors="surrogateescape")
    if not utf8:
        try:
            return raw.decode("cp1252"), None
        except UnicodeDecodeError:
            pass
    expected = "UTF-8, unlike the lines above" if utf8 else "UTF-8 or Windows-1252"
    return raw.decode(errors="replace"), f"the line is not {expected}; set `encoding`"


def _wide_encoding(start: bytes) -> str | None:
    for bom, encoding in _BOMS.items():
        if start.startswith(bom):
            return encoding
    return {(False, True): "utf-16-le", (True, False): "utf-16-be"}.get(
        (start[:1] == b"\0", start[1:2] == b"\0")
    )


def _open_bytes(source: Source, stack: ExitStack) -> Any:
    stream: Any = sys.stdin.buffer
    if source.path != "-":
        stream = stack.enter_context(open(source.path, "rb"))  # noqa: SIM115
    if stream.peek(4).startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if "[Content_Types].xml" in archive.namelist() or "content.xml" in archive.namelist():
            raise InputError(str(source), None, "this is a workbook; save the sheet as CSV")
        stream = stack.enter_context(archive.open(only_member(source, archive)))
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
    return stream

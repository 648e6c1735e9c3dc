"""The bytes of a source: a file or standard input, plain, gzipped or in a zip file."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from lt_plugin.files.errors import InputError
from lt_plugin.files.sources.corpora import Source, only_member

BUFFER = 1 << 20
"""The most that `peek` shows of a file. Of a pipe it shows what has arrived."""
UNPACKING_ERRORS = (EOFError, zlib.error, zipfile.BadZipFile, OSError)


@contextmanager
def open_bytes(source: Source) -> Iterator[io.BufferedReader]:
    with ExitStack() as stack:
        try:
            stream = _unpacked(source, stack)
            stream.peek(1)
        except UNPACKING_ERRORS as error:
            raise unpacking_error(str(source), 1, error) from error
        yield stream


def unpacking_error(file: str, line: int, error: Exception) -> InputError:
    if isinstance(error, OSError) and not isinstance(error, gzip.BadGzipFile):
        return InputError(file, None, error.strerror or str(error))
    return InputError(file, line, f"the compressed file is cut off or damaged ({error})")


def random_access(stream: Any) -> Any:
    """A stream that can seek, as zip and Parquet files need. A pipe's bytes are held whole."""
    return stream if stream.seekable() else io.BytesIO(stream.read())


def _unpacked(source: Source, stack: ExitStack) -> io.BufferedReader:
    stream: Any
    if source.path == "-":
        stream = io.BufferedReader(_Borrowed(sys.stdin.buffer), BUFFER)
    else:
        stream = stack.enter_context(open(source.path, "rb", BUFFER))  # noqa: SIM115
    if stream.peek(4).startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(random_access(stream)))
        if "[Content_Types].xml" in archive.namelist() or "content.xml" in archive.namelist():
            raise InputError(str(source), None, "this is a workbook; save the sheet as CSV")
        member: Any = stack.enter_context(archive.open(only_member(source, archive)))
        stream = io.BufferedReader(member, BUFFER)
    if stream.peek(2).startswith(b"\x1f\x8b"):
        unzipped = stack.enter_context(gzip.GzipFile(fileobj=stream))
        stream = io.BufferedReader(_Borrowed(unzipped), BUFFER)
    return stream


class _Borrowed(io.RawIOBase):
    """Reads what another stream has ready, without waiting for more, and leaves it open.

    So a pipe's lines arrive at once, and a cut-off gzip file gives its lines before its error.
    """

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(len(buffer))
        buffer[: len(data)] = data
        return len(data)

"""The one row iterator, under every reader and command."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from more_itertools import peekable

from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.json_rows import json_lines, json_stream
from lt_plugin.data.formats.lines import Line, read_pieces, whole_lines
from lt_plugin.data.formats.row import FileFormat, Row
from lt_plugin.data.formats.table_rows import DELIMITERS, header_names, table_rows
from lt_plugin.data.sources.corpora import Source

TEXT = "text"
"""The one field of `PlainText`."""

_TITLE_LINES = 20
_JSON_OBJECT = re.compile(r"\s*\{\s*[\"'}]")
_JSON_STREAM = re.compile(r"\s*(\[\s*(\{|\]|$)|\{\s*$)")
_NO_HEADER = (
    "found no JSON and no header that names the columns. Name the columns of a table without a "
    "header in `header`, and say what unusual names mean in `columns`"
)


class PlainText(dict):
    """The fields of a line that is neither JSON nor part of a table."""


def read_rows(
    source: Source,
    is_header: Callable[[Sequence[str]], bool],
    settings: FileFormat = FileFormat(),  # noqa: B008 (it is frozen)
    plain_text: bool = False,
) -> Iterator[Row]:
    """Streams the rows of JSON Lines, a JSON array or a table, whichever the file turns out to be.

    A row that cannot be read comes with its problem, so the caller decides whether to go on.

    # Parameters

    is_header :
        Whether these `column_key`s are a table's header. Lines above the header are a title.
    plain_text :
        Whether a file that is none of those is a row a line. Otherwise it is refused.
    """
    file = str(source)
    pieces = peekable(read_pieces(source, settings.encoding))
    blank = 0
    while pieces[blank : blank + 1] and not pieces[blank].text.strip("\ufeff \t\n"):
        blank += 1
    if pieces[blank : blank + 1] and _JSON_STREAM.match(pieces[blank].text.lstrip("\ufeff")):
        yield from json_stream(file, pieces, settings.max_line_bytes)
        return

    lines = whole_lines(pieces, settings.max_line_bytes)
    above: list[Line] = []
    for line in lines:
        if not line.error and not line.text.strip():
            continue
        if _JSON_OBJECT.match(line.text):
            yield from json_lines(file, chain(above, [line], lines))
            return
        if settings.header:
            yield from _headless_table(file, line, lines, settings)
            return
        for delimiter in DELIMITERS:
            names = header_names(line.text, delimiter)
            if len(names) > 1 and is_header(names):
                yield from table_rows(file, lines, line, delimiter, settings)
                return
        above.append(line)
        if len(above) > _TITLE_LINES:
            break
    if plain_text:
        for line in chain(above, lines):
            if line.error or line.text.strip():
                yield Row(file, line.number, PlainText({TEXT: line.text.rstrip("\n")}), line.error)
    elif above:
        raise InputError(file, above[0].number, above[0].error or _NO_HEADER)


def in_batches(rows: Iterator[Row], size: int) -> Iterator[list[Row]]:
    """If the file breaks off, the rows before the break come first, and then the error."""
    batch: list[Row] = []
    try:
        for row in rows:
            batch.append(row)
            if len(batch) == size:
                yield batch
                batch = []
    except InputError:
        yield batch
        raise
    yield batch


def _headless_table(
    file: str, first: Line, lines: Iterator[Line], settings: FileFormat
) -> Iterator[Row]:
    names = settings.header or []
    exact = (d for d in DELIMITERS if first.text.count(d) == len(names) - 1)
    delimiter = "\t" if "\t" in first.text else next(exact, max(DELIMITERS, key=first.text.count))
    header = first._replace(text=delimiter.join(names))
    return table_rows(file, chain([first], lines), header, delimiter, settings)

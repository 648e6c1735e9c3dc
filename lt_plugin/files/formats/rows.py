"""Reading the rows of a file in any format. Every reader and command goes through here."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile

from lt_plugin.errors import InputError
from lt_plugin.files.formats.layout import IsHeader, TableLayout, choose_layout, names_its_fields
from lt_plugin.files.formats.markdown import markdown_rows
from lt_plugin.files.formats.object_rows import json_lines, json_stream, parquet_rows
from lt_plugin.files.formats.table_rows import table_rows
from lt_plugin.files.formats.treebank_rows import Tally, treebank_rows
from lt_plugin.files.row import TEXT, TOKENS, FileFormat, PlainText, Row
from lt_plugin.files.sources.corpora import PARQUET, Source, content_type
from lt_plugin.files.sources.lines import SAMPLE, Line, decode, look_ahead, open_bytes, whole_lines
from lt_plugin.trees.brackets import split_tokens

logger = logging.getLogger(__name__)

_MARKDOWN_NAME = re.compile(r"\.(md|markdown)(\.gz|\.zip)?$", re.I)
_JSON_STREAM = re.compile(r'\s*(\[\s*(\{\s*("|\}|$)|\]\s*$|$)|\{\s*$)')


def read_rows(
    source: Source,
    is_header: IsHeader,
    settings: FileFormat = FileFormat(),  # noqa: B008 (it is frozen)
    plain_text: bool = False,
    default_header: Sequence[str] = (),
    function_tags: bool = False,
) -> Iterator[Row]:
    """Streams the rows of a file, in the layout that its first lines agree on.

    A row that cannot be read comes with its problem, so the caller decides whether to go on.

    # Parameters

    is_header :
        Whether these `column_key`s are a table's header.
    plain_text :
        Whether the file may hold sentences or trees alone, which come as `PlainText`.
    default_header :
        The columns of a tab-separated file that has no header, if the corpus has usual ones.
    function_tags :
        Whether a treebank's labels keep theirs, as in `NP-SBJ`.
    """
    tally = Tally()
    for file in source.text_files():
        yield from _file_rows(
            file, is_header, settings, plain_text, default_header, tally, function_tags
        )
    tally.report(str(source))


def _file_rows(
    source: Source,
    is_header: IsHeader,
    settings: FileFormat,
    plain_text: bool,
    default_header: Sequence[str],
    tally: Tally,
    function_tags: bool,
) -> Iterator[Row]:
    file = str(source)
    with open_bytes(source) as stream:
        if content_type(stream.peek()) == PARQUET:
            yield from parquet_rows(file, stream)
            return
        arrived = SAMPLE if os.path.isfile(source.path) else stream.peek().count(b"\n") or SAMPLE
        pieces: Iterator[Line] = decode(file, stream, settings.encoding)
        if not (first := next((piece for piece in pieces if not piece.is_blank), None)):
            return
        pieces = chain([first], pieces)
        if settings.input_format in (None, "json") and _JSON_STREAM.match(first.text):
            yield from json_stream(file, pieces, settings.max_line_bytes)
            return
        # A pipe that starts with JSON or a header is judged by the lines that have arrived.
        size = min(arrived, SAMPLE) if names_its_fields(first, is_header) else SAMPLE
        sample, lines = look_ahead(whole_lines(pieces, settings.max_line_bytes), size)
        if plain_text and _is_markdown(file, sample, is_header, settings):
            yield from markdown_rows(file, lines)
            return
        layout = choose_layout(file, sample, is_header, settings, plain_text, default_header)
        if isinstance(layout, TableLayout):
            body = dropwhile(lambda line: line.number < layout.header.number, lines)
            yield from table_rows(file, body, layout.header, layout.delimiter, settings)
        elif layout == "json":
            yield from json_lines(file, lines)
        elif layout in ("text", "tokens"):
            yield from (_plain(file, line, layout) for line in lines if not line.is_blank)
        else:
            yield from treebank_rows(file, lines, settings, layout, tally, function_tags)


def _is_markdown(
    file: str, sample: Sequence[Line], is_header: IsHeader, settings: FileFormat
) -> bool:
    """Whether the file is read for its prose. One that is mostly a table of data is not."""
    if settings.input_format or settings.header:
        return settings.input_format == "markdown"
    if not _MARKDOWN_NAME.search(file):
        return False
    rows = [line for line in sample if "|" in line.text]
    return not (2 * len(rows) > len(sample) and names_its_fields(rows[0], is_header))


def noting_none(rows: Iterator[Row], source: Source) -> Iterator[Row]:
    """The same rows, or a warning that there are none."""
    if (first := next(rows, None)) is None:
        logger.warning("%s has no sentences", source)
        return
    yield first
    yield from rows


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


def _plain(file: str, line: Line, format: str) -> Row:
    fields = PlainText({TEXT: line.text.rstrip("\n")})
    if format == "tokens":
        fields[TOKENS] = split_tokens(line.text)
    return Row(file, line.number, fields, line.error)

"""Rows from CSV and TSV files."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import eq

from more_itertools import duplicates_everseen, peekable

from lt_plugin.files.errors import InputError
from lt_plugin.files.lines import Line
from lt_plugin.files.row import FileFormat, Row, column_key

logger = logging.getLogger(__name__)

DELIMITERS = "\t,;|"
_LOOKAHEAD = 1000
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*)"(?![^\t\n])')


def header_names(text: str, delimiter: str) -> list[str]:
    return [column_key(name) for name in split_cells(text, delimiter)]


def split_cells(text: str, delimiter: str) -> list[str]:
    """One line's cells, however it is quoted."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    text = text.replace("\0", "")
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])


def count_cells(text: str, delimiter: str) -> int:
    """The cells of a line, if quotes are text, and so is a mark that prose would put there."""
    prose = "" if delimiter == "\t" else r"(?! )(?!(?<=\d,)\d{3}\b)"
    return len(re.findall(re.escape(delimiter) + prose, text)) + 1


def table_rows(
    file: str, lines: Iterable[Line], header: Line, delimiter: str, settings: FileFormat
) -> Iterator[Row]:
    """The rows of a table, less any copy of `header`. A broken one does not take the next along."""
    csv.field_size_limit(max(csv.field_size_limit(), settings.max_line_bytes))
    names = header_names(header.text, delimiter)
    if twice := next(duplicates_everseen(filter(None, names)), None):
        raise InputError(file, header.number, f"two columns are named `{twice}`; rename one")
    quoted = settings.quoted
    if quoted is None and (delimiter != "\t" or header.text.lstrip().startswith('"')):
        quoted = True
    lines, repeats = peekable(lines), 0
    while lines:
        if quoted is None and '"' in lines.peek().text:
            quoted = _tabs_are_quoted([line.text for line in lines[:_LOOKAHEAD]], len(names))
        line = next(lines)
        try:
            if line.error:
                raise csv.Error(line.error)
            if quoted and '"' in line.text:
                cells = _quoted_record(line, lines, delimiter, len(names), settings)
            else:
                cells = line.text.split(delimiter)
            cells = [cell.strip() for cell in cells]
            if names[-2:] == ["label1", "goldlabel"]:  # GLUE's header omits label2 to label5.
                del cells[len(names) - 1 : -1]
            if any(cells[len(names) :]):
                raise csv.Error(f"the row has {len(cells)} cells, and the header {len(names)}")
        except csv.Error as error:
            yield Row(file, line.number, {}, str(error))
            continue
        if line.number == header.number or not any(cells):
            continue
        # Below a lone column's header, the same word is a sentence.
        if 1 < len(names) <= len(cells) and all(map(eq, map(column_key, cells), names)):
            repeats += 1
        else:
            yield Row(file, line.number, dict(zip(names, cells, strict=False)))
    if repeats:
        logger.info("%s: copies of the header left out: %d", file, repeats)


def _quoted_record(
    first: Line, lines: peekable, delimiter: str, width: int, settings: FileFormat
) -> list[str]:
    """The cells of a record that may run over several lines. A broken one consumes only `first`."""
    taken: list[Line] = []

    def texts(start: str) -> Iterator[str]:
        yield start
        size = 0
        while lines and size < settings.max_line_bytes and not lines.peek().error:
            taken.append(next(lines))
            size += len(taken[-1].text)
            yield taken[-1].text

    cause = "a quoted cell is not closed properly; if quotes are text, set `quoted` to false"
    # The second try is without spaces after closing quotes.
    for start in (first.text, re.sub(f'(?<=[^"]") +(?=[{delimiter}]|$)', "", first.text)):
        with suppress(csv.Error):
            reader = csv.reader(
                texts(start), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            cells = next(reader)
            whole = [line.text for line in (first, *taken)]
            if taken and not settings.quoted and _are_rows(whole, delimiter, width):
                cause = f"a quote here runs to line {taken[-1].number}, over lines that could be "
                cause += "rows of their own; set `quoted` to false if they are, or else to true"
            elif not taken or len(cells) == width:
                return cells
        lines.prepend(*taken)
        taken.clear()
    raise csv.Error(cause)


def _are_rows(texts: list[str], delimiter: str, width: int) -> bool:
    return width > 1 and all(count_cells(t, delimiter) == width for t in texts if t.strip())


def _tabs_are_quoted(texts: list[str], width: int) -> bool:
    """Whether a spreadsheet wrote these quotes. In the corpora's own TSV files they are text.

    A spreadsheet wraps whole cells and doubles the quotes inside. It wraps either all text, or
    only the cells that need it.
    """
    sample = "".join(texts)
    cells, rest = _QUOTED_CELL.findall(sample), _QUOTED_CELL.sub("", sample)
    if '"' in rest:
        return False
    if any("\n" in cell for cell in cells):
        return not _are_rows(texts, "\t", width)  # Two stray quotes, rows apart, are text.
    return not any(map(str.isalpha, rest)) or all(re.search('[",;\t]', cell) for cell in cells)

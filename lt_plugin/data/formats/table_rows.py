"""Rows from CSV and TSV files."""

import csv
import re
from collections.abc import Iterable, Iterator

from more_itertools import duplicates_everseen, peekable

from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.lines import Line
from lt_plugin.data.formats.row import FileFormat, Row, column_key

DELIMITERS = "\t,;|"
_LOOKAHEAD = 1000
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*)"(?![^\t\n])')


def header_names(text: str, delimiter: str) -> list[str]:
    return [column_key(name) for name in text.split(delimiter)]


def table_rows(
    file: str, lines: Iterable[Line], header: Line, delimiter: str, settings: FileFormat
) -> Iterator[Row]:
    """The rows below `header`. A broken one does not take the next with it."""
    csv.field_size_limit(max(csv.field_size_limit(), settings.max_line_bytes))
    cells_of_header = _cells(header.text, delimiter)
    names = [column_key(name) for name in cells_of_header]
    if twice := next(duplicates_everseen(filter(None, names)), None):
        raise InputError(file, header.number, f"two columns are named `{twice}`; rename one")
    quoted = settings.quoted
    if quoted is None and (delimiter != "\t" or header.text.lstrip().startswith('"')):
        quoted = True
    lines = peekable(lines)
    while lines:
        if quoted is None and '"' in lines.peek().text:
            quoted = _tabs_are_quoted("".join(line.text for line in lines[:_LOOKAHEAD]))
        line = next(lines)
        try:
            if line.error:
                raise csv.Error(line.error)
            if quoted and '"' in line.text:
                cells = _quoted_record(line, lines, delimiter, len(names), settings.max_line_bytes)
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
        repeats_header = cells[0] == cells_of_header[0] and cells == cells_of_header
        if any(cells) and not repeats_header:
            yield Row(file, line.number, dict(zip(names, cells, strict=False)))


def _cells(header: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _quoted_record(
    first: Line, lines: peekable, delimiter: str, width: int, max_bytes: int
) -> list[str]:
    """The cells of a record that may run over several lines. A broken one consumes only `first`."""
    taken: list[Line] = []

    def texts(start: str) -> Iterator[str]:
        yield start
        size = 0
        while lines and size < max_bytes and not lines.peek().error:
            taken.append(next(lines))
            size += len(taken[-1].text)
            yield taken[-1].text

    for start in _readings(first.text, delimiter):
        try:
            cells = next(
                csv.reader(texts(start), delimiter=delimiter, skipinitialspace=True, strict=True)
            )
            if not taken or len(cells) == width:
                return cells
        except csv.Error:
            pass
        lines.prepend(*taken)
        taken.clear()
    raise csv.Error(
        "a quoted cell is not closed properly; if quotes are text, set `quoted` to false"
    )


def _readings(line: str, delimiter: str) -> Iterator[str]:
    """The line as it is and, only if that fails, without spaces after its closing quotes."""
    yield line
    yield re.sub(f'(?<=[^"]") +(?=[{delimiter}]|$)', "", line)


def _tabs_are_quoted(sample: str) -> bool:
    """Whether a spreadsheet wrote these quotes. In the corpora's own TSV files they are text.

    A spreadsheet wraps whole cells, doubles the quotes inside, and has a reason to do so.
    """
    cells = _QUOTED_CELL.findall(sample)
    if '"' in _QUOTED_CELL.sub("", sample):
        return False
    if any("\t" in cell and "\n" in cell for cell in cells):
        return False  # Two stray quotes, rows apart.
    return all(re.search('[",;\t\n]', cell) for cell in cells)

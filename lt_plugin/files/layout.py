"""A file's layout, decided once from a sample of its lines.

A sample that fits two layouts, or none, is refused with the setting that would settle it.
"""

import logging
import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from lt_plugin.files.errors import InputError
from lt_plugin.files.lines import UNDECODED, Line
from lt_plugin.files.row import FileFormat
from lt_plugin.files.table_rows import DELIMITERS, count_cells, header_names, split_cells
from lt_plugin.files.treebank_rows import fits_treebank, starts_tree

logger = logging.getLogger(__name__)

IsHeader = Callable[[Sequence[str]], bool]

_TITLE_LINES = 20
_JSON = re.compile(r"""\ufeff?\s*(\{\s*(\}\s*$|("[^"]*"|'[^']*')\s*:)|"\w+": ["\[{\d])""")
_NO_HEADER = (
    "no header that names the columns. Name those of a table without a header in `header`, "
    "and say what unusual names mean in `columns`"
)


class Table(NamedTuple):
    """The rows start at the number of `header`, which is not in the file if a setting gave it."""

    header: Line
    delimiter: str


def choose_layout(
    file: str,
    sample: Sequence[Line],
    is_header: IsHeader,
    settings: FileFormat,
    plain_text: bool,
    default_header: Sequence[str],
) -> Table | str:
    """A `Table`, or else an `input_format`. The sample has no blank lines."""
    given = settings.input_format
    garbled = [line for line in sample if UNDECODED in line.text]
    if 2 * len(garbled) > sum(not line.text.isascii() for line in sample):
        raise InputError(file, garbled[0].number, str(garbled[0].error))
    if given not in (None, "table"):
        if given != "json" and not plain_text:
            raise InputError(file, None, f"columns are needed here, and input_format is {given}")
        return given
    lines = [line for line in sample if not line.error] or sample
    if re.fullmatch(r"```\w*\s*", lines[0].text):
        raise InputError(file, lines[0].number, "remove the Markdown code fence around the data")
    objects = [] if given else [line for line in lines if _JSON.match(line.text)]
    if 2 * len(objects) > len(lines):
        return "json"
    may_be_prose = plain_text and not given
    table = _with_header(
        file, lines, is_header, may_be_prose, 0 if settings.header else _TITLE_LINES
    )
    table = table or _without_header(file, lines, settings.header, default_header, may_be_prose)
    if table := table or _one_column(file, lines, is_header):
        return table
    if not may_be_prose:
        if objects:
            return "json"
        found = "found no JSON and " * (not given)
        raise InputError(file, lines[0].number, lines[0].error or found + _NO_HEADER)
    trees = [line for line in lines if starts_tree(line.text)]
    if trees and (2 * len(trees) > len(lines) or all(fits_treebank(t.text) for t in lines)):
        return "trees"
    if odd := objects or trees:
        cause = f"this line is {'JSON' if objects else 'a tree'}, but most lines near it are not"
        raise InputError(file, odd[0].number, f"{cause}; set --input-format")
    if any(_is_delimited(lines, delimiter) for delimiter in DELIMITERS):
        cause = f"this looks like a table, with {_NO_HEADER}. For prose, set --input-format text"
        raise InputError(file, lines[0].number, cause)
    return "text"


def names_its_fields(line: Line, is_header: IsHeader) -> bool:
    """Whether the line is JSON or a header, however the file goes on."""
    tight = (d for d in DELIMITERS if count_cells(line.text, d) > 1)
    return bool(_JSON.match(line.text)) or any(is_header(header_names(line.text, d)) for d in tight)


def _with_header(
    file: str, lines: Sequence[Line], is_header: IsHeader, may_be_prose: bool, titles: int
) -> Table | None:
    """The table whose header is in the file, below at most so many `titles`."""
    for (place, line), delimiter in product(enumerate(lines[: titles + 1]), DELIMITERS):
        names = header_names(line.text, delimiter)
        if len(names) < 2 or not is_header(names):
            continue
        # Prose has commas and these words too. It ends in a stop, or its lines differ in width.
        if may_be_prose and count_cells(line.text, delimiter) < len(names):
            below = lines[place + 1 :]
            if re.search(r"[.!?]\s*$", line.text) or not _have_width(below, delimiter, len(names)):
                continue
        _account_for_titles(file, lines[:place], Table(line, delimiter), is_header)
        return Table(line, delimiter)
    return None


def _without_header(
    file: str,
    lines: Sequence[Line],
    header: Sequence[str] | None,
    default_header: Sequence[str],
    may_be_prose: bool,
) -> Table | None:
    names = header or default_header
    if names and "\t" in lines[0].text.strip():
        return Table(Line(0, "\t".join(names)), "\t")
    for delimiter in DELIMITERS if header else "":
        if _have_width(lines, delimiter, len(names)):
            if may_be_prose and len(names) > 1 and not _is_delimited(lines, delimiter):
                cause = "this could be prose or the table that `header` names; set --input-format"
                raise InputError(file, lines[0].number, cause)
            return Table(Line(0, delimiter.join(names)), delimiter)
    if header and not may_be_prose:
        cause = f"`header` names {len(header)} columns, and most rows have another number"
        raise InputError(file, lines[0].number, cause)
    return None


def _one_column(file: str, lines: Sequence[Line], is_header: IsHeader) -> Table | None:
    advice = "If it is a sentence, set --input-format text"
    for line in lines[: _TITLE_LINES + 1]:
        if re.fullmatch(r'"?\w+"?\s*', line.text) and is_header(header_names(line.text, "\t")):
            if line is lines[0]:
                logger.warning("%s: line %d names the one column. %s", file, line.number, advice)
                return Table(line, "\t")
            if not any(starts_tree(other.text) for other in lines):
                cause = f"if this names the one column, remove the lines above it. {advice}"
                raise InputError(file, line.number, cause)
    return None


def _have_width(lines: Sequence[Line], delimiter: str, width: int) -> bool:
    return 2 * sum(len(split_cells(line.text, delimiter)) == width for line in lines) > len(lines)


def _account_for_titles(
    file: str, titles: Sequence[Line], table: Table, is_header: IsHeader
) -> None:
    """Counts the lines above a header. One that fills the header's main columns is no title."""
    header, delimiter = table
    names = header_names(header.text, delimiter)
    for line in titles:
        cells = split_cells(line.text, delimiter)
        filled = [name for name, cell in zip(names, cells, strict=False) if cell.strip()]
        is_prose = count_cells(line.text, delimiter) == 1 < count_cells(header.text, delimiter)
        if len(filled) > 1 and is_header(filled) and not is_prose:
            cause = f"this looks like a row, but the header is below it, on line {header.number}"
            raise InputError(file, line.number, f"{cause}; move that up, or set `header`")
    if titles:
        message = "%s: the header is on line %d; title lines left out: %d"
        logger.warning(message, file, header.number, len(titles))


def _is_delimited(lines: Sequence[Line], delimiter: str) -> bool:
    """Whether most lines have several cells. A space after a comma makes it prose."""
    texts = (line.text.strip().rstrip(delimiter) for line in lines)
    return 2 * sum(count_cells(text, delimiter) > 1 for text in texts) > len(lines)

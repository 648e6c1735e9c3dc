"""A file's layout, decided once from a sample of its lines.

A sample that fits two layouts, or none, is refused with the setting that would settle it.
"""

import logging
import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from lt_plugin.errors import InputError
from lt_plugin.files.formats.columns import USUAL_KEYS
from lt_plugin.files.formats.table_rows import DELIMITERS, count_cells, header_names, split_cells
from lt_plugin.files.formats.treebank_rows import mostly_trees, starts_tree, treebank_format
from lt_plugin.files.row import FileFormat
from lt_plugin.files.sources.lines import UNDECODED, Line
from lt_plugin.trees import is_mark
from lt_plugin.trees.brackets import bracket_style
from lt_plugin.trees.spacing import is_unspaced

logger = logging.getLogger(__name__)

IsHeader = Callable[[Sequence[str]], bool]

_TITLE_LINES = 20
_JSON = re.compile(r"""\s*(\{\s*(\}\s*$|("[^"]*"|'[^']*')\s*:)|"\w+": ["\[{\d])""")
_TABLE_NAME = re.compile(r"\.[ct]sv(\.gz|\.zip)?$", re.I)
_FINAL_STOP = re.compile(r"[.!?]\s*$")
_NO_HEADER = (
    "no header that names the columns. Name those of a table without a header in `header`, "
    "and say what unusual names mean in `columns`"
)
_IN_DOUBT = "this could be prose or {}; set --input-format, or `input_format`, to text or table"


class TableLayout(NamedTuple):
    """A table's header, numbered 0 if it is not in the file, and its delimiter."""

    header: Line
    delimiter: str


def choose_layout(
    file: str,
    sample: Sequence[Line],
    is_header: IsHeader,
    settings: FileFormat,
    plain_text: bool,
    default_header: Sequence[str],
) -> TableLayout | str:
    """A `TableLayout`, or else an `input_format`. The sample has no blank lines."""
    given = settings.input_format
    garbled = [line for line in sample if UNDECODED in line.text]
    if 2 * len(garbled) > sum(not line.text.isascii() for line in sample):
        raise InputError(file, garbled[0].number, str(garbled[0].error))
    if given not in (None, "table"):
        if given != "json" and not plain_text:
            raise InputError(file, None, f"columns are needed here, and input_format is {given}")
        return given
    lines = [line for line in sample if not line.error] or sample
    first, may_be_prose = lines[0], plain_text and not given
    if re.fullmatch(r"```\w*\s*", first.text):
        raise InputError(file, first.number, "remove the Markdown code fence around the data")
    objects = [] if given else [line for line in lines if _JSON.match(line.text)]
    if 2 * len(objects) > len(lines):
        return "json"
    if may_be_prose and not settings.header and (format := treebank_format(file, lines)):
        return format
    if table := (
        _with_header(file, lines, is_header, may_be_prose, 0 if settings.header else _TITLE_LINES)
        or _without_header(file, lines, settings.header, default_header, may_be_prose)
        or _one_column(file, lines, is_header, may_be_prose and not _TABLE_NAME.search(file))
    ):
        return table
    if not may_be_prose:
        if objects:
            return "json"
        cause = _NO_HEADER if given else f"found no JSON and {_NO_HEADER}"
        raise InputError(file, first.number, first.error or cause)
    if mostly_trees(lines):
        return "trees"
    if odd := objects or [line for line in lines if _is_surely_tree(line.text)]:
        cause = f"this line is {'JSON' if objects else 'a tree'}, but most lines near it are not"
        raise InputError(file, odd[0].number, f"{cause}; set --input-format")
    if any(_is_delimited(lines, d) and not _is_tight_prose(lines, d) for d in DELIMITERS):
        cause = f"this looks like a table, with {_NO_HEADER}. For prose, set --input-format text"
        raise InputError(file, first.number, cause)
    return "text"


def names_its_fields(line: Line, is_header: IsHeader) -> bool:
    """Whether the line is JSON or a header, however the file goes on."""
    return bool(_JSON.match(line.text)) or any(
        _is_only_names(line, d) and is_header(header_names(line.text, d)) for d in DELIMITERS
    )


def _with_header(
    file: str, lines: Sequence[Line], is_header: IsHeader, may_be_prose: bool, titles: int
) -> TableLayout | None:
    """The table whose header is in the file, below at most so many `titles`."""
    for (place, line), delimiter in product(enumerate(lines[: titles + 1]), DELIMITERS):
        names, below = header_names(line.text, delimiter), lines[place + 1 :]
        if len(names) < 2 or not is_header(names):
            continue
        rows_fit = _have_width(below, delimiter, len(names))
        has_no_spaces = count_cells(line.text, delimiter) >= len(names)  # After its delimiters.
        if place == 0:
            is_clear = _is_only_names(line, delimiter) or _is_typed_table(line, below, delimiter)
        else:
            is_clear = _is_only_names(line, delimiter) and (rows_fit or has_no_spaces)
        is_machine_written = has_no_spaces and rows_fit and _is_delimited(below, delimiter)
        if not may_be_prose or is_clear or is_machine_written:
            _check_titles(file, lines[:place], TableLayout(line, delimiter), is_header)
            return TableLayout(line, delimiter)
        if all(names[1:]) and (has_no_spaces or (rows_fit and not _FINAL_STOP.search(line.text))):
            raise InputError(file, line.number, _IN_DOUBT.format("a table's header"))
    return None


def _without_header(
    file: str,
    lines: Sequence[Line],
    header: Sequence[str] | None,
    default_header: Sequence[str],
    may_be_prose: bool,
) -> TableLayout | None:
    """The table whose columns are named by the setting `header`, or by the corpus's custom."""
    names = header or default_header
    if names and "\t" in lines[0].text.strip():
        return TableLayout(Line(0, "\t".join(names)), "\t")
    if not header:
        return None
    for delimiter in DELIMITERS:
        if _have_width(lines, delimiter, len(names)):
            if may_be_prose and len(names) > 1 and not _is_delimited(lines, delimiter):
                cause = _IN_DOUBT.format("the table that `header` names")
                raise InputError(file, lines[0].number, cause)
            return TableLayout(Line(0, delimiter.join(names)), delimiter)
    if not may_be_prose:
        cause = f"`header` names {len(header)} columns, and most rows have another number"
        raise InputError(file, lines[0].number, cause)
    return None


def _one_column(
    file: str, lines: Sequence[Line], is_header: IsHeader, may_be_prose: bool
) -> TableLayout | None:
    """The table whose first line is a lone name, such as `text`.

    Where the file may be prose, a word that is written as a heading is one: it has a capital, or a
    blank line below it, or other lines above it.
    """
    for line in lines[: _TITLE_LINES + 1]:
        names = header_names(line.text, "\t")
        if not (re.fullmatch(r'"?\w+"?\s*', line.text) and is_header(names)):
            continue
        if line is lines[0]:
            stands_apart = len(lines) < 2 or lines[1].number > line.number + 1
            looks_like_heading = line.text[0].isupper() or stands_apart
            if may_be_prose and looks_like_heading and names[0] in USUAL_KEYS:
                return None
            message = "%s: line %d names the one column. If it is text, set --input-format text"
            logger.log(
                logging.WARNING if may_be_prose else logging.INFO, message, file, line.number
            )
            return TableLayout(line, "\t")
        if not may_be_prose and not any(starts_tree(other.text) for other in lines):
            cause = "if this names the one column, remove the lines above it"
            raise InputError(file, line.number, f"{cause}. If not, set --input-format text")
    return None


def _check_titles(
    file: str, titles: Sequence[Line], table: TableLayout, is_header: IsHeader
) -> None:
    """Counts the lines above a header in a warning, and refuses one that looks like a row."""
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


def _is_only_names(line: Line, delimiter: str) -> bool:
    """Whether the line has several names and no prose: they are usual ones, or it has no space."""
    names = [*filter(None, header_names(line.text, delimiter))]
    is_sentence = _FINAL_STOP.search(line.text) or not USUAL_KEYS.issuperset(names)
    return len(names) > 1 and not (is_sentence and " " in line.text.strip())


def _is_typed_table(header: Line, rows: Sequence[Line], delimiter: str) -> bool:
    """Whether the header's cells are single words, and several rows all have as many cells."""
    names = split_cells(header.text, delimiter)
    fit = all(len(split_cells(row.text, delimiter)) == len(names) for row in rows)
    reads_on = names[0][:1].isupper() and names[-1].strip().islower()  # As in: Well, yes
    return (
        fit
        and len(rows) > 1
        and not reads_on
        and all(re.fullmatch(r"[\w.]*\w", name.strip()) for name in names)
    )


def _is_surely_tree(text: str) -> bool:
    """Whether the line could not be an aside in brackets: it has labels, or many brackets."""
    return starts_tree(text) and (bracket_style(text) == "ptb" or text.count("(") > 2)


def _is_tight_prose(lines: Sequence[Line], delimiter: str) -> bool:
    """Whether the lines are sentences that merely have no space after their commas."""
    texts = [line.text.strip() for line in lines]
    cells = [text.split(delimiter) for text in texts]
    ends = sum(is_mark(text[-1:]) for text in texts if text)
    starts = sum(" " in first or is_unspaced(first) for first, *_ in cells)
    is_even = len(lines) > 1 and len(set(map(len, cells))) == 1 and not is_unspaced(texts[0])
    return delimiter != "\t" and 2 * min(ends, starts) > len(lines) and not is_even


def _have_width(lines: Sequence[Line], delimiter: str, width: int) -> bool:
    return 2 * sum(len(split_cells(line.text, delimiter)) == width for line in lines) > len(lines)


def _is_delimited(lines: Sequence[Line], delimiter: str) -> bool:
    """Whether most lines have several cells. A space after a comma makes it prose."""
    texts = (line.text.strip().removesuffix(delimiter) for line in lines)
    return 2 * sum(count_cells(text, delimiter) > 1 for text in texts) > len(lines)

"""One record of a file, and the settings for reading it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Optional

from lt_plugin.bases import AllenNlpBase
from lt_plugin.errors import SettingError
from lt_plugin.files.errors import InputError
from lt_plugin.files.lines import MAX_LINE_BYTES
from lt_plugin.trees.brackets import MAX_DEPTH

INPUT_FORMATS = ("text", "tokens", "trees", "table", "json", "ptb", "brackets")
TEXT, TOKENS, TREE = "text", "tokens", "tree"


class PlainText(dict):
    """A sentence with no columns: its `TEXT`, and its `TOKENS` and `TREE` if the file has them."""


class Row(NamedTuple):
    """A record's fields by `column_key`, or the reason why it has none."""

    file: str
    line: int
    fields: dict[str, Any]
    problem: str | None = None

    def error(self, cause: str) -> InputError:
        return InputError(self.file, self.line, cause)

    def checked(self) -> dict[str, Any]:
        """The fields. Raises the problem, if there is one."""
        if self.problem:
            raise self.error(self.problem)
        return self.fields

    def value(self, name: str) -> Any:
        """The column that the user calls `name`, which may be a dotted path."""
        if column_key(name) not in self.checked():
            raise self.error(f"there is no column `{name}`; {self.listing()}")
        return self.fields[column_key(name)]

    def listing(self) -> str:
        return f"the row has only {', '.join(filter(None, self.fields)) or 'nothing'}"


@dataclass(frozen=True)
class FileFormat(AllenNlpBase):
    """What cannot always be told from a file, and the limits on one.

    # Parameters

    header :
        The column names of a table that has no header line.
    quoted :
        Whether double quotes wrap a table's cells, as spreadsheets write them, or are text.
    encoding :
        For text that is not UTF-8, UTF-16 or Windows-1252.
    max_line_bytes, max_tree_depth :
        A longer line or deeper tree is refused.
    input_format :
        `text` is a sentence a line, and `tokens` the same, already split by spaces. `trees` is
        `ptb` (labelled brackets) or `brackets` (unlabelled). `table` and `json` have columns.
    """

    header: Optional[list[str]] = None
    quoted: Optional[bool] = None
    encoding: Optional[str] = None
    max_line_bytes: int = MAX_LINE_BYTES
    max_tree_depth: int = MAX_DEPTH
    input_format: Optional[str] = None

    def __post_init__(self) -> None:
        if self.input_format not in (None, *INPUT_FORMATS):
            raise SettingError(f"input_format must be one of {', '.join(INPUT_FORMATS)}")


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation.

    >>> column_key(" Sentence_A ")
    'sentencea'
    """
    return re.sub(r"[\W_]", "", name.casefold())

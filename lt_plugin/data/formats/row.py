"""One record of a file, and the settings for reading it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Optional

from allennlp.common import FromParams

from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.lines import MAX_LINE_BYTES
from lt_plugin.trees.brackets import MAX_DEPTH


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


@dataclass(frozen=True)
class FileFormat(FromParams):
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
    """

    header: Optional[list[str]] = None
    quoted: Optional[bool] = None
    encoding: Optional[str] = None
    max_line_bytes: int = MAX_LINE_BYTES
    max_tree_depth: int = MAX_DEPTH


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation.

    >>> column_key(" Sentence_A ")
    'sentencea'
    """
    return re.sub(r"[\W_]", "", name.casefold())

"""One record of a file, and the settings for reading it."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Optional

from lt_plugin.errors import InputError, SettingError, location
from lt_plugin.files.sources.lines import MAX_LINE_BYTES
from lt_plugin.trees.bracket_parser import MAX_DEPTH

INPUT_FORMATS = (
    "text",
    "tokens",
    "markdown",
    "trees",
    "table",
    "json",
    "ptb",
    "brackets",
    "conllu",
    "conll2012",
)
TEXT, TOKENS, TREE = "text", "tokens", "tree"
TAGS, HEADS = "conllu tags", "conllu heads"
MARKDOWN = "markdown"
"""The field of a line of Markdown's prose, with its `Markup`."""
WRITTEN = "as written"
"""The field of a sentence that knows how its `TOKENS` were written. It holds a `Written`."""


class _NoClass(int):
    """Equal to -1. `is NO_CLASS` tells it from a -1 that the file holds as a label."""


NO_CLASS = _NoClass(-1)
"""The value of a cell that its file declares to have no class, as Hugging Face's files do."""


class PlainText(dict):
    """A sentence with no columns: its `TEXT`, and its `TOKENS` and `TREE` if the file has them."""


class Row(NamedTuple):
    """A record's fields by `column_key`, or the reason why it has none.

    `header` has the names of its columns as the file spells them.
    """

    file: str
    line: int
    fields: dict[str, Any]
    problem: str | None = None
    header: tuple[str, ...] = ()

    @property
    def location(self) -> str:
        return location(self.file, self.line)

    def error(self, cause: str) -> InputError:
        return InputError(self.file, self.line, cause)

    def checked(self) -> dict[str, Any]:
        """The fields. Raises the problem, if there is one."""
        if self.problem:
            raise self.error(self.problem)
        return self.fields

    def value(self, name: str) -> Any:
        """The column that the user calls `name`, which may be a dotted path."""
        if (key := find_key(name, self.checked())) is None:
            raise self.error(f"there is no column `{name}`; {self.listing()}")
        return self.fields[key]

    def written(self, key: str) -> str:
        """The file's own spelling of a column's name."""
        return dict(zip(column_keys(self.header), self.header, strict=True)).get(key, key)

    def listing(self) -> str:
        return f"the row has only {', '.join(filter(None, self.fields)) or 'nothing'}"


@dataclass(frozen=True)
class FileFormat:
    """How to read a file where its content leaves that unclear, and the limits on its size.

    # Parameters

    header :
        The column names of a table that has no header line.
    quoted :
        Whether double quotes wrap a table's cells, as spreadsheets write them, or are text.
    encoding :
        The text's encoding, if the one that is detected is wrong.
    max_line_bytes, max_tree_depth :
        A longer line or deeper tree is refused.
    input_format :
        `text` is a sentence a line, and `tokens` the same, already split by spaces. `markdown`
        is read for its prose, as a file called `.md` is anyway. `trees` is `ptb` (labelled
        brackets) or `brackets` (unlabelled). `table` and `json` have columns.
        `conllu` gives tokens, and phrases where trees are wanted; `conll2012` gives trees.
    decimal :
        The decimal mark of scores, `.` or `,`, where `1,250` could be read either way.
    """

    header: Optional[list[str]] = None
    quoted: Optional[bool] = None
    encoding: Optional[str] = None
    max_line_bytes: int = MAX_LINE_BYTES
    max_tree_depth: int = MAX_DEPTH
    input_format: Optional[str] = None
    decimal: Optional[str] = None

    def __post_init__(self) -> None:
        if self.input_format not in (None, *INPUT_FORMATS):
            raise SettingError(f"input_format must be one of {', '.join(INPUT_FORMATS)}")
        if self.decimal not in (None, ".", ","):
            raise SettingError('decimal must be "." or ","')


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation.

    >>> column_key(" Sentence_A ")
    'sentencea'
    """
    return re.sub(r"[\W_]", "", name.casefold())


@lru_cache(maxsize=1024)
def column_keys(names: tuple[str, ...]) -> tuple[str, ...]:
    """A different key for each name. If several have one `column_key`, the plainest takes it.

    >>> column_keys(("_label", "Label", "_id"))
    ('_label', 'label', 'id')
    """
    ranked = sorted(names, key=lambda name: (name != column_key(name), name.startswith("_")))
    keys = {name: key for key, name in {column_key(n): n for n in reversed(ranked)}.items()}
    return tuple(keys.get(name, name) for name in names)


def find_key(name: str, keys: Container[str]) -> str | None:
    """The key of the column that the user calls `name`, if it is there."""
    return next((key for key in (name, column_key(name)) if key in keys), None)

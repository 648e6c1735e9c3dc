"""Reading ListOps expressions from a row."""

from collections.abc import Iterator, Sequence
from typing import Any

from lt_plugin.files.formats.listops_expressions import true_tree
from lt_plugin.files.formats.rows import read_rows
from lt_plugin.files.row import TEXT, FileFormat, PlainText, Row
from lt_plugin.files.sources.corpora import Source
from lt_plugin.text.inputs import Input
from lt_plugin.text.sentence import Sentence

_COLUMNS = ("label", "sentence")
_LRA = {"source": "sentence", "target": "label"}  # Long Range Arena's names for the columns.


class ListOpsInput(Input):
    """Gives each expression with its true tree. `ListOpsReader` describes the formats."""

    def __init__(self, file_format: FileFormat | None = None) -> None:
        self.file_format = file_format or FileFormat()

    def rows(self, source: Source) -> Iterator[Row]:
        for row in read_rows(source, _is_header, self.file_format, True, _COLUMNS):
            fields = row.fields
            if isinstance(fields, PlainText):
                fields = _split_label(fields[TEXT])
            elif "sentence" not in fields:
                fields = fields | {new: fields[old] for old, new in _LRA.items() if old in fields}
            yield row._replace(fields=_in_order(fields))

    def sentence(self, row: Row, name: str) -> Sentence:
        key = TEXT if isinstance(row.checked(), PlainText) else "sentence"
        if key not in row.fields:
            raise row.error("the row has no `sentence`")
        return self.plain_sentence(row, str(row.fields[key]))

    def plain_sentence(self, row: Row, text: str) -> Sentence:
        tokens = _split_label(text)["sentence"].replace("(", " ").replace(")", " ").split()
        try:
            return Sentence.from_tree(true_tree(tokens))
        except ValueError as error:
            raise row.error(str(error)) from error


def _is_header(keys: Sequence[str]) -> bool:
    return set(_COLUMNS).issubset(keys) or set(_LRA).issubset(keys)


def _split_label(line: str) -> dict[str, Any]:
    label, tab, expression = line.replace('"', "").strip().partition("\t")
    return _in_order({"label": label, "sentence": expression}) if tab else {"sentence": label}


def _in_order(fields: dict[str, Any]) -> dict[str, Any]:
    """Without a header, the answer may come first or last. The expression has the brackets."""
    if "[" in str(fields.get("label")) and "[" not in str(fields.get("sentence", "[")):
        return fields | {"label": fields["sentence"], "sentence": fields["label"]}
    return fields

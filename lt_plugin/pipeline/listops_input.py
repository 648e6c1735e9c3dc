"""Reading ListOps expressions from a row."""

from collections.abc import Iterator, Sequence
from typing import Any

from lt_plugin.files.corpora import Source
from lt_plugin.files.listops_expressions import true_tree
from lt_plugin.files.row import TEXT, PlainText, Row
from lt_plugin.files.rows import read_rows
from lt_plugin.pipeline.inputs import Input
from lt_plugin.pipeline.sentence import Sentence

_LRA = {"source": "sentence", "target": "label"}  # Long Range Arena's names for the columns.


class ListOpsInput(Input):
    """Gives each expression with its true tree. `ListOpsReader` describes the formats."""

    def rows(self, source: Source) -> Iterator[Row]:
        header = ("label", "sentence")
        for row in read_rows(source, _is_header, self.file_format, True, header):
            if isinstance(row.fields, PlainText):
                row = row._replace(fields=_split_label(row.fields[TEXT]))
            elif "sentence" not in row.fields:
                renamed = {new: row.fields[old] for old, new in _LRA.items() if old in row.fields}
                row = row._replace(fields=row.fields | renamed)
            yield row

    def sentence(self, row: Row, name: str) -> Sentence:
        key = TEXT if isinstance(row.checked(), PlainText) else "sentence"
        if key not in row.fields:
            raise row.error("the row has no `sentence`")
        return self.plain_sentence(row, str(row.fields[key]))

    def plain_sentence(self, row: Row, text: str) -> Sentence:
        tokens = _split_label(text)["sentence"].replace("(", " ").replace(")", " ").split()
        try:
            return self.sentence_type.from_tree(true_tree(tokens))
        except ValueError as error:
            raise row.error(str(error)) from error


def _is_header(keys: Sequence[str]) -> bool:
    return {"label", "sentence"}.issubset(keys) or set(_LRA).issubset(keys)


def _split_label(line: str) -> dict[str, Any]:
    label, tab, expression = line.replace('"', "").strip().partition("\t")
    return {"label": label, "sentence": expression} if tab else {"sentence": label}

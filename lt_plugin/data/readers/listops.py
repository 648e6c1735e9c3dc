"""The reader for ListOps (Nangia and Bowman 2018)."""

from collections.abc import Iterator, Sequence
from typing import Any

from allennlp.data import DatasetReader, Instance

from lt_plugin.data.formats.listops_expressions import DIGITS, true_tree
from lt_plugin.data.formats.row import Row
from lt_plugin.data.formats.rows import TEXT, PlainText, read_rows
from lt_plugin.data.readers.example import Example, Sentence
from lt_plugin.data.readers.labels import LabelSet
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.sources.corpora import Source

_LRA = {"source": "sentence", "target": "label"}  # Long Range Arena's names for the columns.


@DatasetReader.register("listops")
class ListOpsReader(RowReader):
    """Reads `label<tab>expression` lines into `sentence`, `label` and `metadata`.

    It also takes JSON and tables with `sentence` and `label`, or `Source` and `Target`. Round
    brackets are optional: the true tree follows from the tokens. The parameters are `RowReader`'s.
    """

    labels = LabelSet(DIGITS)

    def text_to_instance(self, sentence: str) -> Instance:  # type: ignore[override]
        return self.instance(self.example(Row("text_to_instance", 1, {"sentence": sentence})))

    def rows(self, source: Source) -> Iterator[Row]:
        header = ("label", "sentence")
        for row in read_rows(source, _is_header, self.file_format, True, header):
            if isinstance(row.fields, PlainText):
                row = row._replace(fields=_split_label(row.fields[TEXT]))
            elif "sentence" not in row.fields:
                renamed = {new: row.fields[old] for old, new in _LRA.items() if old in row.fields}
                row = row._replace(fields=row.fields | renamed)
            yield row

    def example(self, row: Row) -> Example:
        if "sentence" not in row.checked():
            raise row.error("the row has no `sentence`")
        sentence = self.plain_sentence(row, str(row.fields["sentence"]))
        return Example(row, self.id(row), ("sentence",), (sentence,))

    def plain_sentence(self, row: Row, text: str) -> Sentence:
        tokens = _split_label(text)["sentence"].replace("(", " ").replace(")", " ").split()
        try:
            return Sentence.from_tree(true_tree(tokens))
        except ValueError as error:
            raise row.error(str(error)) from error

    def label(self, row: Row) -> str | None:
        if "label" not in row.checked():
            if self.keep_unlabelled:
                return None
            raise row.error("the row has no label and tab before its expression")
        try:
            return self.labels.read(row.fields["label"], self.labels.names)
        except ValueError as error:
            raise row.error(str(error)) from error


def _is_header(keys: Sequence[str]) -> bool:
    return {"label", "sentence"}.issubset(keys) or set(_LRA).issubset(keys)


def _split_label(line: str) -> dict[str, Any]:
    label, tab, expression = line.replace('"', "").strip().partition("\t")
    return {"label": label, "sentence": expression} if tab else {"sentence": label}

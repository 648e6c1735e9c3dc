"""The reader for ListOps (Nangia and Bowman 2018)."""

from collections.abc import Iterator
from typing import Any

from allennlp.data import DatasetReader, Instance

from lt_plugin.data.formats.listops_expressions import DIGITS, true_tree
from lt_plugin.data.formats.row import Row
from lt_plugin.data.formats.rows import TEXT, PlainText, read_rows
from lt_plugin.data.readers.example import Example, Sentence
from lt_plugin.data.readers.labels import LabelSet
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.sources.corpora import Source


@DatasetReader.register("listops")
class ListOpsReader(RowReader):
    """Reads `label<tab>expression` lines into `sentence`, `label` and `metadata`.

    It also takes JSON and tables with `sentence` and `label`. Round brackets are optional: the
    true tree follows from the tokens. See `RowReader` for the parameters.
    """

    labels = LabelSet(DIGITS)

    def text_to_instance(self, sentence: str) -> Instance:  # type: ignore[override]
        return self.instance(self.example(Row("text_to_instance", 1, {"sentence": sentence})))

    def rows(self, source: Source) -> Iterator[Row]:
        header = ("label", "sentence")
        for row in read_rows(source, set(header).issubset, self.file_format, True, header):
            if isinstance(row.fields, PlainText):
                row = row._replace(fields=_split_label(row.fields[TEXT]))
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


def _split_label(line: str) -> dict[str, Any]:
    label, tab, expression = line.replace('"', "").strip().partition("\t")
    return {"label": label, "sentence": expression} if tab else {"sentence": label}

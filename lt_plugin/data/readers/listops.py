"""The reader for ListOps (Nangia and Bowman 2018)."""

from allennlp.data import DatasetReader, Instance

from lt_plugin.data.readers.labels import LabelSet
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.files.listops_expressions import DIGITS
from lt_plugin.files.row import Row
from lt_plugin.pipeline.listops_input import ListOpsInput


@DatasetReader.register("listops")
class ListOpsReader(ListOpsInput, RowReader):
    """Reads `label<tab>expression` lines into `sentence`, `label` and `metadata`.

    It also takes JSON and tables with `sentence` and `label`, or `Source` and `Target`. Round
    brackets are optional: the true tree follows from the tokens. The parameters are `RowReader`'s.
    """

    labels = LabelSet(DIGITS)
    __init__ = RowReader.__init__  # type: ignore[assignment]

    def text_to_instance(self, sentence: str) -> Instance:  # type: ignore[override]
        return self.instance(self.example(Row("text_to_instance", 1, {"sentence": sentence})))

    def label(self, row: Row) -> str | None:
        if "label" not in row.checked():
            if self.keep_unlabelled:
                return None
            raise row.error("the row has no label and tab before its expression")
        try:
            return self.labels.read(row.fields["label"], self.labels.names)
        except ValueError as error:
            raise row.error(str(error)) from error

"""The reader for models that learn from trees."""

from collections.abc import Iterator
from typing import Any

from allennlp.data import DatasetReader

from lt_plugin.data.readers.reader import NO_TARGET
from lt_plugin.data.readers.sentences import SentencesReader
from lt_plugin.files.corpora import Source
from lt_plugin.files.row import TEXT, TREE, PlainText, Row
from lt_plugin.files.tree_files import read_trees


@DatasetReader.register("trees")
class TreesReader(SentencesReader):
    """Trains on any file that `score-trees` takes: a treebank, or the trees that `parse` wrote.

    A failed parse is left out, and counted. The trained model reads plain text too. See
    `SentencesReader` for the parameters.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target = "none"

    def _labelled_rows(self, source: Source) -> Iterator[tuple[Row, Any]]:
        for record in read_trees(source, self.file_format):
            fields = {TEXT: " ".join(record.tree.tokens), TREE: record.tree} if record.tree else {}
            yield Row(record.row.file, record.row.line, PlainText(fields)), NO_TARGET

    def _reason_to_skip(self, row: Row) -> str | None:
        return super()._reason_to_skip(row) if row.fields else "as a failed parse"

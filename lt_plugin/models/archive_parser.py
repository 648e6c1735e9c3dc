"""The names under which earlier releases ran an archive. `lt_plugin.load` does all of this."""

from collections.abc import Iterator, Sequence
from typing import Any

from allennlp.models import Archive

from lt_plugin.errors import SettingError
from lt_plugin.files.corpora import Source
from lt_plugin.files.row import Row
from lt_plugin.files.tree_files import TreeRecord
from lt_plugin.models.encoding import costliest_encoder
from lt_plugin.models.loaded_model import LoadedModel
from lt_plugin.pipeline.encoding import BatchRow as Parsed
from lt_plugin.pipeline.parser import NOT_FINITE, Group
from lt_plugin.pipeline.row_runner import Check, RowRunner
from lt_plugin.pipeline.running import Progress, parse_rows
from lt_plugin.pipeline.sentence import Sentence
from lt_plugin.trees import Tree


class ArchiveParser(RowRunner):
    """Gives an archive's trees for a file. See `FileFormat` for `input_format`."""

    def __init__(
        self, archive: Archive, input_format: str | None = None, check: Check | None = None
    ) -> None:
        model = LoadedModel(archive)
        model.parser.require_trees()
        super().__init__(model.parser, model.reader(None, input_format), check)

    def parse_file(self, source: Source, batch_size: int = 64) -> Iterator[TreeRecord]:
        """A record for each sentence of a table, of plain text or of a treebank, in order."""
        return (record for record, _ in self.parsed(self.reader.rows(source), batch_size))

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        found = parse_rows(self.parser, list(zip(sentences)), len(sentences))
        if not all(parsed.is_finite for parsed in found):
            raise SettingError(NOT_FINITE)
        return [parsed.tree for parsed in found if parsed.tree]


class SentenceParser:
    """`parse_rows`, for an archive."""

    def __init__(self, archive: Archive) -> None:
        self._parser, self.encoder = LoadedModel(archive).parser, costliest_encoder(archive.model)

    def require_trees(self) -> None:
        self._parser.require_trees()

    def details(self, parsed: Parsed) -> dict[str, Any] | None:
        return parsed.details

    def run(
        self, rows: Sequence[Group], batch_size: int, nodes: bool = False, progress: Progress = iter
    ) -> list[Any]:
        return parse_rows(self._parser, rows, batch_size, nodes, progress)


class InputReader:
    """`LoadedModel.reader`."""

    def __init__(self, archive: Archive, input_format: str | None = None) -> None:
        self.reader = LoadedModel(archive).reader(None, input_format)
        self.tokenizer = getattr(self.reader, "tokenizer", None)

    def sentence(self, row: Row, name: str) -> Sentence:
        return self.reader.sentence(row, name)

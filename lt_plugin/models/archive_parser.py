"""The trees that a trained model gives to the sentences of a file."""

from collections.abc import Callable, Iterator, Sequence

from allennlp.common.checks import ConfigurationError
from allennlp.models import Archive

from lt_plugin.files.corpora import Source
from lt_plugin.files.errors import InputError
from lt_plugin.files.row import Row
from lt_plugin.files.rows import in_batches
from lt_plugin.files.tree_files import TreeRecord
from lt_plugin.models.archives import InputReader
from lt_plugin.models.encoding import check_sentence
from lt_plugin.models.latent_tree_model import NOT_FINITE
from lt_plugin.models.sentence_parser import SentenceParser
from lt_plugin.pipeline.sentence import SINGLE, Sentence
from lt_plugin.trees import Tree

_PAIR = 2


class ArchiveParser:
    """Parses with any archive that holds one of our encoders, or a model that parses by itself.

    # Parameters

    input_format :
        See `FileFormat`.
    check :
        Called with each sentence and its name. It raises `ValueError` to refuse the sentence.
    """

    def __init__(
        self,
        archive: Archive,
        input_format: str | None = None,
        check: Callable[[Sentence, str], None] | None = None,
    ) -> None:
        self._parser = SentenceParser(archive)
        self._parser.require_trees()
        self._input = InputReader(archive, input_format)
        self._check = check
        self.reader = self._input.reader

    def parse_file(self, source: Source, batch_size: int = 64) -> Iterator[TreeRecord]:
        """A record for each sentence of a table, of plain text or of a treebank, in order."""
        for rows in in_batches(self.reader.rows(source), batch_size):
            found = [[self._sentence(row, name) for name in self.reader.parts(row)] for row in rows]
            good = [[sentence for _, sentence in row if sentence] for row in found]
            parsed = iter(self._parser.run(good, _PAIR * batch_size))
            for record, sentence in (part for row in found for part in row):
                if not sentence:
                    yield record
                elif tree := (result := next(parsed)).tree:
                    yield record._replace(tree=tree, details=self._parser.details(result))
                else:
                    yield record._replace(error=str(record.row.error(NOT_FINITE)))

    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        trees = [parsed.tree for parsed in self._parser.run(list(zip(sentences)), len(sentences))]
        if not all(trees):
            raise ConfigurationError(NOT_FINITE)
        return list(filter(None, trees))

    def _sentence(self, row: Row, name: str) -> tuple[TreeRecord, Sentence | None]:
        id, part = self.reader.id(row), None if name in SINGLE else name
        labelled = not (part and self.reader.is_marked_unlabelled(row))
        record = TreeRecord(row, row.line if id is None else id, None, part, labelled)
        try:
            sentence = self._input.sentence(row, name)
            check_sentence(self._parser.encoder, sentence, name, row.file, row.line)
            if self._check:
                self._check(sentence, name)
        except InputError as error:
            return record._replace(error=str(error)), None
        except ValueError as error:
            return record._replace(error=str(row.error(str(error)))), None
        return record, sentence

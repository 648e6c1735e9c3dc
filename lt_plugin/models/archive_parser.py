"""The trees that a trained model gives to the sentences of a file."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Batch, Instance
from allennlp.data.fields import TextField
from allennlp.models import Archive, BasicClassifier
from allennlp.nn import util

from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.row import Row
from lt_plugin.data.formats.rows import TEXT, PlainText, in_batches
from lt_plugin.data.formats.tree_files import TreeRecord
from lt_plugin.data.readers.example import Sentence
from lt_plugin.data.readers.nli import PAIR, pair_reader
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.sources.corpora import Source
from lt_plugin.models.latent_tree_model import LatentTreeModel, check_length, gold_spans
from lt_plugin.nn import TreeEncoder
from lt_plugin.trees import Tree


class ArchiveParser:
    """Parses with the encoder of one of our models or of a stock `basic_classifier`."""

    def __init__(self, archive: Archive) -> None:
        model: Any = archive.model.eval()
        self._model, self._in_context = model, None
        if isinstance(model, LatentTreeModel):
            self._embedder, encoder = model.text_field_embedder, model.encoder
        elif isinstance(model, BasicClassifier):
            self._embedder, encoder = model._text_field_embedder, model._seq2vec_encoder
            self._in_context = model._seq2seq_encoder
        else:
            raise ConfigurationError(
                f"cannot parse with a {type(model).__name__}: the archive must hold a "
                "latent_tree_nli, latent_tree_classifier or basic_classifier"
            )
        if not isinstance(encoder, TreeEncoder):
            raise ConfigurationError(
                f"cannot parse with this archive: its {type(encoder).__name__} builds no trees"
            )
        self._encoder = encoder
        self._archived_reader: Any = archive.validation_dataset_reader
        self.reader = pair_reader(self._archived_reader)

    def parse_file(self, source: Source, batch_size: int = 64) -> Iterator[TreeRecord]:
        """A record for each sentence of an NLI file or each line of plain text, in order."""
        for rows in in_batches(self.reader.rows(source, plain_text=True), batch_size):
            found = [self._sentence(row, part) for row in rows for part in self._parts(row)]
            trees = iter(self.parse([sentence for _, sentence in found if sentence]))
            for record, sentence in found:
                yield record._replace(tree=next(trees)) if sentence else record

    @torch.no_grad()
    def parse(self, sentences: Sequence[Sentence]) -> list[Tree]:
        if not sentences:
            return []
        indexers = self._archived_reader._token_indexers
        batch = Batch(Instance({"text": TextField(s.tokens, indexers)}) for s in sentences)
        batch.index_instances(self._model.vocab)
        text = util.move_to_device(batch.as_tensor_dict(), self._model._get_prediction_device())
        tokens, mask = self._embedder(text["text"]), util.get_text_field_mask(text["text"])
        if self._in_context:
            tokens = self._in_context(tokens, mask=mask)
        parse = self._encoder.parse(tokens, mask, gold_spans(sentences, tokens.device))
        if list(parse.lengths) != [len(sentence.tokens) for sentence in sentences]:
            raise ConfigurationError("cannot parse with this archive: its indexers add tokens")
        pairs = zip(parse.trees, sentences, strict=True)
        return [tree.with_tokens(sentence.words) for tree, sentence in pairs if tree]

    def _parts(self, row: Row) -> Sequence[str | None]:
        return [None] if isinstance(row.fields, PlainText) else PAIR

    def _sentence(self, row: Row, part: str | None) -> tuple[TreeRecord, Sentence | None]:
        id = self.reader.id(row)
        labelled = not self.reader.is_marked_unlabelled(row)
        record = TreeRecord(row, row.line if id is None else id, None, part, labelled)
        try:
            sentence = self.reader.sentence(row, part) if part else self._plain_sentence(row)
            check_length(self._encoder, sentence, part or "sentence", row.file, row.line)
        except InputError as error:
            return record._replace(error=str(error)), None
        return record, sentence

    def _plain_sentence(self, row: Row) -> Sentence:
        text = row.checked()[TEXT]
        if isinstance(self._archived_reader, RowReader):
            return self._archived_reader.plain_sentence(row, text)
        return Sentence(self.reader.tokenizer.tokenize(text))

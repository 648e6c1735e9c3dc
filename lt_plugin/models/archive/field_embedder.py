"""One of AllenNLP's text field embedders, as a `TaskModel` takes it."""

from collections.abc import Sequence

import torch
from allennlp.data import DatasetReader, Vocabulary
from allennlp.modules import TextFieldEmbedder
from allennlp.nn import util
from torch import Tensor

from lt_plugin.data.batching.text_tensors import TextTensors
from lt_plugin.models.archive.reader_parts import indexers_of
from lt_plugin.pipeline.task.embedders import Embedder
from lt_plugin.pipeline.unknown_words import UnknownWords
from lt_plugin.text.sentence import Sentence


class FieldEmbedder(Embedder):
    """Indexes sentences as `reader` does, and gives them to `embedder`."""

    def __init__(
        self, embedder: TextFieldEmbedder, reader: DatasetReader, vocab: Vocabulary
    ) -> None:
        super().__init__()
        self.embedder, self.reader, self.vocab = embedder, reader, vocab
        self._unknown_words = UnknownWords()

    def with_mask(self, sentences: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
        text = TextTensors(indexers_of(self.reader), self.vocab)(sentences)
        self._unknown_words.count(text)
        device = next(self.embedder.parameters(), torch.empty(0)).device
        text = util.move_to_device(text, device)
        return self.embedder(text), util.get_text_field_mask(text)

    def report(self) -> None:
        self._unknown_words.report()

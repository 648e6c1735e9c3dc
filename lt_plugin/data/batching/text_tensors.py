"""From sentences straight to a model's input."""

from collections.abc import Sequence
from typing import Any

from allennlp.data import Instance, TextFieldTensors, TokenIndexer, Vocabulary
from allennlp.data.fields import TextField

from lt_plugin.data.batching.collator import WholeBatchCollator, is_plain
from lt_plugin.data.readers.tokenizer import allennlp_tokens
from lt_plugin.pipeline.word_ids import padded
from lt_plugin.text.sentence import Sentence


class TextTensors:
    """Gives the tensors of a batch of `TextField`s. For single ids, it builds no fields."""

    def __init__(self, indexers: dict[str, TokenIndexer], vocab: Vocabulary) -> None:
        self._indexers, self._vocab = indexers, vocab

    def __call__(self, sentences: Sequence[Sentence]) -> TextFieldTensors:
        if all(map(goes_by_text, self._indexers.values())):
            return {
                name: {"tokens": padded([self._ids(indexer, each) for each in sentences])}
                for name, indexer in self._indexers.items()
            }
        instances = [
            Instance({"text": TextField(allennlp_tokens(s.tokens), self._indexers)})
            for s in sentences
        ]
        for instance in instances:
            instance.index_fields(self._vocab)
        tensors: Any = WholeBatchCollator()(instances)["text"]
        return tensors

    def _ids(self, indexer: Any, sentence: Sentence) -> list[int]:
        words = [token.text for token in sentence.tokens]
        return [
            self._vocab.get_token_index(word, indexer.namespace)
            for word in (map(str.lower, words) if indexer.lowercase_tokens else words)
        ]


def goes_by_text(indexer: Any) -> bool:
    """Whether the indexer gives one id for each token, from its text alone."""
    if not is_plain(indexer) or indexer._start_tokens or indexer._end_tokens:
        return False
    return indexer._feature_name == "text" and indexer.namespace is not None

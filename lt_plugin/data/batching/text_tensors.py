"""From sentences straight to a model's input."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from allennlp.data import Instance, TextFieldTensors, Token, TokenIndexer, Vocabulary
from allennlp.data.fields import TextField

from lt_plugin.data.batching.collator import WholeBatchCollator, is_plain, padded
from lt_plugin.pipeline.sentence import Sentence


class TextTensors:
    """Gives the tensors of a batch of `TextField`s. Single ids are looked up once for each word."""

    def __init__(self, indexers: dict[str, TokenIndexer], vocab: Vocabulary) -> None:
        self._indexers, self._vocab = indexers, vocab
        self._ids = {}
        if all(map(_goes_by_text, indexers.values())):
            self._ids = {name: _cached_ids(each, vocab) for name, each in indexers.items()}

    def __call__(self, sentences: Sequence[Sentence]) -> TextFieldTensors:
        if self._ids:
            return {
                name: {"tokens": padded([[id_of(t.text) for t in s.tokens] for s in sentences])}
                for name, id_of in self._ids.items()
            }
        instances = [Instance({"text": TextField(s.tokens, self._indexers)}) for s in sentences]
        for instance in instances:
            instance.index_fields(self._vocab)
        tensors: Any = WholeBatchCollator()(instances)["text"]
        return tensors


def _goes_by_text(indexer: Any) -> bool:
    if not is_plain(indexer) or indexer._start_tokens or indexer._end_tokens:
        return False
    return indexer._feature_name == "text"


def _cached_ids(indexer: TokenIndexer, vocab: Vocabulary) -> Callable[[Any], int]:
    @lru_cache(maxsize=1 << 18)
    def id_of(word: str) -> int:
        return indexer.tokens_to_indices([Token(word)], vocab)["tokens"][0]

    return id_of

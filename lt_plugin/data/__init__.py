"""Dataset readers, the vocabulary, batching and the generated languages.

The names below are imported when they are asked for, so that `generate` needs no AllenNLP.
"""

from importlib import import_module
from typing import Any

from lt_plugin import moves

_PLACES = {
    "CostBucketSampler": "data.batching.sampler",
    "FileFormat": "files.row",
    "GloveVocabulary": "data.readers.vocabulary",
    "InputError": "files.errors",
    "ListOpsReader": "data.readers.listops",
    "NliReader": "data.readers.nli",
    "NliTokenizer": "data.readers.tokenizer",
    "SentencesReader": "data.readers.sentences",
    "ShortFirstSampler": "data.batching.short_first",
    "WholeBatchCollator": "data.batching.collator",
}
__all__ = list(_PLACES)


def __getattr__(name: str) -> Any:
    if name in _PLACES:
        return getattr(import_module(f"lt_plugin.{_PLACES[name]}"), name)
    return moves.look_up(__name__, name)

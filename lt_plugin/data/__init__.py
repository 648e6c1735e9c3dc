"""Corpus look-up, file formats, readers, the vocabulary and batching."""

from lt_plugin.data.batching.collator import WholeBatchCollator
from lt_plugin.data.batching.sampler import CostBucketSampler
from lt_plugin.data.batching.short_first import ShortFirstSampler
from lt_plugin.data.errors import InputError
from lt_plugin.data.formats.row import FileFormat
from lt_plugin.data.readers.listops import ListOpsReader
from lt_plugin.data.readers.nli import NliReader
from lt_plugin.data.readers.sentences import SentencesReader
from lt_plugin.data.readers.tokenizer import NliTokenizer
from lt_plugin.data.readers.vocabulary import GloveVocabulary

__all__ = [
    "CostBucketSampler",
    "FileFormat",
    "GloveVocabulary",
    "InputError",
    "ListOpsReader",
    "NliReader",
    "NliTokenizer",
    "SentencesReader",
    "ShortFirstSampler",
    "WholeBatchCollator",
]

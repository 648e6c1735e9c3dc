"""A quicker way from instances to tensors."""

from typing import Any

import torch
from allennlp.data import Batch, Instance, TensorDict, TokenIndexer
from allennlp.data.data_loaders.data_collator import DataCollator
from allennlp.data.fields import LabelField, MetadataField, TextField
from allennlp.data.token_indexers import SingleIdTokenIndexer

from lt_plugin.pipeline.word_ids import padded


@DataCollator.register("whole_batch")
class WholeBatchCollator(DataCollator):
    """Gives the same tensors as AllenNLP's default collator, in less time.

    The default builds a small tensor for each row and stacks them. For labels and single-id text,
    this builds the batch's tensor in one step. Other fields are left to the default.
    """

    def __call__(self, instances: list[Instance]) -> TensorDict:
        return {
            name: _collate([instance.fields[name] for instance in instances])
            for name in instances[0].fields
        }


def _collate(fields: list[Any]) -> Any:
    first = fields[0]
    if isinstance(first, MetadataField):
        return [field.metadata for field in fields]
    if isinstance(first, LabelField):
        return torch.tensor([field._label_id for field in fields])
    if isinstance(first, TextField) and all(map(is_plain, first.token_indexers.values())):
        return {
            name: {"tokens": padded([field._indexed_tokens[name]["tokens"] for field in fields])}
            for name in first.token_indexers
        }
    return Batch(Instance({"field": field}) for field in fields).as_tensor_dict()["field"]


def is_plain(indexer: TokenIndexer) -> bool:
    """Whether the indexer gives single ids, padded to the longest row and no further."""
    return type(indexer) is SingleIdTokenIndexer and not indexer._token_min_padding_length

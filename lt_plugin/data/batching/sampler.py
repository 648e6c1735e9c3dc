"""Groups instances into batches of similar lengths and bounded cost."""

import random
from collections.abc import Iterable, Sequence
from typing import Any, Optional

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import is_distributed
from allennlp.data import BatchSampler, Instance
from allennlp.data.fields import TextField

from lt_plugin.data.readers.reader import example_of
from lt_plugin.pipeline.batches import cut_by_cost
from lt_plugin.text.sentence import Sentence


@BatchSampler.register("cost_bucket")
class CostBucketSampler(BatchSampler):
    """Groups instances by their longest sentence, and keeps batches of long ones small.

    The batches depend only on the seed and on how many passes came before, so a recovered run
    sees the same ones. With our readers, the ranks of a distributed run each take an equal number
    of them, and every instance is in exactly one.

    # Parameters

    batch_size :
        The most instances in a batch.
    max_cost, cost_exponent :
        A batch costs its size × (its longest sentence) ^ `cost_exponent`: 3 for CKY, 1 for BSSR.
        An instance that costs more than `max_cost` by itself is a batch of one.
    shuffle :
        Shuffles the batches, and the instances of equal length.
    seed :
        By default, the config's `pytorch_seed`.
    group_by :
        A text field, such as `premise`. Instances that have the same words there go into one
        batch, where our models encode those words once. Too many for one batch are split.
    """

    def __init__(
        self,
        batch_size: int,
        max_cost: Optional[float] = None,
        cost_exponent: float = 1.0,
        shuffle: bool = True,
        seed: Optional[int] = None,
        group_by: Optional[str] = None,
    ) -> None:
        if batch_size < 1 or (max_cost is not None and max_cost <= 0):
            raise ConfigurationError("batch_size and max_cost must be positive")
        self._batch_size = batch_size
        self._max_cost = max_cost or float("inf")
        self._cost_exponent = cost_exponent
        self._shuffle = shuffle
        self._seed = torch.initial_seed() if seed is None else seed
        self._group_by = group_by
        self._passes = 0
        self._counted: tuple[Sequence[Instance], int, int] = (), 0, 0  # Instances, rows, batches.

    def get_batch_indices(self, instances: Sequence[Instance]) -> Iterable[list[int]]:
        self._passes += 1
        return self._batches(instances, self._passes)

    def get_num_batches(self, instances: Sequence[Instance]) -> int:
        """The same in every pass, because the cuts depend on the lengths alone."""
        counted, rows, batches = self._counted  # The trainer asks often, and cutting is slow.
        if instances is not counted or len(instances) != rows:
            batches = len(self._batches(instances, self._passes))
            self._counted = instances, len(instances), batches
        return batches

    def get_batch_size(self) -> int:
        return self._batch_size

    def _batches(self, instances: Sequence[Instance], epoch: int) -> list[list[int]]:
        rng = random.Random(f"{self._seed} {epoch}")
        order = list(range(len(instances)))
        examples = list(map(example_of, instances))
        ours = bool(examples) and examples[0] is not None
        if ours:  # Data workers deliver rows in any order.
            order.sort(key=lambda index: examples[index].number)  # type: ignore[union-attr]
        if self._shuffle:
            rng.shuffle(order)
        lengths = [longest_sentence(instance) for instance in instances]
        batches = cut_by_cost(
            order,
            lengths,
            self._batch_size,
            self._max_cost,
            self._cost_exponent,
            keys=self._keys(instances),
        )
        rank, ranks = 0, 1
        if ours and is_distributed():  # Other readers have already taken their rank's share.
            rank, ranks = torch.distributed.get_rank(), torch.distributed.get_world_size()
        _split_until_divisible(batches, ranks)
        if self._shuffle:
            rng.shuffle(batches)
        return batches[rank::ranks]

    def _keys(self, instances: Sequence[Instance]) -> list[str] | None:
        """Each instance's words in the field `group_by`, if the instances have that field."""
        if self._group_by is None or not instances or self._group_by not in instances[0].fields:
            return None
        fields: list[Any] = [instance.fields[self._group_by] for instance in instances]
        return [" ".join([token.text or "" for token in field.tokens]) for field in fields]


def longest_sentence(instance: Instance) -> int:
    texts: Sequence[TextField | Sentence] = [
        f for f in instance.fields.values() if isinstance(f, TextField)
    ]
    if not texts and (example := example_of(instance)):
        texts = example.sentences
    return max((len(text.tokens) for text in texts), default=1)


def _split_until_divisible(batches: list[list[int]], ranks: int) -> None:
    """AllenNLP stops all ranks when the first runs out of batches."""
    while len(batches) % ranks:
        largest = max(range(len(batches)), key=lambda index: len(batches[index]))
        batch = batches[largest]
        if len(batch) == 1:
            raise ConfigurationError(
                f"{len(batches)} batches of one row cannot be shared equally by {ranks} processes; "
                "raise batch_size or max_cost, or use more rows"
            )
        batches[largest : largest + 1] = batch[::2], batch[1::2]

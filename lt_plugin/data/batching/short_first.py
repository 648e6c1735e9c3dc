"""A curriculum that opens with short sentences."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from allennlp.common.checks import ConfigurationError
from allennlp.data import BatchSampler, Instance

from lt_plugin.data.batching.sampler import CostBucketSampler, longest_sentence


@BatchSampler.register("short_first")
class ShortFirstSampler(CostBucketSampler):
    """`cost_bucket`'s batches, reordered so that the first epoch opens with short sentences.

    A grammar settles on its bracketing within a few hundred steps, and short sentences leave it
    few wrong ones to settle on. Every instance is still seen once an epoch.

    # Parameters

    start, end, steps :
        Over the first `steps` batches, a limit on the tokens of a sentence grows from `start` to
        `end`, as the square of the time. When no batch is short enough, the shortest is next.
    """

    def __init__(self, start: int = 5, end: int = 21, steps: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 < start <= end or steps < 0:
            raise ConfigurationError("short_first needs 0 < start <= end, and steps of 0 or more")
        self._limits = np.floor(start + (end - start) * np.linspace(0, 1, steps) ** 2)

    def get_batch_indices(self, instances: Sequence[Instance]) -> Iterable[list[int]]:
        batches = list(super().get_batch_indices(instances))
        if self._passes > 1:
            return batches
        lengths = np.array([max(longest_sentence(instances[k]) for k in b) for b in batches])
        opening = []
        for limit in self._limits[: len(batches)]:
            first = np.maximum(lengths, limit).argmin()
            opening.append(batches.pop(first))
            lengths = np.delete(lengths, first)
        return opening + batches

"""The log-partition and marginals of `chart.spans`, a sentence at a time, in float64."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.runtime.jit import kernel


def run(scores: Tensor, lengths: Sequence[int]) -> tuple[Tensor, Tensor]:
    totals, marginals = scores.new_empty(len(scores)), scores.new_zeros(scores.shape)
    charts = torch.empty(3, *scores.shape[1:], dtype=torch.float64).numpy()
    sizes = np.array(lengths, np.int64)
    _inside_outside(scores.contiguous().numpy(), sizes, charts, totals.numpy(), marginals.numpy())
    return totals, marginals


@kernel
def _inside_outside(
    scores: np.ndarray, lengths: np.ndarray, charts: np.ndarray, totals: np.ndarray, out: np.ndarray
) -> None:
    inside, of_splits, marginal = charts[0], charts[1], charts[2]
    for row in range(len(lengths)):
        length = lengths[row]
        for end in range(1, length + 1):
            for start in range(end - 1, -1, -1):
                largest, total = -np.inf, 0.0
                for split in range(start + 1, end):
                    largest = max(largest, inside[start, split] + inside[split, end])
                for split in range(start + 1, end):
                    total += np.exp(inside[start, split] + inside[split, end] - largest)
                of_splits[start, end] = largest + np.log(total) if end - start > 1 else 0.0
                inside[start, end] = of_splits[start, end] + scores[row, start, end]
                marginal[start, end] = 0.0
        totals[row], marginal[0, length] = inside[0, length], 1.0
        for end in range(length, 0, -1):  # A span shares its probability among its splits.
            for start in range(end):
                out[row, start, end] = whole = marginal[start, end]
                for split in range(start + 1, end if whole > 0 else 0):
                    both = inside[start, split] + inside[split, end]
                    share = whole * np.exp(both - of_splits[start, end])
                    marginal[start, split] += share
                    marginal[split, end] += share

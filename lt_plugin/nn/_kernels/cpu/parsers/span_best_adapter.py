"""The best tree of `chart.spans`, a sentence at a time."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.runtime.jit import kernel


def run(scores: Tensor, lengths: Sequence[int]) -> Tensor:
    best = scores.clone(memory_format=torch.contiguous_format)
    spans = torch.full((len(scores), scores.size(1) - 1, 2), -1)
    splits = np.empty(scores.shape[1:], np.int64)
    _cky(best.numpy(), np.array(lengths, np.int64), splits, spans.numpy())
    return spans


@kernel
def _cky(scores: np.ndarray, lengths: np.ndarray, splits: np.ndarray, spans: np.ndarray) -> None:
    """Turns each score into that of the span's best subtree, and fills `spans`."""
    for row in range(len(lengths)):
        best, length = scores[row], lengths[row]
        for end in range(2, length + 1):
            for start in range(end - 2, -1, -1):
                chosen, largest = start + 1, best[start, start + 1] + best[start + 1, end]
                for split in range(start + 2, end):
                    total = best[start, split] + best[split, end]
                    if total > largest:
                        chosen, largest = split, total
                splits[start, end] = chosen
                best[start, end] += largest
        for gap in range(1, length):  # It descends from the root to the span that splits there.
            start, end = 0, length
            while splits[start, end] != gap:
                split = splits[start, end]
                start, end = (split, end) if split < gap else (start, split)
            spans[row, gap - 1, 0], spans[row, gap - 1, 1] = start, end

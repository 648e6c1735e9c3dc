"""The frozen vectors of a grammar's words."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

_NORM = 5


def mean_features(
    sentences: Iterable[tuple[Sequence[int], Tensor]], vocab_size: int, size: int
) -> Tensor:
    """Each word's mean standardised features, cut to their `size` principal components.

    A sentence is its words' numbers, and their features.
    """
    counts, sums, squares = torch.zeros(vocab_size, 1), None, torch.tensor(0)
    for words, features in sentences:
        ids, features = torch.tensor(words), features.double()
        sums = features.new_zeros(vocab_size, features.size(1)) if sums is None else sums
        sums.index_add_(0, ids, features)
        counts.index_add_(0, ids, torch.ones(len(ids), 1))
        squares = squares + features.square().sum(0)
    assert sums is not None
    mean = sums.sum(0) / counts.sum()
    deviation = (squares / counts.sum() - mean.square()).clamp(min=1e-8).sqrt()
    return _principal_components((sums - counts * mean) / counts.clamp(min=1) / deviation, size)


def _principal_components(vectors: Tensor, size: int) -> Tensor:
    vectors = vectors - vectors.mean(0)
    reduced = vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -size:]
    return _NORM * normalize(pad(reduced, (0, size - reduced.size(1)))).float()

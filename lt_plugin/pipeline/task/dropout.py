"""Dropout for word vectors, under which a word looks the same throughout a batch."""

import torch
from torch import Tensor
from torch.nn import functional as F

_MASKS = 251  # A prime, so that all of the bits count.


def dropout_by_word(words: Tensor, rate: float) -> Tensor:
    """Dropout on `words` (..., dim) that gives equal vectors the same mask.

    With a mask each, a word that both sentences of a pair have would differ between them in
    training, but not in evaluation. A vector picks its mask by the bits of its largest number.
    """
    if not rate:
        return words
    masks = F.dropout(words.new_ones(_MASKS, words.size(-1)), rate)
    bits = words.detach().amax(-1).float().view(torch.int32)
    return words * F.embedding(bits % _MASKS, masks)

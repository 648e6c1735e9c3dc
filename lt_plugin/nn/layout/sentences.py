"""From a padded batch to packed sentences and back."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")


class Sentences:
    """The layout of a batch without its padding: the non-empty rows, longest first, end to end.

    Everything follows from the lengths, which are integers on the host, so parsers know all
    their shapes without reading from the device. The sentences still at work at any step of a
    parser are a prefix of the batch.

    >>> sentences = Sentences([1, 0, 2], torch.device("cpu"))
    >>> sentences.pack(torch.tensor([[1, 0], [0, 0], [2, 3]]))
    tensor([2, 3, 1])
    >>> sentences.restore(torch.tensor([20, 10]), fill=-1)
    tensor([10, -1, 20])
    """

    def __init__(self, row_lengths: Sequence[int], device: torch.device) -> None:
        self.row_lengths = list(row_lengths)
        self.device = device
        filled = (row for row, length in enumerate(row_lengths) if length)
        self.rows = sorted(filled, key=lambda row: -row_lengths[row])
        self.lengths = [row_lengths[row] for row in self.rows]
        self.longest = max(self.lengths, default=0)
        self.words = sum(self.lengths)

    def __len__(self) -> int:
        return len(self.rows)

    def longer_than(self, length: int) -> int:
        """How many sentences have more than `length` words."""
        return bisect_right(self.lengths, -length - 1, key=lambda n: -n)

    def tensor(self, integers: Sequence[int] | np.ndarray) -> Tensor:
        """Host integers as a tensor on the device."""
        return torch.as_tensor(integers, dtype=torch.long).to(self.device)

    @cached_property
    def sizes(self) -> Tensor:
        """`lengths` on the device."""
        return self.tensor(self.lengths)

    @cached_property
    def starts(self) -> Tensor:
        """Where each sentence begins among the packed words."""
        return self.sizes.cumsum(0) - self.sizes

    @cached_property
    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """The sentence of each packed word, and its position there."""
        lengths = np.array(self.lengths, dtype=np.int64)
        sentence = np.repeat(np.arange(len(self)), lengths)
        return sentence, np.arange(self.words) - (lengths.cumsum() - lengths)[sentence]

    def pack(self, padded: Tensor, mask: Tensor | None = None) -> Tensor:
        """The words (words, ...) of `padded` (batch, width, ...), wherever `mask` puts them."""
        sentence, position = self.coordinates
        row_starts = self.tensor(np.array(self.rows, dtype=np.int64)[sentence] * padded.size(1))
        columns = self.tensor(position)
        if mask is not None:
            words_first = (mask == 0).to(torch.uint8).sort(dim=1, stable=True).indices
            columns = words_first.flatten().index_select(0, row_starts + columns)
        return padded.flatten(0, 1).index_select(0, row_starts + columns)

    def pad(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        """Packed words as (sentences, longest, dim), zero on the right, and the mask."""
        padded = packed.new_zeros(len(self) * self.longest, packed.size(1))
        padded = padded.index_copy(0, self._padded_places(), packed)
        mask = torch.arange(self.longest, device=self.device) < self.sizes[:, None]
        return padded.view(len(self), self.longest, -1), mask

    def unpad(self, padded: Tensor) -> Tensor:
        """The inverse of `pad`."""
        return padded.flatten(0, 1).index_select(0, self._padded_places())

    def restore(self, values: Tensor, fill: float = 0) -> Tensor:
        """One value a sentence, put in the batch's order, with `fill` for the empty rows."""
        restored = values.new_full((len(self.row_lengths), *values.shape[1:]), fill)
        return restored.index_copy(0, self.tensor(self.rows), values)

    def restore_list(self, values: Sequence[T], empty: type[T]) -> list[T]:
        """`restore` for Python values. An empty row gets `empty()`."""
        by_row = dict(zip(self.rows, values, strict=True))
        return [by_row.get(row, empty()) for row in range(len(self.row_lengths))]

    def gap_mask(self) -> Tensor:
        """(sentences, longest - 1): true for the gaps between a sentence's words."""
        return torch.arange(1, self.longest, device=self.device) < self.sizes[:, None]

    def _padded_places(self) -> Tensor:
        sentence, position = self.coordinates
        return self.tensor(sentence * self.longest + position)

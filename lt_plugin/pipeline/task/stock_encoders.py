"""AllenNLP's usual encoders, for exported models. Their weights have the names that it gives."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

_RNNS = {"LSTM": torch.nn.LSTM, "GRU": torch.nn.GRU, "RNN": torch.nn.RNN}


class Rnn(torch.nn.Module):
    """Gives the last layer's final states or, with `each_word`, its state at each word.

    `kind` is LSTM, GRU or RNN, and `settings` are the arguments of that class of PyTorch's.
    """

    def __init__(self, kind: str, settings: dict[str, Any], each_word: bool) -> None:
        super().__init__()
        self.kind, self.settings, self.each_word = kind, settings, each_word
        self._module = _RNNS[kind](**settings, batch_first=True)

    def get_output_dim(self) -> int:
        return self._module.hidden_size * (1 + self._module.bidirectional)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        packed = pack_padded_sequence(tokens, mask.sum(1).cpu(), True, enforce_sorted=False)
        states, last = self._module(packed)
        if self.each_word:
            return pad_packed_sequence(states, True, total_length=tokens.size(1))[0]
        last = last[0] if isinstance(last, tuple) else last
        return last[-1 - self._module.bidirectional :].transpose(0, 1).flatten(1)


class Cnn(torch.nn.Module):
    """Gives each ReLU filter's maximum over the sequence, perhaps then projected."""

    def __init__(
        self, input_dim: int, filters: int, widths: Sequence[int], projection_dim: int | None
    ) -> None:
        super().__init__()
        self.input_dim, self.filters, self.widths = input_dim, filters, widths
        self.projection_dim = projection_dim
        for k, width in enumerate(widths):
            self.add_module(f"conv_layer_{k}", torch.nn.Conv1d(input_dim, filters, width))
        self.projection_layer = (
            torch.nn.Linear(filters * len(widths), projection_dim) if projection_dim else None
        )

    def get_output_dim(self) -> int:
        return self.projection_dim or self.filters * len(self.widths)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        extra = max(0, max(self.widths) - tokens.size(1))
        tokens = torch.nn.functional.pad(tokens.transpose(1, 2), (0, extra))
        mask = torch.nn.functional.pad(mask, (0, extra))
        maxima = [
            (self.get_submodule(f"conv_layer_{k}")(tokens).relu() * mask[:, None, width - 1 :])
            for k, width in enumerate(self.widths)
        ]
        pooled = torch.cat([each.amax(2) for each in maxima], 1)
        return self.projection_layer(pooled) if self.projection_layer else pooled


class BagOfEmbeddings(torch.nn.Module):
    """Gives the sum of the sequence's vectors, or their mean."""

    def __init__(self, dim: int, averaged: bool) -> None:
        super().__init__()
        self.dim, self.averaged = dim, averaged

    def get_output_dim(self) -> int:
        return self.dim

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        total = (tokens * mask[..., None]).sum(1)
        return total / mask.sum(1, keepdim=True) if self.averaged else total

"""A network that finds words and sentences, from an encoder's pieces and their characters."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

INSIDE, ENDS_WORD, ENDS_SENTENCE = range(3)
"""The classes of a character."""

_CATEGORIES = "LuLlLtLmLoMnMcMeNdNlNoPcPdPsPePiPfPoSmScSkSoZsZlZpCcCfCsCoCn"
_CODES, _PLACES = 4093, 5  # Characters share codes. A code of 0 is one that is hidden.
_CHARACTER_DIM = 16
_ROWS_IN_A_STEP = 256  # oneDNN keeps code for every length that it meets, so there are few.


class Characters(NamedTuple):
    """A text, as the network reads it.

    # Attributes

    vectors : `(pieces, dim)`
        The encoder's.
    features : `(characters, 5)`
        Each character's piece, code, Unicode category, place in its piece, and class by the rules.
    """

    vectors: Tensor
    features: Tensor

    @classmethod
    def of(
        cls, text: str, by_rules: np.ndarray, vectors: Tensor, offsets: Sequence[tuple[int, int]]
    ) -> "Characters":
        """`offsets` has each piece's start and end in the text."""
        pieces, places = [0] * len(text), [0] * len(text)
        for piece, (start, end) in enumerate(offsets):
            for k in range(start, end):
                pieces[k], places[k] = piece, 1 + (k == start) + 2 * (k == end - 1)
        codes = [1 + ord(character) % (_CODES - 1) for character in text]
        columns = np.array([pieces, codes, list(map(_category, text)), places, by_rules], np.int32)
        return cls(vectors, torch.from_numpy(columns).T)


class SegmenterNetwork(nn.Module):
    """Classes each character as inside a word, the last of a word, or the last of a sentence.

    Convolutions run over the pieces, and then over the characters.

    # Parameters

    dropout :
        In training, the share of the pieces' features and of the characters' codes that is hidden.
    """

    def __init__(self, input_dim: int, hidden_dim: int = 96, dropout: float = 0.15) -> None:
        super().__init__()
        self.input_dim, self.hidden_dim, self.dropout = input_dim, hidden_dim, dropout
        sizes = _CODES, len(_CATEGORIES) // 2, _PLACES, 3
        self.tables = nn.ModuleList(nn.Embedding(size, _CHARACTER_DIM) for size in sizes)
        self.from_piece = nn.Linear(input_dim, hidden_dim)
        self.from_character = nn.Linear(len(sizes) * _CHARACTER_DIM, hidden_dim)
        self.over_pieces = _Convolutions(hidden_dim, dilations=(1, 3, 9))
        self.over_characters = _Convolutions(hidden_dim, dilations=(1, 1, 2, 4))
        self.to_class = nn.Linear(hidden_dim, 3)

    def forward(self, texts: Sequence[Characters]) -> Tensor:
        """The logits for all the texts' characters, end to end: (characters, 3)."""
        weight = self.to_class.weight
        pieces, lengths = [len(t.vectors) for t in texts], [len(t.features) for t in texts]
        vectors = torch.cat([text.vectors for text in texts]).to(weight)
        features = torch.cat([text.features for text in texts]).to(weight.device, torch.long)
        piece, code, *others = features.unbind(1)
        if self.training:
            vectors = self._dropped(vectors)
            code = code * (torch.rand(code.shape, device=code.device) >= self.dropout)
        # shape: (pieces, hidden_dim)
        context = self.over_pieces(self._dropped(self.from_piece(vectors)), pieces)
        firsts = piece.new_tensor([0, *pieces[:-1]]).cumsum(0)
        own_piece = piece + firsts.repeat_interleave(piece.new_tensor(lengths))
        embedded = [table(ids) for table, ids in zip(self.tables, (code, *others), strict=True)]
        # shape: (characters, hidden_dim)
        states = self._dropped(context).index_select(0, own_piece)
        states = states + self.from_character(torch.cat(embedded, 1))
        return self.to_class(self.over_characters(states, lengths))

    def _dropped(self, vectors: Tensor) -> Tensor:
        return F.dropout(vectors, self.dropout, self.training)


class _Convolutions(nn.Module):
    """Residual convolutions over sequences that lie end to end. None of them sees another."""

    def __init__(self, size: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self._gap = max(dilations)
        self.layers = nn.ModuleList(
            nn.Conv1d(size, size, 3, padding=each, dilation=each) for each in dilations
        )

    def forward(self, rows: Tensor, lengths: Sequence[int]) -> Tensor:
        sequence = torch.repeat_interleave(torch.tensor(lengths))
        places = (torch.arange(len(rows)) + self._gap * sequence).to(rows.device)
        total = len(rows) + self._gap * len(lengths)
        total += -total % _ROWS_IN_A_STEP
        mask = rows.new_zeros(total).index_fill(0, places, 1)
        # shape: (1, size, total), with zeros between the sequences
        states = (
            rows.new_zeros(total, rows.size(1)).index_copy(0, places, rows).T.contiguous()[None]
        )
        for layer in self.layers:
            states = torch.addcmul(states, layer(states).relu(), mask)
        return states[0].T.contiguous().index_select(0, places)


@lru_cache(maxsize=1 << 16)
def _category(character: str) -> int:
    return _CATEGORIES.index(unicodedata.category(character)) // 2

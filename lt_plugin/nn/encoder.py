"""What the encoders have in common: all but how they pick the tree."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lt_plugin.nn.cell import TreeLstmCell, hidden
from lt_plugin.nn.layout.sentences import Sentences
from lt_plugin.nn.parse import Parse
from lt_plugin.nn.traits import Traits

MAX_LENGTH = 10_000


class TreeEncoder(torch.nn.Module):
    """Encodes a sentence as the root of a Tree-LSTM. Subclasses implement `_parse`.

    # Parameters

    input_dim :
        The size of a word's embedding.
    hidden_dim :
        The size of h and c, and so of a sentence's vector.
    leaf_rnn :
        A module from `(words, mask)` to words in context, run before the cell. If it changes
        their size, it says so with `get_output_dim()`.
    max_length :
        A sentence with more words is refused.
    """

    def __init__(
        self, input_dim: int, hidden_dim: int, leaf_rnn: torch.nn.Module | None, max_length: int
    ) -> None:
        super().__init__()
        check_positive(input_dim=input_dim, hidden_dim=hidden_dim, max_length=max_length)
        self.input_dim = input_dim
        self.hidden_dim = hidden_dim
        self.max_length = max_length
        self.leaf_rnn = leaf_rnn
        leaf_dim = getattr(leaf_rnn, "get_output_dim", lambda: input_dim)()
        self.cell = TreeLstmCell(leaf_dim, hidden_dim)

    @property
    def traits(self) -> Traits:
        return Traits()

    def get_input_dim(self) -> int:
        return self.input_dim

    def get_output_dim(self) -> int:
        return self.hidden_dim

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """The sentence vectors, (batch, hidden_dim)."""
        return self.parse(tokens, mask).vectors

    def parse(
        self,
        tokens: Tensor,
        mask: Tensor | None = None,
        gold: Tensor | None = None,
        *,
        lengths: Sequence[int] | None = None,
    ) -> Parse:
        """Encodes a batch and finds its trees.

        # Parameters

        tokens : `(batch, width, input_dim)`
        mask : `(batch, width)`
            Non-zero for words. Padding may be anywhere.
        gold : like `Parse.spans`
            Given trees, for the encoders that use them.
        lengths :
            The words in each row, which saves the only read from the device. With no `mask`,
            they are the row's first.
        """
        sentences, words = self._pack(tokens, mask, lengths)
        if not sentences:
            no_spans = sentences.tensor([]).view(0, 0, 2)
            packed = Parse(hidden(self.cell.leaves(words)), no_spans, [])
        else:
            if gold is not None:
                gold = gold.index_select(0, sentences.tensor(sentences.rows))
            packed = self._parse(sentences, words, gold)
            packed.spans = packed.spans.masked_fill(~sentences.gap_mask()[..., None], -1)
        return Parse(
            vectors=sentences.restore(packed.vectors),
            spans=sentences.restore(packed.spans, fill=-1),
            lengths=sentences.row_lengths,
            loss=None if packed.loss is None else sentences.restore(packed.loss),
            log_prob=None if packed.log_prob is None else sentences.restore(packed.log_prob),
        )

    def _parse(self, sentences: Sentences, words: Tensor, gold: Tensor | None) -> Parse:
        """Parses packed `words` (words, dim). `gold` and the result have a row a sentence."""
        raise NotImplementedError

    def _checked_gold(self, sentences: Sentences, gold: Tensor | None) -> Tensor:
        """`gold` without spare columns, for the encoders that cannot do without it."""
        if gold is None:
            raise ValueError(
                f"{type(self).__name__} needs a given tree for every sentence. Use a corpus with "
                "binary parses in latent_tree_nli or latent_tree_classifier, or pass `gold` to "
                "parse()"
            )
        if gold.dim() != 3 or gold.size(1) < sentences.longest - 1 or gold.size(2) != 2:
            raise ValueError(f"gold must have shape (batch, {sentences.longest - 1}, 2)")
        gold = gold[:, : sentences.longest - 1]
        if gold.device.type == "cpu":  # Elsewhere the check would wait for the device.
            gap = torch.arange(1, sentences.longest)
            start, end = gold.unbind(-1)
            holds_gap = (
                (start >= 0) & (start < gap) & (gap < end) & (end <= sentences.sizes[:, None])
            )
            if not holds_gap[sentences.gap_mask()].all():
                raise ValueError("gold must hold each sentence's Tree.spans_by_gap()")
        return gold

    def _pack(
        self, tokens: Tensor, mask: Tensor | None, lengths: Sequence[int] | None = None
    ) -> tuple[Sentences, Tensor]:
        if tokens.dim() != 3 or tokens.size(2) != self.input_dim:
            raise ValueError(
                f"tokens must have shape (batch, width, {self.input_dim}), "
                f"not {tuple(tokens.shape)}"
            )
        batch, width, _ = tokens.shape
        if mask is not None and mask.shape != (batch, width):
            raise ValueError(f"mask must have shape {(batch, width)}, not {tuple(mask.shape)}")
        if lengths is None:
            lengths = [width] * batch if mask is None else (mask != 0).sum(1).tolist()
        elif len(lengths) != batch or not all(0 <= length <= width for length in lengths):
            raise ValueError(f"lengths must be {batch} integers from 0 to {width}")
        sentences = Sentences(lengths, tokens.device)
        if sentences.longest > self.max_length:
            raise ValueError(
                f"a sentence has {sentences.longest} tokens, "
                f"and the encoder's max_length is {self.max_length}"
            )
        words = sentences.pack(tokens, mask)
        if self.leaf_rnn is None:
            return sentences, words
        if not sentences:
            return sentences, words.reshape(0, self.cell.W.size(1))
        return sentences, sentences.unpad(self.leaf_rnn(*sentences.pad(words)))


def check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")

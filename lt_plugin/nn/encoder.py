"""What the encoders have in common: all but how they pick the tree."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor

from lt_plugin.nn.backend import Call, Operation
from lt_plugin.nn.cells import Cell, CellChoice, TreeLstmCell
from lt_plugin.nn.gold import checked_gold
from lt_plugin.nn.layout import Sentences
from lt_plugin.nn.layout.autograd import eager
from lt_plugin.nn.parse import Parse
from lt_plugin.nn.traits import Traits
from lt_plugin.nn.watching import watched

MAX_LENGTH = 10_000


class TreeEncoder(torch.nn.Module):
    """Encodes a sentence as the root of a tree. Subclasses implement `parse_packed`.

    # Parameters

    input_dim :
        The size of a word's embedding.
    hidden_dim :
        The size of a node's vector, and so of a sentence's.
    leaf_rnn :
        A module from `(words, mask)` to words in context, run before the cell. If it changes
        their size, it says so with `get_output_dim()`.
    max_length :
        A sentence with more words is refused.
    cell :
        A `Cell`, or what makes one from `(input_dim, hidden_dim)`. The default is `TreeLstmCell`.
    backend :
        For the encoders that have kernels. `"auto"` takes the first that can run a batch, or else
        plain PyTorch. `"portable"`, `"fused"` (this device's kernel) and a kernel's name insist.
    """

    operation: ClassVar[Operation | None] = None
    backend = "auto"

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        leaf_rnn: torch.nn.Module | None = None,
        max_length: int = MAX_LENGTH,
        cell: CellChoice = None,
    ) -> None:
        super().__init__()
        check_positive(input_dim=input_dim, hidden_dim=hidden_dim, max_length=max_length)
        self.input_dim = input_dim
        self.hidden_dim = hidden_dim
        self.max_length = max_length
        self.leaf_rnn = leaf_rnn
        sizes = self._leaf_dim(), hidden_dim
        self.cell = cell if isinstance(cell, Cell) else (cell or TreeLstmCell)(*sizes)
        if (self.cell.input_dim, self.cell.hidden_dim) != sizes:
            raise ValueError(f"the cell must have input_dim {sizes[0]} and hidden_dim {sizes[1]}")

    @property
    def traits(self) -> Traits:
        return Traits()

    def get_input_dim(self) -> int:
        return self.input_dim

    def get_output_dim(self) -> int:
        return self.hidden_dim

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """The sentence vectors, (batch, hidden_dim)."""
        return self.parse(tokens, mask).without_loss().vectors

    @eager
    @watched
    def parse(
        self,
        tokens: Tensor,
        mask: Tensor | None = None,
        gold: Tensor | None = None,
        *,
        lengths: Sequence[int] | None = None,
        nodes: bool = False,
    ) -> Parse:
        """Encodes a batch and finds its trees.

        # Parameters

        tokens : `(batch, width, input_dim)`
        mask : `(batch, width)`
            Non-zero for words. Padding may be anywhere.
        gold : like `Parse.spans`
            Given trees, for the encoders that use them. They may be on the host.
        lengths :
            The words in each row, which saves the only read from the device. With no `mask`,
            they are the row's first.
        nodes :
            Also gives the vectors of all constituents and words. The root's is the sentence's.
        """
        sentences, words = self._pack(tokens, mask, lengths)
        if gold is not None and len(gold) < len(tokens):
            raise ValueError(f"gold has {len(gold)} rows, and the batch has {len(tokens)}")
        if not sentences:
            roots = self.cell.output(self.cell.leaves(words))
            packed = Parse(roots, sentences.sizes.view(0, 0, 2), [])
            packed.nodes = roots[:, None][:, :0] if nodes else None
        else:
            inputs = sentences, words, None if gold is None else sentences.select(gold)
            packed = self.parse_packed(*inputs, nodes)
            padding = ~sentences.gap_mask()[..., None]
            packed.spans = packed.spans.masked_fill(padding, -1)
            if packed.nodes is not None:
                # A sentence's vector may mix several roots, and it carries the parser's gradient.
                is_root = packed.spans.diff() == sentences.sizes[:, None, None]
                found = torch.where(is_root, packed.vectors[:, None], packed.nodes)
                packed.nodes = found.masked_fill(padding, 0)
        if nodes:
            packed.leaves, _ = sentences.pad(self.cell.output(self.cell.leaves(words)))
        optional = packed.loss, packed.log_prob, packed.nodes, packed.leaves
        return Parse(
            sentences.restore(packed.vectors),
            sentences.restore(packed.spans, fill=-1),
            sentences.row_lengths,
            *(None if values is None else sentences.restore(values) for values in optional),
        )

    def parse_packed(
        self, sentences: Sentences, words: Tensor, gold: Tensor | None, nodes: bool
    ) -> Parse:
        """Parses one or more sentences, whose `words` (words, dim) lie end to end.

        `gold` and the result have a row a sentence. The padding of the result's `spans` and
        `nodes` may hold anything. `nodes` says whether the caller wants those.
        """
        raise NotImplementedError(f"{type(self).__name__} does not implement parse_packed")

    def checked_gold(self, sentences: Sentences, gold: Tensor | None) -> Tensor:
        """The `gold` of `parse_packed`, checked and on the device, for a parser that needs it."""
        if gold is None:
            raise ValueError(
                f"{type(self).__name__} needs a given tree for every sentence. Use a corpus with "
                "binary parses in latent_tree_nli or latent_tree_classifier, or pass `gold` to "
                "parse()"
            )
        return checked_gold(sentences, gold)

    def kernel_call(self, words: Tensor, beam_size: int = 1) -> Call:
        """The first argument for `operation`, by which it picks an implementation."""
        scorer = getattr(self, "scorer", None)
        return Call(self.backend, words.device, words.dtype, self.cell, scorer, beam_size)

    def describe_backend(self) -> str:
        """What would compute a batch on the weights' device, and why each kernel declines."""
        if self.operation is None:
            return "portable (it has no kernel)"
        call = self.kernel_call(next(self.parameters()), getattr(self, "beam_size", 1))
        return str(self.operation.choose(call))

    def _set_backend(self, backend: str) -> None:
        check_choice("backend", backend, self.operation.backends if self.operation else ["auto"])
        self.backend = backend

    def _leaf_dim(self) -> int:
        return getattr(self.leaf_rnn, "get_output_dim", lambda: self.input_dim)()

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
            return sentences, words.reshape(0, self._leaf_dim())
        return sentences, sentences.unpad(self.leaf_rnn(*sentences.pad(words)))


def check_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise ValueError(f"{name} must be positive, not {value}")


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")

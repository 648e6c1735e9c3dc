"""What a parser may ask of a cell."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from lt_plugin.nn.weights import overrides


class Cell(torch.nn.Module):
    """Makes a leaf from a word, and a parent from two nodes.

    A node is a vector, its *state*. Subclasses implement `leaves` and `forward`, for any number
    of leading axes. The other methods have defaults.

    # Parameters

    input_dim :
        The size of a word.
    hidden_dim :
        The size of a node's `output`.
    """

    input_dim: int | None = None  # Cells pickled by 0.1.0 do not record it.

    def __init__(self, input_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.input_dim = input_dim
        self.hidden_dim = hidden_dim

    @property
    def state_dim(self) -> int:
        """The size of a state."""
        return self.hidden_dim

    @property
    def context_dim(self) -> int:
        """The size of a third argument to `forward`, or 0 if it has none. SPINN passes one."""
        return 0

    def leaves(self, words: Tensor) -> Tensor:
        """The states (..., state_dim) of `words` (..., input_dim)."""
        raise NotImplementedError

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        """The parents of two states."""
        raise NotImplementedError

    def output(self, states: Tensor) -> Tensor:
        """The part (..., hidden_dim) of a state that scorers and the encoder's caller see."""
        return states[..., : self.hidden_dim]

    def split(self, states: Tensor) -> Tensor:
        """Each state's shares (..., 2, size) of a parent, as its left and as its right child.

        `combine(split(left)[0] + split(right)[1])` equals `forward(left, right)`. In a chart a
        node has many parents, so a cell saves time by doing its first matrix product here.
        """
        zero = torch.zeros_like(states)
        return torch.cat([states, zero, zero, states], -1).unflatten(-1, (2, -1))

    def combine(self, shares: Tensor) -> Tensor:
        """The parents for the sums (..., size) of two children's shares."""
        return self(*shares.chunk(2, -1))

    def split_form(self) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor]]:
        """`split` and `combine`, or their defaults if a subclass has changed only `forward`."""
        if overrides(self, ["forward"], since="combine"):
            return partial(Cell.split, self), partial(Cell.combine, self)
        return self.split, self.combine


CellChoice = Cell | Callable[[int, int], Cell] | None
"""A cell, or what makes one from `(input_dim, hidden_dim)`, such as its class."""

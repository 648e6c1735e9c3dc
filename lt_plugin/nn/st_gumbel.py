"""The easy-first parser."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from lt_plugin.nn.cell import compose, hidden, uniform_parameter
from lt_plugin.nn.encoder import MAX_LENGTH, TreeEncoder, check_positive
from lt_plugin.nn.layout.sentences import Sentences
from lt_plugin.nn.parse import Parse
from lt_plugin.nn.selection import precise, straight_through
from lt_plugin.nn.traits import Traits


class DotScorer(torch.nn.Module):
    """Scores a candidate by `q`·h / √d."""

    def __init__(self, hidden_dim: int) -> None:
        super().__init__()
        self.q = uniform_parameter(hidden_dim)

    def forward(self, h: Tensor) -> Tensor:
        return (precise(h) * self.q).sum(-1) * len(self.q) ** -0.5


class StGumbel(TreeEncoder):
    """Merges one adjacent pair at a time, by straight-through Gumbel-softmax (Choi et al. 2018).

    Evaluation takes the best pair. See `TreeEncoder` for the other parameters.

    # Parameters

    temperature :
        Of the Gumbel-softmax. It shapes the gradient, and not which pair is drawn.
    """

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        temperature: float = 1.0,
        leaf_rnn: torch.nn.Module | None = None,
        max_length: int = MAX_LENGTH,
    ) -> None:
        super().__init__(input_dim, hidden_dim, leaf_rnn, max_length)
        check_positive(temperature=temperature)
        self.temperature = temperature
        self.scorer = DotScorer(hidden_dim)

    @property
    def traits(self) -> Traits:
        return Traits(cost_exponent=2)

    def _parse(self, sentences: Sentences, words: Tensor, gold: Tensor | None) -> Parse:
        """A sentence joins when the others are down to its length, so no node is padding."""
        longest = sentences.longest
        counts = [sentences.lengths.count(size) for size in range(longest, 0, -1)]
        sizes = [count * size for count, size in zip(counts, range(longest, 0, -1), strict=True)]
        leaves = self.cell.leaves(words).split(sizes)
        positions = torch.arange(longest + 1, device=words.device)
        spans = positions.new_zeros(len(sentences), longest - 1, 2)

        nodes = leaves[0].new_zeros(0, longest, 2 * self.hidden_dim)
        pairs, edges = nodes[:, 1:], positions.new_zeros(0, longest + 1)
        for size, count, joining in zip(range(longest, 0, -1), counts, leaves, strict=True):
            if count:
                joining = joining.view(count, size, -1)
                nodes = torch.cat([nodes, joining])
                edges = torch.cat([edges, positions[: size + 1].expand(count, -1)])
                with torch.no_grad():
                    pairs = torch.cat([pairs, self.cell(joining[:, :-1], joining[:, 1:])])
            if size > 1:
                nodes, chosen = self._merge(nodes, pairs)
                pairs = self._update_pairs(pairs, nodes, chosen)
                start, split, end = edges.gather(1, chosen + positions[:3]).unbind(1)
                spans[torch.arange(len(nodes), device=words.device), split - 1] = torch.stack(
                    [start, end], 1
                )
                edges = torch.where(positions[:size] <= chosen, edges[:, :-1], edges[:, 1:])
        return Parse(hidden(nodes[:, 0]), spans, sentences.lengths)

    def _merge(self, nodes: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes after one merge, and which pair (sentences, 1) was merged."""
        pairs = _Composed.apply(pairs, nodes, self.cell.U, self.cell.b)
        scores = self.scorer(hidden(pairs))
        if self.training:
            scores = scores + self._noise(scores)
        merged = straight_through(scores / self.temperature).to(nodes.dtype)[..., None]
        passed = merged.cumsum(1)
        nodes = merged * pairs + (1 - passed) * nodes[:, :-1] + (passed - merged) * nodes[:, 1:]
        return nodes, merged.argmax(1)

    @staticmethod
    def _noise(scores: Tensor) -> Tensor:
        tiny = torch.finfo(scores.dtype).tiny
        return -torch.empty_like(scores).exponential_().clamp(min=tiny).log()

    @torch.no_grad()
    def _update_pairs(self, pairs: Tensor, nodes: Tensor, chosen: Tensor) -> Tensor:
        """Drops the merged pair, and recomposes the two that hold the new node."""
        place = torch.arange(pairs.size(1) - 1, device=pairs.device)[:, None]
        chosen = chosen[..., None]
        around = chosen + torch.arange(-1, 2, device=pairs.device)[:, None]
        near = nodes.gather(1, around.clamp(0, nodes.size(1) - 1).expand(-1, -1, nodes.size(2)))
        before, after = self.cell(near[:, :2], near[:, 1:]).chunk(2, 1)
        pairs = torch.where(place < chosen, pairs[:, :-1], pairs[:, 1:])
        return torch.where(place == chosen - 1, before, torch.where(place == chosen, after, pairs))


class _Composed(torch.autograd.Function):
    """The known parents of all adjacent `nodes`, with the gradient of composing them afresh.

    The estimator's gradient reaches each choice through every later pair, changed or not.
    """

    @staticmethod
    def forward(ctx: Any, pairs: Tensor, nodes: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(nodes, weight, bias)
        return pairs.detach()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        nodes, weight, bias = inputs = [t.detach().requires_grad_() for t in ctx.saved_tensors]
        with torch.enable_grad():
            pairs = compose(nodes[:, :-1], nodes[:, 1:], weight, bias)
        return None, *torch.autograd.grad(pairs, inputs, grad)

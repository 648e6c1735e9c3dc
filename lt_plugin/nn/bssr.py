"""The beam search shift-reduce parser."""

import math
import warnings
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.nn.backend import BACKENDS, use_fused
from lt_plugin.nn.cell import hidden, uniform_parameter
from lt_plugin.nn.encoder import MAX_LENGTH, TreeEncoder, check_choice, check_positive
from lt_plugin.nn.layout.sentences import Sentences
from lt_plugin.nn.layout.stacks import SHIFT, Stacks
from lt_plugin.nn.layout.table import Table
from lt_plugin.nn.parse import Parse, tree_from_spans
from lt_plugin.nn.selection import mix, precise, straight_through
from lt_plugin.nn.traits import Traits
from lt_plugin.trees import Tree


class ScoredTree(NamedTuple):
    """A tree, and the sum of log p over the actions that build it."""

    tree: Tree
    score: float


class ActionScorer(torch.nn.Module):
    """p = softmax(a + A·tanh r), where r = W_s1·h_s1 + W_s2·h_s2 + W_q·h_q1."""

    def __init__(self, hidden_dim: int) -> None:
        super().__init__()
        self.W_s1 = uniform_parameter(hidden_dim, hidden_dim)
        self.W_s2 = uniform_parameter(hidden_dim, hidden_dim)
        self.W_q = uniform_parameter(hidden_dim, hidden_dim)
        self.A = uniform_parameter(2, hidden_dim)
        self.a = torch.nn.Parameter(torch.zeros(2))

    def forward(self, r: Tensor) -> Tensor:
        """The log-probabilities (..., 2) of SHIFT and REDUCE."""
        # Not a matrix product, which autocast would round.
        logits = (precise(r).tanh()[..., None, :] * self.A).sum(-1) + self.a
        return logits.log_softmax(-1)


class Bssr(TreeEncoder):
    """Shift-reduce parsing with beam search (Maillard and Clark 2018).

    Time and memory are linear in the length. See `TreeEncoder` for the other parameters.

    # Parameters

    beam_size :
        How many hypotheses stay after each action. In training, the attribute
        `training_beam_size` takes its place once it is set.
    backend :
        `"auto"` takes the fused kernels for float32 on a CPU. `"portable"` and `"fused"` insist.
    renormalize :
        Gives p = 1 to an action that is the only legal one. Otherwise it keeps the scorer's p.
    """

    renormalize = False

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        beam_size: int = 5,
        leaf_rnn: torch.nn.Module | None = None,
        max_length: int = MAX_LENGTH,
        backend: str = "auto",
        renormalize: bool = False,
    ) -> None:
        super().__init__(input_dim, hidden_dim, leaf_rnn, max_length)
        check_positive(beam_size=beam_size)
        check_choice("backend", backend, BACKENDS)
        self.beam_size = beam_size
        self.training_beam_size: int | None = None
        self.backend = backend
        self.renormalize = renormalize
        self.scorer = ActionScorer(hidden_dim)

    @property
    def traits(self) -> Traits:
        return Traits(scheduled=("beam_size",))

    @torch.no_grad()
    def best_trees(
        self, tokens: Tensor, mask: Tensor | None = None, k: int | None = None
    ) -> list[list[ScoredTree]]:
        """For each row, the `k` best trees of the final beam (all of it by default), best first.

        The beam widens to `k` if it is narrower. A short sentence has fewer trees.
        """
        k = self.beam_size if k is None else k
        check_positive(k=k)
        sentences, words = self._pack(tokens, mask)
        beams = []
        if sentences:
            _, scores, spans = self._search(sentences, words, max(k, self.beam_size), trees=k)
            for length, *beam in zip(sentences.lengths, spans, scores, strict=True):
                places = zip(*(part.tolist() for part in beam), strict=False)
                beams.append(
                    [
                        ScoredTree(tree_from_spans(tree, length), score)
                        for tree, score in places
                        if score > -math.inf
                    ]
                )
        return sentences.restore_list(beams, list)

    def _parse(self, sentences: Sentences, words: Tensor, gold: Tensor | None) -> Parse:
        beam_size = (self.training_beam_size if self.training else None) or self.beam_size
        if beam_size == 1 and self.training and torch.is_grad_enabled():
            warnings.warn("with a beam of 1, BSSR's scorer gets no gradient", stacklevel=2)
        roots, scores, spans = self._search(sentences, words, beam_size, trees=1)
        return Parse(mix(straight_through(scores), roots), spans[:, 0], sentences.lengths)

    def _search(
        self, sentences: Sentences, words: Tensor, beam_size: int, trees: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The final beams, best first: root h, score (-inf if empty) and the first `trees`."""
        # Short sentences have too few action sequences to fill a very wide beam.
        places = min(beam_size, 4 ** min(sentences.longest - 1, 32))
        trees = min(trees, places)
        if use_fused(self.backend, words, self.cell.U):
            from lt_plugin.nn._kernels.functions import fused_bssr

            return fused_bssr(
                sentences.lengths, words, self.cell, self.scorer, places, trees, self.renormalize
            )
        return self._search_portable(sentences, words, places, trees)

    def _search_portable(
        self, sentences: Sentences, words: Tensor, places: int, trees: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        stacks = Stacks(sentences, places)
        leaves = F.pad(self.cell.leaves(words), (0, 0, 1, 0))
        states = Table(stacks.capacity, leaves)
        # Two terms of r a node: as s1 and as s2 if it is on a stack, as q1 if it is in the queue.
        on_stack = torch.cat([self.scorer.W_s1, self.scorer.W_s2])
        queued = F.linear(hidden(leaves), self.scorer.W_q).to(leaves.dtype)
        terms = Table(2 * stacks.capacity, queued.repeat_interleave(2, 0))
        term_of_role = sentences.tensor([0, 1, 0]).view(3, 1, 1)

        top = stacks.empty()
        scores = F.pad(precise(leaves.new_zeros(len(top), 1)), (0, places - 1), value=-math.inf)
        finished = []
        for working, remaining in stacks.steps():
            frontier = stacks.frontier(top)
            log_p = self.scorer(terms.read(2 * frontier + term_of_role).sum(0))
            legal = stacks.legal(frontier)
            if self.renormalize:
                log_p = log_p.masked_fill(~legal.flip(-1), 0)
            totals = (scores[..., None] + log_p).masked_fill(~legal, -math.inf)
            ranked = totals.flatten(1).sort(dim=1, descending=True, stable=True)
            scores, chosen = ranked.values[:, :places], ranked.indices[:, :places]

            frontier = frontier.gather(2, (chosen >> 1).expand(3, -1, -1))
            shift = chosen & 1 == SHIFT
            s1, s2, q1 = states.read(frontier).unbind()
            pushed = torch.where(shift[..., None], q1, self.cell(s2, s1))
            states.append(pushed)
            terms.append(F.linear(hidden(pushed), on_stack))
            top = stacks.push(frontier, shift)
            if remaining < working:
                finished.append((top[remaining:], scores[remaining:]))
                top, scores = top[:remaining], scores[:remaining]
        top, scores = (torch.cat(parts) for parts in zip(*reversed(finished), strict=True))
        return hidden(states.read(top)), scores, stacks.spans(top[:, :trees])

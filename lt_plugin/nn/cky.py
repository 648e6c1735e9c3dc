"""The chart parser."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.nn.backend import BACKENDS, use_fused
from lt_plugin.nn.cell import activate, hidden, uniform_parameter
from lt_plugin.nn.encoder import TreeEncoder, check_choice, check_positive
from lt_plugin.nn.layout.chart import ChartIndex
from lt_plugin.nn.layout.sentences import Sentences
from lt_plugin.nn.layout.table import Table
from lt_plugin.nn.parse import Parse
from lt_plugin.nn.selection import mix, precise, straight_through
from lt_plugin.nn.traits import Traits
from lt_plugin.trees import Span

MAX_LENGTH = 512
_TEMPERATURES = {"straight_through": 1.0, "soft": 0.005}
_EPSILON = 1e-8


class CosineScorer(torch.nn.Module):
    """Scores a candidate by cosine(`u`, h) / temperature."""

    def __init__(self, hidden_dim: int) -> None:
        super().__init__()
        self.u = uniform_parameter(hidden_dim)

    def query(self, temperature: float) -> Tensor:
        """The vector whose dot product with a unit h is the score."""
        return F.normalize(precise(self.u), dim=0, eps=_EPSILON) / temperature


class Cky(TreeEncoder):
    """Composes every split of every span, and keeps the best (Maillard and Clark 2018).

    Takes O(n³d + n²d²) time and O(n²d) memory. See `TreeEncoder` for the other parameters.

    # Parameters

    selection :
        `"straight_through"` keeps a span's best candidate. `"soft"` keeps their softmax-weighted
        sum (Maillard, Clark and Yogatama 2017).
    temperature :
        Divides the scores. The default is 1, or 0.005 with `"soft"`. In training, the attribute
        `training_temperature` takes its place once it is set.
    backend :
        `"auto"` takes the fused kernels for float32 on a CPU. `"portable"` and `"fused"` insist.
    """

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        selection: str = "straight_through",
        temperature: float | None = None,
        leaf_rnn: torch.nn.Module | None = None,
        max_length: int = MAX_LENGTH,
        backend: str = "auto",
    ) -> None:
        super().__init__(input_dim, hidden_dim, leaf_rnn, max_length)
        check_choice("selection", selection, list(_TEMPERATURES))
        check_choice("backend", backend, BACKENDS)
        self.selection = selection
        self.temperature = _TEMPERATURES[selection] if temperature is None else temperature
        check_positive(temperature=self.temperature)
        self.training_temperature: float | None = None
        self.backend = backend
        self.scorer = CosineScorer(hidden_dim)

    @property
    def traits(self) -> Traits:
        return Traits(
            cost_exponent=3, scheduled=("temperature",) if self.selection == "soft" else ()
        )

    @torch.no_grad()
    def split_probabilities(
        self, tokens: Tensor, mask: Tensor | None = None
    ) -> list[dict[Span, Tensor]]:
        """For each row and each span `(start, end)`, the softmax over its splits.

        Entry k is for the split into `(start, start + k + 1)` and `(start + k + 1, end)`.
        """
        sentences, words = self._pack(tokens, mask)
        found: list[dict[Span, Tensor]] = [{} for _ in sentences.lengths]
        if sentences:
            index = ChartIndex(sentences)
            scores: list[Tensor] = []
            self._fill_chart(sentences, index, words, scores)
            sentence, position = sentences.coordinates
            first_words = index.first_words.tolist()
            for width, of_width in enumerate(scores, 2):
                for word, probabilities in zip(first_words, of_width.softmax(-1), strict=False):
                    start = int(position[word])
                    found[sentence[word]][start, start + width] = probabilities
        return sentences.restore_list(found, dict)

    def _parse(self, sentences: Sentences, words: Tensor, gold: Tensor | None) -> Parse:
        if use_fused(self.backend, words, self.cell.U):
            from lt_plugin.nn._kernels.functions import fused_cky

            soft = self.selection == "soft"
            vectors, spans = fused_cky(sentences.lengths, words, self.cell, self._query(), soft)
        else:
            vectors, spans = self._fill_chart(sentences, ChartIndex(sentences), words)
        return Parse(vectors, spans, sentences.lengths)

    def _query(self) -> Tensor:
        scheduled = self.training_temperature if self.training else None
        return self.scorer.query(scheduled or self.temperature)

    def _fill_chart(
        self,
        sentences: Sentences,
        index: ChartIndex,
        words: Tensor,
        all_scores: list[Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The portable path: vectors and spans. Each width's scores go into `all_scores`."""
        query = self._query()
        select = partial(_select, soft=self.selection == "soft")
        states = [self.cell.leaves(words.index_select(0, index.first_words))]
        left_widths = [torch.zeros_like(index.first_words)]
        chart = Table(2 * index.cells, self._as_children(states[-1]))
        for width in range(2, sentences.longest + 1):
            state, scores = chart.reduce(partial(_child_rows, index, width), select, query)
            chart.append(self._as_children(state))
            states.append(state)
            left_widths.append(scores.argmax(-1) + 1)
            if all_scores is not None:
                all_scores.append(scores)
        roots = torch.cat(states).index_select(0, index.cell(sentences.starts, sentences.sizes))
        return hidden(roots), index.spans(torch.cat(left_widths))

    def _as_children(self, state: Tensor) -> Tensor:
        """Two rows a cell, as a left and as a right child. A split's rows sum to [gates; cL; cR].

        U·[hL; hR] = U_L·hL + U_R·hR, so the O(n³) candidates need no matrix product.
        """
        h, c = state.chunk(2, -1)
        u_left, u_right = self.cell.U.chunk(2, 1)
        left, right = F.linear(h, u_left) + self.cell.b, F.linear(h, u_right).to(c.dtype)
        zero = torch.zeros_like(c)
        return torch.cat([left, c, zero, right, zero, c], -1).view(2 * len(state), -1)


def _child_rows(index: ChartIndex, width: int) -> Tensor:
    left, right = index.children(width)
    return torch.stack([2 * left, 2 * right + 1])


def _select(splits: Tensor, query: Tensor, soft: bool) -> tuple[Tensor, Tensor]:
    """From splits (spans, splits, 7d) to states (spans, 2d) and scores (spans, splits)."""
    d = len(query)
    candidates = activate(*splits.split([5 * d, d, d], -1))
    h = precise(hidden(candidates))
    scores = (h * query).sum(-1) / torch.linalg.vector_norm(h, dim=-1).clamp(min=_EPSILON)
    return mix(scores.softmax(-1) if soft else straight_through(scores), candidates), scores

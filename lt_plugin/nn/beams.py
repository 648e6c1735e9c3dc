"""What the two beam search encoders share."""

import warnings

import torch
from torch import Tensor

from lt_plugin.nn.encoder import TreeEncoder, check_positive
from lt_plugin.nn.layout import Sentences
from lt_plugin.nn.parse import ScoredTree


class BeamEncoder(TreeEncoder):
    """An encoder that keeps `beam_size` hypotheses, and so can give several trees a sentence."""

    beam_size: int

    @torch.no_grad()
    def best_trees(
        self, tokens: Tensor, mask: Tensor | None = None, k: int | None = None
    ) -> list[list[ScoredTree]]:
        """For each row, up to `k` trees of the final beam (all of it by default), best first.

        The beam widens to `k` if it is narrower. A short sentence has fewer trees.
        """
        k = self.beam_size if k is None else k
        check_positive(k=k)
        sentences, words = self._pack(tokens, mask)
        found = self._best_trees(sentences, words, max(k, self.beam_size), k) if sentences else []
        return sentences.restore_list(found, list)

    def _best_trees(
        self, sentences: Sentences, words: Tensor, beam_size: int, k: int
    ) -> list[list[ScoredTree]]:
        raise NotImplementedError

    def _warn_if_greedy(self, beam_size: int) -> None:
        if beam_size == 1 and self.training and torch.is_grad_enabled():
            warnings.warn("with a beam of 1, the scorer gets no gradient", stacklevel=2)

"""Word-synchronous beam search (Stern et al. 2017), over all hypotheses of a batch at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn.rnng.actions import GEN, OPEN, REDUCE, Bracket, to_brackets
from lt_plugin.nn.rnng.network import Network
from lt_plugin.nn.rnng.stacks import Stacks

COMMON_WORDS = 256
"""The first words of the vocabulary, whose scores bound the softmax's sum from below."""

_ROWS_IN_A_SOFTMAX = 256


class Derivation(NamedTuple):
    """A tree, and log p(tree, words)."""

    brackets: list[Bracket]
    log_prob: float


class RnngParse(NamedTuple):
    """What the search found for one sentence.

    # Attributes

    derivations :
        The last beam, best first. It is empty only if the model's output is not finite.
    surprisal :
        For each word, the drop in the log of the beam's total probability, in bits.
    log_prob :
        The log of the derivations' total probability, which is a lower bound on log p(words).
    """

    derivations: list[Derivation]
    surprisal: list[float]
    log_prob: float


class _Beam(NamedTuple):
    """Hypotheses of any sentences: each one's sentence, state, and log-probability."""

    rows: np.ndarray
    states: np.ndarray
    scores: np.ndarray

    def take(self, index: np.ndarray) -> "_Beam":
        return _Beam(*(part[index] for part in self))

    def join(self, *others: "_Beam") -> "_Beam":
        return _Beam(*map(np.concatenate, zip(self, *others, strict=True)))

    def best(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The indices of each sentence's best `count`, sentence by sentence, and their ranks."""
        order = np.lexsort((-self.scores, self.rows))
        rows = self.rows[order]
        ranks = np.arange(len(rows)) - rows.searchsorted(rows)
        return order[ranks < count], ranks[ranks < count]

    def totals(self, sentences: int) -> np.ndarray:
        """The log of each sentence's total probability."""
        totals = np.full(sentences, -np.inf)
        np.logaddexp.at(totals, self.rows, self.scores)
        return totals


class BeamSearch:
    """The search of one batch. `Rnng` describes the parameters.

    Between two words it goes in rounds. Every hypothesis generates the word, and the best
    `word_beam_size` to have done so in any round go on to the next word. Every hypothesis also
    opens or closes a node, and the best `beam_size` of those make the next round.

    Scores only fall. So a hypothesis that is already below a full word beam is dropped, which
    saves most of the work and changes no result. Nothing looks at later words or at the length.
    """

    def __init__(
        self,
        network: Network,
        beam_size: int,
        word_beam_size: int,
        max_open: int,
        max_opens_in_a_row: int,
    ) -> None:
        self._network, self._stacks = network, Stacks(network)
        self._beam_size, self._word_beam_size = beam_size, word_beam_size
        self._max_open, self._max_opens_in_a_row = max_open, max_opens_in_a_row

    def run(self, words: Tensor, lengths: Sequence[int]) -> list[RnngParse]:
        count, ends = len(lengths), np.array(lengths)
        beam = _Beam(np.arange(count), np.zeros(count, np.int64), np.zeros(count))
        totals, ended = [np.zeros(count)], []
        for position in range(max(lengths)):
            beam = self._read_word(beam, words[:, position])
            totals.append(beam.totals(count))
            last = ends[beam.rows] == position + 1
            ended.append(beam.take(last))
            beam = beam.take(~last)
        complete = self._close_all(beam.join(*ended))

        derivations: list[list[Derivation]] = [[] for _ in lengths]
        ranked = complete.take(complete.best(self._word_beam_size)[0])
        for row, state, score in zip(*(part.tolist() for part in ranked), strict=True):
            derivations[row].append(Derivation(to_brackets(self._stacks.actions(state)), score))
        with np.errstate(invalid="ignore"):  # Past a sentence's end.
            # Rounding can put a certain word just below zero.
            bits = np.maximum(-np.diff(totals, axis=0).T / math.log(2), 0)
        found = zip(
            derivations, bits.tolist(), lengths, complete.totals(count).tolist(), strict=True
        )
        return [RnngParse(trees, row[:length], total) for trees, row, length, total in found]

    def _read_word(self, beam: _Beam, words: Tensor) -> _Beam:
        """The word beam after each sentence's next word, from the one before it."""
        stacks, first_new = self._stacks, self._stacks.size
        done = beam.take(np.arange(0))
        floor = np.full(len(words), -np.inf)  # The worst score in each full word beam.
        while len(beam.rows):
            summaries, log_probs = stacks.predict(beam.states)
            # shape: (hypotheses, actions)
            scores = beam.scores[:, None] + log_probs.cpu().numpy()
            generating = beam._replace(scores=scores[:, GEN])
            done = done.join(self._generate(generating, summaries, words, floor))
            index, ranks = done.best(self._word_beam_size)
            done = done.take(index)
            worst = done.take(ranks == self._word_beam_size - 1)
            floor[worst.rows] = worst.scores

            allowed = self._may_restructure(beam.states, scores.shape[1])
            parents, actions = np.nonzero(allowed & (scores > floor[beam.rows, None]))
            beam = beam.take(parents)._replace(scores=scores[parents, actions])
            index, _ = beam.best(self._beam_size)
            beam = beam.take(index)
            beam = beam._replace(states=stacks.act(beam.states, actions[index]))
        states = stacks.keep(done.states, first_new)
        chosen = words.index_select(0, stacks.tensor(done.rows))
        return done._replace(states=stacks.act(states, np.full(len(states), GEN), chosen))

    def _may_restructure(self, states: np.ndarray, actions: int) -> np.ndarray:
        """(states, actions): which nodes may be opened or closed, as a word is still to come."""
        links, allowed = self._stacks.links[states], np.zeros((len(states), actions), bool)
        allowed[:, REDUCE] = links["open"] > 1
        room = (links["open"] < self._max_open) & (
            links["opens_in_a_row"] < self._max_opens_in_a_row
        )
        allowed[:, OPEN:] = room[:, None]
        return allowed

    def _generate(self, beam: _Beam, summaries: Tensor, words: Tensor, floor: np.ndarray) -> _Beam:
        """The hypotheses that stay above `floor` when their word's probability is added.

        The common words alone give an upper bound, so few need the whole vocabulary's softmax.
        """
        network, tensor = self._network, self._stacks.tensor

        def log_sums(summaries: Tensor, part: slice) -> np.ndarray:
            blocks = summaries.split(_ROWS_IN_A_SOFTMAX)
            sums = [network.word_scores(block, part).logsumexp(1) for block in blocks]
            return torch.cat(sums).cpu().numpy()

        index = np.flatnonzero(beam.scores > floor[beam.rows])
        beam, summaries = beam.take(index), summaries.index_select(0, tensor(index))
        words = words.index_select(0, tensor(beam.rows))
        own = (summaries * network.word_vectors.index_select(0, words)).sum(1)
        scores = beam.scores + (own + network.word_bias[words]).double().cpu().numpy()
        common = log_sums(summaries, slice(COMMON_WORDS))

        index = np.flatnonzero(scores - common > floor[beam.rows])
        rare = log_sums(summaries.index_select(0, tensor(index)), slice(COMMON_WORDS, None))
        return beam.take(index)._replace(scores=scores[index] - np.logaddexp(common[index], rare))

    def _close_all(self, beam: _Beam) -> _Beam:
        """After the last word, all that a hypothesis can do is to close its nodes."""
        while len(unfinished := np.flatnonzero(self._stacks.links["open"][beam.states])):
            states = beam.states[unfinished]
            beam.scores[unfinished] += self._stacks.predict(states)[1][:, REDUCE].cpu().numpy()
            beam.states[unfinished] = self._stacks.act(states, np.full(len(states), REDUCE))
        return beam

"""Drawing sentences with their trees."""

from typing import NamedTuple

import numpy as np
import torch

from lt_plugin.nn.rnng.actions import GEN, Bracket, to_brackets
from lt_plugin.nn.rnng.network import Network
from lt_plugin.nn.rnng.stacks import Stacks

_ACTIONS_A_WORD = 10


class Sample(NamedTuple):
    words: list[int]
    brackets: list[Bracket]


def sample(
    network: Network, count: int, max_length: int, generator: torch.Generator | None
) -> list[Sample | None]:
    """See `Rnng.sample`."""
    stacks = Stacks(network)
    samples: list[Sample | None] = [None] * count
    words: list[list[int]] = [[] for _ in range(count)]
    rows, states = np.arange(count), np.zeros(count, np.int64)
    for _ in range(_ACTIONS_A_WORD * max_length):
        summaries, log_probs = stacks.predict(states)
        actions = log_probs.exp().multinomial(1, generator=generator)[:, 0].cpu().numpy()
        scores = network.word_scores(summaries[stacks.tensor(actions == GEN)])
        drawn = scores.softmax(1).multinomial(1, generator=generator)[:, 0]
        for row, word in zip(rows[actions == GEN], drawn.tolist(), strict=True):
            words[row].append(word)
        states = stacks.act(states, actions, drawn)
        ended = stacks.links["open"][states] == 0
        for row, state in zip(rows[ended], states[ended].tolist(), strict=True):
            samples[row] = Sample(words[row], to_brackets(stacks.actions(state)))
        going = ~ended & np.array([len(words[row]) <= max_length for row in rows], bool)
        rows, states = rows[going], states[going]
        if not len(rows):
            break
    return samples

"""`st_gumbel.merge_pairs` on the CPU kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import maps, word_size
from lt_plugin.nn._kernels.cpu.parsers import st_gumbel
from lt_plugin.nn._kernels.cpu.parsers.merges import MEMORY, Noise, flat_noise, new_search
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.function import pad, run_parser
from lt_plugin.nn._kernels.cpu.runtime.group import Arrays, Group, Weights, tree_outputs
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers
from lt_plugin.nn.cells import TreeLstmCell
from lt_plugin.nn.layout import Sentences


def run(
    sentences: Sentences,
    words: Tensor,
    cell: TreeLstmCell,
    scorer: Any,
    temperature: float,
    noise: Sequence[Tensor] | None,
    nodes: bool,
) -> tuple[Tensor, Tensor, Tensor | None]:
    parser = StGumbelParser(float(temperature), flat_noise(noise), nodes)
    query = pad(scorer.q * len(scorer.q) ** -0.5)
    roots, found, spans = run_parser(parser, sentences.lengths, words, maps(cell), query)
    return roots, spans, found if nodes else None


@dataclass
class StGumbelParser:
    temperature: float
    noise: Noise
    nodes: bool
    backward = staticmethod(st_gumbel.backward)

    def cost(self, lengths: Integers) -> np.ndarray:
        return 3 * lengths + lengths**2 / 100

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        return tree_outputs(lengths, d, self.nodes)

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, tuple]:
        search = new_search(group.lengths, 1, len(group.words) * word_size(weights, words))
        search.made[MEMORY] += len(search.pairs) * st_gumbel.PAIR_SIZE * weights.d
        size = search.made[MEMORY] + len(search.nodes) * st_gumbel.NODE_SIZE * weights.d
        st_gumbel.forward(weights, group, words, arena.borrow(size), search, self.noise, *outputs)
        return size, (search, self.noise, self.temperature)

"""`cky.fill_chart` on the CPU kernels."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import LARGEST_EXPONENT
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import leaves, maps, word_size
from lt_plugin.nn._kernels.cpu.parsers import cky
from lt_plugin.nn._kernels.cpu.runtime import threads
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.function import pad, run_parser
from lt_plugin.nn._kernels.cpu.runtime.group import Arrays, Group, Weights, tree_outputs
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers
from lt_plugin.nn.cells import TreeLstmCell
from lt_plugin.nn.layout import Sentences

SHARED_LENGTH = 100  # In inference, all threads work on a sentence this long together.


def run(
    sentences: Sentences, words: Tensor, cell: TreeLstmCell, query: Tensor, soft: bool, nodes: bool
) -> tuple[Tensor, Tensor, Tensor | None]:
    with torch.no_grad():  # |h| < 1, so this bounds either child's share of any gate.
        largest = (cell.U.abs().view(len(cell.b), 2, -1).sum(2).amax(1) + cell.b.abs()).max()
    shared = sentences.longest >= SHARED_LENGTH and not torch.is_grad_enabled()
    parts, workers = (torch.get_num_threads(), 1) if shared else (1, None)
    parser = CkyParser(soft, nodes, largest.item() <= LARGEST_EXPONENT, parts)
    roots, found, spans = run_parser(
        parser, sentences.lengths, words, maps(cell), pad(query), workers
    )
    return roots, spans, found if nodes else None


@dataclass
class CkyParser:
    soft: bool
    nodes: bool
    exponentials: bool
    parts: int  # The threads that share each width.
    backward = staticmethod(cky.backward)

    def cost(self, lengths: Integers) -> np.ndarray:
        return lengths * (lengths + 1) / 2 + lengths**3 / 60

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        return tree_outputs(lengths, d, self.nodes)

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, tuple]:
        base = len(group.words) * word_size(weights, words)
        chart = cky.new_chart(group.lengths, base, weights.d, self.exponentials)
        size = chart.base + len(chart.left_widths) * cky.CELL * weights.d
        memory, longest = arena.borrow(size), int(group.lengths[0])
        leaves(weights, group, words, memory, cky.leaf_states(chart, len(group.words)))
        scores = np.empty((len(group.words), cky.BAND, longest), np.float32)
        fill = partial(cky.fill, weights, group.lengths, memory, chart, self.soft, scores)
        if self.parts == 1 or longest < SHARED_LENGTH:
            fill(1, longest, cky.WHOLE)
        else:
            parts = [cky.Part(number, self.parts) for number in range(self.parts)]
            for width in range(1, longest + 1):
                threads.run(partial(fill, width, width), parts)
        cky.read_trees(group, memory, chart, *outputs)
        return size, (chart, self.soft)

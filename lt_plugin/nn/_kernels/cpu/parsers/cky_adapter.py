"""`cky.fill_chart` on the CPU kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import LARGEST_EXPONENT
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import maps, word_size
from lt_plugin.nn._kernels.cpu.parsers import cky
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.function import pad, run_parser
from lt_plugin.nn._kernels.cpu.runtime.group import (
    Arrays,
    Gradients,
    Group,
    Kept,
    Weights,
    tree_outputs,
)
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers
from lt_plugin.nn.layout import Sentences


def run(
    sentences: Sentences, words: Tensor, cell: Any, query: Tensor, soft: bool, nodes: bool
) -> tuple[Tensor, Tensor, Tensor | None]:
    with torch.no_grad():  # |h| < 1, so this bounds either child's share of any gate.
        largest = (cell.U.abs().view(len(cell.b), 2, -1).sum(2).amax(1) + cell.b.abs()).max()
    parser = CkyParser(soft, nodes, exponentials=largest.item() <= LARGEST_EXPONENT)
    roots, found, spans = run_parser(parser, sentences.lengths, words, maps(cell), pad(query))
    return roots, spans, found if nodes else None


@dataclass
class CkyParser:
    soft: bool
    nodes: bool
    exponentials: bool

    def cost(self, lengths: Integers) -> np.ndarray:
        return lengths * (lengths + 1) / 2 + lengths**3 / 60

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        return tree_outputs(lengths, d, self.nodes)

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, Any]:
        base = len(group.words) * word_size(weights, words)
        chart = cky.new_chart(group.lengths, base, weights.d, self.exponentials)
        size = chart.base + len(chart.left_widths) * cky.CELL * weights.d
        cky.forward(weights, group, words, arena.borrow(size), chart, self.soft, *outputs)
        return size, chart

    def backward(
        self, weights: Weights, kept: Kept, grad: Floats, grads: Arrays, out: Gradients
    ) -> None:
        cky.backward(weights, kept.group, kept.memory, grad, kept.record, self.soft, *grads, out)

"""`spinn.take_actions` on the CPU kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import gate_map, leaf_map, word_size
from lt_plugin.nn._kernels.cpu.parsers import spinn
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.function import Map, pad, run_parser
from lt_plugin.nn._kernels.cpu.runtime.group import Arrays, Group, Weights, tree_outputs
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers
from lt_plugin.nn.cells import TreeLstmCell
from lt_plugin.nn.layout import Sentences
from lt_plugin.nn.parse import Parse, Transitions


def run(
    sentences: Sentences,
    words: Tensor,
    cell: TreeLstmCell,
    tracker: Any,
    thresholds: Tensor,
    nodes: bool,
) -> Transitions:
    lstm = tracker.lstm
    from_frontier = reversed(lstm.weight_ih.chunk(3, 1))
    maps = [
        leaf_map(cell),
        Map(_join(lstm.weight_hh, *from_frontier), lstm.bias_ih + lstm.bias_hh, lstm.hidden_size),
        gate_map(_join(*cell.U.chunk(2, 1), *tracker.context_weights(cell)), cell.b),
    ]
    logit = torch.cat([pad(tracker.A[0] - tracker.A[1]), tracker.a[:1] - tracker.a[1:]])
    parser = SpinnParser(thresholds.contiguous().numpy(), nodes)
    roots, found, sums, spans = run_parser(parser, sentences.lengths, words, maps, logit)
    parse = Parse(roots, spans, sentences.lengths, nodes=found if nodes else None)
    return Transitions(parse, *sums.unbind(1))


def _join(*weights: Tensor) -> Tensor:
    """One matrix for inputs that lie side by side, each with its padding."""
    return torch.cat([pad(weight) for weight in weights], 1)


@dataclass
class SpinnParser:
    thresholds: Floats
    nodes: bool
    backward = staticmethod(spinn.backward)

    def cost(self, lengths: Integers) -> np.ndarray:
        return 2 * lengths

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        roots, nodes, spans = tree_outputs(lengths, d, self.nodes)
        return roots, nodes, np.zeros((len(lengths), 2), np.float32), spans

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, tuple]:
        base, t = len(group.words) * word_size(weights, words), len(weights.vector) - 1
        steps, size = spinn.new_transitions(group.lengths, base, weights.d, t)
        spinn.forward(weights, group, words, arena.borrow(size), steps, self.thresholds, *outputs)
        return size, (steps,)

"""`bssr.search_actions` on the CPU kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import maps, word_size
from lt_plugin.nn._kernels.cpu.parsers import bssr
from lt_plugin.nn._kernels.cpu.parsers.bssr_search import MEMORY, new_search
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.function import Map, pad, run_parser
from lt_plugin.nn._kernels.cpu.runtime.group import Arrays, Group, Weights, beam_outputs
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers
from lt_plugin.nn.cells import TreeLstmCell
from lt_plugin.nn.layout import Sentences
from lt_plugin.nn.parse import Beams


def run(
    sentences: Sentences,
    words: Tensor,
    cell: TreeLstmCell,
    scorer: Any,
    places: int,
    trees: int,
    renormalize: bool,
    nodes: bool,
) -> Beams:
    logit = torch.cat([pad(scorer.A[0] - scorer.A[1]), scorer.a[:1] - scorer.a[1:]])
    terms = [Map(w, None, cell.hidden_dim) for w in (scorer.W_s1, scorer.W_s2, scorer.W_q)]
    parser = BssrParser(places, trees, renormalize, nodes)
    roots, found, scores, spans = run_parser(
        parser, sentences.lengths, words, maps(cell) + terms, logit
    )
    return Beams(roots, scores, spans, found if nodes else None)


@dataclass
class BssrParser:
    places: int
    trees: int
    renormalize: bool
    nodes: bool
    backward = staticmethod(bssr.backward)

    def cost(self, lengths: Integers) -> np.ndarray:
        return lengths * (1 + self.places / 8)

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        return beam_outputs(lengths, d, self.nodes, self.places, self.trees)

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, tuple]:
        base = len(group.words) * word_size(weights, words)
        search = new_search(group.lengths, self.places, base)
        memory = arena.borrow(base + len(search.nodes) * bssr.NODE_SIZE * weights.d)
        bssr.forward(weights, group, words, memory, search, self.renormalize, *outputs)
        return search.made[MEMORY], (search,)

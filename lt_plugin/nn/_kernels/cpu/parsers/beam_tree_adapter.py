"""`beam_tree.search_merges` on the CPU kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lt_plugin.nn._kernels.cpu.cells import gated
from lt_plugin.nn._kernels.cpu.parsers import beam_tree
from lt_plugin.nn._kernels.cpu.parsers.merges import MEMORY, Noise, flat_noise, new_search
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.function import Map, pad, run_parser
from lt_plugin.nn._kernels.cpu.runtime.group import Arrays, Group, Weights, beam_outputs
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers
from lt_plugin.nn.cells import GatedCell
from lt_plugin.nn.layout import Sentences
from lt_plugin.nn.parse import Beams


def run(
    sentences: Sentences,
    leaves: Tensor,
    cell: GatedCell,
    scorer: Any,
    places: int,
    trees: int,
    noise: Sequence[Tensor] | None,
    nodes: bool,
) -> Beams:
    bias = torch.cat([scorer.A.bias, torch.zeros_like(scorer.A.bias)])
    terms = Map(torch.cat(scorer.A.weight.chunk(2, 1)), bias, scorer.A.out_features)
    vector = torch.cat([gated.vector(cell), pad(scorer.v.weight[0])])
    parser = BeamTreeParser(places, trees, flat_noise(noise), nodes)
    maps = [*gated.maps(cell), terms]
    roots, found, scores, spans = run_parser(parser, sentences.lengths, leaves, maps, vector)
    return Beams(roots, scores, spans, found if nodes else None)


@dataclass
class BeamTreeParser:
    places: int
    trees: int
    noise: Noise
    nodes: bool
    backward = staticmethod(beam_tree.backward)

    def cost(self, lengths: Integers) -> np.ndarray:
        return (lengths + lengths**2 / 500) * self.places / 4

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        return beam_outputs(lengths, d, self.nodes, self.places, self.trees)

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, tuple]:
        search = new_search(group.lengths, self.places, 0)
        node_size = gated.PARENT * weights.d + weights.maps[beam_tree.TERMS].outputs
        memory = arena.borrow((len(search.nodes) + 1) * node_size)
        beam_tree.forward(weights, group, words, memory, search, self.noise, *outputs)
        return search.made[MEMORY], (search,)

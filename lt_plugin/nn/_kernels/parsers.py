"""Each parser's kernels behind one interface: their cost, their results and their calls."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from lt_plugin.nn._kernels import beam, bssr, cky
from lt_plugin.nn._kernels.arena import Arena
from lt_plugin.nn._kernels.group import Gradients, Group, Weights, word_size
from lt_plugin.nn._kernels.vectors import Floats, Integers

Arrays = tuple[np.ndarray, ...]


class Parser(Protocol):
    def cost(self, lengths: Integers) -> np.ndarray:
        """Each sentence's work, in projected nodes."""

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        """Arrays for the batch's results: the padded roots, any other floats, then the spans."""

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, Any]:
        """Parses a group. Returns how much memory it used, and its record for `backward`."""

    def backward(
        self, weights: Weights, group: Group, memory: Floats, grad: Floats, record: Any,
        grads: Arrays, out: Gradients,
    ) -> None:  # fmt: skip
        """Adds to `out`, given `grads` for the floats of `outputs`."""


@dataclass
class CkyParser:
    soft: bool
    exponentials: bool

    def cost(self, lengths: Integers) -> np.ndarray:
        return lengths * (lengths + 1) / 2 + lengths**3 / 60

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        spans = np.zeros((len(lengths), lengths[0] - 1, 2), np.int64)
        return np.empty((len(lengths), d), np.float32), spans

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, Any]:
        base = len(group.words) * word_size(weights, words)
        chart = cky.new_chart(group.lengths, base, weights.d, self.exponentials)
        size = chart.base + len(chart.left_widths) * cky.CELL * weights.d
        cky.forward(weights, group, words, arena.borrow(size), chart, self.soft, *outputs)
        return size, chart

    def backward(
        self, weights: Weights, group: Group, memory: Floats, grad: Floats, record: Any,
        grads: Arrays, out: Gradients,
    ) -> None:  # fmt: skip
        cky.backward(weights, group, memory, grad, record, self.soft, *grads, out)


@dataclass
class BssrParser:
    places: int
    trees: int
    renormalize: bool

    def cost(self, lengths: Integers) -> np.ndarray:
        return lengths * (1 + self.places / 8)

    def outputs(self, lengths: Integers, d: int) -> Arrays:
        roots = np.zeros((len(lengths), self.places, d), np.float32)
        scores = np.full((len(lengths), self.places), -np.inf, np.float32)
        return roots, scores, np.zeros((len(lengths), self.trees, lengths[0] - 1, 2), np.int64)

    def forward(
        self, weights: Weights, group: Group, words: Floats, arena: Arena, outputs: Arrays
    ) -> tuple[int, Any]:
        base = len(group.words) * word_size(weights, words)
        search = beam.new_search(group.lengths, self.places, base)
        memory = arena.borrow(base + len(search.nodes) * bssr.NODE_SIZE * weights.d)
        bssr.forward(weights, group, words, memory, search, self.renormalize, *outputs)
        return search.made[beam.MEMORY], search

    def backward(
        self, weights: Weights, group: Group, memory: Floats, grad: Floats, record: Any,
        grads: Arrays, out: Gradients,
    ) -> None:  # fmt: skip
        bssr.backward(weights, group, memory, grad, record, *grads, out)

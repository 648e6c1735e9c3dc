"""One batch's trip through the kernels, shared among threads."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.runtime import threads
from lt_plugin.nn._kernels.cpu.runtime.affine import new_gradient
from lt_plugin.nn._kernels.cpu.runtime.arena import Arena
from lt_plugin.nn._kernels.cpu.runtime.group import Arrays, Gradients, Group, Parser, Weights
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers

# Enough nodes to give each matrix product some rows, and few enough to stay in the cache.
GROUP_COST = 600


class Share(NamedTuple):
    """What a thread leaves for the backward pass: each group, its memory and its record."""

    arena: Arena
    groups: list[tuple[Group, Floats, tuple]]


def forward(
    parser: Parser, weights: Weights, lengths: Integers, words: Floats, workers: int, keep: bool
) -> tuple[Arrays, list[Share]]:
    """The parser's outputs and, if `keep`, what `backward` needs."""
    outputs = parser.outputs(lengths, weights.d)

    def parse(groups: list[Group]) -> Share:
        share = Share(Arena(), [])
        for group in groups:
            used, record = parser.forward(weights, group, words, share.arena, outputs)
            if keep:
                share.groups.append((group, share.arena.keep(used), record))
        return share

    return outputs, threads.run(parse, _divide(lengths, parser.cost(lengths), workers))


def backward(
    parser: Parser, weights: Weights, shares: Sequence[Share], grads: Arrays, words: tuple[int, ...]
) -> Gradients:
    """The gradients of the weights, and of the words, which have the shape `words`."""
    grad_words = np.empty(words, np.float32)

    def differentiate(share: Share) -> Gradients:
        maps = tuple(new_gradient(affine) for affine in weights.maps)
        out = Gradients(maps, np.zeros_like(weights.vector), grad_words)
        arena = Arena()
        for group, memory, record in share.groups:
            grad = arena.borrow(len(memory))[: len(memory)]
            grad.fill(0)
            parser.backward(weights, group, memory, grad, *record, *grads, out)
        return out

    first, *others = threads.run(differentiate, shares)
    for other in others:
        for total, part in zip(
            (*first.maps, first.vector), (*other.maps, other.vector), strict=True
        ):
            total += part
    return first


def _divide(lengths: Integers, costs: np.ndarray, workers: int) -> list[list[Group]]:
    """Groups for each thread. They depend only on the arguments, so sums keep their order."""
    loads: list[tuple[float, int, list[int]]] = [
        (0, k, []) for k in range(min(workers, len(costs)))
    ]
    for row, cost in enumerate(costs.tolist()):
        load, worker, rows = loads[0]
        rows.append(row)
        heapq.heapreplace(loads, (load + cost, worker, rows))

    ends = lengths.cumsum()

    def group(rows: Integers) -> Group:
        sizes = lengths[rows]
        return Group(
            rows, sizes, np.repeat(ends[rows] - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        )

    def groups(load: float, rows: Integers) -> list[Group]:
        number = (costs[rows].cumsum() - costs[rows] / 2) // (load / np.ceil(load / GROUP_COST))
        return [group(part) for part in np.split(rows, np.flatnonzero(np.diff(number)) + 1)]

    return [groups(load, np.array(rows)) for load, _, rows in loads]

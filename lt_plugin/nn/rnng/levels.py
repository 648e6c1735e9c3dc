"""The probability of given trees, computed level by level.

Given a tree, the nodes of one height do not depend on each other, and neither do the stack's
states of one depth. So a batch takes a step for each level, and none for each action.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, count, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear

from lt_plugin.nn.layout import Table
from lt_plugin.nn.rnng.actions import GEN, OPEN, REDUCE
from lt_plugin.nn.rnng.network import Children, Composer, Network, input_gates, lstm_step

Place = tuple[int, int]
"""A level, and a position in it."""


class _Node(NamedTuple):
    label: int
    children: list[Place]


class _Push(NamedTuple):
    """A state of the stack: an item, on the state at position `below` of the level before."""

    item: Place
    below: int


class _Trace:
    """Runs the actions without any numbers, and notes what each node and state is made from.

    An item is what can stand on the stack. Those of level 0 are the labels, the stack's bottom
    and the batch's words, in that order; those of level h are the nodes of height h.
    """

    def __init__(self, derivations: Iterable[Sequence[int]], num_labels: int) -> None:
        self.nodes: list[list[_Node]] = [[]]
        self.pushes = [[_Push((0, num_labels), 0)]]
        self.tops: list[Place] = []  # The state in which each action is taken.
        self._words = count(num_labels + 1)
        for actions in derivations:
            self._follow(actions)

    def _follow(self, actions: Sequence[int]) -> None:
        items: list[Place] = []
        unclosed: list[int] = []
        states = [0]
        for action in actions[:-1]:  # Nothing reads the root's vector.
            self.tops.append((len(items), states[-1]))
            if action == GEN:
                item = 0, next(self._words)
            elif action == REDUCE:
                start = unclosed.pop()
                (_, label), *children = items[start:]
                del items[start:], states[start + 1 :]
                item = _add(self.nodes, max(children)[0] + 1, _Node(label, children))
            else:
                item = 0, action - OPEN
                unclosed.append(len(items))
            items.append(item)
            states.append(_add(self.pushes, len(items), _Push(item, states[-1]))[1])
        self.tops.append((len(items), states[-1]))


def _add(levels: list[list], level: int, value: object) -> Place:
    if level == len(levels):
        levels.append([])
    levels[level].append(value)
    return level, len(levels[level]) - 1


class _Plan:
    """A `_Trace` as indices on the device, which get there in one copy.

    # Attributes

    heights :
        For each height, its nodes' labels, and the `items` and `counts` of their `Children`.
    depths :
        For each depth, the states of the depth before that are built on; and for each of its own
        states, which of those it is on, and that one's position.
    pushed, tops :
        The item of each state, and the state of each action.
    generating, words :
        For each word, its action, and its place in the padded batch.
    """

    def __init__(
        self, derivations: Sequence[Sequence[int]], num_labels: int, words: Tensor
    ) -> None:
        trace = _Trace(derivations, num_labels)
        actions = np.array([*chain(*derivations)])
        rows = np.repeat(np.arange(len(derivations)), [*map(len, derivations)])
        places = [
            row * words.size(1) + k
            for row, d in enumerate(derivations)
            for k in range(d.count(GEN))
        ]
        item_rows = [list(range(num_labels + 1 + len(places)))]
        self.items = len(item_rows[0])
        arrays: list = []
        counts = []
        for nodes in trace.nodes[1:]:
            order = np.argsort([-len(node.children) for node in nodes], kind="stable")
            ordered = [nodes[k] for k in order]
            children = Children.of([[item_rows[h][k] for h, k in n.children] for n in ordered])
            arrays += [[node.label for node in ordered], children.items]
            counts.append(children.counts)
            item_rows.append((self.items + order.argsort()).tolist())
            self.items += len(nodes)
        for pushes in trace.pushes[1:]:
            below = [push.below for push in pushes]
            arrays += [*np.unique(below, return_inverse=True), below]

        self.sizes = [len(pushes) for pushes in trace.pushes]
        starts = [0, *accumulate(self.sizes)]
        pushed = [item_rows[h][k] for (h, k), _ in chain(*trace.pushes)]
        tops = np.array([starts[depth] + k for depth, k in trace.tops])
        has_child = (np.roll(actions, 1) < OPEN) & (tops > 0)
        arrays += [pushed, tops, actions, rows, has_child, np.flatnonzero(actions == GEN), places]

        joined = torch.from_numpy(np.concatenate(arrays, dtype=np.int64))
        tensors = iter(
            joined.to(words.device, non_blocking=words.is_cuda).split([*map(len, arrays)])
        )
        self.heights = [(next(tensors), next(tensors), level) for level in counts]
        self.depths = [tuple(islice(tensors, 3)) for _ in trace.pushes[1:]]
        self.pushed, self.tops, self.actions, self.rows, self.has_child = islice(tensors, 5)
        self.generating, self.words = tensors


def joint_log_probs(
    network: Network, words: Tensor, derivations: Sequence[Sequence[int]]
) -> Tensor:
    """log p(tree, words) for each row of `words` (batch, width), given its actions."""
    plan = _Plan(derivations, len(network.label_vectors) - 1, words)
    words = words.flatten().index_select(0, plan.words)
    items = Table(plan.items, torch.cat([network.label_vectors, network.embed(words)]))
    compose = Composer(network)
    for labels, children, counts in plan.heights:
        items.append(compose(labels, items.read(children), counts))

    first, *others = network.stack
    gates = input_gates(first, items.read(torch.arange(plan.items, device=words.device)))
    # shape: (states, dim)
    outputs = _run_layer(first, gates.index_select(0, plan.pushed), plan)
    for cell in others:
        outputs = _run_layer(cell, input_gates(cell, network.drop(outputs)), plan)

    # shape: (actions, dim)
    summaries = network.summarise(outputs.index_select(0, plan.tops))
    log_probs = network.action_log_probs(summaries, plan.tops > 0, plan.has_child)
    log_probs = log_probs.gather(1, plan.actions[:, None])[:, 0]
    word_scores = network.word_scores(summaries.index_select(0, plan.generating))
    word_losses = cross_entropy(word_scores, words, reduction="none")
    log_probs = log_probs.index_add(0, plan.generating, -word_losses)
    return log_probs.new_zeros(len(derivations)).index_add(0, plan.rows, log_probs)


def _run_layer(cell: torch.nn.LSTMCell, gates: Tensor, plan: _Plan) -> Tensor:
    """One layer's output in every state, from the gates that the states' inputs give."""
    bottom, *levels = gates.split(plan.sizes)
    output, memory = lstm_step(bottom)
    outputs = [output]
    for level, (built_on, which, below) in zip(levels, plan.depths, strict=True):
        # A node stands on the same state when it is open and when it is closed: project that once.
        recurrent = linear(output.index_select(0, built_on), cell.weight_hh).index_select(0, which)
        output, memory = lstm_step(level + recurrent, memory.index_select(0, below))
        outputs.append(output)
    return torch.cat(outputs)

"""The records of a beam search: nodes, hypotheses and projections."""

from typing import NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.cells.tree_lstm import Children
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import LEFT, RIGHT
from lt_plugin.nn._kernels.cpu.runtime.group import Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.vectors import Integers

# The scorer's maps follow the cell's. A node's *role* is the map that is applied to it.
TOP, SECOND, FRONT = range(RIGHT + 1, RIGHT + 4)
ROLES = FRONT + 1

# Node 0 is the zero vector that stands for a missing one. The words come next.
NODE = np.dtype(
    [
        ("state", np.int64),
        ("projection", np.int64, ROLES),  # 0 until it is needed
        ("start", np.int64),
        ("end", np.int64),
        ("left", np.int64),
        ("right", np.int64),
        ("parent", np.int64),  # the newest node whose right child this is
        ("sibling", np.int64),  # the next older node with the same right child
    ]
)

# Hypothesis 0 has an empty stack and no score.
HYPOTHESIS = np.dtype(
    [
        ("top", np.int64),  # a node
        ("front", np.int64),  # a node
        ("below", np.int64),  # the hypothesis whose stack lies under `top`
        ("previous", np.int64),  # the hypothesis that this one extends
        ("score", np.float32),
        ("p_shift", np.float32),  # of the next action
    ]
)


class Search(NamedTuple):
    """All that a search makes, in the order of making, so that it can be run backwards.

    `xs[role]` and `ys[role]` list the offsets of the states projected in a role and of the results.
    `made` counts those for each role, then the nodes and the floats of memory. `history[step]` is
    `made` before a step, and `beams[step, sentence]` is the first hypothesis of a beam.
    """

    nodes: np.ndarray
    hypotheses: np.ndarray
    xs: Integers
    ys: Integers
    made: Integers
    history: Integers
    beams: Integers


NODES, MEMORY = ROLES, ROLES + 1


def most_hypotheses(lengths: Integers, places: int) -> int:
    """A bound on the hypotheses, and so on the nodes, of a search."""
    return int(1 + (2 * lengths * places).sum() + lengths.sum())


def new_search(lengths: Integers, places: int, base: int) -> Search:
    size, steps = most_hypotheses(lengths, places), 2 * lengths[0] - 1
    made = np.zeros(MEMORY + 1, np.int64)
    made[MEMORY] = base
    xs, ys = np.empty((2, ROLES, size), np.int64)
    history = np.empty((steps + 1, len(made)), np.int64)
    beams = np.empty((steps + 1, len(lengths) + 1), np.int64)
    return Search(np.empty(size, NODE), np.empty(size, HYPOTHESIS), xs, ys, made, history, beams)


@helper
def new_node(search: Search, left: int, right: int, start: int, end: int, d: int) -> int:
    number = search.made[NODES]
    node = search.nodes[number]
    node.state, node.start, node.end = search.made[MEMORY], start, end
    node.left, node.right, node.parent, node.sibling = left, right, 0, 0
    for role in range(ROLES):
        node.projection[role] = 0
    search.made[NODES] += 1
    search.made[MEMORY] += 2 * d
    return number


@helper
def request(search: Search, weights: Weights, number: int, role: int) -> None:
    """Lists a node for projection in `role`, unless it has been listed before."""
    node = search.nodes[number]
    if node.projection[role] == 0:
        node.projection[role] = search.made[MEMORY]
        search.xs[role, search.made[role]] = node.state
        search.ys[role, search.made[role]] = node.projection[role]
        search.made[role] += 1
        search.made[MEMORY] += weights.maps[role].outputs


@helper
def parent(search: Search, weights: Weights, left: int, right: int) -> int:
    """The node over `left` and `right`, shared by all hypotheses that reduce the two."""
    nodes = search.nodes
    number = nodes[right].parent
    while number and nodes[number].left != left:
        number = nodes[number].sibling
    if not number:
        number = new_node(search, left, right, nodes[left].start, nodes[right].end, weights.d)
        nodes[number].sibling, nodes[right].parent = nodes[right].parent, number
        request(search, weights, left, LEFT)
        request(search, weights, right, RIGHT)
    return number


@helper
def children(search: Search, number: int) -> Children:
    left, right = search.nodes[search.nodes[number].left], search.nodes[search.nodes[number].right]
    return Children(left.state, right.state, left.projection[LEFT], right.projection[RIGHT])


@helper
def frontier(search: Search, number: int) -> tuple[int, int, int]:
    """A hypothesis's nodes in the roles TOP, SECOND and FRONT."""
    hypothesis = search.hypotheses[number]
    return hypothesis.top, search.hypotheses[hypothesis.below].top, hypothesis.front


@kernel
def listed(search: Search, role: int, first: int, end: int) -> tuple[Integers, Integers]:
    return search.xs[role, first:end], search.ys[role, first:end]

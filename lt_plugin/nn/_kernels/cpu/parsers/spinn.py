"""The SPINN kernels. `weights.vector` is A[SHIFT] - A[REDUCE], then a[SHIFT] - a[REDUCE].

Each word has a slot: its leaf, then the state and the gates of the node that splits before it.
Each step has a record: the tracker's previous h, the h of q1, s2 and s1, then the tracker's new h,
c and gates. So the inputs of the map `TRACK` lie side by side, and so do those of `COMPOSE`.
"""

import math
from typing import NamedTuple

import numpy as np

from lt_plugin.nn._kernels.cpu.cells.lstm import lstm_step, lstm_step_backward
from lt_plugin.nn._kernels.cpu.cells.tree_lstm import WORK, Children, compose, compose_backward
from lt_plugin.nn._kernels.cpu.cells.tree_lstm_leaves import LEAF, leaves, leaves_backward
from lt_plugin.nn._kernels.cpu.runtime.affine import (
    project,
    project_backward,
    scratch,
    weight_gradient,
)
from lt_plugin.nn._kernels.cpu.runtime.group import Gradients, Group, Weights
from lt_plugin.nn._kernels.cpu.runtime.jit import helper, kernel
from lt_plugin.nn._kernels.cpu.runtime.vectors import Floats, Integers, add_scaled, clear, copy, dot

TRACK, COMPOSE = LEAF + 1, LEAF + 2
PARENT, GATES, SLOT = 2, 4, 9  # Places in a slot, and its size, in vectors.
LOG_PROB, ENTROPY = range(2)
# The offsets of states. `before` is the tracker's, and `parent` is 0 for a shift.
_STATES = "before", "front", "second", "top", "parent"
STEP = np.dtype([*((name, np.int64) for name in _STATES), ("logit", np.float64)])


class Transitions(NamedTuple):
    """A group's steps, in the order of taking: every sentence's first, then every second.

    `first[k]` is the number of the first of the k-th steps, and `records` has each step's offset.
    `slots` has the offset of each word, and `starts` the number of each sentence's first word.
    `missing` is the offset of zeros, which stand for a missing node. `t` is the tracker's size.
    """

    steps: np.ndarray
    first: Integers
    records: Integers
    slots: Integers
    starts: Integers
    roots: Integers
    missing: int
    t: int


def new_transitions(lengths: Integers, base: int, d: int, t: int) -> tuple[Transitions, int]:
    """Room for a group's steps in the memory from `base`, and where that room ends."""
    working = np.bincount(2 * lengths - 2)[::-1].cumsum()[::-1]
    first = np.concatenate([[0], working.cumsum()])
    slots = base + max(5 * d, 2 * t) + np.arange(lengths.sum() + 1) * SLOT * d
    records = slots[-1] + np.arange(first[-1] + 1) * (3 * d + 7 * t)
    places = first, records[:-1], slots[:-1], lengths.cumsum() - lengths, np.empty_like(lengths)
    return Transitions(np.empty(first[-1], STEP), *places, base, t), records[-1]


@kernel
def _tracked(run: Transitions, first: int, end: int, d: int) -> tuple[Integers, Integers]:
    """The inputs and outputs of `TRACK` for some steps."""
    return run.records[first:end], run.records[first:end] + 3 * (d + run.t)


@kernel
def _composed(run: Transitions, first: int, end: int, d: int) -> tuple[Integers, Integers]:
    """The inputs and outputs of `COMPOSE` for those of some steps that reduce."""
    found, count = np.empty((2, end - first), np.int64), 0
    for number in range(first, end):
        if run.steps[number].parent:
            found[0, count] = run.records[number] + run.t + d
            found[1, count] = run.steps[number].parent + (GATES - PARENT) * d
            count += 1
    return found[0, :count], found[1, :count]


@helper
def _children(run: Transitions, number: int, d: int) -> Children:
    """One map gives the whole gates here, so the right child's share is zero."""
    step = run.steps[number]
    return Children(step.second, step.top, step.parent + (GATES - PARENT) * d, run.missing)


@helper
def _has_choice(run: Transitions, number: int) -> bool:
    return run.steps[number].front != run.missing and run.steps[number].second != run.missing


@helper
def _log_sigmoid(x: float) -> float:
    return min(x, 0.0) - math.log1p(math.exp(-abs(x)))


@helper
def _shifts(run: Transitions, number: int, threshold: float, sums: Floats) -> bool:
    """Picks a step's action, and adds its log p and the entropy of the choice to `sums`."""
    step = run.steps[number]
    if not _has_choice(run, number):
        return step.front != run.missing
    log_shift = _log_sigmoid(step.logit)
    sums[LOG_PROB] += log_shift if step.logit >= threshold else log_shift - step.logit
    sums[ENTROPY] += (1 - math.exp(log_shift)) * step.logit - log_shift
    return step.logit >= threshold


@kernel
def forward(
    weights: Weights,
    group: Group,
    words: Floats,
    memory: Floats,
    run: Transitions,
    thresholds: Floats,
    roots: Floats,
    nodes: Floats,
    sums: Floats,
    spans: Integers,
) -> None:
    """Takes every step, and writes the group's rows of the last four."""
    d, t, lengths = weights.d, run.t, group.lengths
    work = scratch(WORK * d)
    # The states and first words of the nodes on each stack, which lies on two missing nodes.
    states = np.full((len(lengths), lengths[0] + 2), run.missing)
    starts, shifted = np.empty_like(states), np.zeros(len(lengths), np.int64)
    clear(memory, run.missing, run.slots[0] - run.missing)
    leaves(weights, group, words, memory, run.slots)
    for k in range(len(run.first) - 1):
        first, end = run.first[k], run.first[k + 1]
        for s in range(end - first):
            step, at, top = run.steps[first + s], run.records[first + s], 2 * shifted[s] - k + 1
            step.before = run.records[run.first[k - 1] + s] + t + 3 * d if k else run.missing
            in_queue = shifted[s] < lengths[s]
            step.front = run.slots[run.starts[s] + shifted[s]] if in_queue else run.missing
            step.second, step.top = states[s, top - 1], states[s, top]
            copy(memory, at, memory, step.before, t)
            for place, state in enumerate((step.front, step.second, step.top)):
                copy(memory, at + t + place * d, memory, state, d)
        project(weights.maps[TRACK], memory, *_tracked(run, first, end, d))

        for s in range(end - first):
            step, row, top = run.steps[first + s], group.rows[s], 2 * shifted[s] - k + 1
            tracker = run.records[first + s] + t + 3 * d
            lstm_step(memory, step.before, tracker, t)
            step.logit = dot(memory, tracker, weights.vector, 0, t) + weights.vector[t]
            if _shifts(run, first + s, thresholds[row, k], sums[row]):
                step.parent, states[s, top + 1], starts[s, top + 1] = 0, step.front, shifted[s]
                shifted[s] += 1
            else:
                split = starts[s, top]
                step.parent = states[s, top - 1] = run.slots[run.starts[s] + split] + PARENT * d
                spans[row, split - 1, 0], spans[row, split - 1, 1] = starts[s, top - 1], shifted[s]
        project(weights.maps[COMPOSE], memory, *_composed(run, first, end, d))
        for number in range(first, end):
            if run.steps[number].parent:
                compose(memory, _children(run, number, d), work, 0, d)
                copy(memory, run.steps[number].parent, work, 0, 2 * d)

    for s, row in enumerate(group.rows):
        run.roots[s] = states[s, 2]
        copy(roots[row], 0, memory, run.roots[s], d)
        for gap in range(min(lengths[s] - 1, nodes.shape[1])):
            copy(nodes[row, gap], 0, memory, run.slots[run.starts[s] + gap + 1] + PARENT * d, d)


@kernel
def backward(
    weights: Weights,
    group: Group,
    memory: Floats,
    grad: Floats,
    run: Transitions,
    grad_roots: Floats,
    grad_nodes: Floats,
    grad_sums: Floats,
    out: Gradients,
) -> None:
    d, t, work = weights.d, run.t, scratch(WORK * weights.d)
    for s, row in enumerate(group.rows):
        copy(grad, run.roots[s], grad_roots[row], 0, d)
        for gap in range(min(group.lengths[s] - 1, grad_nodes.shape[1])):
            parent = run.slots[run.starts[s] + gap + 1] + PARENT * d
            add_scaled(grad, parent, 1.0, grad_nodes[row, gap], 0, d)

    for k in range(len(run.first) - 2, -1, -1):
        first, end = run.first[k], run.first[k + 1]
        for number in range(first, end):
            if run.steps[number].parent:
                compose(memory, _children(run, number, d), work, 0, d)
                copy(work, 0, grad, run.steps[number].parent, 2 * d)
                compose_backward(memory, grad, _children(run, number, d), work, 0, d)
        project_backward(weights.maps[COMPOSE], grad, *_composed(run, first, end, d))

        for s in range(end - first):
            step, tracker = run.steps[first + s], run.records[first + s] + t + 3 * d
            if _has_choice(run, first + s):
                p, given = math.exp(_log_sigmoid(step.logit)), grad_sums[group.rows[s]]
                grad_logit = given[LOG_PROB] * ((step.parent == 0) - p)
                grad_logit -= given[ENTROPY] * step.logit * p * (1 - p)
                out.vector[t] += grad_logit
                add_scaled(out.vector, 0, grad_logit, memory, tracker, t)
                add_scaled(grad, tracker, grad_logit, weights.vector, 0, t)
            lstm_step_backward(memory, grad, step.before, tracker, t)
        project_backward(weights.maps[TRACK], grad, *_tracked(run, first, end, d))
        for number in range(first, end):
            step, at = run.steps[number], run.records[number]
            add_scaled(grad, step.before, 1.0, grad, at, t)
            for place, state in enumerate((step.front, step.second, step.top)):
                add_scaled(grad, state, 1.0, grad, at + t + place * d, d)

    first, end = run.first[0], run.first[-1]
    xs, ys = _tracked(run, first, end, d)
    weight_gradient(weights.maps[TRACK], memory, grad, xs, ys, out.maps[TRACK])
    xs, ys = _composed(run, first, end, d)
    weight_gradient(weights.maps[COMPOSE], memory, grad, xs, ys, out.maps[COMPOSE])
    leaves_backward(weights, group, memory, grad, run.slots, out)

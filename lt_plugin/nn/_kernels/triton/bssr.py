# mypy: ignore-errors
"""The BSSR kernels. A launch takes one step, and a program one sentence's beam.

Nodes are numbered as in `Stacks`: a step pushes one for each place, and a hypothesis is the node on
top of its stack. A row of `shares` is a node's shares of a parent's gates as the left and as the
right child (5d each), then its terms of r as s1 and as s2 (d each). `logit` is A[SHIFT] −
A[REDUCE], then a[SHIFT] − a[REDUCE]. An empty place has the score −inf, and links to node 0.
"""

import triton
import triton.language as tl

from lt_plugin.nn._kernels.triton.cell import (
    add,
    add_gates,
    compose,
    compose_backward,
    read,
    tanh,
)

# A node's links: s1, s2 and q1 before its action, the node under it, and its words.
TOP, SECOND, FRONT, BELOW, START, SPLIT, END, LINKS = (tl.constexpr(k) for k in range(8))
INFINITY = tl.constexpr(float("inf"))


@triton.jit
def _link(links, node, which: tl.constexpr):
    return tl.load(links + node * LINKS + which)


@triton.jit
def _frontier(links, top, first_word, size):
    """s2 and q1."""
    shifted = _link(links, top, END)
    return _link(links, top, BELOW), tl.where(shifted < size, first_word + shifted, 0)


@triton.jit
def _tanh_r(shares, queued, top, second, front, j, D: tl.constexpr):
    r = read(shares + (top[:, None] * 12 + 10) * D + j, j < D)
    r += read(shares + (second[:, None] * 12 + 11) * D + j, j < D)
    return tanh(r + read(queued + front[:, None] * D + j, j < D))


@triton.jit
def _reduce(cs, shares, bias, top, second, j, D: tl.constexpr):
    c_left, c_right = (
        read(cs + second[:, None] * D + j, j < D),
        read(cs + top[:, None] * D + j, j < D),
    )
    left, right = shares + second[:, None] * 12 * D + j, shares + (top[:, None] * 12 + 5) * D + j
    h, c, i, f_left, f_right, u, o = compose(left, right, bias + j, c_left, c_right, j < D, D)
    return h, c, i, f_left, f_right, u, o, c_left, c_right


@triton.jit
def _pick(hit, values):
    """For each row of `hit`, the value in the column that it marks, or zero."""
    return tl.sum(tl.where(hit, values[None, :], 0), 1)


@triton.jit(do_not_specialize=["step", "before", "first", "places", "renormalize"])
def take_step(
    hs, cs, shares, queued, bias, logit, links, slopes, scores, finished, starts, sizes,
    step, before, first, places, renormalize,
    D: tl.constexpr, PLACES: tl.constexpr, CHUNK: tl.constexpr,
):  # fmt: skip
    """Scores and ranks the actions of the nodes from `before`, and pushes those from `first`.

    A node's *slope* is the derivative of its action's log p by the logit.
    """
    sentence = tl.program_id(0).to(tl.int64)
    first_word, size = 1 + tl.load(starts + sentence), tl.load(sizes + sentence)
    before, first = before + sentence * places, first + sentence * places

    # shape: (2 × PLACES,), where an action is 2 × its place, plus 1 for REDUCE
    action = tl.arange(0, 2 * PLACES)
    shift, exists = action % 2 == 0, action // 2 < tl.where(step > 0, places, 1)
    top = tl.where(exists & (step > 0), before + action // 2, 0)
    second, front = _frontier(links, top, first_word, size)
    x = tl.zeros((2 * PLACES,), tl.float32) + tl.load(logit + D)
    for column in range(0, D, CHUNK):
        j = column + tl.arange(0, CHUNK)[None, :]
        x += tl.sum(_tanh_r(shares, queued, top, second, front, j, D) * read(logit + j, j < D), 1)
    x = tl.where(shift, x, -x)
    log_p = tl.minimum(x, 0.0) - tl.log(1.0 + tl.exp(-tl.abs(x)))
    log_p = tl.where((renormalize != 0) & ((second == 0) | (front == 0)), 0.0, log_p)
    slope = tl.where(shift, 1.0, -1.0) * (1.0 - tl.exp(log_p))
    score = tl.load(scores + top)
    legal = exists & (score != -INFINITY) & (tl.where(shift, front, second) != 0)
    score += log_p

    # An action's rank is the number of those that beat it. NaN beats all, as in `torch.sort`.
    key = tl.where(legal, tl.where(score != score, INFINITY, score), -INFINITY)
    tied_and_earlier = (key[None, :] == key[:, None]) & (action[None, :] < action[:, None])
    rank = tl.sum(((key[None, :] > key[:, None]) | tied_and_earlier).to(tl.int32), 1)

    # shape: (PLACES,)
    place = tl.arange(0, PLACES)
    hit = (rank[None, :] == place[:, None]) & legal[None, :]
    chosen = _pick(hit, action + 1) - 1
    filled, shifts, real, node = chosen >= 0, chosen % 2 == 0, place < places, first + place
    s1 = tl.where(filled & (step > 0), before + chosen // 2, 0)
    s2, q1 = _frontier(links, s1, first_word, size)
    shifted, own = _link(links, s1, END), links + node * LINKS
    tl.store(own + TOP, s1, mask=real)
    tl.store(own + SECOND, s2, mask=real)
    tl.store(own + FRONT, tl.where(filled, q1, 0), mask=real)
    tl.store(own + BELOW, tl.where(shifts, s1, _link(links, s2, BELOW)), mask=real)
    tl.store(own + START, tl.where(shifts, shifted, _link(links, s2, START)), mask=real)
    tl.store(own + SPLIT, tl.where(shifts, 0, _link(links, s1, START)), mask=real)
    tl.store(own + END, shifted + shifts.to(tl.int64), mask=real)
    tl.store(scores + node, tl.where(filled, _pick(hit, score), -INFINITY), mask=real)
    tl.store(slopes + node, _pick(hit, slope), mask=real)
    tl.store(finished + sentence * places + place, node, mask=real & (step == 2 * size - 2))
    for column in range(0, D, CHUNK):
        j = column + tl.arange(0, CHUNK)[None, :]
        h, c, _, _, _, _, _, _, _ = _reduce(cs, shares, bias, s1, s2, j, D)
        word, at, mask = q1[:, None] * D + j, node[:, None] * D + j, real[:, None] & (j < D)
        tl.store(hs + at, tl.where(shifts[:, None], read(hs + word, mask), h), mask=mask)
        tl.store(cs + at, tl.where(shifts[:, None], read(cs + word, mask), c), mask=mask)


@triton.jit
def _sum_by(matches, values):
    """For each row of `matches`, the sum of the rows of `values` that it marks."""
    return tl.dot(matches.to(tl.float32), values, input_precision="ieee")


@triton.jit
def _scatter(grad_hs, grad_cs, passed, nodes, place, j, mask, D: tl.constexpr):
    """Adds one part of `passed` to `nodes`. Of the places that share a node, the first adds all."""
    same = nodes[:, None] == nodes[None, :]
    earlier = tl.sum((same & (place[None, :] < place[:, None])).to(tl.int32), 1)
    at, leads = nodes[:, None] * D + j, ((earlier == 0) & (nodes != 0))[:, None] & (j < D)
    add(grad_hs + at, _sum_by(same, read(passed, mask)), leads)
    add(grad_cs + at, _sum_by(same, read(passed + 3 * D, mask)), leads)


@triton.jit(do_not_specialize=["first", "after", "continuing", "places"])
def step_backward(
    hs, cs, shares, queued, bias, logit, links, slopes, grad_hs, grad_cs, grad_finished,
    grad_scores, sums, received, passed, inputs, grad_outputs, first, after, continuing, places,
    D: tl.constexpr, PLACES: tl.constexpr, CHUNK: tl.constexpr,
):  # fmt: skip
    """Takes what the nodes from `after` have passed back, and differentiates those from `first`.

    A row of `passed` is the gradient of [h; c] of s2, s1 and q1, all h first. The caller adds to it
    the matrix product of `grad_outputs`, which is [gates; r]. `inputs` is that product's input.
    `sums` gathers the gradients of `bias` and `logit`. With `first` at 0, this only takes.
    """
    sentence, place = tl.program_id(0).to(tl.int64), tl.arange(0, PLACES)
    row = sentence * places + place
    real, goes_on = (place < places) & (first > 0), (place < places) & (sentence < continuing)
    node, later = tl.where(real, first + row, 0), tl.where(goes_on, after + row, 0)
    extends = (_link(links, later, TOP)[None, :] == node[:, None]) & real[:, None]
    grad_score = read(grad_finished + row, real & (sentence >= continuing))
    grad_score += _pick(extends, read(grad_scores + later, goes_on))
    tl.store(grad_scores + node, grad_score, mask=real)
    grad_logit = grad_score * read(slopes + node, real)
    own_sums = sums + sentence * (6 * D + 1)
    tl.store(own_sums + 6 * D, tl.load(own_sums + 6 * D) + tl.sum(grad_logit, 0))

    s1, s2, q1 = _link(links, node, TOP), _link(links, node, SECOND), _link(links, node, FRONT)
    later_s2, later_q1 = _link(links, later, SECOND), _link(links, later, FRONT)
    shifts = (_link(links, node, SPLIT) == 0)[:, None]
    for column in range(0, D, CHUNK):
        lane = column + tl.arange(0, CHUNK)
        j = lane[None, :]
        mask, later_mask = real[:, None] & (j < D), goes_on[:, None] & (j < D)
        wide, at = row[:, None] * 6 * D + j, node[:, None] * D + j
        _scatter(grad_hs, grad_cs, received + wide, later_s2, place, j, later_mask, D)
        _scatter(grad_hs, grad_cs, received + wide + 2 * D, later_q1, place, j, later_mask, D)
        dh = read(grad_hs + at, mask) + _sum_by(extends, read(received + wide + D, later_mask))
        dc = read(grad_cs + at, mask) + _sum_by(extends, read(received + wide + 4 * D, later_mask))
        _, c, i, f_left, f_right, u, o, c_left, c_right = _reduce(cs, shares, bias, s1, s2, j, D)
        dc_left, dc_right, di, df_left, df_right, du, do = compose_backward(
            tl.where(shifts, 0.0, dh), tl.where(shifts, 0.0, dc),
            c, i, f_left, f_right, u, o, c_left, c_right,
        )  # fmt: skip
        zero, word_dh, word_dc = dh * 0, tl.where(shifts, dh, 0.0), tl.where(shifts, dc, 0.0)
        _store_six(passed + wide, zero, zero, word_dh, dc_left, dc_right, word_dc, mask, D)

        tanh_r = _tanh_r(shares, queued, s1, s2, q1, j, D)
        dr = grad_logit[:, None] * read(logit + j, j < D) * (1.0 - tanh_r * tanh_r)
        _store_six(grad_outputs + wide, di, df_left, df_right, du, do, dr, mask, D)
        own_inputs = inputs + row[:, None] * 3 * D + j
        tl.store(own_inputs, read(hs + s2[:, None] * D + j, mask), mask=mask)
        tl.store(own_inputs + D, read(hs + s1[:, None] * D + j, mask), mask=mask)
        tl.store(own_inputs + 2 * D, read(hs + q1[:, None] * D + j, mask), mask=mask)
        add_gates(
            own_sums + lane, tl.sum(di, 0), tl.sum(df_left, 0), tl.sum(df_right, 0),
            tl.sum(du, 0), tl.sum(do, 0), lane < D, D,
        )  # fmt: skip
        add(own_sums + 5 * D + lane, tl.sum(grad_logit[:, None] * tanh_r, 0), lane < D)


@triton.jit
def _store_six(pointers, a, b, c, d, e, f, mask, D: tl.constexpr):
    tl.store(pointers, a, mask=mask)
    tl.store(pointers + D, b, mask=mask)
    tl.store(pointers + 2 * D, c, mask=mask)
    tl.store(pointers + 3 * D, d, mask=mask)
    tl.store(pointers + 4 * D, e, mask=mask)
    tl.store(pointers + 5 * D, f, mask=mask)


@triton.jit(do_not_specialize=["places", "trees", "gaps"])
def write_by_gap(by_gap, links, finished, places, trees, gaps, PLACES: tl.constexpr):
    """`Stacks.by_gap` of the first `trees` places, into zeros."""
    sentence, place = tl.program_id(0).to(tl.int64), tl.arange(0, PLACES)
    node = tl.load(finished + sentence * places + place, mask=place < trees, other=0)
    for _step in range(2 * gaps):
        split = _link(links, node, SPLIT)
        tl.store(by_gap + (sentence * trees + place) * gaps + split - 1, node, mask=split > 0)
        node = _link(links, node, TOP)

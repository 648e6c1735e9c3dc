# mypy: ignore-errors
"""The CKY kernels. A launch takes all spans of one width, and a program one span.

Cells are numbered by `ChartIndex`. A row of `shares` is a cell's 5d shares of a parent's gates as
the left child, then as the right. Among the spans of one width, a cell is the left child of one at
most, and the right child of one, so gradients for the two roles lie apart and need no atomics.
"""

import triton
import triton.language as tl

from lt_plugin.nn._kernels.triton.cell import add, add_gates, compose, compose_backward, read

EPSILON = tl.constexpr(1e-8)


@triton.jit
def _children(narrower, rank, first_words, width, left_width):
    span = tl.program_id(0)  # The rank of its first word.
    right = tl.load(rank + tl.load(first_words + span) + left_width)
    return tl.load(narrower + left_width) + span, tl.load(narrower + width - left_width) + right


@triton.jit
def _candidate(cs, shares, bias, left, right, j, D: tl.constexpr):
    c_left, c_right = read(cs + left * D + j, j < D), read(cs + right * D + j, j < D)
    of_left, of_right = shares + left * 10 * D + j, shares + (right * 10 + 5) * D + j
    h, c, i, f_left, f_right, u, o = compose(of_left, of_right, bias + j, c_left, c_right, j < D, D)
    return h, c, i, f_left, f_right, u, o, c_left, c_right


@triton.jit
def _score(h, query):
    norm = tl.maximum(tl.sqrt(tl.sum(h * h, 0)), EPSILON)
    return tl.sum(h * query, 0) / norm, norm


@triton.jit(do_not_specialize=["width"])
def fill_width(
    hs, cs, shares, bias, queries, narrower, rank, first_words, tops, left_widths, width,
    SOFT: tl.constexpr, D: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Writes each span's state, its best score and the width of its best left child."""
    j = tl.arange(0, BLOCK)
    query = read(queries + j, j < D)
    left, right = _children(narrower, rank, first_words, width, 1)
    span_h, span_c, _, _, _, _, _, _, _ = _candidate(cs, shares, bias, left, right, j, D)
    top, _norm = _score(span_h, query)
    best, total = tl.full((), 1, tl.int32), tl.full((), 1.0, tl.float32)
    for k in range(2, width):
        left, right = _children(narrower, rank, first_words, width, k)
        h, c, _, _, _, _, _, _, _ = _candidate(cs, shares, bias, left, right, j, D)
        score, _norm = _score(h, query)
        better = score > top
        if SOFT:  # A running softmax, measured from the best score so far.
            lesser = tl.exp(-tl.abs(score - top))
            old, new = tl.where(better, lesser, 1.0), tl.where(better, 1.0, lesser)
            span_h, span_c = old * span_h + new * h, old * span_c + new * c
            total = old * total + new
        else:
            span_h, span_c = tl.where(better, h, span_h), tl.where(better, c, span_c)
        best, top = tl.where(better, k, best), tl.where(better, score, top)
    total = tl.where(top == top, total, top)  # Scores of NaN must not pass for a choice.
    cell = tl.load(narrower + width) + tl.program_id(0)
    tl.store(hs + cell * D + j, span_h / total, mask=j < D)
    tl.store(cs + cell * D + j, span_c / total, mask=j < D)
    tl.store(tops + cell, top)
    tl.store(left_widths + cell, best)


@triton.jit(do_not_specialize=["width"])
def width_backward(
    hs, cs, shares, bias, queries, narrower, rank, first_words, tops, left_widths,
    grad_hs, grad_cs, grad_shares, grad_queries, width,
    SOFT: tl.constexpr, D: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Recomputes each span's candidates, and adds to the gradients of their children.

    A candidate's *gain* is the gradient of its weight. Gains are measured from the span's own
    state, so that they do not cancel in a sharp softmax.
    """
    j = tl.arange(0, BLOCK)
    inside = j < D
    cell = tl.load(narrower + width) + tl.program_id(0)
    query, top, best = read(queries + j, inside), tl.load(tops + cell), tl.load(left_widths + cell)
    span_h, span_c = read(hs + cell * D + j, inside), read(cs + cell * D + j, inside)
    dh = read(grad_hs + cell * D + j, inside)
    dc = read(grad_cs + 2 * cell * D + j, inside) + read(grad_cs + (2 * cell + 1) * D + j, inside)

    total, summed_gain = tl.full((), 0.0, tl.float32), tl.full((), 0.0, tl.float32)
    for k in range(1, width):
        left, right = _children(narrower, rank, first_words, width, k)
        h, c, _, _, _, _, _, _, _ = _candidate(cs, shares, bias, left, right, j, D)
        score, norm = _score(h, query)
        total += tl.exp(score - top)
        summed_gain += tl.exp(score - top) * tl.sum(dh * (h - span_h) + dc * (c - span_c), 0)

    grad_query = tl.zeros((BLOCK,), tl.float32)
    for k in range(1, width):
        left, right = _children(narrower, rank, first_words, width, k)
        h, c, i, f_left, f_right, u, o, c_left, c_right = _candidate(
            cs, shares, bias, left, right, j, D
        )
        score, norm = _score(h, query)
        p = tl.exp(score - top) / total
        gain = tl.sum(dh * (h - span_h) + dc * (c - span_c), 0)
        along_query = p * (gain - summed_gain / total) / norm
        along_h = tl.where(norm > EPSILON, along_query * score / norm, 0.0)
        grad_query += along_query * h
        weight = p if SOFT else (best == k).to(tl.float32)
        own_dh = weight * dh + along_query * query - along_h * h
        dc_left, dc_right, di, df_left, df_right, du, do = compose_backward(
            own_dh, weight * dc, c, i, f_left, f_right, u, o, c_left, c_right
        )
        add(grad_cs + 2 * left * D + j, dc_left, inside)
        add(grad_cs + (2 * right + 1) * D + j, dc_right, inside)
        add_gates(grad_shares + left * 10 * D + j, di, df_left, df_right, du, do, inside, D)
        add_gates(grad_shares + (right * 10 + 5) * D + j, di, df_left, df_right, du, do, inside, D)
    tl.store(grad_queries + cell * D + j, grad_query, mask=inside)


@triton.jit(do_not_specialize=["gaps"])
def write_spans(spans, left_widths, narrower, rank, starts, sizes, gaps, BLOCK: tl.constexpr):
    """`ChartIndex.spans`, with a program a sentence."""
    sentence = tl.program_id(0).to(tl.int64)
    words, size = rank + tl.load(starts + sentence), tl.load(sizes + sentence)
    for first in range(0, gaps, BLOCK):
        gap = first + 1 + tl.arange(0, BLOCK)
        start = tl.zeros((BLOCK,), tl.int64)
        end = start + size
        for _depth in range(gaps - 1):
            cell = tl.load(narrower + end - start) + tl.load(words + start)
            split = start + tl.load(left_widths + cell)
            start, end = tl.where(gap > split, split, start), tl.where(gap < split, split, end)
        tl.store(spans + 2 * (sentence * gaps + gap - 1), start, mask=gap <= gaps)
        tl.store(spans + 2 * (sentence * gaps + gap - 1) + 1, end, mask=gap <= gaps)

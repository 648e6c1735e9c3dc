"""The encoders for one sentence, written straight from their definitions.

Each takes weights by name and words (length, input_dim), and returns the vector and the tree as
nested pairs of positions.
"""

from typing import NamedTuple

import torch
from torch.nn import functional as F


class Node(NamedTuple):
    h: torch.Tensor
    c: torch.Tensor
    tree: object = None


def cell(w, word, left, right, tree, context=0):
    gates = w["cell.W"] @ word + w["cell.U"] @ torch.cat([left.h, right.h]) + w["cell.b"] + context
    i, f_left, f_right, u, o = gates.chunk(5)
    c = left.c * f_left.sigmoid() + right.c * f_right.sigmoid() + u.tanh() * i.sigmoid()
    return Node(o.sigmoid() * c.tanh(), c, tree)


def missing(w):
    zero = w["cell.b"].new_zeros(len(w["cell.b"]) // 5)
    return Node(zero, zero)


def leaves(w, words):
    return [cell(w, word, missing(w), missing(w), k) for k, word in enumerate(words)]


def compose(w, left, right, context=0):
    no_word = w["cell.W"].new_zeros(w["cell.W"].size(1))
    return cell(w, no_word, left, right, (left.tree, right.tree), context)


def one_hot_with_soft_gradient(scores):
    p = scores.softmax(0)
    return F.one_hot(scores.argmax(), len(scores)) + p - p.detach()


def mixed(weights, nodes, tree):
    h, c = (sum(x * node[part] for x, node in zip(weights, nodes, strict=True)) for part in (0, 1))
    return Node(h, c, tree)


def cky(w, words, selection="straight_through", temperature=1.0, probabilities=None):
    chart = {(k, k + 1): leaf for k, leaf in enumerate(leaves(w, words))}
    for width in range(2, len(words) + 1):
        for start in range(len(words) - width + 1):
            end = start + width
            options = [compose(w, chart[start, k], chart[k, end]) for k in range(start + 1, end)]
            cosines = [F.cosine_similarity(w["scorer.u"], option.h, dim=0) for option in options]
            scores = torch.stack(cosines) / temperature
            soft = scores.softmax(0)
            weights = soft if selection == "soft" else one_hot_with_soft_gradient(scores)
            chart[start, end] = mixed(weights, options, options[scores.argmax()].tree)
            if probabilities is not None:
                probabilities[start, end] = soft
    root = chart[0, len(words)]
    return root.h, root.tree


def frontier(w, stack, queue):
    s2, s1 = [missing(w), missing(w), *stack][-2:]
    return s1.h, s2.h, (queue[0] if queue else missing(w)).h


def action_log_p(w, stack, queue):
    s1, s2, q1 = frontier(w, stack, queue)
    r = w["scorer.W_s1"] @ s1 + w["scorer.W_s2"] @ s2 + w["scorer.W_q"] @ q1
    return (w["scorer.a"] + w["scorer.A"] @ r.tanh()).log_softmax(0)


def final_beam(w, words, beam_size, renormalize):
    beam = [(words.new_zeros(()), [], leaves(w, words))]
    for _ in range(2 * len(words) - 1):
        successors = []
        for score, stack, queue in beam:
            shift, reduce = action_log_p(w, stack, queue)
            if renormalize and not (queue and len(stack) > 1):
                shift = reduce = 0
            if queue:
                successors.append((score + shift, [*stack, queue[0]], queue[1:]))
            if len(stack) > 1:
                successors.append((score + reduce, [*stack[:-2], compose(w, *stack[-2:])], queue))
        beam = sorted(successors, key=lambda hypothesis: -hypothesis[0].item())[:beam_size]
    return [(score, stack[0]) for score, stack, _ in beam]


def bssr(w, words, beam_size=5, renormalize=False):
    scores, roots = zip(*final_beam(w, words, beam_size, renormalize), strict=True)
    return mixed(one_hot_with_soft_gradient(torch.stack(scores)), roots, None).h, roots[0].tree


def tree_lstm(w, words, tree):
    def encode(node):
        return nodes[node] if isinstance(node, int) else compose(w, *map(encode, node))

    nodes = leaves(w, words)
    return encode(tree).h, tree


def st_gumbel(w, words, temperature=1.0, noise=torch.zeros_like):
    """Composes all adjacent pairs at every step, as Choi et al. do."""
    nodes = leaves(w, words)
    while len(nodes) > 1:
        pairs = [compose(w, left, right) for left, right in zip(nodes, nodes[1:], strict=False)]
        scores = torch.stack([w["scorer.q"] @ pair.h / len(pair.h) ** 0.5 for pair in pairs])
        y = one_hot_with_soft_gradient((scores + noise(scores)) / temperature)
        merged = []
        for k, pair in enumerate(pairs):
            weights = torch.stack([y[k], 1 - y[: k + 1].sum(), y[:k].sum()])
            options = [pair, nodes[k], nodes[k + 1]]
            merged.append(mixed(weights, options, options[weights.argmax()].tree))
        nodes = merged
    return nodes[0].h, nodes[0].tree


def spinn(w, words, tree=None):
    """Follows `tree`, or else the likelier actions. Also returns the sums of log p and entropy."""
    stack, queue, log_prob, entropy = [], leaves(w, words), words.new_zeros(()), words.new_zeros(())
    h = c = words.new_zeros(w["tracker.A"].size(1))
    for step in range(2 * len(words) - 1):
        gates = w["tracker.lstm.weight_ih"] @ torch.cat(frontier(w, stack, queue))
        gates = gates + w["tracker.lstm.weight_hh"] @ h
        i, f, g, o = (gates + w["tracker.lstm.bias_ih"] + w["tracker.lstm.bias_hh"]).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        action = 0 if queue else 1
        if queue and len(stack) > 1:
            log_p = (w["tracker.a"] + w["tracker.A"] @ h).log_softmax(0)
            action = int(log_p.argmax()) if tree is None else actions(tree)[step]
            log_prob, entropy = log_prob + log_p[action], entropy - (log_p.exp() * log_p).sum()
        if action == 0:
            stack, queue = [*stack, queue[0]], queue[1:]
        else:
            stack = [*stack[:-2], compose(w, *stack[-2:], w["tracker.V"] @ h)]
    return stack[0].h, stack[0].tree, log_prob, entropy


def actions(tree):
    return [0] if isinstance(tree, int) else [*actions(tree[0]), *actions(tree[1]), 1]


def all_trees(start, end):
    if end - start == 1:
        return [start]
    return [
        (left, right)
        for split in range(start + 1, end)
        for left in all_trees(start, split)
        for right in all_trees(split, end)
    ]


def brackets(tree):
    return str(tree) if isinstance(tree, int) else f"( {brackets(tree[0])} {brackets(tree[1])} )"


def nested(tree):
    """An `lt_plugin` tree as nested pairs."""
    stack = []
    for position, (_, _, closes) in enumerate(tree.walk()):
        stack.append(position)
        for _ in range(closes):
            stack[-2:] = [tuple(stack[-2:])]
    return stack[0]

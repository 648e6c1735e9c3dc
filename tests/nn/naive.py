"""The encoders for one sentence, written straight from their definitions.

Each takes weights by name and words (length, input_dim), and returns the root `Node`. The names
of the weights say which cell it is.
"""

from typing import NamedTuple

import torch
from torch.nn import functional as F


class Node(NamedTuple):
    """`tree` is nested pairs of positions. `below` has the h of each constituent, gap by gap."""

    h: torch.Tensor
    c: torch.Tensor
    tree: object = None
    below: tuple = ()


def linear(w, name, x):
    return w[f"{name}.weight"] @ x + w[f"{name}.bias"]


def layer_norm(w, name, x):
    x = (x - x.mean()) / (x.var(unbiased=False) + 1e-5).sqrt()
    return w[f"{name}.weight"] * x + w[f"{name}.bias"]


def tree_lstm_cell(w, word, left, right, context=0):
    gates = w["cell.W"] @ word + w["cell.U"] @ torch.cat([left.h, right.h]) + w["cell.b"] + context
    i, f_left, f_right, u, o = gates.chunk(5)
    c = left.c * f_left.sigmoid() + right.c * f_right.sigmoid() + u.tanh() * i.sigmoid()
    return o.sigmoid() * c.tanh(), c


def gru(w, name, x, h):
    r, z, n = (w[f"{name}.weight_ih"] @ x + w[f"{name}.bias_ih"]).chunk(3)
    h_r, h_z, h_n = (w[f"{name}.weight_hh"] @ h + w[f"{name}.bias_hh"]).chunk(3)
    return torch.lerp((n + (r + h_r).sigmoid() * h_n).tanh(), h, (z + h_z).sigmoid())


def missing(w):
    if "cell.leaf.bias_hh" in w:
        return Node(*w["cell.leaf.bias_hh"].new_zeros(2, w["cell.leaf.weight_hh"].size(1)))
    size = len(w["cell.b"]) // 5 if "cell.b" in w else len(w["cell.W0.bias"])
    zero = next(iter(w.values())).new_zeros(size)
    return Node(zero, zero)


def leaf(w, word):
    if "cell.U" in w:
        return tree_lstm_cell(w, word, missing(w), missing(w))
    if "cell.leaf.bias_hh" in w:
        return gru(w, "cell.leaf", word, missing(w).h), missing(w).c
    x = linear(w, "cell.W0", word)
    h = layer_norm(w, "cell.leaf_norm", x) if "cell.W1.bias" in w else F.normalize(x.tanh(), dim=0)
    return h, missing(w).c


def leaves(w, words):
    return [Node(*leaf(w, word), k) for k, word in enumerate(words)]


def compose(w, left, right, context=0):
    both, c = torch.cat([left.h, right.h]), missing(w).c
    if "cell.U" in w:
        h, c = tree_lstm_cell(w, torch.zeros_like(w["cell.W"][0]), left, right, context)
        h = h * w.get("cell.gain", 1)  # The tests' own subclass.
    elif "cell.leaf.bias_hh" in w:
        h = gru(w, "cell.parent", right.h, left.h)
    elif "cell.W1.bias" in w:
        a, b, g, u = linear(w, "cell.W2", F.gelu(linear(w, "cell.W1", both) + context)).chunk(4)
        x = a.sigmoid() * left.h + b.sigmoid() * right.h + g.sigmoid() * u
        h = layer_norm(w, "cell.norm", x)
    else:
        h = F.normalize(linear(w, "cell.W", both).tanh(), dim=0)
    return Node(h, c, (left.tree, right.tree), (*left.below, h, *right.below))


def one_hot_with_soft_gradient(scores):
    p = scores.softmax(0)
    return F.one_hot(scores.argmax(), len(scores)) + p - p.detach()


def mixed(weights, nodes):
    """The weighted sum of the states, with the tree of the heaviest."""
    h, c = (sum(x * node[part] for x, node in zip(weights, nodes, strict=True)) for part in (0, 1))
    return nodes[weights.argmax()]._replace(h=h, c=c)


def cky(w, words, selection="straight_through", temperature=1.0, probabilities=None):
    chart = {(k, k + 1): leaf for k, leaf in enumerate(leaves(w, words))}
    for width in range(2, len(words) + 1):
        for start in range(len(words) - width + 1):
            end = start + width
            options = [compose(w, chart[start, k], chart[k, end]) for k in range(start + 1, end)]
            cosines = [F.cosine_similarity(w["scorer.u"], option.h, dim=0) for option in options]
            scores = torch.stack(cosines) / temperature
            soft, best = scores.softmax(0), scores.argmax()
            node = mixed(
                soft if selection == "soft" else one_hot_with_soft_gradient(scores), options
            )
            below = (*node.below[:best], node.h, *node.below[best + 1 :])
            chart[start, end] = node._replace(below=below)
            if probabilities is not None:
                probabilities[start, end] = soft
    return chart[0, len(words)]


def frontier(w, stack, queue):
    s2, s1 = [missing(w), missing(w), *stack][-2:]
    return s1.h, s2.h, (queue[0] if queue else missing(w)).h


def action_log_p(w, stack, queue):
    s1, s2, q1 = frontier(w, stack, queue)
    r = w["scorer.W_s1"] @ s1 + w["scorer.W_s2"] @ s2 + w["scorer.W_q"] @ q1
    return (w["scorer.a"] + w["scorer.A"] @ r.tanh()).log_softmax(0)


def bssr(w, words, beam_size=5, renormalize=False):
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
    scores = torch.stack([score for score, _, _ in beam])
    return mixed(one_hot_with_soft_gradient(scores), [stack[0] for _, stack, _ in beam])


def tree_lstm(w, words, tree):
    def encode(node):
        return nodes[node] if isinstance(node, int) else compose(w, *map(encode, node))

    nodes = leaves(w, words)
    return encode(tree)


def adjacent(nodes):
    return zip(nodes, nodes[1:], strict=False)


def st_gumbel(w, words, temperature=1.0, noise=torch.zeros_like):
    """Composes all adjacent pairs at every step, as Choi et al. do."""
    nodes = leaves(w, words)
    while len(nodes) > 1:
        pairs = [compose(w, left, right) for left, right in adjacent(nodes)]
        scores = torch.stack([w["scorer.q"] @ pair.h / len(pair.h) ** 0.5 for pair in pairs])
        y = one_hot_with_soft_gradient((scores + noise(scores)) / temperature)
        nodes = [
            mixed(torch.stack([y[k], 1 - y[: k + 1].sum(), y[:k].sum()]), [pair, *nodes[k : k + 2]])
            for k, pair in enumerate(pairs)
        ]
    return nodes[0]


def beam_tree_beam(w, words, places, noise=torch.zeros_like):
    """The final hypotheses: each a score and a row of one node."""

    def score(left, right):
        both = torch.cat([left.h[:64], right.h[:64]])
        return w["scorer.v.weight"][0] @ F.gelu(linear(w, "scorer.A", both))

    beam = [(words.new_zeros(()), leaves(w, words))]
    for pairs in range(len(words) - 1, 0, -1):
        merges = []
        drawn = noise(words.new_zeros(places, pairs + places))
        for (total, row), gumbel in zip(beam, drawn, strict=False):
            log_p = torch.stack([score(*pair) for pair in adjacent(row)]).log_softmax(0)
            own = sorted((-(log_p[k] + gumbel[k]).item(), k) for k in range(pairs))[:places]
            for rank, (_, k) in enumerate(own):
                merges.append((total + log_p[k] + gumbel[pairs + rank], total + log_p[k], row, k))
        beam = [
            (total, [*row[:k], compose(w, *row[k : k + 2]), *row[k + 2 :]])
            for _, total, row, k in sorted(merges, key=lambda merge: -merge[0].item())[:places]
        ]
    return beam


def beam_tree(w, words, places, noise=torch.zeros_like):
    scores, rows = zip(*beam_tree_beam(w, words, places, noise), strict=True)
    return mixed(torch.stack(scores).softmax(0), [root for (root,) in rows])


def rae(w, words):
    """Also returns the mean error of the merges."""

    def error(left, right):
        rebuilt = linear(w, "decoder", compose(w, left, right).h).chunk(2)
        sizes = [len(node.below) + 1 for node in (left, right)]
        parts = zip(sizes, rebuilt, (left.h.detach(), right.h.detach()), strict=True)
        return sum(n * (again - h).square().sum() for n, again, h in parts) / sum(sizes)

    nodes, total = leaves(w, words), 0
    while len(nodes) > 1:
        errors = torch.stack([error(*pair) for pair in adjacent(nodes)])
        k = errors.argmin()
        nodes[k : k + 2], total = [compose(w, *nodes[k : k + 2])], total + errors[k]
    return nodes[0], total / max(1, len(words) - 1)


def spinn(w, words, choose):
    """`choose(step, log_p)` gives the action. Also returns the sums of log p and entropy."""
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
            action = choose(step, log_p)
            log_prob, entropy = log_prob + log_p[action], entropy - (log_p.exp() * log_p).sum()
        if action == 0:
            stack, queue = [*stack, queue[0]], queue[1:]
        else:
            context = (w["tracker.V"] @ h)[: (5 if "cell.U" in w else 4) * len(missing(w).h)]
            stack = [*stack[:-2], compose(w, *stack[-2:], context)]
    return stack[0], log_prob, entropy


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

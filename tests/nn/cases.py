"""Encoders, batches and the comparison with the naive reference."""

import random
from importlib.util import find_spec

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from lt_plugin import nn, trees
from tests.nn import naive

needs_numba = pytest.mark.skipif(not find_spec("numba"), reason="needs Numba")
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
PATHS = [
    pytest.param(("portable", torch.float64, "cpu"), id="portable"),
    pytest.param(("fused", torch.float32, "cpu"), id="fused", marks=needs_numba),
    pytest.param(("portable", torch.float64, "cuda"), id="cuda", marks=pytest.mark.cuda),
]
ENCODERS = {
    "cky": (nn.Cky, {}),
    "soft_cky": (nn.Cky, {"selection": "soft", "temperature": 0.3}),
    "bssr": (nn.Bssr, {"beam_size": 3}),
    "wide_bssr": (nn.Bssr, {"beam_size": 50}),
    "renormalized_bssr": (nn.Bssr, {"beam_size": 4, "renormalize": True}),
    "tree_lstm": (nn.TreeLstm, {}),
    "random_tree": (nn.TreeLstm, {"tree": "random"}),
    "st_gumbel": (nn.StGumbel, {"temperature": 0.7}),
    "spinn": (nn.Spinn, {"tracker_dim": 5, "transition_weight": 2.0}),
    "rl_spinn": (nn.RlSpinn, {"tracker_dim": 5, "entropy_weight": 0.5}),
}
WITH_KERNELS = ["cky", "soft_cky", "bssr", "wide_bssr", "renormalized_bssr"]


def make(name, input_dim=3, hidden_dim=4, seed=0, **settings):
    """An encoder in evaluation mode, with weights large enough to give varied trees."""
    kind, defaults = ENCODERS[name]
    torch.manual_seed(seed)
    encoder = kind(input_dim, hidden_dim, **{**defaults, **settings})
    for weight in encoder.parameters():
        torch.nn.init.normal_(weight, std=1.5 * weight.size(-1) ** -0.5)
    return encoder.eval()


def given_trees(lengths):
    return [trees.random_tree("x" * n, random.Random(n + 7)) if n else None for n in lengths]


def gold_for(lengths, device="cpu"):
    spans = [tree.spans_by_gap() if tree else [] for tree in given_trees(lengths)]
    rows = [torch.tensor(row, dtype=torch.long).view(-1, 2) for row in spans]
    return pad_sequence(rows, batch_first=True, padding_value=-1).to(device)


def scattered_batch(lengths, input_dim, dtype=torch.float32, device="cpu"):
    """Words at random places, with NaN for padding."""
    width = max(lengths) + 2
    mask = torch.stack([torch.randperm(width) < length for length in lengths])
    tokens = torch.randn(len(lengths), width, input_dim, dtype=dtype)
    return tokens.masked_fill(~mask[..., None], torch.nan).to(device).requires_grad_(), mask.to(
        device
    )


def fixed_noise(scores):
    return torch.arange(scores.size(-1)).add(scores.size(-1)).sin().to(scores).expand_as(scores)


def reference(encoder, w, words, found):
    """The vector, the tree, and the parser's loss + 3 × log_prob. Sampled trees follow `found`."""
    gold = naive.nested(given_trees([len(words)])[0])
    if isinstance(encoder, nn.Cky):
        return *naive.cky(w, words, encoder.selection, encoder.temperature), 0
    if isinstance(encoder, nn.Bssr):
        return *naive.bssr(w, words, encoder.beam_size, encoder.renormalize), 0
    if isinstance(encoder, nn.TreeLstm):
        return *naive.tree_lstm(w, words, gold if encoder.tree == "given" else found), 0
    if isinstance(encoder, nn.StGumbel):
        noise = fixed_noise if encoder.training else torch.zeros_like
        return *naive.st_gumbel(w, words, encoder.temperature, noise), 0
    if not encoder.training:
        return *naive.spinn(w, words)[:2], 0
    steps = 2 * len(words) - 1
    if isinstance(encoder, nn.Spinn):
        vector, tree, log_prob, _ = naive.spinn(w, words, gold)
        return vector, tree, -encoder.transition_weight * log_prob / steps
    vector, tree, log_prob, entropy = naive.spinn(w, words, found)
    return vector, tree, 3 * log_prob - encoder.entropy_weight * entropy / steps


def assert_matches_naive(encoder, lengths):
    """Vectors, trees and all gradients, against each sentence by itself in float64."""
    weight = encoder.cell.W
    tolerance = 1e-9 if weight.dtype == torch.float64 else 2e-4
    encoder._noise = fixed_noise
    tokens, mask = scattered_batch(lengths, encoder.input_dim, weight.dtype, weight.device)
    probe = torch.randn(len(lengths), encoder.hidden_dim, dtype=torch.float64)
    parse = encoder.parse(tokens, mask, gold_for(lengths, weight.device))
    total = (parse.vectors * probe.to(weight)).sum()
    for extra, factor in ((parse.loss, 1), (parse.log_prob, 3)):
        total = total if extra is None else total + factor * extra.sum()
    total.backward()

    def exact(tensor):
        return tensor.detach().cpu().double().clone().requires_grad_()

    def assert_close(actual, expected):
        torch.testing.assert_close(exact(actual), exact(expected), rtol=tolerance, atol=tolerance)

    w, words = {name: exact(value) for name, value in encoder.state_dict().items()}, exact(tokens)
    expected_total = words[mask.cpu()].sum() * 0
    for row, length in enumerate(lengths):
        if not length:
            assert parse.trees[row] is None
            assert not parse.vectors[row].any()
            continue
        found = naive.nested(parse.trees[row])
        vector, tree, extra = reference(encoder, w, words[row][mask[row].cpu()], found)
        assert found == tree
        assert_close(parse.vectors[row], vector)
        assert parse.spans[row, : length - 1].tolist() == [
            *map(list, parse.trees[row].spans_by_gap())
        ]
        expected_total = expected_total + vector @ probe[row] + extra
    assert_close(total, expected_total)
    expected_total.backward()
    for actual, expected in [
        (tokens, words),
        *((p, w[name]) for name, p in encoder.named_parameters()),
    ]:
        assert_close(
            *(torch.zeros_like(t) if t.grad is None else t.grad for t in (actual, expected))
        )

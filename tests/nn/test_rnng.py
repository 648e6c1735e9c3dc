import math
import random
from collections import Counter

import pytest
import torch

from lt_plugin import nn
from lt_plugin.nn.rnng import search
from lt_plugin.nn.rnng.actions import to_actions, to_brackets
from tests.nn import naive_rnng as naive
from tests.nn.cases import DEVICES, needs_new_torch
from tests.nn.test_portable import Calls


def make(vocab_size=7, num_labels=2, dim=5, seed=0, **settings):
    """Its weights are large, so that its distributions are far from uniform."""
    torch.manual_seed(seed)
    model = nn.Rnng(vocab_size, num_labels, dim, **settings).double().eval()
    for parameter in model.parameters():
        parameter.data.normal_(0, 0.7)
    return model


def random_brackets(rng, start, end, labels=2):
    """A tree with unary chains and nodes of any width."""
    brackets = [(rng.randrange(labels), start, end)]
    cuts = [start, *(k for k in range(start + 1, end) if rng.random() < 0.5), end]
    for left, right in zip(cuts, cuts[1:], strict=False):
        if rng.random() < (0.3 if right - left == 1 else 0.7):
            brackets += random_brackets(rng, left, right, labels)
    return brackets


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("seed", "layers"), [(0, 1), (1, 2), (2, 3)])
def test_levels_give_the_probabilities_and_gradients_of_actions(seed, layers, device):
    model, rng = make(seed=seed, layers=layers).to(device), random.Random(seed)
    lengths = [5, 1, 9, 2, 9]
    trees = [random_brackets(rng, 0, length) for length in lengths]
    words, weights = torch.randint(7, (5, 10), device=device), torch.rand(5, device=device)
    rows = zip(words, lengths, trees, strict=True)
    expected = torch.stack([naive.joint(model, row[:length], tree) for row, length, tree in rows])
    found = model(words, trees)
    torch.testing.assert_close(found, expected)
    gradients = (
        torch.autograd.grad((log_probs * weights).sum(), list(model.parameters()))
        for log_probs in (found, expected)
    )
    torch.testing.assert_close(*gradients)


def test_a_batch_with_no_node_below_its_roots():
    model, words = make(), torch.tensor([[3]])
    torch.testing.assert_close(model(words, [[(1, 0, 1)]])[0], naive.joint(model, [3], [(1, 0, 1)]))


def test_actions_and_brackets_are_inverses():
    rng = random.Random(0)
    for length in range(1, 30):
        brackets = random_brackets(rng, 0, length)
        assert to_brackets(to_actions(brackets, length)) == brackets


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ([], "from 1 to 3 words"),
        ([(0, 0, 4)], "from 1 to 3 words"),
        ([(0, 1, 3)], "must cover all"),
        ([(2, 0, 3)], "labels must be from 0 to 1"),
        ([(0, 0, 3), (0, 0, 2), (0, 1, 3)], "crosses"),
        ([(0, 0, 3), (0, 1, 2), (0, 0, 1)], "out of order"),
        ([(0, 0, 3), (0, 3, 3)], "empty"),
    ],
)
def test_a_bad_tree_is_refused(tree, message):
    with pytest.raises(ValueError, match=message):
        make()(torch.zeros(1, 3, dtype=torch.long), [tree])


def assert_same_search(parse, finished, bits):
    assert parse.surprisal == pytest.approx(bits, abs=1e-9)
    assert [d.brackets for d in parse.derivations] == [to_brackets(h.actions) for h in finished]
    scores = [hypothesis.log_prob.item() for hypothesis in finished]
    assert [d.log_prob for d in parse.derivations] == pytest.approx(scores, abs=1e-9)
    assert parse.log_prob == pytest.approx(naive.total(finished), abs=1e-9)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("beam", "word_beam", "common"), [(1, 1, 256), (4, 3, 3), (3, 6, 5)])
def test_search_equals_the_naive_search(beam, word_beam, common, device, monkeypatch):
    monkeypatch.setattr(search, "COMMON_WORDS", common)
    limits = {"max_open": 4, "max_opens_in_a_row": 2}
    model = make(seed=beam, beam_size=beam, word_beam_size=word_beam, **limits).to(device)
    words, lengths = torch.randint(7, (3, 6), device=device), [3, 6, 1]
    for parse, row, length in zip(model.parse(words, lengths), words, lengths, strict=True):
        assert_same_search(parse, *naive.search(model, row[:length], beam, word_beam))


def test_a_beam_that_holds_everything_equals_brute_force():
    model = make(layers=1, beam_size=10**6, word_beam_size=10**6, max_open=2)
    finished, bits = naive.search(model, [2, 6, 0])
    assert len(finished) == 2 * 41  # Two roots, over each run of words and two kinds of phrase.
    assert_same_search(model.parse(torch.tensor([[2, 6, 0]]))[0], finished, bits)


def test_surprisal_depends_on_neither_later_words_nor_the_batch():
    model = make(300, 3, 16, beam_size=8, word_beam_size=3, max_open=6).float()
    words = torch.randint(300, (6, 12))
    words[:, :5] = words[0, :5]
    alone = model.parse(words[:1, :5])[0].surprisal
    for parse in model.parse(words, [12, 5, 6, 9, 12, 7]):
        assert parse.surprisal[:5] == pytest.approx(alone, abs=1e-3)
        assert min(parse.surprisal) >= 0


def test_samples_follow_the_model():
    model = make(vocab_size=2, seed=3)
    model.actions.bias.data[:2] += 2
    generator = torch.Generator().manual_seed(0)
    samples = model.sample(2000, 6, generator)
    counts = Counter((tuple(s.words), tuple(s.brackets)) for s in samples if s)
    assert max(len(words) for words, _ in counts) == 6
    for (words, brackets), count in counts.most_common(8):
        expected = 2000 * naive.joint(model, words, brackets).exp().item()
        assert abs(count - expected) < 4 * math.sqrt(expected)
    assert model.sample(2000, 6, generator.manual_seed(0)) == samples


def test_a_grammar_that_never_stops_gives_no_sample():
    model = make(beam_size=2, max_open=5)
    model.actions.bias.data[2:] += 100
    assert model.sample(2, 3) == [None, None]
    assert model.parse(torch.tensor([[1, 2]]))[0].derivations


def test_weights_that_are_not_finite_give_no_tree():
    model = make()
    model.summary.bias.data[0] = math.nan
    assert model.parse(torch.tensor([[1, 2]]))[0].derivations == []


def calls_on_meta(lengths):
    """A meta tensor has no values, so any read back to the host raises."""
    model = make().to("meta").train()
    words = torch.empty(len(lengths), max(lengths), dtype=torch.long, device="meta")
    trees = [[(0, start, length) for start in range(length - 1)] for length in lengths]
    with Calls() as mode:
        model(words, trees).sum().backward()
    assert model.word_vectors.grad.is_meta
    return mode.calls


@needs_new_torch
def test_calls_are_linear_in_length_and_stay_on_the_device():
    short, medium, long = (calls_on_meta([n, 2]) for n in (3, 4, 5))
    assert len(long) - len(medium) == len(medium) - len(short)
    assert len(calls_on_meta([3, 2] * 8)) == len(calls_on_meta([3, 2] * 2))
    on_host = [op for op, tensors in long if any(not t.is_meta and t.dim() for t in tensors)]
    assert [op for op in on_host if not op.startswith("lift_fresh")] == ["_to_copy.default"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("weights", [torch.float32, torch.bfloat16])
@needs_new_torch
def test_low_precision_keeps_probabilities_in_float32(weights, device):
    model, words = nn.Rnng(7, 2, 8).eval().to(device), torch.randint(7, (1, 6), device=device)
    trees = [random_brackets(random.Random(0), 0, 6)]
    exact, (parse,) = model(words, trees), model.parse(words)
    with torch.autocast(device, torch.bfloat16, enabled=weights == torch.float32):
        rounded, (rounded_parse,) = model.to(weights)(words, trees), model.parse(words)
    rounded.sum().backward()
    torch.testing.assert_close(rounded, exact, rtol=0.02, atol=0)
    assert rounded_parse.surprisal == pytest.approx(parse.surprisal, rel=0.1)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())

"""The grammar against brute force over all trees and all their symbols."""

import copy
import math
from collections import Counter
from itertools import product

import pytest
import torch

from lt_plugin import nn
from lt_plugin.nn.pcfg import MAX_LENGTH
from tests.nn import naive
from tests.nn.cases import needs_new_torch, needs_numba

N, M, WORDS = 2, 3, 4


@pytest.fixture(params=["portable", pytest.param("fused", marks=needs_numba)])
def grammar(request):
    torch.manual_seed(0)
    grammar = nn.Pcfg(WORDS, N, M, symbol_dim=4, word_dim=3, backend=request.param)
    return grammar.double() if request.param == "portable" else grammar


def derivations(rules, words, tree, start=0):
    """Each way to give the tree's nodes symbols: the top one, P, and the (span, symbol) pairs."""
    if isinstance(tree, int):
        for t in range(M):
            yield N + t, rules.words[words[tree], t].exp(), [((tree, tree + 1), N + t)]
        return
    sides = (list(derivations(rules, words, child)) for child in tree)
    for a, (b, p_left, left), (c, p_right, right) in product(range(N), *sides):
        p = rules.children[b, 0, a] * rules.children[c, 1, a] * p_left * p_right
        yield a, p, [((left[0][0][0], right[0][0][1]), a), *left, *right]


def brute_force(rules, words):
    """P(sentence), and the posterior of each (span, symbol)."""
    total, joint = 0, Counter()
    for tree in naive.all_trees(0, len(words)):
        for top, p, labelled in derivations(rules, words, tree):
            p = p * rules.root[top].exp()
            total = total + p
            joint.update(dict.fromkeys(labelled, p.item()))
    return total, {key: p / total.item() for key, p in joint.items()}


def test_the_rules_are_distributions(grammar):
    rules = grammar.rules()
    sums = rules.root.exp().sum(0, keepdim=True), rules.children.sum(0), rules.words.exp().sum(0)
    assert torch.cat([each.flatten() for each in sums]).tolist() == pytest.approx(
        [1] * (1 + 2 * N + M)
    )


def test_probabilities_and_gradients(grammar):
    words, lengths = torch.randint(WORDS, (4, 4)), [2, 4, 1, 3]
    rules = grammar.rules()
    rows = zip(words, lengths, strict=True)
    expected = torch.stack([brute_force(rules, row[:n])[0].log() for row, n in rows])
    found = grammar(words, lengths)
    torch.testing.assert_close(found, expected)
    weights = [*grammar.parameters()]
    gradients = (torch.autograd.grad(x.square().sum(), weights) for x in (found, expected))
    tolerance = 1e-4 if found.dtype == torch.float32 else 1e-9
    torch.testing.assert_close(*gradients, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_marginals_categories_and_the_best_tree(grammar, mode):
    words, lengths = torch.randint(WORDS, (4, 4)), [3, 4, 1, 4]
    with mode():
        parse = grammar.parse(words, lengths)
    torch.testing.assert_close(parse.log_prob, grammar(words, lengths))
    for row, length in enumerate(lengths):
        _, posterior = brute_force(grammar.rules(), words[row, :length])
        expected = torch.zeros(4, 5, dtype=grammar.symbols.dtype)
        for (span, symbol), p in sorted(posterior.items(), key=lambda item: -item[1]):
            assert expected[span] > 0 or parse.categories[row][span] == symbol
            expected[span] += p
        torch.testing.assert_close(parse.marginals[row], expected)
        sums = {
            tree: sum(
                expected[span]
                for span, _ in next(derivations(grammar.rules(), words[row], tree))[2]
            )
            for tree in naive.all_trees(0, length)
        }
        assert naive.nested(parse.trees[row]) == max(sums, key=sums.get)


def test_a_final_mark_joins_at_the_root(grammar):
    words = torch.randint(WORDS, (3, 5))
    marked, bare = grammar.parse(words, [5, 2, 1], [True] * 3), grammar.parse(words, [4, 1, 1])
    assert [*map(str, marked.trees)] == [f"( {bare.trees[0]} 4 )", "( 0 1 )", "0"]
    assert torch.equal(marked.log_prob, bare.log_prob)
    assert (marked.marginals[0, 0, 5], marked.categories[0, 0, 5]) == (1, -1)


def test_sentences_of_one_word(grammar):
    words = torch.tensor([[0], [1]])
    expected = torch.stack([brute_force(grammar.rules(), row)[0].log() for row in words])
    parse = grammar.parse(words)
    torch.testing.assert_close(parse.log_prob, expected)
    assert parse.marginals[:, 0, 1].tolist() == pytest.approx([1, 1])


@needs_numba
@pytest.mark.parametrize("sharpness", [1, 3])
def test_the_kernels_match_the_portable_path_in_float64(sharpness):
    torch.manual_seed(0)
    fused = nn.Pcfg(50, 19, 11, symbol_dim=16, word_dim=8, backend="fused")
    fused.symbols.data *= sharpness**2
    fused.word_vectors.data *= sharpness
    portable = copy.deepcopy(fused).double()
    portable.backend = "portable"
    words, lengths, results = torch.randint(50, (6, 30)), [7, 30, 1, 2, 30, 13], []
    for grammar in (fused, portable):
        log_prob = grammar(words, lengths)
        gradients = torch.autograd.grad(log_prob.mean(), [*grammar.parameters()])
        results.append([log_prob, grammar.parse(words, lengths).marginals, *gradients])
    torch.testing.assert_close(*results, check_dtype=False, rtol=1e-3, atol=1e-3)


def results_of_both_paths(fused, words, lengths, potentials):
    """Log P, marginals and gradients, from the kernels and from the portable path in float64."""
    portable = copy.deepcopy(fused).double()
    portable.backend = "portable"
    for grammar in (fused, portable):
        log_prob = grammar(words, lengths, potentials)
        gradients = torch.autograd.grad(log_prob.mean(), [*grammar.parameters()])
        yield log_prob, grammar.marginals(words, lengths, potentials), gradients


def sharp_grammar(sharpness, nonterminals=5, preterminals=4):
    grammar = nn.Pcfg(50, nonterminals, preterminals, symbol_dim=8, word_dim=8, backend="fused")
    grammar.symbols.data *= sharpness
    grammar.word_vectors.data *= sharpness
    return grammar


@needs_numba
@pytest.mark.parametrize("seed", range(24))
def test_extreme_weights_and_potentials(seed):
    torch.manual_seed(seed)
    fused = sharp_grammar([1, 4, 8, 12][seed % 4])
    words, lengths = torch.randint(50, (4, 16)), [16, *torch.randint(1, 17, (3,)).tolist()]
    potentials = torch.randn(4, 16, 17) * [0, 10, 200][seed % 3]
    if seed % 2:  # Right-branching trees stay possible.
        ends_early = torch.arange(17) < torch.tensor(lengths)[:, None, None]
        potentials[ends_early & (torch.rand(4, 16, 17) < 0.5)] = -math.inf
    found, expected = results_of_both_paths(fused, words, lengths, potentials)
    torch.testing.assert_close(found[0].double(), expected[0], rtol=1e-5, atol=1e-4)
    torch.testing.assert_close(found[1].double(), expected[1], rtol=0, atol=1e-3)
    for gradient, exact in zip(found[2], expected[2], strict=True):
        assert (gradient - exact).norm() <= 1e-3 * (1 + exact.norm())


@needs_numba
def test_sharp_rules_on_the_longest_sentence():
    """All its words are the same, so the exact chart needs only one cell for each width."""
    torch.manual_seed(0)
    fused = sharp_grammar(5)
    root, children, words = (each.detach() for each in copy.deepcopy(fused).double().rules())
    word, size = words.amax(1).argmin(), fused.nonterminals
    as_child = torch.empty(MAX_LENGTH + 1, 2, size, dtype=torch.float64)
    as_child[1] = (words[word, :, None, None] + children[size:].log()).logsumexp(0)
    for width in range(2, MAX_LENGTH + 1):
        inside = (as_child[1:width, 0] + as_child[1:width, 1].flip(0)).logsumexp(0)
        as_child[width] = (inside[:, None, None] + children[:size].log()).logsumexp(0)
    expected = (inside + root[:size]).logsumexp(0).item()
    assert expected < -5000
    assert fused(word.expand(1, MAX_LENGTH)).item() == pytest.approx(expected, rel=1e-5)


def test_a_second_derivative_is_refused(grammar):
    log_prob = grammar(torch.randint(WORDS, (2, 4))).sum()
    (gradient,) = torch.autograd.grad(log_prob, grammar.symbols, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        gradient.square().sum().backward()


@needs_new_torch
def test_the_portable_path_stays_on_its_device():
    grammar = nn.Pcfg(WORDS, N, M).to("meta")
    words = torch.zeros(3, 5, dtype=torch.long, device="meta")
    grammar(words, [5, 1, 3]).sum().backward()
    assert grammar.symbols.grad.is_meta


@pytest.mark.parametrize("backend", ["portable", pytest.param("fused", marks=needs_numba)])
def test_a_long_sentence_does_not_underflow(backend):
    grammar = nn.Pcfg(1000, 4, 4, backend=backend)
    parse = grammar.parse(torch.randint(1000, (1, 60)))
    assert -math.inf < parse.log_prob < -300
    assert parse.marginals.sum().item() == pytest.approx(2 * 60 - 1, rel=1e-3)


@pytest.mark.parametrize("lengths, message", [([0], "from 1 to 600"), ([513], "max_length is 512")])
def test_bad_lengths(grammar, lengths, message):
    with pytest.raises(ValueError, match=message):
        grammar(torch.zeros(1, 600, dtype=torch.long), lengths)


def test_potentials(grammar):
    words, potentials = torch.randint(WORDS, (1, 3)), torch.randn(1, 3, 4).to(grammar.start)
    rules, total, expected = grammar.rules(), 0, torch.zeros_like(potentials[0])
    for tree in naive.all_trees(0, 3):
        for top, p, labelled in derivations(rules, words[0], tree):
            added = sum(potentials[0].triu(2)[span] for span, _ in labelled)
            p = p * (rules.root[top] + added).exp()
            total = total + p
            for span, _ in labelled:
                expected[span] += p.item()
    found = grammar(words, None, potentials)[0]
    torch.testing.assert_close(found, total.log())
    torch.testing.assert_close(
        *(torch.autograd.grad(x, grammar.symbols) for x in (found, total.log()))
    )
    torch.testing.assert_close(grammar.marginals(words, None, potentials)[0], expected / total)


@pytest.mark.parametrize("nonterminals, preterminals", [(1, 9), (8, 1)])
def test_prefix_probabilities_against_all_sentences(nonterminals, preterminals):
    """With many nonterminals most derivations never end. Either way, few finite ones are long."""
    torch.manual_seed(1)
    grammar = nn.Pcfg(2, nonterminals, preterminals, symbol_dim=4, word_dim=3).double()
    grammar.symbols.data *= 0.5
    grammar.word_vectors.data *= 3
    sentences = [words for n in range(1, 12) for words in product(range(2), repeat=n)]
    padded = torch.tensor([[*words, *[0] * (11 - len(words))] for words in sentences])
    with torch.no_grad():
        probabilities = grammar(padded, [*map(len, sentences)]).exp()
    sums = Counter()
    for words, p in zip(sentences, (probabilities / probabilities.sum()).tolist(), strict=True):
        sums.update({words[:k]: p for k in range(5) if k <= len(words)})
    rows = [*product(range(2), repeat=4)]
    found = grammar.prefix_log_probs(torch.tensor(rows), [4] * 15 + [2]).exp()
    for row, length, prefixes in zip(rows, [4] * 15 + [2], found.tolist(), strict=True):
        expected = [sums[row[:k]] for k in range(length + 1)]
        assert prefixes[: length + 1] == pytest.approx(expected, rel=5e-3)


def test_a_prefix_ends_the_sentence_or_goes_on_by_one_word():
    torch.manual_seed(0)
    grammar = nn.Pcfg(WORDS, N, 3 * M, symbol_dim=4, word_dim=3).double()
    words = torch.randint(WORDS, (40,)).repeat(WORDS, 1)
    words[:, -1] = torch.arange(WORDS)
    prefixes = grammar.prefix_log_probs(words)
    total = torch.cat([prefixes[:, -1], grammar(words[:1], [39])]).logsumexp(0)
    assert total.item() == pytest.approx(prefixes[0, -2].item(), abs=1e-9)

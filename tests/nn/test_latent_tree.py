import pytest
import torch

from lt_plugin import nn
from tests.nn.cases import make, scattered_batch

WRAPPABLE = ["cky", "bssr", "random_tree", "st_gumbel", "beam_tree", "rae"]


@pytest.mark.parametrize("name", WRAPPABLE)
def test_each_word_gets_its_leaf_its_constituents_and_the_sentence(name):
    module, lengths = nn.LatentTree(make(name)).eval(), [5, 0, 1, 3]
    tokens, mask = scattered_batch(lengths, 3)
    outputs = module(tokens, mask.long())
    assert outputs.shape == (*mask.shape, module.get_output_dim()) and not outputs[~mask].any()
    for row in (0, 2, 3):
        alone = module.encoder.parse(tokens[row, mask[row]][None], nodes=True)
        for k, (leaf, output) in enumerate(
            zip(alone.leaves[0], outputs[row, mask[row]], strict=True)
        ):
            above = alone.nodes[0, [a <= k < b for a, b in alone.spans[0].tolist()]]
            attended = (above @ module.query(leaf) / 2).softmax(0) @ above
            torch.testing.assert_close(output, torch.cat([leaf, attended, alone.vectors[0]]))


@pytest.mark.parametrize("name", ["cky", "bssr", "st_gumbel", "beam_tree"])
def test_the_parser_still_learns(name):
    module = nn.LatentTree(make(name)).train()
    module(*scattered_batch([9, 9, 6, 1, 0], 3)).square().sum().backward()
    assert all(p.grad.any() and p.grad.isfinite().all() for p in module.parameters())


def test_a_batch_without_words():
    outputs = nn.LatentTree(make("cky"))(torch.randn(2, 3, 3), torch.zeros(2, 3))
    assert torch.equal(outputs, torch.zeros(2, 3, 12))


@pytest.mark.parametrize("name", ["tree_lstm", "spinn", "rl_spinn"])
def test_an_encoder_that_needs_more_is_refused(name):
    with pytest.raises(ValueError, match="no gold tree or reward"):
        nn.LatentTree(make(name))


def test_a_dropped_loss_warns():
    for host in (make("rae"), nn.LatentTree(make("rae"))):
        with pytest.warns(UserWarning, match="which its host drops"):
            host.train()(torch.randn(1, 3, 3))

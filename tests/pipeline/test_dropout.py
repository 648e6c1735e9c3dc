import pytest
import torch

from lt_plugin.pipeline.task.dropout import dropout_by_word


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_a_word_has_one_mask_in_a_batch_and_another_in_the_next(dtype):
    torch.manual_seed(0)
    vectors, ids = torch.randn(40, 101).to(dtype), torch.randint(40, (30, 20))
    ids[:2] = torch.arange(40).view(2, 20)
    dropped = dropout_by_word(vectors[ids], 0.5)
    by_word = dropped[:2].flatten(0, 1)
    assert dropped.equal(by_word[ids])
    kept = by_word != 0
    assert by_word.equal(2 * vectors * kept)
    assert kept.float().mean() == pytest.approx(0.5, abs=0.05)
    assert len(kept.unique(dim=0)) > 25
    assert not dropout_by_word(vectors[ids], 0.5).equal(dropped)


def test_the_gradient_passes_through_the_kept_numbers():
    words = torch.randn(3, 5, 8, requires_grad=True)
    dropped = dropout_by_word(words, 0.5)
    dropped.sum().backward()
    assert words.grad.equal(2.0 * (dropped != 0))

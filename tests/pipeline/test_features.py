"""Word vectors from a pretrained encoder, and the file that keeps them."""

import pytest
import torch

from lt_plugin.errors import SettingError
from lt_plugin.pipeline.feature_store import FeatureStore
from lt_plugin.pipeline.features import PretrainedFeatures
from tests.languages import tiny_encoder


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


def test_a_word_is_the_mean_of_its_pieces_and_of_the_layers(name):
    from transformers import AutoModel, AutoTokenizer

    inputs = AutoTokenizer.from_pretrained(name)("the cats.", return_tensors="pt")
    states = AutoModel.from_pretrained(name)(**inputs, output_hidden_states=True).hidden_states
    _, the, cat, s, stop, _ = (states[1][0] + states[2][0]) / 2
    features = PretrainedFeatures(name, [1, 2])
    found = features([["a"] * 9, ["the", "cats", "\u200b", "."]])[1]
    expected = torch.stack([the, (cat + s) / 2, 0 * the, stop, *[0 * the] * 5])
    torch.testing.assert_close(found, expected)
    assert not features.state_dict()


def test_a_sentence_may_be_longer_than_the_window(name):
    features, words = PretrainedFeatures(name), ["the", "old", "fox", "feeds", "a"] * 12
    found = features([words])[0]
    assert features.layers == [2] and found.norm(dim=1).min() > 1
    torch.testing.assert_close(found[:12], features([words[:16]])[0, :12])


def test_the_store_encodes_each_sentence_once(name, tmp_path):
    features, encoded = PretrainedFeatures(name), []
    expected = features([["a", "cat"]])[0]
    features.register_forward_pre_hook(lambda _, inputs: encoded.extend(inputs[0]))
    FeatureStore(tmp_path / "file", features)([["a", "cat"], ["("]])
    found = FeatureStore(tmp_path / "file", features)([["-LRB-"], ["fox"], ["a", "cat"]])
    assert encoded == [["a", "cat"], ["("], ["fox"]]
    torch.testing.assert_close(found[2], expected, atol=2e-3, rtol=2e-3)
    other = FeatureStore(tmp_path / "file", PretrainedFeatures(name, [3]))([["a", "cat"]])
    assert not torch.equal(other[0], found[2])


def test_mistakes_are_named(name, tmp_path):
    with pytest.raises(SettingError, match="has layers 1 to 3, not"):
        PretrainedFeatures(name, [4])
    with pytest.raises(SettingError, match="cannot load the model"):
        PretrainedFeatures(str(tmp_path))
    (tmp_path / "notes").write_text("These are not features.")
    with pytest.raises(SettingError, match="notes: cannot keep features there"):
        FeatureStore(tmp_path / "notes", PretrainedFeatures(name))([["a"]])

"""The trait `reward` decides whether a model trains its encoder by REINFORCE."""

import pytest
import torch
from allennlp.data import Vocabulary
from allennlp.modules import Embedding
from allennlp.modules.seq2vec_encoders import BagOfEmbeddingsEncoder
from allennlp.modules.text_field_embedders import BasicTextFieldEmbedder

from lt_plugin.models.latent_tree_nli import LatentTreeNli
from lt_plugin.nn import Parse, Traits


@pytest.mark.parametrize("reward", [True, False])
def test_reinforce_follows_the_trait(reward):
    encoder = BagOfEmbeddingsEncoder(4)
    encoder.traits = Traits(reward=reward)
    model = LatentTreeNli(Vocabulary(), BasicTextFieldEmbedder({"t": Embedding(4, 2)}), encoder)
    logits, log_prob = torch.eye(2, 3, requires_grad=True), torch.zeros(4, requires_grad=True)
    parse = Parse(None, None, [], log_prob=log_prob)
    model._loss(logits, torch.tensor([0, 2]), parse).backward()
    assert (log_prob.grad is not None) == reward

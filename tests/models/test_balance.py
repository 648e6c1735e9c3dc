"""With `balance_labels`, the training loss is the mean over labels of each label's mean."""

import pytest
import torch
from allennlp.data import Vocabulary
from allennlp.modules import Embedding
from allennlp.modules.seq2vec_encoders import BagOfEmbeddingsEncoder
from allennlp.modules.text_field_embedders import BasicTextFieldEmbedder

from lt_plugin.models.latent_tree_nli import LatentTreeNli
from lt_plugin.models.objectives import NO_LABEL_ID
from lt_plugin.nn import Parse

LOGITS = torch.randn(5, 3, generator=torch.Generator().manual_seed(0))


def loss(labels, balance=True, training=True):
    embedder = BasicTextFieldEmbedder({"t": Embedding(4, 2)})
    model = LatentTreeNli(Vocabulary(), embedder, BagOfEmbeddingsEncoder(4), balance_labels=balance)
    return model.train(training)._loss(LOGITS, torch.tensor(labels), Parse(None, None, [])).item()


def test_only_training_gives_each_label_the_same_weight():
    labels = [0, 0, 0, 2, NO_LABEL_ID]
    rows = -LOGITS.log_softmax(-1)[range(4), labels[:4]]
    assert loss(labels) == pytest.approx((rows[:3].mean() + rows[3]).item() / 2)
    assert loss(labels, balance=False) == pytest.approx(rows.mean().item())
    assert loss(labels, training=False) == pytest.approx(rows.mean().item())


def test_a_batch_without_labels_has_no_loss():
    assert loss([NO_LABEL_ID] * 5) == 0

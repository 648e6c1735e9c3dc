"""Models with random weights, as if they had been loaded from an archive."""

import json

import torch
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary
from allennlp.models import Archive, Model

from lt_plugin.models.archive.loaded_model import LoadedModel

WORDS = {"tokens": {"type": "embedding", "embedding_dim": 8}}


def untrained(encoder, embedders=WORDS, reader=None, kind="latent_tree_classifier", **settings):
    torch.manual_seed(0)
    vocab = Vocabulary()
    vocab.add_tokens_to_namespace(["the", "old", "fox", "chases", "a", "hen", ".", "'s", "("])
    vocab.add_tokens_to_namespace(list("thefoxaTc^$"), "token_characters")
    vocab.add_tokens_to_namespace(["good", "bad", "so-so"], "labels")
    field = "seq2vec_encoder" if kind == "basic_classifier" else "encoder"
    model = {"type": kind, "text_field_embedder": {"token_embedders": embedders}, field: encoder}
    config = Params({"model": model | settings, "reader": {"type": "sentences", **(reader or {})}})
    params = config.duplicate()
    made = DatasetReader.from_params(params["reader"])
    model = Model.from_params(params["model"], vocab=vocab)
    return LoadedModel(Archive(model, config, made, made, None))


def encoder(kind="cky", input_dim=8, **settings):
    """One of ours, without kernels, which would have to be compiled."""
    portable = {"backend": "portable"} if kind in ("cky", "bssr", "beam_tree", "st_gumbel") else {}
    return {"type": kind, "input_dim": input_dim, "hidden_dim": 6, **portable, **settings}


def tiny_roberta(folder):
    """The folder of an untrained RoBERTa, whose pieces are bytes and a few words."""
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizerFast

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    pieces += ["Ġt", "he", "Ġthe", "Ġa", "Ġb"]
    folder.mkdir()
    (folder / "vocab.json").write_text(json.dumps({piece: k for k, piece in enumerate(pieces)}))
    (folder / "merges.txt").write_text(
        "#version: 0.2\nĠ t\nh e\nĠt he\nĠ a\nĠ b\n", encoding="utf-8"
    )
    RobertaTokenizerFast(str(folder / "vocab.json"), str(folder / "merges.txt")).save_pretrained(
        folder
    )
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 1, "intermediate_size": 8}
    config = RobertaConfig(vocab_size=len(pieces), hidden_size=8, **sizes)
    RobertaModel(config).save_pretrained(folder)
    return str(folder)

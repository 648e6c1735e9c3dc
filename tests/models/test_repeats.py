"""A sentence that a batch has more than once is encoded once, with the same results."""

from contextlib import contextmanager

import pytest
import torch
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.data.token_indexers import TokenCharactersIndexer
from allennlp.models import Model

from lt_plugin import load
from lt_plugin.data.batching.collator import WholeBatchCollator
from lt_plugin.data.readers.nli import NliReader
from lt_plugin.files.row import Row
from lt_plugin.models.field_embedder import row_keys
from lt_plugin.nn.encoder import watching

PAIRS = [("a b c d", "a b"), ("a b c d", "c"), ("a b", "b c a"), ("a b c d", "a b")]
DISTINCT = 4


def new_model(encoder, instances, dropout=0.0):
    vocab = Vocabulary.from_instances(instances)
    for instance in instances:
        instance.index_fields(vocab)
    sizes = ("input_size", "hidden_size") if encoder == "lstm" else ("input_dim", "hidden_dim")
    settings = {
        "type": "latent_tree_nli",
        "text_field_embedder": {"token_embedders": {"tokens": {"embedding_dim": 3}}},
        "encoder": {"type": encoder, **dict.fromkeys(sizes, 3)},
        "dropout": dropout,
    }
    torch.manual_seed(0)
    return Model.from_params(Params(settings), vocab=vocab).double()


def read(pairs, reader=None):
    reader = reader or NliReader()
    instances = [reader.text_to_instance(*pair, "neutral") for pair in pairs]
    for instance in instances:
        reader.apply_token_indexers(instance)
    return instances


@contextmanager
def rows_encoded():
    """Gives a list that gains the number of rows in each call of an encoder."""
    counts = []

    def count(encoder, call):
        parse = call()
        counts.append(len(parse.lengths))
        return parse

    with watching(count):
        yield counts


@pytest.mark.parametrize("encoder", ["bssr", "cky", "rae", "lstm"])
@pytest.mark.parametrize("with_metadata", [True, False])
def test_a_batch_has_the_loss_and_gradients_of_its_rows_alone(encoder, with_metadata):
    instances = read(PAIRS)
    model = new_model(encoder, instances).train()

    def loss(rows):
        batch = WholeBatchCollator()(rows)
        return model(**batch if with_metadata else batch | {"metadata": None})["loss"]

    together = loss(instances)
    alone = torch.stack([loss([instance]) for instance in instances]).mean()
    torch.testing.assert_close(together, alone)
    weights = list(model.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(each, weights) for each in (together, alone)))


@pytest.mark.parametrize(
    "encoder, mode, expected",
    [
        ("bssr", "training", DISTINCT),
        ("bssr", "evaluation", DISTINCT),
        ("bssr", "saliency", 2 * len(PAIRS)),
        ("st_gumbel", "training", 2 * len(PAIRS)),
        ("rl_spinn", "training", 2 * len(PAIRS)),
        ("st_gumbel", "evaluation", DISTINCT),
    ],
)
def test_repeats_are_shared_unless_each_needs_its_own_result(encoder, mode, expected):
    instances = read(PAIRS)
    model = new_model(encoder, instances).train(mode == "training")
    with rows_encoded() as counts, torch.set_grad_enabled(mode != "evaluation"):
        model(**WholeBatchCollator()(instances))
    assert counts == [expected]


def test_dropout_gives_a_word_of_both_sentences_one_mask_and_stops_in_evaluation():
    instances = read([("a b c d e f", "f e d c b a")])
    model, seen = new_model("lstm", instances, dropout=0.5), []
    model.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    for training in (True, False):
        model.train(training)(**WholeBatchCollator()(instances))
    (premise, hypothesis), evaluated = seen
    assert premise.equal(hypothesis.flip(0)) and not premise.all() and evaluated.all()


def test_the_same_words_with_other_trees_stay_apart():
    reader, trees = NliReader(), ["( ( a b ) c )", "( a ( b c ) )"]
    fields = {"sentence1_binary_parse": trees[0], "sentence2_binary_parse": trees[1]}
    fields = {key.replace("_", ""): tree for key, tree in fields.items()}
    instance = reader.instance(reader.input.example(Row("pairs", 1, fields)))
    reader.apply_token_indexers(instance)
    found = new_model("tree_lstm", [instance]).eval().forward_on_instance(instance)
    assert [found["premise_tree"], found["hypothesis_tree"]] == trees


def test_an_instance_whose_tokens_were_changed_is_no_repeat():
    first, changed, expected = instances = read([PAIRS[0], PAIRS[0], ("a b c a", "a b")])
    model = new_model("cky", instances).eval()
    changed.fields["premise"] = expected["premise"]
    found = model.forward_on_instances([first, changed, expected])
    assert found[0]["probs"] != found[1]["probs"] == found[2]["probs"]


def test_the_same_letters_in_other_words_are_no_repeat():
    indexers = {"tokens": TokenCharactersIndexer("letters", min_padding_length=1)}
    (instance,) = read([("ab cd", "abcd")], NliReader(token_indexers=indexers))
    instance.index_fields(Vocabulary.from_instances([instance]))
    batch = WholeBatchCollator()([instance])
    assert row_keys(batch["premise"]) != row_keys(batch["hypothesis"])


def test_prediction_encodes_each_sentence_once(archive):
    model = load(archive)
    alone = [model.predict(pair) for pair in PAIRS]
    with rows_encoded() as counts:
        together = model.predict(PAIRS)
    assert counts == [DISTINCT]
    for found, expected in zip(together, alone, strict=True):
        assert found.pop("probs") == pytest.approx(expected.pop("probs"))
        assert found == expected


def test_sharing_can_be_turned_off_in_an_archive_its_export_and_a_shipped_model(archive, tmp_path):
    off = {"model.encode_once": False}
    load(archive, overrides=off).export(tmp_path / "export")
    for model in (
        load(archive, None, off),
        load(tmp_path / "export"),
        load("bssr-snli", None, off),
    ):
        with rows_encoded() as counts:
            model.predict(PAIRS)
        assert counts == [2 * len(PAIRS)]

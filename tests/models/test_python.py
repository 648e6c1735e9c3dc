"""`lt_plugin.load`, and AllenNLP's interpreters."""

import pickle

import numpy as np
import pytest
import torch
from allennlp.data import Batch, TextFieldTensors
from allennlp.interpret.saliency_interpreters import SimpleGradient
from allennlp.models import Model
from allennlp.predictors import Predictor

import lt_plugin
from lt_plugin.data import InputError
from lt_plugin.errors import SettingError
from lt_plugin.models.archive.loaded_model import LoadedModel
from lt_plugin.models.archive.opening import cuda_number
from lt_plugin.nn import Bssr, Cky, Parse
from lt_plugin.pipeline import running
from lt_plugin.pipeline.limits import Limits
from lt_plugin.trees import Tree, right_branching
from tests.runs import PAIR, predict

SENTENCES = ["The old fox chases a hen.", "Zebras", "the owl (the old owl) feeds", "a hen"]


@pytest.fixture(scope="module")
def model(archive):
    return lt_plugin.load(archive)


def test_a_list_gives_what_its_sentences_give_alone(model, monkeypatch):
    monkeypatch.setattr(model, "batch_size", 3)
    vectors = model.encode(SENTENCES)
    assert vectors.shape == (4, 100) and model.encode([]).shape == (0, 100)
    np.testing.assert_allclose(vectors, [model.encode(s) for s in SENTENCES], atol=1e-6)
    assert model.parse(SENTENCES) == [model.parse(sentence) for sentence in SENTENCES]
    assert model.parse(SENTENCES[0]).tokens == ("The", "old", "fox", "chases", "a", "hen", ".")


def test_tokens_are_not_split_again(model):
    tokens = ["We", "'ve", "-LRB-", "U.S."]
    tree = model.parse(tokens, tokenized=True)
    assert list(tree.tokens) == tokens
    assert model.parse([tokens]) == model.parse([" ".join(tokens)], tokenized=True) == [tree]


def test_phrases(model):
    words = model.parse(SENTENCES[0]).tokens
    phrases = model.phrases(SENTENCES[0])
    assert tuple(phrase.span for phrase in phrases) == model.parse(SENTENCES[0]).spans
    assert phrases[0].text == "The old fox chases a hen."
    np.testing.assert_allclose(phrases[0].vector, model.encode(SENTENCES[0]), atol=1e-5)
    with_words = model.phrases(list(words), words=True)
    assert len(with_words) == 13
    for (start, end), _, vector in with_words:
        if end - start <= 2:  # These have only one tree.
            np.testing.assert_allclose(vector, model.encode([words[start:end]])[0], atol=1e-5)
    assert [len(each) for each in model.phrases(SENTENCES)] == [6, 0, 7, 1]


def test_predict_takes_a_pair_in_any_form(model, archive, tmp_path):
    (expected,) = predict(archive, tmp_path, [PAIR])
    pair, tokens = tuple(PAIR.values()), (expected["premise_tokens"], ["Zebras"])
    for given in [pair, [pair], [list(pair)], [PAIR], tokens, [tokens]]:
        assert model.predict(*given) == expected
    bad, good, short = model.predict([("", "b"), pair, ("a", "b")])
    assert bad == {"error": "the input, index 0: the sentence is empty"}
    assert good["premise_tree"] == expected["premise_tree"] and short["premise_tree"] == "a"


PREMISES, HYPOTHESES = ["The fox chases a hen.", "the owl feeds"], ["a hen", "Zebras"]


def test_predict_takes_columns(model):
    pandas = pytest.importorskip("pandas")
    expected = model.predict(list(zip(PREMISES, HYPOTHESES, strict=True)))
    assert [row["hypothesis_tokens"] for row in expected] == [["a", "hen"], ["Zebras"]]
    table = pandas.DataFrame({"n": [7, 9], "hypothesis": HYPOTHESES, "premise": PREMISES}, [5, 3])
    for given in [
        (PREMISES, HYPOTHESES),
        [(PREMISES, HYPOTHESES)],
        (np.array(PREMISES), iter(HYPOTHESES)),
        (table["premise"], table["hypothesis"]),
        [table],
        [table.rename(columns={"premise": "Sentence1", "hypothesis": "Sentence2"})],
        [pandas.DataFrame(zip(PREMISES, HYPOTHESES, strict=True))],
        [np.array([PREMISES, HYPOTHESES]).T],
        [zip(PREMISES, HYPOTHESES, strict=True)],
        [{"premise": PREMISES, "hypothesis": HYPOTHESES}],
    ]:
        assert model.predict(*given) == expected
    assert model.predict(table.iloc[0]) == model.predict(PREMISES[0], HYPOTHESES[0])
    table.loc[5, "premise"] = None
    bad, good = model.predict(table)
    assert "index 0" in bad["error"] and good["premise_tokens"] == ["the", "owl", "feeds"]
    assert "among a, b" in model.predict(pandas.DataFrame({"a": ["x"], "b": ["y"]}))[0]["error"]


def test_columns_must_match_and_lists_of_words_are_tokens(model):
    with pytest.raises(InputError, match="the lists have 2 and 1 sentences"):
        model.predict(PREMISES, HYPOTHESES[:1])
    with pytest.raises(InputError, match="a list of them for each"):
        model.predict("a hen", PREMISES)
    assert model.predict(["a", "hen"], ["a", "fox"], tokenized=True)["premise_tree"] == "( a hen )"
    with pytest.raises(InputError, match="one row's tokens, or a row for each word"):
        model.predict(["a", "hen"], ["a", "fox"])
    assert model.predict(["a", "hen"], ["a", "fox"], tokenized=True)["premise_tree"] == "( a hen )"


def test_sentences_come_in_any_container(model):
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"stars": range(4), "Text": SENTENCES}, index=[9, 7, 5, 3])
    for given in (table, table["Text"], table[["Text"]], np.array(SENTENCES), iter(SENTENCES)):
        assert model.parse(given) == model.parse(SENTENCES)


def test_a_used_model_can_be_pickled(model):
    vectors = model.encode(SENTENCES)
    model.predict(PAIR)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).encode(SENTENCES), vectors)


def test_cuda_is_the_current_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    assert [cuda_number(name) for name in ("cuda", "cuda:0")] == [3, 0]


@pytest.mark.parametrize(
    "call, given, message",
    [
        ("encode", ["a", " "], "index 1: the sentence is empty"),
        ("encode", ["a", float("nan")], "index 1: nan is not a string"),
        ("parse", ["a " * 10_001], "index 0: the sentence has 10001 tokens"),
        ("predict", "one sentence", "takes a pair"),
    ],
)
def test_bad_input_is_named(model, call, given, message):
    with pytest.raises(InputError, match=message):
        getattr(model, call)(given)


def test_given_trees_and_stock_encoders(trained):
    given, tree = lt_plugin.load(trained("tree_lstm_snli")), right_branching(["a", "old", "hen"])
    assert given.parse(tree) == tree
    with pytest.raises(InputError, match="needs given trees"):
        given.encode("a hen")
    lstm = lt_plugin.load(trained("lstm_snli"), "cpu")
    assert lstm.encode("a hen").shape == (100,)
    with pytest.raises(SettingError, match="builds no trees"):
        lstm.parse("a hen")


def test_a_model_may_offer_its_own_parsing(model):
    class Grammar(Model):
        max_length = 3

        def forward(self, sentence: TextFieldTensors):
            return {"words": (sentence["tokens"]["tokens"] > 0).sum(1)}

        def parse_text(self, text, sentences, nodes=False):
            spans = torch.tensor([[[0, 3], [1, 3]]] * len(sentences))
            return Parse(torch.empty(len(sentences), 0), spans, [3] * len(sentences))

    grammar = LoadedModel(model.archive._replace(model=Grammar(model.model.vocab)))
    assert grammar.parse("a b c") == Tree.from_brackets("( a ( b c ) )")
    assert grammar.predict(["a b c", "a"]) == [{"words": 3}, {"words": 1}]
    with pytest.raises(InputError, match="max_length is 3"):
        grammar.parse("a b c d")
    with pytest.raises(SettingError, match="no vectors"):
        grammar.encode("a b c")


def test_batches_go_by_the_exponent_and_the_beam():
    def sizes(encoder, length):
        return max(map(len, Limits.of(encoder).batches([length] * 128, 128)))

    assert [sizes(Cky(2, 2), length) for length in (40, 80, 500)] == [128, 16, 1]
    assert [sizes(Bssr(2, 2, beam_size=beam), 200) for beam in (1, 5, 50)] == [64, 64, 6]


def test_long_inputs_show_progress(model, monkeypatch, capsys):
    model.encode(SENTENCES)
    assert not capsys.readouterr().err
    monkeypatch.setattr(running, "_SECONDS_BEFORE_PROGRESS", 0)
    model.encode(SENTENCES)
    assert "0/4" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Using a non-full backward hook")
def test_simple_gradient(model):
    predictor = Predictor.from_archive(model.archive)
    found = SimpleGradient(predictor).saliency_interpret_from_json(PAIR)["instance_1"]
    instance = predictor.json_to_labeled_instances(PAIR)[0]
    model.archive.validation_dataset_reader.apply_token_indexers(instance)
    instance.index_fields(model.model.vocab)
    embedded = []
    hook = model.model.text_field_embedder.register_forward_hook(lambda *a: embedded.append(a[2]))
    loss = model.model(**Batch([instance]).as_tensor_dict())["loss"]
    hook.remove()
    (gradient,) = torch.autograd.grad(loss, embedded[0])
    premise = (gradient * embedded[0]).sum(-1)[0].abs()
    assert found["grad_input_2"] == pytest.approx((premise / premise.sum()).tolist(), abs=1e-4)


@pytest.mark.cuda
def test_on_a_gpu(model, archive):
    on_gpu = lt_plugin.load(archive, "cuda")
    assert next(on_gpu.model.parameters()).is_cuda
    np.testing.assert_allclose(on_gpu.encode("a hen"), model.encode("a hen"), atol=1e-3)
    assert len(on_gpu.phrases(SENTENCES[0])) == 6

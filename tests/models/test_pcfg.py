import json
import math
import re

import pytest
import torch
from allennlp.data import Vocabulary

import lt_plugin as plugin
from lt_plugin.models import PcfgModel
from tests.runs import lt_plugin, metrics, predict, read_jsonl, train

SMALL = {"model.nonterminals": 8, "model.preterminals": 8, "model.symbol_dim": 16}
TEXT = "The Hen feeds the zebra.\nowl\n"


@pytest.fixture(scope="module")
def grammar(tmp_path_factory, toy_data):
    folder = tmp_path_factory.mktemp("pcfg")
    train("pcfg_snli", folder, toy_data, SMALL)
    return folder


def test_validation_and_evaluate_give_perplexity_and_tree_metrics(grammar, toy_data, tmp_path):
    scores, logged = tmp_path / "scores.json", metrics(grammar)
    done = lt_plugin("evaluate", grammar, "snli/dev", "--output-file", scores, data=toy_data)
    evaluated = json.loads(scores.read_text())
    assert done.status == 0
    for name in ("perplexity", "f1_gold", "f1_left", "depth"):
        assert evaluated[name] == pytest.approx(logged[f"best_validation_{name}"])
    rows = read_jsonl(lt_plugin("parse", grammar, "snli/dev", data=toy_data).out)
    mean = sum(row["log_prob"] for row in rows) / sum(len(row["tokens"]) for row in rows)
    assert math.exp(-mean) == pytest.approx(evaluated["perplexity"], rel=1e-4)


def test_every_way_to_a_tree_agrees(grammar, tmp_path):
    first, second = read_jsonl(lt_plugin("parse", grammar, "-", stdin=TEXT.encode()).out)
    assert first["tree"].endswith(") . )") and len(first["spans"]) == 11
    assert first["spans"][0] == {"start": 0, "end": 6, "probability": 1, "category": ""}
    assert second["spans"][0]["probability"] == pytest.approx(1)
    model, sentence = plugin.load(grammar), TEXT.partition("\n")[0]
    assert str(model.parse(sentence)) == first["tree"]
    for found in (model.predict(sentence), *predict(grammar, tmp_path, [{"sentence": sentence}])):
        assert found["tree"] == first["tree"]
        assert found["log_prob"] == pytest.approx(first["log_prob"])

    ptb = lt_plugin("parse", grammar, "-", "--format", "ptb", stdin=TEXT.encode()).out
    assert re.fullmatch(r"\(X \(NT\d .*\(T\d zebra\)+ \(T \.\)\)\n\(T\d owl\)\n", ptb)
    (tmp_path / "trees.mrg").write_text(ptb)
    (tmp_path / "trees.jsonl").write_text(json.dumps(first) + "\n" + json.dumps(second))
    scored = lt_plugin("score-trees", tmp_path / "trees.mrg", tmp_path / "trees.jsonl", "--json")
    assert json.loads(scored.out)["trees"]["self"]["mean"] == 100


def test_gold_trees_do_not_touch_training(grammar, toy_data, tmp_path):
    rows = read_jsonl((toy_data / "snli/train.jsonl").read_text())
    text = tmp_path / "train.txt"
    text.write_text("".join(f"{row['sentence1']}\n{row['sentence2']}\n" for row in rows))
    train("pcfg_snli", tmp_path / "run", toy_data, SMALL | {"train_data_path": str(text)})
    assert metrics(tmp_path / "run")["training_loss"] == metrics(grammar)["training_loss"]


def test_the_unknown_word_can_be_a_symbols_likeliest(tmp_path):
    torch.manual_seed(0)
    words, file = [f"w{k}" for k in range(20)], tmp_path / "vectors.txt"
    rows = zip(words, torch.randn(20, 50).tolist(), strict=True)
    file.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows))
    vocab = Vocabulary(tokens_to_add={"tokens": words})
    vectors = PcfgModel(vocab, word_dim=50, pretrained_file=str(file)).encoder.word_vectors
    unknown = vocab.get_token_index("never seen")
    assert (vectors @ vectors[unknown]).argmax() == unknown


def test_plain_text_in_any_language_without_vectors(tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("Собака видит кошку.\nКошка спит.\nСтарая собака спит!\n", encoding="utf-8")
    settings = {"train_data_path": str(text), "validation_data_path": str(text)}
    train("pcfg_text", tmp_path / "run", tmp_path, SMALL | settings | {"trainer.num_epochs": 5})
    run = tmp_path / "run"
    first = json.loads((run / "metrics_epoch_0.json").read_text())["validation_perplexity"]
    assert metrics(run)["best_validation_perplexity"] < first
    assert str(plugin.load(run).parse("Кошка спит?")) == "( ( Кошка спит ) ? )"

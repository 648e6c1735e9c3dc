"""The configs `classifier`, `regression` and `fine_tune`, given only their paths."""

import csv
import json
import shutil
from itertools import product

import numpy as np
import pytest
from allennlp.common.checks import ConfigurationError
from allennlp.interpret.saliency_interpreters import SimpleGradient
from allennlp.predictors import Predictor

from lt_plugin import load
from tests.runs import lt_plugin, metrics, read_jsonl, train, write_jsonl

ANIMALS = ["hen", "fox", "owl", "cat"]
UNTIL_LEARNT = {"trainer.num_epochs": 6, "trainer.optimizer.lr": 0.01, "trainer.patience": None}


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def run(name, path, data, recover=False, **overrides):
    paths = {"train_data_path": str(path), "validation_data_path": str(path)}
    train(name, path.with_suffix(".run"), data, paths | UNTIL_LEARNT | overrides, recover=recover)
    return path.with_suffix(".run")


def reviews(path, labels=("Good", "bad")):
    """Training never saw `zebras`, which has a pretrained vector, or `quokkas`, which has none."""
    words = zip(("zebras", "quokkas"), labels, strict=True)
    rows = [(f"the {animal}, {word}", label) for word, label in words for animal in ANIMALS]
    return write_csv(path, ["text", "label"], rows * 3)


def test_a_classifier_of_sentences(tmp_path, toy_data):
    folder = run("classifier", reviews(tmp_path / "a.csv"), toy_data)
    assert metrics(folder)["best_validation_confusion_Good_as_Good"] == 12
    found = read_jsonl(
        lt_plugin("label", folder, "-", stdin=b"the hen, zebras\nthe hen, quokkas\n").out
    )
    assert [row["label"] for row in found] == ["Good", "bad"]
    assert list(load(folder).predict("a hen")["probs"]) == ["bad", "Good"]
    other = reviews(tmp_path / "b.csv", ("GOOD", "awful"))
    assert "b.csv, line 6: unknown label 'awful'" in lt_plugin("evaluate", folder, other).status
    advice = '{"validation_dataset_reader.label_map": {"awful": "bad"}}'
    lt_plugin("evaluate", folder, other, "-o", advice, "--output-file", tmp_path / "scores")
    assert json.loads((tmp_path / "scores").read_text())["accuracy"] == 1


def test_a_classifier_of_pairs_with_glues_names(tmp_path, toy_data):
    rows = [
        {"question1": f"the {a}", "question2": f"the {b}", "is_duplicate": int(a == b)}
        for a, b in product(ANIMALS[:2], repeat=2)
    ]
    folder = run("classifier", write_jsonl(tmp_path / "a.jsonl", rows * 8), toy_data)
    found = load(folder).predict([("the hen", "the hen"), ("the hen", "the fox")])
    assert [row["label"] for row in found] == ["1", "0"]
    refusal = lt_plugin("evaluate", folder, reviews(tmp_path / "b.csv", "01")).status
    assert "takes premise and hypothesis" in refusal


@pytest.mark.filterwarnings("ignore:Using a non-full backward hook")
@pytest.mark.parametrize("columns", [["text"], ["sentence1", "sentence2"]])
def test_regression_at_any_scale(columns, tmp_path, toy_data):
    rows = [(*[f"the {a}"] * len(columns), 5000 + 1000 * k) for k, a in enumerate(ANIMALS)]
    path = write_csv(tmp_path / "a.csv", [*columns, "score"], [*rows * 12, (*rows[0][:-1], "-")])
    folder = run("regression", path, toy_data)
    scores = metrics(folder)
    assert scores["best_validation_pearson"] > 0.95 and scores["best_validation_rows"] == 48
    table = lt_plugin("label", folder, path, "--format", "csv", "--keep-columns", "score").out
    _, predicted, gold = np.array([*csv.reader(table.splitlines())][1:-1], float).T
    assert np.corrcoef(predicted, gold)[0, 1] == pytest.approx(scores["best_validation_pearson"])
    assert np.abs(predicted - gold).mean() < 700
    predictor = Predictor.from_archive(load(folder).archive)
    inputs = dict.fromkeys(columns, "the hen")
    saliency = SimpleGradient(predictor).saliency_interpret_from_json(inputs)
    assert sum(saliency["instance_1"]["grad_input_1"]) == pytest.approx(1)


def test_fine_tuning_starts_as_the_parent(archive, tmp_path, toy_data):
    rows = [("the hen feeds", "quokkas", label) for label in "enc"]
    path = write_csv(tmp_path / "a.csv", ["premise", "hypothesis", "label"], rows)
    still = {"trainer.optimizer.lr": 0, "trainer.num_epochs": 1}
    run("fine_tune", path, toy_data, archive=str(archive), **still)
    child = load(run("fine_tune", path, toy_data, recover=True, archive=str(archive), **still))
    new, old = (m.predict("the old fox", "zebras quokkas") for m in (child, load(archive)))
    assert new["probs"] == pytest.approx({name[0]: p for name, p in old["probs"].items()})


def test_fine_tuning_with_new_words_and_labels(trained, tmp_path, toy_data):
    parent = shutil.copy(trained("characters") / "model.tar.gz", tmp_path)
    before = load(parent)
    folder = run("fine_tune", reviews(tmp_path / "a.csv"), toy_data, archive=parent)
    child = shutil.move(folder / "model.tar.gz", tmp_path / "child.tar.gz")
    shutil.rmtree(folder)
    (tmp_path / "model.tar.gz").unlink()
    after = load(child, overrides={"model.encoder.beam_size": 2})
    assert after.model.encoder.beam_size == 2
    assert [row["label"] for row in after.predict(["the hen, zebras", "the hen, quokkas"])] == [
        "Good",
        "bad",
    ]

    def vector(loaded, word):
        weight = loaded.model.text_field_embedder.token_embedder_tokens.state_dict()["weight"]
        return weight[loaded.model.vocab.get_token_index(word)].tolist()

    changed = [vector(before, w) != vector(after, w) for w in ("zebras", "quokkas", "yaks")]
    assert changed == [True, True, False]

    scored = reviews(tmp_path / "b.csv", (2.5, -1))
    grandchild = run("fine_tune", scored, toy_data, archive=str(child), target="score")
    assert metrics(grandchild)["best_validation_pearson"] > 0.9
    assert Predictor.from_path(grandchild).predict("the hen, zebras")["score"] > 1


def test_new_labels_in_the_stock_from_archive_are_refused(archive, tmp_path, toy_data):
    path = write_csv(tmp_path / "a.csv", ["s1", "s2", "label"], [("a", "b", "x"), ("a", "b", "y")])
    model = {"type": "from_archive", "archive_file": str(archive)}
    with pytest.raises(ConfigurationError, match="the config `fine_tune`"):
        run("classifier", path, toy_data, model=model)


def test_the_shipped_configs_survive_odd_rows(tmp_path, toy_data):
    rows = read_jsonl((toy_data / "snli/train.jsonl").read_text())[:6]
    rows[1]["sentence1_binary_parse"], rows[2]["sentence2"] = "( a", ""
    path = write_jsonl(tmp_path / "a.jsonl", rows)
    for name, used in [("lstm_snli", 5), ("tree_lstm_snli", 4)]:
        shutil.rmtree(tmp_path / "a.run", ignore_errors=True)
        folder = run(name, path, toy_data, **{"trainer.num_epochs": 1})
        assert metrics(folder)["training_rows"] == metrics(folder)["validation_rows"] == used
        log = (folder / "out.log").read_text()
        assert (
            "line 2: bad parse of the premise" in log and "line 3: the hypothesis is empty" in log
        )
        assert "1 left out, with an empty sentence" in log

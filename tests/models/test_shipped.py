"""The paper's trained models, by their names and with no data folder."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lt_plugin import load
from lt_plugin.pipeline.export.finding import place_of, shipped_folder
from tests.runs import lt_plugin, metrics, predict, read_jsonl, train, write_jsonl

NAMES = ["bssr-snli", "cky-snli"]
PAIRS = Path(__file__).parents[2] / "examples/pairs.csv"
LABELS = ["contradiction", "entailment", "neutral"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LT_DATA", raising=False)


def labelled_pairs(name):
    rows = read_jsonl(
        lt_plugin("label", name, PAIRS, "--keep-columns", "premise", "hypothesis").out
    )
    return [{key: row[key] for key in ("premise", "hypothesis", "label")} for row in rows], rows


@pytest.mark.parametrize("name", NAMES)
def test_allennlp_predicts_and_evaluates_as_label_does(name, tmp_path):
    pairs, expected = labelled_pairs(name)
    assert [pair["label"] for pair in pairs] == LABELS
    folder = lt_plugin("models", name).out.strip()
    for found, row in zip(predict(folder, tmp_path, pairs), expected, strict=True):
        assert found.pop("probs") == pytest.approx(row["probs"], abs=1e-6)
        assert found.items() <= row.items()
    file = write_jsonl(tmp_path / "pairs.jsonl", pairs)
    assert lt_plugin("evaluate", name, file, "--output-file", "scores.json").status == 0
    assert json.loads(Path("scores.json").read_text())["accuracy"] == 1


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_model_exports_and_is_fine_tuned(name, tmp_path):
    vector = load(name).encode("A man sleeps.")
    assert lt_plugin("export", name, "copy").status == 0
    np.testing.assert_array_equal(load("copy").encode("A man sleeps."), vector)
    file = str(write_jsonl(tmp_path / "pairs.jsonl", labelled_pairs(name)[0]))
    settings = {"archive": name, "train_data_path": file, "validation_data_path": file}
    train("fine_tune", tmp_path / "run", None, settings | {"trainer.optimizer.lr": 1e-7})
    assert metrics(tmp_path / "run")["best_validation_accuracy"] == 1
    assert "balance_labels" in (shipped_folder(name) / "config.json").read_text()
    assert "balance_labels" not in Path("run/inherited.json").read_text()
    np.testing.assert_allclose(load("run/model.tar.gz").encode("A man sleeps."), vector, atol=1e-3)


def test_they_run_without_allennlp():
    code = "import sys; sys.modules['allennlp'] = None; from lt_plugin.script import main; main()"
    command = [sys.executable, "-c", code, "label", "bssr-snli", PAIRS]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [row["label"] for row in read_jsonl(done.stdout)] == LABELS


def test_both_take_under_ten_megabytes():
    files = [file for name in NAMES for file in shipped_folder(name).iterdir()]
    assert sum(file.stat().st_size for file in files) < 10_000_000


def test_models_lists_every_folder_that_ships():
    listed = [line.split()[0] for line in lt_plugin("models").out.splitlines()]
    assert listed == sorted(each.name for each in shipped_folder("").iterdir())


@pytest.mark.parametrize("name", ["bssr-snli", "multilingual"])
def test_only_a_model_hides_a_shipped_name(name, archive):
    Path(name).write_text("A corpus.")
    assert place_of(name) == str(shipped_folder(name))
    Path(name).unlink()
    write_jsonl(Path(name, "corpus.jsonl"), [{"text": "A corpus."}])
    assert place_of(name) == str(shipped_folder(name))
    Path(name, "model.tar.gz").symlink_to(archive)
    assert load(name).encode("the hen").tolist() == load(archive).encode("the hen").tolist()


def test_an_export_is_no_parent_for_fine_tuning(archive):
    load(archive).export("copy")
    config = lt_plugin("configs").out.strip() + "/fine_tune.jsonnet"
    done = lt_plugin("train", config, "-s", "run", "-o", '{"archive": "copy"}')
    assert "this needs an archive" in done.status

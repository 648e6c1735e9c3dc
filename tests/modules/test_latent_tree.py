"""`latent_tree` inside other people's models."""

import json
import random
from importlib.util import find_spec

import pytest
from allennlp.common.plugins import import_plugins
from allennlp.models import load_archive
from allennlp.predictors import Predictor

from tests.runs import PAIR, lt_plugin, metrics, predict, train


def write_tagged(path, rows, seed):
    """Every word's tag is the colour that is named at one end of its sentence."""
    rng, lines = random.Random(seed), []
    for _ in range(rows):
        colour = rng.choice(["red", "blue"])
        words = [*rng.choices("abcdef", k=rng.randint(4, 6)), colour][:: rng.choice([1, -1])]
        lines.append(" ".join(f"{word}###{colour.upper()}" for word in words))
    path.write_text("\n".join(lines))
    return str(path)


def test_a_tagger_uses_distant_words(tmp_path):
    settings = {
        "train_data_path": write_tagged(tmp_path / "train.txt", 400, seed=1),
        "validation_data_path": write_tagged(tmp_path / "dev.txt", 100, seed=2),
        "trainer.optimizer.lr": 0.01,
    }
    per_word = {"model.encoder": {"type": "pass_through", "input_dim": 64}}
    for run, changes in (("trees", {}), ("words", per_word)):
        train("tagger", tmp_path / run, tmp_path, settings | changes)
    assert metrics(tmp_path / "words")["best_validation_accuracy"] < 0.7
    assert metrics(tmp_path / "trees")["best_validation_accuracy"] > 0.95

    archive = load_archive(tmp_path / "trees/model.tar.gz")
    tagger = Predictor.from_archive(archive, "text_classifier")
    reader = archive.validation_dataset_reader
    (instance,) = list(reader.read(write_tagged(tmp_path / "one.txt", 1, seed=3)))
    assert tagger.predict_instance(instance)["tags"] == instance["tags"].labels
    done = lt_plugin("parse", tmp_path / "trees/model.tar.gz", "-", stdin=b"a red\n")
    assert json.loads(done.out)["tree"] == "( a red )"


@pytest.mark.skipif(not find_spec("allennlp_models"), reason="needs allennlp-models")
def test_esim(tmp_path, toy_data):
    def layer(inputs, outputs, activation="relu"):
        return {
            "input_dim": inputs,
            "num_layers": 1,
            "hidden_dims": outputs,
            "activations": activation,
        }

    def latent_tree(name, inputs):
        encoder = {"type": name, "input_dim": inputs, "hidden_dim": 4}
        return {"type": "latent_tree", "encoder": encoder}

    import_plugins()
    embedder = {"token_embedders": {"tokens": {"type": "embedding", "embedding_dim": 6}}}
    model = {
        "type": "esim",
        "text_field_embedder": embedder,
        "encoder": latent_tree("cky", 6),
        "matrix_attention": {"type": "dot_product"},
        "projection_feedforward": layer(48, 5),
        "inference_encoder": latent_tree("bssr", 5),
        "output_feedforward": layer(48, 8),
        "output_logit": layer(8, 3, "linear"),
    }
    run = tmp_path / "run"
    train("decomposable_attention", run, toy_data, {"model": model})
    (found,) = predict(run, tmp_path, [PAIR])
    assert sum(found["label_probs"]) == pytest.approx(1)
    assert json.loads(lt_plugin("parse", run, "-", stdin=b"the hen\n").out)["tree"] == "( the hen )"

"""The parser that ships. Its tests skip unless its encoder is already on disk."""

import json

import pytest
import spacy
import torch
from huggingface_hub import try_to_load_from_cache

from lt_plugin import load
from lt_plugin.pipeline.export.finding import shipped_folder
from lt_plugin.trees import Tree
from tests.runs import config, lt_plugin, read_jsonl, train

FOLDER = shipped_folder("multilingual")
ENCODER = json.loads((FOLDER / "model.json").read_text())["model"]["features"]
TEXT = "Le chien dort sur le toit. 小猫在屋顶上睡觉。"
WHALES = "The old man read a book about whales."


@pytest.fixture(scope="module")
def model():
    name, revision = ENCODER["model_name"], ENCODER["revision"]
    if not try_to_load_from_cache(name, "model.safetensors", revision=revision):
        pytest.skip("needs the encoder: `echo Hello. | lt-plugin parse -` fetches it")
    return load()


def test_it_is_small_and_its_card_credits_what_its_config_reads():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 6_400_000
    settings, card = config("multilingual"), (FOLDER / "README.md").read_text("utf-8")
    assert settings["model"]["revision"] == ENCODER["revision"] and "cc-by-sa-4.0" in card
    assert all(f"`{path.split('/')[1]}`" in card for path in settings["train_data_path"])


def test_phrases_have_labels_and_probabilities(model):
    found = model.phrases("The old man read a book.", label="NP")
    assert [phrase.text for phrase in found] == ["The old man", "a book"]
    assert all(0.9 < phrase.probability <= 1 for phrase in found)
    assert list(model.parse("She sings.").tags) == ["PRON", "VERB", "PUNCT"]


def test_a_file_alone_is_prose_in_any_script(model):
    french, chinese = read_jsonl(lt_plugin("parse", "-", stdin=TEXT.encode()).out)
    assert Tree.from_ptb(french["labelled_tree"]).labels[3, 6] == ("PP",)
    assert {"start": 0, "end": 2, "label": "NP"}.items() < french["phrases"][1].items()
    assert "屋顶" in chinese["tokens"]


def test_a_tree_does_not_depend_on_its_batch(model):
    sentences = [WHALES, "Hi!", "It rained, " * 12 + "and we left.", "Le chat dort."]
    for sentence, together in zip(sentences, model.phrases(sentences), strict=True):
        alone = model.phrases(sentence)
        assert [(p.span, p.label) for p in alone] == [(p.span, p.label) for p in together]
        chances = [phrase.probability for phrase in together]
        assert [phrase.probability for phrase in alone] == pytest.approx(chances, abs=1e-4)


def test_autocast_changes_no_probability(model):
    with torch.autocast("cpu", torch.bfloat16):
        found = model.span_probabilities(WHALES)
    assert (found == model.span_probabilities(WHALES)).all()


def test_every_word_of_a_sentence_of_three_windows_has_a_vector(model):
    words = ["the", "unremarkable", "hydroelectric", "installation", "of", "Llanfairpwll", ","] * 55
    assert model.parser.features([words]).vectors[0].norm(dim=1).min() > 1


def test_a_script_that_the_encoder_never_saw_is_least_certain(model, caplog):
    text = "The dog slept under the old table.\n\nꀊꀋꁧ ꂷꃅꄿ，ꅉꆈꇬꈹ。\n"
    done = lt_plugin("parse", "-", "--least-certain-first", stdin=text.encode())
    yi, english = read_jsonl(done.out)
    assert yi["certainty"] == 0 and english["certainty"] > 0.9 and english["tokens"][0] == "The"
    assert "does not know 3 of the 10 words" in caplog.text and "cannot read (YI)" in caplog.text


def test_a_stored_spacy_pipeline_only_names_the_encoder(model, tmp_path):
    nlp = spacy.blank("en")
    assert len(nlp.add_pipe("lt_plugin").to_bytes()) < 6_400_000
    nlp.to_disk(tmp_path / "nlp")
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 7_400_000
    assert spacy.load(tmp_path / "nlp")(WHALES)[:3]._.labels == ("NP",)


def test_it_is_spacys_default(model):
    nlp = spacy.blank("en")
    nlp.add_pipe("lt_plugin")
    doc = nlp(WHALES)
    assert doc[:3]._.labels == ("NP",) and doc[:3]._.probability > 0.9 and doc[3].tag_ == "VERB"


def test_it_is_the_default_for_finding_phrases(model):
    done = lt_plugin("find-phrases", "NP < PP", "-", "--count", stdin=WHALES.encode())
    assert done == (0, "1\ta book about whales\n")


@pytest.mark.parametrize("name", ["spinn_induced_snli", "forest_snli", "tree_lstm_snli"])
def test_an_encoder_can_follow_it(model, toy_data, tmp_path, name):
    few = {f"{use}dataset_reader.max_instances": 8 for use in ("", "validation_")}
    few["validation_dataset_reader.require_parses"] = False
    train(name, tmp_path, toy_data, few | {"model.parser": "multilingual"})
    spans = set(load(tmp_path).parse(WHALES).spans)
    # SPINN parses by itself, and has had only a few sentences to learn from.
    assert len(spans) == 8 if "spinn" in name else spans >= set(model.parse(WHALES).spans)

"""The segmenter's network, its limits, and its config, on a tiny encoder."""

import json
import random

import numpy as np
import pytest
import spacy
import torch

from lt_plugin import load
from lt_plugin.files.sources.corpora import locate
from lt_plugin.nn.segmenter import Characters, SegmenterNetwork
from lt_plugin.parsers.span.segmenter.boundaries import Boundaries
from lt_plugin.parsers.span.segmenter.learnt import _windows
from lt_plugin.parsers.span.training.segmenter_reader import ParagraphsReader
from lt_plugin.trees import to_ptb
from tests.languages import treebank, write_lines
from tests.parsers.span.test_model import train
from tests.runs import config_folder, lt_plugin, metrics, read_jsonl

TEXT = "the fox feeds a hen. a cat watches the owl."


def conllu(trees):
    """In this language a verb's last letter is a word of its own, which no rule would find."""
    for tree in trees:
        words = []
        for word, tag in zip(tree.tokens, tree.tags, strict=True):
            words += (
                [[word[:-1], "SpaceAfter=No"], [word[-1], "_"]] if tag == "VB" else [[word, "_"]]
            )
        words[-2][1] = "SpaceAfter=No"
        for k, (word, space) in enumerate(words, 1):
            yield f"{k}\t{word}\t_\tNOUN\t_\t_\t{k - 1}\tdep\t_\t{space}"
        yield ""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segmenter")
    assert train(folder, map(to_ptb, treebank(60)), **{"trainer.num_epochs": 1}) == 0
    parser = json.loads((folder / "run/config.json").read_text())["model"]
    data = write_lines(folder / "a.conllu", conllu(treebank(400)))
    changes = {
        "train_data_path": data,
        "validation_data_path": data,
        "dataset_reader.least_sentences": 0,
        "vocabulary.directory": str(folder / "run/vocabulary"),
        "model": parser | {"type": "segmenter", "scripts": ["Latin"], "segmenter_layer": 1},
        "trainer.num_epochs": 10,
        "trainer.learning_rate_scheduler.warmup_steps": 0,
        "data_loader.batch_size": 2,
    }
    changes["model"]["pretrained_file"] = str(folder / "run/best.th")
    path = config_folder() / "segmenter.jsonnet"
    assert lt_plugin("train", path, "-s", folder / "both", "-o", json.dumps(changes)).status == 0
    return folder / "both"


def test_the_config_adds_a_segmenter_and_leaves_the_parser_as_it_is(run):
    assert metrics(run)["best_validation_words"] > 0.98
    model, before = load(run), load(run.parent / "run")
    first, second = model.split(TEXT)
    assert first.tokens == ["the", "fox", "feed", "s", "a", "hen", "."] and second.start == 21
    assert (model.span_probabilities(first) == before.span_probabilities(first)).all()


def test_an_export_and_an_adapted_parser_keep_it(run, tmp_path):
    assert lt_plugin("export", run, tmp_path / "exported").status == 0
    for number, tree in enumerate(["(S (NP a hen) runs)", "(A (B a hen) (C runs on))"]):
        trees, adapted = write_lines(tmp_path / "trees.mrg", [tree] * 2), tmp_path / str(number)
        assert (
            lt_plugin("adapt", trees, "--model", tmp_path / "exported", "-s", adapted).status == 0
        )
        assert "feed" in load(adapted).parse("the fox feeds a hen.").tokens


def test_raw_text_is_segmented_everywhere_and_tokens_nowhere(run):
    def tokens(*options):
        done = lt_plugin("parse", run, "-", *options, stdin=TEXT.encode())
        return [token for row in read_jsonl(done.out) for token in row["tokens"]]

    nlp, model = spacy.blank("en"), load(run)
    nlp.add_pipe("lt_plugin", config={"model": str(run)})
    assert "feed" in tokens() == tokens("--split-sentences") == [t.text for t in nlp(TEXT)]
    assert tokens("--input-format", "tokens") == TEXT.split()
    assert list(model.parse(TEXT, tokenized=True).tokens) == TEXT.split()
    assert "feeds" in tokens("--split-sentences", "--language", "en")
    assert [t.text for t in nlp(spacy.tokens.Doc(nlp.vocab, TEXT.split()))] == TEXT.split()
    nlp.tokenizer.add_special_case("hen", [{"ORTH": "he"}, {"ORTH": "n"}])
    assert [t.text for t in nlp(TEXT)][2:5] == ["feeds", "a", "he"]


def test_a_script_that_it_never_saw_is_left_to_the_rules(run):
    text = "the fox feeds a hen and the old owl 小猫在屋顶上。 the hen."
    assert " 小猫 在 屋顶 上 。 " in " ".join(load(run).parse(text).tokens)
    assert [each.tokens for each in load(run).split("பூனை தூங்குகிறது. நாய்")] == [
        ["பூனை", "தூங்குகிறது", "."],
        ["நாய்"],
    ]


def test_a_very_long_word_is_whole_and_is_not_encoded(run):
    model, word, lengths = load(run), "ab+c/" * 4000, []
    network = model.parser.segmenter_head.network
    network.register_forward_hook(lambda _, __, logits: lengths.append(len(logits)))
    assert word in model.split(f"the fox {word} a hen.")[0].tokens and sum(lengths) < 2500


def test_texts_in_a_batch_do_not_see_each_other():
    torch.manual_seed(0)
    network = SegmenterNetwork(4, 8).eval()
    texts = [
        Characters.of(
            "ab " * n, np.zeros(3 * n), torch.randn(n, 4), [(3 * k, 3 * k + 2) for k in range(n)]
        )
        for n in (1, 30, 7)
    ]
    torch.testing.assert_close(network(texts), torch.cat([network([text]) for text in texts]))


@pytest.mark.parametrize("length", [1, 460, 500, 501, 920, 921, 5000])
def test_windows_cover_a_text_once(length):
    text = "".join(random.Random(0).choices("abc", k=length))
    assert "".join(window.text[window.own] for window in _windows(0, text)) == text


@pytest.mark.parametrize(
    "inside, text, expected",
    [
        (
            1,
            "in 1931.[4] (2012) so—so, 👩\u200d💻x",
            "in 1931.|[|4|]|(|2012|)|so|—|so|,|👩\u200d💻|x",
        ),
        (1, "猫。好\u200bでは", "猫|。|好|では"),
        (0, "a 12 நாய்", "a|12|நா|ய்"),
    ],
)
def test_unicode_overrules_the_network(inside, text, expected):
    visible = text.replace("\u200b", "")
    probabilities = np.tile([inside, 1 - inside, 0.0], (len(visible), 1))
    words, _ = Boundaries.predicted(visible, probabilities, np.zeros(len(visible))).segments(text)
    assert "|".join(text[start:end] for start, end in words) == expected


@pytest.mark.parametrize(
    "cut, is_familiar, expected",
    [
        (0.999, True, "a|b|-|c|d|ו|ב"),
        (0.95, True, "a|b-c|d|ו|ב"),
        (0.7, True, "ab-cd|ו|ב"),
        (0.999, False, "ab-cd|וב"),
    ],
)
def test_it_cuts_a_word_only_if_it_is_sure_and_knows_the_alphabet(cut, is_familiar, expected):
    text = "ab-cd וב"
    probabilities = np.tile([1 - cut, cut, 0.0], (len(text), 1))
    found = Boundaries.predicted(text, probabilities, np.zeros(len(text)), is_familiar)
    assert "|".join(text[start:end] for start, end in found.segments(text).words) == expected


def test_it_knows_the_letters_that_it_learnt_from(run):
    head = load(run).parser.segmenter_head
    assert head.is_familiar("The fox") and not head.is_familiar("The föx")


def test_the_parts_of_a_file_share_no_sentence(tmp_path):
    lines = [f"1\tw{k}\t_\tX\t_\t_\t0\troot\t_\t_\n" for k in range(50)]
    source = locate(write_lines(tmp_path / "a.conllu", lines))
    most, tenth, last = (
        {each.text for each in ParagraphsReader(part, 20).paragraphs(source)}
        for part in ("most", "tenth", "last")
    )
    assert tenth == {"w9", "w19", "w29"} and last == {f"w{k}" for k in range(30, 50)}
    assert most == {f"w{k}" for k in range(30)} - tenth

"""A sentence's text is a slice of what was written, whatever model splits it."""

import json
import pickle
import random
import textwrap
import unicodedata

import pytest

from lt_plugin import load
from lt_plugin.errors import InputError
from lt_plugin.text import paragraphs
from lt_plugin.text.prose import SentenceSplitter
from lt_plugin.text.unwrapped import Unwrapped, aligned, on_one_line
from tests.runs import FIXTURES, lt_plugin, read_jsonl

PROSE = FIXTURES / "cases/prose"
STORY = (
    "  The fox's hen (a well-known pest) didn't pay.\r\n\r\n"
    "The miller kept a long ledger of the grain that\r\n"
    "was brought to his café.  Nobody\tread it. Yes\n\nNo"
)


@pytest.fixture(scope="module")
def model(labelled):
    return load(labelled)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_phrases_of_split_sentences_point_into_the_string(model, form):
    text = unicodedata.normalize(form, STORY)
    sentences = model.split(text)
    assert [each.tokens[-1] for each in sentences] == [".", ".", ".", "Yes", "No"]
    assert "café" in sentences[1].tokens and "that\r\nwas" in sentences[1]
    for sentence, phrases in zip(sentences, model.phrases(sentences, words=True), strict=True):
        assert text[slice(*sentence.char_span)] == sentence == phrases[0].text
        assert all(text[slice(*phrase.char_span)] == phrase.text for phrase in phrases)
        assert list(model.parse(sentence).tokens) == sentence.tokens


def test_split_sentences_of_one_word_are_not_taken_for_tokens(model):
    sentences = model.split("Yes\n\nNo")
    assert len(model.phrases(sentences)) == len(model.parse(sentences, tokenized=True)) == 2


def test_a_split_sentence_can_go_to_another_process(model):
    sentence = pickle.loads(pickle.dumps(model.split(STORY)[2]))
    assert (sentence, sentence.start, sentence.offsets[1]) == (
        "Nobody\tread it.",
        STORY.index("Nob"),
        (7, 11),
    )


def test_a_phrase_of_a_string_is_as_written(model):
    whole, *_ = model.phrases(" The hen (red) isn't here. ")
    assert (whole.text, whole.char_span) == ("The hen (red) isn't here.", (1, 26))
    whole, *_ = model.phrases(["a", "hen", "."], tokenized=True)
    assert (whole.text, whole.char_span) == ("a hen .", None)


@pytest.mark.parametrize("text", [["A hen."], None, "A \ud800 hen."])
def test_split_takes_one_string(model, text):
    with pytest.raises(InputError, match="one string|surrogate"):
        model.split(text)


@pytest.mark.parametrize("text", ["", " \n\u200f\n"])
def test_a_string_without_words_has_no_sentences(model, text):
    assert model.split(text) == []


def test_every_word_is_where_its_offsets_say():
    rng, splitter = random.Random(0), SentenceSplitter()
    parts = [
        *["Ab", "c", ".", "?", '"', "(", "-", "--", "1.", "。", "猫", "é", "\u200f", "👍🏽"],
        " ",
        " ",
        "\t",
        "\n",
        "\r\n",
        "\xa0",
    ]
    for _ in range(200):
        text = "".join(rng.choices(parts, k=rng.randrange(60)))
        found = [
            (text[each.start + start : each.start + end], token)
            for each in splitter.sentences_in(text)
            for (start, end), token in zip(each.offsets, each.tokens, strict=True)
        ]
        assert "".join("".join(form for form, _ in found).split()) == "".join(
            text.replace("\u200f", "").split()
        )
        assert all("".join(unicodedata.normalize("NFC", a).split()) == b for a, b in found)


def test_a_long_paragraph_in_parts_is_as_it_is_whole(monkeypatch):
    rng = random.Random(0)
    sentences = [f'Dr. Li said "{"go on " * rng.randrange(1, 40)}now."' for _ in range(40)]
    text = textwrap.fill(" ".join(sentences), 60)
    whole = SentenceSplitter().sentences_in(text)
    monkeypatch.setattr(paragraphs, "_CHARACTERS_AT_A_TIME", 150)
    in_parts = SentenceSplitter().sentences_in(text)
    assert [" ".join(each.split()) for each in whole] == sentences
    assert [(each, vars(each)) for each in in_parts] == [(each, vars(each)) for each in whole]


@pytest.mark.parametrize(
    "written, text",
    [
        ("a compli-\n  cated map", "a complicated map"),
        ("a well-\nknown map", "a well-known map"),
        ("Anglo-\nSaxon, mid-\n1990s, mother-in-\nlaw", "Anglo-Saxon, mid-1990s, mother-in-law"),
        ("com\xadpli\xad\ncated -\nyes", "complicated - yes"),
        ("我们\n走了，\n好 yes\n吗", "我们走了，好 yes 吗"),
    ],
)
def test_wrapped_words_are_mended(written, text):
    assert Unwrapped(written, lambda first, second: first == "well").text == text
    assert on_one_line(written, text.split()) == text


def test_tokens_that_do_not_spell_a_text_have_no_offsets():
    assert aligned("A hen.", ["a", "hen", "."]) is aligned("A hen.", ["A", "hen"]) is None


def test_json_has_the_text_and_its_place(labelled):
    file = PROSE / "heading-first.txt"
    rows = read_jsonl(lt_plugin("parse", labelled, file, "--split-sentences").out)
    assert [(row["file"], row["line"]) for row in rows] == [(str(file), k) for k in (1, 3, 4, 6)]
    for row in rows:
        assert row["text"] in file.read_text()
        assert [row["text"][start:end] for start, end in row["offsets"]] == row["tokens"]


@pytest.mark.parametrize(
    "name, content, texts",
    [
        ("a.txt", "A hen isn't red.\n", ["A hen isn't red."]),
        ("a.mrg", "(S (NN hen) (-LRB- -LRB-))\n", ["hen ("]),
        ("a.csv", 'id,text\n7,"A hen,\nred."\n', ["A hen,\nred."]),
        ("a.jsonl", '{"tokens": ["a", "hen"]}\n', ["a hen"]),
        ("a.jsonl", '{"premise": "A hen.", "hypothesis": "It\'s red."}\n', ["A hen.", "It's red."]),
    ],
)
def test_any_input_has_a_text_and_the_output_can_be_parsed_again(
    labelled, tmp_path, name, content, texts
):
    (tmp_path / name).write_text(content)
    rows = read_jsonl(lt_plugin("parse", labelled, tmp_path / name).out)
    assert [row["text"] for row in rows] == texts
    assert all([row["text"][a:b] for a, b in row["offsets"]] == row["tokens"] for row in rows)
    rows[0] |= {"text": "Don't", "tokens": ["Don", "'t"], "offsets": [[0, 3], [3, 5]]}
    (tmp_path / "out.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for options in ([], ["--split-sentences"]):
        again = read_jsonl(lt_plugin("parse", labelled, tmp_path / "out.jsonl", *options).out)
        assert [(r["text"], r["tokens"]) for r in again] == [(r["text"], r["tokens"]) for r in rows]


def test_the_words_of_a_contraction_share_its_offsets(labelled):
    file = FIXTURES / "cases/dependencies/spacing.conllu"
    (row,) = read_jsonl(lt_plugin("parse", labelled, file).out)
    assert row["tokens"][2:4] == ["de", "le"] and row["text"] == "L'ami du maire dort."
    assert [row["text"][a:b] for a, b in row["offsets"][1:5]] == ["ami", "du", "du", "maire"]


def test_a_sentence_that_is_too_long_still_has_its_text_and_place(labelled, tmp_path):
    (tmp_path / "a.txt").write_text("A hen.\n" + "hen " * 600)
    _, row = read_jsonl(lt_plugin("parse", labelled, tmp_path / "a.txt").out)
    assert (row["line"], len(row["offsets"])) == (2, 600) and "600 tokens" in row["error"]

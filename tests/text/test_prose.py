import json
import random
import textwrap
from collections import Counter

import pytest

from lt_plugin.errors import InputError
from lt_plugin.files.row import TEXT, TOKENS, TREE, FileFormat
from lt_plugin.files.sources.corpora import Source
from lt_plugin.parsers.shared.corpus import prepare
from lt_plugin.text import prose
from lt_plugin.text.inputs import TextInput

PARAGRAPHS = [
    [
        "Mr. Li, who kept the well-known shop by the river, was not at home that day.",
        "“Where can he be?” asked the boy—a thin one—who had come for the eggs.",
        "Nobody knew (or would say).",
        '"Try the mill," said a woman at last.',
    ],
    ["He walked there in the rain, and it took him the best part of 2.5 hours!", "It was shut."],
]
SENTENCES = [sentence for paragraph in PARAGRAPHS for sentence in paragraph]


def split(tmp_path, text, name="text.txt", language="en", input_format=None):
    (tmp_path / name).write_text(text, encoding="utf-8")
    reader = TextInput(file_format=FileFormat(input_format=input_format))
    splitter = prose.SentenceSplitter(language, reader)
    return list(splitter.rows(Source(str(tmp_path / name)))), list(splitter.layouts)


def texts(rows):
    return [row.fields[TEXT] for row in rows]


@pytest.mark.parametrize("width", [34, 45, 60, 72])
def test_hard_wrapped_prose(tmp_path, width):
    lines = "\n\n".join(textwrap.fill(" ".join(each), width) for each in PARAGRAPHS)
    rows, layouts = split(tmp_path, f"CHAPTER ONE\n{lines}\n")
    assert texts(rows) == ["CHAPTER ONE", *SENTENCES] and prose.WRAPPED in layouts
    for row in rows[1:]:
        assert row.fields[TOKENS][0] in lines.split("\n")[row.line - 2]


@pytest.mark.parametrize("between", ["\n", "\n\n"])
def test_a_paragraph_a_line(tmp_path, between):
    rows, _ = split(tmp_path, between.join(["A title", *map(" ".join, PARAGRAPHS)]))
    assert texts(rows) == ["A title", *SENTENCES]
    assert [row.line for row in rows] == [1 + len(between) * k for k in (0, 1, 1, 1, 1, 2, 2)]
    assert " ".join(rows[2].fields[TOKENS][:11]) == "“ Where can he be ? ” asked the boy —"


def test_a_sentence_a_line(tmp_path):
    lines = ["A dog runs, barking", "Two men sit on a bench.", "a girl sings", "A cat sleeps."]
    assert texts(split(tmp_path, "\n".join(lines))[0]) == lines


@pytest.mark.parametrize("lines", [["I ca n't go . Mr. Li , e-mail me .", "U.S./UK"], ["a b", "c"]])
def test_tokenised_lines_are_kept(tmp_path, lines):
    rows, layouts = split(tmp_path, "\n".join(lines))
    assert [row.fields[TOKENS] for row in rows] == [line.split() for line in lines]
    assert layouts == [prose.TOKENIZED]


def test_the_format_overrules_the_guess(tmp_path):
    assert texts(split(tmp_path, "Go . Now .", input_format="text")[0]) == ["Go .", "Now ."]
    (row,), _ = split(tmp_path, "Go. Now.", input_format="tokens")
    assert row.fields[TOKENS] == ["Go.", "Now."]


def test_a_treebank_gives_its_words_and_no_tree(tmp_path):
    (row,), _ = split(tmp_path, "(S (NP (NN e.g.x)) (. .) (VP (VB Can't)))")
    assert row.fields[TOKENS] == ["e.g.x", ".", "Can't"] and TREE not in row.fields


def test_cells_are_split_and_bad_rows_passed_on(tmp_path):
    wrapped = "\n\n".join(textwrap.fill(" ".join(each), 50) for each in PARAGRAPHS)
    records = [{"id": 7, "text": wrapped}, {"text": ""}, {"text": "no end"}, {"text": "here"}]
    rows, _ = split(tmp_path, "\n".join(map(json.dumps, records)), "text.jsonl")
    assert texts(rows[:6]) == SENTENCES and {(r.line, r.fields["id"]) for r in rows[:6]} == {(1, 7)}
    assert (rows[6].line, rows[6].problem) == (2, "the sentence is empty")
    assert texts(rows[7:]) == ["no end", "here"]


def test_a_script_without_spaces(tmp_path):
    rows, _ = split(tmp_path, "他说：「我不去。」我们\n就走了，没有再问他。好\n吗？", language="zh")
    assert texts(rows) == ["他说：「我不去。」", "我们就走了，没有再问他。", "好吗？"]


def test_no_character_is_lost(tmp_path):
    rng = random.Random(0)
    parts = ["Ab", "c", ".", "?", ",", '"', "(", ")", "-", "--", "—", "。", "猫", " ", " ", "\n"]
    for _ in range(100):
        text = "a" + "".join(rng.choices(parts, k=rng.randrange(80)))
        rows, _ = split(tmp_path, text, input_format="text")
        assert "".join(w for row in rows for w in row.fields[TOKENS]) == "".join(text.split())


def corpus_of(tmp_path, lines, **settings):
    (tmp_path / "text.txt").write_text("\n".join(lines))
    return prepare(tmp_path / "text.txt", TextInput(), **settings)


def test_a_corpus_says_what_it_used(tmp_path):
    lines = [f"word {k} ." for k in range(200)]
    corpus = corpus_of(
        tmp_path, [*lines, lines[0], "Yes , .", "a b c , d", "a b , c"], max_length=3
    )
    assert sorted(texts(corpus.train + corpus.validation)) == sorted([*lines, "a b , c"])
    assert corpus.statement() == (
        "Read 204 sentences as tokenised lines, a sentence each. Training on 191, and holding out "
        "10. Left out: 1 as repeats; 1 of fewer than 2 words; 1 of more than 3 words."
    )


def test_a_sample_is_even_and_depends_on_the_words_alone(tmp_path):
    lines = [f"word {k}{' .' * (k % 9)}" for k in range(3000)]
    first = corpus_of(tmp_path, lines, size=300)
    assert (len(first.train), len(first.validation), first.left_out.total()) == (300, 15, 2685)
    fewer = corpus_of(tmp_path, lines[::-1], max_tokens=1000)
    sample = fewer.train + fewer.validation
    assert texts(sample) == texts(first.train)[: len(sample)]
    assert 990 <= sum(len(row.fields[TOKENS]) for row in sample) <= 1000
    assert all(75 < n < 125 for n in Counter(row.line // 1001 for row in first.train).values())


def test_too_little_text_says_how_much_is_needed(tmp_path):
    with pytest.raises(InputError, match=r"too little text: 6 usable .* 100 that are needed"):
        corpus_of(tmp_path, SENTENCES)

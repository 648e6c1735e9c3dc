"""Searching trees and prose with TGrep patterns."""

import json

import pytest

from lt_plugin import load
from lt_plugin.trees import Tree
from tests.languages import write_lines
from tests.runs import FIXTURES, lt_plugin, read_jsonl

TREES = [
    "(S (NP (NP (DT A) (NN hen)) (PP (IN near) (NP (DT the) (NN gate)))) (VP (VB runs)) (. .))",
    "(S (NP (DT The) (NN fox)) (VP (VB watches) (NP (DT the) (NN gate))) (. .))",
]


@pytest.fixture
def trees(tmp_path):
    return write_lines(tmp_path / "trees.mrg", TREES)


def test_a_match_has_its_file_line_and_sentence(trees):
    done = lt_plugin("find-phrases", "NP < PP", trees)
    assert done == (0, f"{trees}:1\tA hen near the gate\tA hen near the gate runs .\n")


def test_counts_come_by_frequency(trees):
    done = lt_plugin("find-phrases", "NP < DT", trees, "--count")
    assert done == (0, "2\tthe gate\n1\tA hen\n1\tThe fox\n")


def test_matches_in_python_have_spans_and_labels():
    found = Tree.from_ptb(TREES[1]).find("/^[NV]P/ << gate")
    assert [(phrase.span, phrase.label) for phrase in found] == [((2, 5), "VP"), ((3, 5), "NP")]


@pytest.mark.parametrize("pattern", ["NP <", "NP < (PP", "/(/", "@undefined", ""])
def test_a_bad_pattern_is_refused(trees, pattern):
    done = lt_plugin("find-phrases", pattern, trees)
    assert "bad pattern" in done.status and not done.out


def test_prose_is_parsed_first(labelled, tmp_path):
    sentences = ["The fox feeds a hen.", "A cat watches the owl.", "The goat chases a dog."]
    prose = write_lines(tmp_path / "prose.txt", [" ".join(sentences[:2]), "", sentences[2]])
    expected = [p.text for each in load(labelled).phrases(sentences, label="NP") for p in each]
    done = lt_plugin("find-phrases", "NP", prose, "--model", labelled)
    rows = [line.split("\t") for line in done.out.splitlines()]
    assert expected and [row[1] for row in rows] == expected
    assert (rows[-1][0], rows[-1][2]) == (f"{prose}:3", "The goat chases a dog.")


def test_words_stay_text_in_a_terminal(tmp_path):
    trees = write_lines(tmp_path / "trees.mrg", ["(S (NP (NN \x1b[2J)) (VP (VB runs)))"])
    assert "\t\\x1b[2J\t" in lt_plugin("find-phrases", "NP", trees).out


@pytest.mark.parametrize(
    "file, pattern, texts",
    [
        ("search/treebank.mrg", "mill >> PP", ["mill"]),
        ("search/treebank.mrg", "mill !>> PP", ["mill"]),
        ("search/treebank.mrg", "the . mill", ["the", "the"]),
        ("search/treebank.mrg", "NP-SBJ", ["The baker 's cart", "We"]),
        ("search/treebank.mrg", "NP $ VP", ["The baker 's cart", "We"]),
        ("search/treebank.mrg", "/-TMP$/", ["on Friday"]),
        ("search/named-node.mrg", "NP=n < PP", ["The key of brass"]),
        (
            "dependencies/spacing.conllu",
            "NP|S",
            ["L'ami du maire dort.", "L'ami du maire", "du maire"],
        ),
    ],
)
def test_treebanks_are_searched_as_they_are_written(file, pattern, texts, caplog):
    done = lt_plugin("find-phrases", pattern, FIXTURES / "cases" / file)
    assert [line.split("\t")[1] for line in done.out.splitlines()] == texts
    assert "No tree has" not in caplog.text


def test_a_name_that_no_tree_has_is_reported(caplog):
    done = lt_plugin("find-phrases", "VP < VBN", FIXTURES / "cases/search/word-as-label.mrg")
    assert done == (0, "")
    assert "label or word VBN. Their labels are ADV ADVP NP PRON S VERB VP" in caplog.text


def test_the_place_in_a_parsed_folder_is_the_text_s_own(tmp_path, caplog):
    failed = {"version": 1, "id": 1, "file": "b.txt", "error": "too long"}
    parsed = {"version": 1, "id": 2, "file": "b.txt", "labelled_tree": TREES[0]}
    rows = write_lines(tmp_path / "t.jsonl", map(json.dumps, [failed, failed, parsed]))
    done = lt_plugin("find-phrases", "PP", rows)
    assert done.status == 0 and done.out.startswith("b.txt:2\tnear the gate")
    assert "left out, with no tree: 2" in caplog.text


def test_two_columns_that_fit_are_refused(labelled, tmp_path):
    table = write_lines(tmp_path / "table.csv", ["sentence,text", "1,The fox runs."])
    assert "but `text` could" in lt_plugin("find-phrases", "NP", table, "--model", labelled).status


@pytest.mark.parametrize("text", ["", "text,id\n"])
def test_a_file_without_sentences_says_so(labelled, tmp_path, caplog, text):
    (tmp_path / "empty").write_text(text)
    assert lt_plugin("find-phrases", "NP", tmp_path / "empty") == (0, "")
    assert lt_plugin("parse", labelled, tmp_path / "empty") == (0, "")
    assert caplog.text.count("empty has no sentences") == 2


@pytest.mark.parametrize("place", [0, 1, 2])
def test_count_may_stand_anywhere(trees, place):
    arguments = ["PP", trees]
    arguments.insert(place, "--count")
    assert lt_plugin("find-phrases", *arguments) == (0, "1\tnear the gate\n")


def test_an_unknown_count_is_refused(trees):
    assert "`phrase` or `file`" in lt_plugin("find-phrases", "PP", trees, "--count", "line").status


def test_each_file_has_its_rate(trees, tmp_path):
    other = write_lines(tmp_path / "without.mrg", TREES[1:])
    done = lt_plugin("find-phrases", "PP", tmp_path, "--count", "file")
    assert done.out.splitlines() == [
        "file\tmatches\twords\tper_thousand",
        f"{trees}\t1\t11\t90.91",
        f"{other}\t0\t5\t0.0",
    ]
    done = lt_plugin("find-phrases", "PP", trees, "--count", "file", "--format", "jsonl")
    assert read_jsonl(done.out) == [
        {"file": trees, "matches": 1, "words": 11, "per_thousand": 90.91}
    ]


def test_csv_holds_no_formula(tmp_path):
    trees = write_lines(tmp_path / "trees.mrg", ["(S (NP (NN =A1) (, ,)) (VP (VB runs)))"])
    assert lt_plugin("find-phrases", "NP", trees, "--format", "csv").out.splitlines() == [
        "file,line,label,text,probability,sentence",
        f'{trees},1,NP,"\'=A1 ,",,"\'=A1 , runs"',
    ]


def test_prose_and_its_stored_trees_give_the_same_matches(labelled, tmp_path):
    lines = ["Title", "", "The fox (red) feeds the hen and the old", "owl. A cat isn't here."]
    prose = write_lines(tmp_path / "prose.txt", lines)
    stored = tmp_path / "t.jsonl"
    stored.write_text(lt_plugin("parse", labelled, prose, "--split-sentences").out)
    fresh, again = (
        read_jsonl(
            lt_plugin("find-phrases", "S|NP", file, "--model", labelled, "--format", "jsonl").out
        )
        for file in (prose, stored)
    )
    assert all(0 < row.pop("probability") <= 1 and row["text"] in row["sentence"] for row in fresh)
    assert [row | {"probability": None} for row in fresh] == again
    assert (fresh[-1]["file"], fresh[-1]["line"], fresh[-1]["sentence"]) == (prose, 4, lines[3][5:])
    assert (
        "\tThe fox (red) feeds the hen and the old owl.\n"
        in lt_plugin("find-phrases", "S", stored).out
    )


def test_counting_shows_its_progress_on_a_terminal(trees, monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert lt_plugin("find-phrases", "PP", trees, "--count").out == "1\tnear the gate\n"
    assert " sentences" in capsys.readouterr().err

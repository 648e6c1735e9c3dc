"""`parse`, `label` and `evaluate` on files that are easy to misread, and at their limits."""

import csv
import io
import json
import os
import shutil
import sys

import pytest
import torch

from lt_plugin.commands import tree_output as results
from lt_plugin.nn import Cky
from lt_plugin.trees import Tree
from tests.runs import FIXTURES, PAIR, lt_plugin, predict, read_jsonl, write_jsonl

CASES = FIXTURES / "cases"


@pytest.fixture
def log(caplog, capsys):
    return lambda: caplog.text + capsys.readouterr().err


@pytest.fixture
def run(trained):
    """A command, with the NLI archive unless `model` names another config."""

    def run(command, case, *options, model="bssr_snli", stdin=b""):
        source = case if case == "-" else CASES / case
        return lt_plugin(command, trained(model), source, *options, stdin=stdin)

    return run


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluate(case, *options):
        assert run("evaluate", case, "--output-file", tmp_path / "scores", *options).status == 0
        return json.loads((tmp_path / "scores").read_text())

    return evaluate


def strict_jsonl(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


def sentences(done):
    assert done.status == 0
    return [" ".join(row["tokens"]) for row in read_jsonl(done.out)]


def setting(name, value):
    return "-o", json.dumps({f"validation_dataset_reader.{name}": value})


def test_parse_tells_prose_from_tables_and_json(run):
    assert "`header`" in run("parse", "parse-table.tsv").status
    header = setting("file_format", {"header": ["premise", "hypothesis", "label"]})
    assert sentences(run("parse", "parse-table.tsv", *header))[1] == "The room has light ."
    assert len(sentences(run("parse", "prose-like-header.txt"))) == 4
    assert len(sentences(run("parse", "prose-like-json.txt"))) == 3
    assert sentences(run("parse", "-", stdin=b"text,label\nA hen.,good\n")) == ["A hen ."]


def test_parse_lines_up_with_a_treebank(run, tmp_path):
    assert sentences(run("parse", "parse-treebank.mrg")) == ["The tram stopped ."]
    traced = b"(S (NP (-NONE- *)) (VP (VB Go) (RB on)))\n"
    assert sentences(run("parse", "-", "--input-format", "trees", stdin=traced)) == ["Go on"]
    done = run("parse", "pretokenized.txt", "--input-format", "tokens")
    assert len(sentences(done)[0].split()) == 14
    (ours,), (of_gold,) = map(read_jsonl, (done.out, run("parse", "pretokenized.gold.mrg").out))
    assert (ours["tokens"], ours["tree"]) == (of_gold["tokens"], of_gold["tree"])
    (tmp_path / "trees").write_text(done.out)
    gold = CASES / "pretokenized.gold.mrg"
    assert lt_plugin("score-trees", tmp_path / "trees", "--gold", gold).status == 0


@pytest.mark.parametrize("command", ["parse", "label", "evaluate"])
def test_unknown_words_name_the_tokenizer(command, run, log, toy_data, trained):
    trained("bssr_snli")
    run(command, toy_data / "snli/dev.jsonl")
    assert "unknown to the model" not in log()
    run(command, "unspaced.jsonl")
    assert "`validation_dataset_reader.tokenizer`" in log()


def test_the_tokenizer_setting(run):
    chinese = setting("tokenizer", {"type": "nli", "language": "zh"})
    assert len(sentences(run("parse", "unspaced.jsonl", *chinese))[0].split()) == 8


def test_label_reads_a_table_rightly_or_names_the_setting(run):
    done = run("label", "stray-quotes.csv")
    assert "`quoted`" in f"{done.status}{done.out}"
    done = run("label", "stray-quotes.csv", *setting("file_format", {"quoted": False}))
    assert done.status == 0 and len(read_jsonl(done.out)) == 4
    assert "line 1: " in run("label", "rows-above-header.csv").status
    (row,) = read_jsonl(run("label", "multiline-cell.tsv").out)
    assert row["hypothesis_tokens"] == ["b", "c", "d"]
    (row,) = read_jsonl(run("label", "windows-1251.csv").out)
    assert row["premise_tokens"][0] == "Кот"
    assert len(read_jsonl(run("label", "blank-lines.gz").out)) == 1


def test_nested_pairs(run):
    (row,) = read_jsonl(run("label", "nested-pair.jsonl").out)
    assert (row["id"], row["hypothesis_tokens"][0]) == ("q1", "Birds")
    swapped = setting("columns", {"premise": "example.hypothesis", "hypothesis": "example.premise"})
    (row,) = read_jsonl(run("label", "nested-pair.jsonl", *swapped).out)
    assert row["premise_tokens"][0] == "Birds"


def test_odd_values_leave_the_output_well_formed(run):
    good, bad = strict_jsonl(run("label", "nan-cell.jsonl").out)
    assert "label" in good and "line 2: the premise is empty" in bad["error"]
    for case, rows in [("surrogate-id.jsonl", 3), ("return-in-id.jsonl", 1)]:
        out = run("label", case, "--format", "csv").out.encode().decode()
        assert len([*csv.reader(io.StringIO(out, newline=""))]) == 1 + rows
    for command, format in [("parse", "brackets"), ("parse", "ptb"), ("label", "text")]:
        out = run(command, "escape-code.csv", "--format", format).out
        assert "\x1b" not in out and "\\x1b" in out


def test_listops_as_long_range_arena_writes_it(run):
    rows = read_jsonl(run("label", "listops-lra.tsv", model="bssr_listops").out)
    assert [" ".join(row["sentence_tokens"]) for row in rows] == ["[MAX 3 8 ]", "[SM 4 9 2 ]"]
    assert sentences(run("parse", "listops-lra.tsv", model="bssr_listops"))[0] == "[MAX 3 8 ]"


@pytest.mark.parametrize(
    "case, gold, message",
    [
        ("label-order.csv", ["entailment", "contradiction", "neutral"], "`label_text`"),
        ("label-spelling.jsonl", ["entailment", "neutral", "contradiction"], ""),
        ("two-way.jsonl", ["not_entailment", "entailment"], "neutral and contradiction count as"),
    ],
)
def test_labels_as_other_corpora_give_them(case, gold, message, run, evaluate, log):
    predicted = [row["label"] for row in read_jsonl(run("label", case).out)]
    scores, pairs = evaluate(case), list(zip(gold, predicted, strict=True))
    assert [scores[f"confusion_{g}_as_{p}"] for g, p in pairs] == [1] * scores["rows"]
    right = [g == p or (g == "not_entailment" and p != "entailment") for g, p in pairs]
    assert scores["accuracy"] == sum(right) / len(gold) and message in log()


def test_the_advice_on_labels_works(run, evaluate, tmp_path):
    source = write_jsonl(tmp_path / "a", [PAIR | {"label": "maybe", "genre": "Slate"}])
    for options in [(), setting("labels", ["maybe", "no"])]:
        assert "line 1: unknown label 'maybe'" in run("evaluate", source, *options).status
    scores = evaluate(source, *setting("label_map", {"maybe": "neutral"}))
    assert scores["rows_genre_slate"] == 1 and "confusion_neutral_as_neutral" in scores
    source = write_jsonl(tmp_path / "b", [PAIR | {"label": k % 2} for k in range(50)])
    assert "`integer_labels`" in run("evaluate", source).status
    scores = evaluate(source, *setting("integer_labels", ["entailment", "not_entailment"]))
    assert scores["accuracy"] == 0.5


def test_keep_columns(run):
    table = b"premise,hypothesis,label,Gold Label\na,b,0,-\n,b,1,x\n"

    def label(*options):
        return run("label", "-", "--keep-columns", *options, stdin=table)

    good, bad = read_jsonl(label("label", "Gold Label").out)
    assert (good["input_label"], good["Gold Label"], bad["input_label"]) == ("0", "-", "1")
    assert label("--format", "csv").out.splitlines()[:2] == [
        "pairID,gold_label,premise,hypothesis,label,input_goldlabel",
        f"2,{good['label']},a,b,0,-",
    ]
    assert "no column `genre`" in label("genre").status


def test_output_that_is_not_finite_is_an_error_for_its_row(trained, tmp_path, log):
    folder = shutil.copytree(trained("cky_snli"), tmp_path / "run")
    weights = torch.load(folder / "best.th")
    row = (folder / "vocabulary/tokens.txt").read_text().split().index("hen") + 1
    weights["text_field_embedder.token_embedder_tokens.weight"][row] = torch.nan
    torch.save(weights, folder / "best.th")
    rows = [{"premise": a, "hypothesis": "fox", "label": "n"} for a in ("owl", "the old hen feeds")]
    source = write_jsonl(tmp_path / "in", rows)
    for command, errors in [("label", [0, 1]), ("parse", [0, 0, 1, 0])]:
        done = lt_plugin(command, folder, source)
        assert done.status == 1 and ["error" in row for row in strict_jsonl(done.out)] == errors
    assert "is damaged: these weights are not finite" in log()
    assert predict(folder, tmp_path, source)[1].keys() == {"error"}
    assert (
        "line 2: the model's output is not finite" in lt_plugin("evaluate", folder, source).status
    )


@pytest.mark.parametrize("command", ["label", "parse"])
def test_long_rows_go_in_small_batches_and_keep_their_places(
    command, trained, tmp_path, monkeypatch
):
    folder, shapes, parse = trained("cky_snli"), [], Cky.parse

    def watched(encoder, tokens, *args, **options):
        shapes.append(tokens.shape[:2])
        return parse(encoder, tokens, *args, **options)

    monkeypatch.setattr(Cky, "parse", watched)
    lengths = [2, 170, 3, 4]
    rows = [{"premise": "a " * length, "hypothesis": "b"} for length in lengths]
    found = read_jsonl(lt_plugin(command, folder, write_jsonl(tmp_path / "in", rows)).out)
    trees = [
        row.get("premise_tree") or row["tree"]
        for row in found
        if row.get("sentence") != "hypothesis"
    ]
    assert [len(Tree.from_brackets(tree)) for tree in trees] == lengths
    assert shapes == {"label": [(4, 4), (2, 170)], "parse": [(4, 4), (1, 170)]}[command]


@pytest.mark.parametrize("command", ["label", "parse"])
def test_a_drawing_has_a_limit(command, run, log, tmp_path):
    rows = [PAIR | {"premise": "a " * 2001}, PAIR | {"premise": "a" * 20_001}, PAIR]
    done = run(command, write_jsonl(tmp_path / "in", rows), "--format", "text")
    assert done.status == 1 and done.out.count("┴") == 8
    assert "line 1: the premise has 2001 tokens" in log()


def test_there_is_a_progress_bar_only_if_the_results_go_to_a_file(monkeypatch, tmp_path):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe, open(tmp_path / "out", "w") as file:
        for out, has_bar in [(pipe, False), (file, True)]:
            monkeypatch.setattr(sys, "stdout", out)
            assert (results.with_progress(rows := [1], "rows") is not rows) == has_bar
        monkeypatch.undo()

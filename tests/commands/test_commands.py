import gzip
import json
import subprocess
import sys
from xml.etree import ElementTree

import nltk
import pytest

from lt_plugin import trees
from tests.runs import PAIR, lt_plugin, read_jsonl, write_jsonl

TEXT = "The (old) Fox <b>.\n\nHen\nthe owl feeds the cat\n".encode("utf-16")


def test_parse_plain_text(archive):
    found = read_jsonl(lt_plugin("parse", archive, "-", "--batch-size", 2, stdin=TEXT).out)
    assert [(row["id"], len(row["tokens"])) for row in found] == [(1, 9), (3, 1), (4, 5)]
    place = {"file": "standard input", "line": 3, "text": "Hen", "offsets": [[0, 3]]}
    assert found[1] == {"version": 1, "id": 3, **place, "tokens": ["Hen"], "tree": "Hen"}


def test_parse_formats_hold_the_same_trees(archive, tmp_path):
    out = {}
    for format in ("jsonl", "brackets", "ptb", "text", "latex", "svg"):
        out[format] = lt_plugin("parse", archive, "-", "--format", format, stdin=TEXT).out
        (tmp_path / format).write_text(out[format])
    scores = lt_plugin(
        "score-trees", *(tmp_path / f for f in ("jsonl", "brackets", "ptb")), "--json"
    )
    assert json.loads(scores.out)["trees"]["self"]["values"] == [100] * 3
    assert [len(nltk.Tree.fromstring(line).leaves()) for line in out["ptb"].splitlines()] == [
        9,
        1,
        5,
    ]
    assert [len(ElementTree.fromstring(line)) for line in out["svg"].splitlines()] == [10, 2, 6]
    assert out["latex"].count(r"\begin{forest}") == 3 and out["text"].count("┴") == 12


def test_parse_keeps_good_sentences_around_a_bad_one(trained, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [PAIR | {"premise": "a " * 513}, PAIR])
    done = lt_plugin("parse", trained("cky_snli"), source)
    assert done.status == 1
    assert ["tree" in row for row in read_jsonl(done.out)] == [False, True, True, True]
    roomy = '{"model.encoder.max_length": 513, "model.encoder.backend": "auto"}'
    assert lt_plugin("parse", trained("cky_snli"), "-", "-o", roomy, stdin=b"a b").status == 0


def test_label_gives_a_row_for_every_row(archive):
    table = (
        b"pairID;premise;hypothesis;label\na;x;y;-\nb;;y;neutral\nc;" + b"x " * 300 + b";y;hidden\n"
    )
    done = lt_plugin("label", archive, "-", stdin=table)
    first, second, third = read_jsonl(done.out)
    assert done.status == 1
    assert second == {"id": "b", "error": "standard input, line 3: the premise is empty"}
    assert len(third["premise_tokens"]) == 300
    leaderboard = lt_plugin("label", archive, "-", "--format", "csv", stdin=table).out
    assert leaderboard.splitlines()[:3] == ["pairID,gold_label", f"a,{first['label']}", "b,"]
    assert (
        f"=> {first['label']}"
        in lt_plugin("label", archive, "-", "--format", "text", stdin=table).out
    )


def test_an_id_in_a_csv_file_stays_text(archive):
    rows = "".join(json.dumps(PAIR | {"id": id}) + "\n" for id in ("=1+1", "7e", -3))
    lines = lt_plugin(
        "label", archive, "-", "--format", "csv", stdin=rows.encode()
    ).out.splitlines()
    assert [line.partition(",")[0] for line in lines] == ["pairID", "'=1+1", "7e", "-3"]


def test_label_keeps_the_rows_before_a_cut(archive):
    packed = gzip.compress((json.dumps(PAIR) + "\n").encode() * 5)[:-8]
    done = lt_plugin("label", archive, "-", stdin=packed)
    assert (
        len(read_jsonl(done.out)) == 5 and "line 6: the compressed file is cut off" in done.status
    )


def test_a_broken_archive(archive, tmp_path):
    (tmp_path / "cut.tar.gz").write_bytes(archive.read_bytes()[:5000])
    assert (
        "cut.tar.gz: not a whole model archive"
        in lt_plugin("label", tmp_path / "cut.tar.gz", "-").status
    )


@pytest.fixture
def score(tmp_path):
    def score(*texts, options=()):
        for k, text in enumerate(texts):
            (tmp_path / f"run{k}").write_text(text)
        done = lt_plugin(
            "score-trees", *(tmp_path / f"run{k}" for k in range(len(texts))), "--json", *options
        )
        return done.status or json.loads(done.out)

    return score


def test_score_trees_from_other_parsers(score):
    ptb = "( (S\n    (NP (DT a) (JJ b) (NN c))\n    (. .)) )\n(S (UH hi))\n"
    scores = score(ptb, "( ( ( A b ) c ) . )\nHi\n")["trees"]
    assert scores["self"]["mean"] == pytest.approx(90)
    assert scores["left"] == {
        "mean": 95,
        "sd": pytest.approx(50**0.5),
        "max": 100,
        "values": [90, 100],
    }
    assert scores["gold"] is None
    other = score(ptb, options=["--corpus-level", "--no-whole-sentence", "--no-punctuation"])
    assert (
        other["convention"]["name"]
        == "corpus-level F1, whole-sentence span left out, punctuation left out"
    )


def test_files_that_do_not_line_up(score):
    assert "run1, line 2 it is 'a c'" in score("x\n( a b )\n", "x\n( a c )\n")
    assert "run0, line 2: sentence 2 is missing from" in score("x\n( a b )\n", "x\n")
    assert "run0, line 2: the tree leaves a bracket open" in score("x\n( a b\n( c d )\n")
    assert "from a later lt_plugin" in score('{"version": 2, "tree": "a"}')


def test_a_tree_5000_deep_is_scored(score):
    deep = str(trees.left_branching(["w"] * 5001))
    assert score(deep)["trees"]["left"]["mean"] == 100
    assert "line 1: the tree is deeper than max_tree_depth" in score(
        deep, options=["--max-tree-depth", 99]
    )


def test_known_values_on_snli_dev(samples):
    scores = json.loads(lt_plugin("score-trees", "snli/dev", "--gold", "snli/dev", "--json").out)
    assert scores["sentences"] == 19_684
    stanford = [scores["trees"][name]["mean"] for name in ("left", "right")]
    assert stanford == pytest.approx([27.41, 26.85], abs=0.01)
    random = [scores["random"][name]["mean"] for name in ("self", "left", "right", "gold")]
    assert random == pytest.approx([35.83, 32.43, 32.43, 32.30], abs=0.3)


def test_without_allennlp_the_script_says_how_to_install_it():
    code = "import sys; sys.modules['allennlp'] = None; from lt_plugin.script import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "train"], capture_output=True, text=True)
    assert done.returncode == 1 and "pip install --no-deps allennlp==2.10.1" in done.stderr

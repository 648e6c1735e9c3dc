"""`generate --test` and `average-trees`."""

import json

from lt_plugin.data.readers.listops import ListOpsReader
from tests.runs import lt_plugin, read_jsonl


def test_a_listops_test_set_has_the_lengths_and_arguments_asked_for(tmp_path):
    sizes = ["--rows", 20, "--min-length", 40, "--max-length", 60, "--max-arguments", 9]
    assert lt_plugin("generate", "listops", "--test", "wide", *sizes, data=tmp_path).status == 0
    instances = list(ListOpsReader().read(tmp_path / "listops/test_wide.tsv"))
    trees = {instance["metadata"].metadata.sentences[0].tree for instance in instances}
    assert len(trees) == 20 and all(40 <= len(tree) <= 60 for tree in trees)
    # A list opens a constituent for each argument, and one for its end.
    assert max(opens - 1 for tree in trees for opens, _, _ in tree.walk()) == 9
    assert "go with --test" in lt_plugin("generate", "listops", *sizes, data=tmp_path).status


def test_average_trees(tmp_path):
    runs = ["( ( ( a b ) c ) d )", "( ( a b ) ( c d ) )", "( a ( b ( c d ) ) )"]
    for k, tree in enumerate(runs):
        rows = [{"id": 7, "tree": tree}, {"id": 8, "tree": "( e f )", "labelled": False}]
        (tmp_path / f"{k}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    files = sorted(tmp_path.iterdir())
    first, second = read_jsonl(lt_plugin("average-trees", *files).out)
    assert (first["id"], first["tree"], second["labelled"]) == (7, runs[1], False)
    (tmp_path / "other.txt").write_text("( ( a b ) ( c x ) )\n")
    assert "sentence 1 is" in lt_plugin("average-trees", *files, tmp_path / "other.txt").status

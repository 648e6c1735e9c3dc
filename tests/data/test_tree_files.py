import pytest

from lt_plugin.data import InputError
from lt_plugin.data.formats.tree_files import read_trees
from lt_plugin.data.sources.corpora import Source


def read(tmp_path, *lines):
    (tmp_path / "trees.jsonl").write_text("\n".join(lines))
    return list(read_trees(Source(str(tmp_path / "trees.jsonl"))))


def test_a_file_that_went_through_a_data_frame(tmp_path):
    records = read(
        tmp_path,
        '{"version": 1.0, "tree": "( a b )", "labelled": null, "error": null}',
        '{"version": "1", "tree": "( c d )", "labelled": 0.0, "error": null}',
    )
    found = [(str(record.tree), record.labelled) for record in records]
    assert found == [("( a b )", True), ("( c d )", False)]


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"version": 1, "tokens": ["a"]}', "the row has no `tree`"),
        ('{"version": "new", "tree": "a"}', "the version, new, is not a whole number"),
        ('{"version": 2.0, "tree": "a"}', "version 2 is from a later lt_plugin"),
    ],
)
def test_a_bad_row_names_its_cause(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"trees.jsonl, line 2: {cause}"):
        read(tmp_path, '{"tree": "a"}', line)

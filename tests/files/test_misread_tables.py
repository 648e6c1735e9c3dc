"""Tables that are easy to misread give the right rows, a warning or a refusal, each with its line.

`fixtures/cases/tables/README.md` describes the files.
"""

import json
import logging
import re

import pyarrow
import pyarrow.parquet
import pytest
from allennlp.common import Params
from allennlp.data import DatasetReader, Vocabulary

from lt_plugin.data import InputError
from lt_plugin.data.readers import labels as labels_module
from lt_plugin.data.readers.listops import ListOpsReader
from lt_plugin.data.readers.nli import NliReader
from lt_plugin.data.readers.sentences import SentencesReader
from lt_plugin.files.formats.tree_files import read_trees
from lt_plugin.files.output.prediction_columns import KeptColumns
from lt_plugin.files.sources.corpora import locate
from lt_plugin.models.metrics import Confusion
from lt_plugin.training.metric_values import confusions
from tests.runs import FIXTURES

CASES = FIXTURES / "cases" / "tables"
ROWS = "A hen.,good\nA fox.,bad\n"


@pytest.fixture
def path(tmp_path):
    """A case's file, by its name, or a file of the given text."""

    def path(text):
        if "\n" not in text:
            return CASES / text
        (tmp_path / "table").write_text(text, encoding="utf-8")
        return tmp_path / "table"

    return path


@pytest.fixture
def read(path):
    """The instances that the configs `classifier` and `regression` train on."""

    def read(text, **settings):
        target = "score" if "score" in path(text).read_text(encoding="utf-8") else "label"
        settings = {"type": "sentences", "target": target, "tolerant": True, **settings}
        return list(DatasetReader.from_params(Params(settings)).read(path(text)))

    return read


@pytest.fixture
def warnings(caplog):
    return lambda: "\n".join(r.getMessage() for r in caplog.records if r.levelno > logging.INFO)


def labels(instances):
    return [instance["label"].human_readable_repr() for instance in instances]


def texts(instances):
    return [" ".join(instance["metadata"].metadata.sentences[-1].words) for instance in instances]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("thousands.csv", [1250, 950.5, 12500, 1_000_000]),
        ("thousands-german.csv", [1200, 950, 12000, 3.5]),
        ("decimal-comma-3-places.csv", [4.5, 0.125, 3.125]),
        ('{"text": "a", "score": 3.125}\n', [3.125]),
        ("markdown-table.txt", ["good", "bad"]),
        (" text | label\n------+------\n a b | good\n c d | bad\n", ["good", "bad"]),
        ("plus-minus-one.csv", ["+1", "-1", "+1", "-1"]),
        ("text,label\na,+\nb,-\n", ["+", "-"]),
        ("sentence1,sentence2,gold_label\na,b,1\nc,d,-1\n", ["1", "-1"]),
        ("text,label\na,favor\nb,none\n", ["favor", "none"]),
        ("class-named-hidden.csv", ["open", "hidden", "hidden"]),
        ('{"text": "a", "label": "x", "_repeat": 1, "repeat": 1}\n', ["x"]),
    ],
)
def test_read_without_a_warning(read, warnings, text, expected):
    assert labels(read(text)) == expected and not warnings()


@pytest.mark.parametrize(
    "text, message",
    [
        ("text,score\na,4\nb,2\nc,3\nYhteensä,9\n", "line 5: this looks like a total"),
        (f"text,label\n{ROWS}Our survey,2024\n", "line 4: .*like slips: 2024"),
        (f"text,label\n{ROWS * 20}A cat.,godo\n", "line 42: .*like slips: godo"),
    ],
)
def test_a_warning_names_the_line(read, warnings, text, message):
    read(text)
    assert re.search(message, warnings())


@pytest.mark.parametrize(
    "text, message",
    [
        ("totals.csv", "line 5: this looks like a total"),
        ("text,score\na,4\nSub-total:,4\nb,2\n", "line 3: this looks like a total"),
        (f"text,label\n{ROWS}review,sentiment\n{ROWS}", "line 4: .*sentiment.* a second header"),
        (f"text,label\n{ROWS}a,good.\nb,ｂａｄ\n", "line 4: .*like slips: good., ｂａｄ"),
        ("text,score\n" + "a,4\nb,2\n" * 5 + "Yhteensä,30\n", "line 12: this score is the total"),
        ("text,score\n" + "a,4\nb,2\n" * 5 + "Our survey,2024\n", "line 12: .* far above"),
        (f"text,label\n{ROWS}a,None\n", "line 4: .*missing value: None"),
        (f"text,label\n{ROWS}a,-1\n", "line 4: .*missing value: -1"),
        ("text,label\na,0\nb,1\nc,none\n", "line 4: .*missing value: none"),
        ("footnote.csv", "line 5: this looks like a total or a footnote"),
        ("na-labels.csv", "line 4: .*#N/A, NA, nan, NULL.*`label_map`"),
        (f"text,label\n{ROWS}a,-\nb,-1\n", "line 4: .*missing value: -, -1"),
        ("quality-sentiment.csv", "`quality` could be the label, but `sentiment`.*`columns`"),
        ("sentence-context.csv", "`context` and `sentence` could be a pair.*`columns`"),
        ("question-comment.csv", "`question` could be the sentence, but `comment`.*`columns`"),
    ],
)
def test_what_may_well_be_no_data_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_spreadsheet_s_error_code_is_left_out(read, warnings):
    assert labels(read(f"text,label\n{ROWS}#NAME?,good\n")) == ["good", "bad"]
    assert "line 4: the text is a spreadsheet's error" in warnings()


@pytest.mark.parametrize(
    "text, settings, expected",
    [
        ("quality-sentiment.csv", {"columns": {"label": "sentiment"}}, "A cook sees it . good"),
        ("question-comment.csv", {"columns": {"sentence": "comment"}}, "A cook sees it . good"),
        ("sentence-context.csv", {"columns": {"sentence": "sentence"}}, "A cook sees it . good"),
        ("underscore-key.jsonl", {"columns": {"label": "_label"}}, "The lift works . bad"),
        ("text,label\na,NA\nb,EU\n", {"labels": ["NA", "EU"]}, "a NA"),
    ],
)
def test_the_setting_that_a_warning_names_settles_it(read, warnings, text, settings, expected):
    found = read(text, **settings)
    assert f"{texts(found)[0]} {labels(found)[0]}" == expected
    assert "sentence" in found[0].fields and not warnings()


@pytest.mark.parametrize(
    "text, message, settings, expected",
    [
        ("empty-score.csv", "line 3: .*`score` is empty", {"label_map": {"": "-"}}, [4, 2]),
        (
            f"text,label\na,\n{ROWS}",
            "line 2: .* is empty",
            {"label_map": {"": "-"}},
            ["good", "bad"],
        ),
        ("text,score\na,1\nb,NA\n", "line 3: .*`label_map`", {"label_map": {"NA": "-"}}, [1]),
        (
            "text;score\na;950\nb;1,250\n",
            "line 3: .*could be 1250 or 1.25.*`decimal`",
            {"file_format": {"decimal": ","}},
            [950, 1.25],
        ),
        ("text,score\na,1.250\n", "line 2: .*`decimal`", {"file_format": {"decimal": "."}}, [1.25]),
        (
            "stray-quote.csv",
            "line 2: a quote here runs to line 4.*`quoted`",
            {"file_format": {"quoted": False}},
            ["good", "bad", "good", "bad"],
        ),
        (
            "text,label\n" + "".join(f"a,c{k}\n" for k in range(20)),
            "20 rows have 20 classes.* and 8 more.*`columns`.*`labels`",
            {"labels": [f"c{k}" for k in range(20)]},
            [f"c{k}" for k in range(20)],
        ),
    ],
)
def test_the_setting_that_a_refusal_names_settles_it(read, text, message, settings, expected):
    with pytest.raises(InputError, match=message):
        read(text)
    assert labels(read(text, **settings)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "joined-other-order.csv",
        f"text,label\n{ROWS}\ufeffID,Label,Text\n1,good,It rains.\n2,bad,It snows.\n",
    ],
)
def test_a_second_header_gives_the_order_below_it(read, warnings, text):
    found = read(text)
    assert labels(found) == ["good", "bad"] * 2 and texts(found)[2:] == ["It rains .", "It snows ."]
    assert "line 4: a second header" in warnings()


@pytest.mark.parametrize("text", ["underscore-key.jsonl", "_label,text,Label\nx,a,good\ny,b,bad\n"])
def test_a_column_is_not_overwritten_by_one_with_a_like_name(read, path, text):
    assert labels(read(text)) == ["good", "bad"]
    row = next(SentencesReader().input.rows(locate(path(text))))
    kept = KeptColumns((), row, ["label"])
    found = dict(zip(kept.headings, kept.values(row), strict=True))
    assert found["input_label"] == "good" and len(set(found.values())) == 3


def test_kept_columns_can_keep_their_spelling(path):
    row = next(SentencesReader().input.rows(locate(path("Text,mean RT,input_id,id\na,1,2,3\n"))))
    kept = KeptColumns((), row, ["id"], as_written=True)
    assert kept.headings == ["Text", "mean RT", "input_id", "input_input_id"]
    assert kept.values(row) == ["a", "1", "2", "3"]


@pytest.mark.parametrize("settings", [{}, {"max_instances": 3}])
def test_what_was_read_is_said(read, caplog, settings):
    caplog.set_level(logging.INFO)
    read(f"Review,Gold Label\n{ROWS}A cat.,bad\n", **settings)
    assert "taking `Review` as the sentence, `Gold Label` as the label" in caplog.text
    assert "3 rows: 3 used" in caplog.text and "2 classes: bad (2), good (1)" in caplog.text
    read("thousands.csv")
    assert "scores from 950.5 to 1,000,000" in caplog.text


@pytest.mark.parametrize("header", ["sentence1,sentence2,gold_label", "s1,s2,similarity"])
def test_an_nli_corpus_keeps_its_marks_under_any_reader(read, path, header):
    text = f"{header}\na,b,-\na,b,neutral\na,b,hidden\na,b,entailment\n"
    assert labels(read(text)) == labels(NliReader().read(path(text))) == ["neutral", "entailment"]


def test_minus_one_is_no_label_in_a_numbered_nli_file_for_validation(read):
    text = "premise,hypothesis,label\na,b,0\na,b,-1\na,b,2\n"
    assert labels(read(text, keep_unlabelled=True)) == ["0", -1, "2"]


def test_a_predicted_minus_one_is_a_label(path):
    assert [r.labelled for r in read_trees(locate(path("predicted-minus-one.jsonl")))] == [True] * 2
    pair = {"premise": "a", "hypothesis": "b", "premise_tree": "a", "hypothesis_tree": "b"}
    for more, labelled in [({}, False), ({"probs": {"-1": 1}}, True)]:
        text = json.dumps(pair | {"label": "-1"} | more) + "\n"
        assert [record.labelled for record in read_trees(locate(path(text)))] == [labelled] * 2


@pytest.mark.parametrize(
    "text",
    [
        "prose-header.txt",
        "Text,\nIt rains, I think.\nIt snows, too.\n",
        "A question, a comment, text\nNo more\n",
    ],
)
def test_prose_that_holds_a_columns_name_is_prose(path, text):
    rows = SentencesReader().input.rows(locate(path(text)))
    assert [row.checked()["text"] for row in rows] == path(text).read_text().splitlines()


@pytest.mark.parametrize(
    "text", ["prose-names-columns.txt", "Question, answer\nLater, it melted.\nYes, it did.\n"]
)
def test_prose_that_could_be_a_table_is_refused(read, path, text):
    with pytest.raises(InputError, match="could be prose or a table's header; set --input-format"):
        read(text, target="none")
    assert len(read(text, target="none", file_format={"input_format": "text"})) == 3


def test_listops_with_the_answer_last():
    found = list(ListOpsReader().read(CASES / "listops-answer-last.tsv"))
    assert texts(found) == ["[MAX 3 [MIN 8 2 ] ]", "[SM 4 9 2 ]"] and labels(found) == ["3", "5"]


@pytest.mark.parametrize("more", [[], ["known_as", "as_new"], ["read_as_new"]])
def test_labels_that_hold_as_give_a_right_confusion_table(read, more):
    names = labels(read("as-labels.csv")) + more
    expected = {gold: {name: 1 + k for k, name in enumerate(names)} for gold in names[:3]}
    confusion = Confusion(names)
    for gold in range(3):
        for k in range(len(names)):
            confusion([k] * (1 + k), [gold] * (1 + k), [None] * (1 + k))
    metrics = confusion.get_metric(reset=True)
    assert confusions(metrics) == confusions(dict(sorted(metrics.items()))) == expected


def test_labels_whose_cells_would_share_a_name_give_no_table(caplog):
    confusion = Confusion(["a", "a_as_a"])
    confusion([0, 1], [1, 0], [None, None])
    assert confusions(confusion.get_metric(reset=True)) == {}
    assert "no confusion table" in caplog.text


@pytest.mark.parametrize("listed", [False, True])
def test_the_work_grows_in_proportion_to_the_classes(read, monkeypatch, listed):
    """Counts the spellings that are compared. Half the rows spell their class another way."""
    key, calls = labels_module._key, []
    monkeypatch.setattr(labels_module, "_key", lambda name: calls.append(name) or key(name))
    names = [f"c{k}" for k in range(300)]
    text = "text,label\n" + "".join(f"a,{name}\na,{name.upper()}\n" for name in names)
    instances = read(text, labels=names if listed else None)
    vocab = Vocabulary.from_instances(instances)
    for instance in instances:
        instance.index_fields(vocab)
    ids = [instance["label"]._label_id for instance in instances]
    assert ids[::2] == ids[1::2] and len(set(ids)) == 300 and len(calls) < 10 * len(instances)


def test_parquet_is_found_by_its_split_and_may_have_nanoseconds(tmp_path, monkeypatch):
    time = pyarrow.timestamp("ns")
    table = pyarrow.table(
        {
            "text": ["a"],
            "label": ["x"],
            "at": pyarrow.array([1_700_000_000_123_456_789], time),
            "zoned": pyarrow.array([1], pyarrow.timestamp("ns", "UTC")),
            "took": pyarrow.array([1], pyarrow.duration("ns")),
            "edits": pyarrow.array([[{"at": 1}]], pyarrow.list_(pyarrow.struct({"at": time}))),
        }
    )
    (tmp_path / "own").mkdir()
    pyarrow.parquet.write_table(table, tmp_path / "own/train.parquet")
    monkeypatch.setenv("LT_DATA", str(tmp_path))
    assert labels(SentencesReader().read("own/train")) == ["x"]
    (row,) = SentencesReader().input.rows(locate("own/train"))
    assert row.value("at") == "2023-11-14 22:13:20.123456789"

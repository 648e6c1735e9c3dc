"""A file is read in the one layout that its lines agree on, or refused with the setting to use."""

import csv
import gzip
import io
import json
import os
import sys
import threading
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lt_plugin.data import InputError
from lt_plugin.files.formats.columns import Columns
from lt_plugin.files.formats.rows import read_rows
from lt_plugin.files.formats.vector_files import read_vectors, read_words
from lt_plugin.files.output.escaping import json_line, terminal_safe
from lt_plugin.files.output.prediction_columns import LeaderboardWriter
from lt_plugin.files.row import FileFormat, Row
from lt_plugin.files.sources.corpora import Source

CASES = Path(__file__).parents[1] / "fixtures" / "cases"
COLUMNS = Columns()
HEADER = ["premise", "hypothesis", "label"]


def is_header(keys):
    return COLUMNS.is_header(keys) or COLUMNS.is_sentence_header(keys)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """The rows of a case, by its name, or of the given text or bytes."""
    path = tmp_path_factory.mktemp("layouts") / "rows"

    def read(data, plain_text=True, **settings):
        if isinstance(data, str) and "\n" not in data:
            data = (CASES / data).read_bytes()
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_rows(Source(str(path)), is_header, FileFormat(**settings), plain_text))

    return read


def column(rows, part):
    return [COLUMNS.get(part, row.checked()) for row in rows]


@pytest.mark.parametrize(
    "data",
    [
        "prose-like-header.txt",
        "prose-like-json.txt",
        "Yes, sir.\nNo, madam.\nWell, perhaps.\n",
        "If you like, text, me.\nFine, fine, fine\n",
        "1,000 men came.\nSo did 2,000 women.\n",
        "Text, please\nI will\nSoon\n",
        "Roses are red,\nviolets are blue,\n",
        "[] is empty.\n[{x}] is not.\n",
        "(a) comes first (mostly)\n(Laughter)\n",
    ],
)
def test_prose_is_prose(read, data):
    text = data if "\n" in data else (CASES / data).read_text()
    assert column(read(data), "sentence") == text.splitlines()


@pytest.mark.parametrize(
    "data, message, settings, rows",
    [
        ("parse-table.tsv", "line 1: this looks like a table.*`header`", {"header": HEADER}, 2),
        ("a b,c d\ne f,g h\n", "line 1: .*--input-format text", {"input_format": "text"}, 2),
        ("rows-above-header.csv", "line 1: .*like a row.*`header`", {"header": HEADER}, 3),
        ("stray-quotes.csv", "line 2: a quote here runs to line 4.*`quoted`", {"quoted": False}, 4),
        ("```csv\na,b\n```\n", "line 1: .*code fence", {"input_format": "text"}, 3),
        ("stray-quotes.csv", "line 2: a quote here", {"quoted": True}, 2),
        (
            'A man.\n{"text": "a"}\nA dog.\n',
            "line 2: .*--input-format",
            {"input_format": "text"},
            3,
        ),
        (
            "A man.\n(S (N a) (V b))\nA dog.\n",
            "line 2: .*--input-format",
            {"input_format": "tokens"},
            3,
        ),
    ],
)
def test_the_setting_that_a_refusal_names_settles_it(read, data, message, settings, rows):
    with pytest.raises(InputError, match=message):
        [row.checked() for row in read(data)]
    assert len([row.checked() for row in read(data, **settings)]) == rows


def test_a_header_setting_that_fits_no_row(read):
    with pytest.raises(InputError, match="`header` names 3 columns"):
        read("a,b\nc,d\n", plain_text=False, header=HEADER)
    with pytest.raises(InputError, match="could be prose or the table.*--input-format"):
        read("a, b, c\n", header=HEADER)
    assert column(read("a, b, c\n", header=HEADER, input_format="table"), "label") == ["c"]


@pytest.mark.parametrize(
    "data, part, expected",
    [
        ("multiline-cell.tsv", "hypothesis", ["b\tc\nd"]),
        ("nested-pair.jsonl", "hypothesis", ["Birds are fed."]),
        ("nested-pair.jsonl", "label", ["entailment"]),
        ("text, label\nGood fun, 1\n", "sentence", ["Good fun"]),
        ("nan-cell.jsonl", "premise", ["a dog", None]),
        ("label-order.csv", "label_text", ["entailment", "contradiction", "neutral"]),
        ("parse-treebank.mrg", "sentence", ["The tram stopped ."]),
        ('text,label\n"Good, and\nfun, too",1\n', "sentence", ["Good, and\nfun, too"]),
        ('text\n"Good, fun"\nBad, dull\ntext\n', "sentence", ["Good, fun", "Bad, dull", "text"]),
        ("Quality\t#1 ID\t#2 ID\t#1 String\t#2 String\n1\t7\t8\ta\tb\n", "hypothesis", ["b"]),
        ("id\tquestion1\tquestion2\tis_duplicate\n7\ta\tb\t0\n", "label", ["0"]),
        ("index\tquestion\tsentence\tlabel\n7\ta\tb\tentailment\n", "premise", ["a"]),
        ("sentence_A,sentence_B,relatedness_score\na,b,4.5\n", "score", ["4.5"]),
    ],
)
def test_columns(read, data, part, expected):
    assert column(read(data), part) == expected


def test_tokenised_text_has_the_words_of_its_treebank(read):
    (line,), (tree,) = (
        read("pretokenized.txt", input_format="tokens"),
        read("pretokenized.gold.mrg"),
    )
    assert line.fields["tokens"] == tree.fields["tokens"] and len(tree.fields["tree"]) == 14


def test_blank_lines_take_no_look_ahead(read):
    """Peeking past each blank line in turn would take minutes here."""
    assert [row.line for row in read("blank-lines.gz")] == [200_001]


def test_titles_are_counted(read, caplog):
    rows = read("My pairs,,\nExported on Friday, 3 May\n\npremise,hypothesis,label\na,b,c\n")
    assert [row.line for row in rows] == [5]
    assert "the header is on line 4; title lines left out: 2" in caplog.text


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("It’s a “fine” café très bête.", "cp1252"),
        ("Кот спит на крыше дома.", "cp1251"),
        ("a b", "utf-16"),
    ],
)
def test_an_encoding_other_than_utf8_is_named(read, caplog, text, encoding):
    assert column(read(f"text,label\n{text},1\n".encode(encoding)), "sentence") == [text]
    assert f"is read as {encoding}. If it is not, set `encoding`" in caplog.text


def test_utf8_with_symbols_is_never_windows_1252(read):
    text = (CASES / "README.md").read_text(encoding="utf-8")
    assert "…" in "".join(column(read(text, input_format="text"), "sentence"))
    assert column(read("aaé猫\n"), "sentence") == ["aaé猫"]


@pytest.mark.parametrize("encoding, bad", [("utf-8", b"\xff"), ("utf-16-le", b"\x00\xd8")])
def test_a_decoding_error_names_its_own_line(read, encoding, bad):
    good = "é b\n".encode(encoding)
    rows = read(good * 5000 + bad + good * 2, encoding=encoding)
    assert [row.line for row in rows if row.problem] == [5001] and len(rows) == 5002


def test_a_columns_setting_that_matches_nothing_is_an_error(read):
    rows = read("premise,hypothesis,label,verdict\na,b,x,y\n")
    for part, name in [("label", "verdcit"), ("genre", "domain")]:
        with pytest.raises(
            InputError, match=f"line 2: `columns` names the {part} `{name}`.*verdict"
        ):
            list(Columns({part: name}).checked(rows))
        assert list(Columns({part: name}).checked(rows, ignore=[part])) == rows
    rows = read('{"verdict": "a"}\n{"label": "b"}\n')
    assert [bool(r.problem) for r in Columns({"label": "verdict"}).checked(rows)] == [False, True]


def test_dotted_paths(read):
    (row,) = read('{"a": {"b": {"claim": "x"}}, "premise": "y"}\n')
    assert Columns({"premise": "a.b.claim"}).get("premise", row.fields) == "x"
    assert row.value("a.b") == {"claim": "x"}
    with pytest.raises(InputError, match="no column `a.c`"):
        row.value("a.c")


@pytest.mark.parametrize("text", ['{"text": "a"}\n', "text,label\na,1\n", "a\n" * 32])
def test_a_pipe_streams(monkeypatch, text):
    reading, writing = os.pipe()
    found = []
    with open(reading) as stdin, open(writing, "wb", 0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        pipe.write(text.encode())
        rows = read_rows(Source("-"), is_header, plain_text=True)
        reader = threading.Thread(target=lambda: found.append(next(rows)), daemon=True)
        reader.start()
        reader.join(30)
        assert column(found, "sentence") == ["a"]


def test_a_cut_off_file_gives_its_rows_first(tmp_path):
    (tmp_path / "rows").write_bytes(gzip.compress(b'{"text": "a"}\n' * 3)[:-4])
    rows = read_rows(Source(str(tmp_path / "rows")), is_header)
    assert [next(rows).line for _ in range(3)] == [1, 2, 3]
    with pytest.raises(InputError, match="cut off"):
        next(rows)


def test_parquet(read):
    label = {"names": ["entailment", "contradiction"], "_type": "ClassLabel"}
    about = json.dumps({"info": {"features": {"premise": {"_type": "Value"}, "label": label}}})
    values = {"premise": ["a", None, "c"], "label": [1, 0, -1], "score": [0.5, float("nan"), 2]}
    table = pyarrow.table({k: v * 700 for k, v in values.items()}, metadata={"huggingface": about})
    data = io.BytesIO()
    pyarrow.parquet.write_table(table, data, row_group_size=500)
    for packed in (data.getvalue(), gzip.compress(data.getvalue())):
        rows = read(packed)
        assert column(rows, "label") == ["contradiction", "entailment", -1] * 700
        assert column(rows, "score")[:3] == [0.5, None, 2] and rows[-1].line == 2100
    with pytest.raises(InputError, match="Parquet file is cut off"):
        read(data.getvalue()[:-20])


def test_a_broken_word_in_a_vector_file_is_counted(caplog):
    source = Source(str(CASES / "cut-word.vec"))
    assert read_words(source) == ["the", "café", "a"]
    assert "not UTF-8: 1, the first on line 4" in caplog.text


def test_a_word_of_a_vector_file_may_hold_spaces():
    vectors = read_vectors(Source(str(CASES / "spaced-word.vec")), {"at", "a"}, 4)
    assert list(vectors) == ["a"] and vectors["a"].tolist() == pytest.approx([0.3, 0.1, 0.2, 0.9])


def test_a_damaged_vector_is_not_taken_for_a_word_with_spaces(tmp_path):
    (tmp_path / "vectors").write_text("a 1 2\nb x 2\n")
    with pytest.raises(InputError, match="line 2: bad vector for 'b'"):
        read_vectors(Source(str(tmp_path / "vectors")), {"b"}, 2)


def leaderboard(rows, *extra):
    file = io.StringIO(newline="")
    writer = LeaderboardWriter(file, extra)
    for row in rows:
        prediction = {"id": row.fields.get("id", row.line), "label": "x"}
        writer.write(row, prediction, [row.value(name) for name in extra])
    return list(csv.reader(io.StringIO(file.getvalue().encode().decode(), newline="")))[1:]


def test_an_id_stays_in_its_cell(read):
    assert leaderboard(read("return-in-id.jsonl")) == [["a\r=3+3", "x"]]
    assert [row[0] for row in leaderboard(read("surrogate-id.jsonl"))] == ["1", r"\ud83d", "3"]
    row = Row("file", 1, {"id": "=1", "a": "-", "b": "-1", "c": "-A1", "d": [1]})
    assert leaderboard([row], *"abcd") == [["'=1", "x", "-", "-1", "'-A1", "[1]"]]


def test_escape_codes_are_shown(read):
    assert terminal_safe(column(read("escape-code.csv"), "premise")[0]) == r"a\x1b[2Jb"


def test_json_is_always_valid():
    line = json_line({"a": [float("nan"), -float("inf")], "\ud83d": "\x1b\x9b\u2028"})
    assert line.encode() == '{"a": [null, null], "\ufffd": "\\u001b\\u009b\\u2028"}'.encode()


CELL = st.text("ab é猫\"',;|\t\n(){}[]\\", min_size=1, max_size=12).map(str.strip).filter(bool)
TABLE = st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5)


@given(TABLE)
def test_json_that_we_write_is_read_back(read, pairs):
    text = "".join(json_line({"premise": a, "hypothesis": b}) + "\n" for a, b in pairs)
    assert [tuple(row.checked().values()) for row in read(text)] == pairs


@given(TABLE)
def test_csv_that_we_write_is_read_back(read, pairs):
    file = io.StringIO()
    writer = LeaderboardWriter(file, ["text"])
    for id, text in pairs:
        writer.write(Row("file", 1, {}), {"id": id, "label": "x"}, [text])
    rows = read(file.getvalue(), quoted=True)
    assert list(zip(column(rows, "id"), column(rows, "sentence"), strict=True)) == pairs


@given(TABLE, st.sampled_from("\t,;|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_a_spreadsheet_is_read_right_or_refused(read, pairs, delimiter, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([HEADER[:2], *pairs])
    rows = read(file.getvalue())
    problems = [row.problem for row in rows if row.problem]
    assert (
        "`quoted`" in problems[0] if problems else [tuple(r.fields.values()) for r in rows] == pairs
    )

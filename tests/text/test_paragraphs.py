"""Lists, headings, wrapped lines, messages and Markdown, as the rules read them."""

import logging
import textwrap

import pytest

from lt_plugin.files.row import TEXT, TOKENS, FileFormat
from lt_plugin.files.sources.corpora import locate
from lt_plugin.text.inputs import TextInput
from lt_plugin.text.prose import SentenceSplitter
from tests.runs import FIXTURES

PROSE = FIXTURES / "cases/prose"
FERRY = "The ferry leaves the harbour at six, so everyone on the quay should bring a coat."
MARKDOWN = """---
title: Mills
---
Mills &amp; *ponds*
=====

> The mill ![a mill](data:image/png;base64,AAAA) stands by
> the [river][1].[^a] It costs $5 or $6, and $x + 1$ is `f(x). G`.

| A | B |
| - | - |
| cell one | cell two |

- [x] first item
- second <b>item</b>

<!-- a comment -->

    indented(code)

[1]: https://example.org/river
[^a]: A note.
"""


def rows_of(file, **settings):
    reader = TextInput(file_format=FileFormat(**settings))
    return list(SentenceSplitter("en", reader).rows(locate(file)))


def texts_of(tmp_path, text, name="a.txt"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return [row.fields[TEXT] for row in rows_of(tmp_path / name)]


@pytest.mark.parametrize(
    "name, lines",
    [
        ("caseless", [1] * 5),
        ("greek", [1, 1]),
        ("spaced-stops", [1, 1, 1, 1, 2, 2]),
        ("messages", [1, 2, 3, 4]),
        ("numbered-list", [1, 2, 3]),
        ("list-after-wrap", [1, 3, 4, 6, 7, 8]),
        ("wrapped-dialogue", [1, 2, 3, 4, 5, 7, 8]),
        ("wrapped-hyphen", [1]),
        ("heading-first", [1, 3, 4, 6]),
        ("heading-later", [1, 3, 4, 5, 6]),
    ],
)
def test_sentences_start_on_these_lines(name, lines):
    file = PROSE / f"{name}.txt"
    assert [row.line for row in rows_of(file)] == lines
    assert len(SentenceSplitter().sentences_in(file.read_text("utf-8"))) == len(lines)


def test_messages_are_not_taken_for_tokens():
    assert rows_of(PROSE / "messages.txt")[2].fields[TOKENS][:2] == ["ca", "n't"]


@pytest.mark.parametrize(
    "lines",
    [
        ["cant believe the train is late again", "see you all at the usual place then"] * 3,
        ["where are you?", "on my way now", "ok hurry up", "nearly there!"],
        ["Bring these:", "- a ticket for the ferry to the island", "- a map of the island"],
        ["a) Open the box that stands by the door", "b) remove the lid and put it aside."],
        ["1.1. Scope", "1.2. Terms", "(iv) Notes."],
    ],
)
def test_short_lines_and_items_stay_apart(tmp_path, lines):
    assert texts_of(tmp_path, "\n".join(lines)) == lines


@pytest.mark.parametrize("width", [25, 40, 72])
def test_a_wrapped_sentence_is_whole_whatever_is_near_it(tmp_path, width):
    wrapped, dialogue = textwrap.fill(FERRY, width), ['"Yes."', '"No."'] * 10
    item = textwrap.fill(f"- {FERRY}", width, subsequent_indent="  ")
    text = "\n".join([*dialogue, wrapped, *dialogue, "", "Title", wrapped, item, item])
    expected = [*dialogue, FERRY, *dialogue, "Title", FERRY, f"- {FERRY}", f"- {FERRY}"]
    assert texts_of(tmp_path, text) == expected


def test_a_line_may_break_after_an_abbreviation_or_before_a_number(tmp_path):
    first, second = "The ferry that leaves at six is run by Mr.", "Li and his son."
    assert texts_of(tmp_path, f"{first}\n{second}") == [f"{first} {second}"]
    first, second = "The ferry that leaves at six goes from pier", "3. It is slow."
    assert texts_of(tmp_path, f"{first}\n{second}") == [f"{first} 3.", "It is slow."]


@pytest.mark.parametrize(
    "name, heading, count",
    [("a.txt", "Review", 3), ("a.txt", "text\n", 3), ("a.txt", "text", 2), ("a.csv", "Review", 2)],
)
def test_a_lone_name_is_a_heading_or_a_header(tmp_path, name, heading, count):
    assert len(texts_of(tmp_path, f"{heading}\nIt is good.\nIt is bad.\n", name)) == count


def test_markdown_gives_its_prose_alone(tmp_path, caplog):
    (tmp_path / "a.md").write_text(MARKDOWN)
    with caplog.at_level(logging.INFO, "lt_plugin"):
        rows = rows_of(tmp_path / "a.md")
    assert [(row.line, row.fields[TEXT]) for row in rows] == [
        (4, "Mills & ponds"),
        (7, "The mill stands by the river."),
        (8, "It costs $5 or $6, and x + 1 is f(x). G."),
        (14, "first item"),
        (15, "second item"),
        (22, "A note."),
    ]
    assert rows[2].fields[TOKENS][-4:] == ["x + 1", "is", "f(x). G", "."]
    assert "images (1), tables (1), blocks of HTML (1), blocks of code (1)" in caplog.text


def test_the_format_overrules_a_markdown_file_s_name(tmp_path):
    (tmp_path / "a.txt").write_text("# A *title*\n")
    assert rows_of(tmp_path / "a.txt", input_format="markdown")[0].fields[TEXT] == "A title"
    assert rows_of(PROSE / "notes.md", input_format="text")[0].fields[TEXT] == "# Setting up"


def test_markdown_that_is_a_table_of_data_is_a_table(tmp_path):
    table = (
        "# Reviews\n\n| text | label |\n| --- | --- |\n| It is good. | 1 |\n| It is bad. | 0 |\n"
    )
    assert texts_of(tmp_path, table, "a.md") == ["It is good.", "It is bad."]


def test_a_bad_line_of_markdown_is_named(tmp_path):
    (tmp_path / "a.md").write_bytes(b"One.\n\nTw\0o.\n\nThree.\n")
    rows = rows_of(tmp_path / "a.md", encoding="utf-8")
    assert [(row.line, bool(row.problem)) for row in rows] == [(1, False), (3, True), (5, False)]

"""The shipped parser on raw text. These skip unless its encoder is already on disk."""

import csv
import io

import pytest
import spacy

from lt_plugin.text.prose import SentenceSplitter
from tests.parsers.span.test_multilingual import model  # noqa: F401
from tests.runs import FIXTURES, lt_plugin, read_jsonl

PROSE = FIXTURES / "cases/prose"
COUNTS = {
    **dict.fromkeys(["german", "french", "references", "dialogue", "quoted-speech", "offsets"], 1),
    "et-al": 2,
    "ellipsis": 2,
    "greek": 2,
    "footnotes": 3,
    "numbered-list": 3,
    "messages": 4,
    "heading-first": 4,
    "heading-later": 5,
    "caseless": 5,
    "spaced-stops": 6,
    "list-after-wrap": 6,
    "wrapped-dialogue": 7,
    "wrapped-hyphen": 1,
}
WORDS = {
    "german": "am|3.|Oktober|zum|Arzt|und|blieb|im|Haus",
    "french": "L'|homme|qu'|il|a|vu|parle|de|l'|eau|,|dit|-il|.",
    "clitics": "ה|ילד|הלך|ל|בית|ה|ספר|ו|ב|ערב|חזר|מ|",
    "footnotes": "1931|.|[|4|]",
    "et-al": "et|al.|(|2012|)",
    "messages": "ca|n't|find|my|keys|it|'s|John|'s|fault",
    "wrapped-hyphen": "complicated|ledger|of|all|the|grain",
}


@pytest.fixture(scope="module")
def parsed(model):  # noqa: F811
    """The rows of each case, from one run over their folder."""
    rows = read_jsonl(lt_plugin("parse", PROSE).out)
    return {
        file.stem: [row for row in rows if row["file"] == str(file)] for file in PROSE.iterdir()
    }


@pytest.mark.parametrize("name", COUNTS)
def test_a_case_has_its_sentences(parsed, name):
    assert len(parsed[name]) == COUNTS[name]


@pytest.mark.parametrize("name", WORDS)
def test_a_case_has_its_words(parsed, name):
    assert WORDS[name] in "|".join(token for row in parsed[name] for token in row["tokens"])


def test_python_and_spacy_find_what_the_command_does(model, parsed):  # noqa: F811
    nlp = spacy.blank("xx")
    vars(nlp.add_pipe("lt_plugin"))["trained"] = model
    for file in PROSE.glob("*.txt"):
        text, rows = file.read_text("utf-8"), parsed[file.stem]
        assert [(each, each.tokens) for each in model.split(text)] == [
            (row["text"], row["tokens"]) for row in rows
        ]
        assert [[t.text for t in each if not t.is_space] for each in nlp(text).sents] == [
            [row["text"][start:end] for start, end in row["offsets"]] for row in rows
        ]


def test_a_paragraph_does_not_depend_on_the_others(model, parsed):  # noqa: F811
    files = sorted(PROSE.glob("*.txt"))
    together = model.split("\n\n".join(file.read_text("utf-8") for file in files))
    alone = [row["tokens"] for file in files for row in parsed[file.stem]]
    assert [each.tokens for each in together] == alone


def test_a_paragraph_of_many_windows(model):  # noqa: F811
    sentences = [f"The boat of Dr. Li is on p. {k} now." for k in range(250)]
    assert model.split(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    "text",
    [
        "பூனை கூரையில் தூங்குகிறது. நாய் ஓடுகிறது.",
        "ድመቷ ተኝታለች። ውሻው ይሮጣል።",
        "Կատուն քնած է։ Շունը վազում է։",
        "ខ្ញុំស្រលាញ់ភាសាខ្មែរ។ គាត់ទៅផ្សារ។",
    ],
)
def test_an_unseen_script_is_split_as_by_the_rules(model, text):  # noqa: F811
    found = [each.tokens for each in model.split(text)]
    assert len(found) == 2 and found == [
        each.tokens for each in SentenceSplitter().sentences_in(text)
    ]


@pytest.mark.parametrize(
    "word",
    ["compli|cated", "coun|tryside", "some|thing", "Wirt|schaft", "well-|known", "old-|fashioned"],
)
def test_a_wrapped_word_keeps_only_its_own_hyphen(model, word):  # noqa: F811
    first, second = word.split("|")
    tree = model.parse(f"It is {first.rstrip('-')}-\n{second} now.")
    assert "".join(tree.tokens[2:-2]) == first + second


def test_a_sentence_may_end_in_a_number(model):  # noqa: F811
    sentences = ["I was 12.", "Mary won by 3.", "Er war 9.", "Dann ging er am 24. Dezember."]
    assert model.split("{} {}\n\n{} {}".format(*sentences)) == sentences


def test_a_contraction_has_a_noun_phrase_after_it(model):  # noqa: F811
    done = lt_plugin("find-phrases", "PP < NP", PROSE / "contractions.txt", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert [row["text"] for row in rows] == ["du voisin", "au facteur"]
    assert all(0.5 < float(row["probability"]) <= 1 for row in rows)


def test_a_phrase_is_as_it_was_written(parsed):
    texts = [phrase["text"] for phrase in parsed["offsets"][0]["phrases"]]
    assert "Mara's dog (a well-known pest)" in texts


def test_markdown_has_only_prose(parsed):
    assert [row["text"] for row in parsed["notes"]] == [
        "Setting up",
        "The quick way is to run pip install tool in a fresh folder.",
        "Open the terminal.",
    ]
    assert "pip install tool" in parsed["notes"][1]["tokens"]

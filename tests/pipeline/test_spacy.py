"""The spaCy component. Installing the package gives spaCy its entry point."""

import shutil

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, DocBin

import lt_plugin
from lt_plugin.errors import SettingError
from lt_plugin.pipeline.spacy.attributes import NotAConstituentError
from lt_plugin.trees import Tree, to_ptb
from tests.pipeline.untrained import encoder, untrained
from tests.runs import FIXTURES

TEXTS = ["The old fox chases a hen. The fox's (old) hen.", "", "\n A  hen\nchases a fox. ", " "]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spacy") / "model"
    untrained(encoder(max_length=9)).export(folder)
    return folder


def pipeline(model):
    nlp = spacy.blank("en")
    nlp.add_pipe("lt_plugin", config={"model": str(model)})
    return nlp


@pytest.fixture(scope="module")
def nlp(folder):
    return pipeline(folder)


def parses(docs):
    return [[sentence._.parse_string for sentence in doc.sents] for doc in docs]


def test_the_trees_and_vectors_are_the_models(nlp, folder):
    model, sentences = lt_plugin.load(folder), list(nlp(TEXTS[0]).sents)
    assert len(sentences) == 2
    for sentence in sentences:
        words = [token.text for token in sentence]
        assert sentence._.parse_string == to_ptb(model.parse(words, tokenized=True))
        phrases = model.phrases(words, tokenized=True, words=True)
        for span, phrase in zip(sentence._.constituents, phrases, strict=True):
            assert (span.start - sentence.start, span.end - sentence.start) == phrase.span
            assert span._.labels == (("X",) if len(span) > 1 else ())
            np.testing.assert_allclose(span._.phrase_vector, phrase.vector, atol=1e-5)


def test_parents_and_children(nlp):
    for doc in nlp.pipe(TEXTS[:-1]):
        for sentence in doc.sents:
            assert sentence._.parent is None and next(sentence._.constituents) == sentence
            for span in sentence._.constituents:
                children = list(span._.children)
                assert len(children) == (2 if span._.labels else 0)
                assert all(child._.parent == span for child in children)
    doc = nlp(TEXTS[0])
    assert doc[0]._.parse_string == "(T The)" and doc[0]._.parent.start == 0
    with pytest.raises(NotAConstituentError):
        _ = doc[5:9]._.labels
    with pytest.raises(NotAConstituentError, match="has not parsed"):
        _ = nlp.make_doc("a hen")[:]._.labels


def test_white_space_is_left_out(nlp):
    assert parses(nlp.pipe(TEXTS[1:])) == [[], *parses([nlp("A hen chases a fox.")]), [""]]


def test_a_long_sentence_is_parsed_in_parts(nlp, caplog):
    doc = nlp("the old fox " * 7)
    phrases = [span for span in doc[:]._.constituents if 1 < len(span) < 21]
    assert phrases and all(s.start // 7 == s.end // 7 or s.end == 21 for s in phrases)
    assert not {7, 14} & {span.start for span in phrases}
    assert len(Tree.from_ptb(doc[:]._.parse_string)) == 21
    assert "has 21 words, and the model takes 9" in caplog.text


def test_pipe_runs_many_documents_in_one_batch(nlp, monkeypatch):
    expected, parser, sizes = parses(map(nlp, TEXTS)), nlp.get_pipe("lt_plugin").trained.parser, []
    run = parser.parse_batch
    monkeypatch.setattr(parser, "parse_batch", lambda *a: sizes.append(len(a[0])) or run(*a))
    assert parses(nlp.pipe(TEXTS)) == expected and sizes == [3]


def test_documents_can_be_stored_and_joined(nlp):
    docs = list(nlp.pipe(TEXTS[::2]))
    stored = DocBin(docs=docs, store_user_data=True).to_bytes()
    copies = [Doc(nlp.vocab).from_bytes(doc.to_bytes()) for doc in docs]
    assert parses(copies) == parses(DocBin().from_bytes(stored).get_docs(nlp.vocab)) == parses(docs)
    assert parses([Doc.from_docs(docs)]) == [sum(parses(docs), [])]
    np.testing.assert_array_equal(copies[0][0]._.phrase_vector, docs[0][0]._.phrase_vector)


def test_a_stored_pipeline_needs_nothing_else(nlp, folder, tmp_path):
    pipeline(shutil.copytree(folder, tmp_path / "model")).to_disk(tmp_path / "nlp")
    shutil.rmtree(tmp_path / "model")
    again = spacy.load(tmp_path / "nlp")
    again.to_disk(tmp_path / "nlp")
    assert parses(again.pipe(TEXTS)) == parses(nlp.pipe(TEXTS))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_two_processes(nlp):
    assert parses(nlp.pipe(TEXTS, n_process=2, batch_size=1)) == parses(nlp.pipe(TEXTS))


def test_a_grammar_gives_its_categories():
    archive = FIXTURES / "0.2.0/pcfg.tar.gz"
    sentence = pipeline(archive)("the old fox chases a hen")[:]
    spans = lt_plugin.load(archive).predict(sentence.text)["spans"]
    assert sentence._.labels == (spans[0]["category"],) and sentence._.phrase_vector is None
    assert sentence[0]._.parse_string == f"({spans[5]['category']} the)"


def test_a_model_that_needs_trees_is_refused(tmp_path):
    untrained(encoder("tree_lstm")).export(tmp_path / "model")
    with pytest.raises(SettingError, match="follows given trees"):
        pipeline(tmp_path / "model")("a hen")


@pytest.mark.parametrize(
    "language, text",
    [("xx", "猫が屋根で寝る。犬が走る。"), ("zh", "小猫在屋顶上睡觉。我们喜欢学习。")],
)
def test_words_are_found_after_a_sentencizer_too(folder, language, text):
    def sentences(*before):
        nlp = spacy.blank(language)
        for name in before:
            nlp.add_pipe(name)
        nlp.add_pipe("lt_plugin", config={"model": str(folder)})
        return [[token.text for token in sentence] for sentence in nlp(text).sents]

    first, _ = found = sentences("sentencizer")
    assert found == sentences() and {"屋根", "屋顶"} & set(first)


def test_sentences_that_are_already_marked_stay(nlp):
    doc = nlp.make_doc("a hen. A fox chases 屋根の猫")
    for token in doc:
        token.is_sent_start = token.text in ("a", "chases")
    found = [[token.text for token in each] for each in nlp(doc).sents]
    assert found == [["a", "hen", ".", "A", "fox"], ["chases", "屋根", "の", "猫"]]


def test_the_factory_declares_what_it_does(nlp):
    declared = nlp.analyze_pipes()["summary"]["lt_plugin"]
    assert declared["retokenizes"] and {"span._.labels", "doc.sents"} <= set(declared["assigns"])

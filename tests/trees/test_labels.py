"""Trees with labels: building, writing, drawing and scoring them."""

import random
from xml.etree import ElementTree

import pytest

from lt_plugin import trees
from lt_plugin.trees import LabelledScores, Tree, labelled_scores
from tests.trees.test_conventions import treebank_tree

TEXT = "(S (VP (VB Go) (<X> (RP on)) (RB now)) (. !))"


def test_labels_and_tags_rebuild_the_tree():
    rng = random.Random(0)
    for _ in range(100):
        text = treebank_tree(rng, rng.randint(1, 8))
        tree = Tree.from_ptb(text)
        assert trees.to_ptb(tree) == text
        assert (
            f"(TOP {trees.to_ptb(Tree.from_labels(tree.tokens, tree.labels, tree.tags))})" == text
        )


@pytest.mark.parametrize("labels", [{(0, 2): "A", (1, 3): "B"}, {(3, 4): "A"}, {(-1, 0): "A"}])
def test_bad_labelled_spans_are_refused(labels):
    with pytest.raises(ValueError, match="span"):
        Tree.from_labels("abc", labels)


def test_a_sentence_keeps_labels_tags_and_flat_nodes():
    from lt_plugin.text.sentence import Sentence

    assert trees.to_ptb(Sentence.from_tree(Tree.from_ptb(TEXT)).tree) == TEXT


def test_pictures_show_the_labels_as_text():
    tree = Tree.from_ptb(TEXT)
    texts = [node.text for node in ElementTree.fromstring(trees.to_svg(tree)) if node.text]
    assert sorted(texts) == sorted(TEXT.replace("(", "").replace(")", "").split())
    assert r"[{\textless{}X\textgreater{}} [{RP} [{on}] ] ]" in trees.to_latex(tree)
    assert "\x1b" not in trees.to_text(Tree.from_labels("ab", {(0, 2): "\x1b[2J"}))


def test_wide_labels_do_not_overlap():
    tree = Tree.from_ptb("(S (FIRST-PHRASE (A a) (B b)) (SECOND-PHRASE (C c) (D d)))")
    assert trees.to_text(tree).splitlines()[2].split() == ["FIRST-PHRASE", "SECOND-PHRASE"]


def test_scores_add_up_over_batches():
    gold = Tree.from_ptb(TEXT)
    other = Tree.from_ptb(TEXT.replace("VP", "NP").replace("RB", "JJ"))
    total = LabelledScores() + labelled_scores([gold], [gold]) + labelled_scores([other], [gold])
    assert total == labelled_scores([gold, None, other], [gold] * 3)
    assert (total.f1, total.exact_match, total.tagging_accuracy) == (5 / 6, 1 / 2, 5 / 6)

"""Phrases from dependencies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lt_plugin.trees import Tree
from lt_plugin.trees.dependencies import Dependent, phrase_tree

RELATIONS = "nsubj obj obl case det amod cop aux mark conj cc advcl acl:relcl punct".split()  # noqa: SIM905


def tree_of(sentence):
    """Each word is `form/tag/head/relation`, with heads from 1, as in CoNLL-U."""
    rows = [word.split("/") for word in sentence.split()]
    words = [Dependent(tag, int(head) - 1, relation) for _, tag, head, relation in rows]
    return phrase_tree([row[0] for row in rows], words)


def phrases(tree):
    return {f"{chain[0]} {' '.join(tree.tokens[a:b])}" for (a, b), chain in tree.labels.items()}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "Le/DET/2/det chat/NOUN/3/nsubj dort/VERB/0/root sur/ADP/6/case le/DET/6/det "
            "toit/NOUN/3/obl ./PUNCT/3/punct",
            "S Le chat dort sur le toit .|NP Le chat|VP dort sur le toit|PP sur le toit|NP le toit",
        ),
        (
            "猫/NOUN/5/nsubj が/ADP/1/case 屋根/NOUN/5/obl で/ADP/3/case 寝る/VERB/0/root",
            "S 猫 が 屋根 で 寝る|PP 猫 が|NP 猫|VP 屋根 で 寝る|PP 屋根 で|NP 屋根",
        ),
        (
            "It/PRON/4/nsubj is/AUX/4/cop in/ADP/4/case Paris/PROPN/0/root",
            "S It is in Paris|NP It|VP is in Paris|PP in Paris|NP Paris",
        ),
        (
            "Say/VERB/0/root that/SCONJ/4/mark owls/NOUN/4/nsubj hunt/VERB/1/ccomp",
            "S Say that owls hunt|SBAR that owls hunt|S owls hunt|NP owls|VP hunt",
        ),
    ],
)
def test_the_phrases(sentence, expected):
    assert phrases(tree_of(sentence)) == set(expected.split("|"))


def test_a_phrase_with_a_gap_is_left_out():
    tree = tree_of(
        "A/DET/2/det man/NOUN/3/nsubj came/VERB/0/root who/PRON/5/nsubj sang/VERB/2/acl:relcl"
    )
    assert "SBAR who sang" in phrases(tree) and (0, 3) not in tree.spans


def test_no_phrase_cuts_a_written_token():
    words = [("VERB", -1, "root"), ("ADP", 3, "case"), ("DET", 3, "det"), ("NOUN", 0, "obl")]
    tree = phrase_tree(["Va", "au", "lit"], [Dependent(*word) for word in words], [0, 1, 1, 2])
    assert tree == Tree.from_ptb("(S (VERB Va) (PP (ADP au) (NOUN lit)))")


@pytest.mark.parametrize(
    ("sentence", "cause"),
    [("a/X/2/dep b/X/1/dep", "circle"), ("a/X/0/root b/X/9/dep", "word 2")],
)
def test_heads_that_make_no_tree_are_refused(sentence, cause):
    with pytest.raises(ValueError, match=cause):
        tree_of(sentence)


@given(st.data(), st.integers(1, 9).flatmap(lambda n: st.permutations(range(n))))
def test_any_dependencies_give_a_tree_with_their_tags(data, order):
    heads = {w: data.draw(st.sampled_from(order[:k] or [-1])) for k, w in enumerate(order)}
    tags, relations = st.sampled_from(["NOUN", "VERB", "ADP", "PUNCT"]), st.sampled_from(RELATIONS)
    words = [Dependent(data.draw(tags), heads[k], data.draw(relations)) for k in sorted(heads)]
    tree = phrase_tree(["w"] * len(words), words)
    assert list(tree.tags) == [word.tag for word in words] and (0, len(words)) in tree.labels

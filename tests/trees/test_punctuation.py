"""What is punctuation, and the rule that cuts a sentence at it."""

import random

import pytest

from lt_plugin import trees
from lt_plugin.trees import Convention, Tree
from lt_plugin.trees.punctuation import punctuation_tags

PENN = "(S (`` “) (NN x) (SYM -) (POS ') (-LRB- -LRB-) ($ $) (HYPH -) (. .) (SU /))"


@pytest.mark.parametrize(
    "text, rules, expected",
    [
        (PENN, "paper", "-LRB- . HYPH SU ``"),
        (PENN, "kim", "$ -LRB- . HYPH SU ``"),
        (PENN, "evalb", ". ``"),
        ("(S (DT a) (NN b) (PUNC .))", "evalb", "PUNC"),
        ("(IP (N 猫) (CL ％) (VB 寝る) (PU 。) (-LRB- 「))", "evalb", "-LRB- PU"),
        ("(S (NNP राम) (PSP ने) (VM खाया) (SYM ।))", "kim", "SYM"),
        ("(S (^ Ann) (! wow) (V ran) (P !!))", "kim", "P"),
        ("(. (. a) (. b))", "kim", ""),
    ],
)
def test_punctuation_tags(text, rules, expected):
    assert punctuation_tags([Tree.from_ptb(text)], rules) == tuple(expected.split())


@pytest.mark.parametrize(
    "text, direction, pairs, expected",
    [
        ("a b c , d e ; f .", "right", False, "( ( a ( b c ) ) ( ( d e ) f ) )"),
        ("a b c 、 d e 、 f 。", "left", False, "( ( ( ( a b ) c ) ( d e ) ) f )"),
        ("a x - y b c", "right", False, "( ( a x ) ( y ( b c ) ) )"),
        ("a x - y / z b", "right", True, "( a ( ( x ( y z ) ) b ) )"),
        ("a ( b c , d ) e", "right", True, "( a ( ( ( b c ) d ) e ) )"),
        ("a „ b c “ d", "right", True, "( a ( ( b c ) d ) )"),
        ("a b ) c d", "right", True, "( ( a b ) ( c d ) )"),
    ],
)
def test_the_rule(text, direction, pairs, expected):
    tokens = text.split()
    found = trees.find_pieces(tokens, pairs)
    assert str(Tree([tokens[k] for k in found.words], found.spans(direction))) == expected


def test_marks_go_back_into_a_tree_without_changing_its_words_spans():
    rng, convention = random.Random(0), Convention(punctuation=False)
    for _ in range(500):
        tokens = rng.choices('wwwww,-()"「」', k=rng.randint(1, 12))
        found = trees.find_pieces(tokens, pairs=True)
        assert {*found.pairs} <= {*found.spans(), *((k, k + 1) for k in range(len(tokens)))}
        spans = trees.random_tree("w" * len(found.words), rng).spans if found.words else ()
        tree = trees.attach_marks(tokens, found.words, spans)
        assert tree.is_binary and convention.constituents(tree) == set(spans), tokens


def test_final_marks_of_other_scripts_join_at_the_root():
    assert str(trees.right_branching_with_final_mark("猫は寝。")) == "( ( 猫 ( は 寝 ) ) 。 )"

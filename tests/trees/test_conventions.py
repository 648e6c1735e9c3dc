"""The published ways to take F1."""

import random
import re
import shutil
import subprocess
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import pytest

from lt_plugin import trees
from lt_plugin.trees import CONVENTIONS, Convention, Tree

TAGS = ["NN", "NN", "DT", "VB", ",", ".", "``", "-LRB-", "$"]


def treebank_tree(rng, size):
    """Labelled brackets with unary chains, wide nodes and punctuation."""
    nodes = [f"({rng.choice(TAGS)} w)" for _ in range(size)]
    while len(nodes) > 1 or rng.random() < 0.4:
        start = rng.randrange(len(nodes))
        end = start + rng.choice([1, 2, 2, 3])
        nodes[start:end] = [f"({rng.choice(['NP', 'VP-2'])} {' '.join(nodes[start:end])})"]
    return f"(TOP {nodes[0]})"


def score(convention, predicted, gold):
    pairs = [(p, g) for p, g in zip(predicted, gold, strict=True) if convention.includes(g)]
    ours = [convention.constituents(p, convention.places(g)) for p, g in pairs]
    return convention.f1(ours, [convention.constituents(g) for _, g in pairs])


def test_evalb_agrees_with_the_program(tmp_path):
    allennlp = find_spec("allennlp")
    if not allennlp or not shutil.which("gcc"):
        pytest.skip("needs gcc, and the source of EVALB that comes with AllenNLP")
    source, rng = Path(allennlp.origin).parent / "tools" / "EVALB", random.Random(0)
    subprocess.run(["gcc", "-w", "-std=gnu89", "-o", tmp_path / "evalb", source / "evalb.c"])
    settings = (source / "COLLINS.prm").read_text().replace("LABELED 1", "LABELED 0")
    texts = [treebank_tree(rng, rng.randint(2, 12)) for _ in range(300)]
    gold = list(map(Tree.from_ptb, texts))
    predicted = [trees.random_tree(tree.tokens, rng) for tree in gold]
    tagged = [
        trees.to_ptb(p, {(k, k + 1): tag for k, tag in enumerate(g.annotation.tags)})
        for p, g in zip(predicted, gold, strict=True)
    ]
    for name, lines in {"settings": [settings], "gold": texts, "test": tagged}.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    command = [tmp_path / "evalb", "-p", "settings", "gold", "test"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    expected = float(re.search(r"FMeasure += +(\S+)", report)[1])
    assert 100 * score(CONVENTIONS["evalb"], predicted, gold) == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(
    "gold, predicted, expected",
    [
        ("(S (NP (DT a) (NN b)) (VP (VB c) (NN d)) (. .))", "( ( a ( b ( c d ) ) ) . )", 1 / 2),
        ("(S (NP (NN a)) (VP (VB b)) (. .))", "( a ( b . ) )", 1),  # Two words always score 1,
        ("(NP (DT a) (JJ b) (NN c))", "( ( a b ) c )", 0),  # and a longer flat tree 0.
        ("(S (NN a) (VP (VB b) (NP ($ $) (CD 5))))", "( a ( ( b $ ) 5 ) )", 1),
        ("( (S (NN a) (VP (VB b) (NN c))) )", "( a ( b c ) )", 1),
        ("(S (VP (VB a) (NP (DT b) (NN c))) (. .))", "( ( a ( b c ) ) . )", 2 / 3),  # A unary root.
    ],
)
def test_kim(gold, predicted, expected):
    gold = [Tree.from_ptb(gold), Tree.from_ptb("(S (UH Hi) (. !))")]
    predicted = [Tree.from_brackets(predicted), Tree(["Hi", "!"])]
    for run in (predicted, [Tree.from_ptb(trees.to_ptb(tree)) for tree in predicted]):
        assert score(CONVENTIONS["kim"], run, gold) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text, words",
    [("(S (NN %) (. x) (NN b))", 2), ("(X (T %) (T x) (T .))", 1), ("(3 (2 %) (2 x) (2 .))", 1)],
)
def test_tags_decide_what_is_punctuation_where_there_are_any(text, words):
    assert Convention(punctuation=False).length(Tree.from_ptb(text)) == words


def binary_trees(start, end):
    if end - start == 1:
        return [[]]
    return [
        [(start, end), *left, *right]
        for split in range(start + 1, end)
        for left, right in product(binary_trees(start, split), binary_trees(split, end))
    ]


@pytest.mark.parametrize("name, whole_sentence", list(product(CONVENTIONS, [True, False])))
def test_the_ceiling_is_the_best_of_all_binary_trees(name, whole_sentence):
    convention = replace(CONVENTIONS[name], whole_sentence=whole_sentence)
    rng = random.Random(1)
    sample = [Tree.from_ptb(treebank_tree(rng, rng.randint(1, 6))) for _ in range(150)]
    for gold in filter(convention.includes, sample):
        shapes = binary_trees(0, len(gold))
        best = max(score(convention, [Tree(gold.tokens, spans)], [gold]) for spans in shapes)
        assert trees.best_binary_f1([gold], convention) == pytest.approx(best), gold.annotation

import random
import shutil
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from lt_plugin import trees
from lt_plugin.trees import Convention, Tree
from lt_plugin.trees.brackets import is_ptb

TREE = Tree(["A", "(", "b\xa0c", ":)", "<script>&"], [(0, 2), (2, 5), (3, 5)])


def test_brackets_round_trip():
    assert str(TREE) == "( ( A -LRB- ) ( b\xa0c ( :-RRB- <script>& ) ) )"
    assert Tree.from_brackets(str(TREE)) == TREE
    assert Tree.from_brackets("Hello") == Tree.from_brackets("( Hello )") == Tree(["Hello"])


def test_ptb_with_unary_and_wide_nodes():
    text = "( (S (NP-SBJ (-NONE- *)) (NP (DT A) (JJ big) (NN dog)) (VP (VBZ runs)) (. .)) )"
    assert Tree.from_ptb(text) == Tree(["A", "big", "dog", "runs", "."], [(0, 3)])


@pytest.mark.parametrize(
    "text, labelled",
    [
        ("(S (NP a) (VP b))", True),
        ("( (S (NP a) (VP b)) )", True),
        ("((S (NP a) (VP b)))", True),
        ("(T a)", True),
        ("( ( a b ) c )", False),
        ("((a b) c)", False),
        ("a", False),
    ],
)
def test_is_ptb(text, labelled):
    assert is_ptb(text) == labelled


def test_nltk_reads_ptb():
    nltk = pytest.importorskip("nltk", reason="needs NLTK")
    assert nltk.Tree.fromstring(trees.to_ptb(TREE)).leaves() == [
        "A",
        "-LRB-",
        "b_c",
        ":-RRB-",
        "<script>&",
    ]
    for tree in (trees.balanced("abcde"), Tree("a")):
        assert nltk.Tree.fromstring(trees.to_ptb(tree)) == tree.to_nltk()


@pytest.mark.parametrize("text", ["( a ( b )", "( a ) )", "( a b ) c", "a b", "( )", "", ") a"])
def test_a_broken_tree_is_refused(text):
    with pytest.raises(ValueError):
        Tree.from_brackets(text)


@pytest.mark.parametrize("spans", [[(0, 2), (1, 3)], [(2, 5)], [(2, 2)], [(-1, 2)]])
def test_bad_spans_are_refused(spans):
    with pytest.raises(ValueError, match="span"):
        Tree("abc", spans)


def test_a_tree_5000_deep():
    tree = trees.left_branching(["w"] * 5001)
    assert Tree.from_brackets(str(tree)) == Tree.from_ptb(trees.to_ptb(tree)) == tree
    assert trees.f1(tree, trees.right_branching(tree.tokens)) == 1 / 5000
    assert trees.to_svg(tree).count("<text") == trees.to_latex(tree).count("{w}") == 5001
    with pytest.raises(ValueError, match="deeper than max_tree_depth, 4999"):
        Tree.from_brackets(str(tree), max_depth=4999)


def test_tokens_stay_text_in_pictures():
    picture = ElementTree.fromstring(TREE._repr_svg_())
    assert tuple(node.text for node in picture if node.tag.endswith("text")) == TREE.tokens
    assert r"[{\textbackslash{}x\_\%]}" in trees.to_latex(Tree(["\\x_%]"]))
    assert "\x1b" not in trees.to_text(Tree(["\x1b[2J", "a"]))


def test_captions_stand_above_their_trees():
    picture = ElementTree.fromstring(trees.to_svg(Tree(["a"]), Tree(["b"]), captions=["<1>", "2"]))
    texts = sorted((int(node.get("y")), node.text) for node in picture if node.tag.endswith("text"))
    assert [text for _, text in texts] == ["<1>", "a", "2", "b"]


def test_random_trees_merge_uniform_pairs():
    rng = random.Random(0)
    counts = Counter(trees.random_tree("abcd", rng) for _ in range(6000))
    assert counts[trees.balanced("abcd")] == pytest.approx(2000, abs=120)
    assert counts[trees.left_branching("abcd")] == pytest.approx(1000, abs=100)


@pytest.mark.parametrize(
    "convention, expected",
    [
        (Convention(), (2 / 3 + 1 / 2 + 1) / 3),
        (Convention(corpus_level=True), 3 / 5),
        (Convention(whole_sentence=False), (1 / 2 + 0 + 1) / 3),
        (Convention(punctuation=False), (1 + 1 / 2 + 1) / 3),
    ],
)
def test_conventions(convention, expected):
    first = ["( ( ( a b ) c ) . )", "( ( a b ) c )", "a"]
    second = ["( ( a b ) ( c . ) )", "( a ( b c ) )", "a"]
    spans = (
        [convention.constituents(Tree.from_brackets(t)) for t in run] for run in (first, second)
    )
    assert convention.f1(*spans) == pytest.approx(expected)


def test_labels_in_ptb():
    tree = Tree("abc", [(1, 3)])
    text = trees.to_ptb(tree, {(1, 3): "N (P)", (0, 1): "DT"})
    assert text == "(X (DT a) (N_-LRB-P-RRB- (T b) (T c)))" and Tree.from_ptb(text) == tree


def test_the_final_mark_joins_at_the_root():
    found = [
        str(trees.right_branching_with_final_mark(text)) for text in ("abc?", "abc", "a.", ".")
    ]
    assert found == ["( ( a ( b c ) ) ? )", "( a ( b c ) )", "( a . )", "."]


def test_wide_and_combining_characters_are_drawn_in_their_columns():
    pytest.importorskip("wcwidth", reason="needs wcwidth")
    plain = trees.to_text(Tree(["abcd", "e", "fg"])).splitlines()[0]
    assert trees.to_text(Tree(["小猫", "e\u0301", "👩\u200d🔬"])).splitlines()[0] == plain


def test_mean_depth():
    assert trees.left_branching("abc").mean_depth == (2 + 2 + 1) / 3


def test_latex_compiles_and_fits_the_page(tmp_path):
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "forest.sty"]).returncode:
        pytest.skip("needs pdflatex and the forest package")
    tree = trees.balanced([*["A", "man", "sleeps", "on", "the", "couch"], *"[]{}%&#_^~<>|\\,="])
    page = r"\documentclass{article}\usepackage{forest}\begin{document}%s\end{document}"
    (tmp_path / "tree.tex").write_text(page % trees.to_latex(tree))
    done = subprocess.run(["pdflatex", "-halt-on-error", "tree"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout

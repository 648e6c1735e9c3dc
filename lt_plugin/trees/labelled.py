"""Labelled precision, recall and F1, as EVALB takes them with `COLLINS.prm`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from operator import add

from lt_plugin.trees.agreement import CONVENTIONS, Convention
from lt_plugin.trees.annotation import Bracket
from lt_plugin.trees.tree import Tree

_SAME_LABEL = {"PRT": "ADVP"}


@dataclass(frozen=True)
class LabelledScores:
    """Counts over some sentences, and the scores that follow, from 0 to 1. Two can be added."""

    sentences: int = 0
    exact_sentences: int = 0
    matched_brackets: int = 0
    predicted_brackets: int = 0
    gold_brackets: int = 0
    words: int = 0
    right_tags: int = 0

    def __add__(self, other: "LabelledScores") -> "LabelledScores":
        return LabelledScores(*map(add, astuple(self), astuple(other)))

    @property
    def precision(self) -> float:
        return self.matched_brackets / (self.predicted_brackets or 1)

    @property
    def recall(self) -> float:
        return self.matched_brackets / (self.gold_brackets or 1)

    @property
    def f1(self) -> float:
        return 2 * self.matched_brackets / (self.predicted_brackets + self.gold_brackets or 1)

    @property
    def exact_match(self) -> float:
        return self.exact_sentences / (self.sentences or 1)

    @property
    def tagging_accuracy(self) -> float:
        return self.right_tags / (self.words or 1)


def labelled_scores(
    predicted: Iterable[Tree | None],
    gold: Iterable[Tree],
    convention: Convention = CONVENTIONS["evalb"],
) -> LabelledScores:
    """Compares labelled brackets. A prediction of `None` is a failed parse, and is skipped.

    The gold tags decide what is punctuation, in both trees. Function tags do not count, and `PRT`
    equals `ADVP`. `convention` gives the punctuation, the limit on length, and whether the whole
    sentence counts.

    >>> gold = Tree.from_ptb("(S (NP-SBJ (NNS Owls)) (VP (VBP hunt)) (. .))")
    >>> labelled_scores([Tree.from_ptb("(S (NP (NNS Owls)) (NP (NN hunt) (. .)))")], [gold]).recall
    0.6666666666666666
    """
    gold = list(gold)
    convention = convention.fitted_to(gold)
    pairs = ((p, g) for p, g in zip(predicted, gold, strict=True) if p and convention.includes(g))
    return sum((_compare(p, g, convention) for p, g in pairs), LabelledScores())


def _compare(predicted: Tree, gold: Tree, convention: Convention) -> LabelledScores:
    if len(predicted) != len(gold):
        raise ValueError(f"the trees have {len(predicted)} and {len(gold)} tokens")
    places = convention.places(gold)
    left_out = None if convention.whole_sentence else (0, places[-1])
    ours, theirs = (
        Counter(bracket for bracket in _brackets(tree, places) if bracket[1:] != left_out)
        for tree in (predicted, gold)
    )
    tags = enumerate(zip(predicted.tags, gold.tags, strict=True))
    return LabelledScores(
        sentences=1,
        exact_sentences=int(ours == theirs),
        matched_brackets=(ours & theirs).total(),
        predicted_brackets=ours.total(),
        gold_brackets=theirs.total(),
        words=places[-1],
        right_tags=sum(a == b for k, (a, b) in tags if places[k] < places[k + 1]),
    )


def _brackets(tree: Tree, places: Sequence[int]) -> list[Bracket]:
    nodes = tree.annotation.unwrapped if tree.annotation else [("X", *span) for span in tree.spans]
    named = (
        (re.split("[-=]", label)[0], places[start], places[end]) for label, start, end in nodes
    )
    return [(_SAME_LABEL.get(x, x), a, b) for x, a, b in named if a < b and x != "TOP"]

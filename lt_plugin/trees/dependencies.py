"""Labelled phrases from a Universal Dependencies tree, by rule.

A head takes its dependents in layers, from the inside out, and each layer is a phrase. So a noun
and its modifiers are an NP, which a preposition makes a PP; a verb and its objects are a VP, which
a subject makes an S. A phrase with a gap is left out. One that shares a contraction with the words
outside it keeps only its other tokens: `du voisin` is (PP du (NP voisin)).
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

from lt_plugin.trees import Span, Tree, is_mark
from lt_plugin.trees.pieces import enclosed_spans


class Dependent(NamedTuple):
    """A word. `head` is the place of the word that it depends on, from 0, or -1 for the root."""

    tag: str
    head: int
    relation: str


class _Layer(IntEnum):
    CORE = 0
    CONJUNCT = 1  # It shares the head's preposition or copula: in [Paris and Rome].
    PREDICATE_CASE = 2  # It is [in Paris].
    AUXILIARY = 3
    PREDICATE_CONJUNCT = 4  # It shares the subject: she [came and has left].
    SUBJECT = 5
    CLAUSE_CONJUNCT = 6
    MARKER = 7
    MARKED_CONJUNCT = 8  # [in Paris and in Rome]
    CONJUNCTION = 9  # It belongs to the whole coordination, and makes no phrase.


_TAGS = frozenset(
    "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split()  # noqa: SIM905
)
_RELATIONS = frozenset(
    """
    acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse
    dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis
    punct reparandum root vocative xcomp
    """.split()  # noqa: SIM905
)
_SUBJECTS, _MARKERS = {"nsubj", "csubj", "expl"}, {"case", "mark"}
_LAYERS = (
    dict.fromkeys(("aux", "cop"), _Layer.AUXILIARY)
    | dict.fromkeys((*_SUBJECTS, "vocative", "dislocated"), _Layer.SUBJECT)
    | dict.fromkeys(_MARKERS, _Layer.MARKER)
    | {"parataxis": _Layer.MARKED_CONJUNCT, "cc": _Layer.CONJUNCTION}
)
_OF_CLAUSES = {"advcl", "obl", "advmod", "discourse"}
_FUNCTION_WORDS = {"aux", "cop", "case", "mark", "cc", "det", "fixed", "goeswith"}
_BARE_MODIFIERS = {"compound", "flat", "amod", "nummod", "clf"}  # One word of these is no phrase.
_BY_TAG = {"VERB": "VP", "AUX": "VP", "ADJ": "ADJP", "ADV": "ADVP", "ADP": "PP", "PART": "ADVP"}
_BY_TAG |= dict.fromkeys(("INTJ", "CCONJ", "SCONJ", "PUNCT"), "X")


def phrase_tree(
    tokens: Sequence[str], words: Sequence[Dependent], token_of: Sequence[int] | None = None
) -> Tree:
    """The tree over `tokens`. `token_of` says which token each word is in, if not one each.

    Raises a `ValueError` if the heads make no tree, or the annotation is of another scheme.

    >>> from lt_plugin.trees import to_ptb
    >>> words = [("NOUN", 1, "nsubj"), ("VERB", -1, "root"), ("NOUN", 1, "obj")]
    >>> to_ptb(phrase_tree("Owls hunt mice".split(), [Dependent(*word) for word in words]))
    '(S (NP (NOUN Owls)) (VP (VERB hunt) (NP (NOUN mice))))'
    """
    _check_scheme(words)
    token_of = token_of or range(len(words))
    edges = [-1, *token_of, len(tokens)]
    labels: dict[Span, str] = {}
    projection = _Projection(words)
    for head, first, last, label in projection.phrases():
        start, end = edges[first] + 1, edges[last + 2]  # The tokens that are wholly in it.
        if start <= token_of[head] < end:
            labels[start, end] = label
    # The outermost phrase takes the punctuation around it.
    inner = [token_of[k] for k, word in enumerate(words) if word.tag != "PUNCT"] or [0]
    whole = labels.pop((inner[0], inner[-1] + 1), "X")
    whole = "S" if whole in ("VP", "SBAR") else whole  # Its subject may be left unsaid.
    for opening, end in enclosed_spans(tokens, list(map(is_mark, tokens))):
        labels = {_closed(span, opening, end): label for span, label in labels.items()}
    # A token of several words has the tag of the one that heads them, or else of the first.
    tags: dict[int, str] = {}
    for k, word in enumerate(words):
        if word.head < 0 or token_of[word.head] != token_of[k]:
            tags.setdefault(token_of[k], word.tag)
    return Tree.from_labels(
        tokens, labels | {(0, len(tokens)): whole}, map(tags.get, range(len(tokens)))
    )


def _check_scheme(words: Sequence[Dependent]) -> None:
    """Other schemes choose other heads, so the rules would give them wrong phrases."""
    tags = {word.tag for word in words} - _TAGS
    relations = {w.relation for w in words if w.relation.partition(":")[0] not in _RELATIONS}
    if tags or relations:
        raise ValueError(
            "the tags or relations are not those of Universal Dependencies, version 2: "
            f"{', '.join([*sorted(tags), *sorted(relations)])}. Phrases can be made only from "
            "those; parse reads the words alone"
        )


def _closed(span: Span, opening: int, end: int) -> Span:
    """The span, with the other of two brackets or quotes if it has one and borders on that."""
    if span[0] <= opening and span[1] == end - 1:
        return span[0], end
    return (opening, span[1]) if span[0] == opening + 1 and span[1] >= end else span


class _Projection:
    def __init__(self, words: Sequence[Dependent]) -> None:
        self.words = words
        self.relations = [word.relation.partition(":")[0] for word in words]
        self.children: list[list[int]] = [[] for _ in (*words, "the root")]
        for k, word in enumerate(words):
            if not -1 <= word.head < len(words):
                raise ValueError(f"the head of word {k + 1} is no word of the sentence")
            self.children[word.head].append(k)
        self.order = list(self.children[-1])
        for head in self.order:  # It grows, with each word after its head.
            self.order += self.children[head]
        if len(self.order) < len(words):
            raise ValueError("the heads go round in a circle")
        self.marks = {k for k, w in enumerate(words) if w.tag == "PUNCT" and not self.children[k]}

    def phrases(self) -> Iterator[tuple[int, int, int, str]]:
        """Each phrase's head, first word, last word and label, after those inside it."""
        members: dict[int, set[int]] = {}
        for head in reversed(self.order):
            own = members[head] = {head}
            if head in self.marks:
                continue
            relation, layers = self.relations[head], self._layers(head)
            label = _BY_TAG.get(self.words[head].tag, "NP")
            is_phrase = relation not in _FUNCTION_WORDS
            is_bare = relation in _BARE_MODIFIERS or (not layers and self._is_particle(head))
            if is_phrase and not is_bare and _Layer.CORE not in layers:
                yield head, head, head, label
            for layer in sorted(layers):
                own.update(*(members.pop(word) for word in layers[layer]))
                label = self._label(head, label, layer, {self.relations[k] for k in layers[layer]})
                first, last = min(own), max(own)
                has_gap = any(k not in own and k not in self.marks for k in range(first, last))
                if (
                    is_phrase
                    and not has_gap
                    and (layer != _Layer.CONJUNCTION or relation == "root")
                ):
                    yield head, first, last, label

    def _layers(self, head: int) -> dict[_Layer, list[int]]:
        """The head's dependents by layer. None is further in than one that is nearer the head."""
        own = [word for word in self.children[head] if word not in self.marks]
        layers: dict[_Layer, list[int]] = {}
        for side in ([k for k in reversed(own) if k < head], [k for k in own if k > head]):
            ranks = accumulate((self._layer(word, head) for word in side), max)
            for word, layer in zip(side, ranks, strict=True):
                layers.setdefault(layer, []).append(word)
        return layers

    def _layer(self, word: int, head: int) -> _Layer:
        relation, has, head_has = self.relations[word], self._has(word), self._has(head)
        if relation == "conj":
            if has & _MARKERS and head_has & _MARKERS:
                return _Layer.MARKED_CONJUNCT
            if has & _SUBJECTS:
                return _Layer.CLAUSE_CONJUNCT
            is_predicate = self.words[word].tag == "VERB" or "cop" in has
            return _Layer.PREDICATE_CONJUNCT if is_predicate else _Layer.CONJUNCT
        subjects = [k for k in self.children[head] if self.relations[k] in _SUBJECTS]
        if relation in (*_OF_CLAUSES, "obj", "ccomp") and word < head < min(subjects, default=0):
            return _Layer.SUBJECT  # It is fronted: [Seit 1980] bin ich dabei.
        if "cop" in head_has and relation in _OF_CLAUSES and self.words[head].tag != "ADJ":
            return _Layer.AUXILIARY
        if "cop" in head_has and relation == "case":
            return _Layer.PREDICATE_CASE
        return _LAYERS.get(relation, _Layer.CORE)

    def _label(self, head: int, inner: str, layer: _Layer, taken: set[str]) -> str:
        """The label of the phrase that takes these relations, around one labelled `inner`."""
        if layer == _Layer.SUBJECT or taken & _SUBJECTS:
            inner = "SBAR" if self.words[head].relation == "acl:relcl" else "S"
        elif layer == _Layer.AUXILIARY:
            return "VP"
        if "case" in taken and inner not in ("S", "SBAR"):
            return "PP"
        return "SBAR" if taken & _MARKERS and inner == "S" else inner

    def _is_particle(self, word: int) -> bool:
        """Whether it is a word like `not` or `their`, which is no phrase by itself."""
        tag, _, relation = self.words[word]
        return tag == "PART" or (tag == "PRON" and relation.endswith(":poss"))

    def _has(self, word: int) -> set[str]:
        return {self.relations[child] for child in self.children[word]}

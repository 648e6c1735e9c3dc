"""Defines `TrainedParser`, the protocol by which `load`, the commands and spaCy run a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from lt_plugin.errors import SettingError
from lt_plugin.files.formats.tree_files import tree_fields
from lt_plugin.nn import ScoredTree
from lt_plugin.pipeline.limits import Limits
from lt_plugin.text.segments import Segmenter
from lt_plugin.text.sentence import SINGLE, Example, Sentence
from lt_plugin.trees import Span, Tree
from lt_plugin.trees.phrase import Phrase
from lt_plugin.trees.spacing import joined

NOT_FINITE = "the model's output is not finite; its weights may hold a NaN"

Group = Sequence[Sentence]
Prediction = dict[str, Any]


@dataclass(eq=False)
class Parsed:
    """What a parser made of one sentence. It fills in the parts that it has.

    # Attributes

    tree :
        Over the user's words, `sentence.words`. It may be flat, and have labels.
    span_probabilities : `(words, words + 1)`
        At `[start, end]`, the probability that the span is a constituent.
    details :
        More fields for the sentence's line of JSON, such as a grammar's `log_prob`.
    vector :
        The sentence's.
    phrase_vectors :
        Those of the tree's constituents and words, if `nodes` asked for them.
    share_read :
        The share of the words that the model could read, if it can tell.
    is_finite :
        If false, the model gave NaN or infinity, and the rest is not to be used.
    """

    sentence: Sentence
    tree: Tree | None = None
    span_probabilities: np.ndarray | None = None
    details: dict[str, Any] | None = None
    vector: np.ndarray | None = None
    phrase_vectors: Mapping[Span, np.ndarray] | None = None
    is_finite: bool = True
    share_read: float = 1.0

    def best_trees(self, k: int) -> list[ScoredTree]:
        """Up to `k` trees with their scores, best first, from a parser that ranks its trees."""
        raise SettingError(
            "this model ranks no trees. That takes a task model whose encoder is cky, bssr or "
            "beam_tree, and picks its own trees"
        )


class TrainedParser(Protocol):
    """Gives trees for sentences that are already split into tokens.

    A parser inherits from this, and implements `limits` and `parse_batch`. It is given only
    sentences and batches within its limits, with gradients and autocast off.

    # Attributes

    sentence_names :
        The sentences in a row that `predict_batch` takes.
    answer_fields :
        The fields of a prediction that hold its label or score. Without any, `label` refuses.
    """

    sentence_names: tuple[str, ...] = SINGLE
    answer_fields: tuple[str, ...] = ()

    @property
    def limits(self) -> Limits: ...

    def parse_batch(self, sentences: Sequence[Sentence], nodes: bool = False) -> Sequence[Parsed]:
        """A result for each sentence. `nodes` asks for the phrases' vectors too."""
        ...

    @property
    def vector_dim(self) -> int:
        """The size of a sentence's vector, or 0 if there is none."""
        return 0

    @property
    def sentences_together(self) -> int:
        """Two for a model in which a sentence's tree depends on the other of its pair."""
        return 1

    @property
    def segmenter(self) -> Segmenter | None:
        """What finds the words and sentences of raw text, if the parser has learnt to."""
        return None

    def parse_groups(self, groups: Sequence[Group], nodes: bool) -> Sequence[Sequence[Parsed]]:
        """`parse_batch`, for groups of one sentence or of `sentences_together`."""
        return [(parsed,) for parsed in self.parse_batch([group[0] for group in groups], nodes)]

    def predict_batch(self, examples: Sequence[Example]) -> Sequence[Prediction | None]:
        """The fields of each row's prediction, or `None` where they are not finite."""
        return [
            tree_fields(each.tree) | (each.details or {}) if each.is_finite and each.tree else None
            for each in self.parse_batch([example.sentences[0] for example in examples])
        ]

    def require_trees(self) -> None:
        """Raises a `NoTreesError` if the model builds none, as with an LSTM encoder."""
        return

    def report(self) -> None:
        """Called after a run of batches, to warn about the input as a whole."""
        return


def phrases_of(parsed: Parsed, words: bool = False) -> list[Phrase]:
    """Each phrase before those inside it. `words` adds the single words that have no label."""
    tree, table, written = parsed.tree, parsed.span_probabilities, parsed.sentence.written
    assert tree is not None
    labels, vectors = tree.labels if tree.is_labelled else {}, parsed.phrase_vectors or {}
    spans = {*tree.spans, *labels, *((k, k + 1) for k in range(len(tree)) if words)}
    phrases = []
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        text = written.text_of(span) if written else joined(tree.tokens[slice(*span)])
        phrase = Phrase(span, text, vectors.get(span))
        if written:
            start, end = written.characters(span)
            phrase.char_span = written.start + start, written.start + end
        phrase.label = " ".join(labels.get(span, ())) or None
        phrase.probability = None if table is None else float(table[span])
        phrases.append(phrase)
    return phrases

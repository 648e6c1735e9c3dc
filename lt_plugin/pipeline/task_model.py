"""A trained classifier or regressor, as it runs without AllenNLP."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lt_plugin.errors import NoTreesError
from lt_plugin.nn import Parse, TreeEncoder
from lt_plugin.pipeline.embedders import Embedder
from lt_plugin.pipeline.encoding import ParsedBatch
from lt_plugin.pipeline.given_trees import GivenTrees
from lt_plugin.pipeline.limits import Limits
from lt_plugin.pipeline.parser import Parsed, Prediction, TrainedParser
from lt_plugin.pipeline.sentence import Example, Sentence
from lt_plugin.trees import Tree


class TaskModel(torch.nn.Module, TrainedParser):
    """Embeds a row's sentences, encodes them, and gives a label or a score.

    # Parameters

    embedders :
        A word's vector is theirs, joined in this order.
    labels :
        A classifier's. A regressor has none.
    mean, deviation :
        Those of a regressor's training scores.
    parser :
        What gives trees to an encoder that follows them. See `GivenTrees`.
    """

    def __init__(
        self,
        embedders: Sequence[Embedder],
        encoder: Any,
        sentence_names: Sequence[str],
        classifier_dim: int,
        labels: Sequence[str] = (),
        mean: float = 0.0,
        deviation: float = 1.0,
        parser: TrainedParser | None = None,
    ) -> None:
        super().__init__()
        self.embedders: Any = torch.nn.ModuleList(embedders)
        self.encoder, self.parser = encoder, parser
        self.sentence_names = tuple(sentence_names)
        self.classifier_dim, self.labels = classifier_dim, list(labels)
        self.mean, self.deviation = mean, deviation
        self.answer_fields = ("label", "probs") if labels else ("score",)
        features = (1 if len(sentence_names) == 1 else 4) * encoder.get_output_dim()
        self.classifier = classifier(features, classifier_dim, len(labels) or 1)

    @property
    def limits(self) -> Limits:
        return GivenTrees(self.encoder, self.parser).limits

    @property
    def vector_dim(self) -> int:
        return self.encoder.get_output_dim()

    def require_trees(self) -> None:
        require_trees(self.encoder)

    def parse_batch(self, sentences: Sequence[Sentence], nodes: bool = False) -> Sequence[Parsed]:
        return ParsedBatch(self._encode(sentences, nodes)).rows(sentences)

    def predict_batch(self, examples: Sequence[Example]) -> list[Prediction | None]:
        width = len(self.sentence_names)
        parse = self._encode([each.sentences[k] for k in range(width) for each in examples])
        logits = self.classifier(combine(*parse.vectors.chunk(width)))
        if self.labels:
            fields = label_fields(self.labels, logits.softmax(-1))
        else:
            fields = {"score": (self.mean + self.deviation * logits[:, 0]).tolist()}
        trees = [parse.trees[row :: len(examples)] for row in range(len(examples))]
        fields |= tree_fields(self.sentence_names, examples, trees)
        return [
            {name: column[row] for name, column in fields.items()} if finite else None
            for row, finite in enumerate(logits.isfinite().all(1).tolist())
        ]

    def report(self) -> None:
        for part in (*self.embedders, *filter(None, [self.parser])):
            part.report()

    def _encode(self, sentences: Sequence[Sentence], nodes: bool = False) -> Parse:
        tokens = torch.cat([embedder(sentences) for embedder in self.embedders], -1)
        mask = None
        if not isinstance(self.encoder, TreeEncoder):
            lengths = torch.tensor([len(sentence.tokens) for sentence in sentences])
            mask = (torch.arange(tokens.size(1)) < lengths[:, None]).to(tokens.device)
        return GivenTrees(self.encoder, self.parser).encode(tokens, mask, sentences, nodes)


def classifier(features: int, hidden_dim: int, outputs: int) -> torch.nn.Sequential:
    """One layer of ReLU units, and then the logits."""
    hidden, output = torch.nn.Linear(features, hidden_dim), torch.nn.Linear(hidden_dim, outputs)
    return torch.nn.Sequential(hidden, torch.nn.ReLU(), output)


def combine(*vectors: Tensor) -> Tensor:
    """The classifier's input: a sentence's vector, or a pair's [s1; s2; s1 ⊙ s2; (s1 − s2)²]."""
    if len(vectors) == 1:
        return vectors[0]
    s1, s2 = vectors
    return torch.cat([s1, s2, s1 * s2, (s1 - s2) ** 2], -1)


def label_fields(labels: Sequence[str], probs: Tensor) -> dict[str, list[Any]]:
    """Each row's likeliest `label`, and the `probs` of all of them."""
    return {
        "label": [labels[best] for best in probs.argmax(-1).tolist()],
        "probs": [dict(zip(labels, row, strict=True)) for row in probs.tolist()],
    }


def tree_fields(
    names: Sequence[str], rows: Sequence[Any], trees: Sequence[Sequence[Tree | None]]
) -> dict[str, list[Any]]:
    """Each row's `premise_tokens`, `premise_tree` and the like. `rows` are mappings of tokens."""
    fields: dict[str, list[Any]] = {}
    for k, name in enumerate(names):
        words = fields[f"{name}_tokens"] = [row.get(f"{name}_tokens") for row in rows]
        fields[f"{name}_tree"] = [
            (tree := row[k]) and str(tree.with_tokens(tokens or tree.tokens))
            for row, tokens in zip(trees, words, strict=True)
        ]
    return fields


def require_trees(encoder: Any) -> None:
    """Raises a `NoTreesError` for a stock encoder."""
    if not isinstance(encoder, TreeEncoder):
        raise NoTreesError(
            f"cannot parse with this model: its {type(encoder).__name__} builds no trees"
        )

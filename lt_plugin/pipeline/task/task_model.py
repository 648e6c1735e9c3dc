"""The paper's model of a task: it embeds, encodes, combines and classifies."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.errors import NoTreesError
from lt_plugin.nn import Parse, TreeEncoder
from lt_plugin.pipeline.limits import Limits
from lt_plugin.pipeline.parser import Parsed, Prediction, TrainedParser
from lt_plugin.pipeline.task.batch import Batch, find_repeats, sentences_of
from lt_plugin.pipeline.task.dropout import dropout_by_word
from lt_plugin.pipeline.task.embedders import Embedder, Encoder
from lt_plugin.pipeline.task.given_trees import GivenTrees, check_trees
from lt_plugin.pipeline.task.parsed_batch import Choices, ParsedBatch
from lt_plugin.text.sentence import Example, Sentence
from lt_plugin.trees import Tree


def combine(*vectors: Tensor) -> Tensor:
    """The classifier's input: a sentence's vector, or a pair's [s1; s2; s1 ⊙ s2; (s1 − s2)²]."""
    if len(vectors) == 1:
        return vectors[0]
    s1, s2 = vectors
    return torch.cat([s1, s2, s1 * s2, (s1 - s2) ** 2], -1)


class Classifier(torch.nn.Sequential):
    """One layer of ReLU units, and then the logits."""

    def __init__(self, vector_dim: int, sentences: int, hidden_dim: int, outputs: int) -> None:
        hidden = torch.nn.Linear(vector_dim * (1 if sentences == 1 else 4), hidden_dim)
        super().__init__(hidden, torch.nn.ReLU(), torch.nn.Linear(hidden_dim, outputs))
        self.hidden_dim = hidden_dim


class TaskModel(torch.nn.Module, TrainedParser):
    """Gives a label or a score for a sentence or a pair.

    Training, an archive and an export all run this module's `forward`.

    # Parameters

    embedders :
        A word's vector is theirs, joined in this order.
    classifier :
        A `Classifier`, or the size of a new one's hidden layer.
    labels :
        A classifier's labels. A regressor has none.
    mean, deviation :
        Those of a regressor's training scores.
    parser :
        What gives trees to an encoder that follows them. See `GivenTrees`.
    trees :
        `own` lets the encoder pick its trees. The others force trees on it, which it composes with
        its own cell: `given` (the parser's or the input's), `left`, `right`, `balanced`, `random`.
    encode_once :
        Whether a sentence that a batch has several times is encoded only once.
    """

    def __init__(
        self,
        embedders: Sequence[Embedder],
        encoder: Encoder,
        sentence_names: Sequence[str],
        classifier: Classifier | int,
        labels: Sequence[str] = (),
        mean: float | Tensor = 0.0,
        deviation: float | Tensor = 1.0,
        parser: TrainedParser | None = None,
        trees: str = "own",
        encode_once: bool = True,
    ) -> None:
        super().__init__()
        check_trees(trees, encoder)
        self.embedders = cast(Sequence[Embedder], torch.nn.ModuleList(embedders))
        self.encoder, self.parser, self.trees = encoder, parser, trees
        self.encode_once = encode_once
        self.sentence_names, self.labels = tuple(sentence_names), list(labels)
        self.mean, self.deviation = mean, deviation
        self.answer_fields = ("label", "probs") if labels else ("score",)
        if isinstance(classifier, int):
            classifier = Classifier(
                self.vector_dim, len(sentence_names), classifier, len(labels) or 1
            )
        self.classifier = classifier

    def forward(self, batch: Batch, dropout: float = 0.0) -> tuple[Tensor, Parse]:
        """Each row's logits, and the parse of every first sentence and then of every second."""
        words, mask = self.embed(batch.text)
        parse = self.encode(dropout_by_word(words, dropout), mask, batch)
        features = combine(*parse.vectors.chunk(len(self.sentence_names)))
        return self.classifier(F.dropout(features, dropout)), parse

    def embed(self, text: Any) -> tuple[Tensor, Tensor]:
        """The words' vectors (sentences, longest, dim), and their mask."""
        vectors, masks = zip(*(each.with_mask(text) for each in self.embedders), strict=True)
        return torch.cat(vectors, -1), masks[0]

    def encode(self, words: Tensor, mask: Tensor, batch: Batch, nodes: bool = False) -> Parse:
        """Runs the encoder on the distinct sentences, and gives its results to their repeats."""
        if isinstance(self.encoder, TreeEncoder):
            run = self.encoder.parse if self.trees == "own" else self.encoder.compose
            parse = run(words, mask, batch.trees, lengths=batch.lengths, nodes=nodes)
        else:  # A stock encoder, such as an LSTM, has no trees.
            parse = Parse(self.encoder(words, mask), words[:, :0, :2].long(), [0] * len(words))
        return parse.select(batch.places)

    @property
    def given_trees(self) -> GivenTrees:
        return GivenTrees(self.encoder, self.parser, self.trees)

    @property
    def limits(self) -> Limits:
        return self.given_trees.limits

    @property
    def vector_dim(self) -> int:
        return self.encoder.get_output_dim()

    def require_trees(self) -> None:
        if not isinstance(self.encoder, TreeEncoder):
            kind = type(self.encoder).__name__
            raise NoTreesError(f"cannot parse with this model: its {kind} builds no trees")

    def parse_batch(self, sentences: Sequence[Sentence], nodes: bool = False) -> Sequence[Parsed]:
        batch = self._batch(sentences)
        words, mask = self.embed(batch.text)
        choices = Choices(self.encoder, self.embed, batch) if self.trees == "own" else None
        return ParsedBatch(self.encode(words, mask, batch, nodes), choices=choices).rows(sentences)

    def predict_batch(self, examples: Sequence[Example]) -> list[Prediction | None]:
        logits, parse = self(self._batch(sentences_of(examples)))
        fields = self.fields(self.answers(logits), examples, self.trees_by_row(parse))
        return [
            {name: column[row] for name, column in fields.items()} if finite else None
            for row, finite in enumerate(logits.isfinite().all(1).tolist())
        ]

    def answers(self, logits: Tensor) -> dict[str, Tensor]:
        """`logits` and `probs`, or a regressor's `score`."""
        if self.labels:
            return {"logits": logits, "probs": logits.softmax(-1)}
        return {"score": self.mean + self.deviation * logits[:, 0].float()}

    def trees_by_row(self, parse: Parse) -> list[list[Tree | None]]:
        """The trees of each row's sentences."""
        rows = len(parse.trees) // len(self.sentence_names)
        return [parse.trees[row::rows] for row in range(rows)]

    def fields(
        self,
        answers: Mapping[str, Tensor],
        rows: Sequence[Mapping],
        trees: Sequence[Sequence[Tree | None]],
    ) -> dict[str, list[Any]]:
        """A list for each field of a prediction. `rows` have `premise_tokens` and the like."""
        fields: dict[str, list[Any]] = {}
        if self.labels:
            fields["label"] = [self.labels[best] for best in answers["probs"].argmax(-1).tolist()]
            fields["probs"] = [
                dict(zip(self.labels, p, strict=True)) for p in answers["probs"].tolist()
            ]
        else:
            fields["score"] = answers["score"].tolist()
        for k, name in enumerate(self.sentence_names):
            words = fields[f"{name}_tokens"] = [row.get(f"{name}_tokens") for row in rows]
            fields[f"{name}_tree"] = [
                (tree := row[k]) and str(tree.with_tokens(tokens or tree.tokens))
                for row, tokens in zip(trees, words, strict=True)
            ]
        return fields

    def report(self) -> None:
        for embedder in self.embedders:
            embedder.report()
        if self.parser:
            self.parser.report()

    def _batch(self, sentences: Sequence[Sentence]) -> Batch:
        given = self.given_trees
        keys = [(tuple(sentence.words), given.key(sentence)) for sentence in sentences]
        firsts, places = find_repeats(keys if self.encode_once else range(len(keys)))
        distinct = [sentences[index] for index in firsts]
        return Batch(distinct, places, trees=given.of(distinct))

"""The `pcfg` model."""

import math
from collections.abc import Sequence
from typing import Any, Optional

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.nn import util
from torch import Tensor

from lt_plugin import nn
from lt_plugin.models.metrics import Means, TreeMetrics
from lt_plugin.modules.glove import GloveEmbedding
from lt_plugin.modules.settings import checked_settings
from lt_plugin.nn.pcfg import MAX_LENGTH, GrammarParse
from lt_plugin.pipeline.limits import check_length
from lt_plugin.pipeline.sentence import Example, Sentence

FINAL_MARKS = (".", "!", "?", "。", "！", "？", "।", "؟")


@Model.register("pcfg")
class PcfgModel(Model):
    """Induces a grammar from sentences alone. `lt_plugin.nn.Pcfg` describes the other parameters.

    Gold trees are only scored. `perplexity` is by the word, without the final marks.

    # Parameters

    pretrained_file :
        Word vectors of size `word_dim`, which stay frozen. Without it, they are learnt.
    final_marks :
        One of these at a sentence's end is left out, and joined at the root.
    """

    default_predictor = "text_classifier"

    def __init__(
        self,
        vocab: Vocabulary,
        nonterminals: int = 128,
        preterminals: int = 128,
        symbol_dim: int = 128,
        word_dim: int = 100,
        pretrained_file: Optional[str] = None,
        final_marks: Optional[list[str]] = None,
        max_length: int = MAX_LENGTH,
        backend: str = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        marks = FINAL_MARKS if final_marks is None else final_marks
        self._marks = set(vocab.add_tokens_to_namespace(list(marks)))
        sizes = nonterminals, preterminals, symbol_dim, word_dim, max_length
        with checked_settings(word_dim, None):
            self.encoder = nn.Pcfg(vocab.get_vocab_size(), *sizes, backend)
        if pretrained_file is not None:
            self.encoder.word_vectors = _frozen_vectors(vocab, word_dim, pretrained_file)
        self._surprisal = Means("surprisal")
        self._tree_metrics = TreeMetrics()

    def forward(  # type: ignore[override]
        self, sentence: TextFieldTensors, metadata: Sequence[Example] | None = None
    ) -> dict[str, Any]:
        """`loss`, which is the mean of −log P(sentence). In evaluation, `parse` too."""
        for example in metadata or ():
            self.check_length(example)
        words, lengths, marks = self._read(sentence)
        scored = [length - mark for length, mark in zip(lengths, marks, strict=True)]
        output: dict[str, Any] = {}
        if self.training:
            log_prob: Any = self.encoder(words, scored)
        else:
            parse = self.encoder.parse(words, lengths, marks)
            log_prob, output = parse.log_prob, {"parse": parse, "metadata": metadata}
            gold = [e.sentences[0].tree for e in metadata] if metadata else [None] * len(words)
            self._tree_metrics(list(filter(None, parse.trees)), gold)
        self._surprisal.add("surprisal", -log_prob.sum().item(), sum(scored))
        return output | {"loss": -log_prob.mean()}

    def check_length(self, example: Example) -> None:
        """Refuses a row that the grammar would refuse, and says where it is."""
        check_length(self.encoder, example.sentences[0], "sentence", example.file, example.line)

    def parse_text(
        self, text: TextFieldTensors, sentences: Sequence[Sentence], nodes: bool = False
    ) -> GrammarParse:
        """For `SentenceParser`."""
        return self.encoder.parse(*self._read(text))

    def describe(self, parse: Any, row: int) -> dict[str, Any]:
        """A sentence's `log_prob`, and for its tree's constituents and words, their `spans`."""
        spans = [*parse.trees[row].spans, *((k, k + 1) for k in range(parse.lengths[row]))]
        starts, ends = map(list, zip(*spans, strict=True))
        found = (table[row, starts, ends].tolist() for table in (parse.marginals, parse.categories))
        return {
            "log_prob": parse.log_prob[row].item(),
            "spans": [
                {"start": start, "end": end, "probability": probability}
                | {"category": self.encoder.category_name(symbol) if symbol >= 0 else ""}
                for start, end, probability, symbol in zip(starts, ends, *found, strict=True)
            ],
        }

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        parse, rows = output_dict["parse"], []
        for row, example in enumerate(output_dict["metadata"]):
            tree = parse.trees[row].with_tokens(example.sentences[0].words)
            rows.append(
                {"tokens": list(tree.tokens), "tree": str(tree), **self.describe(parse, row)}
            )
        return {name: [row[name] for row in rows] for name in rows[0]}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        metrics = self._tree_metrics.get_metric(reset)
        if mean := self._surprisal.get_metric(reset):
            metrics = {"perplexity": math.exp(mean["surprisal"]), **metrics}
        return metrics

    def _read(self, text: TextFieldTensors) -> tuple[Tensor, list[int], list[bool]]:
        """The words, each row's length, and whether it ends in a mark after other words."""
        words = util.get_token_ids_from_text_field_tensors(text)
        if len(text) > 1 or words.dim() != 2:
            raise ConfigurationError("pcfg takes one token indexer, of single ids")
        rows = [[word for word in row if word] for row in words.tolist()]
        return words, [*map(len, rows)], [len(row) > 1 and row[-1] in self._marks for row in rows]


def _frozen_vectors(vocab: Vocabulary, size: int, file: str) -> torch.nn.Parameter:
    vectors = GloveEmbedding(vocab, size, file, train_unseen=True).weight.data
    # At the mean, where the embedder puts it, the unknown word could be no symbol's likeliest.
    vectors[vocab.get_token_index(vocab._oov_token)].normal_(0, vectors.std().item())
    return torch.nn.Parameter(vectors, requires_grad=False)

"""A trained grammar as a parser and a language model."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from lt_plugin.nn.pcfg import GrammarParse, Pcfg
from lt_plugin.pipeline.grammar.mark_handling import Cuts, FinalMark
from lt_plugin.pipeline.limits import Limits
from lt_plugin.pipeline.parser import Parsed, TrainedParser
from lt_plugin.pipeline.surprisal.measures import TokenSurprisal
from lt_plugin.pipeline.word_ids import WordIds, padded
from lt_plugin.text.sentence import Sentence
from lt_plugin.text.word_classes import entry
from lt_plugin.trees import Tree


class GrammarParser(torch.nn.Module, TrainedParser):
    """Gives trees with categories, span probabilities, and each word's exact surprisal.

    # Parameters

    encoder :
        The grammar.
    vocabulary :
        The word that each of its numbers stands for.
    punctuation :
        How marks are treated.
    lowercase :
        Whether words are looked up in lower case.
    word_classes :
        Whether the vocabulary is that of `word_classes.choose_entries`, and not that of `WordIds`.
    """

    def __init__(
        self,
        encoder: Pcfg,
        vocabulary: Sequence[str],
        punctuation: FinalMark | Cuts,
        lowercase: bool = True,
        word_classes: bool = False,
    ) -> None:
        super().__init__()
        self.encoder, self.vocabulary, self.punctuation = encoder, list(vocabulary), punctuation
        self.lowercase, self.word_classes = lowercase, word_classes
        self._word_ids = WordIds(vocabulary, lowercase)
        self._entries = {word: number for number, word in enumerate(vocabulary)}

    @property
    def limits(self) -> Limits:
        return Limits.of(self.encoder)

    def parse_batch(self, sentences: Sequence[Sentence], nodes: bool = False) -> list[Parsed]:
        texts = [[token.text for token in each.tokens] for each in sentences]
        ids = padded([*map(self._ids, texts)]) if self.word_classes else self._word_ids(sentences)
        parse = self.punctuation.parse(self.encoder, self._on_device(ids), texts)
        return [self._parsed(sentence, parse, row) for row, sentence in enumerate(sentences)]

    def surprisal_batch(self, sentences: Sequence[Sentence]) -> list[TokenSurprisal]:
        """Exact, by prefix probabilities. A mark that `punctuation` may leave out has 0 bits."""
        texts = [[token.text for token in each.tokens] for each in sentences]
        is_mark = self.punctuation.is_mark
        words = [self._ids([token for token in tokens if not is_mark(token)]) for tokens in texts]
        lengths = [max(1, len(ids)) for ids in words]
        prefixes = self.encoder.prefix_log_probs(self._on_device(padded(words, 1)), lengths)
        drops = (prefixes.diff() / -math.log(2)).clamp(min=0).tolist()
        found, parses = [], self.parse_batch(sentences)
        for tokens, bits, parsed in zip(texts, map(iter, drops), parses, strict=True):
            by_token = [0.0 if is_mark(token) else next(bits) for token in tokens]
            unknown = [not (is_mark(token) or self._knows(token)) for token in tokens]
            found.append(TokenSurprisal(by_token, unknown, parsed.tree))
        return found

    def report(self) -> None:
        self._word_ids.report()

    def _ids(self, words: Sequence[str]) -> list[int]:
        if not self.word_classes:
            return self._word_ids.of(words)
        return [self._entries[entry(word, self._entries)] for word in words]

    def _knows(self, word: str) -> bool:
        return (word.lower() if self.lowercase else word) in self._entries

    def _on_device(self, ids: Tensor) -> Tensor:
        return ids.to(self.encoder.start.device)

    def _parsed(self, sentence: Sentence, parse: Any, row: int) -> Parsed:
        length = parse.lengths[row]
        if not parse.log_prob[row].isfinite():
            return Parsed(sentence, is_finite=False)
        details = describe(self.encoder, parse, row)
        names = {(span["start"], span["end"]): span["category"] for span in details["spans"]}
        tags = [names.pop((k, k + 1)) or "T" for k in range(length)]
        tree = Tree.from_labels(sentence.words, {k: name or "X" for k, name in names.items()}, tags)
        probabilities = parse.marginals[row, :length, : length + 1].cpu().numpy().copy()
        return Parsed(sentence, tree, probabilities, details)


def describe(grammar: Pcfg, parse: GrammarParse, row: int) -> dict[str, Any]:
    """A sentence's `log_prob`, and `spans` for its tree's constituents and then its words."""
    tree, tables = parse.trees[row], (parse.marginals, parse.categories)
    assert tree is not None and parse.log_prob is not None
    starts, ends = map(list, zip(*tree.spans, *((k, k + 1) for k in range(len(tree))), strict=True))
    found = (table[row, starts, ends].tolist() for table in tables)  # type: ignore[index]
    return {
        "log_prob": parse.log_prob[row].item(),
        "spans": [
            {"start": start, "end": end, "probability": probability}
            | {"category": grammar.category_name(symbol) if symbol >= 0 else ""}
            for start, end, probability, symbol in zip(starts, ends, *found, strict=True)
        ],
    }

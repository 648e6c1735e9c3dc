"""The component that `nlp.add_pipe("lt_plugin", config={"model": FOLDER})` makes."""

import logging
import math
import multiprocessing
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import torch
from more_itertools import chunked, divide
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span

from lt_plugin.errors import SettingError
from lt_plugin.files.formats.tree_files import categories
from lt_plugin.pipeline.parser import NOT_FINITE, Parsed
from lt_plugin.pipeline.running import parse_rows
from lt_plugin.pipeline.spacy.attributes import Place, add_attributes, store, words_of
from lt_plugin.pipeline.trained_model import TrainedModel
from lt_plugin.text.sentence import Sentence

logger = logging.getLogger(__name__)


class ParserComponent:
    """Parses each sentence of a `Doc` over spaCy's own tokens. Those of white space are left out.

    A `Doc` without sentences is split by spaCy's sentencizer. A sentence that is too long for the
    model is parsed in equal parts, which are joined at the root, with a warning.

    # Parameters

    load :
        `lt_plugin.load`, which is given since it may need the layers above this one.
    model :
        Anything that `load` takes. It is opened when it is first needed, since a stored
        pipeline has its own copy.
    device :
        As for `load`.
    vectors :
        Keeps each phrase's vector in the `Doc`, if the model has any.
    """

    def __init__(
        self,
        load: Callable[..., TrainedModel],
        model: str | os.PathLike | None,
        device: str | None = None,
        vectors: bool = True,
    ) -> None:
        if model is None:
            raise SettingError('the lt_plugin component needs config={"model": FOLDER}')
        self._load, self.source, self.device, self.vectors = load, model, device, vectors
        add_attributes()

    @cached_property
    def trained(self) -> TrainedModel:
        model = self._load(self.source, self.device)
        model.parser.require_trees()
        if model.parser.limits.needs_trees:
            raise SettingError(f"{self.source} follows given trees, and cannot parse plain text")
        return model

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 128) -> Iterator[Doc]:
        """Parses the sentences of `batch_size` documents at a time, in batches of like length."""
        if multiprocessing.parent_process():  # PyTorch's threads do not survive a fork.
            torch.set_num_threads(1)
        for batch in chunked(docs, batch_size):
            sentences = [sentence for doc in batch for sentence in _sentences(doc)]
            parts = list(map(self._parts, sentences))
            rows = [(part,) for each in parts for part in each]
            parser, size = self.trained.parser, self.trained.batch_size
            nodes = self.vectors and parser.vector_dim > 0
            found = iter(parse_rows(parser, rows, size, nodes))
            for sentence, each in zip(sentences, parts, strict=True):
                _store(sentence, list(islice(found, len(each))))
            yield from batch

    def to_disk(self, path: str | os.PathLike, *, exclude: Iterable[str] = ()) -> None:
        """Exports the model into the stored pipeline, which then needs nothing else."""
        self.trained.export(path, force=True)

    def from_disk(self, path: str | os.PathLike, *, exclude: Iterable[str] = ()) -> Any:
        self.source = os.path.abspath(path)
        vars(self).pop("trained", None)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        add_attributes()

    def _parts(self, sentence: Span) -> list[Sentence]:
        words = [unicodedata.normalize("NFC", word.text) for word in words_of(sentence)]
        limit = self.trained.parser.limits.max_length
        count = math.ceil(len(words) / limit) or min(1, len(words))
        if count > 1:
            logger.warning(
                "The sentence at token %d has %d words, and the model takes %d: "
                "it is parsed in %d parts, which are joined at the root",
                *(sentence.start, len(words), limit, count),
            )
        return [Sentence.from_words(part) for part in divide(count, words)] if count else []


def _sentences(doc: Doc) -> list[Span]:
    if not doc.has_annotation("SENT_START"):
        Sentencizer()(doc)
    return list(doc.sents) if len(doc) else []


def _store(sentence: Span, parts: Sequence[Parsed]) -> None:
    labels: dict[Place, Sequence[str]] = {}
    tags: list[str | None] = []
    vectors: dict[Place, Any] = {}
    for parsed in parts:
        if not (parsed.is_finite and (tree := parsed.tree)):
            raise SettingError(f"the sentence at token {sentence.start}: {NOT_FINITE}")
        named, shift = categories(parsed.details), len(tags)
        own = tree.labels if tree.is_labelled else {s: (named.get(s, "X"),) for s in tree.spans}
        labels |= {(a + shift, b + shift): chain for (a, b), chain in own.items()}
        vectors |= {
            (a + shift, b + shift): v.copy() for (a, b), v in (parsed.phrase_vectors or {}).items()
        }
        tags += [tag or named.get((k, k + 1)) for k, tag in enumerate(tree.tags)]
    if len(parts) > 1:
        labels[0, len(tags)] = ("X",)
    tags = [tag or word.tag_ or None for tag, word in zip(tags, words_of(sentence), strict=True)]
    store(sentence, labels, tags, vectors)

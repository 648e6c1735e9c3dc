"""The component that `nlp.add_pipe("lt_plugin")` makes."""

import io
import logging
import math
import multiprocessing
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from more_itertools import chunked, divide
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
from spacy.tokens import Doc, Span

from lt_plugin.errors import SettingError
from lt_plugin.files.formats.tree_files import categories
from lt_plugin.pipeline.export.finding import DEFAULT_PARSER
from lt_plugin.pipeline.export.folder import load_encoders, unzip_for
from lt_plugin.pipeline.parser import NOT_FINITE, Parsed, phrases_of
from lt_plugin.pipeline.running import parse_rows
from lt_plugin.pipeline.spacy.attributes import Place, add_attributes, store, words_of
from lt_plugin.pipeline.spacy.segmenting import segment, visible_text
from lt_plugin.pipeline.trained_model import TrainedModel
from lt_plugin.text.inputs import TextInput
from lt_plugin.text.sentence import Sentence
from lt_plugin.text.words import keeps_own_words

logger = logging.getLogger(__name__)


class ParserComponent:
    """Parses each sentence of a `Doc` over spaCy's own tokens. Those of white space are left out.

    A `Doc` first gets the words that `parse` finds and, if it has none, the sentences. A sentence
    that is too long for the model is parsed in equal parts, with a warning. The phrases that touch
    a cut between two parts are left out, as the parser saw only one side of them.

    # Parameters

    load :
        `lt_plugin.load`, which is given since it may need the layers above this one.
    tokenizer :
        The pipeline's own.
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
        tokenizer: Callable[[str], Doc],
        model: str | os.PathLike | None,
        device: str | None = None,
        vectors: bool = True,
    ) -> None:
        self._load, self._tokenizer, self.source = load, tokenizer, model or DEFAULT_PARSER
        self.device, self.vectors = device, vectors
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
            sentences, parts = [], []
            for doc in batch:
                spellings = self._segment(doc)
                for sentence in doc.sents if len(doc) else ():
                    sentences.append(sentence)
                    parts.append(self._parts(sentence, spellings))
            rows = [(part,) for each in parts for part in each]
            parser, size = self.trained.parser, self.trained.batch_size
            nodes = self.vectors and parser.vector_dim > 0
            found = iter(parse_rows(parser, rows, size, nodes))
            for sentence, each in zip(sentences, parts, strict=True):
                _store(sentence, list(islice(found, len(each))))
            yield from batch

    def to_disk(self, path: str | os.PathLike, *, exclude: Iterable[str] = ()) -> None:
        """Exports the model into the stored pipeline, but only names an encoder from the Hub."""
        self.trained.export(path, force=True, with_encoder=False)

    def from_disk(
        self, path: str | os.PathLike, *, exclude: Iterable[str] = ()
    ) -> "ParserComponent":
        """Opens the stored model at once, so that its folder is no longer needed."""
        self.source = os.path.abspath(path)
        vars(self).pop("trained", None)
        load_encoders(self.trained.parser)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """The exported model, as a zip file."""
        with TemporaryDirectory() as folder, zipfile.ZipFile(data := io.BytesIO(), "w") as stored:
            self.trained.export(folder, with_encoder=False)
            for path in sorted(Path(folder).rglob("*")):
                stored.write(path, path.relative_to(folder))
        return data.getvalue()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "ParserComponent":
        with zipfile.ZipFile(io.BytesIO(data)) as stored:
            # The folder stays, for the processes that are given a pickle.
            return self.from_disk(unzip_for(self, stored))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        add_attributes()

    def _segment(self, doc: Doc) -> dict[int, str]:
        reader = self.trained.input
        if not isinstance(reader, TextInput):
            return segment(doc, None, None)
        tokenizer = None if keeps_own_words(reader.tokenizer) else self._tokenizer
        return segment(doc, tokenizer, reader.segmenter)

    def _parts(self, sentence: Span, spellings: dict[int, str]) -> list[Sentence]:
        words = [spellings.get(token.idx) or visible_text(token) for token in words_of(sentence)]
        limit = self.trained.parser.limits.max_length
        count = math.ceil(len(words) / limit) or min(1, len(words))
        if count > 1:
            logger.warning(
                "The sentence at token %d has %d words, and the model takes %d: "
                "it is parsed in %d parts, and has no phrases that touch or cross the cuts",
                sentence.start,
                len(words),
                limit,
                count,
            )
        return [Sentence.from_words(part) for part in divide(count, words)] if count else []


def _store(sentence: Span, parts: Sequence[Parsed]) -> None:
    labels: dict[Place, Sequence[str]] = {}
    tags: list[str | None] = []
    vectors: dict[Place, np.ndarray] = {}
    probabilities: dict[Place, float] = {}
    for parsed in parts:
        if not (parsed.is_finite and (tree := parsed.tree)):
            raise SettingError(f"the sentence at token {sentence.start}: {NOT_FINITE}")
        named, shift = categories(parsed.details), len(tags)
        own = tree.labels if tree.is_labelled else {s: (named.get(s, "X"),) for s in tree.spans}
        labels |= {(a + shift, b + shift): chain for (a, b), chain in own.items()}
        for phrase in phrases_of(parsed, words=True):
            place = phrase.span[0] + shift, phrase.span[1] + shift
            if phrase.vector is not None:
                vectors[place] = phrase.vector.copy()
            if phrase.probability is not None:
                probabilities[place] = phrase.probability
        tags += [tag or named.get((k, k + 1)) for k, tag in enumerate(tree.tags)]
    if len(parts) > 1:
        cuts = set(accumulate(len(parsed.sentence.tokens) for parsed in parts[:-1]))
        labels = {place: chain for place, chain in labels.items() if cuts.isdisjoint(place)}
        labels[0, len(tags)] = ("X",)
    words = words_of(sentence)
    for word, tag in zip(words, tags, strict=True):
        if tag and not word.tag_:
            word.tag_ = tag
        if tag and tag in UNIVERSAL_TAGS and not word.pos_:
            word.pos_ = tag
    tags = [tag or word.tag_ or None for tag, word in zip(tags, words, strict=True)]
    store(sentence, labels, tags, vectors, probabilities)

"""Registers `paragraphs`, the reader of a segmenter's data."""

import logging
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import MetadataField
from more_itertools import always_iterable

from lt_plugin.files.row import Row
from lt_plugin.files.sources.corpora import Source, locate
from lt_plugin.parsers.shared.training.reader import TreesReader
from lt_plugin.parsers.span.segmenter.paragraphs import Paragraph, paragraphs, tokens_of
from lt_plugin.parsers.span.training.variations import Variations, in_cipher

logger = logging.getLogger(__name__)

_PARTS = ("most", "tenth", "last")
_SHARE_IN_CIPHER = 0.05


@DatasetReader.register("paragraphs")
class ParagraphsReader(TreesReader):
    """Joins the sentences of CoNLL-U files into paragraphs. See `TreesReader` for other parameters.

    # Parameters

    part :
        `last` is the end of each file. Before that, `tenth` is every tenth sentence, and `most` the
        others. `most` is for training, and is varied by rule.
    last :
        How many sentences the end of a file has.
    least_sentences :
        For `most`, a file with fewer is used again, in another order, until there are these.
    """

    def __init__(
        self, part: str = "most", last: int = 0, least_sentences: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if part not in _PARTS:
            raise ConfigurationError(f"part must be one of {', '.join(_PARTS)}, not {part!r}")
        self.part, self.last, self.least_sentences = part, last, least_sentences

    def paragraphs(self, source: Source) -> list[Paragraph]:
        rows = list(self.input.rows(source))
        end = max(0, len(rows) - self.last)
        if self.part == "most":
            return self._varied([row for k, row in enumerate(rows[:end]) if k % 10 != 9])
        own = rows[end:] if self.part == "last" else rows[9:end:10]
        return list(paragraphs(map(tokens_of, own)))

    def _read(self, file_path: str | Path | list) -> Iterator[Instance]:
        for source in map(locate, always_iterable(file_path)):
            found = self.paragraphs(source)
            logger.info("%s: %d paragraphs", source, len(found))
            for paragraph in self.shard_iterable(found):
                yield Instance({"paragraphs": MetadataField(paragraph)})

    def _varied(self, rows: list[Row]) -> list[Paragraph]:
        random = Random(len(rows))
        own, vary = list(map(tokens_of, rows)), Variations(rows, random)
        sentences = list(own)
        while own and (missing := self.least_sentences - len(sentences)) > 0:
            sentences += random.sample(own, min(missing, len(own)))
        return [
            in_cipher(each, random) if random.random() < _SHARE_IN_CIPHER else each
            for each in paragraphs(map(vary, sentences))
        ]

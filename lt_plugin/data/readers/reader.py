"""What the dataset readers share."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, Optional

from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Field, Instance, TokenIndexer
from allennlp.data.fields import MetadataField, TextField
from allennlp.data.token_indexers import (
    PretrainedTransformerMismatchedIndexer,
    SingleIdTokenIndexer,
    TokenCharactersIndexer,
)

from lt_plugin.data.readers.labels import LabelSet
from lt_plugin.data.readers.survey import Survey
from lt_plugin.data.readers.text_field import CompactTextField
from lt_plugin.data.readers.tokenizer import Sentence
from lt_plugin.files.corpora import Source, locate
from lt_plugin.files.errors import InputError
from lt_plugin.files.row import FileFormat, Row
from lt_plugin.pipeline.inputs import Input
from lt_plugin.pipeline.sentence import Example

logger = logging.getLogger(__name__)

NO_TARGET = object()
"""In place of a label, for a row whose instance has no `label` field."""
REPEAT = object()
"""In place of a label, for a row that is left out because its text has come before."""


class RowReader(Input, DatasetReader):
    """Reads labelled sentences from one file or a list of them, and logs all that it leaves out.

    Every rank of a distributed run reads all rows: `cost_bucket` shares out the batches.

    # Parameters

    token_indexers :
        By default, single ids of lower-cased tokens.
    max_length :
        Rows with a longer sentence are left out. This is for training data only.
    keep_unlabelled :
        Gives rows without a label the label -1, which our models leave out of loss and accuracy.
        This is for validation and prediction.
    file_format :
        See `FileFormat`.
    """

    labels: LabelSet
    sentence_type = Sentence

    def __init__(
        self,
        token_indexers: Optional[dict[str, TokenIndexer]] = None,
        max_length: Optional[int] = None,
        keep_unlabelled: bool = False,
        file_format: Optional[FileFormat] = None,
        max_instances: Optional[int] = None,
        serialization_dir: Optional[str] = None,
    ) -> None:
        super().__init__(max_instances, True, True, serialization_dir)
        self._set_distributed_info(None)
        if max_length is not None and max_length < 1:
            raise ConfigurationError(f"max_length must be positive, not {max_length}")
        self._token_indexers = token_indexers or {
            "tokens": SingleIdTokenIndexer(lowercase_tokens=True)
        }
        self._aligned = all(map(_keeps_places, self._token_indexers.values()))
        for indexer in self._token_indexers.values():
            _warn_without_prefix_space(indexer)
        self.max_length = max_length
        self.keep_unlabelled = keep_unlabelled
        self.file_format = file_format or FileFormat()

    def label(self, row: Row) -> str | None:
        """The row's label, or `None` if it is marked as having none."""
        raise NotImplementedError

    def instance(self, example: Example) -> Instance:
        """An instance without a label."""
        example.aligned = self._aligned
        fields: dict[str, Field] = {
            name: CompactTextField(sentence.tokens)
            for name, sentence in zip(example.names, example.sentences, strict=True)
        }
        return Instance({**fields, "metadata": MetadataField(example)})

    def apply_token_indexers(self, instance: Instance) -> None:
        for field in instance.fields.values():
            if isinstance(field, TextField):
                field.token_indexers = self._token_indexers

    def _labelled_rows(self, source: Source) -> Iterator[tuple[Row, Any]]:
        return ((row, self.label(row)) for row in self.rows(source))

    def _reason_to_skip(self, row: Row) -> str | None:
        return None

    def _reason_to_drop(self, example: Example) -> str | None:
        if self.max_length and any(len(s.tokens) > self.max_length for s in example.sentences):
            return f"over max_length ({self.max_length} tokens)"
        return None

    def _label_field(self, label: Any, example: Example) -> Field:
        return self.labels.field(label, example)

    def _read(self, file_path: Any) -> Iterator[Instance]:
        names = [file_path] if isinstance(file_path, (str, os.PathLike)) else file_path
        if self.max_instances is not None:
            logger.warning("Reading no more than max_instances, %d rows", self.max_instances)
        numbers, kept = count(), 0
        for source in [locate(name) for name in names]:
            logger.info("Reading %s", source)
            counts: Counter[str] = Counter()
            survey = Survey(own_classes=not self.labels.names and not self.keep_unlabelled)
            rows: Iterator = zip(self._labelled_rows(source), numbers, strict=False)
            if worker := self.get_worker_info():  # `shard_iterable` would also split by rank.
                rows = islice(rows, worker.id, None, worker.num_workers)
            for (row, label), number in rows:
                example = self._kept_example(row, label)
                if isinstance(example, str):
                    counts[f"left out, {example}"] += 1
                    continue
                counts["without a label, not scored" if label is None else "used"] += 1
                example.number, kept = number, kept + 1
                survey.add(example, label)
                instance = self.instance(example)
                if label is not NO_TARGET:
                    instance.add_field("label", self._label_field(label, example))
                if kept == self.max_instances:  # AllenNLP asks for no more.
                    self._report(source, counts, survey)
                yield instance
            self._report(source, counts, survey)

    def _kept_example(self, row: Row, label: Any) -> Example | str:
        """The row's sentences, or else the reason to leave it out."""
        if reason := "as a repeat" if label is REPEAT else self._reason_to_skip(row):
            return reason
        if label is None and not self.keep_unlabelled:
            return "without a label"
        example = self.example(row)
        return self._reason_to_drop(example) or example

    def _report(self, source: Source, counts: Counter[str], survey: Survey) -> None:
        summary = "; ".join(f"{rows} {what}" for what, rows in counts.most_common())
        worker = self.get_worker_info()
        name = f"{source} (the share of worker {worker.id})" if worker else str(source)
        level = logging.WARNING if "left out" in summary else logging.INFO
        logger.log(level, "%s: %d rows: %s", name, counts.total(), summary)
        if not worker and all(what.startswith("left out") for what in counts):
            cause = f"no row can be used ({summary})" if counts else "the file has no rows"
            raise InputError(name, None, cause)
        survey.check(name)
        if labels := survey.summary():
            logger.info("%s: %s", name, labels)


def _keeps_places(indexer: TokenIndexer) -> bool:
    """Whether the indexer is known to add, drop and split no token."""
    adds = getattr(indexer, "_start_tokens", None) or getattr(indexer, "_end_tokens", None)
    known = (SingleIdTokenIndexer, TokenCharactersIndexer, PretrainedTransformerMismatchedIndexer)
    return type(indexer) in known and not adds


def _warn_without_prefix_space(indexer: TokenIndexer) -> None:
    """Warns if words would lose the leading space that RoBERTa's and GPT-2's pieces have."""
    if isinstance(indexer, PretrainedTransformerMismatchedIndexer):
        splitter = getattr(indexer._tokenizer, "backend_tokenizer", indexer._tokenizer)
        splitter = getattr(splitter, "pre_tokenizer", splitter)
        if getattr(splitter, "add_prefix_space", True) is False:
            logger.warning(
                "This transformer sees each word as the middle of another. To train a new model, "
                "give its indexer and its embedder `tokenizer_kwargs: {add_prefix_space: true}`"
            )

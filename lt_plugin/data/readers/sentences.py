"""The reader for a user's own corpus."""

from collections.abc import Iterator
from typing import Any, Optional

from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Field, Instance
from allennlp.data.fields import MetadataField
from more_itertools import peekable

from lt_plugin.data.readers.reader import NO_TARGET
from lt_plugin.data.readers.scores import ScoreField, read_score
from lt_plugin.data.readers.text_reader import TextReader
from lt_plugin.files.columns import PAIR, label_spelling
from lt_plugin.files.corpora import Source
from lt_plugin.files.row import Row, column_key
from lt_plugin.files.rows import TREE, PlainText
from lt_plugin.pipeline.sentence import SINGLE, Example

SENTENCE_NAMES = "sentence_labels"
"""The vocabulary's namespace from which a model learns whether its rows are pairs."""

_TARGETS = ("label", "score", "none")
_REPEAT = "_repeat"  # No column has this key.


@DatasetReader.register("sentences")
class SentencesReader(TextReader):
    """Reads tables, JSON, plain text and treebanks into `sentence`, `label` and `metadata`.

    A file of labelled pairs gives `premise` and `hypothesis` in place of `sentence`. The labels
    are those of the training file, unless `labels` lists them. See `TextReader` for the other
    parameters.

    # Parameters

    target :
        `label` for classes, `score` for numbers, or `none`. With `none` there is no `label` field,
        and each sentence of a pair is a row of its own. By default it is `label` if the file has
        such a column, and else `none`. A treebank's label is that of a tree's root.
    distinct :
        Leaves out a row whose text an earlier row of the file had.
    """

    def __init__(self, target: Optional[str] = None, distinct: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if target is not None and target not in _TARGETS:
            raise ConfigurationError(f"target must be one of {', '.join(_TARGETS)}, not {target!r}")
        self.target = target
        self.distinct = distinct

    def text_to_instance(self, *sentences: str, **fields: Any) -> Instance:  # type: ignore[override]
        """Takes one sentence or a pair, and perhaps `label=`."""
        fields |= dict(zip(PAIR if len(sentences) > 1 else SINGLE, sentences, strict=False))
        row = Row("text_to_instance", 1, fields)
        instance = self.instance(example := self.example(row))
        if self._label_value(row) is not None:
            instance.add_field("label", self._label_field(self.label(row), example))
        return instance

    def instance(self, example: Example) -> Instance:
        instance = super().instance(example)
        instance.fields["metadata"] = _ExampleField(example)
        return instance

    def label(self, row: Row) -> Any:
        if self.target != "score":
            return super().label(row)
        if (value := self._label_value(row)) is None:
            raise row.error(self.columns.missing("score"))
        try:
            return read_score(value)
        except ValueError as error:
            raise row.error(str(error)) from error

    def _label_value(self, row: Row) -> Any:
        if isinstance(row.checked(), PlainText):
            annotation = self.target and TREE in row.fields and row.fields[TREE].annotation
            return annotation.brackets[0][0] if annotation and annotation.brackets else None
        if self.target == "score":
            named = "label" if self._named_columns & {"label", "score"} == {"label"} else "score"
            return self.columns.get(named, row.fields)
        return super()._label_value(row)

    def _label_field(self, label: Any, example: Example) -> Field:
        return ScoreField(label) if self.target == "score" else super()._label_field(label, example)

    def _labelled_rows(self, source: Source) -> Iterator[tuple[Row, Any]]:
        rows = peekable(self.rows(source))
        if not rows:
            return
        labelled: Iterator[tuple[Row, Any]]
        if self.target == "none" or (not self.target and self._label_value(rows.peek()) is None):
            labelled = ((single, NO_TARGET) for row in rows for single in self._singles(row))
        else:
            labelled = self._with_labels(self._alike(rows))
            if self.target != "score" and not self.labels.names and not self.keep_unlabelled:
                labelled = self._without_unclear_minus_one(labelled)
        seen: set[tuple[str, ...]] = set()
        for row, label in labelled:
            if self.distinct and label is not None and self._is_wanted(row):
                texts = tuple(self._written(row, name) for name in self.parts(row))
                row.fields[_REPEAT] = texts in seen
                seen.add(texts)
            yield row, label

    def _reason_to_skip(self, row: Row) -> str | None:
        return "as a repeat" if row.fields.get(_REPEAT) else super()._reason_to_skip(row)

    def _written(self, row: Row, name: str) -> str:
        text = self.columns.get(name, row.fields) or self.columns.get(f"{name}_parse", row.fields)
        return " ".join(str(text).split())

    def _is_wanted(self, row: Row) -> bool:
        return not self._empty_part(row) and not super()._reason_to_skip(row)

    def _singles(self, row: Row) -> Iterator[Row]:
        """The row or, for a pair, a row for each of its sentences."""
        if self.parts(row) == SINGLE:
            yield row
            return
        for name in PAIR:
            parts = {"sentence": name, "sentence_binary_parse": f"{name}_parse"}
            parts |= {"id": "id", "genre": "genre"}
            keys = {new: self.columns.key(part, row.fields) for new, part in parts.items()}
            yield row._replace(fields={column_key(k): row.fields[v] for k, v in keys.items() if v})

    def _alike(self, rows: peekable) -> Iterator[Row]:
        """The first row says whether all are pairs."""
        names = self.parts(rows.peek())
        for row in rows:
            if not row.problem and self.parts(row) != names:
                kind = "a pair" if names == PAIR else "one sentence"
                raise row.error(f"the row does not hold {kind}, as the file's first row does")
            yield row

    def _without_unclear_minus_one(
        self, labelled: Iterator[tuple[Row, Any]]
    ) -> Iterator[tuple[Row, Any]]:
        """Among numbers, -1 is a class in some corpora, and marks no label in others."""
        minus_one, numbered = None, False
        for row, label in labelled:
            value = label_spelling(self._label_value(row))
            if value == "-1" and value not in self.labels.label_map:
                minus_one = minus_one or row
            numbered |= label == value and value.isdecimal()
            if minus_one and numbered:
                raise minus_one.error(
                    'the label -1 could be a class or mean "no label". List all the classes in '
                    '`labels`, or set `label_map` to {"-1": "-"}'
                )
            yield row, label


class _ExampleField(MetadataField):
    """Records the names of a row's sentences in the vocabulary."""

    __slots__: list[str] = []

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        for name in self.metadata.names:
            counter[SENTENCE_NAMES][name] += 1

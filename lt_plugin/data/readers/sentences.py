"""The reader for a user's own corpus."""

from collections.abc import Iterator
from typing import Any, Optional

from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader, Field, Instance
from allennlp.data.fields import MetadataField
from more_itertools import peekable

from lt_plugin.data.readers.labels import is_nli_label
from lt_plugin.data.readers.reader import NO_TARGET, REPEAT
from lt_plugin.data.readers.scores import ScoreField, read_score, says_no_score
from lt_plugin.data.readers.text_reader import TextReader
from lt_plugin.files.columns import PAIR, says_unlabelled
from lt_plugin.files.corpora import Source
from lt_plugin.files.numbers import read_numbers
from lt_plugin.files.row import Row, column_key
from lt_plugin.files.rows import PlainText
from lt_plugin.files.treebank_rows import ROOT_LABEL
from lt_plugin.pipeline.sentence import SINGLE, Example

SENTENCE_NAMES = "sentence_labels"
"""The vocabulary's namespace from which a model learns whether its rows are pairs."""

_TARGETS = ("label", "score", "none")
_LOOKAHEAD = 1000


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
        try:
            return read_score(self.labels.mapped(self._required_value(row)))
        except ValueError as error:
            raise row.error(str(error)) from error

    def _label_value(self, row: Row) -> Any:
        if isinstance(row.checked(), PlainText):
            return row.fields.get(ROOT_LABEL) if self.target else None
        return super()._label_value(row)

    def _label_part(self, row: Row) -> str:
        if self.target != "score":
            return super()._label_part(row)
        return "label" if self.columns.names.keys() & {"label", "score"} == {"label"} else "score"

    def _score_cell(self, row: Row) -> Any:
        value = self.labels.mapped(self._required_value(row))
        return None if says_no_score(value) else value

    def _label_field(self, label: Any, example: Example) -> Field:
        return ScoreField(label) if self.target == "score" else super()._label_field(label, example)

    def _labelled_rows(self, source: Source) -> Iterator[tuple[Row, Any]]:
        rows = peekable(self.rows(source))
        if not rows:
            return
        labelled: Iterator[tuple[Row, Any]]
        if self.target == "none" or (not self.target and self._label_value(rows.peek()) is None):
            self._say_columns(rows.peek())
            labelled = ((single, NO_TARGET) for row in rows for single in self._singles(row))
        elif self.target == "score":
            cells = self._with_labels(self._alike(rows), self._score_cell)
            labelled = read_numbers(cells, self.file_format.decimal)
        else:
            labelled = self._with_labels(self._alike(rows), self.label)
            if not self.labels.names and self.parts(rows.peek()) == PAIR:
                labelled = self._without_nli_marks(peekable(labelled))
        seen: set[tuple[str, ...]] = set()
        for row, label in labelled:
            if self.distinct and label is not None and not self._reason_to_skip(row):
                texts = tuple(self._written(row, name) for name in self.parts(row))
                label = REPEAT if texts in seen else label
                seen.add(texts)
            yield row, label

    def _written(self, row: Row, name: str) -> str:
        text = self.columns.get(name, row.fields) or self.columns.get(f"{name}_parse", row.fields)
        return " ".join(str(text).split())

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
        """Yields the rows, and refuses a mixture of pairs and single sentences."""
        names = self.parts(rows.peek())
        for row in rows:
            if not row.problem and self.parts(row) != names:
                kind = "a pair" if names == PAIR else "one sentence"
                raise row.error(f"the row does not hold {kind}, as the file's first row does")
            yield row

    def _without_nli_marks(self, labelled: peekable) -> Iterator[tuple[Row, Any]]:
        """Takes `-`, `-1` and `hidden` for no label if the pairs' other labels are those of NLI."""
        first = [label for _, label in labelled[:_LOOKAHEAD] if label]
        others = {label for label in first if not says_unlabelled(label)}
        for row, label in labelled:
            if label and says_unlabelled(label):
                has_nli_columns = self.columns.marks_unlabelled(row.fields)
                is_nli = all(map(is_nli_label, others)) if others else has_nli_columns
                in_doubt = has_nli_columns and "0" in others  # As Hugging Face numbers them.
                if is_nli or (in_doubt and self.keep_unlabelled):
                    label = None
                elif in_doubt:
                    raise row.error(
                        f'the label {label} could be a class or mean "no label". List all the '
                        f'classes in `labels`, or set `label_map` to {{"{label}": "-"}}'
                    )
            yield row, label


class _ExampleField(MetadataField):
    """Records the names of a row's sentences in the vocabulary."""

    __slots__: list[str] = []

    def count_vocab_items(self, counter: dict[str, dict[str, int]]) -> None:
        for name in self.metadata.names:
            counter[SENTENCE_NAMES][name] += 1

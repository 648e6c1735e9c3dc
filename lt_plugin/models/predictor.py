"""The models' default predictor."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from allennlp.common import JsonDict
from allennlp.data import DatasetReader, Field, Instance
from allennlp.data.fields import LabelField
from allennlp.predictors import Predictor

from lt_plugin.data.batching.sampler import longest_sentence
from lt_plugin.data.readers.nli import pair_reader
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.readers.scores import ScoreField
from lt_plugin.files.corpora import Source
from lt_plugin.files.errors import InputError
from lt_plugin.files.json_rows import json_line_row, object_row
from lt_plugin.files.lines import Line, whole_lines
from lt_plugin.files.output import json_line, terminal_safe
from lt_plugin.files.row import Row
from lt_plugin.files.rows import in_batches
from lt_plugin.models.latent_tree_model import NOT_FINITE, LatentTreeModel
from lt_plugin.pipeline.batches import batches_for, map_batches
from lt_plugin.pipeline.sentence import Sentence

logger = logging.getLogger(__name__)


class _LoadedLine(dict):
    """What `allennlp predict` echoes as the input, with the row that was read from it."""

    def __init__(self, row: Row) -> None:
        super().__init__(row.fields)
        self.row = row


@Predictor.register("latent_tree_nli")
@Predictor.register("latent_tree_classifier")
@Predictor.register("latent_tree_regressor")
class LatentTreePredictor(Predictor):
    """Gives one output for each input: a label or score and trees, or an `error` if it is bad.

    Long rows are predicted in smaller batches. See `ArchiveParser` for `input_format` and `check`.
    """

    _model: LatentTreeModel

    def __init__(
        self,
        model: LatentTreeModel,
        dataset_reader: DatasetReader,
        frozen: bool = True,
        input_format: str | None = None,
        check: Callable[[Sentence, str], None] | None = None,
    ) -> None:
        super().__init__(model, dataset_reader, frozen)
        reader = (
            dataset_reader if isinstance(dataset_reader, RowReader) else pair_reader(dataset_reader)
        )
        self.reader = reader.for_input(model.sentence_names, input_format)
        self._check = check
        self._lines = 0

    def predict(self, *sentences: str, **named_sentences: str) -> JsonDict:
        """Takes a sentence, or a premise and a hypothesis. Bad input raises an `InputError`."""
        inputs = dict(zip(self._model.sentence_names, sentences, strict=False), **named_sentences)
        prediction = self.predict_instance(self._json_to_instance(inputs))
        if "error" in prediction:
            raise InputError("the input", None, NOT_FINITE)
        return prediction

    def load_line(self, line: str) -> JsonDict:
        """Never fails. AllenNLP skips blank lines, and keeps the file's name to itself."""
        self._lines += 1
        (whole,) = whole_lines([Line(self._lines, line)], self.reader.file_format.max_line_bytes)
        return _LoadedLine(json_line_row("the input", whole))

    def dump_line(self, outputs: JsonDict) -> str:
        return json_line(outputs, ascii=True) + "\n"

    def predict_json(self, inputs: JsonDict) -> JsonDict:
        return self.predict_batch_json([inputs])[0]

    def predict_batch_json(self, inputs: list[JsonDict]) -> list[JsonDict]:
        return self.predict_rows([_row(fields, k) for k, fields in enumerate(inputs, 1)])

    def predict_file(self, source: Source, batch_size: int = 64) -> Iterator[tuple[Row, JsonDict]]:
        """Each row of a file in any format that the reader takes, with its prediction."""
        for rows in in_batches(self.reader.rows(source), batch_size):
            yield from zip(rows, self.predict_rows(rows), strict=True)

    def predict_rows(self, rows: Sequence[Row]) -> list[JsonDict]:
        errors, instances = {}, []
        for k, row in enumerate(rows):
            try:
                instances.append(self._instance(row))
            except InputError as error:
                logger.error("%s", terminal_safe(str(error)))
                errors[k] = _tidy({"id": self.reader.id(row), "error": str(error)})
        predictions = iter(self.predict_batch_instance(instances) if instances else ())
        return [errors.get(k) or next(predictions) for k in range(len(rows))]

    def predict_instance(self, instance: Instance) -> JsonDict:
        return self.predict_batch_instance([instance])[0]

    def predict_batch_instance(self, instances: list[Instance]) -> list[JsonDict]:
        lengths, width = list(map(longest_sentence, instances)), len(self._model.sentence_names)
        batches = batches_for(self._model.encoder, lengths, len(instances), width)
        return self.predict_in_batches(instances, batches)

    def predict_in_batches(
        self, instances: Sequence[Instance], batches: Iterable[list[int]]
    ) -> list[JsonDict]:
        """The predictions in the instances' order. `batches` holds their indices."""
        predictions = map_batches(self._predict_batch, instances, batches)
        self._model.unknown_words.report()
        return predictions

    def predictions_to_labeled_instances(
        self, instance: Instance, outputs: JsonDict
    ) -> list[Instance]:
        """The instance with its predicted label, whose loss AllenNLP's interpreters explain."""
        label: Field
        if "score" in outputs:  # The error at the score itself has no gradient.
            scale: Any = self._model.scale
            label = ScoreField(outputs["score"] - scale.deviation.item())
        else:
            label = LabelField(self._model.labels.index(outputs["label"]), skip_indexing=True)
        return [Instance({**instance.duplicate().fields, "label": label})]

    def _predict_batch(self, instances: list[Instance]) -> list[JsonDict]:
        inputs = [Instance({k: v for k, v in i.fields.items() if k != "label"}) for i in instances]
        for instance in inputs:
            self._dataset_reader.apply_token_indexers(instance)
        # The outputs are plain values already, and `sanitize` would turn None into "None".
        outputs: list[JsonDict] = self._model.forward_on_instances(inputs)
        for k, output in enumerate(outputs):
            if error := output.pop("error", None):
                logger.error("%s", error)
                outputs[k] = {"id": output["id"], "error": error}
        return list(map(_tidy, outputs))

    def _json_to_instance(self, json_dict: JsonDict) -> Instance:
        return self._instance(_row(json_dict, 1))

    def _instance(self, row: Row) -> Instance:
        example = self.reader.example(row)
        self._model.check_length(example)
        try:
            for sentence, name in zip(example.sentences, example.names, strict=True):
                if self._check:
                    self._check(sentence, name)
        except ValueError as error:
            raise row.error(str(error)) from error
        return self.reader.instance(example)


def _row(fields: Any, number: int) -> Row:
    if isinstance(fields, _LoadedLine):
        return fields.row
    return object_row("the input", number, fields)


def _tidy(output: JsonDict) -> JsonDict:
    """The id comes first, and only if the input had one."""
    id = output.pop("id")
    return output if id is None else {"id": id, **output}

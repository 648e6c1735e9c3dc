"""What `lt_plugin.load` returns for an archive."""

import os
from typing import Any

from allennlp.models import Archive

from lt_plugin.data.readers.listops import ListOpsReader
from lt_plugin.data.readers.nli import pair_reader
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.readers.text_reader import TextReader
from lt_plugin.models.model_parser import parser_of, row_reader
from lt_plugin.pipeline.export.folder import write_folder
from lt_plugin.pipeline.inputs import Input
from lt_plugin.pipeline.trained_model import Phrase, TrainedModel

__all__ = ["LoadedModel", "Phrase"]


class LoadedModel(TrainedModel):
    """A `TrainedModel` that also has its `archive`, and its AllenNLP `model`."""

    def __init__(self, archive: Archive, batch_size: int = 128) -> None:
        self.archive, self.model = archive, archive.model.eval()
        self._archived = reader = archive.validation_dataset_reader
        super().__init__(parser_of(self.model, reader), _input(reader), batch_size)

    def reader(self, names: tuple[str, ...] | None, input_format: str | None = None) -> Input:
        reader = row_reader(self._archived) if names else self.input
        return reader.for_input(names, input_format)

    def export(self, folder: str | os.PathLike, force: bool = False) -> None:
        from lt_plugin.models.exporting import counterpart, exportable

        parser = exportable(self.model, self._archived)
        write_folder(folder, parser, row_reader(self._archived), force, counterpart)


def _input(archived: Any) -> Input:
    """Reads pairs, single sentences, plain text and treebanks with the archive's own tokenizer."""
    if isinstance(archived, (TextReader, ListOpsReader)):
        return archived
    reader: Any = pair_reader(archived)
    if isinstance(archived, RowReader):
        reader.plain_sentence = archived.plain_sentence
    return reader

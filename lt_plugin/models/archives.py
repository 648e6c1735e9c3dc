"""Opening a model archive, and reading new input as its model expects it."""

import logging
import os
import tarfile
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError, check_for_gpu
from allennlp.data import TokenIndexer
from allennlp.models import Archive, load_archive

from lt_plugin.data.readers.listops import ListOpsReader
from lt_plugin.data.readers.nli import pair_reader
from lt_plugin.data.readers.reader import RowReader
from lt_plugin.data.readers.text_reader import TextReader
from lt_plugin.files.corpora import locate
from lt_plugin.files.errors import InputError
from lt_plugin.files.row import TEXT, PlainText, Row
from lt_plugin.pipeline.sentence import Sentence

logger = logging.getLogger(__name__)


def read_archive(
    archive: str | os.PathLike, cuda_device: int = -1, overrides: str | dict[str, Any] = ""
) -> Archive:
    """AllenNLP's `load_archive`, with one message for an archive that cannot be loaded."""
    check_for_gpu(cuda_device)
    name = os.fspath(archive)
    path = name if os.path.isdir(name) else locate(name).path
    try:
        loaded = load_archive(path, cuda_device, overrides)
    except (tarfile.TarError, EOFError, FileNotFoundError) as error:
        raise InputError(name, None, f"not a whole model archive ({error})") from error
    except (RuntimeError, ValueError) as error:
        raise InputError(name, None, f"cannot load the model: {error}") from error
    # A parser whose scores are NaN may still pick a tree, and give finite output.
    if broken := [key for key, w in loaded.model.named_parameters() if not w.isfinite().all()]:
        logger.warning("%s is damaged: these weights are not finite: %s", name, ", ".join(broken))
    return loaded


def cuda_number(device: str | int | torch.device | None) -> int:
    """AllenNLP's number for a device.

    >>> [cuda_number(device) for device in (None, "cpu", "cuda", "cuda:1", 2)]
    [-1, -1, 0, 1, 2]
    """
    if isinstance(device, int):
        return device
    device = torch.device(device or "cpu")
    if device.type not in ("cpu", "cuda"):
        raise ConfigurationError(f"AllenNLP runs on cpu and cuda, not on {device}")
    return -1 if device.type == "cpu" else device.index or 0


def token_indexers(archive: Archive) -> dict[str, TokenIndexer]:
    reader = archive.validation_dataset_reader
    for name in ("_token_indexers", "token_indexers"):
        if indexers := getattr(reader, name, None):
            return indexers
    raise ConfigurationError(f"cannot find the token indexers of a {type(reader).__name__}")


class InputReader:
    """Reads pairs, single sentences, plain text and treebanks with an archive's own tokenizer."""

    def __init__(self, archive: Archive, input_format: str | None = None) -> None:
        self._archived = archived = archive.validation_dataset_reader
        self.tokenizer = pair_reader(archived).tokenizer
        ours = isinstance(archived, (TextReader, ListOpsReader))
        reader: Any = archived if ours else pair_reader(archived)
        self.reader: RowReader = reader.for_input(None, input_format)

    def sentence(self, row: Row, name: str) -> Sentence:
        if isinstance(row.checked(), PlainText) and isinstance(self._archived, RowReader):
            return self._archived.plain_sentence(row, row.fields[TEXT])
        return self.reader.sentence(row, name)

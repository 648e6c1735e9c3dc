"""Refusing a damaged archive.

A gzip file's checksum is at its end, which AllenNLP never reads, and PyTorch ignores the checksums
in a file of weights. So a model with a flipped bit would load and predict.
"""

import functools
import gzip
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from allennlp.models import archival

from lt_plugin.files.errors import InputError


def apply() -> None:
    extracted, weights_path = archival.extracted_archive, archival.get_weights_path

    @functools.wraps(extracted)
    def extracted_archive(path: Any, *args: Any, **kwargs: Any) -> Any:
        return extracted(_checked(path, _read_gzip), *args, **kwargs)

    @functools.wraps(weights_path)
    def get_weights_path(folder: Any) -> Any:
        path = weights_path(folder)
        is_from_a_run = os.path.basename(path) == "best.th"  # An archive's were just checked.
        return _checked(path, _read_zip) if is_from_a_run and zipfile.is_zipfile(path) else path

    archival.extracted_archive = extracted_archive  # type: ignore[assignment]
    archival.get_weights_path = get_weights_path  # type: ignore[assignment]


def _checked(path: Any, read: Callable[[Any], None]) -> Any:
    try:
        read(path)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
        cause = f"not a whole model archive: it is cut off, damaged or of another kind ({error})"
        raise InputError(os.fspath(path), None, cause) from error
    return path


def _read_gzip(path: Any) -> None:
    with gzip.open(path) as file:
        while file.read(1 << 20):
            pass


def _read_zip(path: Any) -> None:
    with zipfile.ZipFile(path) as file:
        if member := file.testzip():
            raise zipfile.BadZipFile(f"wrong checksum for {member}")

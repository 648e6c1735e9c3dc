"""Writing `model.tar.gz` quickly, and whole or not at all.

AllenNLP gzips at level 9, which takes minutes for a transformer, and writes to the final name,
where a full disk leaves a truncated archive. It has no setting for either.
"""

import functools
import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from allennlp.commands import train
from allennlp.models import archival

from lt_plugin.compat import replaced
from lt_plugin.files.output.atomic import atomic_write

# Larger weights are stored as they are: even gzip's fastest level takes 4 seconds for this many.
LARGEST_COMPRESSED = 100 * 2**20


def apply() -> None:
    train.archive_model = archive_model  # type: ignore[assignment]


def archive_model(serialization_dir: Any, weights: str = "best.th", **options: Any) -> str:
    """AllenNLP's `archive_model`, with the same contents."""
    writer = functools.partial(_open_archive, Path(serialization_dir, weights))
    with replaced(archival, "tarfile", SimpleNamespace(open=writer)):
        return archival.archive_model(serialization_dir, weights, **options)


@contextmanager
def _open_archive(weights: Path, path: str, mode: str) -> Iterator[tarfile.TarFile]:
    level = 1 if os.path.getsize(weights) <= LARGEST_COMPRESSED else 0
    try:
        with (
            atomic_write(path, "wb") as file,
            tarfile.open("model.tar", "w:gz", file, compresslevel=level) as archive,
        ):
            yield archive
    except OSError as error:
        raise OSError(
            f"could not write {path} ({error}). The weights are safe in {weights}: make room, "
            "then train with --recover"
        ) from error

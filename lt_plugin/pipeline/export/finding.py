"""Telling an exported model from an archive, by its name. This imports no torch."""

import os
from pathlib import Path

from lt_plugin.files.sources.corpora import find
from lt_plugin.pipeline.hub import could_be_repository

MANIFEST, SETTINGS, VOCABULARY = "lt_plugin.json", "model.json", "vocabulary.json"
WEIGHTS, CARD = "model.safetensors", "README.md"
DEFAULT_PARSER = "multilingual"


def folder_of(name: str | os.PathLike) -> Path:
    """The place with this name or, if there is none, the parser that ships under it."""
    is_shipped = name == DEFAULT_PARSER and not os.path.exists(name)
    return Path(__file__).parents[2] / "pretrained" / DEFAULT_PARSER if is_shipped else Path(name)


def is_exported(name: str | os.PathLike) -> bool:
    """Whether `name` is an exported folder, perhaps damaged, or else a Hugging Face repository."""
    has_a_part = any(
        (folder_of(name) / file).is_file() for file in (MANIFEST, SETTINGS, VOCABULARY)
    )
    return has_a_part or is_repository(name)


def is_repository(name: str | os.PathLike) -> bool:
    """Whether `name` reads as `owner/model`, and names nothing on this machine."""
    if not isinstance(name, str) or "/" not in name or not could_be_repository(name):
        return False
    return not (name.endswith(".gz") or find(name))

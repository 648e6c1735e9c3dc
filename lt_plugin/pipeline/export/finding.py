"""Telling an exported model from an archive, by its name. This imports no torch."""

import os
import re
from pathlib import Path

from lt_plugin.files.sources.corpora import find

MANIFEST, SETTINGS, VOCABULARY = "lt_plugin.json", "model.json", "vocabulary.json"
WEIGHTS, CARD = "model.safetensors", "README.md"


def is_exported(name: str | os.PathLike) -> bool:
    """Whether `name` is an exported folder, perhaps damaged, or else a Hugging Face repository."""
    has_a_part = any(Path(name, file).is_file() for file in (MANIFEST, SETTINGS, VOCABULARY))
    return has_a_part or is_repository(name)


def is_repository(name: str | os.PathLike) -> bool:
    """Whether `name` reads as `owner/model`, and names nothing on this machine."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        return False
    return not (name.endswith(".gz") or Path(name).parent.exists() or find(name))

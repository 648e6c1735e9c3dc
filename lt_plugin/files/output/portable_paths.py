"""Keeping this machine's paths out of the settings that an archive shares.

A place that the model needs is stored as `@KEY:PATH`, where the path starts from the archive's
folder. This user's cache has the whole path under that key, for when the archive has been moved.
"""

import hashlib
import os
import re
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path
from typing import Any

from lt_plugin.files.output.atomic import atomic_write

_STORED = re.compile(r"@([0-9a-f]{16}):(.*)", re.DOTALL)
_ONLY_TO_TRAIN = re.compile(
    r"(^|\.)(\w+_data_path|pretrained_files?|feature_file|archive|directory|weights_file_path)(\.|$)"
)


def without_paths(settings: object, folder: Path) -> object:
    """The settings for an archive in `folder`. Of a path that only training needs, a name stays."""

    def store(key: str, text: str) -> str:
        if not os.path.isabs(text) or not (os.path.exists(text) or _ONLY_TO_TRAIN.search(key)):
            return text
        if _ONLY_TO_TRAIN.search(key):
            return os.path.basename(text)
        if text == os.sep:  # A word, such as a label, and no place.
            return text
        with suppress(OSError), atomic_write(_remembered(path_key(text))) as file:
            file.write(text)
        return f"@{path_key(text)}:{os.path.relpath(os.path.realpath(text), folder.resolve())}"

    return _each_text(settings, store)


def with_paths(settings: object, folder: Path, but: Container[str] = ()) -> Any:
    """The settings of an archive in `folder`, with their places restored, `but` at some keys."""

    def restore(key: str, text: str) -> str:
        if key in but or not (stored := _STORED.fullmatch(text)):
            return text
        beside = os.path.normpath(folder.resolve() / stored[2])
        if not os.path.exists(beside) and _remembered(stored[1]).is_file():
            return _remembered(stored[1]).read_text(encoding="utf-8")
        return beside

    return _each_text(settings, restore)


def is_stored_path(text: str) -> bool:
    return bool(_STORED.fullmatch(text))


def path_key(path: str) -> str:
    return hashlib.blake2b(os.fsencode(path), digest_size=8).hexdigest()


def shown_name(name: str) -> str:
    """A name for a report: of an absolute path, only the last part."""
    return os.path.basename(name.rstrip(os.sep)) if os.path.isabs(name) else name


def _remembered(key: str) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache, "lt_plugin", "places", key)


def _each_text(value: object, change: Callable[[str, str], str], key: str = "") -> object:
    if isinstance(value, dict):
        return {k: _each_text(v, change, f"{key}.{k}".lstrip(".")) for k, v in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change, key) for item in value]
    return change(key, value) if isinstance(value, str) else value

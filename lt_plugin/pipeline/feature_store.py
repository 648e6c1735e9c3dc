"""A file that keeps a frozen encoder's vectors, so that each sentence is encoded once."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import torch
from torch import Tensor

from lt_plugin.errors import SettingError
from lt_plugin.pipeline.features import PretrainedFeatures
from lt_plugin.trees.brackets import unescape

_LARGEST = torch.finfo(torch.float16).max
_WAIT_SECONDS = 600


class FeatureStore:
    """An SQLite table from an encoder and a sentence to its words' vectors, in float16.

    Several processes may share the file, and one that is killed leaves it whole.
    """

    def __init__(self, path: str | Path, features: PretrainedFeatures) -> None:
        self.path, self.features = Path(path), features

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        """Each sentence's vectors, (words, size). Those that the file lacks are added to it."""
        keys = [self._key(words) for words in sentences]
        with self._opened() as file:
            query = "SELECT key, vectors FROM features WHERE key = ?"
            found = dict(row for key in keys for row in file.execute(query, [key]))
            if missing := {k: s for k, s in zip(keys, sentences, strict=True) if k not in found}:
                computed = dict(zip(missing, self._encode(list(missing.values())), strict=True))
                file.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", computed.items())
                found |= computed
        rows = (torch.frombuffer(bytearray(found[key]), dtype=torch.float16) for key in keys)
        return [row.view(-1, self.features.output_dim).float() for row in rows]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS)) as file, file:
                file.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, vectors)")
                yield file
        except sqlite3.Error as error:
            raise SettingError(f"{self.path}: cannot keep features there: {error}") from error

    def _encode(self, sentences: list[Sequence[str]]) -> list[bytes]:
        vectors = self.features(sentences).clamp(-_LARGEST, _LARGEST).half().cpu().numpy()
        return [row[: len(words)].tobytes() for row, words in zip(vectors, sentences, strict=True)]

    def _key(self, words: Sequence[str]) -> bytes:
        text = json.dumps([self.features.model_name, self.features.layers, [*map(unescape, words)]])
        return hashlib.blake2b(text.encode(), digest_size=16).digest()

"""A file that keeps a frozen encoder's features, so that each sentence is encoded once."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import torch

from lt_plugin.errors import SettingError
from lt_plugin.nn.span_parser import Features
from lt_plugin.pipeline.span.features import PretrainedFeatures
from lt_plugin.trees.brackets import unescape

_LARGEST = torch.finfo(torch.float16).max
_WAIT_SECONDS = 600


class FeatureStore:
    """An SQLite table from an encoder and a sentence to its `Features`, in float16.

    Several processes may share the file, and one that is killed leaves it whole.
    """

    def __init__(self, path: str | Path, features: PretrainedFeatures) -> None:
        self.path, self.features = Path(path), features

    def __call__(self, sentences: Sequence[Sequence[str]]) -> Features:
        """The features of a batch. Those that the file lacks are added to it."""
        keys = [self._key(words) for words in sentences]
        with self._opened() as file:
            query = "SELECT key, numbers FROM sentences WHERE key = ?"
            found = dict(row for key in keys for row in file.execute(query, [key]))
            if missing := {k: s for k, s in zip(keys, sentences, strict=True) if k not in found}:
                computed = dict(zip(missing, self._encode(list(missing.values())), strict=True))
                file.executemany("INSERT OR IGNORE INTO sentences VALUES (?, ?)", computed.items())
                found |= computed
        longest = max(map(len, sentences))
        size, heads = self.features.output_dim, self.features.heads
        vectors = torch.zeros(len(keys), longest, size)
        attention = torch.zeros(len(keys), longest, longest, heads)
        for row, (key, n) in enumerate(zip(keys, map(len, sentences), strict=True)):
            numbers = torch.frombuffer(bytearray(found[key]), dtype=torch.float16)
            vectors[row, :n] = numbers[: n * size].view(n, size)
            attention[row, :n, :n] = numbers[n * size :].view(n, n, heads)
        return Features(vectors, attention)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS)) as file, file:
                file.execute("CREATE TABLE IF NOT EXISTS sentences (key BLOB PRIMARY KEY, numbers)")
                yield file
        except sqlite3.Error as error:
            raise SettingError(f"{self.path}: cannot keep features there: {error}") from error

    def _encode(self, sentences: list[Sequence[str]]) -> list[bytes]:
        vectors, attention = (
            part.clamp(-_LARGEST, _LARGEST).half().cpu().numpy()
            for part in self.features(sentences, rough=True)
        )
        lengths = enumerate(map(len, sentences))
        return [vectors[row, :n].tobytes() + attention[row, :n, :n].tobytes() for row, n in lengths]

    def _key(self, words: Sequence[str]) -> bytes:
        text = json.dumps([self.features.model_name, self.features.layers, [*map(unescape, words)]])
        return hashlib.blake2b(text.encode(), digest_size=16).digest()

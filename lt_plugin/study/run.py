"""One run of a study, and the files in its folder."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError

from lt_plugin.data.atomic import atomic_write
from lt_plugin.data.sources.corpora import Source, find

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Run:
    """A model, corpus and seed.

    Its folder holds `settings.json`, AllenNLP's folder `train/`, `dev_trees.jsonl`, `log.txt`, and
    last of all `result.json`, or `error.txt` if it failed.
    """

    model: str
    corpus: str
    seed: int
    config: dict[str, Any]
    study_folder: Path

    @property
    def name(self) -> str:
        return f"{self.model}_{self.corpus}/seed_{self.seed}"

    @property
    def folder(self) -> Path:
        return self.study_folder / self.name

    def data_names(self) -> list[str]:
        """The training, dev and vector files, as the config names them."""
        flat = Params(self.config).duplicate().as_flat_dict()
        keys = (
            key for key in flat if key.endswith(("_data_path", "pretrained_file")) and flat[key]
        )
        return sorted({name for key in keys for name in as_list(flat[key])})

    def settings(self) -> dict[str, Any]:
        """All that the result depends on: the config, and a digest of the data at hand."""
        found = {name: find(name) for name in self.data_names()}
        data = {name: _digest(source) for name, source in found.items() if source}
        return {"version": FORMAT_VERSION, "config": self.config, "data": data}

    def changed_settings(self) -> list[str]:
        """What differs from when the run was started. Data that is not at hand cannot differ."""
        stored = read_json(self.folder / "settings.json")
        if stored is None:
            return []
        now = self.settings()
        old, new = (Params(s["config"]).duplicate().as_flat_dict() for s in (stored, now))
        keys = [key for key in sorted(old.keys() | new.keys()) if old.get(key) != new.get(key)]
        data = stored["data"]
        return keys + [name for name, sha1 in now["data"].items() if data.get(name, sha1) != sha1]

    def status(self) -> str:
        """`finished`, `failed`, `changed`, `unfinished` or `not started`."""
        if self.changed_settings():
            return "changed"
        if self.result() is not None:
            return "finished"
        if (self.folder / "error.txt").exists():
            return "failed"
        return "unfinished" if (self.folder / "settings.json").exists() else "not started"

    def result(self) -> dict[str, Any] | None:
        whole = all((self.folder / f).exists() for f in ("dev_trees.jsonl", "train/model.tar.gz"))
        return read_json(self.folder / "result.json") if whole else None

    def problem(self) -> str | None:
        status = self.status()
        if status == "changed":
            return (
                f"it was started with other settings ({', '.join(self.changed_settings())}); "
                "use another folder, or --force to train it again"
            )
        if status == "failed":
            return (self.folder / "error.txt").read_text(encoding="utf-8").strip()
        return None


def as_list(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def read_json(path: Path) -> Any:
    """The file's value, or `None` if it is absent or was cut off."""
    try:
        value = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):
        return None
    if value.get("version", FORMAT_VERSION) > FORMAT_VERSION:
        raise ConfigurationError(f"{path} has version {value['version']}, from a later lt_plugin")
    return value


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as file:
        json.dump(value, file, indent=2, ensure_ascii=False)
        file.write("\n")


def _digest(source: Source) -> str:
    status = Path(source.path).stat()
    return _sha1(source.path, status.st_size, status.st_mtime_ns)


@cache
def _sha1(path: str, *_stamp: int) -> str:
    digest = hashlib.sha1()
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()

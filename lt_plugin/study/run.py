"""One run of a study, and the files in its folder."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from filelock import FileLock

from lt_plugin.files.output.atomic import atomic_write
from lt_plugin.files.sources.corpora import Source, find

FORMAT_VERSION = 1
EVERY_SETTING = ("*",)
_DATA_KEY = re.compile(r".*_data_path|.*pretrained_file|archive|model\.parser")


@dataclass(frozen=True)
class Run:
    """One training of a model on a corpus with a seed.

    Its folder holds `settings.json`, AllenNLP's `train/`, `dev_trees.jsonl`, `dev_rows.jsonl` and
    `log.txt`. `result.json` is written last, or `error.txt` if the run fails.

    `asked` names the settings in `config` that the user gave. The others come from a shipped
    config, and may have been different when the run was started.
    """

    model: str
    corpus: str
    seed: int
    config: dict[str, Any]
    study_folder: Path
    asked: tuple[str, ...] = EVERY_SETTING

    @property
    def name(self) -> str:
        return f"{self.model}_{self.corpus}/seed_{self.seed}"

    @property
    def folder(self) -> Path:
        return self.study_folder / self.name

    def data_names(self) -> list[str]:
        """The corpora, the vectors and any parent archive or parser, as the config names them."""
        values = (v for key, v in _flat(self.config).items() if v and _DATA_KEY.fullmatch(key))
        return sorted({name for value in values for name in as_list(value)})

    def settings(self) -> dict[str, Any]:
        """The config and a digest of each data file, which together fix the result."""
        found = {name: find(name) for name in self.data_names()}
        data = {name: _digest(source) for name, source in found.items() if source}
        return {"version": FORMAT_VERSION, "config": self.config, "data": data, "asked": self.asked}

    def stored_settings(self) -> dict[str, Any] | None:
        """The settings that the run was started with, if it was."""
        return read_json(self.folder / "settings.json")

    def differences(self) -> dict[str, list[Any]]:
        """Each setting that has changed since the run was started, with its value then and now."""
        stored = self.stored_settings()
        if stored is None:
            return {}
        old, new = _flat(stored["config"]), _flat(self.config)
        values = {key: [old.get(key), new.get(key)] for key in sorted(old.keys() | new.keys())}
        return {key: [then, now] for key, (then, now) in values.items() if then != now}

    def changed_settings(self) -> list[str]:
        """The settings and data files that have changed since the run was started."""
        return [*self.differences(), *self._changed_data()]

    def status(self) -> str:
        """`finished`, `outdated`, `failed`, `changed`, `unfinished` or `not started`.

        A run is `changed` if its data differs, or a setting that the user gives or gave. It is
        `outdated` if it has finished and only a shipped config's own settings differ.
        """
        if self._conflicts():
            return "changed"
        if self.result() is not None:
            return "outdated" if self.differences() else "finished"
        if (self.folder / "error.txt").exists():
            return "changed" if self.differences() else "failed"
        return "unfinished" if (self.folder / "settings.json").exists() else "not started"

    def result(self) -> dict[str, Any] | None:
        """`result.json`, if the run's files are complete and it was made with their settings."""
        whole = all((self.folder / f).exists() for f in ("dev_trees.jsonl", "train/model.tar.gz"))
        result = read_json(self.folder / "result.json") if whole else None
        stored = self.stored_settings()
        return result if result and stored and result.get("settings", stored) == stored else None

    def problem(self) -> str | None:
        """Why a run is `changed`, `outdated` or `failed`, and what to do about it."""
        status = self.status()
        if status == "changed":
            names = ", ".join(self._conflicts() or self.differences())
            return (
                f"it was started with other settings ({names}); "
                "use another folder, or --force to train it again"
            )
        if status == "outdated":
            return (
                f"it was made with other settings than today's ({', '.join(self.differences())}); "
                "use --report-only to accept it, or --force to train it again"
            )
        if status == "failed":
            return (self.folder / "error.txt").read_text(encoding="utf-8").strip()
        return None

    def _changed_data(self) -> list[str]:
        stored = self.stored_settings()
        then, now = (stored["data"], self.settings()["data"]) if stored else ({}, {})
        return [name for name, sha1 in now.items() if then.get(name, sha1) != sha1]

    def _conflicts(self) -> list[str]:
        """The changed settings that the user gave, then or now, and the changed data files."""
        asked = {*self.asked, *(self.stored_settings() or {}).get("asked", ())}
        keys = [key for key in self.differences() if any(_overlap(key, a) for a in asked)]
        return keys + self._changed_data()


def worker_lock(folder: Path) -> FileLock:
    """The lock of the process that writes in `folder`. It is outside, as `--force` deletes that."""
    return FileLock(f"{folder.resolve()}.worker.lock")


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


def write_json(path: Path, value: object) -> None:
    with atomic_write(path) as file:
        json.dump(value, file, indent=2, ensure_ascii=False)
        file.write("\n")


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    return Params(config).duplicate().as_flat_dict()


def _overlap(key: str, asked: str) -> bool:
    """Whether one dotted key is the other, or a part of it."""
    return (
        asked in EVERY_SETTING or f"{key}.".startswith(f"{asked}.") or asked.startswith(f"{key}.")
    )


def _digest(source: Source) -> str:
    statuses = {file.path: Path(file.path).stat() for file in source.files()}
    digests = [_sha1(path, each.st_size, each.st_mtime_ns) for path, each in statuses.items()]
    return digests[0] if len(digests) == 1 else hashlib.sha1("".join(digests).encode()).hexdigest()


@cache
def _sha1(path: str, *_stamp: int) -> str:
    digest = hashlib.sha1()
    with open(path, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()

"""From a corpus name, path or URL to its files."""

import glob
import hashlib
import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from lt_plugin.files.errors import InputError

_FORMATS = (".jsonl", ".json", ".csv", ".tsv", ".txt", ".parquet")
_ENDINGS = [format + packing for format in _FORMATS for packing in ("", ".gz", ".zip")]
_NOT_DATA = re.compile(
    r"(^|/)(\.|__MACOSX/|Icon\r|README|LICEN[CS]E|Thumbs\.db|desktop\.ini)", re.I
)


@dataclass(frozen=True)
class Source:
    """A file, a folder, a pattern such as `a/*.mrg`, a zip file's member, or `-` for stdin."""

    path: str
    member: str | None = None

    def __str__(self) -> str:
        name = "standard input" if self.path == "-" else self.path
        return f"{name}!{self.member}" if self.member else name

    def files(self) -> list["Source"]:
        """The source itself or else its files, at any depth, in the order of their paths.

        A folder's hidden files, README and LICENSE are not data.
        """
        if os.path.isdir(self.path):
            found = glob.glob("**", root_dir=self.path, recursive=True)
            paths = [os.path.join(self.path, name) for name in found if not _NOT_DATA.search(name)]
        elif os.path.exists(self.path) or not (paths := glob.glob(self.path, recursive=True)):
            return [self]
        if files := [Source(path) for path in sorted(paths) if not os.path.isdir(path)]:
            return files
        raise InputError(self.path, None, "there are no files here")


@dataclass(frozen=True)
class Corpus:
    """An official zip file. `member` is the name in it of any of its `splits`."""

    url: str
    member: str
    splits: tuple[str, ...]
    sha1: str | None = None

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


CORPORA = {
    "snli": Corpus(
        "https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
        "snli_1.0/snli_1.0_{}.jsonl",
        ("train", "dev", "test"),
        sha1="9fcde07509c7e87ec61c640c1b2753d9041758e4",
    ),
    "multinli": Corpus(
        "https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip",
        "multinli_1.0/multinli_1.0_{}.jsonl",
        ("train", "dev_matched", "dev_mismatched"),
    ),
    "glove": Corpus(
        "https://nlp.stanford.edu/data/glove.6B.zip",
        "{}.txt",
        tuple(f"glove.6B.{size}d" for size in (50, 100, 200, 300)),
    ),
}


def data_folder() -> Path:
    return Path(os.environ.get("LT_DATA") or "data").expanduser()


def locate(name: str | os.PathLike) -> Source:
    """The source for a path, `file.zip!member`, URL or `corpus/split`, downloaded if need be."""
    name = os.fspath(name)
    if source := find(name):
        return source
    if "://" in name:
        url, _, member = name.partition("!")
        return Source(str(_download_url(url)), member or None)
    corpus_name, _, split = name.partition("/")
    corpus = CORPORA.get(corpus_name)
    if corpus and split in corpus.splits:
        return Source(str(download_corpus(corpus_name)), corpus.member.format(split))
    cause = "no such file"
    if _is_split_name(name):
        cause += f", nor {data_folder() / name}.* (LT_DATA names the data folder)"
    raise InputError(name, None, cause)


def find(name: str) -> Source | None:
    """`locate`, without downloading."""
    if name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
        return Source(name)
    path, _, member = name.partition("!")
    if member and os.path.isfile(path):
        return Source(path, member)
    if _is_split_name(name) and (source := _find_split(name)):
        return source
    return Source(name) if os.path.isdir(name) or glob.glob(name, recursive=True) else None


def _find_split(name: str) -> Source | None:
    corpus_name, split = name.split("/")
    folders = [data_folder() / corpus_name, data_folder()]
    stems = [folders[0] / split]
    corpus = CORPORA.get(corpus_name)
    if corpus:
        official = Path(corpus.member.format(split)).with_suffix("")
        places = (official, official.name, Path(corpus.file_name).stem / Path(official.name))
        stems += [folder / place for folder in folders for place in places]
    if corpus_name == "multinli":  # As its leaderboard names the hidden test sets.
        stems += [folder / f"multinli_0.9_{split}_unlabeled" for folder in folders]
    for stem in stems:
        for ending in _ENDINGS:
            if os.path.isfile(f"{stem}{ending}"):
                return Source(f"{stem}{ending}")
    if corpus and split in corpus.splits:
        for archive in (folder / corpus.file_name for folder in folders):
            if archive.is_file():
                return Source(str(archive), corpus.member.format(split))
    return Source(str(stems[0])) if stems[0].is_dir() else None


def download_corpus(name: str) -> Path:
    corpus = CORPORA[name]
    return _download(corpus.url, data_folder() / name / corpus.file_name, corpus.sha1)


def only_member(source: Source, archive: zipfile.ZipFile) -> str:
    """The member that `source` names, or else the archive's one data file."""
    names = [n for n in archive.namelist() if not n.endswith("/") and not _NOT_DATA.search(n)]
    if source.member in archive.namelist():
        return source.member
    if source.member is None and len(names) == 1:
        return names[0]
    raise InputError(
        str(source), None, f"name one of its files, as {source.path}!FILE: {', '.join(names)}"
    )


def _is_split_name(name: str) -> bool:
    return re.fullmatch(r"\w[\w-]*/\w[\w.-]*", name) is not None


def _download(*arguments: Any) -> Path:
    from lt_plugin.files.sources.download import download  # Its libraries are slow to import.

    return download(*arguments)


def _download_url(url: str) -> Path | str:
    parts = urlparse(url)
    if parts.scheme not in ("http", "https"):
        from cached_path import cached_path  # It takes a second to import.

        return cached_path(url)
    key = hashlib.sha1(url.encode()).hexdigest()[:12]
    return _download(url, data_folder() / "downloads" / f"{key}-{Path(parts.path).name}")

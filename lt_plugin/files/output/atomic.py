"""Writing a file or a folder so that it is either whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any


@contextmanager
def atomic_write(path: str | Path, mode: str = "w") -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once the block ends without an error.

    A killed process leaves a hidden `.partial` file, which the next write to `path` reuses.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with open(partial, mode, **text) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: str | os.PathLike) -> Iterator[Path]:
    """An empty folder that takes the place of `path` once the block ends without an error.

    A killed process leaves a hidden `.partial` folder beside `path`.
    """
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", f".{path.name}.", path.parent) as workspace:
        new, old = Path(workspace, "new"), Path(workspace, "old")
        new.mkdir()
        yield new
        for written in filter(Path.is_file, new.rglob("*")):
            written.chmod(new.stat().st_mode & 0o666)  # Some libraries ignore the umask.
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        try:
            if path.exists():
                path.rename(old)
            new.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)

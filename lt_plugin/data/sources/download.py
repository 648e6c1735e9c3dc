"""Downloads that never pass for whole when they are not."""

import hashlib
import logging
import zipfile
from pathlib import Path

import requests
from allennlp.common import Tqdm
from filelock import FileLock

from lt_plugin.data.atomic import atomic_write
from lt_plugin.data.errors import InputError

logger = logging.getLogger(__name__)


def download(url: str, path: Path, sha1: str | None = None) -> Path:
    """Saves `url` as `path`, unless it is there. Parallel runs wait for one download."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f".{path.name}.lock")):
                if not path.exists():
                    _fetch(url, path, sha1)
    except (OSError, ValueError) as error:
        reason = "no connection" if isinstance(error, requests.ConnectionError) else error
        raise InputError(
            url, None, f"the download failed ({reason}). Try again, or save that file as {path}"
        ) from error
    return path


def _fetch(url: str, path: Path, sha1: str | None) -> None:
    logger.info("Downloading %s to %s", url, path)
    digest = hashlib.sha1()
    with (
        requests.get(
            url, stream=True, timeout=60, headers={"Accept-Encoding": "identity"}
        ) as reply,
        atomic_write(path, "w+b") as file,
    ):
        reply.raise_for_status()
        size = int(reply.headers.get("Content-Length", 0))
        with Tqdm.tqdm(total=size or None, unit="B", unit_scale=True, desc=path.name) as progress:
            for chunk in reply.iter_content(1 << 20):
                file.write(chunk)
                digest.update(chunk)
                progress.update(len(chunk))
        if file.tell() < size:
            raise ValueError(f"it ended after {file.tell()} of {size} bytes")
        if sha1 and digest.hexdigest() != sha1:
            raise ValueError(f"its SHA-1 is {digest.hexdigest()}, not {sha1}")
        if path.suffix == ".zip" and not zipfile.is_zipfile(file):
            raise ValueError("it is not a whole zip file")
